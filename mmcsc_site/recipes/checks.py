"""Refusing a recipe that would fail only after it had paid for synthesis, cleansing or training."""

from annotation.corpus.models import Dataset
from annotation.rating.models import Study
from foundation.errors import UserError
from mmcsc_site.recipes.recipe import Recipe
from modeling.synthesis.pairing import kept_by_split
from modeling.systems.generation import cases_for
from modeling.systems.models import Scenario, System
from modeling.systems.presets import PRESETS


def check_can_finish(recipe: Recipe) -> None:
    if Study.objects.filter(name__startswith=f"{recipe.name}: ").exists():
        raise UserError(f"There are already studies named “{recipe.name}: …”. Give this recipe another name.")
    train, test = recipe.sizes()
    if train < 2 or test < 1:
        raise UserError(
            f"The study needs at least 2 training dialogues and 1 test dialogue, and “{recipe.dataset}” "
            f"would have {train} and {test}. Synthesize more."
        )
    grows = train + test > sum(kept_by_split(recipe.dataset).values())
    if not grows and not cases_for(Dataset.objects.get(name=recipe.dataset), Scenario.SIMULATION).exists():
        raise UserError(
            f"The simulation's client needs a thought to hold, and no test case of “{recipe.dataset}” has "
            "one. Import the dialogues with their thoughts, or synthesize some."
        )
    _check_systems(recipe, data_may_change=grows or recipe.cleanse)


def _check_systems(recipe: Recipe, data_may_change: bool) -> None:
    """A system that has texts is never tuned again, so a recipe can only use it as it is."""
    names = [system.name for system in PRESETS[recipe.systems].systems()]
    for system in System.objects.filter(name__in=names):
        run = system.runs.filter(adapter=system.adapter).first()
        if run is None or not system.has_texts():
            continue
        epochs = run.hyperparameters["epochs"]
        if data_may_change or (run.dataset_name, epochs) != (recipe.dataset, recipe.epochs):
            raise UserError(
                f"{system} has texts, so it cannot be tuned again. To use it as it is, take the dataset "
                f"“{run.dataset_name}” with no synthesis or cleansing, and set epochs to {epochs}. Otherwise "
                "use the other five systems, or start from another data folder."
            )
