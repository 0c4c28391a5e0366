"""Finding the terms that add no information: roots, and ancestors of a gene's other terms."""

import numpy as np
from scipy.sparse import csr_array, eye_array

from ggn.ontology.graph import Graph
from ggn.ontology.resolver import TermResolver

PHENOTYPE_ROOT = "HP:0000118"  # HPO's other branches are inheritance, onset and modifiers
_ROOTS = ("GO:0008150", "GO:0003674", "GO:0005575", PHENOTYPE_ROOT)


def find_uninformative_terms(graph: Graph | None) -> dict[str, str]:
    """Map each root, and each HPO term that is no phenotype, to its drop reason."""
    reasons = dict.fromkeys(_ROOTS, "no_data")
    if graph is None:
        return reasons
    if PHENOTYPE_ROOT in graph.ids:
        others = {x for x in graph if x.startswith("HP:")} - {*graph.descendants(PHENOTYPE_ROOT)}
        reasons = dict.fromkeys(others, "other_aspect") | reasons
    # In a hierarchy with several roots, each still identifies its subtree.
    hierarchy = graph.vocabulary.hierarchies[1]
    roots = np.intersect1d(np.flatnonzero(graph.adjacency.sum(1) == 0), graph.adjacency.indices)
    sole_roots = roots[np.bincount(hierarchy[roots])[hierarchy[roots]] == 1]
    return reasons | dict.fromkeys(graph.ids[sole_roots].tolist(), "no_data")


def find_implied_links(links: csr_array, resolver: TermResolver) -> csr_array:
    """Return, for each row of the boolean matrix `links`, the strict ancestors of its terms."""
    if (graph := resolver.hierarchy) is None:
        return csr_array(links.shape, dtype=bool)
    if resolver.vocabularies == [graph.vocabulary]:
        return links @ graph.path_lengths.astype(bool)
    # Embeddings have their own term indices. A term that the graph lacks maps to an empty row.
    nodes = [len(graph) if k is None else k for k in map(graph.vocabulary.find_by_id, resolver.ids)]
    to_nodes = eye_array(len(graph) + 1, len(graph), dtype=bool, format="csr")[nodes]
    return links @ to_nodes @ graph.path_lengths.astype(bool) @ to_nodes.T


def has_related_gene(queries: csr_array, genes: csr_array, resolver: TermResolver) -> np.ndarray:
    """Return whether each query has a term or ancestor, other than a root, that a gene has too."""
    if resolver.graph is None:
        return np.ones(queries.shape[0], bool)
    gene_terms = csr_array(genes.sum(0)[None] > 0)
    is_annotated = (gene_terms + find_implied_links(gene_terms, resolver)).toarray()[0]
    is_annotated &= ~np.isin(resolver.ids, list(find_uninformative_terms(resolver.graph)))
    return (queries + find_implied_links(queries, resolver)) @ is_annotated
