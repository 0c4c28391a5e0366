"""Predicts the relation of a proposed edge, with a linear classifier of the graph's edges."""

import numpy as np
from scipy.sparse import csr_array, eye_array, hstack

from ggn.apps.curation.features.names import get_boundary_words
from ggn.apps.curation.features.sparse import to_binary, to_float32
from ggn.ontology.graph import Graph
from ggn.ontology.lexicon import PhraseFeatures
from ggn.ontology.sparse import normalize_rows_l2

_BUCKET_COUNT = 65_521  # a prime; the columns that pairs of tokens are hashed to


def group_edges_by_relation(graph: Graph) -> dict[str, np.ndarray]:
    """Each value has a row of children and a row of parents."""
    edges = {x: graph.typed_edges.endpoints[x] for x in sorted(graph.typed_edges.edge_relations)}
    return edges or {"is_a": np.array(graph.adjacency.nonzero())}


def fit_relation_weights(
    graph: Graph, names: PhraseFeatures | None, edges: dict[str, np.ndarray]
) -> np.ndarray:
    """Return weights for `build_edge_features`, with a column for each relation of `edges`."""
    from sklearn.svm import LinearSVC  # slow to import

    children, parents = np.hstack(list(edges.values()))
    labels = np.repeat(np.arange(len(edges)), [x.shape[1] for x in edges.values()])
    features = build_edge_features(graph, names, names and names.select_rows(children), parents)
    model = LinearSVC(C=0.3, tol=0.1, dual=True, fit_intercept=False, random_state=0)
    weights = model.fit(features, labels).coef_.T.astype(np.float32)
    return np.hstack([-weights, weights]) if len(edges) == 2 else weights


def build_edge_features(
    graph: Graph, names: PhraseFeatures | None, children: PhraseFeatures | None, parents: np.ndarray
) -> csr_array:
    """`names` are those of the graph's nodes, and `children` has a name for each of `parents`."""

    def encode_one_hot(first: np.ndarray, second: np.ndarray | int = 0) -> csr_array:
        columns = (first.astype(np.int64) * 1_000_003 + second) % _BUCKET_COUNT
        return eye_array(_BUCKET_COUNT, format="csr")[columns]

    blocks = [
        csr_array(np.ones((len(parents), 1))),
        eye_array(len(graph), format="csr")[parents],
        normalize_rows_l2(to_binary(graph.path_lengths[parents])),
    ]
    if names and children:
        child_words, parent_words = to_binary(children.words), to_binary(names.words[parents])
        common = child_words.multiply(parent_words)
        for words in (child_words - common, parent_words - common, common):
            blocks.append(normalize_rows_l2(to_float32(words)))
        for word, words in zip(*map(get_boundary_words, (children, names)), strict=True):
            pairs = (word, 0), (word, words[parents]), (word, parents), (word == words[parents], 0)
            blocks += [encode_one_hot(*pair) for pair in pairs]
    return to_float32(hstack(blocks, format="csr"))
