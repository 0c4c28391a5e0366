"""The inputs and outputs of a signal: the graph's relations, a block of queries, and proposals.

Feature names are stored in a model's file, so renaming or reordering one invalidates old models.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple, Protocol

import numpy as np
from scipy.sparse import csr_array, eye_array

from ggn.apps.curation.features import sparse
from ggn.apps.curation.texts import TermTexts
from ggn.ontology.graph import Graph
from ggn.ontology.lexicon import FEATURE_KINDS, Lexicon, PhraseFeatures
from ggn.ontology.sparse import normalize_rows_l1

NEIGHBOR_COUNT = 32
_CONTAINED_COUNT = 16

type FeatureMap = dict[str, np.ndarray]  # each array broadcasts to queries × candidates


class LinkMatrices(NamedTuple):
    """Binary matrices with a column for each node, and a row for each node or query."""

    identity: csr_array
    parents: csr_array
    children: csr_array
    ancestors: csr_array
    descendants: csr_array


def build_link_matrices(graph: Graph) -> LinkMatrices:
    edges, paths = graph.adjacency, graph.path_lengths
    matrices = eye_array(len(graph)), edges, edges.T, paths, paths.T
    return LinkMatrices._make(map(sparse.to_binary, matrices))


class QueryNames(NamedTuple):
    """The queries' names, and their matches among the graph's. Matches are queries × nodes."""

    phrases: PhraseFeatures
    novel_words: csr_array  # those that no parent's name has, which indicate a missing parent
    cosine: np.ndarray
    containment: np.ndarray  # the fraction of the node's name that is in the query's
    nearest: csr_array
    contained: csr_array


class NameIndex:
    def __init__(self, lexicon: Lexicon) -> None:
        phrases = self.phrases = lexicon.node_features
        self.words = sparse.to_binary(phrases.words)
        self.unit_vectors = {kind: phrases.to_unit_vectors(kind) for kind in FEATURE_KINDS}
        # Rows sum to 1, so a product with a binary row is the fraction that this row covers.
        self.weights = {kind: normalize_rows_l1(getattr(phrases, kind)) for kind in FEATURE_KINDS}
        self.nodes_by_word = sparse.to_float32(self.weights["words"].T)
        self._nodes_by_feature = sparse.to_float32(phrases.to_unit_vectors(*FEATURE_KINDS).T)

    def match_names(self, phrases: PhraseFeatures, links: LinkMatrices) -> QueryNames:
        vectors = phrases.to_unit_vectors(*FEATURE_KINDS)
        cosine = sparse.multiply_dense(vectors, self._nodes_by_feature)
        containment = sparse.multiply_dense(sparse.to_binary(phrases.words), self.nodes_by_word)
        nearest = sparse.select_top(cosine, NEIGHBOR_COUNT, links.identity)
        # Among fully contained names, the cosine prefers the longest.
        priority = np.square(np.square(containment)) * (0.1 + cosine)
        contained = sparse.select_top(priority, _CONTAINED_COUNT, links.identity)
        inherited = phrases.words.multiply(sparse.to_binary(links.parents @ self.words))
        novel_words = sparse.to_float32(phrases.words - inherited)
        return QueryNames(phrases, novel_words, cosine, containment, nearest, contained)


class QueryBlock(NamedTuple):
    nodes: np.ndarray | None  # None for new terms
    links: LinkMatrices  # a new term's rows are empty
    excluded: csr_array  # parents that are implied already or would make a cycle
    names: QueryNames | None  # None if the graph has no names
    texts: TermTexts | None  # None if the graph has no names


class Proposal(NamedTuple):
    """The top entries of `scores` (queries × nodes) become candidates.

    `compute_features` is called with the candidates of all signals together.
    """

    scores: list[csr_array | np.ndarray]
    compute_features: Callable[[sparse.CandidatePairs], FeatureMap]


class Signal(Protocol):
    def propose(self, queries: QueryBlock) -> Iterator[Proposal]: ...


def log1p(values: np.ndarray, scale: float = 1) -> np.ndarray:
    return np.log1p(np.float32(scale) * values)
