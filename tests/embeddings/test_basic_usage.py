"""Lookups, queries and evaluation of a small trained model."""

import json
import tracemalloc

import networkx as nx
import numpy as np
import pytest
import torch
from helpers import (
    compute_dense_energies,
    get_edge_set,
    make_anatomy,
    make_random_dag,
    make_random_parameters,
    to_anatomy_id,
    write_obo,
)

import ggn
from ggn.embeddings.metrics.reconstruction import estimate_map_in_blocks


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    directory = tmp_path_factory.mktemp("body")
    graph = ggn.read_graph(write_obo(directory / "body.obo", make_anatomy()))
    model = ggn.train(graph, epochs=100, device="cpu", output=directory / "gaussians.npz")
    ancestry = graph.path_lengths.sign().toarray() + np.eye(len(graph))
    ggn.VectorEmbedding(graph.ids, ancestry).save(directory / "vectors.npz")
    return directory, graph, model


def test_model_lookup_by_id(trained):
    _, graph, model = trained
    key = to_anatomy_id("lung vein")
    row = model.ids.tolist().index(key)
    assert key in model and "AN:1" not in model and list(model) == list(graph)
    assert model[key].name == model.names[key] == graph.names[key] == "lung vein"
    assert (model[key].mean == model.mean[row]).all()
    assert model[key].covariance == pytest.approx(model.to_scipy(key).cov, rel=1e-4, abs=1e-5)
    part = model[["lung", key]]
    assert part.kl("lung", key) == pytest.approx(model.kl("lung", key)) and len(part) == 2
    frame = model.to_frame()
    assert frame.loc[key, "name"] == "lung vein" and frame.loc[key, "mean_1"] == model.mean[row, 0]
    for error in (KeyError, ggn.GgnError):
        with pytest.raises(error, match="lung vien"):
            model["lung vien"]


@pytest.mark.parametrize("seed", range(3))
def test_relatives_match_networkx(seed):
    graph = make_random_dag(60, seed, roots=2)
    network = nx.DiGraph(sorted(get_edge_set(graph)))
    for node in network:
        assert set(graph.parents(node)) == set(network.successors(node))
        assert set(graph.children(node)) == set(network.predecessors(node))
        assert set(graph.descendants(node)) == nx.ancestors(network, node)
        steps = [nx.shortest_path_length(network, node, x) for x in graph.ancestors(node)]
        assert steps == sorted(steps) and len(steps) == len(nx.descendants(network, node))


@pytest.mark.parametrize(("dim", "rank"), [(1, 0), (5, 0), (4, 1), (6, 3), (2, 5)])
def test_kl_is_the_inner_product_of_features(dim, rank):
    parts = make_random_parameters(12, dim, rank, seed=dim)
    model = ggn.GaussianEmbedding(range(12), *parts)
    products = model.features(role="child") @ model.features(role="parent").T
    expected = compute_dense_energies(*(torch.tensor(part).double() for part in parts))
    assert products == pytest.approx(expected.numpy(), abs=1e-9)


def test_nearest_shows_the_true_relation(trained, cli, caplog):
    directory, graph, _ = trained
    command = (
        "nearest",
        directory / "gaussians.npz",
        "lung",
        "--by",
        "ancestors",
        "--top",
        99,
        "--json",
    )
    rows = json.loads(cli(*command).stdout)["nearest"]
    relation = {row["name"]: row["relation"] for row in rows}
    relations = [relation[name] for name in ("organ", "body", "lung vein", "eye vein")]
    assert relations == ["parent", "ancestor", "child", "unrelated"]
    assert len(rows) == len(graph) - 1 and not caplog.text
    assert {row["name"] for row in rows[:2]} == {"organ", "body"}


def test_vectors_support_queries(trained, cli, tmp_path):
    directory, *_ = trained
    vectors, graph = directory / "vectors.npz", ("--graph", directory / "body.obo")
    row = json.loads(cli("similarity", vectors, "lung", "eye", *graph, "--json").stdout)
    assert row["similarity"] == pytest.approx(2 / 3) and row["kl_a_b"] is None
    best = json.loads(cli("nearest", vectors, "lung", *graph, "--json").stdout)["nearest"][0]
    assert (best["name"], best["relation"]) == ("organ", "parent")
    result = cli("nearest", vectors, "lung", *graph, "--by", "ancestors")
    assert result.exit_code == 1 and "a symmetric score" in result.stderr
    genes = {name: [to_anatomy_id(name)] for name in ("lung", "eye")}
    scores = ggn.gene_similarity(genes, [("lung", "eye")], embeddings=vectors, measure="kl")
    assert scores.scores == pytest.approx([2 / 3])


def test_several_models_are_evaluated_together(trained, cli):
    directory, graph, model = trained
    files = [str(directory / name) for name in ("gaussians.npz", "vectors.npz")]
    frame = ggn.evaluate(graph, files, geometry="cosine")
    assert frame[files[0]].to_dict() == pytest.approx(ggn.evaluate(graph, model))
    assert (frame.loc["pearson_ancestors", files] * [1, -1] > 0.5).all()
    better = f"higher for {files[0]}; lower for {files[1]}"
    assert frame["better"][["loss", "map", "pearson_ancestors"]].tolist() == [
        *("lower", "higher", better)
    ]
    lines = cli("evaluate", directory / "body.obo", *files, "--sample", 20).stdout.splitlines()
    assert lines[0].split() == ["measure", *files, "better"]
    assert lines[-1].split() == ["sampled_nodes", "20", "20"]


def test_training_reports_the_map_of_evaluate(trained, cli, tmp_path, monkeypatch):
    monkeypatch.setattr("ggn.embeddings.metrics.reconstruction._CANDIDATES_PER_BLOCK", 7)
    directory, graph, model = trained
    estimate = estimate_map_in_blocks(graph, lambda x: model[graph.ids[x]].native_scorer, 300)
    assert estimate == pytest.approx(ggn.evaluate(graph, model)["map"])
    options = "--objective", "margin", "--epochs", 2
    stderr = cli("train", directory / "body.obo", "-o", tmp_path / "m.npz", *options).stderr
    assert "Reconstruction: map 0." in stderr and "--epochs 4" in stderr


def test_evaluating_a_few_large_gaussians_takes_little_memory():
    graph = make_random_dag(7, 0)
    model = ggn.GaussianEmbedding(graph.ids, *make_random_parameters(7, 1024, 64))
    tracemalloc.start()
    assert np.isfinite(ggn.evaluate(graph, model)["map"])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 300e6
