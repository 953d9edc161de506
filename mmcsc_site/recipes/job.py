"""Starting a recipe, running its steps, and waking it when people have finished."""

from dataclasses import asdict
from typing import Any

from django.db import transaction
from django.urls import reverse

from annotation.rating.models import Study
from annotation.rating.progress import unfinished
from jobs.api import Work, jobs_of, resume
from jobs.context import JobContext
from jobs.models import Job, Queue, Status
from mmcsc_site.recipes.checks import check_can_finish
from mmcsc_site.recipes.recipe import Recipe
from mmcsc_site.recipes.run import Run, studies_of
from mmcsc_site.recipes.steps import steps_of
from modeling.endpoints.lookup import find_endpoint, require_prices

FUNCTION = "mmcsc_site.recipes.job.run_recipe"


def recipe_work(recipe: Recipe, spending_cap: float | None = None) -> Work:
    """The same recipe again resumes it."""
    require_prices(spending_cap, *map(find_endpoint, recipe.endpoint_names))
    earlier = jobs_of(FUNCTION, recipe.name).first()
    if not (earlier and earlier.status != Status.DONE and Recipe(**earlier.settings) == recipe):
        check_can_finish(recipe)
    return Work(
        FUNCTION, f"The whole study “{recipe.name}”", asdict(recipe), Queue.LOCAL, recipe.name, spending_cap
    )


def run_recipe(context: JobContext, **settings: Any) -> str:
    run = Run(context, Recipe(**settings))
    context.link(reverse("recipes:detail", args=[context.job.pk]), "See the steps")
    context.keep(waiting_for=[])
    for title, step in steps_of(run.recipe).items():
        done = context.job.result.get("done", [])
        if title not in done:
            context.progress(0, 0, title)
            step(run)
            context.keep(done=[*done, title])
    return "The whole study is done. The download holds each study's report."


def wake_if_rated() -> None:
    for job in jobs_of(FUNCTION).filter(status=Status.PAUSED):
        if job.result.get("waiting_for") and not unfinished(awaited_studies(job)):
            # Forgotten first, or an admin could not pause it before a worker takes it.
            waiting = jobs_of(FUNCTION).filter(pk=job.pk, attempt=job.attempt, status=Status.PAUSED)
            with transaction.atomic():
                if waiting.update(result=job.result | {"waiting_for": []}):
                    resume(job)


def awaited_studies(job: Job) -> list[Study]:
    return list(studies_of(job).filter(pk__in=job.result.get("waiting_for", [])))


def recipe_file(study: Study) -> dict[str, bytes] | None:
    """For the report of a study that a recipe made."""
    for job in jobs_of(FUNCTION):
        if study.pk in job.result.get("studies", []):
            return {"recipe.toml": Recipe(**job.settings).to_toml().encode()}
    return None
