import re

import numba
import numpy as np
import pytest
from helpers import DEVICES, make_chain, make_random_dag

import ggn
from ggn.embeddings.metrics.groups import score_groups
from ggn.gaussians import checkpoint, fit
from ggn.gaussians.backends.numba import pairs, simd
from ggn.gaussians.backends.numba.fast import FastNumbaBackend
from ggn.gaussians.backends.numba.nodes import build_layout
from ggn.gaussians.backends.numba.paper import PaperNumbaBackend
from ggn.gaussians.backends.torch.fast import FastTorchBackend
from ggn.gaussians.fit import initialize_parameters
from ggn.gaussians.settings import build_settings

BACKENDS = {"fast": FastNumbaBackend, "paper": PaperNumbaBackend}


def train_to_bytes(path, graph, **options):
    ggn.train(graph, device="cpu", output=path, **options)
    return path.read_bytes()


def test_defaults_beat_the_authors_on_cc():
    graph = ggn.read_graph("go:cc")
    measures = ggn.evaluate(graph, ggn.train(graph))
    assert measures["loss"] < 2.33368
    # Table 1, minus the tolerance.
    assert (
        measures["pearson_ancestors"] > 0.94 - 0.03
        and measures["pearson_descendants"] > 0.80 - 0.03
    )
    assert measures["pearson_depth"] > 0.78 - 0.08


def test_the_margin_objective_finds_ancestors_and_keeps_distances():
    graph = ggn.read_graph("go:cc")
    model = ggn.train(graph, objective="margin")
    measures, groups = ggn.evaluate(graph, model), score_groups(graph, model.scorer(graph))
    assert measures["map"] > 0.995 and measures["db_ancestors_descendants"] < 0.35
    assert measures["pearson_ancestors"] > 0.95 and measures["pearson_descendants"] > 0.85
    assert (groups.ancestors < 8).mean() > 0.97 and (groups.rest > 8).mean() > 0.999


@pytest.mark.parametrize("device", DEVICES)
def test_the_fast_recipe_reaches_the_same_loss_in_torch(device):
    graph = make_random_dag(300, 0)
    settings = build_settings(len(graph), epochs=100)
    backend = FastTorchBackend(graph, settings, initialize_parameters(len(graph), settings), device)
    for index in range(settings.epochs):
        backend.run_epoch(index)
    models = (
        ggn.GaussianEmbedding(graph.ids, *backend.get_parameters()),
        ggn.train(graph, epochs=100, device="cpu"),
    )
    losses = [ggn.evaluate(graph, model)["loss"] for model in models]
    assert losses[0] == pytest.approx(losses[1], rel=0.05)


def test_the_fast_recipe_ignores_threads_and_scheduling(tmp_path):
    graph, path = make_random_dag(3000, 0), tmp_path / "m.npz"
    assert len({train_to_bytes(path, graph, epochs=15, threads=t) for t in (1, 2, 2, 4)}) == 1
    assert path.read_bytes() != train_to_bytes(path, graph, epochs=15, seed=1)


@pytest.mark.parametrize("recipe", BACKENDS)
def test_an_interrupted_run_ends_with_the_same_bytes(tmp_path, monkeypatch, caplog, recipe):
    graph, path = make_random_dag(300, 0), tmp_path / "m.npz"
    options = {"recipe": recipe, "epochs": 8, "threads": 2}
    expected = train_to_bytes(tmp_path / "complete.npz", graph, **options)
    interrupt_training(monkeypatch, graph, path, options)
    assert train_to_bytes(path, graph, **options) == expected
    assert "after epoch 5" in caplog.text
    assert len((tmp_path / "m.history.tsv").read_text().splitlines()) == 9
    assert not checkpoint.get_checkpoint_path(path).exists()


@pytest.mark.parametrize(
    ("seed", "change"),
    [(1, {}), (0, {"seed": 1}), (0, {"epochs": 9}), (0, {"without": "ancestors"})],
)
def test_a_checkpoint_of_another_run_is_not_used(tmp_path, monkeypatch, caplog, seed, change):
    path, graph = tmp_path / "m.npz", make_random_dag(50, seed)
    options = {"recipe": "fast", "epochs": 8}
    expected = train_to_bytes(tmp_path / "complete.npz", graph, **options | change)
    interrupt_training(monkeypatch, make_random_dag(50, 0), path, options)
    assert train_to_bytes(path, graph, **options | change) == expected
    assert "starting at epoch 1" in caplog.text


def interrupt_training(monkeypatch, graph, path, options):
    backend_class = BACKENDS[options["recipe"]]
    epoch = backend_class.run_epoch

    def stop_at_five(self, index):
        if index == 5:
            raise KeyboardInterrupt
        return epoch(self, index)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(checkpoint, "MIN_SAVE_INTERVAL", 0)
        patch.setattr(checkpoint, "_MAX_SAVE_FRACTION", np.inf)
        patch.setattr(backend_class, "run_epoch", stop_at_five)
        train_to_bytes(path, graph, **options)
    assert not path.exists()


@pytest.mark.parametrize("recipe", BACKENDS)
def test_a_loss_that_is_not_finite_stops_training(tmp_path, monkeypatch, recipe):
    def initialize_overflowing(nodes, settings):
        parameters = initialize_parameters(nodes, settings)
        parameters.mean[3] = 1e30
        return parameters

    monkeypatch.setattr(fit, "initialize_parameters", initialize_overflowing)
    with pytest.raises(ggn.GgnError, match="not finite in epoch 1;"):
        ggn.train(make_chain(9), recipe=recipe, output=tmp_path / "m.npz")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("recipe", BACKENDS)
@pytest.mark.parametrize("edges", [[], [("a", "b")]])
@pytest.mark.parametrize("objective", ["paper", "margin"])
def test_the_smallest_graphs(recipe, edges, objective):
    graph = ggn.Graph.from_edges(edges, ["a"])
    model = ggn.train(graph, recipe=recipe, objective=objective, epochs=3)
    assert np.isfinite(ggn.evaluate(graph, model)["loss"])


@pytest.mark.parametrize("device", DEVICES)
# The fast recipe is at a third of its warm-up, and adds Nesterov momentum.
@pytest.mark.parametrize(("recipe", "fraction"), [("paper", 1), ("fast", (1 + 0.8) / 3)])
def test_the_learning_rate_is_the_length_of_adams_first_step(device, recipe, fraction):
    graph = make_chain(9)
    model = ggn.train(graph, recipe=recipe, epochs=1, learning_rate=0.05, device=device)
    displacement = np.abs(model.mean - initialize_parameters(9, build_settings(9)).mean)
    assert displacement == pytest.approx(0.05 * fraction, rel=1e-3)
    assert model.meta["settings"]["learning_rate"] == 0.05


def test_a_large_diagonal_model_correlates_entropy_with_depth():
    graph = ggn.read_graph("go:cc")
    model = ggn.train(graph, covariance="diagonal", dim=30, device="cpu")
    depth = np.diff(graph.path_lengths.indptr)
    assert np.corrcoef(model.entropy(), depth)[0, 1] > 0.5  # Table 6 has 0.63


def test_a_long_chain_and_a_wide_star_train():
    star = ggn.Graph.from_edges((k, "hub") for k in range(99_999))
    for graph in (make_chain(1000), star):
        losses = [row[0] for row in ggn.train(graph, dim=4, rank=1, epochs=30).history.epochs]
        assert losses[-1] < losses[0] / 3


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"rank": 0}, "rank must be"),
        ({"dim": 2.5}, "dim must be"),
        ({"epochs": 0}, "epochs must be"),
        ({"seed": -1}, "seed must be"),
        ({"learning_rate": 0}, "rate must be"),
        ({"learning_rate": float("nan")}, "rate must be"),
        ({"threads": 0}, "threads must be"),
        ({"covariance": "full"}, "covariance must be one of"),
        ({"without": ["entailment", "ancestors", "descendants"]}, "at least one component"),
        ({"dim": 1024, "rank": 64}, "limit is 500,000,000"),
    ],
)
def test_invalid_settings_are_rejected(options, cause):
    with pytest.raises(ggn.GgnError, match=cause):
        ggn.train(ggn.Graph.from_edges([], map(str, range(10_000))), **options)


def test_the_inner_loop_uses_simd_instructions():
    @numba.njit
    def compute_energies(layout, table, neighbors):
        pairs.compute_energies(layout, 0, simd.view16(table), simd.view8(table), neighbors, 5)

    table, neighbors = simd.allocate_aligned(simd.BLOCK, 72) + 2, pairs.allocate_neighbors(5)
    compute_energies(build_layout(build_settings(5)), table, neighbors)
    assert (neighbors.weights[:5] == 4 * 68).all()
    assembly = compute_energies.inspect_asm(compute_energies.signatures[0])
    assert re.search(r"vfmadd\d+ps.*[yz]mm|mulps|fmla.*4s", assembly)


def test_vector_exp_and_log():
    @numba.njit
    def apply_exp_and_log(x, out):
        for k in range(len(x) // simd.WIDE):
            simd.view32(out[0])[k] = simd.exp(simd.view32(x)[k])
            simd.view32(out[1])[k] = simd.log(simd.view32(out[0])[k])

    x, out = np.linspace(-80, 80, 3200, dtype=np.float32), np.zeros((2, 3200), np.float32)
    apply_exp_and_log(x, out)
    np.testing.assert_allclose(out[0], np.exp(x.astype(float)), rtol=5e-7)
    np.testing.assert_allclose(out[1], np.log(out[0].astype(float)), rtol=2e-7, atol=1e-7)
