"""Holding out edges or leaves of a graph, for a model to predict."""

import math

import numpy as np

from ggn.ontology.graph import Graph
from ggn.ontology.labels import NodeLabels

_HOLDOUT_FRACTION = 0.1
_MAX_LEAVES = 2000


def remove_random_parents(graph: Graph, seed: int) -> Graph:
    """Remove a tenth of the edges of nodes with several parents. Each node keeps at least one."""
    rng, edges = np.random.default_rng(seed), graph.adjacency
    parent_counts = np.diff(edges.indptr)
    has_parent = parent_counts > 0
    protected = rng.integers(edges.indptr[:-1][has_parent], edges.indptr[1:][has_parent])
    count = math.ceil(_HOLDOUT_FRACTION * parent_counts[parent_counts > 1].sum())
    removed = rng.choice(np.delete(np.arange(edges.nnz), protected), count, replace=False)
    return replace_edges(graph, *np.delete(edges.nonzero(), removed, axis=1))


def remove_random_leaves(graph: Graph, seed: int) -> Graph:
    """Remove a tenth of the leaves, and at most `_MAX_LEAVES`."""
    leaves = np.setdiff1d(*graph.adjacency.nonzero())
    count = min(math.ceil(_HOLDOUT_FRACTION * len(leaves)), _MAX_LEAVES)
    removed = np.random.default_rng(seed).choice(leaves, count, replace=False)
    nodes = np.delete(np.arange(len(graph)), removed)
    children, parents = graph.adjacency[nodes][:, nodes].nonzero()
    return replace_edges(graph, children, parents, nodes)


def replace_edges(
    graph: Graph, children: np.ndarray, parents: np.ndarray, nodes: np.ndarray | slice = slice(None)
) -> Graph:
    """`children` and `parents` index `nodes`. Keep only names: other labels could leak edges."""
    labels = NodeLabels(graph.labels.names).select_nodes(nodes)
    ids, max_pairs = graph.ids[nodes], graph.max_pairs
    return Graph(ids, children, parents, max_pairs=max_pairs, labels=labels, release=graph.release)
