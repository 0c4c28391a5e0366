"""The Model and Scorer protocols, through which the measures use every method's result."""

from collections.abc import Sequence
from typing import Any, Protocol, runtime_checkable

import numpy as np

from ggn.core.io.files import StrPath
from ggn.ontology.graph import Graph

_SCORES_PER_BLOCK = 2_000_000


class Scorer(Protocol):
    """Scores ordered pairs of nodes, which are given as indices into a graph."""

    higher_is_closer: bool
    symmetric: bool

    def score(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        """Score second[k] as an ancestor of first[k], for each k."""

    def score_rows(self, nodes: np.ndarray) -> np.ndarray:
        """Score every node as an ancestor of each of `nodes`. The shape is (len(nodes), n)."""


@runtime_checkable
class DivergenceScorer(Protocol):
    """A scorer whose nodes are distributions. Only these have entropies and a loss."""

    def entropy(self) -> np.ndarray: ...


@runtime_checkable
class NameScorer(Protocol):
    def score_names(self, names: Sequence[str]) -> np.ndarray:
        """Like `score_rows`, for terms that are not in the graph."""


@runtime_checkable
class CalibratedScorer(Protocol):
    def to_probabilities(self, scores: np.ndarray) -> np.ndarray:
        """Convert each score to the probability that the node is a missing parent."""


class SubsetScorer:
    """`scorer` restricted to `nodes`, which are renumbered from 0."""

    def __init__(self, scorer: Scorer, nodes: np.ndarray) -> None:
        self._scorer, self._nodes = scorer, nodes
        self.higher_is_closer, self.symmetric = scorer.higher_is_closer, scorer.symmetric

    def score(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        return self._scorer.score(self._nodes[first], self._nodes[second])

    def score_rows(self, nodes: np.ndarray) -> np.ndarray:
        return self._scorer.score_rows(self._nodes[nodes])[:, self._nodes]


def score_pairs_by_rows(
    scorer: Scorer, first: np.ndarray, second: np.ndarray, node_count: int
) -> np.ndarray:
    """Implement `score` with `score_rows`, for a scorer to which a pair costs as much as a row."""
    nodes, rows = np.unique(first, return_inverse=True)
    order, block_size = np.argsort(rows), max(_SCORES_PER_BLOCK // node_count, 1)
    starts = np.arange(0, len(nodes), block_size)
    blocks = np.split(order, np.searchsorted(rows[order], starts[1:]))
    scores = np.empty(len(rows))
    for start, pairs in zip(starts, blocks, strict=False):
        block_scores = scorer.score_rows(nodes[start : start + block_size])
        scores[pairs] = block_scores[rows[pairs] - start, np.asarray(second)[pairs]]
    return scores


class Model(Protocol):
    """The result of fitting any method."""

    ids: np.ndarray
    meta: dict[str, Any]

    def save(self, path: StrPath) -> None: ...

    def count_parameters_per_node(self) -> int: ...

    def scorer(self, graph: Graph) -> Scorer:
        """Return a scorer in the node order of `graph`. Nodes are matched by id."""
