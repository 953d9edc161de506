from pathlib import Path
from typing import Annotated

from django_typer.management import TyperCommand
from typer import Argument

from mmcsc_site.backup.create import back_up


class Command(TyperCommand):
    help = "Write the whole installation to one file, without API keys. People can go on rating."

    def handle(self, file: Annotated[Path, Argument(help="The zip file to write.")]) -> None:
        self.stdout.write(f"Wrote {back_up(file)} to {file}.")
