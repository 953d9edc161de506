from collections.abc import Sequence

import numpy as np


def holm(p_values: Sequence[float], family: int = 0) -> list[float]:
    """Holm's step-down adjustment. `family` counts the tests if there are more than those given."""
    order = np.argsort(p_values, kind="stable")
    remaining = max(family, len(p_values)) - np.arange(len(p_values))
    adjusted = np.empty(len(p_values))
    adjusted[order] = np.minimum(np.maximum.accumulate(np.take(p_values, order) * remaining), 1)
    return adjusted.tolist()
