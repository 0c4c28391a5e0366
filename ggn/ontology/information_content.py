"""Propagation of annotations to ancestors, and the information content (IC) of terms."""

import numpy as np
from scipy.sparse import csr_array, eye_array

from ggn.ontology.graph import Graph


def compute_ancestor_steps(graph: Graph, nodes: np.ndarray | None = None) -> csr_array:
    """Return 1 + the shortest path length from each of `nodes` to itself and to each ancestor."""
    rows = slice(None) if nodes is None else nodes
    steps = graph.path_lengths[rows].astype(np.float64)
    steps.data += 1
    steps = csr_array(steps + eye_array(len(graph), format="csr")[rows])
    steps.sort_indices()
    return steps


def compute_intrinsic_ic(graph: Graph) -> np.ndarray:
    """Return Seco's intrinsic IC: 0 at a sole root, 1 at a leaf."""
    descendant_counts = np.bincount(graph.path_lengths.indices, minlength=len(graph))
    content = 1 - np.log1p(descendant_counts) / np.log(max(len(graph), 2))
    return np.where(content < 1e-12, 0.0, content)


class InformationContent:
    """`values` holds −log of each term's frequency, divided by its upper bound `max_value`.

    The frequency is the fraction of the genes in `links` (genes × terms) that are annotated to the
    term or a descendant. Without `links`, the IC is intrinsic.
    """

    def __init__(self, graph: Graph, links: csr_array | None = None) -> None:
        if links is None:
            self.values, self.max_value = compute_intrinsic_ic(graph), np.log(max(len(graph), 2))
            return
        terms = np.flatnonzero(np.bincount(links.indices, minlength=len(graph)))
        gene_count = int(np.count_nonzero(np.diff(links.indptr))) or 1
        has_term = links[:, terms].astype(bool) @ compute_ancestor_steps(graph, terms).astype(bool)
        counts = np.bincount(has_term.indices, minlength=len(graph))
        self.max_value = np.log(max(gene_count, 2))
        self.values = np.log(gene_count / counts.clip(1)) / self.max_value
