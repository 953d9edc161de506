from django.db import models

from foundation.tokens import new_token


class System(models.Model):
    """A therapist under study. The corpus and the rating engine know it by its `source` alone."""

    name = models.CharField(max_length=200, unique=True)
    source = models.CharField(max_length=32, unique=True, default=new_token)

    def __str__(self) -> str:
        return self.name
