"""The geometry of a run's loss curves, which its page draws as SVG."""

import math
from collections.abc import Sequence
from statistics import fmean
from typing import Any

from modeling.training.models import Step

LEFT, RIGHT, TOP, BOTTOM = 48, 620, 12, 232
MOST_POINTS = 300


def _ticks(highest: float, most: int, smallest_gap: float = 0.0) -> list[float]:
    """Round values from 0 that reach `highest`."""
    unit = 10 ** math.floor(math.log10(highest / most))
    gap = max(smallest_gap, next(unit * each for each in (1, 2, 5, 10) if unit * each * most >= highest))
    return [gap * count for count in range(math.ceil(highest / gap) + 1)]


def loss_curves(steps: Sequence[Step], epochs: int) -> dict[str, Any]:
    stride = math.ceil(len(steps) / MOST_POINTS)
    groups = [steps[start : start + stride] for start in range(0, len(steps), stride)]
    training = [(group[-1].epoch, fmean(step.loss for step in group)) for group in groups]
    validation = [(step.epoch, step.validation_loss) for step in steps if step.validation_loss is not None]
    levels = _ticks(max(1e-3, *(loss for _, loss in training + validation)), 5)

    def x(epoch: float) -> str:
        return f"{LEFT + (RIGHT - LEFT) * epoch / epochs:.1f}"

    def y(loss: float) -> str:
        return f"{BOTTOM - (BOTTOM - TOP) * loss / levels[-1]:.1f}"

    return {
        "left": LEFT,
        "right": RIGHT,
        "levels": [(f"{level:g}", y(level)) for level in levels],
        "epochs": [(f"{epoch:g}", x(epoch)) for epoch in _ticks(epochs, 10, 1) if epoch <= epochs],
        "training": [(x(epoch), y(loss)) for epoch, loss in training],
        "validation": [(x(epoch), y(loss)) for epoch, loss in validation],
    }
