"""Scoring and ordering the candidates of each query, for both the command and its benchmark."""

from collections.abc import Iterator, Sequence

import numpy as np

from ggn.apps.annotations.matrix import AnnotationMatrix
from ggn.apps.diagnosis.coverage import CoverageScorer
from ggn.apps.genes.measures import GeneScorer


def score_candidates(
    matrix: AnnotationMatrix, scorer: GeneScorer | None, query_rows: Sequence[int]
) -> Iterator[np.ndarray]:
    """Yield the scores of all genes for each row of `query_rows`. No `scorer` means coverage."""
    if scorer is None:
        return CoverageScorer(matrix).score_queries(matrix.links[list(query_rows)])
    return (scorer.score_query(row, len(matrix.genes)) for row in query_rows)


def apply_tiers(scores: np.ndarray, tiers: np.ndarray) -> np.ndarray:
    """Return sort keys that put tier 0 before tier 1, and each by score. Tier NaN is excluded."""
    return scores - tiers * (np.ptp(np.nan_to_num(scores)) + 1)


def select_top(scores: np.ndarray, top: int) -> np.ndarray:
    """Return the indices of the `top` highest scores, without NaN. Ties keep their order."""
    indices = np.flatnonzero(~np.isnan(scores))
    keys = -scores[indices].round(9)
    if top < len(indices):
        is_selected = keys <= np.partition(keys, top)[top]
        indices, keys = indices[is_selected], keys[is_selected]
    return indices[np.argsort(keys, kind="stable")[:top]]
