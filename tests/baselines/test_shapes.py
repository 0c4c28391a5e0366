import itertools
import os
import subprocess
import sys

import numpy as np
import pytest
import torch
from gensim.models.poincare import PoincareKeyedVectors
from helpers import make_random_dag, make_random_parameters
from torch.nn.functional import softplus

import ggn
from ggn.baselines.registry import METHODS
from ggn.baselines.shape_steps import NEGATIVE_COUNT, apply_steps
from ggn.baselines.shapes import PairSampler, fit_shapes
from ggn.embeddings.geometry import apply_geometry
from ggn.embeddings.shape_energy import SHAPE_GEOMETRIES, compute_pair_energies

GRAPH = make_random_dag(60, 0)
NODES = np.arange(len(GRAPH))


def compute_box_energy(x, y, temperature):
    def compute_log_volume(low, high):
        return softplus(high - low - 2 * np.euler_gamma * temperature).log().sum()

    (low, high), (other_low, other_high) = x.chunk(2), y.chunk(2)
    shared_low = temperature * torch.logaddexp(low / temperature, other_low / temperature)
    shared_high = -temperature * torch.logaddexp(-high / temperature, -other_high / temperature)
    return compute_log_volume(low, high) - compute_log_volume(shared_low, shared_high)


FORMULAS = {
    "poincare": lambda x, y, _: torch.acosh(
        1 + 2 * (x - y).square().sum() / (1 - x @ x) / (1 - y @ y)
    ),
    "order": lambda x, y, _: (y - x).relu().square().sum(),
    "box": compute_box_energy,
}


def sample_points(geometry, count, width, spread):
    points = np.random.default_rng(width).normal(0, spread, (count, width)).astype(np.float32)
    if geometry == "poincare":
        points /= np.linalg.norm(points, axis=1, keepdims=True) * np.float32(1 + 0.1 / spread)
    return points


def run_step(geometry, points, temperature, softmax, pairs, square, rate):
    """The points and their sums of squares after one sample."""
    kind, sample = SHAPE_GEOMETRIES.index(geometry), np.zeros((1, 1 + NEGATIVE_COUNT, 2), np.uint32)
    sample[0, : len(pairs)] = pairs
    table, squares = points.copy(), np.full(len(points), square)
    state, scratch = (table, squares, np.float32(temperature)), np.empty((3, 140), np.float32)
    apply_steps(kind, *state, softmax, sample, np.array([len(pairs)]), rate, scratch)
    return table, squares


def compute_metric(geometry, points):
    inside = 1 - np.square(points, dtype=float).sum(1, keepdims=True)
    return inside**2 / 4 if geometry == "poincare" else np.ones_like(inside)


@pytest.mark.parametrize("geometry", FORMULAS)
@pytest.mark.parametrize(("width", "spread"), [(2, 1), (10, 20), (140, 3)])
def test_energies_and_gradients_against_autograd(geometry, width, spread):
    points, temperature = sample_points(geometry, 2, width, spread), 0.3 * (geometry == "box")
    tensor = torch.tensor(points.astype(float), requires_grad=True)
    expected = FORMULAS[geometry](*tensor, temperature)
    expected.backward()
    (energy,) = compute_pair_energies(
        SHAPE_GEOMETRIES.index(geometry), points, temperature, np.array([0]), np.array([1])
    )
    assert energy == pytest.approx(expected.item(), rel=1e-4)
    # With so large a sum of squares, Adagrad's step is the gradient itself.
    updated, _ = run_step(geometry, points, temperature, False, [(0, 1)], 1e12, 1e6)
    actual = (points - updated) / compute_metric(geometry, points)
    np.testing.assert_allclose(actual, tensor.grad, rtol=1e-3, atol=1e-4)


@pytest.mark.parametrize(
    ("geometry", "loss"),
    [("poincare", "softmax"), *itertools.product(("order", "box"), ("softmax", "own"))],
)
def test_a_step_against_autograd(geometry, loss):
    points, pairs = sample_points(geometry, 20, 6, 0.5), np.arange(20).reshape(10, 2)
    tensor = torch.tensor(points.astype(float), requires_grad=True)
    actual = torch.stack([FORMULAS[geometry](*tensor[pair], 0.3) for pair in pairs])
    if loss == "softmax":
        total = -(-actual).log_softmax(0)[0]
    else:
        negatives = actual[1:]
        repulsion = (
            (1 - negatives).relu()
            if geometry == "order"
            else -(1 - 0.9 / negatives.exp()).log() / 0.9
        )
        total = actual[0] + 4 / 25 * repulsion.sum()
    total.backward()
    gradient, scale = tensor.grad.numpy(), compute_metric(geometry, points)
    squares = 0.1 + scale * np.square(gradient).sum(1, keepdims=True)
    updated, actual_squares = run_step(geometry, points, 0.3, loss == "softmax", pairs, 0.1, 0.05)
    np.testing.assert_allclose(actual_squares, squares[:, 0], rtol=1e-4)
    np.testing.assert_allclose(updated, points - 0.05 * scale * gradient / squares**0.5, atol=1e-6)


@pytest.mark.parametrize("corrupt_children", [False, True])
def test_sampled_pairs_have_the_expected_distribution(corrupt_children):
    """With more nodes than bits, so that the Bloom filters have negatives positives."""
    graph = make_random_dag(300, 0)
    n, paths = len(graph), graph.path_lengths.toarray()
    sampler = PairSampler(graph, graph.path_lengths, 0.5, 0.4, corrupt_children)
    pairs, counts = sampler.sample_pairs(40_000, np.random.default_rng(0))
    true = np.where(paths, 0.5**paths, 0) / (0.5 ** paths[paths > 0]).sum()
    lengths = np.bincount(paths[pairs[:, 0, 0], pairs[:, 0, 1]], minlength=paths.max() + 1)
    assert lengths / 40_000 == pytest.approx(np.bincount(paths.ravel(), true.ravel()), abs=0.01)

    links = (graph.adjacency + graph.adjacency.T).toarray()
    walks = sum(np.linalg.matrix_power(links / links.sum(1)[:, None], k) for k in (2, 3, 4)) / 3
    other = 0.4 * walks + 0.3 * links.sum(0) / links.sum() + 0.3 / n
    expected = true.sum(1)[:, None] * other
    if corrupt_children:
        expected = (expected + (true.sum(0)[:, None] * other).T) / 2
    expected *= 40_000 * NEGATIVE_COUNT * (paths + np.eye(n) == 0)
    actual, is_used = np.zeros((n, n)), np.arange(1, 1 + NEGATIVE_COUNT) < counts[:, None]
    np.add.at(actual, tuple(pairs[:, 1:][is_used].T), 1)
    assert not actual[expected == 0].any()
    assert actual.sum() == pytest.approx(expected.sum(), rel=0.005)
    assert np.mean((actual - expected)[expected > 5] ** 2 / expected[expected > 5]) < 1.5


@pytest.mark.parametrize(("name", "min_map"), [("poincare", 0.6), ("order", 0.98), ("box", 0.98)])
def test_geometry_reconstructs_a_small_graph(name, min_map):
    model = fit_shapes(GRAPH, 0, "cpu", name, **METHODS[f"{name}+equal"].get_settings("full"))
    assert ggn.evaluate(GRAPH, model)["map"] > min_map and model.count_parameters_per_node() == 60


def score_all_pairs(numbers, geometry):
    return (
        apply_geometry(ggn.VectorEmbedding(GRAPH.ids, numbers), geometry)
        .scorer(GRAPH)
        .score_rows(NODES)
    )


def test_imported_ball_points_match_gensim_distances():
    points = np.random.default_rng(0).uniform(-0.57, 0.57, (len(GRAPH), 3))
    expected = [PoincareKeyedVectors.vector_distance_batch(point, points) for point in points]
    np.testing.assert_allclose(score_all_pairs(points, "poincare"), expected, atol=1e-7)
    np.testing.assert_allclose(
        score_all_pairs(points, "euclidean")[0], np.linalg.norm(points - points[0], axis=1), 1e-5
    )
    with pytest.raises(ggn.GgnError, match="outside the Poincaré ball"):
        score_all_pairs(points * 2, "poincare")


def test_imported_boxes_and_gaussians():
    corners = np.tile([0.0, 0, 1, 1], (len(GRAPH), 1))
    corners[1:4] = [[0.5, 0, 2, 1], [2, 0, 3, 1], [5, 0, 6, 1]]
    actual = score_all_pairs(corners * 1e-3, "box")[0]
    assert (
        np.exp(-actual[:2]) == pytest.approx([1, 0.5], abs=0.01)
        and actual[1] < actual[2] < actual[3]
    )
    with pytest.raises(ggn.GgnError, match="lower corner"):
        score_all_pairs(corners[:, ::-1], "box")
    mean, diag, _ = make_random_parameters(len(GRAPH), 3, 0)
    expected = ggn.GaussianEmbedding(GRAPH.ids, mean, diag).scorer(GRAPH).score_rows(NODES)
    np.testing.assert_array_equal(score_all_pairs(np.hstack([mean, diag]), "gaussian"), expected)


def test_the_run_that_compiles_gives_the_same_model_as_cached_runs(tmp_path):
    code = """
import sys, ggn
from ggn.baselines.registry import METHODS
from ggn.baselines.run import fit_method
box, graph = METHODS["box"], ggn.Graph.from_edges((k, k // 3) for k in range(1, 40))
fit_method(vars(box), graph, box.get_settings("quick", 0.1)).save(sys.argv[1])
"""
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    models = tmp_path / "first.npz", tmp_path / "later.npz"
    for model in models:
        subprocess.run([sys.executable, "-c", code, model], env=environment, check=True)
    assert models[0].read_bytes() == models[1].read_bytes()
