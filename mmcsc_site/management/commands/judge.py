from typing import Annotated

from django_typer.management import TyperCommand
from typer import Argument, Option

from evaluation.judging.cost import estimate_judge
from evaluation.judging.running import judge_work
from evaluation.studies.create import study_named
from foundation import audit
from jobs.api import run_command
from modeling.endpoints.lookup import find_endpoint


class Command(TyperCommand):
    help = "Have a model judge a study. Running it again resumes, and retries what failed."

    def handle(
        self,
        study: Annotated[str, Argument(help="The study's name.")],
        endpoint: Annotated[str, Option(help="The endpoint that judges. Results carry its name.")],
        dry_run: Annotated[bool, Option("--dry-run", help="Only print the cost.")] = False,
        spending_cap: Annotated[float | None, Option(min=0, help="Pause at this cost, in dollars.")] = None,
        background: Annotated[bool, Option("--background", help="Queue it for a worker.")] = False,
    ) -> None:
        judged, model = study_named(study), find_endpoint(endpoint)
        work = judge_work(judged, model, spending_cap)
        self.stdout.write(f"Left to do: {estimate_judge(judged, model)}.")
        if not dry_run:
            audit.record(audit.COMMAND_LINE, "started a judge", judged, model.name)
            run_command(work, background)
