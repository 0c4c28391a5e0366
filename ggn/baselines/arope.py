"""AROPE: four proximities from one eigendecomposition of the undirected graph."""

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.linalg import eigsh

from ggn.core.errors import GgnError
from ggn.embeddings.vectors import VectorEmbedding
from ggn.ontology.graph import Graph
from ggn.ontology.sparse import build_float_adjacency

_KATZ_DECAY = 0.001
_TOLERANCE = 1e-8


def fit_arope(graph: Graph, seed: int, device: str, dim: int) -> VectorEmbedding:
    """Each proximity gives dim + 1 columns, as in the original."""
    values, vectors = compute_leading_eigenpairs(build_float_adjacency(graph, directed=False), dim)
    if _KATZ_DECAY * np.abs(values).max() >= 1:
        raise GgnError(f"AROPE's Katz proximity needs eigenvalues below {1 / _KATZ_DECAY:g}")
    blocks = []
    for weights in compute_proximities(values):
        selected = np.argsort(-np.abs(weights), kind="stable")[: dim + 1]
        blocks.append(vectors[:, selected] * np.sqrt(np.abs(weights[selected])))
    return VectorEmbedding(graph.ids, np.hstack(blocks).astype(np.float32))


def compute_proximities(values: np.ndarray) -> list[np.ndarray]:
    second = values + 0.1 * values**2
    return [values, second, second + 0.01 * values**3, values / (1 - _KATZ_DECAY * values)]


def compute_leading_eigenpairs(
    matrix: csr_array, positive_count: int
) -> tuple[np.ndarray, np.ndarray]:
    """By decreasing magnitude, up to `positive_count` positive eigenvalues, or all nonzero ones."""
    node_count = matrix.shape[0]
    if not matrix.nnz:
        return np.zeros(1), np.zeros((node_count, 1))
    eigenpair_count = 2 * positive_count + 10
    while True:
        if eigenpair_count >= node_count // 2:
            values, vectors = np.linalg.eigh(matrix.toarray())
        else:
            start = np.random.default_rng(0).standard_normal(node_count)
            values, vectors = eigsh(matrix, k=eigenpair_count, which="LM", v0=start)
        # Of ±λ, the positive one comes last, so that the prefix contains both.
        order = np.lexsort((values, -np.abs(values).round(9)))
        values, vectors = values[order], vectors[:, order]
        positive_counts = np.cumsum(values > _TOLERANCE)
        if (
            positive_counts[-1] >= positive_count
            or len(values) == node_count
            or abs(values[-1]) < _TOLERANCE
        ):
            length = np.searchsorted(positive_counts, positive_count) + 1
            return values[:length], vectors[:, :length]
        eigenpair_count += positive_count
