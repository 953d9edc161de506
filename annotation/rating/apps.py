from django.apps import AppConfig


class RatingConfig(AppConfig):
    name = "annotation.rating"

    def ready(self) -> None:
        from annotation.corpus.signals import dialogues_added
        from annotation.rating.launching import admit_new_dialogues

        dialogues_added.connect(admit_new_dialogues)
