"""Confidence intervals and tests over seeds and over bootstrap replicates of a graph's nodes."""

import math

import numpy as np
import scipy  # imports scipy.stats on first use, which most tables avoid

from ggn.benchmark.report.inputs import ModelRuns
from ggn.embeddings.metrics.intervals import REPLICATE_COUNT, Interval

MIN_SEEDS = 3
ALPHA = 0.05


def compute_p_value(first: ModelRuns, second: ModelRuns, measure: str) -> float:
    """Two-sided Welch's t-test over seeds. NaN if a model has fewer than MIN_SEEDS."""
    samples = first.get_values(measure), second.get_values(measure)
    if min(map(len, samples)) < MIN_SEEDS:
        return math.nan
    return float(scipy.stats.ttest_ind(*samples, equal_var=False).pvalue)


@np.errstate(invalid="ignore")  # an undefined measure is NaN
def compute_welch_interval(
    mean: float, *samples: np.ndarray, replicates: np.ndarray | None = None, alpha: float = ALPHA
) -> Interval:
    """Add the independent variances of the means of `samples`, and that of `replicates`."""
    components = [(x.var(ddof=1) / len(x), len(x) - 1) for x in samples if len(x) > 1]
    if replicates is not None:
        components.append((replicates.var(ddof=1), len(replicates) - 1))
    variance = sum(component for component, _ in components) if components else math.nan
    if not variance > 0:
        return Interval(mean, mean + variance, mean + variance)
    degrees = variance**2 / sum(component**2 / count for component, count in components)
    margin = -float(scipy.special.stdtrit(degrees, alpha / 2)) * math.sqrt(variance)
    return Interval(mean, mean - margin, mean + margin)


@np.errstate(invalid="ignore")
def estimate_interval(runs: ModelRuns, measure: str) -> Interval:
    """Over the seeds and, if `measure` has replicates, the nodes. NaN if there is neither."""
    means = _get_replicates(runs, measure).mean(0)
    values, replicates = runs.get_values(measure), None if np.isnan(means).all() else means
    return compute_welch_interval(runs.get_mean(measure), values, replicates=replicates)


def estimate_gain(
    first: ModelRuns, second: ModelRuns, measure: str, alpha: float = ALPHA
) -> Interval:
    """Positive if `first` is better. The replicates of the two models are paired."""
    samples = [_to_utility(measure, runs.get_values(measure)) for runs in (first, second)]
    means = [_to_utility(measure, _get_replicates(x, measure)).mean(0) for x in (first, second)]
    gain = samples[0].mean() - samples[1].mean()
    return compute_welch_interval(gain, *samples, replicates=means[0] - means[1], alpha=alpha)


def _get_replicates(runs: ModelRuns, measure: str) -> np.ndarray:
    """Shape (seeds, REPLICATE_COUNT)."""
    undefined = [math.nan] * REPLICATE_COUNT
    return np.array([x.get("replicates", {}).get(measure, undefined) for x in runs.records])


@np.errstate(divide="ignore")
def _to_utility(measure: str, values: np.ndarray) -> np.ndarray:
    """Higher is better. A Davies–Bouldin index may be infinite, so its reciprocal is tested."""
    if measure.startswith("db_"):
        return 1 / values
    return -values if measure == "loss" else values
