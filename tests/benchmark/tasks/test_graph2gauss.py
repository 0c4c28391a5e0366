"""The poster's task, and that no held-out data reaches a fit."""

from dataclasses import replace

import numpy as np
import pytest
from helpers import make_citation_network, write_citation_network
from scipy import sparse
from scipy.sparse import csgraph
from sklearn.metrics import roc_auc_score
from workflow_helpers import run_poster_experiment

import ggn
from ggn.benchmark.tasks.graph2gauss.prepare import split_network
from ggn.benchmark.tasks.graph2gauss.score import count_low_variances, count_nearby_classes
from ggn.graph2gauss import poster
from ggn.graph2gauss.splits import EdgeExamples, create_split_rng, hold_out_nodes

NETWORK = make_citation_network()


def to_pair_set(pairs):
    return set(zip(*np.asarray(pairs).tolist(), strict=True))


@pytest.mark.parametrize("split", ["links-0", "share-30-1"])
def test_the_training_set_has_no_test_edge_and_no_label(split):
    data, test = split_network(NETWORK, split)
    parts = [
        to_pair_set(x) for x in (data.network.edges.nonzero(), data.validation.edges, test.edges)
    ]
    assert set().union(*parts) == to_pair_set(NETWORK.edges.nonzero())
    assert sum(map(len, parts)) == NETWORK.edges.nnz and to_pair_set(data.known) == parts[0]
    assert data.network.labels is None
    assert data.queries.T.tolist() == sorted(
        np.hstack(test).T.tolist(), key=lambda pair: pair[::-1]
    )


@pytest.mark.parametrize("inputs", ["attributes", "one-hot", "adjacency"])
def test_validation_edges_only_choose_the_step(inputs):
    data = split_network(NETWORK, "links-0")[0]._replace(steps=8)
    swapped = data._replace(validation=EdgeExamples(*data.validation[::-1]))
    unsplit = data._replace(network=NETWORK)
    means = [
        poster.fit_encoder(x, 0, "cpu", 8, inputs, 4).embedding.mean
        for x in (data, swapped, unsplit)
    ]
    assert (means[0] == means[1]).all() and (means[0] != means[2]).any()


def test_no_hidden_node_reaches_the_training_file(tmp_path):
    visible, _ = hold_out_nodes(NETWORK.edges, 0.25, create_split_rng(0))
    hidden = ~np.isin(np.arange(len(NETWORK.ids)), visible)
    changed = sparse.csr_array(NETWORK.attributes * np.float32(1 + 9 * hidden)[:, None])
    for name, network in (("a", NETWORK), ("b", replace(NETWORK, attributes=changed))):
        data, _ = split_network(network, "hidden-25-0")
        data.save(tmp_path / name)
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes()
    assert (data.network.attributes != NETWORK.attributes[visible]).nnz == 0
    training_edges = to_pair_set(
        visible[np.hstack([data.network.edges.nonzero(), data.validation.edges])]
    )
    assert training_edges == to_pair_set(visible[data.known])
    assert training_edges == {
        p for p in to_pair_set(NETWORK.edges.nonzero()) if not hidden[list(p)].any()
    }


def test_links_against_scikit_learn(tmp_path):
    write_citation_network(NETWORK, tmp_path / "g.npz")
    record = run_poster_experiment(tmp_path, "g", tmp_path / "g.npz", "size-4", 10)
    model, test = (
        ggn.load(tmp_path / "models/g+links-0/poster+4/seed0.npz"),
        split_network(NETWORK, "links-0")[1],
    )
    sources, targets = np.hstack(test).astype(str)
    labels = np.arange(len(sources)) < test.edges.shape[1]
    assert record["auc"] == pytest.approx(roc_auc_score(labels, -model.kl(targets, sources)))


def test_the_trace_of_a_run_agrees_with_its_model(tmp_path):
    write_citation_network(NETWORK, tmp_path / "g.npz")
    traced, untraced = (
        run_poster_experiment(tmp_path, "g", tmp_path / "g.npz", name, 10)
        for name in ("sampling-anchored", "size-64")
    )
    assert traced["auc"][np.argmax(traced["validation"])] == pytest.approx(untraced["auc"])


def test_class_and_variance_counts():
    near = csgraph.shortest_path(NETWORK.edges, directed=False) <= 2
    expected = [len(set(NETWORK.labels[row])) for row in near]
    assert count_nearby_classes(NETWORK.edges, NETWORK.labels, 2).tolist() == expected
    assert count_low_variances(np.array([50, 1, 2, 90, 1.5, 200])) == 3


def test_cora_ml(tmp_path, data):
    path = data / "citation/cora_ml.npz"
    assert run_poster_experiment(tmp_path, "cora_ml", path, "size-64", 60, seed=3)["auc"] > 0.95
    assert run_poster_experiment(tmp_path, "cora_ml", path, "inductive-10", 60)["auc"] > 0.87
