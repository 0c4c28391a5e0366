"""Statistics of scores. An undefined statistic is NaN.

The tests compare these with scikit-learn's, which take five to a hundred times as long.
"""

import math

import numpy as np

from ggn.core.jit import compile_kernel

_MAX_LINEAR_THRESHOLDS = 64  # up to here, a vectorized count for each is faster than binary search


def compute_pearson(x: np.ndarray, y: np.ndarray) -> float:
    if len(x) < 2 or np.ptp(x) == 0 or np.ptp(y) == 0:
        return math.nan
    return float(np.corrcoef(x, y)[0, 1])


def compute_davies_bouldin(first: np.ndarray, second: np.ndarray) -> float:
    """Divide the two groups' mean absolute deviations by the distance between their means."""
    if not len(first) or not len(second):
        return math.nan
    spread = np.abs(first - first.mean()).mean() + np.abs(second - second.mean()).mean()
    distance = abs(first.mean() - second.mean())
    # Equal means are the worst case. scikit-learn returns 0 there, which is the best score.
    return math.inf if distance <= 1e-12 * spread else float(spread / distance)


def compute_auroc(positives: np.ndarray, negatives: np.ndarray) -> float:
    """Return the probability that a positive exceeds a negative. A tie counts half."""
    if not len(positives) or not len(negatives):
        return math.nan
    return float(compute_percentile_ranks(positives, negatives).mean())


def compute_percentile_ranks(values: np.ndarray, reference: np.ndarray) -> np.ndarray:
    """Return the fraction of `reference` below each value. A tie counts half."""
    reference, order = np.sort(reference), np.argsort(values)
    fractions = np.full(len(values), math.nan)
    if not np.isnan(reference[-1:]).any() and not np.isnan(values[order[-1:]]).any():
        # Sorted keys make the searches cache-friendly.
        left, right = (reference.searchsorted(values[order], side) for side in ("left", "right"))
        fractions[order] = (left + right) / 2 / len(reference)
    return fractions


@compile_kernel
def compute_average_precision(positives: np.ndarray, negatives: np.ndarray) -> float:
    """Higher scores rank first. A tied negative ranks first, as in scikit-learn; NaN is ignored."""
    if not len(positives) or np.isnan(positives).any():
        return math.nan
    # Only the positives are sorted, as there are often a thousand times as many negatives.
    thresholds = np.sort(positives)
    return average_precisions(thresholds, count_at_least(negatives, thresholds))


@compile_kernel
def average_precisions(thresholds: np.ndarray, false_positives: np.ndarray) -> float:
    """Average the precision at each of the sorted positive scores `thresholds`."""
    true_positives = len(thresholds) - np.searchsorted(thresholds, thresholds)
    return (true_positives / (true_positives + false_positives)).mean()


@compile_kernel
def count_at_least(values: np.ndarray, thresholds: np.ndarray) -> np.ndarray:
    """Count the `values` that reach each of the sorted `thresholds`."""
    selected, size = np.empty(len(values) + 1), np.uint64(0)
    for value in values:  # branch-free compaction
        selected[size] = value
        size += np.uint64(value >= thresholds[0])
    counts = np.zeros(len(thresholds))
    if len(thresholds) > _MAX_LINEAR_THRESHOLDS:
        for value in selected[:size]:
            counts[np.searchsorted(thresholds, value, side="right") - 1] += 1
        return counts[::-1].cumsum()[::-1].copy()
    for k, threshold in enumerate(thresholds):
        count = 0
        for index in range(size):
            count += selected[index] >= threshold
        counts[k] = count
    return counts
