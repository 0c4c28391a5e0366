"""Graph2Gauss against dense formulas and autograd."""

from itertools import batched, product

import networkx as nx
import numpy as np
import pytest
import torch
from helpers import DEVICES, make_citation_network, write_citation_network
from scipy import sparse
from scipy.sparse import csgraph
from scipy.stats import kstest
from sklearn.metrics import average_precision_score

import ggn
from ggn.embeddings.metrics.statistics import compute_average_precision
from ggn.graph2gauss import splits
from ggn.graph2gauss.encoder import ROWS_PER_BLOCK, Encoder, initialize_parameters
from ggn.graph2gauss.energy import AnchorEnergies, Gaussians
from ggn.graph2gauss.fit import EncoderTrainer
from ggn.graph2gauss.model import get_layer_shapes
from ggn.graph2gauss.ranking import LOSSES, compute_triplet_loss
from ggn.graph2gauss.recipe import EncoderRecipe
from ggn.graph2gauss.rings import HopRings
from ggn.ontology.network import to_attributed_graph

SMALL = {"dim": 4, "hidden": 16, "epochs": 30, "threads": 1}


def to_pair_set(pairs):
    return set(zip(*np.asarray(pairs).tolist(), strict=True))


def create_gaussians(mean, variance):
    return Gaussians(mean, variance, variance.log().sum(1))


def create_gradients(gaussians):
    return Gaussians(*map(torch.zeros_like, gaussians))


def fold_log_determinant(gradients, variance):
    """The gradients by the mean and the variance alone."""
    return gradients.mean, gradients.variance + gradients.log_determinant[:, None] / variance


def compute_kl(mean, variance, anchors, nodes):
    normals = (torch.distributions.Normal(mean[k], variance[k].sqrt()) for k in (nodes, anchors))
    return torch.distributions.kl_divergence(*normals).sum(-1)


def test_energy_and_loss():
    gaussians = create_gaussians(torch.tensor([[0.0], [1], [2]]), torch.tensor([[1.0], [2], [1]]))
    energies = -gaussians.score_pairs(np.array([[0, 1, 0], [1, 0, 2]]))
    assert energies == pytest.approx([0.653426, 0.346574, 2], abs=2e-6)
    triplets = np.array([[0], [1], [2]])
    loss = compute_triplet_loss(gaussians, create_gradients(gaussians), triplets, np.ones(1))
    assert loss == pytest.approx(0.562301, abs=2e-6)


@pytest.mark.parametrize("shape", [(2, 0), (2, 1), (3, 40)])
def test_energy_and_gradient_match_torch_distributions(shape):
    rng = np.random.default_rng(0)
    mean, variance = torch.tensor(rng.normal(size=(6, 3))), torch.tensor(rng.lognormal(size=(6, 3)))
    tuples, gaussians = rng.integers(6, size=shape), create_gaussians(mean, variance)
    energies, gradients = AnchorEnergies(gaussians, tuples), create_gradients(gaussians)
    weights = torch.tensor(rng.normal(size=energies.values.shape))
    energies.accumulate_gradients(gradients, weights)
    leaves = mean.requires_grad_(), variance.requires_grad_()
    expected = compute_kl(*leaves, tuples[:1], tuples[1:])
    torch.testing.assert_close(energies.values, expected)
    torch.testing.assert_close(
        fold_log_determinant(gradients, variance), torch.autograd.grad(expected, leaves, weights)
    )


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("hidden", [(50,), (40, 37)])
def test_encoder_matches_dense_autograd_network(monkeypatch, device, hidden):
    monkeypatch.setitem(ROWS_PER_BLOCK, device, 16)
    attributes = make_citation_network().attributes
    shapes = get_layer_shapes(attributes.shape[1], hidden, 3)
    parameters = [x.to(device) for x in initialize_parameters(shapes, 0)]
    encoder = Encoder(parameters, attributes)
    list(encoder.backward(encoder.forward()))  # leaves values in the buffers
    for bias in parameters[1:-4:2]:
        bias[20:] -= 10  # inactive units, which the encoder skips
    leaves = [x.clone().requires_grad_() for x in parameters]
    activations = torch.tensor(attributes.toarray(), device=device)
    *hidden_layers, mean_layer, variance_layer = batched(leaves, 2)
    for weights, bias in hidden_layers:
        activations = (activations @ weights + bias).relu()
    mean, raw = (activations @ weights + bias for weights, bias in (mean_layer, variance_layer))
    expected = create_gaussians(mean, torch.nn.functional.elu(raw) + 1)
    torch.testing.assert_close(encoder.forward(), expected)

    grad_outputs = Gaussians(*(table.detach().sin() for table in expected))
    expected_gradients = torch.autograd.grad(expected, leaves, grad_outputs)
    torch.testing.assert_close(
        list(encoder.backward(grad_outputs)),
        [*expected_gradients[0].split(16), *expected_gradients[1:]],
        rtol=1e-4,
        atol=1e-4,
    )


@pytest.mark.parametrize("seed", [0, 2**40 + 5])
def test_initial_weights_are_glorot_uniform(seed):
    for parameter in initialize_parameters([(70, 300), (300, 200)], seed):
        limit = np.sqrt(6 / (parameter.shape[0] + parameter.shape[-1]))
        assert kstest(parameter.numpy().ravel(), "uniform", (-limit, 2 * limit)).pvalue > 0.001


def compute_ring_indices(edges, hops):
    return csgraph.shortest_path(edges).clip(max=hops + 1).astype(int)


@pytest.mark.parametrize(
    "edges", [sparse.csr_array(np.eye(9, k=1)), make_citation_network(30).edges]
)
@pytest.mark.parametrize("hops", [1, 3])
def test_triplets_are_ordered_by_distance(monkeypatch, edges, hops):
    monkeypatch.setattr("ggn.graph2gauss.rings._EDGES_PER_BLOCK", 10)
    rings, ring, rng = (
        HopRings(edges, hops),
        compute_ring_indices(edges, hops),
        np.random.default_rng(0),
    )
    anchor, near, far = np.hstack([rings.sample_triplets(rng) for _ in range(400)])
    assert (ring[anchor, near] > 0).all() and (ring[anchor, near] < ring[anchor, far]).all()
    assert to_pair_set([anchor, far]) == to_pair_set((ring > 1).nonzero()) - {
        (i, j) for i, j in product(range(len(ring)), repeat=2) if 1 not in ring[i]
    }


@pytest.mark.parametrize("hops", [1, 2])
def test_losses_match_the_mean_over_all_triplets(monkeypatch, hops):
    edges, rng = make_citation_network(20).edges, np.random.default_rng(0)
    mean, variance = torch.tensor(rng.uniform(0.5, 2, (2, 20, 3)))
    gaussians, rings = create_gaussians(mean, variance), HopRings(edges, hops)
    ring = compute_ring_indices(edges, hops)[:, :, None]
    triplets = np.array(((ring > 0) & (ring < ring.mT)).nonzero())
    leaves = [x.clone().requires_grad_() for x in (mean, variance)]
    near, far = compute_kl(*leaves, triplets[:1], triplets[1:])
    expected = (near**2 + torch.exp(-far)).mean()
    expected_gradients = torch.autograd.grad(expected, leaves)

    monkeypatch.setitem(ROWS_PER_BLOCK, "cpu", 100)
    exact, enumerated = create_gradients(gaussians), create_gradients(gaussians)
    losses = [
        LOSSES["exact"](gaussians, exact, rings, rng),
        compute_triplet_loss(gaussians, enumerated, triplets, np.ones(triplets.shape[1])),
    ]
    assert losses == pytest.approx([expected.item()] * 2)
    for gradients in (exact, enumerated):
        torch.testing.assert_close(fold_log_determinant(gradients, variance), expected_gradients)
    for name in ("scaled", "uniform"):
        values = [LOSSES[name](gaussians, exact, rings, rng) for _ in range(300)]
        assert abs(np.mean(values) - expected.item()) < 4 * np.std(values) / np.sqrt(300)


@pytest.mark.parametrize("symmetric", [False, True])
@pytest.mark.parametrize("seed", range(3))
def test_splits(symmetric, seed):
    edges, rng = (
        make_citation_network(seed=seed, symmetric=symmetric).edges,
        np.random.default_rng(seed),
    )
    complete, copies = to_pair_set(edges.nonzero()), 1 + symmetric
    training, validation, test = splits.split_edges(edges, 0.1, 0.05, rng)
    parts = [to_pair_set(x) for x in (training.nonzero(), validation.edges, test.edges)]
    assert set().union(*parts) == complete and sum(map(len, parts)) == len(complete)
    assert len(parts[0]) == copies * (85 * len(complete) // copies // 100)
    assert len(parts[1]) == copies * (2 * (len(complete) - len(parts[0])) // copies // 3)
    assert set(np.ravel(training.nonzero())) == set(np.ravel(edges.nonzero()))
    non_edges = to_pair_set(np.hstack([validation.non_edges, test.non_edges]))
    assert len(non_edges) == len(complete) - len(parts[0]) and not non_edges & complete
    assert all(i != j for i, j in non_edges)
    assert not symmetric or all(part == {(j, i) for i, j in part} for part in [*parts, non_edges])

    visible, (touching, others) = splits.hold_out_nodes(edges, 0.25, rng)
    assert len(visible) <= 90 - 22
    assert to_pair_set(touching) == {pair for pair in complete if not set(pair) <= set(visible)}
    assert not any(i == j or {(i, j), (j, i)} & complete for i, j in to_pair_set(others))
    assert others.shape[1] == (~np.isin(touching, visible)).sum()


def test_early_stopping_restores_the_best_step():
    network, scores = make_citation_network(), []
    edges, validation, _ = splits.split_edges(network.edges, 0.1, 0.05, splits.create_split_rng(0))
    recipe = EncoderRecipe(dim=4, hidden=(16,), patience=5, learning_rate=0.05)

    trainer = EncoderTrainer(edges, network.attributes, recipe, 0, "cpu", validation)

    def record_score(step):
        assert step == len(scores)
        scores.append(sum(validation.compute_metrics(trainer.gaussians.score_pairs)))

    trainer.callback = record_score
    trainer.run()
    assert trainer.best_step == np.argmax(scores) == len(scores) - 6
    assert sum(validation.compute_metrics(trainer.gaussians.score_pairs)) == max(scores) > scores[0]


@pytest.mark.parametrize("device", DEVICES)
def test_an_encoder_embeds_unseen_nodes_and_survives_saving(tmp_path, device):
    network, options = make_citation_network(200), SMALL | {"epochs": 150, "learning_rate": 0.01}
    model = ggn.train_graph2gauss(
        network.edges[:150, :150], network.attributes[:150], device=device, **options
    )
    model.save(tmp_path / "e.npz")
    embedding = ggn.Graph2Gauss.load(tmp_path / "e.npz").embed(network.attributes, device=device)
    np.testing.assert_allclose(embedding.mean[:150], model.embedding.mean, atol=1e-4)
    np.testing.assert_array_equal(ggn.load(tmp_path / "e.npz").diag, model.embedding.diag)
    nearest = [int(embedding.nearest(str(node), 1)[0].id) for node in range(150, 200)]
    assert (network.labels[nearest] == network.labels[150:]).mean() > 0.8
    with np.load(tmp_path / "e.npz", allow_pickle=False) as arrays:
        complete = dict(arrays)
    np.savez(tmp_path / "cut.npz", **complete | {"bias_0": complete["bias_0"][1:]})
    with pytest.raises(ggn.GgnError, match=r"cut\.npz: layer 0"):
        ggn.Graph2Gauss.load(tmp_path / "cut.npz")


def test_every_kind_of_graph_gives_the_same_model(tmp_path):
    network = make_citation_network(10)
    assert csgraph.connected_components(network.edges, connection="strong")[0] < 10  # has cycles
    (tmp_path / "e.csv").write_text(
        "".join(f"{i},{j}\n" for i, j in to_pair_set(network.edges.nonzero()))
    )
    sparse.save_npz(tmp_path / "m.npz", network.edges)
    graphs = [network.edges.toarray() > 0, nx.DiGraph(network.edges), *tmp_path.iterdir()]
    write_citation_network(network, tmp_path / "c.npz")
    expected = ggn.train_graph2gauss(tmp_path / "c.npz", device="cpu", **SMALL).embedding
    for graph in graphs:
        actual = ggn.train_graph2gauss(graph, network.attributes.toarray(), device="cpu", **SMALL)
        np.testing.assert_array_equal(actual.embedding.mean, expected.mean)
        assert actual.embedding.ids.tolist() == expected.ids.tolist()
    assert to_attributed_graph(nx.path_graph(3)).edges.nnz == 4


@pytest.mark.parametrize("graph", [np.zeros((3, 3)), np.ones((3, 3)), nx.path_graph(3)])
def test_the_smallest_graphs_are_finite(graph):
    model = ggn.train_graph2gauss(graph, validation=0, **SMALL)
    assert np.isfinite(model.embedding.entropy()).all()
    with pytest.raises(ggn.GgnError, match="without attributes"):
        model.embed(np.eye(3))


@pytest.mark.parametrize(
    ("arguments", "options", "cause"),
    [
        ([np.ones((2, 3))], {}, "must be square"),
        ([np.eye(3, k=1), np.eye(4)], {"validation": 0}, "4 rows, but the graph has 3 nodes"),
        ([np.eye(3, k=1), np.full((3, 2), np.nan)], {"validation": 0}, "finite"),
        ([nx.star_graph(9)], {}, "lower `validation`"),
        ([np.eye(3, k=1)], {"validation": 1}, "validation must be"),
        ([np.eye(3, k=1)], {"hops": 0}, "hops must be"),
        (
            [np.eye(3, k=1), 1e30 * np.eye(3)],
            {"validation": 0, "epochs": 1},
            "not finite in epoch 1",
        ),
        ([sparse.eye_array(10**6, k=1)], {"validation": 0}, "limit is 500,000,000"),
    ],
)
def test_bad_input(arguments, options, cause):
    with pytest.raises(ggn.GgnError, match=cause):
        ggn.train_graph2gauss(*arguments, **options)


def test_average_precision():
    scores = np.random.default_rng(0).integers(9, size=50)
    expected = average_precision_score(np.arange(50) < 20, scores)
    assert compute_average_precision(scores[:20], scores[20:]) == pytest.approx(expected)
