import numpy as np
from numpy.typing import ArrayLike
from scipy import stats

from evaluation.stats.means import CONFIDENCE, NO_SPREAD, Estimate, Scale, unanimous_bounds


def paired_difference(
    first: ArrayLike, second: ArrayLike, clusters: ArrayLike, scale: Scale
) -> Estimate | None:
    """A paired t-test of `first - second` on each cluster's mean difference."""
    cluster_of = np.unique(clusters, return_inverse=True)[1]
    if not cluster_of.size:
        return None
    differences = np.bincount(cluster_of, np.subtract(first, second)) / np.bincount(cluster_of)
    mean, count, span = float(differences.mean()), len(differences), (scale[1] - scale[0]) or 1
    if np.ptp(differences) < NO_SPREAD:
        # A t-test has nothing to divide by, so the sign test takes its place.
        low, high = unanimous_bounds(mean, count, (-span, span))
        p = 1.0 if abs(mean) < NO_SPREAD else 2 * 0.5**count
        return Estimate(mean, float(low), float(high), 0, count, p)
    test = stats.ttest_1samp(differences, 0)
    low, high = np.clip(test.confidence_interval(CONFIDENCE), -span, span)
    se = differences.std(ddof=1) / count**0.5
    return Estimate(mean, float(low), float(high), float(se), count, float(test.pvalue))
