from typing import Annotated

from django_typer.management import TyperCommand
from typer import Argument

from foundation.audit import COMMAND_LINE
from mmcsc_site.accounts.links import grant_access


class Command(TyperCommand):
    help = "Add an admin, or let one who is locked out choose a new password."

    def handle(self, name: Annotated[str, Argument(help="The admin's user name.")]) -> None:
        link = grant_access(name, COMMAND_LINE)
        self.stdout.write(f"This one-time link lets {name} choose a password within three days:\n{link}")
