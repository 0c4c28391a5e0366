"""The terms that a definition mentions, as "a punch made of milk" mentions punch and milk."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from ggn.apps.curation.features.queries import FeatureMap, LinkMatrices, Proposal, QueryBlock, log1p
from ggn.apps.curation.features.sparse import CandidatePairs, multiply_dense, to_float32
from ggn.apps.curation.features.words import BREAK, BUCKET_COUNT, mix_bits, tokenize_texts
from ggn.apps.curation.texts import TermTexts
from ggn.ontology.sparse import EdgeSet, normalize_rows_l1

_MAX_NAME_WORDS = 6
_MAX_HOMONYMS = 4  # terms with the same name or synonym
_PRIOR_COUNT = 3  # pseudo-mentions at the mean rate, added to each context


class Mentions(NamedTuple):
    """Arrays with an entry for each mention of a node in a text."""

    shape: tuple[int, int]  # the number of texts and of nodes
    rows: np.ndarray
    nodes: np.ndarray
    positions: np.ndarray
    lengths: np.ndarray
    is_maximal: np.ndarray  # false for "candy" within "hard candy"
    contexts: np.ndarray  # rows: node, previous token, next token, position and length

    def to_matrix(self, values: np.ndarray) -> csr_array:
        """Return texts × nodes, with the maximum of `values` for each pair."""
        order = np.argsort(-values, kind="stable")
        keys = (self.rows * self.shape[1] + self.nodes)[order]
        best = order[np.unique(keys, return_index=True)[1]]
        cells = self.rows[best], self.nodes[best]
        return to_float32(csr_array((values[best], cells), self.shape))


class _NaiveBayes:
    """Predicts from its contexts whether a mention is an entry of `relation` (texts × nodes)."""

    def __init__(self, mentions: Mentions, relation: csr_array) -> None:
        labels = EdgeSet(relation).has_edges(mentions.rows, mentions.nodes)
        rate, width = (labels.sum() + 1) / (len(labels) + 2), max(mentions.shape[1], BUCKET_COUNT)
        positives = np.array([np.bincount(row, labels, width) for row in mentions.contexts])
        totals = np.array([np.bincount(row, minlength=width) for row in mentions.contexts])
        positives, totals = positives + _PRIOR_COUNT * rate, totals + _PRIOR_COUNT
        self._prior = np.log(rate / (1 - rate))
        self._weights = (np.log(positives / (totals - positives)) - self._prior).astype(np.float32)

    def predict(self, mentions: Mentions) -> np.ndarray:
        evidence = np.take_along_axis(self._weights, mentions.contexts, 1).sum(0)
        return 1 / (1 + np.exp(-self._prior - evidence))


class MentionSignal:
    """Learns from the graph's definitions in which contexts a mentioned term is an ancestor."""

    def __init__(self, links: LinkMatrices, texts: TermTexts) -> None:
        self._links, self._node_count = links, len(texts)
        labels = [
            (node, label)
            for node, name in enumerate(texts.names)
            for label in f"{name}\n{texts.synonyms[node]}".splitlines()
        ]
        tokens = tokenize_texts([label for _, label in labels])
        # A sum ignores word order, so "diseases, bone" matches "bone diseases".
        hashes = (mix_bits(tokens) * (tokens > BREAK)).sum(1)
        order = np.argsort(hashes, kind="stable")
        self._hashes, self._nodes = hashes[order], np.array([node for node, _ in labels])[order]

        mentions = self.find_mentions(texts, np.arange(len(texts)))
        self._parent_model = _NaiveBayes(mentions, links.parents)
        self._ancestor_model = _NaiveBayes(mentions, links.ancestors)
        mentioning = to_float32(mentions.to_matrix(self._ancestor_model.predict(mentions)).T)
        self._parents_by_mention = to_float32(normalize_rows_l1(mentioning) @ links.parents)

    def propose(self, queries: QueryBlock) -> Iterator[Proposal]:
        assert queries.texts
        links, mentions = self._links, self.find_mentions(queries.texts, queries.nodes)
        ancestor_probabilities = self._ancestor_model.predict(mentions)
        values = {
            "named early": 1 / (1 + mentions.positions / 3),
            "named whole": mentions.is_maximal / (1 + mentions.positions / 10),
            "words named": np.log1p(mentions.lengths),
            "named like a parent": np.sqrt(self._parent_model.predict(mentions)),
            "named like an ancestor": np.sqrt(ancestor_probabilities),
        }
        matrices = {name: mentions.to_matrix(x) for name, x in values.items()}
        likely, early = mentions.to_matrix(ancestor_probabilities), matrices["named early"]
        votes = multiply_dense(likely, self._parents_by_mention)
        parents = multiply_dense(early, links.parents, use_max=True)

        def compute_features(pairs: CandidatePairs) -> FeatureMap:
            return {name: pairs.get(matrix) for name, matrix in matrices.items()} | {
                "best mention": np.sqrt(likely.max(1).toarray().reshape(-1, 1)),
                "parent of those that name the same": log1p(pairs.get(votes), 30),
                "parent of a named term": pairs.get(parents),
                "above a named term": log1p(pairs.get(early @ links.ancestors), 3),
                "above a likely mention": log1p(pairs.get(likely @ links.ancestors), 10),
                "child of a named term": log1p(pairs.dot(likely, links.parents), 10),
                "below a named term": log1p(pairs.dot(likely, links.ancestors), 10),
            }

        yield Proposal([likely, early, votes, parents], compute_features)

    def find_mentions(self, texts: TermTexts, text_nodes: np.ndarray | None) -> Mentions:
        """Search the definitions. Text k never mentions text_nodes[k], the term that it defines."""
        text_nodes = np.full(len(texts), -1) if text_nodes is None else text_nodes
        tokens = np.pad(tokenize_texts(texts.definitions), ((0, 0), (1, _MAX_NAME_WORDS)))
        rows, start = np.nonzero(tokens > BREAK)
        hashes, matches = np.zeros(len(rows), np.uint64), []
        for length in range(1, _MAX_NAME_WORDS + 1):
            last = tokens[rows, start + length - 1]
            is_word = last > BREAK
            rows, start, hashes = rows[is_word], start[is_word], (hashes + mix_bits(last))[is_word]
            first = self._hashes.searchsorted(hashes)
            for offset in range(_MAX_HOMONYMS):
                indices = (first + offset).clip(max=len(self._hashes) - 1)
                nodes = self._nodes[indices]
                hit = (self._hashes[indices] == hashes) & (nodes != text_nodes[rows])
                matches.append([rows[hit], nodes[hit], start[hit], np.full(hit.sum(), length)])
        rows, nodes, start, lengths = np.hstack(matches)
        end, max_end = start + lengths, np.zeros(tokens.shape, int)
        np.maximum.at(max_end, (rows, start), end)
        previous_end = np.maximum.accumulate(max_end, 1)[rows, start - 1]
        is_maximal = (max_end[rows, start] == end) & (previous_end < end)
        before, after = tokens[rows, [start - 1, end]] % BUCKET_COUNT
        contexts = np.array([nodes, before, after, start, lengths.clip(max=3) * is_maximal])
        shape = len(texts), self._node_count
        return Mentions(shape, rows, nodes, start - 1, lengths, is_maximal, contexts)
