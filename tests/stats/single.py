import numpy as np

from evaluation.stats.means import clustered_means


def clustered_mean(values, clusters, scale=(0, 1), weights=None):
    return clustered_means(values, clusters, np.zeros_like(clusters), scale, weights).get(0)
