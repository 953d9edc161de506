import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks import stopping as benchmark
from evaluation.stats.means import clustered_means
from evaluation.stopping.plan import detectable_difference, expected_share
from evaluation.stopping.rule import BUDGET, SIGNIFICANCE, decide, looks
from evaluation.stopping.simulation import simulated_votes

margin_lists = st.lists(st.integers(-8, 8), max_size=60)


@pytest.mark.parametrize(
    "sizes", [[4] * 6, [1] * 11, [1, 2, 0, 8, 3, 1, 1, 2, 5, 4, 2, 7, 1], [40, 1, 1, 1, 1, 1, 1, 1]]
)
def test_over_every_possible_study_of_equal_systems_p_is_valid(sizes):
    signs = itertools.product(*({-size, size} for size in sizes))
    outcomes = [decide(margins, len(sizes)) for margins in signs]
    assert np.mean([outcome.sign != 0 for outcome in outcomes]) <= BUDGET
    p = np.array([outcome.p for outcome in outcomes])
    assert all(np.mean(p <= level) <= level for level in set(p))


@given(margin_lists, st.integers(0, 40))
def test_a_verdict_agrees_with_p_and_favours_neither_side(margins, more):
    planned = len(margins) + more
    outcome, mirrored = decide(margins, planned), decide([-each for each in margins], planned)
    assert (outcome.p is None) == (outcome.state == "open")
    assert (outcome.sign != 0) == (outcome.p is not None and outcome.p <= SIGNIFICANCE)
    assert (mirrored.sign, mirrored.p, mirrored.cases) == (-outcome.sign, outcome.p, outcome.cases)
    assert 0.95 < outcome.confidence < 1


@given(margin_lists)
def test_cases_after_the_stop_leave_the_verdict_alone(later):
    assert decide([4] * 12 + later, 100) == decide([4] * 12, 100)
    assert decide([4] * 12, 100).state == "settled"


def test_many_raters_of_a_few_cases_settle_nothing():
    assert decide([400] * 5, 5).sign == 0
    assert decide([400] * 9, 100).state == "open"


@pytest.mark.parametrize("planned", [0, 1, 10, 11, 100, 100_000])
def test_looks_are_few_and_end_at_the_plan(planned):
    schedule = looks(planned)
    assert schedule == sorted(set(schedule)) and schedule[-1] == planned and len(schedule) < 130


def test_the_papers_study_needs_a_third_of_the_judgments():
    """A short run: `python -m benchmarks.stopping` has the precision to show each margin."""
    measured = benchmark.measure(runs=700, ties=0.2, null_runs=2000)
    assert measured.judgments.under(1600 / 3)
    assert measured.false_verdicts.mean < 5 + 2 * measured.false_verdicts.error
    assert measured.power_lost.mean < 3 + measured.power_lost.error


@pytest.mark.parametrize("rate", [0.5, 0.6, 0.8])
def test_intervals_cover_the_truth_in_spite_of_stopping(rate):
    votes = simulated_votes(np.random.default_rng(1), 500, 100, [rate] * 4, ties=0.2, shared=0.42)
    outcomes = [decide(margins, 100) for margins in votes.sum(axis=2).tolist()]
    seen = np.arange(100)[None, :, None] < np.array([each.cases for each in outcomes])[:, None, None]
    run, case, _ = taken = np.nonzero(np.broadcast_to(seen, votes.shape))
    levels = [each.confidence for each in outcomes]
    estimates = clustered_means((votes[taken] + 1) / 2, case, run, confidences=levels).values()
    assert np.mean([each.low <= rate <= each.high for each in estimates]) >= 0.94


def test_the_planned_difference_is_found_four_times_in_five():
    difference = detectable_difference("compare", 100, 4, 1)
    votes = simulated_votes(np.random.default_rng(2), 3000, 100, [0.5 + difference / 100] * 4, 0.2, 0.42)
    run, case, _ = np.indices(votes.shape).reshape(3, -1)
    estimates = clustered_means((votes.ravel() + 1) / 2, case, run).values()
    assert np.mean([each.p < 0.05 for each in estimates]) == pytest.approx(0.8, abs=0.05)


def test_more_cases_help_a_plan_more_than_more_raters():
    base, raters, cases = (
        detectable_difference("score", *size) for size in [(50, 1, 1), (50, 1, 2), (100, 1, 1)]
    )
    assert base > raters > cases
    assert detectable_difference("compare", 3, 1, 1) is None
    assert expected_share(100, 4, 1, 80) < 0.2 < expected_share(100, 4, 1, 60) < expected_share(100, 4, 1, 50)
