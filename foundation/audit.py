"""The log of who changed what."""

from django.forms import BaseForm
from django.http import HttpRequest

from foundation.models import AuditEntry

COMMAND_LINE = "command line"


def actor_of(request: HttpRequest) -> str:
    return request.user.get_username()


def changes_in(form: BaseForm) -> str:
    return "; ".join(
        f"{name}: {form[name].initial} → {form.cleaned_data[name]}" for name in form.changed_data
    )


def record(actor: str, action: str, subject: object, detail: str = "") -> None:
    AuditEntry.objects.create(actor=actor, action=action, subject=str(subject), detail=detail)
