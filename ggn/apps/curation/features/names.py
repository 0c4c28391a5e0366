"""Signals from names: common words, and the parents of terms with similar names."""

from collections.abc import Iterator

import numpy as np
from scipy.sparse import csr_array

from ggn.apps.curation.features import sparse
from ggn.apps.curation.features.queries import (
    NEIGHBOR_COUNT,
    FeatureMap,
    LinkMatrices,
    NameIndex,
    Proposal,
    QueryBlock,
    log1p,
)
from ggn.apps.curation.features.sparse import CandidatePairs, multiply_dense, to_binary, to_float32
from ggn.ontology.lexicon import FEATURE_KINDS, PhraseFeatures
from ggn.ontology.sparse import expand_row_indices, normalize_rows_l1, normalize_rows_l2, scale_rows

_MIN_IMPLICATION = 0.1


class OverlapSignal:
    """The words that a query's name and a candidate's have in common, or lack."""

    def __init__(self, links: LinkMatrices, index: NameIndex) -> None:
        self._index, words = index, index.words
        self._binary = {kind: to_binary(x) for kind, x in index.unit_vectors.items()}
        self._first, self._last = get_boundary_words(index.phrases)
        self._inherited = to_binary(links.ancestors @ words)
        self._closure_words = to_binary(self._inherited + words)
        # [a, b]: how often a term with word a has word b in its name or in an ancestor's.
        implied = scale_rows(to_float32(words.T) @ self._closure_words, 1 / (words.sum(0) + 1))
        self._implied = to_float32(implied.multiply(implied > _MIN_IMPLICATION))

        child, parent = links.parents.nonzero()
        in_both = words[child].multiply(words[parent]).sum(0)
        in_child, in_parent = words[child].sum(0), words[parent].sum(0)
        # By word, the log probability that an edge drops, keeps or adds it.
        self._log_drop = np.log((in_child - in_both + 1) / (in_child + 2))
        self._log_keep = np.log((in_both + 1) / (in_child + 2))
        self._log_add = np.log((in_parent - in_both + 0.5) / (in_parent + 1))
        self._log_add_all = words @ self._log_add

    def propose(self, queries: QueryBlock) -> Iterator[Proposal]:
        index, names = self._index, queries.names
        assert names
        phrases, words = names.phrases, to_binary(names.phrases.words)
        implied = multiply_dense(words, self._implied, use_max=True)
        implied[words.nonzero()] = 1
        inherited = to_binary(queries.links.identity @ self._inherited + words)

        def compute_features(pairs: CandidatePairs) -> FeatureMap:
            features: FeatureMap = {}
            for kind in FEATURE_KINDS:
                idf, vectors = getattr(phrases, kind), phrases.to_unit_vectors(kind)
                features |= {
                    f"{kind}' cosine": pairs.dot(vectors, index.unit_vectors[kind]),
                    f"its {kind} shared": pairs.dot(to_binary(idf), index.weights[kind]),
                    f"query's {kind} shared": pairs.dot(normalize_rows_l1(idf), self._binary[kind]),
                }
            first, last = get_boundary_words(phrases)
            query_length = sparse.count_entries(phrases.tokens)[:, None]
            length = sparse.count_entries(index.words)[pairs.nodes]
            common_count = pairs.dot(words, index.words)
            log_drop, log_keep, log_add = (
                sparse.replace_values(words, by_word[words.indices])
                for by_word in (self._log_drop, self._log_keep, self._log_add)
            )
            dropped = log_drop.sum(1)[:, None] - pairs.dot(log_drop, index.words)
            added = self._log_add_all[pairs.nodes] - pairs.dot(log_add, index.words)
            weights, novel = map(normalize_rows_l1, (phrases.words, names.novel_words))
            return features | {
                "same first word": first[:, None] == self._first[pairs.nodes],
                "same last word": last[:, None] == self._last[pairs.nodes],
                "contained": common_count == length,
                "words added": log1p(length - common_count),
                "words dropped": log1p(query_length - common_count),
                "its words": log1p(length),
                "query's words": log1p(query_length),
                "chance of dropping": log1p(-dropped.clip(max=0)),
                "chance of keeping": log1p(-pairs.dot(log_keep, index.words)),
                "chance of adding": log1p(-added.clip(max=0)),
                "its words implied": pairs.dot(csr_array(implied), index.weights["words"]),
                "its words inherited": pairs.dot(inherited, index.weights["words"]),
                "query's words above it": pairs.dot(weights, self._closure_words),
                "fresh words in it": pairs.dot(novel, index.words),
                "fresh words above it": pairs.dot(novel, self._closure_words),
                "fresh words": log1p(names.novel_words.sum(1))[:, None],
                "a contained name": pairs.get(names.contained),
            }

        novel_overlap = multiply_dense(normalize_rows_l2(names.novel_words), index.nodes_by_word)
        scores = [names.cosine, names.contained, novel_overlap * names.containment]
        yield Proposal(scores, compute_features)


def get_boundary_words(phrases: PhraseFeatures) -> tuple[np.ndarray, np.ndarray]:
    """Return the first and the last token of each name, or 0 for an empty name."""
    tokens, indptr = np.append(phrases.tokens.data, 0), phrases.tokens.indptr
    has_words = np.diff(indptr) > 0
    return tokens[indptr[:-1]] * has_words, tokens[indptr[1:] - 1] * has_words


def compute_parent_fractions(features: csr_array, links: LinkMatrices, prior: int) -> csr_array:
    """[f, p]: the children of p among the nodes with feature f, over their count plus `prior`."""
    postings = to_float32(features.T)
    return scale_rows(postings @ links.parents, 1 / (sparse.count_entries(postings) + prior))


class VoteSignal:
    """The terms whose names are similar to the query's vote for their parents."""

    def __init__(self, links: LinkMatrices, index: NameIndex) -> None:
        self._links, self._nodes_by_word = links, to_float32(index.unit_vectors["words"].T)
        self._parents_by_word = compute_parent_fractions(index.words, links, 1)
        self._parents_by_pair = compute_parent_fractions(to_binary(index.phrases.pairs), links, 1)
        self._child_vectors = {
            kind: normalize_rows_l2(links.children @ x) for kind, x in index.unit_vectors.items()
        }
        self._child_words = to_float32(normalize_rows_l1(links.children) @ index.words)
        self._child_weights = normalize_rows_l1(self._child_words)
        self._in_any_child = to_binary(self._child_words)

    def propose(self, queries: QueryBlock) -> Iterator[Proposal]:
        links, query, names = self._links, queries.links, queries.names
        assert names
        phrases, words = names.phrases, to_binary(names.phrases.words)
        novel_cosine = multiply_dense(normalize_rows_l2(names.novel_words), self._nodes_by_word)
        novel_nearest = sparse.select_top(novel_cosine, NEIGHBOR_COUNT, query.identity)
        unrelated = sparse.select_top(names.cosine, NEIGHBOR_COUNT, queries.excluded)
        common_parents = (query.parents @ links.children).toarray()
        is_sibling = common_parents[expand_row_indices(unrelated), unrelated.indices] > 0
        siblings = sparse.replace_values(unrelated, unrelated.data**2 * is_sibling)
        voters = {
            "votes": normalize_rows_l1(names.nearest.power(2)),
            "sharp votes": normalize_rows_l1(names.nearest.power(8)),
            "strangers' votes": normalize_rows_l1(unrelated.power(4)),
            "siblings' votes": normalize_rows_l1(siblings),
            "votes by fresh words": normalize_rows_l1(novel_nearest.power(2)),
            "contained names' votes": names.contained,
        }
        votes = {name: weights @ links.parents for name, weights in voters.items()}
        word_pairs = to_binary(phrases.pairs)
        maxima = {
            "nearest child": multiply_dense(names.nearest, links.parents, use_max=True),
            "best word": multiply_dense(words, self._parents_by_word, use_max=True),
            "best pair": multiply_dense(word_pairs, self._parents_by_pair, use_max=True),
        }

        def compute_features(pairs: CandidatePairs) -> FeatureMap:
            features = {name: log1p(pairs.get(values), 30) for name, values in votes.items()}
            features |= {name: np.sqrt(pairs.get(values)) for name, values in maxima.items()}
            for name, weights in voters.items():
                features[f"{name} for an ancestor"] = pairs.get(weights @ links.ancestors)
            for kind, vectors in self._child_vectors.items():
                features[f"children's {kind}"] = pairs.dot(phrases.to_unit_vectors(kind), vectors)
            nearest_descendant = multiply_dense(names.nearest, links.ancestors, use_max=True)
            weights, novel = map(normalize_rows_l1, (phrases.words, names.novel_words))
            return features | {
                "nearest descendant": pairs.get(nearest_descendant),
                "below a contained name": pairs.dot(names.contained, links.ancestors),
                "child of a contained name": pairs.dot(names.contained, links.parents),
                "child of the voted": pairs.dot(votes["sharp votes"], links.parents),
                "children's words shared": pairs.dot(words, self._child_weights),
                "words in its children": pairs.dot(weights, self._in_any_child),
                "fresh words in its children": pairs.dot(novel, self._child_words),
            }

        scores = [*votes.values(), maxima["best word"], maxima["best pair"]]
        yield Proposal(scores, compute_features)
