"""The transitive closure of a directed acyclic graph, with shortest path lengths."""

from __future__ import annotations

import numpy as np
import scipy

from ggn.core.errors import GgnError
from ggn.core.jit import compile_kernel


def compute_path_lengths(
    adjacency: scipy.sparse.csr_array, max_pairs: int
) -> scipy.sparse.csr_array:
    """Search breadth-first from every node twice: to count the pairs, then to store them."""
    indptr = np.zeros(adjacency.shape[0] + 1, np.int32)
    edges = adjacency.indptr.astype(np.int32), adjacency.indices.astype(np.int32)
    if _search_ancestors(*edges, indptr, np.empty((2, 0), np.int32), max_pairs) > max_pairs:
        raise GgnError(
            f"the graph has more than {max_pairs:,} ancestor pairs; "
            "raise the limit (--max-pairs) if you have about 80 bytes of memory for each"
        )
    ancestors, lengths = pairs = np.empty((2, indptr[-1]), np.int32)
    _search_ancestors(*edges, indptr, pairs, max_pairs)
    paths = scipy.sparse.csr_array((lengths, ancestors, indptr), adjacency.shape)
    paths.sort_indices()
    return paths


@compile_kernel
def _search_ancestors(
    first_edge: np.ndarray, parents: np.ndarray, indptr: np.ndarray, pairs: np.ndarray, limit: int
) -> int:
    """Fill `indptr` and, unless it is empty, `pairs`: a row of ancestors and a row of lengths.

    Return the number of pairs. The search stops once that exceeds `limit`.
    """
    node_count = len(indptr) - 1
    visited_from = np.full(node_count, -1, np.int32)
    queue = np.empty(node_count, np.int32)
    distances = np.zeros(node_count, np.int32)
    pair_count = 0
    for node in range(node_count):
        queue[0] = node
        head, tail = 0, 1
        while head < tail:
            for edge in range(first_edge[queue[head]], first_edge[queue[head] + 1]):
                if visited_from[parents[edge]] != node:
                    visited_from[parents[edge]] = node
                    queue[tail] = parents[edge]
                    distances[tail] = distances[head] + 1
                    tail += 1
            head += 1
        if pairs.size:
            for index in range(1, tail):
                pairs[0, pair_count + index - 1] = queue[index]
                pairs[1, pair_count + index - 1] = distances[index]
        pair_count += tail - 1
        if pair_count > limit:
            break
        indptr[node + 1] = pair_count
    return pair_count
