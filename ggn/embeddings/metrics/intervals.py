"""Bootstrap resampling and percentile intervals.

The resamples depend only on the population size, so any two estimates on the same queries are
paired. SciPy's `bootstrap` gives the same intervals, and takes thirty times as long.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

RESAMPLE_COUNT = 2000  # of queries, for percentiles
REPLICATE_COUNT = 200  # of a graph's nodes, for a variance
_CALIBRATION_BINS = 10
_COUNTS_PER_BLOCK = 4_000_000

# Maps a value for each pair or node to their weighted mean in each replicate.
type ReplicateMean = Callable[[np.ndarray], np.ndarray]


class Interval(NamedTuple):
    mean: float
    low: float
    high: float

    def __format__(self, spec: str) -> str:
        return f"{self.mean:{spec}} [{self.low:{spec}}, {self.high:{spec}}]"

    def get_verdict(self, bound: float = 0) -> str:
        """Decide the claim that the true value exceeds `bound`."""
        if self.low > bound:
            return "holds"
        return "fails" if self.high < bound else "undecided"


class Estimate(NamedTuple):
    mean: float
    resampled: np.ndarray

    def __sub__(self, other: Estimate) -> Estimate:
        """The difference is paired, as both estimates use the same resamples."""
        return Estimate(self.mean - other.mean, self.resampled - other.resampled)

    @property
    def bounds(self) -> tuple[float, float]:
        low, high = np.nanquantile(self.resampled, [0.025, 0.975])
        return float(low), float(high)

    @property
    def interval(self) -> Interval:
        return Interval(self.mean, *self.bounds)


def sample_bootstrap_counts(n: int, resample_count: int = RESAMPLE_COUNT) -> Iterator[np.ndarray]:
    """Yield blocks of shape (resamples, n), with the multiplicity of each item in each resample."""
    rng, block_size = np.random.default_rng(0), max(_COUNTS_PER_BLOCK // n, 1)
    for start in range(0, resample_count, block_size):
        samples = rng.integers(n, size=(min(block_size, resample_count - start), n))
        yield np.array([np.bincount(row, minlength=n) for row in samples], np.float64)


def estimate_means(values: np.ndarray, queries: np.ndarray) -> list[Estimate]:
    """Estimate the mean of each row of `values`. Columns of one query are resampled together."""
    distinct, query_indices = np.unique(queries, return_inverse=True)
    totals = np.array([np.bincount(query_indices, row) for row in (np.ones(len(queries)), *values)])
    sums = np.hstack([totals @ counts.T for counts in sample_bootstrap_counts(len(distinct))])
    return list(map(Estimate, values.mean(1).tolist(), sums[1:] / sums[0]))


def estimate_calibration_error(
    probabilities: np.ndarray, is_positive: np.ndarray, queries: np.ndarray
) -> Estimate:
    """Estimate the expected calibration error, over ten bins of equal width."""
    bins = np.minimum((probabilities * _CALIBRATION_BINS).astype(int), _CALIBRATION_BINS - 1)
    errors = (bins == np.arange(_CALIBRATION_BINS)[:, None]) * (probabilities - is_positive)
    gaps = estimate_means(errors, queries)
    return Estimate(sum(abs(x.mean) for x in gaps), np.abs([x.resampled for x in gaps]).sum(0))


def compute_replicate_pearson(mean: ReplicateMean, x: np.ndarray, y: np.ndarray) -> np.ndarray:
    x, y = x - x.mean(), y - y.mean()
    mean_x, mean_y = mean(x), mean(y)
    variances = (mean(x * x) - mean_x**2) * (mean(y * y) - mean_y**2)
    return (mean(x * y) - mean_x * mean_y) / np.sqrt(variances)
