"""Scoring the selected genes or pairs, as similarities or as distances."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np

from ggn.apps.genes.explain import (
    compute_percentiles,
    format_matched_terms,
    sample_reference_scores,
)
from ggn.apps.genes.inputs import GeneSelection
from ggn.apps.genes.measures import GeneMeasures
from ggn.apps.genes.options import COMBINATIONS, MEASURES, GeneMeasure
from ggn.apps.genes.result import GeneScores
from ggn.core.errors import GgnError
from ggn.core.io.files import StrPath
from ggn.core.io.outputs import validate_table_size
from ggn.core.limits import MAX_EXPLAINED_PAIRS, MAX_GENES_IN_SQUARE
from ggn.core.validation import validate_choice, validate_device, validate_threads

_SIZE_HINT = "list the pairs or the genes that you need"


@dataclass(frozen=True)
class GeneComparison:
    """The scoring options of `gene_similarity`, validated before the annotations are read."""

    measure: GeneMeasure
    distance: bool
    explain: bool
    device: str
    threads: int | None
    progress: bool

    def __post_init__(self) -> None:
        validate_choice("measure", self.measure.name, MEASURES)
        validate_choice("combine", self.measure.combine, COMBINATIONS)
        validate_device(self.device)
        validate_threads(self.threads)

    def score_selection(self, selection: GeneSelection, output: StrPath | None) -> GeneScores:
        """The size of the result is first validated for `output`."""
        matrix, _, labels, rows, pairs, endpoints = selection
        if pairs is None and len(labels) > MAX_GENES_IN_SQUARE:
            raise GgnError(
                f"all pairs are scored for at most {MAX_GENES_IN_SQUARE:,} genes, and there are "
                f"{len(labels):,}; {_SIZE_HINT}"
            )
        pair_count = len(labels) * (len(labels) - 1) // 2 if pairs is None else len(pairs)
        if self.explain and pair_count > MAX_EXPLAINED_PAIRS:
            raise GgnError(f"at most {MAX_EXPLAINED_PAIRS:,} pairs are explained; {_SIZE_HINT}")
        is_square = pairs is None and not self.explain
        shape = (len(labels), len(labels) + 1) if is_square else (pair_count, 3)
        validate_table_size(output, *shape)
        if self.explain and pairs is None:
            pairs = list(combinations(labels, 2))
            endpoints = rows[np.array(np.triu_indices(len(labels), 1))]

        threads = validate_threads(self.threads)
        measures = GeneMeasures(matrix.append_empty_row(), threads, self.device, self.progress)
        scorer, explanations = measures.create_scorer(self.measure), {}
        if endpoints is None:
            scores = scorer.score_all_pairs(rows)
            if self.distance:  # in place, as the matrix of a genome takes gigabytes
                self_scores = scores.diagonal().copy()
                for row, self_score in zip(scores, self_scores, strict=True):
                    row[:] = _compute_distances(row, self_score, self_scores)
                np.fill_diagonal(scores, 0 * self_scores)
        else:
            scores = scorer.score_pairs(*endpoints)
            if self.explain:
                reference = sample_reference_scores(scorer, matrix.has_terms)
                explanations["percentile"] = compute_percentiles(scores, reference).tolist()
                explanations["matched"] = format_matched_terms(measures, scorer, endpoints)
            if self.distance:
                genes, indices = np.unique(endpoints, return_inverse=True)
                self_scores = scorer.score_pairs(genes, genes)[indices.reshape(2, -1)]
                scores = _compute_distances(scores, *self_scores) * np.not_equal(*endpoints)
        summary = matrix.counts | {
            "genes": len(matrix.genes),
            "genes_without_terms": int((~matrix.has_terms).sum()),
            "pairs": scores.size,
            "pairs_without_score": int(np.count_nonzero(np.isnan(scores))),
        }
        kind = "distance" if self.distance else "score"
        return GeneScores(
            labels, pairs, scores, summary, matrix.changes, matrix.source, kind, explanations
        )


def _compute_distances(scores: np.ndarray, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """`first` and `second` are the genes' scores with themselves. NaN stays NaN."""
    return (1 - scores / np.sqrt(first * second).clip(1e-30)).clip(0, 1)
