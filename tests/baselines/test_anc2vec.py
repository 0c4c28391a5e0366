"""anc2vec and neigh2vec against their definition, and against a dense network in torch.nn."""

import numpy as np
import pytest
import torch
from helpers import DEVICES, make_random_dag
from scipy.stats import chisquare

import ggn
from ggn.baselines.anc2vec import SoftmaxNetwork, sample_class_ranges
from ggn.ontology.information_content import compute_ancestor_steps
from ggn.ontology.sparse import build_float_adjacency

G6 = ggn.Graph.from_edges([(1, 0), (2, 0), (3, 1), (4, 1), (4, 2), (5, 4)])


def create_network(weights, targets, sample_size, device="cpu"):
    return SoftmaxNetwork(weights, targets, sample_size, np.random.default_rng(0), device)


@pytest.mark.parametrize(
    ("targets", "minimum"),
    [(compute_ancestor_steps(G6), 1.228800), (build_float_adjacency(G6, directed=False), 0.797797)],
)
def test_loss_decreases_from_uniform_prediction_to_minimum(targets, minimum):
    weights = np.zeros((3, 6, 200))
    weights[0] = np.random.default_rng(0).uniform(-0.17, 0.17, (6, 200))
    network = create_network(weights, targets, 0)
    losses = [network.run_epoch(np.arange(1, 6)) for _ in range(400)]
    assert losses[0] == pytest.approx(2 * np.log(6), abs=2e-6)
    assert minimum < losses[-1] < minimum + 0.01


def test_sampled_softmax_estimates_full_softmax():
    targets = compute_ancestor_steps(make_random_dag(400, 0))
    weights = np.random.default_rng(0).uniform(-0.12, 0.12, (3, 400, 20))
    full, sampled = (create_network(weights, targets, k).run_epoch(np.arange(8)) for k in (0, 40))
    assert sampled == pytest.approx(full, abs=0.01)


@pytest.mark.parametrize("sample_size", [1, 5])
def test_class_ranges_sample_negatives_uniformly(sample_size):
    positives, rng, counts = np.array([0, 7, 8, 30, 59]), np.random.default_rng(0), np.zeros(60)
    for _ in range(1000):
        classes = np.r_[*sample_class_ranges(positives, 60, sample_size, rng)]
        assert len(set(classes)) == len(classes)
        assert len(np.setdiff1d(classes, positives)) == sample_size
        counts[classes] += 1
    assert chisquare(np.delete(counts, positives)).pvalue > 0.001


@pytest.mark.parametrize("device", DEVICES)
def test_full_softmax_steps_match_dense_network(monkeypatch, device):
    monkeypatch.setattr("ggn.baselines.anc2vec._BATCH_SIZE", 8)
    targets, rng = compute_ancestor_steps(make_random_dag(30, 0)), np.random.default_rng(0)
    weights = rng.uniform(-0.3, 0.3, (3, 30, 7))
    network = create_network(weights, targets, 0, device)
    tables = torch.tensor(weights, requires_grad=True)
    biases = torch.zeros(2, 1, 30, dtype=torch.float64, requires_grad=True)
    optimizer = torch.optim.Adam([tables, biases], 1e-3)
    for examples in rng.permuted(np.tile(np.arange(30), (5, 1)), axis=1):
        network.run_epoch(examples)
        for batch in np.split(examples, [8, 16, 24]):
            node_logs, target_logs = (tables[0, batch] @ tables[1:].mT + biases).log_softmax(2)
            node_loss = -node_logs[range(len(batch)), batch].mean()
            optimizer.zero_grad()
            (node_loss - target_logs[targets[batch].toarray() > 0].mean()).backward()
            optimizer.step()
    np.testing.assert_allclose(network.copy_vectors(), tables[0].detach(), atol=1e-5)
