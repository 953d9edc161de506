"""Bradley–Terry strengths, and win rates with the effect of length taken out."""

from typing import NamedTuple

import evalica
import numpy as np
import pandas as pd
from scipy import sparse, special
from scipy.sparse.csgraph import connected_components

from evaluation.stats.means import CONFIDENCE, NO_SPREAD, Codes, Estimate, Floats, critical_value

RIDGE = 0.01


class Games(NamedTuple):
    """One entry a comparison. `points` are the first system's: 1, 0.5 or 0."""

    first: Codes
    second: Codes
    points: Floats
    clusters: Codes
    weights: Floats

    def design(self, systems: int) -> sparse.csr_array:
        rows = np.tile(np.arange(len(self.first)), 2)
        signs = np.repeat([1.0, -1.0], len(self.first))
        columns = np.concatenate([self.first, self.second])
        return sparse.csr_array((signs, (rows, columns)), shape=(len(self.first), systems))


class Standing(NamedTuple):
    system: int
    group: int
    strength: float
    chance: Estimate
    smoothed: bool


def _information(design: sparse.csr_array, chances: Floats, weights: Floats) -> Floats:
    return (design.T @ (design * (weights * chances * (1 - chances))[:, None])).toarray()


def _clustered_covariance(
    games: Games, design: sparse.csr_array, chances: Floats, inverse: Floats
) -> tuple[Floats, int]:
    """The sandwich estimator, and the number of clusters."""
    names, cluster_of = np.unique(games.clusters, return_inverse=True)
    residuals = games.weights * (games.points - chances)
    scores = sparse.csr_array((residuals, (cluster_of, np.arange(len(cluster_of))))) @ design
    count = len(names)
    return inverse @ (scores.T @ scores).toarray() @ inverse * (count / max(count - 1, 1)), count


def _chance(logit: float, variance: float, clusters: int, confidence: float) -> Estimate:
    se = float(np.sqrt(max(variance, NO_SPREAD)))
    half = float(critical_value(clusters - 1, confidence)) * se
    value, low, high = special.expit([logit, logit - half, logit + half]).tolist()
    return Estimate(value, low, high, se * value * (1 - value), clusters)


def _earned(games: Games, systems: int) -> Floats:
    """The points that each system took from each other one."""
    earned = np.zeros((systems, systems))
    np.add.at(earned, (games.first, games.second), games.weights * games.points)
    np.add.at(earned, (games.second, games.first), games.weights * (1 - games.points))
    return earned


def _rank_group(games: Games, members: Codes, group: int, confidence: float) -> list[Standing]:
    size = len(members)
    earned = _earned(games, size)
    # Where some systems never took a point from the rest, the strengths are infinitely far apart.
    smoothed = connected_components(earned > 0, connection="strong")[0] > 1
    if smoothed:
        earned += 0.5 * (earned + earned.T > 0)
    winners, losers = np.nonzero(earned)
    fit = evalica.bradley_terry(
        winners.tolist(),
        losers.tolist(),
        [evalica.Winner.X] * len(winners),
        index=pd.Index(range(size)),
        weights=earned[winners, losers].tolist(),
        tolerance=1e-12,
        limit=5000,
    )
    strengths = fit.scores.sort_index().to_numpy() / fit.scores.sum()
    logits = np.log(strengths) - np.log(strengths).mean()

    design = games.design(size)
    chances = special.expit(design @ logits)
    inverse = np.linalg.pinv(_information(design, chances, games.weights), rcond=1e-10, hermitian=True)
    covariance, clusters = _clustered_covariance(games, design, chances, inverse)
    variances = covariance.diagonal()
    # With no spread to measure, all of a cluster's comparisons count as one.
    cautious = inverse.diagonal() * games.weights.sum() / clusters
    variances = np.where(smoothed | (variances < NO_SPREAD), np.maximum(variances, cautious), variances)
    return [
        Standing(system, group, strength, _chance(logit, variance, clusters, confidence), smoothed)
        for system, strength, logit, variance in zip(
            members.tolist(), strengths.tolist(), logits, variances, strict=True
        )
    ]


def bradley_terry(games: Games, confidence: float = CONFIDENCE) -> list[Standing]:
    """Each system's chance of beating an average one, best first.

    Systems that no chain of comparisons links fall into separate groups, each ranked by itself.
    """
    if not len(games.first):
        return []
    systems = max(games.first.max(), games.second.max()) + 1
    group_of = connected_components(_earned(games, systems), directed=False)[1]
    standings = []
    for number, group in enumerate(np.unique(group_of[games.first]), start=1):
        members = np.flatnonzero(group_of == group)
        own = Games(*(column[group_of[games.first] == group] for column in games))
        own = own._replace(first=members.searchsorted(own.first), second=members.searchsorted(own.second))
        standings += _rank_group(own, members, number, confidence)
    return sorted(standings, key=lambda each: (each.group, -round(each.strength, 9), each.system))


def length_controlled(
    games: Games, extra_length: Floats, confidence: float = CONFIDENCE
) -> dict[int, Estimate]:
    """Each system's pooled win rate had both texts been equally long.

    It fits a Bradley–Terry model with a term for how much longer the first text is, and sets that to zero.
    """
    if not len(games.first):
        return {}
    systems = max(games.first.max(), games.second.max()) + 1
    longer = np.tanh(extra_length / max(np.sqrt(np.mean(extra_length**2)), 1))
    pairing = games.design(systems)
    design = sparse.hstack([pairing, sparse.csr_array(longer[:, None])], format="csr")

    # Newton's method. The ridge keeps a clean sweep finite.
    effects = np.zeros(systems + 1)
    for _ in range(100):
        chances = special.expit(design @ effects)
        inverse = np.linalg.inv(_information(design, chances, games.weights) + RIDGE * np.eye(systems + 1))
        step = inverse @ (design.T @ (games.weights * (games.points - chances)) - RIDGE * effects)
        effects += step / max(np.abs(step).max() / 2, 1)
        if np.abs(step).max() < 1e-9:
            break
    covariance, clusters = _clustered_covariance(games, design, chances, inverse)

    level = special.expit(pairing @ effects[:-1])
    played = abs(pairing).T @ games.weights
    earned = _earned(games._replace(points=level), systems).sum(axis=1)
    slopes = _information(pairing, level, games.weights)
    estimates = {}
    for system in np.flatnonzero(played).tolist():
        rate = float(np.clip(earned[system] / played[system], NO_SPREAD, 1 - NO_SPREAD))
        gradient = np.append(slopes[system], 0) / (played[system] * rate * (1 - rate))
        # The model's own variance is the larger where length and system cannot be told apart.
        variance = max(gradient @ covariance @ gradient, gradient @ inverse @ gradient)
        estimates[system] = _chance(special.logit(rate), variance, clusters, confidence)
    return estimates
