"""Reading a judge's reply, and joining the two orders of a comparison."""

import json
import re
from collections.abc import Mapping, Sequence

from annotation.rating.rubric import CHOICE, TIE, InvalidAnswer, Rubric, Value
from annotation.rating.sides import across_sides

# The verdict ends the reply, and a bound keeps the search quick whatever came before it.
SEARCHED_CHARACTERS = 20_000
_OBJECT_START = re.compile(r'\{\s*"')


def read_verdict(reply: str, rubric: Rubric, has_image: bool, shown: str = "") -> dict[str, Value]:
    """From the last JSON object that has any of the rubric's fields. `shown` is the text that was judged.

    Raises InvalidAnswer if that one is not valid: an earlier object never stands in for it.
    """
    reply = reply[-SEARCHED_CHARACTERS:]
    names = {criterion.name.casefold(): criterion.name for criterion in rubric.criteria}
    answer, start, end = None, 0, 0
    for opening in _OBJECT_START.finditer(reply):
        if opening.start() < end:
            continue
        try:
            found, stop = json.JSONDecoder(strict=False).raw_decode(reply, opening.start())
        except (ValueError, RecursionError):
            continue
        if fields := {
            names[key.casefold()]: value for key, value in found.items() if key.casefold() in names
        }:
            answer, start, end = fields, opening.start(), stop
    if answer is None:
        raise InvalidAnswer(f"The reply has no JSON object with {', '.join(names.values())}.")
    rest = reply[end:]
    any_name = "|".join(map(re.escape, names))
    if re.search(rf"""[{{,]\s*["']?({any_name})["']?\s*:""", rest[rest.find("{") :], re.IGNORECASE):
        raise InvalidAnswer("The reply's last verdict is not valid JSON.")
    if rest.strip("`*.\n\r\t ") and reply[start:end] in shown:
        raise InvalidAnswer("The reply quotes a verdict from the text under judgment, and gives none.")
    return rubric.validate(answer, has_image)


def combine(orders: Sequence[Mapping[str, Value]]) -> dict[str, Value]:
    """One order's values, or two orders', with source_a as A. Choices that disagree are a tie."""
    first = dict(orders[0])
    return first | {CHOICE: TIE} if flipped(orders) else first


def flipped(orders: Sequence[Mapping[str, Value]]) -> bool:
    return len(orders) == 2 and all(orders) and orders[0][CHOICE] != across_sides(orders[1], True)[CHOICE]
