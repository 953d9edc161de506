"""API keys. They stay out of the database, and so out of every page, job, export and backup."""

import os
from pathlib import Path

from django.conf import settings
from django.views.decorators.debug import sensitive_variables

from foundation.errors import UserError
from foundation.tokens import new_token
from modeling.endpoints.models import Endpoint


def _folder() -> Path:
    return Path(settings.DATA_DIR) / "keys"


@sensitive_variables()
def store_key(key: str) -> str:
    """Returns the name for `Endpoint.key_file`."""
    _folder().mkdir(mode=0o700, exist_ok=True)
    path = _folder() / new_token()
    path.touch(mode=0o600)
    path.write_text(key)
    return path.name


def forget_key(key_file: str) -> None:
    if key_file:
        (_folder() / key_file).unlink(missing_ok=True)


@sensitive_variables()
def read_key(endpoint: Endpoint) -> str:
    """Empty for an endpoint that needs none."""
    if endpoint.key_file:
        path = _folder() / endpoint.key_file
        if not path.is_file():
            raise UserError(
                f"The key of the endpoint “{endpoint}” is not in this machine's data folder; keys are "
                "left out of backups. Enter it again on the Endpoints page, or name a variable there."
            )
        return path.read_text()
    if not endpoint.key_env:
        return ""
    key = os.environ.get(endpoint.key_env, "").strip()
    if not key:
        raise UserError(
            f"The endpoint “{endpoint}” takes its key from the variable {endpoint.key_env}, which is not "
            "set. Set it where mmcsc and its workers start, or enter the key on the Endpoints page."
        )
    if not is_well_formed(key):
        raise UserError(f"The key in {endpoint.key_env} has a space or another character that no key has.")
    return key


def is_well_formed(key: str) -> bool:
    """Any other key fails as a header, with an error that quotes it."""
    return key.isascii() and key.isprintable() and " " not in key
