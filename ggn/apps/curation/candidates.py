"""Combines a graph's signals, which propose candidate parents and compute their features."""

from collections.abc import Collection, Mapping
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from ggn.apps.curation.features import queries as inputs
from ggn.apps.curation.features.analogy import AnalogySignal
from ggn.apps.curation.features.gaussians import GaussianSignal
from ggn.apps.curation.features.links import DegreeSignal, PathSignal
from ggn.apps.curation.features.mentions import MentionSignal
from ggn.apps.curation.features.names import OverlapSignal, VoteSignal
from ggn.apps.curation.features.semantic import DefinitionSignal, SentenceSignal
from ggn.apps.curation.features.sparse import CandidatePairs, select_top
from ggn.apps.curation.texts import TermTexts
from ggn.gaussians.parents.model import ParentChildEmbedding
from ggn.ontology.graph import Graph
from ggn.ontology.lexicon import Lexicon
from ggn.ontology.sparse import expand_row_indices

CANDIDATE_COUNT = 96
_RANKING_LENGTH = 40  # taken from each matrix of scores
_FUSION_OFFSET = 5  # a proposal has the weight 1 / (_FUSION_OFFSET + rank)
_SCORES_PER_BLOCK = 2_000_000
_MIN_BLOCK_SIZE, _MAX_BLOCK_SIZE = 16, 512

type QueryTerms = np.ndarray | TermTexts  # node indices, or new terms


class CandidateSet(NamedTuple):
    nodes: np.ndarray  # queries × CANDIDATE_COUNT, padded with −1
    features: np.ndarray  # queries × CANDIDATE_COUNT × features
    feature_names: list[str]


class CandidateGenerator:
    """`without` lists the signals to omit, by their names in settings.SIGNALS."""

    def __init__(
        self,
        graph: Graph,
        texts: TermTexts | None,
        lexicon: Lexicon | None,
        gaussians: Mapping[str, ParentChildEmbedding],
        without: Collection[str],
    ) -> None:
        self._texts, self._lexicon, self._node_count = texts, lexicon, len(graph)
        links = self.links = inputs.build_link_matrices(graph)
        index = self.index = inputs.NameIndex(lexicon) if lexicon else None
        self.analogies = self.mentions = None
        self._signals: list[inputs.Signal] = [DegreeSignal(links)]
        if "links" not in without:
            self._signals.append(PathSignal(links))
        self._signals += [GaussianSignal(label, links, x) for label, x in gaussians.items()]
        if index and "likeness" not in without:
            self._signals.append(OverlapSignal(links, index))
        if index and "votes" not in without:
            self._signals.append(VoteSignal(links, index))
        if index and "analogy" not in without:
            self.analogies = AnalogySignal(graph, links, index.phrases)
            self._signals.append(self.analogies)
        if texts and any(texts.definitions):
            self.mentions = MentionSignal(links, texts)
            self._signals += [DefinitionSignal(links, texts), self.mentions]
        if texts and texts.vectors is not None:
            self._signals.append(SentenceSignal(links, texts.vectors))

    def split_blocks(self, query_count: int) -> list[slice]:
        """Each query is scored against every node, so memory limits the size of a block."""
        size = np.clip(_SCORES_PER_BLOCK // self._node_count, _MIN_BLOCK_SIZE, _MAX_BLOCK_SIZE)
        return [slice(start, start + size) for start in range(0, query_count, size)]

    def build_queries(self, terms: QueryTerms) -> inputs.QueryBlock:
        nodes = terms if isinstance(terms, np.ndarray) else None
        empty = csr_array((len(terms), self._node_count), dtype=np.float32)
        links = inputs.LinkMatrices(*(empty if nodes is None else x[nodes] for x in self.links))
        names = texts = None
        if self._texts and self._lexicon and self.index:
            if isinstance(terms, TermTexts):
                texts, phrases = terms, self._lexicon.encode_names(terms.names)
            else:
                texts, phrases = self._texts[terms], self.index.phrases.select_rows(terms)
            names = self.index.match_names(phrases, links)
        excluded = links.identity + links.ancestors + links.descendants
        return inputs.QueryBlock(nodes, links, excluded, names, texts)

    def generate_candidates(self, queries: inputs.QueryBlock) -> CandidateSet:
        proposals = [x for signal in self._signals for x in signal.propose(queries)]
        nodes = _fuse_rankings([x for part in proposals for x in part.scores], queries.excluded)
        by_name: inputs.FeatureMap = {}
        for proposal in proposals:
            by_name |= proposal.compute_features(CandidatePairs(nodes.clip(0)))
        features = np.array([np.broadcast_to(x, nodes.shape) for x in by_name.values()], np.float32)
        features *= nodes >= 0
        return CandidateSet(nodes, features.transpose(1, 2, 0), list(by_name))


def _fuse_rankings(scores: list[csr_array | np.ndarray], excluded: csr_array) -> np.ndarray:
    """Select each query's candidates by reciprocal rank fusion."""
    rankings = [select_top(matrix, _RANKING_LENGTH, excluded) for matrix in scores]
    entries = [(1 / (_FUSION_OFFSET + _get_ranks(x)), *x.tocoo().coords) for x in rankings]
    # The first ranking is by the number of children. A low weight makes it fill only free slots.
    entries[0] = (entries[0][0] / 4, *entries[0][1:])
    weights, rows, nodes = map(np.concatenate, zip(*entries, strict=True))
    top = select_top(csr_array((weights, (rows, nodes)), excluded.shape), CANDIDATE_COUNT, excluded)
    candidates = np.full((excluded.shape[0], CANDIDATE_COUNT), -1, np.int32)
    candidates[expand_row_indices(top), _get_ranks(top)] = top.indices
    return candidates


def _get_ranks(matrix: csr_array) -> np.ndarray:
    """Return each stored entry's position within its row."""
    return np.arange(matrix.nnz) - np.repeat(matrix.indptr[:-1], np.diff(matrix.indptr))
