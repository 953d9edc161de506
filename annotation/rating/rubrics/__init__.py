"""The rubrics that ship with the product, one TOML file each."""

import tomllib
from functools import cache
from pathlib import Path

from annotation.rating.rubric import Rubric


@cache
def built_in_rubrics() -> dict[str, Rubric]:
    """By file name. Each task's default rubric has the task's name."""
    files = sorted(Path(__file__).parent.glob("*.toml"))
    return {file.stem: Rubric.from_data(tomllib.loads(file.read_text("utf-8"))) for file in files}
