"""The limit on wrong passwords."""

from datetime import timedelta

from django.conf import settings
from django.db.models import Q
from django.http import HttpRequest
from django.utils import timezone

from mmcsc_site.accounts.models import LoginAttempt

WINDOW_MINUTES = 15
PER_NAME_AND_ADDRESS = 5
PER_ADDRESS = 20
PER_NAME = 50  # Higher, so that one stranger cannot lock an admin out.


def address_of(request: HttpRequest) -> str:
    # Only the last entry was written by our own proxy.
    forwarded = (
        request.headers.get("X-Forwarded-For", "").rpartition(",")[2].strip() if settings.HTTPS else ""
    )
    return (forwarded or request.META.get("REMOTE_ADDR", ""))[:64]


def admit(address: str, username: str) -> bool:
    """Count an attempt before its password is checked, so that many at once cannot slip past the limit."""
    LoginAttempt.objects.filter(at__lt=timezone.now() - timedelta(minutes=WINDOW_MINUTES)).delete()
    attempt = LoginAttempt.objects.create(address=address, username=username)
    here, named = Q(address=address), Q(username=username)
    limits = [(here & named, PER_NAME_AND_ADDRESS), (here, PER_ADDRESS), (named, PER_NAME)]
    if any(LoginAttempt.objects.filter(which).count() > limit for which, limit in limits):
        attempt.delete()
        return False
    return True


def forgive(username: str) -> None:
    LoginAttempt.objects.filter(username=username).delete()
