from django.apps import AppConfig


class StoppingConfig(AppConfig):
    name = "evaluation.stopping"

    def ready(self) -> None:
        from annotation.rating.signals import judgment_stored, judgments_reconsidered
        from evaluation.stopping import serving

        judgment_stored.connect(serving.count_answer)
        judgments_reconsidered.connect(serving.review_study)
