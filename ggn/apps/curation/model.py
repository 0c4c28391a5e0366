"""The fitted model: likely parents for a graph's nodes and for new terms, with probabilities."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from ggn.apps.curation.candidates import CandidateGenerator, QueryTerms
from ggn.apps.curation.encoder import SentenceEncoder
from ggn.apps.curation.features.queries import QueryBlock
from ggn.apps.curation.ranker import MIN_CASES, QUERY_TYPES, Ranker
from ggn.apps.curation.texts import TermTexts
from ggn.core.errors import GgnError
from ggn.core.io.archive import Archive, write_arrays
from ggn.core.io.files import StrPath
from ggn.embeddings.scorer import score_pairs_by_rows
from ggn.gaussians.parameters import Parameters
from ggn.gaussians.parents.model import NameEncoder, ParentChildEmbedding
from ggn.ontology.graph import Graph
from ggn.ontology.lexicon import Lexicon
from ggn.ontology.validation import validate_ids, validate_same_nodes

_GAUSSIAN_ARRAYS = ("mean", "diag", "child_mean", "child_diag")


class ParentRanking(NamedTuple):
    """Queries × candidates, in descending order of probability."""

    parents: np.ndarray  # padded with −1
    probabilities: np.ndarray


@dataclass(eq=False, repr=False)
class Suggester:
    """It is also its Scorer. A score is a probability, or 0 for a node that no signal proposes."""

    graph: Graph
    texts: TermTexts | None
    lexicon: Lexicon | None
    gaussians: Mapping[str, ParentChildEmbedding]
    ranker: Ranker
    meta: dict[str, Any]
    new_term_ranker: Ranker | None = None

    higher_is_closer, ranks_parents, symmetric = True, True, False

    def __post_init__(self) -> None:
        self.ids = self.graph.ids

    @cached_property
    def signals(self) -> CandidateGenerator:
        without = self.meta["without"]
        return CandidateGenerator(self.graph, self.texts, self.lexicon, self.gaussians, without)

    def prepare_terms(
        self, terms: TermTexts, encoder: SentenceEncoder | None = None, threads: int = 1
    ) -> TermTexts:
        """Give new `terms` the same inputs as the graph's. `encoder` defaults to the fit's."""
        if not (self.texts and any(self.texts.definitions)):
            terms = TermTexts.from_lists(terms.names)
        if "encoder" not in self.meta:
            return terms
        encoder = encoder or SentenceEncoder(self.meta["encoder"]["source"])
        if encoder.checksum != self.meta["encoder"]["checksum"]:
            raise GgnError(f"{encoder.source} has changed since the model was fitted; fit it again")
        return terms.add_vectors(encoder, threads)

    def rank_parents(self, queries: QueryBlock, query_type: str) -> ParentRanking:
        nodes, features, feature_names = self.signals.generate_candidates(queries)
        if feature_names != self.meta["features"]:
            raise GgnError("the model was fitted with other signals; fit it again")
        ranker = (self.new_term_ranker if query_type == "new" else None) or self.ranker
        scores = ranker.compute_scores(features, nodes >= 0)
        order = np.argsort(-scores, axis=1, kind="stable")
        parents, scores = np.take_along_axis(nodes, order, 1), np.take_along_axis(scores, order, 1)
        probabilities = ranker.compute_probabilities(scores, query_type)
        return ParentRanking(parents, probabilities * (parents >= 0))

    def score(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        return score_pairs_by_rows(self, first, second, len(self.ids))

    def score_rows(self, nodes: np.ndarray) -> np.ndarray:
        return self._score_terms(np.asarray(nodes), "lacking")

    def score_names(self, names: Sequence[str]) -> np.ndarray:
        if not self.lexicon or not len(names):
            return np.zeros((len(names), len(self.ids)))
        return self._score_terms(self.prepare_terms(TermTexts.from_lists(names)), "new")

    def to_probabilities(self, scores: np.ndarray) -> np.ndarray:
        return scores

    def _score_terms(self, terms: QueryTerms, query_type: str) -> np.ndarray:
        scores = np.zeros((len(terms), len(self.ids) + 1))  # the last column absorbs the padding
        for block in self.signals.split_blocks(len(terms)):
            ranking = self.rank_parents(self.signals.build_queries(terms[block]), query_type)
            np.put_along_axis(scores[block], ranking.parents, ranking.probabilities, 1)
        return scores[:, :-1]

    def save(self, path: StrPath) -> None:
        arrays = {"ids": self.ids, "links": self.graph.adjacency.nonzero()}
        for prefix, ranker in (("", self.ranker), ("new_", self.new_term_ranker)):
            if ranker:
                arrays |= {f"{prefix}ranker_{name}": x for name, x in ranker.weights.items()}
                arrays[f"{prefix}calibration"] = ranker.calibration
        arrays["cases"] = self.ranker.case_counts
        arrays |= self.texts.to_arrays("texts") if self.texts else {}
        for label, model in self.gaussians.items():
            parts = *model.parameters[:2], *model.child_parameters[:2]
            arrays |= zip([f"{label}_{name}" for name in _GAUSSIAN_ARRAYS], parts, strict=True)
            if model.encoder:
                arrays[f"{label}_encoder"] = model.encoder.weights
        contents = {"gaussians": list(self.gaussians), "weights": list(self.ranker.weights)}
        write_arrays(path, arrays, {**self.meta, **contents, "kind": "suggester"}, compress=False)

    @classmethod
    def from_archive(cls, archive: Archive) -> Suggester:
        meta, ids = archive.read_meta(), archive["ids"]
        if not {"gaussians", "weights", "features", "without"} <= meta.keys():
            raise GgnError("'meta' does not describe a model of `ggn suggest`")
        graph = Graph(validate_ids(ids, len(ids)), *archive["links"])
        texts = TermTexts.from_archive(archive, "texts") if "texts" in archive else None
        lexicon, gaussians = Lexicon(texts.names) if texts else None, {}
        for label in meta["gaussians"]:
            mean, diag, *child = (archive[f"{label}_{name}"] for name in _GAUSSIAN_ARRAYS)
            model = gaussians[label] = ParentChildEmbedding(ids, mean, diag)
            model.child_parameters = Parameters._make([*child, model.factor])
            if lexicon and f"{label}_encoder" in archive:
                model.encoder = NameEncoder(lexicon.names, archive[f"{label}_encoder"], lexicon)
        case_counts, offset = archive.get("cases"), np.zeros((len(QUERY_TYPES), 4))
        if case_counts is None:  # files of 0.2.0 have no cap, and omit an intercept
            case_counts = np.full(len(QUERY_TYPES), MIN_CASES)
            offset[QUERY_TYPES.index("lacking"), -1] = 0.17

        def read_ranker(prefix: str) -> Ranker:
            weights = {name: archive[f"{prefix}ranker_{name}"] for name in meta["weights"]}
            return Ranker(weights, archive[f"{prefix}calibration"] + offset, case_counts)

        new_term_ranker = read_ranker("new_") if "new_calibration" in archive else None
        return cls(graph, texts, lexicon, gaussians, read_ranker(""), meta, new_term_ranker)

    def scorer(self, graph: Graph) -> Suggester:
        validate_same_nodes(graph, self.ids)
        return self

    def count_parameters_per_node(self) -> int:
        return 0
