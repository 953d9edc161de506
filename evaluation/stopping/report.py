"""What the results of a study that stops early must allow for. It concerns people's judgments only."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from annotation.rating.models import Study
from evaluation.stopping.tally import Tally, tally_pairs

EXPORT_COLUMNS = ("planned_cases", "planned_judgments", "case_order")
ORDINARY_CONFIDENCE = 0.95


@dataclass(frozen=True)
class PairReport:
    state: str  # "open", "settled" before its last case, or "finished".
    leader: str | None  # The source that the verdict favours.
    p: float | None  # For the overall win rate. None while open, when no verdict may be claimed.
    confidence: float  # Ordinary intervals at this level hold at 95% in spite of the stopping.
    cases: int
    planned_cases: int
    planned_judgments: int  # The pair's weight in a rate pooled over opponents.
    saved_judgments: int
    case_order: dict[str, int]


@dataclass(frozen=True)
class Stopping:
    pairs: dict[frozenset[str], PairReport] = field(default_factory=dict)
    unreached: frozenset[int] = frozenset()  # Items whose automatic ties must be left out.

    def confidence(self, pairs: Iterable[frozenset[str]]) -> float:
        """The level for a rate pooled over these pairs: the most cautious of theirs."""
        levels = (self.pairs[pair].confidence for pair in pairs if pair in self.pairs)
        return max(levels, default=ORDINARY_CONFIDENCE)

    @property
    def export_columns(self) -> tuple[str, ...]:
        return EXPORT_COLUMNS if self.pairs else ()

    def export_cells(self, source_a: str, source_b: str, cluster: str) -> tuple[int | None, ...]:
        """What an import needs to replay the rule."""
        pair = self.pairs.get(frozenset((source_a, source_b)))
        if pair is None:
            return (None,) * len(self.export_columns)
        return pair.planned_cases, pair.planned_judgments, pair.case_order.get(cluster)


def stopping_of(study: Study) -> Stopping:
    """Empty for a study that does not stop early."""
    if not (study.stop_early and study.raters_per_item):
        return Stopping()
    tallies = tally_pairs(study)
    if study.origin == Study.Origin.IMPORTED:
        tallies = [tally for tally in tallies if tally.imported]
    return Stopping(
        {frozenset((tally.pair.first, tally.pair.second)): _report(tally) for tally in tallies},
        frozenset(item for tally in tallies for item in tally.unreached_ties()),
    )


def _report(tally: Tally) -> PairReport:
    outcome = tally.outcome()
    unasked = sum(cluster.lacking for cluster in tally.clusters.values())
    return PairReport(
        state=outcome.state,
        leader={1: tally.pair.first, -1: tally.pair.second}.get(outcome.sign),
        p=outcome.p,
        confidence=outcome.confidence,
        cases=outcome.cases,
        planned_cases=tally.planned_cases,
        planned_judgments=tally.planned_judgments,
        saved_judgments=unasked if outcome.state == "settled" and not tally.imported else 0,
        case_order={key: place for place, key in enumerate(tally.sequence(), start=1)},
    )
