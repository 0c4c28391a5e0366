"""The random walks of DeepWalk and node2vec."""

import numpy as np
from scipy.sparse import csr_array

from ggn.ontology.sparse import EdgeSet, sample_neighbors

PADDING = -1


def sample_walks(
    edges: csr_array, length: int, rng: np.random.Generator, p: float = 1, q: float = 1
) -> np.ndarray:
    """Return one walk from every node, in random order. A walk is padded after it reaches a sink.

    `p` and `q` are node2vec's return and in-out parameters.
    """
    node_count = edges.shape[0]
    walks = np.full((node_count, length), PADDING, np.int32)
    walks[:, 0] = rng.permutation(node_count)
    edge_set, has_successor = EdgeSet(edges), np.diff(edges.indptr) > 0
    active = np.arange(node_count)
    for step in range(1, length):
        pending = active = active[has_successor[walks[active, step - 1]]]
        # Rejection sampling needs no table of transition probabilities for each edge.
        while len(pending):
            candidates = sample_neighbors(edges, walks[pending, step - 1], rng)
            walks[pending, step] = candidates
            if step == 1 or p == q == 1:
                break
            previous = walks[pending, step - 2]
            weights = np.where(edge_set.has_edges(candidates, previous), 1, 1 / q)
            weights[candidates == previous] = 1 / p
            pending = pending[rng.random(len(pending)) * max(1 / p, 1, 1 / q) >= weights]
    return walks
