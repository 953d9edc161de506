import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from evaluation.stats.agreement import Agreement, Ratings
from evaluation.stats.holm import holm
from evaluation.stats.paired import paired_difference
from evaluation.stats.ranking import Games, bradley_terry, length_controlled
from tests.stats.single import clustered_mean

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
points = st.sampled_from([0, 0.5, 1])
votes = st.lists(st.tuples(points, st.integers(0, 15)), min_size=1, max_size=80)
DEGENERATE = {
    "sweep": ([1] * 30, range(30)),
    "all ties": ([0.5] * 30, range(30)),
    "one case": ([1, 1, 0, 0.5], [0] * 4),
    "one vote": ([0], [0]),
}


def assert_sensible(estimate, bottom=0, top=1):
    assert bottom <= estimate.low <= estimate.value + 1e-12
    assert estimate.value - 1e-12 <= estimate.high <= top
    assert estimate.high - estimate.low > 1e-4
    assert estimate.p is None or 0 <= estimate.p <= 1


def games_of(rows):
    first, second, earned, clusters = np.array(rows).reshape(-1, 4).T
    return Games(first.astype(int), second.astype(int), earned, clusters.astype(int), np.ones(len(first)))


def test_the_statistics_need_no_django():
    modules = ", ".join(f"evaluation.stats.{name}" for name in ("agreement", "holm", "paired", "ranking"))
    script = f"import sys, {modules}; sys.exit('django' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0


@given(votes)
def test_a_rate_is_sensible_and_mirrors_the_opponents(rows):
    earned, clusters = np.array(rows).T
    rate, mirror = clustered_mean(earned, clusters), clustered_mean(1 - earned, clusters)
    assert_sensible(rate)
    assert (mirror.low, mirror.high, mirror.p) == pytest.approx((1 - rate.high, 1 - rate.low, rate.p))
    assert (rate.p < 0.05) == (not rate.low <= 0.5 <= rate.high)


@given(votes)
def test_repeating_every_judgment_of_a_case_adds_no_certainty(rows):
    assert clustered_mean(*np.array(rows * 3).T) == pytest.approx(clustered_mean(*np.array(rows).T))


@pytest.mark.parametrize("name", DEGENERATE)
def test_degenerate_votes(name):
    earned, clusters = map(list, DEGENERATE[name])
    games = games_of([(0, 1, *vote) for vote in zip(earned, clusters, strict=True)])
    assert_sensible(clustered_mean(earned, clusters))
    assert_sensible(paired_difference(earned, np.zeros(len(earned)), clusters, (0, 1)), -1)
    assert_sensible(bradley_terry(games)[0].chance)
    assert_sensible(length_controlled(games, np.zeros(len(earned)))[0])


def test_no_data():
    nothing = np.array([], int)
    assert clustered_mean([], []) is None
    assert paired_difference([], [], [], (0, 3)) is None
    assert bradley_terry(games_of([])) == []
    assert holm([]) == []
    assert Agreement(nothing, [0, 1], Ratings(nothing, nothing)).alpha("nominal") is None


def test_a_sweep_gets_the_exact_binomial_answer_and_a_near_sweep_no_better():
    sweep, exact = clustered_mean([1] * 5, range(5)), stats.binomtest(5, 5)
    assert (sweep.low, sweep.p) == pytest.approx((exact.proportion_ci().low, exact.pvalue))
    near = clustered_mean([0.5] + [1] * 39, np.arange(40) // 8)
    assert near.low <= sweep.low
    assert near.p >= sweep.p


def test_the_paired_test_is_scipys():
    first, second = np.random.default_rng(0).integers(0, 4, (2, 40))
    assert paired_difference(first, second, range(40), (0, 3)).p == pytest.approx(
        stats.ttest_rel(first, second).pvalue
    )


def test_holm():
    assert holm([0.04, 0.01, 0.03, 0.5]) == pytest.approx([0.09, 0.04, 0.09, 0.5])
    assert holm([0.01, 0.2], family=6) == pytest.approx([0.06, 1])


def test_cohens_kappa():
    first, second = np.repeat([[0, 0, 1, 1], [0, 1, 0, 1]], [20, 5, 10, 15], axis=1)
    units = np.arange(50)
    agreement = Agreement(units, [0, 1], Ratings(units, first), Ratings(units, second))
    assert (agreement.kappa().value, agreement.same_answer().value) == pytest.approx((0.4, 0.7))


@given(st.lists(st.tuples(st.integers(0, 8), st.integers(0, 2)), min_size=1, max_size=30))
def test_agreement_is_sensible_or_undefined(rows):
    agreement = Agreement(np.arange(9) // 2, [0, 1, 2], Ratings(*np.array(rows).T))
    found = agreement.alpha("ordinal"), agreement.kappa(), agreement.correlation(), agreement.same_answer()
    for estimate in filter(None, found):
        assert_sensible(estimate, -1)


@given(st.lists(st.tuples(st.integers(0, 2), st.integers(3, 5), points, st.integers(0, 5)), min_size=1))
def test_any_comparisons_give_a_sensible_ranking(rows):
    games = games_of(rows)
    standings = bradley_terry(games)
    assert {each.system for each in standings} == {*games.first, *games.second}
    for estimate in [each.chance for each in standings]:
        assert_sensible(estimate)
    for estimate in length_controlled(games, np.arange(len(rows)) % 7 - 3.0).values():
        assert_sensible(estimate)


def test_unconnected_systems_are_ranked_apart():
    standings = bradley_terry(games_of([(0, 1, 1, 0), (0, 1, 0.5, 1), (2, 3, 0, 0), (2, 3, 0, 1)]))
    found = [(each.system, each.group, each.smoothed) for each in standings]
    assert found == [(0, 1, False), (1, 1, False), (3, 2, True), (2, 2, True)]
