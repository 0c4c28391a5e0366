"""Measures of pair scores against labels, with intervals from a bootstrap over the endpoints.

Pairs that share a protein are not independent. So proteins are resampled, and a pair's weight is
the product of its two proteins' multiplicities.
"""

import numpy as np
from scipy.stats import rankdata

from ggn.embeddings.metrics.intervals import (
    Estimate,
    compute_replicate_pearson,
    sample_bootstrap_counts,
)


class PairBootstrap:
    def __init__(self, pairs: np.ndarray, truth: np.ndarray, resamples: bool = True) -> None:
        endpoints, indices = np.unique(pairs, return_inverse=True)
        first, second = indices.reshape(-1, 2).T
        blocks = sample_bootstrap_counts(len(endpoints)) if resamples else ()
        # The first row is the original sample.
        weights = [
            np.ones(len(truth)),
            *(counts[:, first] * counts[:, second] for counts in blocks),
        ]
        self._weights, self._truth, self.endpoint_count = np.vstack(weights), truth, len(endpoints)

    @np.errstate(invalid="ignore", divide="ignore")
    def estimate_measure(self, measure: str, scores: np.ndarray) -> Estimate:
        """`measure` is auc, pearson or spearman. Spearman uses the original sample's ranks."""
        if measure == "auc":
            values = self._compute_auc(scores)
        else:
            sizes, inputs = self._weights.sum(1), (scores, self._truth)
            x, y = map(rankdata, inputs) if measure == "spearman" else inputs
            values = compute_replicate_pearson(lambda z: self._weights @ z / sizes, x, y)
        return Estimate(float(values[0]), values[1:])

    def _compute_auc(self, scores: np.ndarray) -> np.ndarray:
        positives, negatives = np.flatnonzero(self._truth == 1), np.flatnonzero(self._truth != 1)
        negatives = negatives[np.argsort(scores[negatives])]
        cumulative = np.pad(self._weights.take(negatives, 1).cumsum(1), ((0, 0), (1, 0)))
        weights, concordant = self._weights.take(positives, 1), np.zeros(len(cumulative))
        for side in ("left", "right"):  # a tie counts half
            ranks = scores[negatives].searchsorted(scores[positives], side)
            concordant += np.einsum("rp,rp->r", weights, cumulative.take(ranks, 1)) / 2
        return concordant / (weights.sum(1) * cumulative[:, -1])
