"""A recipe under way. Its job's row holds all that it has done, so it survives any interruption."""

import io
import zipfile
from collections.abc import Sequence
from typing import Any

from django.db.models import QuerySet

from annotation.rating.models import Study
from annotation.rating.progress import unfinished
from evaluation.studies.create import create_study
from foundation.tables.download import file_name
from jobs.context import JobContext, Pause
from jobs.models import Job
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
