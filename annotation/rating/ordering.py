"""The order in which a study's items are served."""

import random
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence

from annotation.rating.planning import PlannedItem


def spread_order(items: Sequence[PlannedItem], seed: int) -> list[PlannedItem]:
    """Items that share a history are as far apart as can be, or a recurring reply would be recognised."""
    rng = random.Random(seed)
    histories = list(_grouped(items, lambda item: (item.case_id, item.stage)).values())
    rng.shuffle(histories)
    for sharing in histories:
        rng.shuffle(sharing)
    laps = max(map(len, histories), default=0)
    return [sharing[lap] for lap in range(laps) for sharing in histories if lap < len(sharing)]


def sequential_order(items: Sequence[PlannedItem], seed: int) -> list[PlannedItem]:
    """For stopping early: the pairs take turns, each with all of one cluster's items.

    Each pair enters one shuffled ring of clusters at a place of its own. Its order is thus uniformly
    random, and two pairs are never near the same history.
    """
    rng = random.Random(seed)
    ring = list(dict.fromkeys(item.cluster for item in items))
    rng.shuffle(ring)
    by_pair = _grouped(items, lambda item: (item.source_a, item.source_b)).values()
    pairs = [_grouped(pair, lambda item: item.cluster) for pair in by_pair]
    rng.shuffle(pairs)
    order = []
    for step in range(len(ring)):
        turn = [
            item
            for number, clusters in enumerate(pairs)
            for item in clusters.get(ring[(step + number * len(ring) // len(pairs)) % len(ring)], ())
        ]
        rng.shuffle(turn)  # Or a run of items would be known to share their systems.
        order += turn
    return order


def _grouped(
    items: Iterable[PlannedItem], key: Callable[[PlannedItem], Hashable]
) -> dict[Hashable, list[PlannedItem]]:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return groups
