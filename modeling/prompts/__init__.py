"""Prompts are the files `<group>/<name>.txt` here, with `$placeholders`. An admin can override each.

A run freezes the ones that it uses into its job's settings, so a later change never reaches it.
"""

from collections.abc import Mapping
from functools import cache
from pathlib import Path
from string import Template

from foundation.errors import UserError
from modeling.endpoints.models import PromptOverride

Prompts = Mapping[str, str]


@cache
def defaults() -> Prompts:
    files = sorted(Path(__file__).parent.glob("*/*.txt"))
    return {f"{file.parent.name}/{file.stem}": file.read_text(encoding="utf-8").strip() for file in files}


def freeze(*groups: str) -> dict[str, str]:
    """The present text of every prompt in these groups."""
    overrides = dict(PromptOverride.objects.values_list("name", "text"))
    return {
        name: overrides.get(name, text) for name, text in defaults().items() if name.split("/")[0] in groups
    }


def fill(frozen: Prompts, name: str, /, **values: object) -> str:
    return Template(frozen[name]).safe_substitute(values)


def placeholders(text: str) -> list[str]:
    return [f"${name}" for name in Template(text).get_identifiers()]


def override(name: str, text: str) -> None:
    """The default's own text removes the override."""
    text = text.replace("\r\n", "\n").strip()
    wanted, given = placeholders(defaults()[name]), placeholders(text)
    if unknown := [each for each in given if each not in wanted]:
        raise UserError(f"Nothing fills {', '.join(unknown)} in this prompt. Write $$ for a dollar sign.")
    if missing := [each for each in wanted if each not in given]:
        raise UserError(f"The prompt must contain {', '.join(missing)}, or the model is never told.")
    if text == defaults()[name]:
        PromptOverride.objects.filter(name=name).delete()
    else:
        PromptOverride.objects.update_or_create(name=name, defaults={"text": text})
