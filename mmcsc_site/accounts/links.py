"""The one-time links with which an admin chooses a password. There is no default one, and no mail is sent."""

from django.conf import settings
from django.contrib.auth.models import User
from django.contrib.auth.tokens import default_token_generator
from django.core.exceptions import ValidationError
from django.utils.crypto import constant_time_compare, salted_hmac

from foundation import audit
from foundation.errors import UserError


def _setup_token() -> str:
    return salted_hmac("mmcsc first admin", "", algorithm="sha256").hexdigest()[:32]


def first_admin_link() -> str | None:
    return None if User.objects.exists() else f"{settings.SITE_URL}/setup/{_setup_token()}/"


def opens_setup(token: str) -> bool:
    """It works until there is an admin, and the last admin cannot be removed."""
    return constant_time_compare(token, _setup_token()) and not User.objects.exists()


def grant_access(name: str, actor: str) -> str:
    """A link for the admin of that name, who is added if new. Choosing a password uses it up."""
    admin = User.objects.filter(username__iexact=name).first()
    if admin is None:
        admin = User(username=name)
        admin.set_unusable_password()
        try:
            admin.full_clean()
        except ValidationError as error:
            raise UserError(" ".join(error.messages)) from error
        admin.save()
    audit.record(actor, "made a password link", admin.username)
    return f"{settings.SITE_URL}/password/{admin.pk}/{default_token_generator.make_token(admin)}/"


def admin_behind(number: int, token: str) -> User | None:
    admin = User.objects.filter(pk=number).first()
    return admin if default_token_generator.check_token(admin, token) else None
