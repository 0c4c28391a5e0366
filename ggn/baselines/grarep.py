"""GraRep, as its Python repository defines it: an SVD of log(Tᵏ/n) for each order k.

The powers of T are dense, so they are computed for a block of columns at a time.
"""

import math
from collections.abc import Iterator

import numpy as np
from scipy.sparse import csr_array, diags_array

from ggn.baselines.svd import compute_scaled_left_vectors
from ggn.embeddings.vectors import VectorEmbedding
from ggn.ontology.graph import Graph
from ggn.ontology.sparse import build_float_adjacency

_COLUMNS_PER_BLOCK = 2048
_POWER_ITERATIONS = 7  # scikit-learn's default for a small rank
# Powers are multiplied by this, as float32 would underflow at high orders. No entry exceeds it.
_SCALE = 2.0**120


def fit_grarep(
    graph: Graph, seed: int, device: str, orders: int, dim_per_order: int, columns: int
) -> VectorEmbedding:
    """A uniform sample of `columns` columns represents each matrix. 0 selects all columns."""
    node_count, transitions = len(graph), build_transition_matrix(graph)
    sample_size = min(columns or node_count, node_count)
    sample = np.random.default_rng(seed).choice(node_count, sample_size, replace=False)

    # [UΣ of A, B] has the left singular vectors and values of [A, B], up to the truncation of A.
    factors = [np.empty((node_count, 0), np.float32)] * orders
    for start in range(0, sample_size, _COLUMNS_PER_BLOCK):
        block = sample[start : start + _COLUMNS_PER_BLOCK]
        for order, matrix in enumerate(iterate_log_powers(transitions, block, orders)):
            merged = np.hstack([factors[order], matrix]) if start else matrix
            factors[order] = compute_scaled_left_vectors(
                merged, dim_per_order, _POWER_ITERATIONS, seed
            )
    return VectorEmbedding(graph.ids, math.sqrt(node_count / sample_size) * np.hstack(factors))


def build_transition_matrix(graph: Graph) -> csr_array:
    edges = build_float_adjacency(graph, directed=False)
    return csr_array(edges @ diags_array(1 / np.maximum(edges.sum(0), 1)), dtype=np.float32)


def iterate_log_powers(
    transitions: csr_array, columns: np.ndarray, orders: int
) -> Iterator[np.ndarray]:
    """Yield `columns` of log(Tᵏ/n) for k = 1, …, `orders`, with 0 where Tᵏ is 0."""
    node_count = transitions.shape[0]
    power = np.zeros((node_count, len(columns)), np.float32)
    power[columns, np.arange(len(columns))] = _SCALE
    for _ in range(orders):
        power = transitions @ power
        # The square root can be scaled back without underflow.
        logs = np.sqrt(power.clip(np.finfo(np.float32).tiny))
        logs *= (_SCALE * node_count) ** -0.5
        np.log(logs, out=logs)
        logs *= np.float32(2) * (power > 0)
        yield logs
