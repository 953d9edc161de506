"""A recipe's steps, in order. Each does only what is not stored yet, so any of them can run again."""

from collections.abc import Callable
from decimal import Decimal
from functools import partial

from annotation.corpus.models import Dataset
from annotation.rating.lifecycle import set_status
from annotation.rating.models import Study, Task
from evaluation.judging.running import judge_work
from jobs.api import run_part
from mmcsc_site.recipes.recipe import Recipe
from mmcsc_site.recipes.run import Run
from mmcsc_site.recipes.studies import designs_of
from modeling.endpoints.lookup import find_endpoint
from modeling.synthesis.orders import synthesis_work
from modeling.systems.generation import generation_work
from modeling.systems.models import Scenario, System
from modeling.systems.presets import PRESETS, add_preset
from modeling.training.starting import training_work

CLEANSING = "cleansing"


def steps_of(recipe: Recipe) -> dict[str, Callable[[Run], None]]:
    """By title."""
    steps: dict[str, Callable[[Run], None]] = {}
    if recipe.dialogues:
        steps["Synthesize the dialogues"] = _synthesize
    if recipe.cleanse:
        steps["People cleanse the dialogues"] = _cleanse
    if recipe.dialogues and recipe.cleanse:
        steps["Replace the excluded dialogues"] = _synthesize
        steps["People cleanse the replacements"] = _cleanse
    for system in PRESETS[recipe.systems].systems():
        if system.tuned:
            steps[f"Train {system.name}"] = partial(_train, system.name)
    for scenario in Scenario.values:
        steps[f"Generate the {scenario} scenario"] = partial(_generate, scenario)
    steps["Open the studies"] = _open_studies
    for judge in recipe.judges:
        steps[f"Judge with {judge}"] = partial(_judge, judge)
    if recipe.experts:
        steps["Experts score and compare"] = _await_experts
    steps["Write the reports"] = Run.attach_reports
    return steps


def _dataset(run: Run) -> Dataset:
    return Dataset.objects.get(name=run.recipe.dataset)


def _synthesize(run: Run) -> None:
    run_part(run.context, synthesis_work(run.recipe.order))


def _cleanse(run: Run) -> None:
    recipe = run.recipe
    study = run.study(
        CLEANSING,
        Task.CLEANSE,
        dataset=recipe.dataset,
        raters_per_item=recipe.raters_per_item,
        pay_rate=Decimal(str(recipe.dialogue_pay)),
        takes_new_dialogues=True,
    )
    run.wait_for([study])


def _train(name: str, run: Run) -> None:
    # A late change of answer must not take a dialogue out from under a system that has learnt from it.
    for study in run.studies().filter(task=Task.CLEANSE).exclude(status=Study.Status.CLOSED):
        set_status(study, Study.Status.CLOSED, run.actor)
    add_preset(run.recipe.systems, run.actor)
    run_part(
        run.context,
        training_work(System.objects.get(name=name), _dataset(run), run.actor, epochs=run.recipe.epochs),
    )


def _generate(scenario: str, run: Run) -> None:
    client = find_endpoint(run.recipe.simulation_client)
    for system in add_preset(run.recipe.systems, run.actor):
        run_part(run.context, generation_work(system, _dataset(run), scenario, run.actor, client))


def _open_studies(run: Run) -> None:
    for design in designs_of(run.recipe):
        run.study(design.title, design.task, **design.arguments(run.recipe))


def _judge(name: str, run: Run) -> None:
    for study in run.studies().exclude(task=Task.CLEANSE):
        run_part(run.context, judge_work(study, find_endpoint(name)))


def _await_experts(run: Run) -> None:
    run.wait_for(list(run.studies()))
