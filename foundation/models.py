from django.db import models


class AuditEntry(models.Model):
    at = models.DateTimeField(auto_now_add=True)
    actor = models.CharField(max_length=150)
    action = models.CharField(max_length=100)
    subject = models.TextField()
    detail = models.TextField(blank=True)

    class Meta:
        ordering = ["-id"]
