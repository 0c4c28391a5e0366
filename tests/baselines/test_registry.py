"""The suite that every registered method passes."""

import os
import pkgutil
import subprocess
import sys

import numpy as np
import pytest
from helpers import DEVICES, ROOT, make_anatomy, make_citation_network, make_random_dag

import ggn
from ggn.apps.registry import register_applications
from ggn.baselines.registry import METHODS as REGISTRY
from ggn.baselines.registry import register_methods
from ggn.baselines.run import fit_method
from ggn.benchmark.tasks.graph2gauss.prepare import split_network
from ggn.embeddings.load import load_model
from ggn.embeddings.scorer import CalibratedScorer, DivergenceScorer
from ggn.ontology.labels import NodeLabels

register_applications()
# Higher ranks only differ by their number, ablations by a signal, and
# the poster's entries read attributes.
METHODS = {
    name: method
    for name, method in REGISTRY.items()
    if method.family != "poster" and method.fixed.get("rank", 0) < 3
    if method.fixed.get("without", ["names"]) == ["names"]
    if "encoder" not in method.settings or os.environ.get("GGN_TEST_ENCODER")  # a download
}
GRAPH = make_random_dag(25, 0, roots=2, isolated=2)
GRAPH.labels = NodeLabels(np.array(list(make_anatomy())[-len(GRAPH) :]))
NODES = np.arange(len(GRAPH))
TRAINED = ["deepwalk", "node2vec", "line", "verse", "onto2vec", "anc2vec", "neigh2vec"]
CONFIGURATIONS = [(name, "quick") for name in METHODS]
CONFIGURATIONS += [(name, "paper") for name in ("resnik", "lin", "wang", "grarep", "anc2vec")]


def fit_model(name, budget="quick", seed=0, graph=GRAPH, scale=0.02, device="cpu"):
    method = METHODS[name]
    settings = {"epochs": 20} if method.family == "ggn" else method.get_settings(budget, scale)
    return fit_method(vars(method), graph, settings, seed, device)


def score_all_pairs(model, graph=GRAPH):
    return model.scorer(graph).score_rows(np.arange(len(graph)))


@pytest.mark.parametrize(("name", "budget"), CONFIGURATIONS)
def test_contract(tmp_path, name, budget):
    model = fit_model(name, budget)
    block = score_all_pairs(model)
    assert model.ids.tolist() == GRAPH.ids.tolist()
    assert block.shape == (len(GRAPH), len(GRAPH)) and np.isfinite(block).all() and np.ptp(block)
    pair_scores = model.scorer(GRAPH).score(
        np.repeat(NODES, len(NODES)), np.tile(NODES, len(NODES))
    )
    np.testing.assert_allclose(pair_scores, block.ravel(), atol=1e-9)
    scorer = model.scorer(GRAPH)
    assert scorer.symmetric == np.allclose(block, block.T)
    assert isinstance(scorer, DivergenceScorer) == METHODS[name].gaussian
    # `suggest` never proposes a relative, so it too scores both directions alike.
    ignores_direction = scorer.symmetric or isinstance(scorer, CalibratedScorer)
    assert (ggn.evaluate(GRAPH, model)["db_ancestors_descendants"] == np.inf) == ignores_direction

    np.testing.assert_array_equal(score_all_pairs(fit_model(name, budget)), block)
    assert (
        np.array_equal(score_all_pairs(fit_model(name, budget, seed=1)), block)
        != METHODS[name].seeded
    )

    model.save(tmp_path / "m.npz")
    np.testing.assert_array_equal(score_all_pairs(load_model(tmp_path / "m.npz")), block)


@pytest.mark.parametrize("name", [name for name in REGISTRY if REGISTRY[name].family == "poster"])
def test_contract_with_attributes(tmp_path, name):
    method, (data, _) = REGISTRY[name], split_network(make_citation_network(60), "links-0")
    data.save(tmp_path / "training.npz")
    sources = data, pkgutil.resolve_name(method.reads)(tmp_path / "training.npz"), data
    saved = []
    for training, seed in zip(sources, (0, 0, 1), strict=True):
        fit_method(vars(method), training, method.get_settings("quick", 0.001), seed).save(
            tmp_path / "m.npz"
        )
        with np.load(tmp_path / "m.npz", allow_pickle=False) as arrays:
            saved.append(
                np.concatenate([x.ravel() for x in arrays.values() if x.dtype.kind == "f"])
            )
    assert (
        np.isfinite(saved[0]).all()
        and (saved[0] == saved[1]).all()
        and (saved[0] != saved[2]).any()
    )


def test_stored_models_load_without_torch_and_gensim(tmp_path):
    names = ["graph2gauss", "anc2vec", "node2vec", "text-gaussians", "text-boxes", "box"]
    for name in names:
        fit_model(name).save(tmp_path / f"{name}.npz")
    code = """
import sys
sys.modules.update(torch=None, gensim=None)
import ggn.apps.curation
from ggn.embeddings.load import load_model
print(*(len(load_model(path).ids) for path in sys.argv[1:]))
"""
    output = subprocess.check_output([sys.executable, "-c", code, *tmp_path.iterdir()], cwd=ROOT)
    assert list(map(int, output.split())) == [len(GRAPH)] * len(names)


def test_a_name_is_registered_for_one_method():
    register_methods({"wang": REGISTRY["wang"]})
    with pytest.raises(ValueError, match="already registered as 'wang'"):
        register_methods({"wang": REGISTRY["lin"]})
    assert REGISTRY["wang"].label == "Wang"


def test_the_rules_read_the_registries_without_numpy():
    code = "import sys, ggn.benchmark.workflow.outputs; print(*sys.modules)"
    loaded = subprocess.check_output(
        [sys.executable, "-S", "-c", code], cwd=ROOT, text=True
    ).split()
    assert {"ggn.baselines.registry", "ggn.benchmark.tasks.registry"} <= set(
        loaded
    ) and "numpy" not in loaded


@pytest.mark.parametrize("name", METHODS)
def test_a_graph_without_edges(name):
    graph = ggn.Graph.from_edges([], "abc")
    assert np.isfinite(score_all_pairs(fit_model(name, graph=graph), graph)).all()


@pytest.mark.parametrize("name", TRAINED)
def test_subtrees_are_separated(name):
    edges = [(f"{side}{k:02}", f"{side}{(k - 1) // 3:02}") for side in "ab" for k in range(1, 30)]
    graph = ggn.Graph.from_edges([*edges, ("a00", "root"), ("b00", "root")])
    cosines = score_all_pairs(
        fit_model(name, graph=graph, scale=0.02 if name == "line" else 2), graph
    )
    within = cosines[:30, :30][~np.eye(30, dtype=bool)]
    assert within.mean() > cosines[:30, 30:60].mean()


@pytest.mark.parametrize("device", DEVICES[1:])
@pytest.mark.parametrize("name", [name for name, method in METHODS.items() if method.neural])
def test_cuda_agrees_with_the_cpu(name, device):
    np.testing.assert_allclose(
        score_all_pairs(fit_model(name, device=device)),
        score_all_pairs(fit_model(name)),
        0.02,
        0.02,
    )
