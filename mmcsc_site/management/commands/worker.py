from typing import Annotated

import typer
from django_typer.management import TyperCommand

from foundation.errors import UserError
from jobs.models import Queue


class Command(TyperCommand):
    help = "Run queued jobs, one at a time, until stopped."

    def handle(
        self,
        queues: Annotated[
            list[str] | None,
            typer.Argument(metavar="[QUEUE]...", help="files, api or local. All three by default."),
        ] = None,
    ) -> None:
        from jobs.worker import serve

        names = queues or [Queue.FILES.value, Queue.API.value, Queue.LOCAL.value]
        for name in names:
            if name not in Queue.values:
                raise UserError(f"There is no queue “{name}”. The queues are {', '.join(Queue.values)}.")
        serve(names)
