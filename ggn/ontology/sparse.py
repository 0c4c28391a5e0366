"""Small operations on CSR matrices."""

from __future__ import annotations

import numpy as np
from scipy.sparse import csr_array

from ggn.ontology.graph import Graph


def expand_row_indices(matrix: csr_array) -> np.ndarray:
    """Return the row of every stored entry."""
    return np.repeat(np.arange(matrix.shape[0], dtype=np.int32), np.diff(matrix.indptr))


def build_edge_matrix(pairs: np.ndarray, n: int) -> csr_array:
    """Return an n × n matrix. `pairs` has a row of sources and a row of targets."""
    return csr_array((np.ones(pairs.shape[1], np.float32), (pairs[0], pairs[1])), shape=(n, n))


def scale_rows(matrix: csr_array, factors: np.ndarray) -> csr_array:
    values = (matrix.data * np.repeat(factors, np.diff(matrix.indptr))).astype(np.float32)
    return csr_array((values, matrix.indices, matrix.indptr), matrix.shape)


def normalize_rows_l2(matrix: csr_array) -> csr_array:
    return scale_rows(matrix, 1 / np.sqrt(matrix.power(2).sum(1).clip(1e-9)))


def normalize_rows_l1(matrix: csr_array) -> csr_array:
    return scale_rows(matrix, 1 / matrix.sum(1).astype(np.float32).clip(1e-9))


def build_float_adjacency(graph: Graph, directed: bool) -> csr_array:
    """Edges run from child to parent if `directed`, and otherwise both ways."""
    edges = graph.adjacency.astype(np.float64)
    return csr_array(edges if directed else edges + edges.T).sorted_indices()


class EdgeSet:
    """Vectorized membership tests for the non-zero entries of a square matrix."""

    def __init__(self, matrix: csr_array) -> None:
        self._size = size = matrix.shape[0]
        first, second = matrix.nonzero()
        # The last key is a sentinel, so that `searchsorted` returns a valid index.
        self._keys = np.append(np.sort(first.astype(np.int64) * size + second), size**2)

    def has_edges(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        keys = first.astype(np.int64) * self._size + second
        return self._keys[np.searchsorted(self._keys, keys)] == keys


def sample_neighbors(matrix: csr_array, nodes: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Sample one column uniformly from each of the rows `nodes`, none of which may be empty."""
    return matrix.indices[rng.integers(matrix.indptr[nodes], matrix.indptr[nodes + 1])]


def get_nth_unused(used: np.ndarray, ranks: np.ndarray) -> np.ndarray:
    """Index with `ranks` into the non-negative integers that are not in the sorted array `used`."""
    unused_before = np.arange(0, -len(used), -1)
    unused_before += used  # in place, as there may be tens of millions
    return ranks + np.searchsorted(unused_before, ranks, side="right")
