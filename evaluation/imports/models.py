from datetime import timedelta

from django.db import models
from django.urls import reverse
from django.utils import timezone

from foundation.tokens import new_token

KEPT_FOR = timedelta(days=1)


def upload_path(upload: "Upload", name: str) -> str:
    return f"uploads/{new_token()}"


class Upload(models.Model):
    """A file that waits between its preview and its import."""

    kind = models.CharField(max_length=20)
    name = models.TextField()
    file = models.FileField(upload_to=upload_path, blank=True)
    images = models.FileField(upload_to=upload_path, blank=True)
    folder = models.TextField(blank=True, help_text="On the server, in place of a zip of faces")
    created_at = models.DateTimeField(auto_now_add=True)

    def get_absolute_url(self) -> str:
        return reverse("imports:preview", args=[self.pk])

    def discard(self) -> None:
        for stored in (self.file, self.images):
            stored.delete(save=False)
        self.delete()

    @classmethod
    def discard_abandoned(cls) -> None:
        for upload in cls.objects.filter(created_at__lt=timezone.now() - KEPT_FOR):
            upload.discard()
