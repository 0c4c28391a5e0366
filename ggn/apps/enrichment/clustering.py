"""Hierarchical clustering of terms by their similarity in the ontology."""

from collections.abc import Sequence

import numpy as np
from scipy.cluster.hierarchy import linkage
from scipy.spatial.distance import squareform

from ggn.apps.enrichment.options import LINKAGES
from ggn.apps.genes.overlap import OVERLAP_WEIGHTS, compute_overlap
from ggn.baselines.similarity_formulas import FormulaScorer
from ggn.ontology.graph import Graph


def split_namespaces(graph: Graph) -> list[tuple[np.ndarray, Graph]]:
    """Return the nodes and the subgraph of each namespace."""
    names, indices = graph.vocabulary.hierarchies
    node_sets = (np.flatnonzero(indices == k) for k in range(len(names)))
    return [(nodes, graph.extract_subgraph(nodes)) for nodes in node_sets]


def sort_by_significance(graph: Graph, terms: np.ndarray, neg_log10_p: np.ndarray) -> np.ndarray:
    """Return the order of `terms`. A tie goes to the term with more ancestors."""
    ancestor_counts = np.diff(graph.path_lengths.indptr)[terms]
    return np.lexsort((graph.ids[terms], -ancestor_counts, -neg_log10_p))


def compute_term_similarity(
    graph: Graph, terms: np.ndarray, measure: str, weights: Sequence[float] = OVERLAP_WEIGHTS
) -> np.ndarray:
    if measure == "overlap":
        return compute_overlap(graph, terms, weights)
    scorer = FormulaScorer(graph, measure, terms, by_relation=True)
    return scorer.score_rows(np.arange(len(terms))).astype(np.float32)


def build_dendrogram(similarity: np.ndarray, method: str) -> np.ndarray:
    """Return SciPy's linkage matrix for the distance 1 − `similarity`."""
    distances = (1 - squareform(similarity, checks=False).astype(np.float64)).clip(0).round(6)
    return linkage(distances, method) if len(similarity) > 1 else np.empty((0, 4))


def cut_dendrograms(
    dendrograms: Sequence[np.ndarray], threshold: float, group_count: int | None
) -> list[np.ndarray]:
    """Return the first leaf of each leaf's group. `group_count` is the total of all dendrograms."""
    heights = np.array([height for merges in dendrograms for height in merges[:, 2]])
    owners = np.repeat(np.arange(len(dendrograms)), np.fromiter(map(len, dendrograms), int))
    applied: np.ndarray = heights <= 1 - threshold + 1e-9
    if group_count is not None:
        merge_count = max(len(heights) + len(dendrograms) - group_count, 0)
        applied = np.argsort(heights, kind="stable")[:merge_count]
    merge_counts = np.bincount(owners[applied], minlength=len(dendrograms))
    return list(map(_find_first_leaves, dendrograms, merge_counts.tolist()))


def _find_first_leaves(merges: np.ndarray, merge_count: int) -> np.ndarray:
    leaf_count = len(merges) + 1
    roots = np.arange(leaf_count + merge_count)
    for step in reversed(range(merge_count)):
        roots[merges[step, :2].astype(int)] = roots[leaf_count + step]
    _, first_leaves, groups = np.unique(roots[:leaf_count], return_index=True, return_inverse=True)
    return first_leaves[groups]


def cluster_term_lists(
    graph: Graph, lists: list[np.ndarray], measure: str, threshold: float, group_count: int | None
) -> list[np.ndarray]:
    """For each term of each list, return the index in that list of the first term of its group."""
    members, dendrograms = [], []
    for nodes, subgraph in split_namespaces(graph):
        for list_index, terms in enumerate(lists):
            if len(indices := np.flatnonzero(np.isin(terms, nodes))):
                rows = np.searchsorted(nodes, terms[indices])
                similarity = compute_term_similarity(subgraph, rows, measure)
                dendrograms.append(build_dendrogram(similarity, LINKAGES[measure]))
                members.append((list_index, indices))
    results = [np.arange(len(terms)) for terms in lists]
    cuts = cut_dendrograms(dendrograms, threshold, group_count)
    for (list_index, indices), first_leaves in zip(members, cuts, strict=True):
        results[list_index][indices] = indices[first_leaves]
    return results
