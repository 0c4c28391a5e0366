"""The columns of `--explain`: a score's percentile, and the terms that matched."""

import numpy as np

from ggn.apps.genes.measures import GeneMeasures, GeneScorer
from ggn.apps.genes.options import GeneMeasure
from ggn.apps.genes.term_matching import TermMatchScorer

_REFERENCE_PAIR_COUNT = 20_000
_MAX_MATCHES = 3


def compute_percentiles(scores: np.ndarray, reference: np.ndarray) -> np.ndarray:
    """Return the percentage of `reference` below each of `scores`. A tie counts half."""
    reference = np.sort(reference[~np.isnan(reference)].round(9))
    rank_sums = sum(np.searchsorted(reference, scores.round(9), x) for x in ("left", "right"))
    return np.where(np.isnan(scores), np.nan, 50 * rank_sums / (len(reference) or np.nan))


def sample_reference_scores(scorer: GeneScorer, has_terms: np.ndarray) -> np.ndarray:
    """Score all pairs of distinct annotated genes or, if there are many, a seeded sample."""
    genes = np.flatnonzero(has_terms)
    if (n := len(genes)) * (n - 1) <= 2 * _REFERENCE_PAIR_COUNT:
        first, second = np.triu_indices(n, 1)
    else:
        rng = np.random.default_rng(0)
        first, offsets = rng.integers([[n], [n - 1]], size=(2, _REFERENCE_PAIR_COUNT))
        second = (first + 1 + offsets) % n
    return scorer.score_pairs(genes[first], genes[second])


def format_matched_terms(
    measures: GeneMeasures, scorer: GeneScorer, endpoints: np.ndarray
) -> list[str]:
    """For each column of `endpoints`, list the first gene's terms with the best matches.

    If `scorer` matches no terms, Resnik's matches are listed.
    """
    if not isinstance(scorer, TermMatchScorer):
        scorer = measures.create_match_scorer(GeneMeasure("resnik"))
    format_term = measures.matrix.resolver.format_term
    pairs, terms, matches, scores = scorer.find_best_matches(*endpoints)
    order = np.lexsort((terms, terms != matches, -scores, pairs))
    ranks = np.arange(len(order)) - np.searchsorted(pairs[order], pairs[order])
    texts: list[list[str]] = [[] for _ in endpoints[0]]
    for k in order[(ranks < _MAX_MATCHES) & (scores[order] > 0)].tolist():
        texts[pairs[k]].append(" ~ ".join(map(format_term, dict.fromkeys([terms[k], matches[k]]))))
    return list(map("; ".join, texts))
