"""A recipe under way. Its job's row holds all that it has done, so it survives any interruption."""

import io
import zipfile
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from django.db.models import QuerySet

from annotation.rating.models import Study
from annotation.rating.progress import unfinished
from evaluation.studies.create import create_study
from foundation.errors import UserError
from foundation.tables.download import file_name
from jobs import api
from jobs.context import JobContext, Pause
from jobs.models import Job, Status
from mmcsc_site.recipes.recipe import Recipe


def studies_of(job: Job) -> QuerySet[Study]:
    return Study.objects.filter(pk__in=job.result.get("studies", [])).order_by("pk")


class Run:
    def __init__(self, context: JobContext, recipe: Recipe) -> None:
        self.context, self.recipe = context, recipe
        self.actor = f"recipe {recipe.name}"

    def studies(self) -> QuerySet[Study]:
        return studies_of(self.context.job)

    def study(self, title: str, task: str, **design: Any) -> Study:
        """The recipe's study of that title, created if need be."""
        name = f"{self.recipe.name}: {title}"
        if study := self.studies().filter(name=name).first():
            return study
        with self.context.guard():
            study = create_study(name, task, actor=self.actor, **design)
            self.context.keep(studies=[*self.context.job.result.get("studies", []), study.pk])
        return study

    def do(self, work: api.Work) -> None:
        """Run it as a job of its own in this process, under what is left of the spending cap."""
        recipe_job = self.context.job
        if recipe_job.spending_cap is not None:
            earlier = api.jobs_of(work.function, work.key).exclude(status=Status.DONE).first()
            left = max(0, recipe_job.spending_cap - recipe_job.cost)
            work = replace(work, spending_cap=left + (earlier.cost if earlier else 0))
        self.context.log(work.title)
        try:
            api.run(work, _Relay(self.context, work.title))
        except UserError as error:
            job = api.jobs_of(work.function, work.key)[0]
            if self.context.must_stop:
                api.pause(job)
                self.context.check()
            if job.status != Status.FAILED:
                raise Pause(f"{work.title}: {error}") from None
            raise UserError(f"{work.title}: {error}") from None
        finally:
            self._count_spending(api.jobs_of(work.function, work.key)[0])

    def _count_spending(self, job: Job) -> None:
        counted = self.context.job.result.get("counted", {})
        now = [job.input_tokens, job.output_tokens, job.cost]
        before = counted.get(str(job.pk), [0, 0, 0])
        self.context.spend(now[0] - before[0], now[1] - before[1], now[2] - before[2])
        self.context.keep(counted=counted | {str(job.pk): now})

    def wait_for(self, studies: Sequence[Study]) -> None:
        if waiting := unfinished(studies):
            self.context.keep(waiting_for=[study.pk for study in waiting])
            names = " and ".join(f"“{study}”" for study in waiting)
            raise Pause(
                f"Waiting for raters in {names}. It goes on once they finish, or you close the study."
            )

    def attach_reports(self) -> None:
        from evaluation.results.report import build_report

        content = io.BytesIO()
        with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as bundle:
            bundle.writestr("recipe.toml", self.recipe.to_toml())
            for study in self.studies():
                self.context.check()
                folder = file_name(study.name, "zip").removesuffix(".zip")
                with zipfile.ZipFile(io.BytesIO(build_report(study))) as report:
                    for name in report.namelist():
                        bundle.writestr(f"{folder}/{name}", report.read(name))
        self.context.attach(file_name(f"{self.recipe.name}-reports", "zip"), content.getvalue())


class _Relay:
    """Shows a step's progress as the recipe's, and stops the step when the recipe is stopped."""

    def __init__(self, context: JobContext, title: str) -> None:
        self.context, self.title = context, title

    def progress(self, done: int, total: int, step: str) -> None:
        self.context.progress(done, total, f"{self.title} ({step.lower()})" if step else self.title)

    def log(self, text: str) -> None:
        """The step's own job keeps its log."""
