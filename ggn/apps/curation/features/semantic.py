"""Signals from the similarity of two terms' texts, by TF-IDF or by a sentence encoder."""

from collections.abc import Iterator

import numpy as np
from scipy.sparse import csr_array

from ggn.apps.curation.features import sparse, words
from ggn.apps.curation.features.names import compute_parent_fractions
from ggn.apps.curation.features.queries import (
    NEIGHBOR_COUNT,
    FeatureMap,
    LinkMatrices,
    Proposal,
    QueryBlock,
    log1p,
)
from ggn.apps.curation.features.sparse import CandidatePairs, multiply_dense, to_binary, to_float32
from ggn.apps.curation.texts import TermTexts
from ggn.ontology.sparse import expand_row_indices, normalize_rows_l1, normalize_rows_l2

_VIEWS = "name", "text", "opening"
# Each pair is a view of the query, and the view of a node that it is compared with.
_WORD_VIEWS = [("text", "text"), ("opening", "opening"), ("opening", "name"), ("name", "text")]
_VECTOR_VIEWS = [(view, view) for view in (*_VIEWS, "whitened", "parent")]
_VECTOR_VIEWS += [("opening", "name"), ("text", "name")]
_PARENT_VIEWS = [("parent", "whole"), ("whole", "family"), ("whitened", "whitened family")]
_RIDGE, _SHRINKAGE = 1.0, 0.3


def _propose_by_similarity(
    label: str, similarity: np.ndarray, queries: QueryBlock, links: LinkMatrices
) -> Proposal:
    """Propose the most similar nodes and their parents. Modifies `similarity` (queries × nodes)."""
    similarity[queries.links.identity.nonzero()] = 0
    nearest = sparse.select_top(similarity, NEIGHBOR_COUNT, queries.links.identity)
    voters = normalize_rows_l1(sparse.replace_values(nearest, nearest.data**4))
    votes = voters @ links.parents

    def compute_features(pairs: CandidatePairs) -> FeatureMap:
        direct, maximum = pairs.get(similarity), similarity.max(1, keepdims=True).clip(1e-3)
        nearest_child = pairs.get(multiply_dense(nearest, links.parents, use_max=True))
        children = normalize_rows_l1(links.children[pairs.nodes.ravel()])
        rows = expand_row_indices(children)
        by_child = similarity[rows // direct.shape[1], children.indices] * children.data
        features = {
            "likeness": direct,
            "share of the best": (direct / maximum).clip(0) ** 2,
            "nearest child": (nearest_child / maximum) ** 2,
            "mean child": np.bincount(rows, by_child, direct.size).reshape(direct.shape) / maximum,
            "votes": log1p(pairs.get(votes), 30),
            "votes for an ancestor": np.sqrt(pairs.get(voters @ links.ancestors)),
            "votes for its parents": np.sqrt(pairs.dot(votes + voters, links.parents)),
        }
        return {f"{name} by {label}": values for name, values in features.items()}

    return Proposal([nearest, votes], compute_features)


def compute_idf(document_counts: np.ndarray, text_count: int) -> np.ndarray:
    return np.log((1 + text_count) / (1 + document_counts)) + 0.1


def to_tfidf(bag: csr_array, idf: np.ndarray) -> csr_array:
    return normalize_rows_l2(sparse.replace_values(bag, np.sqrt(bag.data) * idf[bag.indices]))


class DefinitionSignal:
    """TF-IDF similarities of names, synonyms and definitions."""

    def __init__(self, links: LinkMatrices, texts: TermTexts) -> None:
        self._links, bags = links, words.build_bags(texts)
        document_counts = np.bincount(bags["text"].indices, minlength=words.BUCKET_COUNT)
        self._idf = compute_idf(document_counts, len(texts))
        tfidf = {view: to_tfidf(bag, self._idf) for view, bag in bags.items()}
        self._nodes_by_word = {view: to_float32(tfidf[view].T) for view in _VIEWS}
        self._names = normalize_rows_l1(tfidf["name"])
        self._heads = words.count_words(words.get_head_words(words.tokenize_texts(texts.names)))
        subtrees = links.descendants + links.identity
        self._children = normalize_rows_l2(to_float32(links.children @ tfidf["text"]))
        self._subtrees = normalize_rows_l2(to_float32(subtrees @ tfidf["text"]))
        self._closure_words = to_binary((links.ancestors + links.identity) @ bags["text"])
        self._parents_by_word = compute_parent_fractions(to_binary(bags["text"]), links, 2)
        self._is_defined = np.array(list(map(bool, texts.definitions)))

    def propose(self, queries: QueryBlock) -> Iterator[Proposal]:
        texts = queries.texts
        assert texts
        bags = words.build_bags(texts)
        tfidf = {view: to_tfidf(bag, self._idf) for view, bag in bags.items()}
        text, text_words, opening = tfidf["text"], to_binary(bags["text"]), bags["opening"]
        for query_view, node_view in _WORD_VIEWS:
            similarity = multiply_dense(tfidf[query_view], self._nodes_by_word[node_view])
            label = f"words of {query_view} and {node_view}"
            yield _propose_by_similarity(label, similarity, queries, self._links)
        votes = multiply_dense(text, self._parents_by_word)

        def compute_features(pairs: CandidatePairs) -> FeatureMap:
            best_word = multiply_dense(text_words, self._parents_by_word, use_max=True)
            return {
                "query is defined": np.array(list(map(bool, texts.definitions)))[:, None],
                "defined": self._is_defined[pairs.nodes],
                "its name in the text": pairs.dot(text_words, self._names),
                "its name in the opening": pairs.dot(opening, self._names).clip(max=1),
                "its last word in the opening": pairs.dot(opening, self._heads),
                "children's text": pairs.dot(text, self._children),
                "branch's text": pairs.dot(text, self._subtrees),
                "text above it": pairs.dot(normalize_rows_l1(text), self._closure_words),
                "votes of the text's words": log1p(pairs.get(votes), 30),
                "best word of the text": np.sqrt(pairs.get(best_word)),
            }

        yield Proposal([votes], compute_features)


class SentenceSignal:
    """Cosines of an encoder's centered vectors, directly and under two linear maps.

    One map is a ridge regression from a child to its parents. The other whitens the covariance
    within a family (a node and its children), which amplifies the differences between families.
    """

    def __init__(self, links: LinkMatrices, vectors: np.ndarray) -> None:
        self._links, self._mean = links, vectors.mean(0, dtype=np.float32)
        views, families = self._center_vectors(vectors), links.children + links.identity
        combined = _normalize_rows(views["name"] + views["text"])
        inputs, targets = (
            np.hstack(list(views.values())),
            normalize_rows_l1(links.parents) @ combined,
        )
        gram = inputs.T @ inputs + _RIDGE * np.eye(inputs.shape[1], dtype=np.float32)
        self._parent_regression = np.linalg.solve(gram, inputs.T @ targets)

        child, parent = links.parents.nonzero()
        residuals = combined[child] - (normalize_rows_l1(families) @ combined)[parent]
        covariance = residuals.T @ residuals
        covariance /= max(covariance.diagonal().mean(), 1e-9)
        covariance += _SHRINKAGE * np.eye(len(covariance), dtype=np.float32)
        self._whitening = np.linalg.inv(np.linalg.cholesky(covariance)).T

        self._views = views = self._add_projections(views)
        views["family"] = _normalize_rows(families @ views["whole"])
        views["whitened family"] = _normalize_rows(families @ views["whitened"])

    def propose(self, queries: QueryBlock) -> Iterator[Proposal]:
        assert queries.texts and queries.texts.vectors is not None
        views = self._add_projections(self._center_vectors(queries.texts.vectors))
        similarities, scores = (
            {f"vectors of {a} and {b}": views[a] @ self._views[b].T for a, b in view_pairs}
            for view_pairs in (_VECTOR_VIEWS, _PARENT_VIEWS)
        )
        predicted = similarities["vectors of parent and parent"]
        predicted *= predicted.clip(0)  # squared, because all of these cosines are high
        for label, similarity in similarities.items():
            yield _propose_by_similarity(label, similarity, queries, self._links)

        def compute_features(pairs: CandidatePairs) -> FeatureMap:
            cosines = {name: pairs.get(values) for name, values in scores.items()}
            return cosines | {
                f"{name}, against the best": np.exp(10 * (x - x.max(1, keepdims=True)))
                for name, x in cosines.items()
            }

        yield Proposal(list(scores.values()), compute_features)

    def _add_projections(self, views: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
        combined = _normalize_rows(views["name"] + views["text"])
        return views | {
            "whole": combined,
            "whitened": _normalize_rows(combined @ self._whitening),
            "parent": _normalize_rows(np.hstack(list(views.values())) @ self._parent_regression),
        }

    def _center_vectors(self, vectors: np.ndarray) -> dict[str, np.ndarray]:
        return {x: _normalize_rows(vectors[:, k] - self._mean[k]) for k, x in enumerate(_VIEWS)}


def _normalize_rows(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-6)
