"""The one-sided hypergeometric test, vectorized over terms."""

import numpy as np
from scipy.special import gammaln


def compute_log_p(hits: np.ndarray, sizes: np.ndarray, draws: int, population: int) -> np.ndarray:
    """Return ln P(X ≥ `hits`) for terms of `sizes` genes, with `draws` genes from `population`.

    It equals SciPy's `hypergeom.logsf`, which would take most of a run's time.
    """
    keys, inverse = np.unique(hits.astype(np.int64) * (population + 1) + sizes, return_inverse=True)
    k, m = np.divmod(keys, population + 1)
    # Sum the tail away from the mean. The lower tail of the hits is the upper one of the misses.
    is_lower = k * population <= m * draws
    k, m = np.where(is_lower, draws - k + 1, k), np.where(is_lower, population - m, m)
    log_first = _compute_log_binomial(m, k) + _compute_log_binomial(population - m, draws - k)
    total, summand = np.ones(len(k)), np.isfinite(log_first) * 1.0
    while summand.max(initial=0) > 1e-17:
        summand *= (m - k) * (draws - k) / ((k + 1) * (population - m - draws + k + 1))
        total, k = total + summand, k + 1
    log_tail = log_first - _compute_log_binomial(population, draws) + np.log(total)
    log_tail[is_lower] = np.log1p(-np.exp(log_tail[is_lower]))
    return log_tail[inverse]


def compute_log_fdr(log_p: np.ndarray) -> np.ndarray:
    """The Benjamini-Hochberg adjustment, in logarithms, as p-values can underflow a float."""
    order, adjusted = np.argsort(log_p), np.empty(len(log_p))
    scaled = log_p[order] + np.log(len(log_p) / np.arange(1, len(log_p) + 1))
    adjusted[order] = np.minimum.accumulate(scaled[::-1])[::-1]
    return adjusted


def _compute_log_binomial(n: np.ndarray | int, k: np.ndarray | int) -> np.ndarray:
    return gammaln(n + 1) - gammaln(k + 1) - gammaln(n - k + 1)
