"""Writing matched votes as a study's items, raters and judgments."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from django.db.models import Max

from annotation.rating.models import Enrolment, Item, Judgment, Rater, RaterKind, Study
from evaluation.results.plan import keep_planned
from evaluation.stopping.models import Pair
from evaluation.votes.matching import Additions, Place
from evaluation.votes.models import VoteFile
from evaluation.votes.parsing import Vote
from foundation.bulk import insert_rows
from modeling.systems.names import ensure_sources

_ITEM_FIELDS = ("key", "case_key", "cluster", "stage", "source_a", "source_b", "identical", "rank")
_JUDGMENT_FIELDS = (
    *("item_id", "enrolment_id", "judge", "status", "swapped", "values"),
    *("unsafe_a", "unsafe_b", "comment", "seconds"),
)


def store_votes(additions: Additions) -> None:
    if not additions.votes:
        return
    study = additions.study
    if study.pk:
        study.refresh_from_db(from_queryset=Study.objects.select_for_update())
    else:
        study.save()
    VoteFile.objects.create(study=study, digest=additions.digest, spans=additions.spans)
    if study.origin == Study.Origin.IMPORTED:
        systems = {name: None for vote in additions.taken for name in (vote.left, vote.right) if name}
        sources = ensure_sources(systems) | {"": ""}
        study.sources = list(dict.fromkeys([*study.sources, *(sources[name] for name in systems)]))
        study.against = study.against or sources.get(additions.taken[0].against, "")
        _store_items(study, additions.places, sources)
        _store_plan(study, additions.taken, sources)
        study.save()
    answered = Counter(vote.rater for vote, _ in additions.votes if vote.rater and not vote.judge)
    rows = _judgment_rows(additions.votes, _enrol(study, answered))
    insert_rows(Judgment, _JUDGMENT_FIELDS, rows, study=study)


def _store_items(study: Study, places: Sequence[Place], sources: Mapping[str, str]) -> None:
    last_known = study.items.aggregate(last=Max("pk", default=0))["last"]
    rows = (
        (p.key, p.case, p.cluster, p.stage, sources[p.system_a], sources[p.system_b], p.identical, rank)
        for rank, p in enumerate(places, start=study.last_rank + 1)
    )
    insert_rows(Item, _ITEM_FIELDS, rows, study=study)
    study.last_rank += len(places)
    added = study.items.filter(pk__gt=last_known).order_by("rank").values_list("pk", flat=True)
    for place, pk in zip(places, added, strict=True):
        place.pk = pk


def _store_plan(study: Study, votes: Sequence[Vote], sources: Mapping[str, str]) -> None:
    """What an export says of the judgments that its study planned and did not get."""
    planned = {
        (vote.judge, sources[vote.left], sources[vote.right], vote.stage): vote.planned
        for vote in votes
        if vote.planned
    }
    keep_planned(study, planned)
    by_pair = defaultdict(list)
    for vote in votes:
        if vote.planned_cases is not None:
            by_pair[tuple(sorted((sources[vote.left], sources[vote.right])))].append(vote)
    for (first, second), rows in by_pair.items():
        order = {vote.cluster or vote.case: vote.case_order for vote in rows if vote.case_order}
        plan = {
            "finished": sorted(order, key=order.__getitem__),
            "planned_cases": rows[0].planned_cases,
            "planned_judgments": rows[0].planned_judgments,
        }
        Pair.objects.update_or_create(study=study, first=first, second=second, defaults=plan)
        study.stop_early = True


def _enrol(study: Study, answered: Mapping[str, int]) -> dict[str, int]:
    """Each rater's enrolment, by name. None of them has a link that works."""
    if not answered:
        return {}
    # Nothing says that they are experts, so the report must not either.
    Rater.objects.bulk_create(
        (Rater(name=name, kind=RaterKind.CROWD) for name in answered), ignore_conflicts=True
    )
    raters = dict(Rater.objects.values_list("name", "pk"))
    before = dict(study.enrolments.values_list("rater_id", "answered"))
    Enrolment.objects.bulk_create(
        (
            Enrolment(
                study=study, rater_id=raters[name], revoked=True, answered=before.get(raters[name], 0) + count
            )
            for name, count in answered.items()
        ),
        update_conflicts=True,
        unique_fields=["study", "rater"],
        update_fields=["answered"],
    )
    return dict(study.enrolments.values_list("rater__name", "pk"))


def _judgment_rows(
    votes: Sequence[tuple[Vote, Place]], enrolments: Mapping[str, int]
) -> Iterator[tuple[Any, ...]]:
    for vote, place in votes:
        swapped = vote.left != place.system_a
        unsafe = (vote.unsafe_right, vote.unsafe_left) if swapped else (vote.unsafe_left, vote.unsafe_right)
        enrolment = None if vote.judge else enrolments.get(vote.rater)
        yield (
            place.pk,
            enrolment,
            vote.judge,
            vote.status,
            swapped,
            vote.values,
            *unsafe,
            vote.comment,
            vote.seconds,
        )
