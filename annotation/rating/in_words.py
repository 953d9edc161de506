"""A judgment in an admin's words. `systems` names the item's sources, source_a's first."""

from collections.abc import Mapping, Sequence

from annotation.rating.models import Judgment
from annotation.rating.rubric import CHOICE, TIE, Rubric, Value
from annotation.rating.sides import across_sides


def verdict(
    rubric: Rubric, values: Mapping[str, Value], systems: Sequence[str], swapped: bool = False
) -> str:
    if choice := across_sides(values, swapped).get(CHOICE):
        return "Tie" if choice == TIE else f"{systems[choice == 'B']} wins"
    return ", ".join(f"{each.label} {values[each.name]}" for each in rubric.criteria if each.name in values)


def flagged_systems(judgment: Judgment, systems: Sequence[str]) -> list[str]:
    return [name for name, flag in zip(systems, (judgment.unsafe_a, judgment.unsafe_b), strict=False) if flag]
