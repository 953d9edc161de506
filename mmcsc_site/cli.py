"""The `mmcsc` command."""

import os
import sys

import django
from django.core.management import call_command, execute_from_command_line

from foundation.errors import UserError


def main() -> None:
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "mmcsc_site.settings")
    try:
        django.setup()
        if sys.argv[1:2] != ["makemigrations"]:
            call_command("migrate", verbosity=0)
        execute_from_command_line(["mmcsc", *sys.argv[1:]])
    except UserError as error:
        sys.exit(f"Error: {error}")
