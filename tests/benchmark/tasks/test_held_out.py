import numpy as np
import pytest
from helpers import get_edge_set, make_chain, make_random_dag
from scipy.stats import rankdata

from ggn.baselines.similarity_formulas import FormulaScorer
from ggn.benchmark.tasks.prediction.queries import find_missing_edges
from ggn.benchmark.tasks.prediction.query_scorer import create_query_scorer
from ggn.embeddings.metrics.ranks import compute_ranks, summarise_ranks
from ggn.ontology.holdout import remove_random_parents


def rank_hidden_parents(full, reduced, scorer):
    queries = find_missing_edges(reduced, full)
    return summarise_ranks(
        queries, compute_ranks(queries, create_query_scorer(scorer, reduced, queries))
    )


@pytest.mark.parametrize("seed", range(3))
def test_against_dense_ranks(seed):
    full = make_random_dag(200, seed, roots=2, isolated=1)
    reduced = remove_random_parents(full, seed)
    before, after = (np.diff(graph.adjacency.indptr) for graph in (full, reduced))
    assert get_edge_set(reduced) < get_edge_set(full) and ((before > 0) == (after > 0)).all()
    assert (before - after).sum() == np.ceil(before[before > 1].sum() / 10)

    scorer, ranks, aurocs = FormulaScorer(reduced, "wang"), [], []
    scores, ancestors = scorer.score_rows(np.arange(len(full))), full.path_lengths.toarray() > 0
    for child, parent in zip(*full.adjacency.nonzero(), strict=True):
        if not reduced.path_lengths[child, parent]:
            negatives = np.delete(scores[child], [child, *np.flatnonzero(ancestors[child])])
            ranks.append(rankdata(-np.r_[scores[child, parent], negatives])[0])
            aurocs.append(np.mean((np.sign(scores[child, parent] - negatives) + 1) / 2))
    actual = rank_hidden_parents(full, reduced, scorer)
    assert actual["lost_parents"] == len(ranks) > 5 and actual["median_rank"] == np.median(ranks)
    assert actual["mean_reciprocal_rank"] == pytest.approx(np.mean(1 / np.array(ranks)))
    assert actual["hits_at_10"] == np.mean(np.array(ranks) <= 10)
    assert actual["auroc_lost_parents"] == pytest.approx(np.mean(aurocs))


def test_a_tree_has_nothing_to_hold_out():
    tree = make_chain(5)
    actual = rank_hidden_parents(tree, remove_random_parents(tree, 0), FormulaScorer(tree, "wang"))
    assert actual["lost_parents"] == 0 and np.isnan(actual["median_rank"])
