"""Stops serving a pair when its verdict is settled, and resumes when that is no longer so."""

from typing import Any

from django.db import connection, transaction

from annotation.rating import slots
from annotation.rating.models import Item, Study
from evaluation.stopping.models import Pair
from evaluation.stopping.tally import Tally, items_of, tally_pairs

# Written out, because building it through the ORM would take ten times as long as running it.
_COUNT_DOWN = """
    UPDATE stopping_pair SET countdown = countdown - 1
    WHERE study_id = %s AND countdown > 1 AND EXISTS (
        SELECT 1 FROM rating_item AS item WHERE item.id = %s
        AND stopping_pair."first" IN (item.source_a, item.source_b)
        AND stopping_pair."second" IN (item.source_a, item.source_b)
    )
"""


def count_answer(*, study_id: int, item_id: int, **_: Any) -> None:
    """Most answers cannot complete the next look, and only count down to it."""
    with connection.cursor() as cursor:
        cursor.execute(_COUNT_DOWN, [study_id, item_id])
        if cursor.rowcount:
            return
    item = Item.objects.select_related("study").get(pk=item_id)
    _review(item.study, *sorted((item.source_a, item.source_b)))


def review_study(*, study: Study, **_: Any) -> None:
    if study.stop_early and study.origin != Study.Origin.IMPORTED:
        for first, second in Pair.objects.filter(study=study).order_by("pk").values_list("first", "second"):
            _review(study, first, second)


@transaction.atomic
def _review(study: Study, first: str, second: str) -> None:
    pair, _ = Pair.objects.select_for_update().get_or_create(study=study, first=first, second=second)
    (tally,) = tally_pairs(study, pair)
    state = tally.outcome().state
    if pair.stopped != (state == "settled"):
        pair.stopped = not pair.stopped
        (slots.withdraw if pair.stopped else slots.reinstate)(items_of(pair))
    pair.finished = tally.finished()
    pair.countdown = _answers_until_next_look(tally) if state == "open" else 0
    pair.save()


def _answers_until_next_look(tally: Tally) -> int:
    from evaluation.stopping.rule import gap, looks

    finished = len(tally.pair.finished)
    planned = tally.planned_cases
    next_look = next(cases for cases in looks(planned) if cases > finished)
    lacking = sorted(cluster.lacking for cluster in tally.clusters.values() if cluster.lacking)
    fewest = sum(lacking[: next_look - finished])
    # A case left one answer short must not cause a review at every answer. A late review misses no look.
    answers_per_case = sum(cluster.needed for cluster in tally.clusters.values()) / planned
    return max(fewest, int(gap(finished, planned) * answers_per_case / 2))
