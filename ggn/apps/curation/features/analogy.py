"""Edges that edit a name in the same way, as "heart valve → heart" and "eye valve → eye" do.

A name's hash is the sum of its words' hashes. The difference of two hashes therefore identifies an
edit (the words that an edge drops and adds), whatever the other words are.
"""

from collections.abc import Iterator

import numpy as np
from scipy.sparse import csr_array

from ggn.apps.curation.features import sparse
from ggn.apps.curation.features.queries import FeatureMap, LinkMatrices, Proposal, QueryBlock, log1p
from ggn.apps.curation.features.words import mix_bits
from ggn.ontology.graph import Graph
from ggn.ontology.lexicon import PhraseFeatures
from ggn.ontology.sparse import expand_row_indices

_MAX_PATH_LENGTH = 3
_MAX_SAMPLED_NAMES = 300  # for each edit


class HashCounter:
    """The distinct hashes in sorted order, with the first index and the count of each."""

    def __init__(self, hashes: np.ndarray) -> None:
        self.hashes, self.first, self.counts = np.unique(hashes, True, return_counts=True)

    def find_indices(self, hashes: np.ndarray) -> np.ndarray:
        """Return indices into `self.hashes`, or −1 for an absent hash."""
        if not len(self.hashes):
            return np.full(hashes.shape, -1)
        indices = np.searchsorted(self.hashes, hashes).clip(max=len(self.hashes) - 1)
        return np.where(self.hashes[indices] == hashes, indices, -1)

    def get_counts(self, hashes: np.ndarray) -> np.ndarray:
        return np.append(self.counts, 0)[self.find_indices(hashes)]


class AnalogySignal:
    def __init__(self, graph: Graph, links: LinkMatrices, names: PhraseFeatures) -> None:
        self._parents, self._hashes = links.parents, hash_names(names)
        self._names = HashCounter(self._hashes)
        self._edges = np.transpose(links.parents.nonzero())
        self._edge_edits = self._hashes[self._edges[:, 0]] - self._hashes[self._edges[:, 1]]
        self._edits = HashCounter(self._edge_edits)
        paths = graph.path_lengths
        path_edits = self._hashes[expand_row_indices(paths)] - self._hashes[paths.indices]
        is_short = (paths.data > 1) & (paths.data <= _MAX_PATH_LENGTH)
        self._path_edits = HashCounter(path_edits[is_short])
        self._pair_counts = self._estimate_pair_counts(sparse.to_binary(names.words))

    def propose(self, queries: QueryBlock) -> Iterator[Proposal]:
        assert queries.names
        hashes = hash_names(queries.names.phrases)
        templates = {
            "nearest names": queries.names.nearest,
            "contained names": queries.names.contained,
            "relatives": sparse.to_float32(queries.links.parents + queries.links.children),
        }
        scores = {name: self._apply_edits(hashes, nodes) for name, nodes in templates.items()}

        def compute_features(pairs: sparse.CandidatePairs) -> FeatureMap:
            edits = hashes[:, None] - self._hashes[pairs.nodes]
            indices = self._edits.find_indices(edits)
            edge_counts = np.append(self._edits.counts, 0)[indices]
            pair_counts = np.append(self._pair_counts, 0)[indices]
            return {f"analogy of {name}": log1p(pairs.get(x), 3) for name, x in scores.items()} | {
                "like edges": log1p(edge_counts),
                "any like edge": edge_counts > 0,
                "like edges' share": edge_counts / np.maximum(pair_counts, edge_counts + 1),
                "like pairs without an edge": log1p((pair_counts - edge_counts - 1).clip(0)),
                "like paths": log1p(self._path_edits.get_counts(edits)),
                "like edges reversed": log1p(self._edits.get_counts(-edits)),
            }

        yield Proposal([*scores.values(), sum(scores.values())], compute_features)

    def find_analogous_edges(self, name_hash: np.ndarray, parent: int) -> np.ndarray:
        """Return the (child, parent) rows with the same edit as from a name to `parent`."""
        return self._edges[self._edge_edits == name_hash - self._hashes[parent]]

    def _apply_edits(self, hashes: np.ndarray, templates: csr_array) -> csr_array:
        """Score the nodes that a query's name becomes under the edits of its templates' edges."""
        parents = self._parents[templates.indices]
        entries = expand_row_indices(parents)
        rows = expand_row_indices(templates)[entries]
        edits = self._hashes[templates.indices[entries]] - self._hashes[parents.indices]
        indices = self._names.find_indices(hashes[rows] - edits)
        exists = indices >= 0
        cells = rows[exists], self._names.first[indices[exists]]
        weights = templates.data[entries[exists]]
        return sparse.to_float32(csr_array((weights, cells), templates.shape))

    def _estimate_pair_counts(self, words: csr_array) -> np.ndarray:
        """For each distinct edit of an edge, estimate how many pairs of names differ by it.

        One name of such a pair has the edit's rarest word, so the names with that word are sampled.
        """
        postings, (child, parent) = sparse.to_float32(words.T), self._edges[self._edits.first].T
        changes, frequencies = words[child] - words[parent], np.diff(postings.indptr)
        rarities = sparse.replace_values(changes, 1 / frequencies[changes.indices])
        rarest = sparse.select_top(rarities, 1, csr_array(changes.shape))
        edits, word = rarest.nonzero()
        is_dropped = changes.multiply(rarest).sum(1)[edits] > 0
        sizes = np.minimum(frequencies[word], _MAX_SAMPLED_NAMES)
        groups = np.repeat(np.arange(len(edits)), sizes)
        positions = np.arange(len(groups)) - np.repeat(np.cumsum(sizes) - sizes, sizes)
        offsets = positions * frequencies[word][groups] // sizes[groups]
        sample = self._hashes[postings.indices[postings.indptr[word][groups] + offsets]]
        steps = np.where(is_dropped, -1, 1) * self._edits.hashes[edits]
        exists = self._names.find_indices(sample + steps[groups]) >= 0
        counts = np.zeros(len(self._edits.hashes))
        hits = np.bincount(groups[exists], minlength=len(edits))
        counts[edits] = hits * frequencies[word] / sizes
        return counts


def hash_names(phrases: PhraseFeatures) -> np.ndarray:
    """Return for each name the sum of the hashes of its distinct words."""
    tokens = phrases.tokens
    pairs = np.unique(expand_row_indices(tokens).astype(np.int64) << 32 | tokens.data)
    hashes = np.zeros(tokens.shape[0], np.uint64)
    np.add.at(hashes, pairs >> 32, mix_bits(pairs & 0xFFFFFFFF))
    return hashes.view(np.int64)
