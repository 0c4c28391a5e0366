"""Creating the scorer of a measure from loaded annotations."""

from functools import partial
from typing import NamedTuple, Protocol

import numpy as np

from ggn.apps.annotations.matrix import AnnotationMatrix
from ggn.apps.genes.namespaces import split_by_namespace
from ggn.apps.genes.options import GeneMeasure
from ggn.apps.genes.profiles import ProfileScorer, SimGicScorer
from ggn.apps.genes.term_matching import NamespaceScorer, TermMatchScorer
from ggn.apps.genes.term_measures import create_term_scorer
from ggn.gaussians.cache import get_cached_embedding


class GeneScorer(Protocol):
    """Genes are rows of the annotation matrix. A pair without a shared namespace scores NaN."""

    def score_pairs(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        """Return one score for each pair `(first[k], second[k])`."""

    def score_all_pairs(self, genes: np.ndarray) -> np.ndarray:
        """Return the symmetric float32 matrix of the scores of `genes`."""

    def score_query(self, query: int, gene_count: int) -> np.ndarray:
        """Score the row `query` against the first `gene_count` rows."""


class GeneMeasures:
    """All measures on one `matrix`. `device` and `progress` apply to those that train a model."""

    def __init__(
        self,
        matrix: AnnotationMatrix,
        threads: int = 1,
        device: str = "cpu",
        progress: bool = False,
    ) -> None:
        self.matrix, self.namespaces = matrix, list(split_by_namespace(matrix))
        self._threads = threads
        self._train = partial(
            get_cached_embedding, device=device, threads=threads, progress=progress
        )

    def create_scorer(self, measure: GeneMeasure) -> GeneScorer:
        if measure.name == "simgic":
            return SimGicScorer(self.namespaces, measure.ic)
        if measure.name == "profile":
            return ProfileScorer(self.namespaces)
        if measure.name == "blend":
            resnik = self.create_match_scorer(GeneMeasure("resnik"))
            return BlendScorer(ProfileScorer(self.namespaces), resnik)
        return self.create_match_scorer(measure)

    def create_match_scorer(self, measure: GeneMeasure) -> TermMatchScorer:
        scorers = []
        for space in self.namespaces:
            score_rows, terms = create_term_scorer(space, measure, self._train), space.used_terms
            scorers.append(NamespaceScorer(space.links[:, terms], score_rows, space.terms[terms]))
        return TermMatchScorer(scorers, measure.combine, not measure.uses_rarity, self._threads)


class BlendScorer(NamedTuple):
    """The weighted mean of the profile score and Resnik's best-match average."""

    profile: ProfileScorer
    best_match: TermMatchScorer

    def score_pairs(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        return self._combine_scores(*(scorer.score_pairs(first, second) for scorer in self))

    def score_query(self, query: int, gene_count: int) -> np.ndarray:
        return self._combine_scores(*(scorer.score_query(query, gene_count) for scorer in self))

    def score_all_pairs(self, genes: np.ndarray) -> np.ndarray:
        """In place, as the matrix of a genome takes gigabytes."""
        weight = 1 - self.profile.settings.best_match
        return self.profile.score_all_pairs(genes, self.best_match.score_all_pairs(genes), weight)

    def _combine_scores(self, profile: np.ndarray, best_match: np.ndarray) -> np.ndarray:
        weight = self.profile.settings.best_match
        return (1 - weight) * profile + weight * best_match
