"""The size and shape of a graph."""

import numpy as np

from ggn.ontology.graph import Graph
from ggn.ontology.load import GraphSource, load_graph


def info(graph: Graph | GraphSource) -> dict[str, int | float | str | None]:
    """The size and shape of a graph: the statistics of the paper's Table 3, and a few more."""
    graph = load_graph(graph)
    parent_counts = np.diff(graph.adjacency.indptr)
    ancestor_counts = np.diff(graph.path_lengths.indptr)
    lengths = graph.path_lengths.data
    return {
        "nodes": len(graph),
        "edges": int(graph.adjacency.nnz),
        "ancestor_pairs": len(lengths),
        "roots": int((parent_counts == 0).sum()),
        "leaves": len(graph) - len(np.unique(graph.adjacency.indices)),
        "parents_mean": float(parent_counts.mean()),
        "parents_sd": float(parent_counts.std()),
        "parents_max": int(parent_counts.max()),
        "path_length_mean": float(lengths.mean()) if len(lengths) else None,
        "path_length_sd": float(lengths.std()) if len(lengths) else None,
        "diameter": int(lengths.max(initial=0)),
        "ancestors_mean": float(ancestor_counts.mean()),
        "ancestors_sd": float(ancestor_counts.std()),
        "ancestors_max": int(ancestor_counts.max()),
        "clustering": _compute_average_clustering(graph),
        "release": graph.release,
        "checksum": graph.checksum,
    }


def _compute_average_clustering(graph: Graph) -> float:
    """In an acyclic graph, the directed coefficient is triangles / (degree · (degree − 1))."""
    edges = graph.adjacency
    # A triangle is an edge from a bottom to a top node, and a path through a middle node.
    by_bottom_and_top = (edges @ edges).multiply(edges)
    by_middle_and_top = (edges.T @ (by_bottom_and_top > 0)).multiply(edges)
    triangles = by_bottom_and_top.sum(0) + by_bottom_and_top.sum(1) + by_middle_and_top.sum(1)
    degrees = (edges.sum(0) + edges.sum(1)).astype(np.float64)
    return float((triangles / np.maximum(degrees * (degrees - 1), 1)).mean())
