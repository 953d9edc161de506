"""Choosing the faces and thoughts for the dialogues that a dataset still lacks."""

from collections import Counter, defaultdict, deque
from dataclasses import dataclass, field

from django.db.models import Count, Max, QuerySet

from annotation.corpus.models import DATASET_SOURCE, Case, Dialogue, Face, Thought
from annotation.corpus.vocabulary import CASE_EXPRESSIONS
from foundation.errors import UserError
from modeling.synthesis.models import Pairing, case_key
from modeling.synthesis.sampling import TEST, TRAIN, Deck, lot, next_splits


@dataclass
class Plan:
    have: int
    pairings: list[Pairing] = field(default_factory=list)  # New ones have no id yet.
    stale: list[int] = field(default_factory=list)
    repeated_faces: int = 0
    repeated_thoughts: int = 0

    @property
    def splits(self) -> dict[str, int]:
        counts = Counter(pairing.split for pairing in self.pairings)
        return {TRAIN: counts[TRAIN], TEST: counts[TEST]}


def usable_faces() -> QuerySet[Face]:
    return Face.objects.filter(in_pool=True, left_out=False, expression__in=CASE_EXPRESSIONS)


def usable_thoughts() -> QuerySet[Thought]:
    return Thought.objects.filter(left_out=False)


def waiting_pairings(dataset: str) -> QuerySet[Pairing]:
    """Those not yet tried whose face and thought have not been left out since."""
    return Pairing.objects.filter(
        dataset__name=dataset, job=None, face__in_pool=True, face__left_out=False, thought__left_out=False
    )


def kept_by_split(dataset: str) -> dict[str, int]:
    kept = Dialogue.objects.kept().filter(case__dataset__name=dataset, source=DATASET_SOURCE)
    return dict(kept.values_list("case__split").annotate(Count("pk")))


def plan(dataset: str, count: int, test_share: float, seed: int) -> Plan:
    """Stores nothing. Pairings that wait from an earlier run come first, as they may have stored calls."""
    have = kept_by_split(dataset)
    made = Plan(sum(have.values()))
    splits = next_splits(have, count, test_share)
    if not splits:
        return made
    cases = Case.objects.filter(dataset__name=dataset)
    keys = set(cases.values_list("key", flat=True))
    used = list(cases.values_list("face__digest", "cluster", "split"))
    waiting = _still_valid(dataset, seed, keys, used)
    valid = {pairing.pk for side in waiting.values() for pairing in side}
    earlier = Pairing.objects.filter(dataset__name=dataset)
    without_case = earlier.filter(case=None).values_list(
        "pk", "job", "face__digest", "thought__cluster", "split"
    )
    for pk, job, face, cluster, split in without_case:
        if job or pk in valid:
            used.append((face, cluster, split))
        else:
            made.stale.append(pk)

    dealer = _Dealer(used, test_share, seed)
    number = earlier.aggregate(last=Max("number", default=0))["last"]
    for split in splits:
        if waiting[split]:
            made.pairings.append(waiting[split].popleft())
            continue
        number += 1
        while case_key(number) in keys:
            number += 1
        made.pairings.append(dealer.deal(number, split, made))
    return made


def _still_valid(
    dataset: str, seed: int, keys: set[str], used: list[tuple[str, str, str]]
) -> dict[str, deque[Pairing]]:
    """An import since they were drawn may have taken their key, or put their face or thought across."""
    side_of: dict[str, set[str]] = defaultdict(set)
    for face, cluster, split in used:
        side_of[face].add(split)
        side_of[cluster].add(split)
    waiting: dict[str, deque[Pairing]] = {TRAIN: deque(), TEST: deque()}
    drawn = waiting_pairings(dataset).filter(seed=seed).select_related("face", "thought").order_by("number")
    for pairing in drawn:
        sides = side_of[pairing.face.digest], side_of[pairing.thought.cluster]
        if pairing.key not in keys and all(side <= {pairing.split} for side in sides):
            waiting[pairing.split].append(pairing)
            for side in sides:
                side.add(pairing.split)
    return waiting


class _Dealer:
    def __init__(self, used: list[tuple[str, str, str]], test_share: float, seed: int) -> None:
        self.seed = seed
        self.face_ids = dict(usable_faces().values_list("digest", "pk"))
        if not self.face_ids:
            raise UserError("There are no faces to pair. Import some first; happy ones are not used.")
        self.wordings: dict[str, list[int]] = defaultdict(list)
        thoughts = usable_thoughts().values_list("cluster", "pk", "text", "situation")
        for cluster, pk, *_ in sorted(thoughts, key=lambda row: lot(seed, *row[2:])):
            self.wordings[cluster].append(pk)
        if not self.wordings:
            raise UserError("There are no thoughts to pair. Import some first.")
        self.faces = Deck(self.face_ids, ((face, split) for face, _, split in used), test_share, seed)
        self.thoughts = Deck(self.wordings, (row[1:] for row in used), test_share, seed)
        self.partners: dict[str, set[str]] = defaultdict(set)
        for face, cluster, _ in used:
            self.partners[face].add(cluster)

    def deal(self, number: int, split: str, made: Plan) -> Pairing:
        for deck, what in ((self.faces, "face"), (self.thoughts, "thought")):
            if not deck.size(split):
                raise UserError(
                    f"No {what} is left for the {split} split, as train and test may share none. "
                    f"Import more {what}s."
                )
        face, face_uses = self.faces.deal(split)
        partners = self.partners[face]
        if len(partners) >= self.thoughts.size(split):
            partners.clear()  # It has met every thought on its side.
        cluster, thought_uses = self.thoughts.deal(split, avoiding=partners)
        partners.add(cluster)
        made.repeated_faces += bool(face_uses)
        made.repeated_thoughts += bool(thought_uses)
        wordings = self.wordings[cluster]
        return Pairing(
            number=number,
            split=split,
            seed=self.seed,
            face_id=self.face_ids[face],
            thought_id=wordings[thought_uses % len(wordings)],
        )
