import tracemalloc

import numpy as np
import pytest
from helpers import make_random_dag
from scipy import stats

from ggn import GgnError
from ggn.benchmark.tasks.prediction.queries import find_missing_edges
from ggn.embeddings.metrics.intervals import estimate_calibration_error, estimate_means
from ggn.embeddings.metrics.ranks import RankingQueries, build_boolean_matrix, compute_ranks
from ggn.ontology.holdout import remove_random_parents

FULL_GRAPH = make_random_dag(300, 0, roots=2)
TRAINING_GRAPH = remove_random_parents(FULL_GRAPH, 0)
QUERIES = find_missing_edges(TRAINING_GRAPH, FULL_GRAPH)


@pytest.mark.parametrize("seed", range(3))
def test_against_scipy_with_ties_and_unranked_candidates(tmp_path, seed):
    scores = np.random.default_rng(seed).choice([-np.inf, 0, 1, 2.5], QUERIES.positives.shape)
    excluded = QUERIES.excluded.toarray()
    expected = [
        stats.rankdata(-np.r_[scores[row, column], scores[row, ~excluded[row]]])[0]
        for row, column in zip(*QUERIES.positives.nonzero(), strict=True)
    ]
    QUERIES.save(tmp_path / "q.npz")
    assert (
        compute_ranks(RankingQueries.load(tmp_path / "q.npz"), scores.__getitem__).tolist()
        == expected
    )


def test_constant_scorer_gets_expected_random_rank():
    negative_counts = (len(TRAINING_GRAPH) - QUERIES.excluded.sum(1))[
        QUERIES.positives.nonzero()[0]
    ]
    constant = compute_ranks(QUERIES, np.zeros(QUERIES.positives.shape).__getitem__)
    assert len(constant) > 10 and constant.tolist() == (1 + negative_counts / 2).tolist()
    noise = np.random.default_rng(0).random((100, *QUERIES.positives.shape))
    random_ranks = [compute_ranks(QUERIES, scores.__getitem__) for scores in noise]
    assert constant.mean() == pytest.approx(np.mean(random_ranks), rel=0.03)


def test_nan_scores_are_rejected():
    with pytest.raises(GgnError, match="not numbers"):
        compute_ranks(QUERIES, np.full(QUERIES.positives.shape, np.nan).__getitem__)


def test_memory_is_subquadratic():
    n, nodes = 12_000, np.arange(12_000)
    positives = build_boolean_matrix(nodes, nodes[::-1], (n, n))
    tracemalloc.start()
    compute_ranks(
        RankingQueries(nodes, nodes, nodes, positives, positives, "", None),
        lambda block: np.zeros((block.stop - block.start, n), np.float32),
    )
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < n * n


def test_intervals_match_scipy_over_queries():
    rng = np.random.default_rng(0)
    by_query = rng.random(150) + np.array([[0.0], [0.01]]) + rng.normal(0, 0.01, (2, 150))
    # Five edges of one query count as one sample.
    first, second = estimate_means(np.repeat(by_query, 5, axis=1), np.repeat(np.arange(150), 5))
    for actual, values in ((first, by_query[0]), (second - first, by_query[1] - by_query[0])):
        expected = stats.bootstrap([values], np.mean, method="percentile", random_state=0)
        assert actual.bounds == pytest.approx(
            expected.confidence_interval, abs=expected.standard_error / 4
        )
    assert (second - first).bounds[0] > 0 and second.bounds[0] < first.mean


def test_calibration_error():
    probabilities, is_positive = np.array([0.05, 0.05, 0.95, 1.0]), np.array([0, 1, 1, 1])
    expected = (abs(0.05 - 0.5) + abs(0.975 - 1)) / 2
    assert estimate_calibration_error(
        probabilities, is_positive, np.arange(4)
    ).mean == pytest.approx(expected)
