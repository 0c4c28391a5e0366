"""The ranks that a model gives to the true parents of queries."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from ggn.core.errors import GgnError
from ggn.core.io.archive import Archive, write_arrays
from ggn.core.io.files import StrPath

_SCORES_PER_BLOCK = 4_000_000
_MIN_BLOCK_ROWS = 16


class RankingQueries(NamedTuple):
    """The matrices have a row for each query, and a column for each node of the training graph."""

    ids: np.ndarray
    names: np.ndarray
    nodes: np.ndarray  # each query's column, or −1 for a new term that has only a name
    positives: csr_array
    excluded: csr_array  # the nodes that are not negatives, which include the positives
    source: str  # the checksum of the graph that contains the positives
    release: str | None  # of that graph

    @property
    def is_by_name(self) -> bool:
        return bool((self.nodes < 0).any())

    def save(self, path: StrPath) -> None:
        arrays = {"ids": self.ids, "names": self.names, "nodes": self.nodes}
        pairs = {"answers": self.positives.nonzero(), "spared": self.excluded.nonzero()}
        meta = {"shape": self.positives.shape, "source": self.source, "release": self.release}
        write_arrays(path, {**arrays, **pairs}, {**meta, "kind": "questions"})

    @classmethod
    def load(cls, path: StrPath) -> RankingQueries:
        meta = (archive := Archive(path)).read_meta()
        ids, names, nodes = archive["ids"], archive["names"], archive["nodes"]
        pairs = archive["answers"], archive["spared"]
        positives, excluded = (build_boolean_matrix(x[0], x[1], meta["shape"]) for x in pairs)
        return cls(ids, names, nodes, positives, excluded, meta["source"], meta.get("release"))


def build_boolean_matrix(
    rows: np.ndarray, columns: np.ndarray, shape: tuple[int, int]
) -> csr_array:
    return csr_array((np.ones(len(rows), bool), (rows, columns)), shape=tuple(shape))


def compute_midrank(score: float, negatives: np.ndarray) -> float:
    """The highest score has rank 1. A tied negative counts half, and a NaN does not count."""
    return 1 + (np.count_nonzero(negatives > score) + np.count_nonzero(negatives >= score)) / 2


def compute_ranks(
    queries: RankingQueries, score_block: Callable[[slice], np.ndarray]
) -> np.ndarray:
    """Return the midrank of each positive, in row order.

    `score_block` scores a slice of the queries against every node, and higher is better.
    """
    query_count, node_count = queries.positives.shape
    block_size = max(_MIN_BLOCK_ROWS, _SCORES_PER_BLOCK // node_count)
    ranks: list[float] = []
    for start in range(0, query_count, block_size):
        block = slice(start, min(start + block_size, query_count))
        scores = np.array(score_block(block), np.float64)
        if np.isnan(scores).any():
            raise GgnError("the model gives scores that are not numbers")
        rows, columns = queries.positives[block].nonzero()
        positive_scores = scores[rows, columns]
        scores[queries.excluded[block].nonzero()] = np.nan
        ranks += map(compute_midrank, positive_scores, (scores[row] for row in rows))
    return np.array(ranks)


# Each measure is the mean of its function of the ranks.
RANK_MEASURES: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "mean_reciprocal_rank": lambda ranks: 1 / ranks,
    "hits_at_1": lambda ranks: ranks <= 1,
    "hits_at_10": lambda ranks: ranks <= 10,
}


def summarise_ranks(queries: RankingQueries, ranks: np.ndarray) -> dict[str, float]:
    """Return the measures without intervals. They are NaN if there are no positives."""
    if not len(ranks):
        names = (*RANK_MEASURES, "median_rank", "auroc_lost_parents")
        return dict.fromkeys(names, math.nan) | {"lost_parents": 0}
    negative_counts = queries.positives.shape[1] - queries.excluded.sum(1)
    negative_counts = negative_counts[queries.positives.nonzero()[0]].clip(1)
    return {name: float(measure(ranks).mean()) for name, measure in RANK_MEASURES.items()} | {
        "median_rank": float(np.median(ranks)),
        "auroc_lost_parents": 1 - float(np.mean((ranks - 1) / negative_counts)),
        "lost_parents": len(ranks),
    }
