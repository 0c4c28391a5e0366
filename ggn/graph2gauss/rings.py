"""The nodes at each hop distance from each node, and triplets sampled from them."""

from itertools import combinations, pairwise

import numpy as np
from scipy.sparse import csr_array, eye_array, vstack

from ggn.core.errors import GgnError
from ggn.core.limits import DEFAULT_MAX_PAIRS
from ggn.ontology.sparse import EdgeSet, sample_neighbors

_EDGES_PER_BLOCK = 20_000_000


class HopRings:
    """Ring k of an anchor has the nodes at distance k + 1. Ring `hops` has all farther nodes.

    Attributes:
        matrices: each ring but the last, with a row for each anchor.
        sizes: the node counts, by ring and anchor.
        ring_pairs: each (near, far) pair of ring indices.
        triplet_counts: by pair of rings and anchor.
    """

    def __init__(self, edges: csr_array, hops: int) -> None:
        node_count = self._node_count = edges.shape[0]
        ring = reached = eye_array(node_count, format="csr", dtype=np.float32)
        self.matrices: list[csr_array] = []
        for _ in range(hops):
            ring = _compute_next_ring(ring, edges, reached)
            reached = reached + ring
            self.matrices.append(ring)
        self._reached = EdgeSet(reached)
        stored_sizes = [np.diff(ring.indptr) for ring in self.matrices]
        self.sizes = np.array([*stored_sizes, node_count - np.diff(reached.indptr)], np.int64)
        self.ring_pairs = list(combinations(range(hops + 1), 2))
        self.triplet_counts = self.sizes[self.ring_pairs, :].prod(1)

    def sample_nodes(self, ring: int, anchors: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Sample a uniform node from `ring` of each of `anchors`. No such ring may be empty."""
        if ring < len(self.matrices):
            return sample_neighbors(self.matrices[ring], anchors, rng)
        nodes, pending = np.empty(len(anchors), np.int64), np.arange(len(anchors))
        while len(pending):
            nodes[pending] = rng.integers(self._node_count, size=len(pending))
            pending = pending[self._reached.has_edges(anchors[pending], nodes[pending])]
        return nodes

    def sample_triplets(self, rng: np.random.Generator) -> np.ndarray:
        """Return rows of anchors, near and far nodes: a column for each nonzero triplet count."""
        nodes = np.full(self.sizes.shape, -1)
        for ring, sizes in enumerate(self.sizes):
            anchors = np.flatnonzero(sizes)
            nodes[ring, anchors] = self.sample_nodes(ring, anchors, rng)
        anchors = np.arange(self._node_count)
        triplets = np.hstack([[anchors, nodes[near], nodes[far]] for near, far in self.ring_pairs])
        return triplets[:, self.triplet_counts.ravel() > 0]


def _compute_next_ring(ring: csr_array, edges: csr_array, reached: csr_array) -> csr_array:
    """Works in blocks of rows, so that a hub cannot exhaust the memory before the limit applies."""
    block_indices = np.cumsum(ring @ np.diff(edges.indptr).astype(np.float64)) // _EDGES_PER_BLOCK
    boundaries = [0, *(np.flatnonzero(np.diff(block_indices)) + 1), len(block_indices)]
    blocks, pair_count = [], reached.nnz
    for start, stop in pairwise(boundaries):
        is_new = (ring[start:stop] @ edges).sign() > reached[start:stop]
        blocks.append(csr_array(is_new, dtype=np.float32))
        pair_count += is_new.nnz
        if pair_count > DEFAULT_MAX_PAIRS:
            raise GgnError(f"over {DEFAULT_MAX_PAIRS:,} node pairs are within `hops`; lower it")
    return vstack(blocks, format="csr").sorted_indices()
