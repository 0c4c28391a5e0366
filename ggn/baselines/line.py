"""LINE, second order: an edge's source predicts its target against negative samples."""

import numpy as np
from scipy.sparse import csr_array

from ggn.baselines.sampling import build_alias_table, fill_weighted_samples, generate_key
from ggn.baselines.sgd import apply_steps
from ggn.embeddings.vectors import VectorEmbedding
from ggn.ontology.graph import Graph
from ggn.ontology.sparse import build_float_adjacency

_NEGATIVE_COUNT = 5
_INITIAL_RATE = 0.025
_SAMPLES_PER_RATE = 10_000  # as in the original


def fit_line(
    graph: Graph, seed: int, device: str, dim: int, samples: int, directed: bool
) -> VectorEmbedding:
    rng, edges = np.random.default_rng(seed), build_float_adjacency(graph, directed)
    vectors = (rng.random((len(graph), dim), np.float32) - 0.5) / dim
    if not edges.nnz:
        return VectorEmbedding(graph.ids, vectors)
    contexts = np.zeros_like(vectors)
    biases = np.zeros(1 + _NEGATIVE_COUNT, np.float32)
    endpoints = np.transpose(edges.nonzero())
    noise_table = build_alias_table(compute_noise_probabilities(edges))
    for start in range(0, samples, _SAMPLES_PER_RATE):
        batch = np.empty((min(_SAMPLES_PER_RATE, samples - start), 2 + _NEGATIVE_COUNT), np.uint32)
        fill_weighted_samples(batch.ravel(), noise_table, generate_key(rng))
        batch[:, :2] = endpoints[rng.integers(edges.nnz, size=len(batch))]
        rate = _INITIAL_RATE * max(1 - start / samples, 1e-4)
        apply_steps(vectors, contexts, batch, biases, rate, False)
    return VectorEmbedding(graph.ids, vectors)


def compute_noise_probabilities(edges: csr_array) -> np.ndarray:
    weights = (edges.sum(0) + edges.sum(1)) ** 0.75
    return weights / weights.sum()
