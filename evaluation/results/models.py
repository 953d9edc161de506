from django.db import models

from annotation.rating.models import Study


class ImportedPlan(models.Model):
    """How many judgments the original study of imported votes had planned, where its export says."""

    study = models.ForeignKey(Study, models.CASCADE, related_name="+")
    judge = models.CharField(max_length=200, blank=True, help_text="Empty for people")
    source_a = models.CharField(max_length=32)
    source_b = models.CharField(max_length=32, blank=True)
    stage = models.PositiveIntegerField(null=True)
    planned = models.PositiveIntegerField()


class Snapshot(models.Model):
    """A large study's latest analysis, made by a job. It can always be made again."""

    study = models.ForeignKey(Study, models.CASCADE, related_name="+")
    against = models.CharField(max_length=200, blank=True)
    version = models.CharField(max_length=64)
    made_at = models.DateTimeField(auto_now=True)
    content = models.JSONField()

    class Meta:
        constraints = [models.UniqueConstraint("study", "against", name="one_snapshot_per_reference")]
