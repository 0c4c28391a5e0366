import math

import numpy as np
import pandas as pd
import pytest
import torch
from helpers import (
    ROOT,
    compute_dense_energies,
    compute_dense_losses,
    make_chain,
    make_random_dag,
    make_random_parameters,
)
from scipy import stats
from sklearn import metrics

import ggn
from ggn.embeddings.metrics import reconstruction
from ggn.embeddings.metrics.statistics import (
    compute_auroc,
    compute_average_precision,
    compute_davies_bouldin,
)
from ggn.embeddings.metrics.unrelated import sample_unrelated_pairs
from ggn.gaussians.settings import build_settings


def compute_expected_measures(scores, sign, lengths):
    up = lengths > 0
    others = ~np.eye(len(up), dtype=bool)
    groups = {"ancestors": scores[up], "descendants": scores.T[up]}
    groups["rest"] = scores[others & ~up & ~up.T]

    def compute_index(first, second):
        labels = np.repeat([0, 1], [len(groups[first]), len(groups[second])])
        return metrics.davies_bouldin_score(
            np.append(groups[first], groups[second])[:, None], labels
        )

    signed_scores = sign * scores
    precisions = [
        metrics.average_precision_score(up[i, others[i]], signed_scores[i, others[i]])
        for i in np.flatnonzero(up.any(1))
    ]
    return {
        "pearson_ancestors": stats.pearsonr(groups["ancestors"], lengths[up])[0],
        "pearson_descendants": stats.pearsonr(groups["descendants"], lengths[up])[0],
        "db_ancestors_descendants": compute_index("ancestors", "descendants") or math.inf,
        "db_ancestors_rest": compute_index("ancestors", "rest"),
        "db_descendants_rest": compute_index("descendants", "rest"),
        "auroc_ancestors_rest": metrics.roc_auc_score(
            up[others & ~up.T], signed_scores[others & ~up.T]
        ),
        "map": np.mean(precisions),
    }


@pytest.mark.parametrize("seed", range(4))
def test_gaussians_against_scikit_learn_and_dense_loss(seed):
    graph = make_random_dag(40, seed, roots=1 + seed % 2, isolated=seed // 2)
    parameters, lengths = (
        make_random_parameters(len(graph), 4, seed, seed),
        graph.path_lengths.toarray(),
    )
    energy = compute_dense_energies(
        *(torch.tensor(part, dtype=torch.float64) for part in parameters)
    )
    expected = compute_expected_measures(energy.numpy(), -1, lengths)
    expected["loss"] = compute_dense_losses(graph, build_settings(len(graph)), energy).mean().item()
    shuffle = np.random.default_rng(0).permutation(len(graph))  # matched by id, not by row
    model = ggn.GaussianEmbedding(graph.ids[shuffle], *parameters.take(shuffle))
    entropy = model.entropy()[np.argsort(shuffle)]
    expected["pearson_depth"] = stats.pearsonr(entropy, (lengths > 0).sum(1))[0]
    actual = ggn.evaluate(graph, model)
    assert {name: actual[name] for name in expected} == pytest.approx(expected, rel=1e-6)


def test_vectors_with_many_ties():
    graph = make_random_dag(40, 0)
    vectors = np.vstack([np.eye(3), -np.eye(3), np.zeros(3)])[np.arange(40) % 7]
    expected = compute_expected_measures(vectors @ vectors.T, 1, graph.path_lengths.toarray())
    actual = ggn.evaluate(graph, ggn.VectorEmbedding(graph.ids, vectors))
    assert {name: actual[name] for name in expected} == pytest.approx(expected)
    assert math.isnan(actual["loss"]) and actual["db_ancestors_descendants"] == math.inf


def test_davies_bouldin():
    assert compute_davies_bouldin(np.array([0, 2]), np.array([4, 8])) == pytest.approx(0.6)
    assert compute_davies_bouldin(np.array([0, 2]), np.array([1, 1])) == math.inf


@pytest.mark.parametrize("positives", [1, 20, 64, 65, 400])
@pytest.mark.parametrize("shift", [0, 4])
def test_average_precision_and_auroc_with_ties(positives, shift):
    truth = np.arange(1003) < positives
    scores = (np.random.default_rng(positives).normal(size=1003) + shift * truth).round(1)
    groups = scores[truth], scores[~truth]
    expected = metrics.average_precision_score(truth, scores), metrics.roc_auc_score(truth, scores)
    assert (compute_average_precision(*groups), compute_auroc(*groups)) == pytest.approx(
        expected, rel=1e-12
    )


def test_nan_positive_gives_nan_average_precision():
    assert math.isnan(compute_average_precision(np.array([1, np.nan]), np.zeros(5)))
    assert compute_average_precision(np.ones(1), np.array([np.nan, 1, 0])) == 0.5


def test_the_rest_sample_is_uniform_over_unrelated_pairs():
    graph = make_random_dag(12, 0)
    related = graph.path_lengths.toarray() + graph.path_lengths.T.toarray() + np.eye(12) > 0
    counts = np.zeros((12, 12))
    for seed in range(400):
        counts[sample_unrelated_pairs(graph, 10, seed)] += 1
    assert not counts[related].any() and stats.chisquare(counts[~related]).pvalue > 0.001
    assert len(sample_unrelated_pairs(make_chain(50), 10, 0)[0]) == 0


def test_large_graph_is_sampled_with_warning(monkeypatch, caplog):
    graph = make_random_dag(1500, 0)
    model = ggn.train(graph, epochs=150)
    exact = ggn.evaluate(graph, model)
    monkeypatch.setattr(reconstruction, "MAX_EXACT_NODES", 1000)
    monkeypatch.setattr(reconstruction, "DEFAULT_SAMPLE_SIZE", 600)
    sampled = ggn.evaluate(graph, model)
    assert (exact["sampled_nodes"], sampled["sampled_nodes"]) == (0, 600)
    assert "estimated from 600 of the 1500" in caplog.text
    for name in ("loss", "map"):
        assert 0 < abs(sampled[name] / exact[name] - 1) < 0.05


def test_missing_and_unknown_ids_are_counted_and_named(caplog):
    graph, ids = make_chain(5), ["000000", "000001", "000002", "other"]
    gaussians = ggn.GaussianEmbedding(ids, *make_random_parameters(4, 2, 0))
    for model in (gaussians, ggn.VectorEmbedding(ids, np.eye(4))):
        with pytest.raises(ggn.GgnError, match=r"lacks 2 .*000003, 000004.*1 id .*\(other\)"):
            ggn.evaluate(graph, model)
    ggn.evaluate(make_chain(3), ggn.VectorEmbedding(ids, np.eye(4)))
    assert "(other)" in caplog.text


@pytest.mark.parametrize(
    "name", ["cc_Diagonal", *(f"cc_LowRank{rank}" for rank in range(1, 5)), "bp_LowRank3"]
)
def test_the_authors_embeddings(data, name):
    graph, method = name.lower().replace("lowrank", "rank").split("_")
    table = pd.read_csv(ROOT / "ggn/benchmark/report/data/authors_embeddings.csv")
    rows = table[(table["graph"] == graph) & (table["method"] == method)]
    directory = data / "ggn-authors"
    actual = ggn.evaluate(directory / f"graphs/{graph}!spmat.npz", directory / "embeddings" / name)
    assert len(rows) == 9
    for measure, value in zip(rows["measure"], rows["value"], strict=True):
        assert actual[measure] == pytest.approx(value, abs=0.02 if "rest" in measure else 1e-4)
