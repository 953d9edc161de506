from typing import Annotated

from django_typer.management import TyperCommand
from typer import Argument, Option

from annotation.rating.invites import invite, invite_link
from annotation.rating.models import RaterKind
from evaluation.studies.create import study_named


class Command(TyperCommand):
    help = "Print a rater's personal link to a study."

    def handle(
        self,
        study: Annotated[str, Argument(help="The study's name.")],
        rater: Annotated[str, Argument(help="The rater's name, which only admins see.")],
        kind: Annotated[
            RaterKind | None, Option(help="For a new rater. Default: what the study takes.")
        ] = None,
    ) -> None:
        self.stdout.write(invite_link(invite(study_named(study), rater, kind or "")))
