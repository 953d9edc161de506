from pathlib import Path
from typing import Annotated

from django_typer.management import TyperCommand
from typer import Argument, Option

from foundation.audit import COMMAND_LINE
from foundation.errors import UserError
from mmcsc_site.backup.restore import WouldOverwrite, restore


class Command(TyperCommand):
    help = "Load a backup into an empty installation, on SQLite or PostgreSQL."

    def handle(
        self,
        file: Annotated[Path, Argument(help="A file from `mmcsc backup` or the Backups page.")],
        replace: Annotated[
            bool, Option("--replace", help="Replace the data that is here, after backing it up.")
        ] = False,
    ) -> None:
        try:
            with file.open("rb") as source:
                self.stdout.write(str(restore(source, file.name, COMMAND_LINE, replace=replace)))
        except WouldOverwrite as refusal:
            raise UserError(f"{refusal} Point MMCSC_DATA at a new folder, or add --replace.") from refusal
