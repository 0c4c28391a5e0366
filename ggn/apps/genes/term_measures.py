"""Every similarity measure of two terms, computed one block of rows at a time."""

from collections.abc import Callable
from functools import partial

import numpy as np

from ggn.apps.genes.namespaces import AnnotatedNamespace, Trainer
from ggn.apps.genes.options import GAUSSIAN_MEASURES, IC_MEASURES, GeneMeasure
from ggn.baselines.similarity_formulas import FormulaScorer
from ggn.core.jit import compile_kernel
from ggn.embeddings.base import BaseEmbedding
from ggn.embeddings.queries import compute_similarity
from ggn.embeddings.scorer import Scorer, SubsetScorer
from ggn.embeddings.vectors import CosineScorer, VectorEmbedding
from ggn.gaussians.embedding import GaussianEmbedding
from ggn.gaussians.energy import EnergyScorer

# Maps term indices to their similarity to all terms. Indices are positions in `used_terms`.
type TermRowScorer = Callable[[np.ndarray], np.ndarray]

# Evenly spaced terms that count as one gene each, so that few genes still give rarity a scale.
BACKGROUND_TERM_COUNT = 200
_TIE_TOLERANCE = 1e-9


def create_term_scorer(
    space: AnnotatedNamespace, measure: GeneMeasure, train: Trainer
) -> TermRowScorer:
    """With rarity, the score of (a, b) is −log of the fraction of genes with a term as close to a
    as b is, scaled to [0, 1]: Resnik's measure, with a ball around a for the common ancestor.
    """
    if not measure.uses_rarity:
        return _create_raw_scorer(space.used_terms, space, measure, train)
    term_count = len(space.terms)
    background = np.linspace(0, term_count - 1, min(term_count, BACKGROUND_TERM_COUNT)).round()
    terms = np.concatenate([space.used_terms, np.setdiff1d(background, space.used_terms)])
    terms, is_background = terms.astype(np.int64), np.isin(terms, background)
    score_raw_rows = _create_raw_scorer(terms, space, measure, train)
    term_genes = space.gene_links[:, terms].T.tocsr()
    population = max(len(np.unique(term_genes.indices)) + int(is_background.sum()), 2)
    rarity_by_count = 1 - np.log(np.arange(population + 1).clip(1)) / np.log(population)
    # The kernel needs only as many gene indices as `rarity_by_count` has entries.
    genes = np.unique(term_genes.indices, return_inverse=True)[1].astype(np.uint32)
    offsets = term_genes.indptr.astype(np.uint32)

    def score_rows(rows: np.ndarray) -> np.ndarray:
        distances = -score_raw_rows(rows)
        order = distances.argsort(1)
        return _convert_to_rarity(distances, order, offsets, genes, is_background, rarity_by_count)

    return score_rows


def _create_raw_scorer(
    terms: np.ndarray, space: AnnotatedNamespace, measure: GeneMeasure, train: Trainer
) -> TermRowScorer:
    if measure.name in GAUSSIAN_MEASURES:
        model, model_rows = space.get_embedding(train)
        scorer = _create_subset_scorer(model, model_rows[terms])
        return partial(_score_embedding_rows, scorer, measure.name, np.arange(len(terms)))
    ic = space.get_ic(measure.ic if measure.name in IC_MEASURES else "intrinsic")
    if measure.name not in ("jc", "rel"):
        formula = FormulaScorer(space.graph, measure.name, terms, ic.values, by_relation=True)
        return formula.score_rows
    resnik, term_ic = FormulaScorer(space.graph, "resnik", terms, ic.values), ic.values[terms]

    def score_rows(rows: np.ndarray) -> np.ndarray:
        shared_ic, ic_sums = resnik.score_rows(rows), term_ic[rows, None] + term_ic
        if measure.name == "jc":
            return (1 - ic_sums + 2 * shared_ic).clip(0, 1).round(12)
        relevance = -np.expm1(-ic.max_value * shared_ic)
        return (relevance * 2 * shared_ic / ic_sums.clip(1e-12)).round(12)

    return score_rows


def _create_subset_scorer(model: BaseEmbedding, rows: np.ndarray) -> Scorer:
    """`SubsetScorer` works for any model, but also scores the rows outside `rows`."""
    if isinstance(model, GaussianEmbedding):
        return EnergyScorer(model.parameters.take(rows))
    if isinstance(model, VectorEmbedding):
        return CosineScorer(model.vectors[rows])
    return SubsetScorer(model.native_scorer, rows)


def _score_embedding_rows(
    scorer: Scorer, measure: str, columns: np.ndarray, rows: np.ndarray
) -> np.ndarray:
    forward = backward = scorer.score_rows(rows)
    if isinstance(scorer, EnergyScorer):
        backward = scorer.score_rows(columns, rows).T
        for block in (forward, backward):
            block[np.arange(len(rows)), rows] = 0  # exactly, without rounding error
    elif not scorer.symmetric:
        backward = scorer.score(np.tile(columns, len(rows)), np.repeat(rows, len(columns)))
        backward = backward.reshape(forward.shape)
    if measure == "kl":
        return compute_similarity(scorer, forward, backward).clip(0)  # a cosine may be negative
    return forward + backward if scorer.higher_is_closer else -(forward + backward)


@compile_kernel
def _convert_to_rarity(
    distances: np.ndarray,
    orders: np.ndarray,
    gene_offsets: np.ndarray,
    genes: np.ndarray,
    is_background: np.ndarray,
    rarity_by_count: np.ndarray,
) -> np.ndarray:
    """Visit each row's terms by distance, counting distinct genes. Overwrites `distances`."""
    last_row_by_gene = np.full(len(rarity_by_count), -1, np.int32)
    for row in range(len(distances)):
        values, order = distances[row], orders[row]
        gene_count = tie_start = 0
        for rank, term in enumerate(order, 1):
            gene_count += is_background[term]
            for slot in range(gene_offsets[term], gene_offsets[term + 1]):
                gene_count += last_row_by_gene[genes[slot]] != row
                last_row_by_gene[genes[slot]] = row
            if rank == len(order) or values[order[rank]] > values[term] + _TIE_TOLERANCE:
                for tied_rank in range(tie_start, rank):
                    values[order[tied_rank]] = rarity_by_count[gene_count]
                tie_start = rank
    return distances
