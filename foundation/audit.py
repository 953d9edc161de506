"""The log of who changed what."""

from django.http import HttpRequest

from foundation.models import AuditEntry

COMMAND_LINE = "command line"


def actor_of(request: HttpRequest) -> str:
    return request.user.get_username()


def record(actor: str, action: str, subject: object, detail: str = "") -> None:
    AuditEntry.objects.create(actor=actor, action=action, subject=str(subject), detail=detail)
