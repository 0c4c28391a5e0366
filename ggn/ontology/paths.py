"""Memory layouts of the (node, ancestor) pairs, for the loss kernels."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import scipy

from ggn.core.jit import compile_kernel
from ggn.ontology.graph import Graph
from ggn.ontology.sparse import expand_row_indices


def compute_root_distances(lengths: scipy.sparse.csr_array) -> np.ndarray:
    """Return the length of the shortest path from each node to any root."""
    is_root = np.diff(lengths.indptr) == 0
    is_to_root = is_root[lengths.indices]
    distances = np.where(is_root, 0, len(is_root))
    np.minimum.at(distances, expand_row_indices(lengths)[is_to_root], lengths.data[is_to_root])
    return distances


class AncestorIndex(NamedTuple):
    """Node i's ancestors are in the slots start[i]:start[i + 1]. The fast recipe uses only this."""

    start: np.ndarray
    node: np.ndarray  # by slot: the ancestor
    length: np.ndarray  # by slot: the length of the shortest path
    # (n, 4): the slot of the farthest ancestor and its distance, then the farthest descendant and
    # its distance. Ties go to the first in the graph's node order. A distance of 0 means none.
    farthest: np.ndarray


def build_ancestor_index(graph: Graph, order: np.ndarray | None = None) -> AncestorIndex:
    """Node `order[i]` of `graph` is renumbered as i."""
    paths = graph.path_lengths
    order = np.arange(len(graph), dtype=np.int32) if order is None else order
    start = np.concatenate([[0], np.cumsum(np.diff(paths.indptr)[order])]).astype(np.int32)
    # The limit on pairs keeps a path length under 65,536.
    slots = np.empty(paths.nnz, np.int32), np.empty(paths.nnz, np.uint16)
    index = AncestorIndex(start, *slots, np.zeros((len(graph), 4), np.int32))
    _fill_ancestor_index((paths.indptr, paths.indices, paths.data), np.argsort(order), index)
    return index


@compile_kernel
def _fill_ancestor_index(paths: tuple, new_indices: np.ndarray, index: AncestorIndex) -> None:
    indptr, ancestors, path_lengths = paths
    start, node, length, farthest = index
    for old_index in range(len(new_indices)):
        i = new_indices[old_index]
        for path in range(indptr[old_index], indptr[old_index + 1]):
            slot, steps = start[i] + path - indptr[old_index], path_lengths[path]
            ancestor = new_indices[ancestors[path]]
            node[slot], length[slot] = ancestor, steps
            if steps > farthest[i, 1]:
                farthest[i, 0], farthest[i, 1] = slot, steps
            if steps > farthest[ancestor, 3]:
                farthest[ancestor, 2], farthest[ancestor, 3] = i, steps


class RelatedPairIndex(NamedTuple):
    """Node i's ancestors are in the slots start[i]:split[i], then its descendants to start[i+1]."""

    start: np.ndarray
    split: np.ndarray
    node: np.ndarray  # by slot: the related node
    length: np.ndarray  # by slot: the length of the shortest path
    mirror: np.ndarray  # by slot: the slot of the same pair at its other endpoint
    farthest: np.ndarray  # (n, 2): the slots of the farthest ancestor and descendant

    def get_slot_nodes(self) -> np.ndarray:
        """Return the node that each slot belongs to."""
        return np.repeat(np.arange(len(self.split), dtype=np.int32), np.diff(self.start))

    def get_ancestor_mask(self) -> np.ndarray:
        """Return whether each slot contains an ancestor."""
        counts = np.column_stack([self.split - self.start[:-1], self.start[1:] - self.split])
        return np.repeat(np.tile([True, False], len(counts)), counts.ravel())

    def get_signed_lengths(self) -> np.ndarray:
        return np.where(self.get_ancestor_mask(), self.length, -self.length)


def build_related_pair_index(graph: Graph, order: np.ndarray | None = None) -> RelatedPairIndex:
    """Node `order[i]` of `graph` is renumbered as i."""
    ancestors = build_ancestor_index(graph, order)
    slot_counts = np.diff(ancestors.start) + np.bincount(ancestors.node, minlength=len(graph))
    start = np.concatenate([[0], np.cumsum(slot_counts)]).astype(np.int32)
    split = start[:-1] + np.diff(ancestors.start)
    node, length, mirror = (np.empty(start[-1], x) for x in (np.int32, np.float32, np.int32))
    farthest = np.column_stack([start[:-1], split])
    index = RelatedPairIndex(start, split, node, length, mirror, farthest)
    _fill_related_pair_index(ancestors, index)
    return index


@compile_kernel
def _fill_related_pair_index(ancestors: AncestorIndex, index: RelatedPairIndex) -> None:
    start, split, node, length, mirror, farthest = index
    next_slot = split.copy()
    for i in range(len(split)):
        for pair in range(ancestors.start[i], ancestors.start[i + 1]):
            j, steps = ancestors.node[pair], ancestors.length[pair]
            up, down = start[i] + pair - ancestors.start[i], next_slot[j]
            node[up], length[up], mirror[up] = j, steps, down
            node[down], length[down], mirror[down] = i, steps, up
            next_slot[j] += 1
            if pair == ancestors.farthest[i, 0]:
                farthest[i, 0] = up
            if i == ancestors.farthest[j, 2]:
                farthest[j, 1] = down


def compute_depth_first_order(graph: Graph) -> np.ndarray:
    """Return a preorder of the nodes, which keeps related nodes close in memory."""
    by_parent = graph.adjacency.tocsc()
    indptr, children = by_parent.indptr.tolist(), by_parent.indices.tolist()
    stack = np.flatnonzero(np.diff(graph.adjacency.indptr) == 0)[::-1].tolist()
    visited: dict[int, None] = {}  # an ordered set
    while stack:
        if (node := stack.pop()) not in visited:
            visited[node] = None
            stack += children[indptr[node] : indptr[node + 1]]
    return np.fromiter(visited, np.int32)
