"""The result rows of term queries, and the similarity that they report."""

from typing import NamedTuple

import numpy as np

from ggn.embeddings.scorer import DivergenceScorer, Scorer

_SIMILARITY_SCALE = 5.0


class Comparison(NamedTuple):
    a: str
    b: str
    kl_a_b: float
    kl_b_a: float
    similarity: float


class Neighbour(NamedTuple):
    id: str
    name: str
    similarity: float
    kl_as_ancestor: float  # KL(this ‖ query)
    kl_as_descendant: float
    relation: str | None = None  # of this term to the query, if the model has its graph


def compute_similarity(scorer: Scorer, forward: np.ndarray, backward: np.ndarray) -> np.ndarray:
    """Take the closer of the two directions, and map a distance to [0, 1]."""
    if scorer.higher_is_closer:
        return np.maximum(forward, backward)
    return np.exp(np.minimum(forward, backward).clip(0) / -_SIMILARITY_SCALE)


def tabulate_scores(scorer: Scorer, forward: np.ndarray, backward: np.ndarray) -> np.ndarray:
    """Return the columns forward KL, backward KL and similarity. KL is NaN for other scores."""
    table = np.column_stack([forward, backward, compute_similarity(scorer, forward, backward)])
    if not isinstance(scorer, DivergenceScorer):
        table[:, :2] = np.nan
    return table
