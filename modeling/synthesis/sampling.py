"""Seeded draws of faces and thoughts, in which train and test share neither. No database here."""

import hashlib
import heapq
from collections import Counter
from collections.abc import Collection, Container, Iterable, Mapping

TRAIN, TEST = "train", "test"
PAPER_COUNT = 429
PAPER_TEST_SHARE = 100 / PAPER_COUNT


def lot(seed: int, *names: object) -> bytes:
    """A random sort key that depends on no other entry, so a larger pool keeps the order of a smaller."""
    return hashlib.blake2b(repr((seed, *names)).encode(), digest_size=8).digest()


def next_splits(have: Mapping[str, int], count: int, test_share: float) -> list[str]:
    """The split of each further case up to `count`, keeping the proportion at every step."""
    tests, splits = have.get(TEST, 0), []
    for size in range(sum(have.values()) + 1, count + 1):
        is_test = tests < round(size * test_share)
        splits.append(TEST if is_test else TRAIN)
        tests += is_test
    return splits


class Deck:
    """A pool of faces or of thoughts, split once, then dealt on each side without replacement.

    A side that runs out is shuffled and dealt again.
    """

    def __init__(
        self, pool: Collection[str], used: Iterable[tuple[str, str]], test_share: float, seed: int
    ) -> None:
        """`used` has an entry and a split for each case that the dataset has or has planned."""
        self._seed = seed
        uses = Counter(used)
        sides = {
            split: [each for each in pool if uses[each, split] and not uses[each, other]]
            for split, other in ((TRAIN, TEST), (TEST, TRAIN))
        }
        fresh = [each for each in pool if not uses[each, TRAIN] and not uses[each, TEST]]
        fresh.sort(key=lambda each: lot(seed, "side", each))
        size = len(fresh) + len(sides[TRAIN]) + len(sides[TEST])
        for_test = round(size * test_share)
        if 0 < test_share < 1:
            for_test = min(max(for_test, 1), size - 1)
        cut = max(0, for_test - len(sides[TEST]))
        sides[TEST] += fresh[:cut]
        sides[TRAIN] += fresh[cut:]
        self._heaps = {
            split: sorted(self._card(each, uses[each, split]) for each in side)
            for split, side in sides.items()
        }

    def size(self, split: str) -> int:
        return len(self._heaps[split])

    def deal(self, split: str, avoiding: Container[str] = ()) -> tuple[str, int]:
        """The least used entry that is not to be avoided, if there is one, and how often it was used."""
        heap, passed = self._heaps[split], []
        while heap and heap[0][2] in avoiding:
            passed.append(heapq.heappop(heap))
        uses, _, entry = heapq.heappop(heap) if heap else passed.pop(0)
        for card in (*passed, self._card(entry, uses + 1)):
            heapq.heappush(heap, card)
        return entry, uses

    def _card(self, entry: str, uses: int) -> tuple[int, bytes, str]:
        return uses, lot(self._seed, uses, entry), entry
