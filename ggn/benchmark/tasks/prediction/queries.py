"""The edges and terms that a fuller or later graph has and a training graph lacks."""

import numpy as np
from scipy.sparse import csr_array, eye_array

from ggn.embeddings.metrics.ranks import RankingQueries, build_boolean_matrix
from ggn.ontology.graph import Graph
from ggn.ontology.names import get_names_or_blanks
from ggn.ontology.vocabulary import Vocabulary


def find_missing_edges(graph: Graph, truth: Graph) -> RankingQueries:
    """Query the direct parents in `truth` that are nodes of `graph`, but not ancestors there."""
    mapping = _map_terms(graph, truth)
    reachable = (graph.path_lengths + eye_array(len(graph), dtype=np.int32)).astype(bool)
    true_parents = csr_array(mapping.T @ truth.adjacency.astype(bool) @ mapping)
    true_ancestors = csr_array(mapping.T @ truth.path_lengths.astype(bool) @ mapping)
    positives = csr_array(true_parents > reachable)
    nodes = np.flatnonzero(np.diff(positives.indptr))
    ids, names = graph.ids[nodes], np.array(get_names_or_blanks(graph))[nodes]
    positives, excluded = positives[nodes], csr_array(reachable + true_ancestors)[nodes]
    return RankingQueries(ids, names, nodes, positives, excluded, truth.checksum, truth.release)


def find_missing_terms(graph: Graph, truth: Graph) -> RankingQueries:
    """Query the direct parents in `graph` of the named terms of `truth` that `graph` never had."""
    mapping, vocabulary = _map_terms(graph, truth), Vocabulary(graph.ids, graph.labels)
    names = np.array(get_names_or_blanks(truth))
    parents = csr_array(truth.adjacency.astype(bool) @ mapping)
    is_query = (np.diff(mapping.indptr) == 0) & (np.diff(parents.indptr) > 0) & (names != "")
    is_query[is_query] = [not vocabulary.is_known_id(term) for term in truth.ids[is_query]]
    ids, names, positives = truth.ids[is_query], names[is_query], parents[is_query.nonzero()[0]]
    nodes = np.full(len(ids), -1)
    return RankingQueries(ids, names, nodes, positives, positives, truth.checksum, truth.release)


def _map_terms(graph: Graph, truth: Graph) -> csr_array:
    """Entry (i, j) is true if node i of `truth` is node j of `graph`, under any of its ids."""
    index_by_id = {term: node for node, term in enumerate(graph.ids.tolist())}
    for alias, term in sorted(truth.labels.get_aliases().items()):
        if alias in index_by_id:
            index_by_id.setdefault(term, index_by_id[alias])
    nodes = np.array([index_by_id.get(term, -1) for term in truth.ids.tolist()])
    rows = np.flatnonzero(nodes >= 0)
    return build_boolean_matrix(rows, nodes[rows], (len(truth), len(graph)))
