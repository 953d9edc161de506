"""The stopping rule: an exact group-sequential sign-flip test, with the case as the unit.

A case's margin is one system's wins minus its losses, over all the case's stages and raters. Between
equal systems a margin is as likely to be negative as positive, however its judgments are correlated. So,
given the margins' sizes, the chance of every path of their running sum is known exactly, and each look
can spend its part of the error budget with no approximation.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

SIGNIFICANCE = 0.05
# The chance of a false verdict over all looks. A small part is for large differences, which show within
# the first cases, and a larger one grows toward the end; the last look has the rest.
BUDGET = 0.049
EARLY_BUDGET = 0.004
LATE_BUDGET = 0.027
FIRST_LOOK = 10

State = Literal["open", "settled", "finished"]
Chances = NDArray[np.float64]


@dataclass(frozen=True)
class Outcome:
    state: State  # Settled before the last case, or finished at it.
    cases: int  # How many the outcome rests on.
    sign: int  # Of the verdict; 0 with none.
    p: float | None  # Under SIGNIFICANCE exactly when there is a verdict; None while open.
    confidence: float  # An ordinary interval at this level holds at 95% over all the looks.


def looks(planned: int) -> list[int]:
    """After how many cases the rule looks: about fifty times, and last at the planned number."""
    found, cases = [], FIRST_LOOK
    while cases < planned:
        found.append(cases)
        cases += gap(cases, planned)
    return [*found, planned]


def gap(cases: int, planned: int) -> int:
    return max(2, min(cases // 10, planned // 50))


def allowance(cases: int, planned: int) -> float:
    """The chance of a false verdict that may be spent by this look."""
    if cases >= planned:
        return BUDGET
    early_end = max(2 * FIRST_LOOK, planned / 5)
    early = math.log(2 * cases / FIRST_LOOK) / math.log(2 * early_end / FIRST_LOOK)
    return EARLY_BUDGET * min(1.0, early) + LATE_BUDGET * (cases / planned) ** 4


def decide(margins: Sequence[int], planned: int) -> Outcome:
    """Replay the looks over the finished cases' margins, in the order in which they were finished."""
    # The chance of each sum among the paths that have not stopped; the middle entry is a sum of 0.
    alive: Chances = np.ones(1)
    spent, total, squares, seen = 0.0, 0, 0, 0
    confidence = 1 - allowance(FIRST_LOOK, max(planned, 100))
    for cases in (cases for cases in looks(planned) if cases <= len(margins)):
        new, seen = margins[seen:cases], cases
        before, total_before = alive, total
        alive = _spread(alive, new)
        total += sum(new)
        squares += sum(margin * margin for margin in new)

        allowed = allowance(cases, planned)
        tails = _tails(alive)
        boundary = int(np.argmax(tails <= allowed - spent))
        chance = spent + float(tails[abs(total)])
        if cases == planned and total:
            chance -= _chance_of_weaker_ties(before, total_before, new, total)
        verdict = chance <= allowed
        reach = min(boundary, abs(total)) if verdict else boundary
        confidence = 1 - min(allowed, _normal_tails(reach, squares))
        if verdict or cases == planned:
            sign = int(np.sign(total)) if verdict else 0
            p = min(1.0, chance * SIGNIFICANCE / BUDGET)
            return Outcome("finished" if cases == planned else "settled", cases, sign, p, confidence)
        spent += float(tails[boundary])
        middle = len(alive) // 2
        alive = alive[middle - boundary + 1 : middle + boundary]
    return Outcome("open", len(margins), 0, None, confidence)


def _spread(chances: Chances, margins: Sequence[int]) -> Chances:
    """The sums' chances after adding each margin with a random sign."""
    for size in map(abs, filter(None, margins)):
        half = chances / 2
        chances = np.zeros(len(half) + 2 * size)
        chances[: len(half)] = half
        chances[2 * size :] += half
    return chances


def _tails(chances: Chances) -> Chances:
    """Entry k is the chance of a sum at least k from 0. The last entry is beyond every sum."""
    middle = len(chances) // 2
    tails = np.zeros(middle + 2)
    tails[:-1] = 2 * np.cumsum(chances[: middle + 1])[::-1]
    tails[0] -= chances[middle]
    return tails


def _chance_of_weaker_ties(before: Chances, total_before: int, new: Sequence[int], total: int) -> float:
    """Of the paths that end on the same sum, those that were less far ahead one look earlier.

    Sums are whole numbers, so without this order the last look would leave part of the budget unused.
    """
    steps = _spread(np.ones(1), new)
    earlier = np.arange(len(before)) - len(before) // 2
    needed = abs(total) - earlier + len(steps) // 2
    weaker = (earlier < total_before * np.sign(total)) & (needed >= 0) & (needed < len(steps))
    return 2 * float(before[weaker] @ steps[needed[weaker]])


def _normal_tails(distance: int, squares: int) -> float:
    """The level of the single, ordinary test that has the same boundary."""
    return max(1e-6, math.erfc(distance / math.sqrt(2 * squares))) if squares else 1.0
