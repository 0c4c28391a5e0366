import networkx as nx
import numpy as np
import pytest
from helpers import CASES, get_edge_set, make_random_dag
from scipy import sparse

from ggn.apps.curation import network
from ggn.apps.curation.candidates import CandidateGenerator
from ggn.apps.curation.features.sparse import CandidatePairs, multiply_dense, select_top
from ggn.apps.curation.fit import build_training_set, fit_suggester
from ggn.apps.curation.ranker import MIN_CASES, Ranker
from ggn.apps.curation.settings import RANKER_SETTINGS, SIGNALS
from ggn.apps.curation.texts import TermTexts
from ggn.apps.curation.training_set import Corruption, build_fold
from ggn.embeddings.load import load_model
from ggn.ontology.graph import Graph
from ggn.ontology.lexicon import Lexicon


@pytest.mark.parametrize("index", range(4))
def test_a_fold_does_not_leak_its_labels(index):
    graph = make_random_dag(400, index)
    fold = build_fold(graph, 0, index, 4, has_names=True)
    assert set(fold.corruptions) == set(Corruption)
    network_graph, true_edges = nx.DiGraph(get_edge_set(fold.graph)), get_edge_set(graph)
    for row, column in zip(*fold.positives.nonzero(), strict=True):
        child, parent = graph.ids[fold.terms[row]], fold.graph.ids[column]
        assert (child, parent) in true_edges and (child not in network_graph) == (
            fold.nodes[row] < 0
        )
        assert child not in network_graph or parent not in nx.descendants(network_graph, child)


def test_the_sparse_kernels_against_dense_ones():
    rng = np.random.default_rng(0)
    left, right, excluded = (
        sparse.random_array(shape, density=0.3, format="csr", dtype=np.float32, rng=rng)
        for shape in ((5, 20), (30, 20), (5, 30))
    )
    dense, nodes = (left @ right.T).toarray(), rng.integers(30, size=(5, 4), dtype=np.int32)
    pairs = CandidatePairs(nodes)
    for result in (pairs.dot(left, right), pairs.get(sparse.csr_array(dense))):
        np.testing.assert_allclose(result, np.take_along_axis(dense, nodes, 1), 1e-5)
    largest = (left.toarray()[:, None] * right.toarray()).max(2)
    np.testing.assert_allclose(multiply_dense(left, right.T.tocsr(), use_max=True), largest)
    expected = np.argsort(-dense * (excluded.toarray() == 0), 1)[:, :3].ravel()
    for matrix in (dense, sparse.csr_array(dense)):
        assert select_top(matrix, 3, excluded).indices.tolist() == expected.tolist()


def test_select_top_on_long_rows_with_ties():
    rng = np.random.default_rng(0)
    dense = rng.integers(-5, 300, (6, 1100)).astype(np.float32)
    dense[0, 20:], dense[1] = 0, 7
    is_excluded = (rng.random(dense.shape) < 0.05) | (dense > 295)
    is_excluded[2, 30:] = True
    result = select_top(dense, 40, sparse.csr_array(is_excluded))
    columns = np.split(result.indices, result.indptr[1:-1])
    for row, indices in zip(dense * ~is_excluded, columns, strict=True):
        assert indices.tolist() == [k for k in np.argsort(-row, kind="stable")[:40] if row[k] > 0]


def test_the_progress_bar_completes_on_stderr(monkeypatch, capsys):
    monkeypatch.setattr("ggn.apps.curation.training_set.choose_fold_count", lambda graph: 2)
    fit_suggester(make_random_dag(30, 0), 0, progress=True, **RANKER_SETTINGS)
    captured = capsys.readouterr()
    assert "5/5" in captured.err and not captured.out


def test_each_ablation_removes_distinct_features(monkeypatch):
    def get_features(*without):
        return set(
            build_training_set(
                make_random_dag(3, 0), TermTexts.from_lists("aaa"), without, 0
            ).feature_names
        )

    monkeypatch.setattr("ggn.apps.curation.training_set.choose_fold_count", lambda graph: 1)
    all_features = get_features()
    gaussians, links, *others = (all_features - get_features(signal) for signal in SIGNALS[1:])
    assert gaussians & links == {name for name in gaussians if name.endswith("by links")}
    removed = [gaussians, links - gaussians, *others]
    assert all(removed) and sum(map(len, removed)) == len(set().union(*removed))


def test_the_gradients_against_differences_of_the_loss():
    rng = np.random.default_rng(0)
    shapes = network.initialize_weights(list("abc"), 4, rng)
    weights = {name: rng.normal(0, 0.5, values.shape) for name, values in shapes.items()}
    features, counts = rng.normal(size=(4, 5, 3)), rng.random(4)
    # Two positives, one, none, and a query without negatives.
    labels = np.array([list("rrww-"), list("wwrww"), list("ww---"), list("r----")])
    is_positive, best = labels == "r", features.max(1)
    negatives = (labels == "w") * rng.integers(1, 4, labels.shape)

    batch = network.CandidateBatch(features, best, is_positive, negatives, counts)

    def compute_loss(weights):
        odds = np.exp(network.forward(weights, features, best)[0])
        rest = 1 + (odds * negatives).sum(1)
        losses = (is_positive * np.log1p(rest[:, None] / odds)).sum(1) + ~is_positive.any(
            1
        ) * np.log(rest)
        return counts @ losses

    gradients = network.compute_gradients(weights, batch)
    for name, values in weights.items():
        step = rng.normal(0, 1e-6, values.shape)
        rise = compute_loss(weights | {name: values + step}) - compute_loss(
            weights | {name: values - step}
        )
        assert rise / 2 == pytest.approx((gradients[name] * step).sum(), rel=1e-5)


def test_sampling_keeps_the_positives_and_is_unbiased_for_the_negatives():
    rng = np.random.default_rng(0)
    labels = rng.choice(list("rw-"), (5, 96), p=[0.02, 0.8, 0.18])
    labels[0, 9:] = "-"
    is_positive, negatives, mean_counts = labels == "r", labels == "w", np.zeros(labels.shape)
    for _ in range(2000):
        columns, counts = network.sample_candidates(
            is_positive, negatives, rng.random(labels.shape)
        )
        assert np.take_along_axis(is_positive, columns, 1).sum() == is_positive.sum()
        mean_counts[np.arange(5)[:, None], columns] += counts / 2000
    np.testing.assert_allclose(mean_counts, negatives, atol=0.2)


def test_only_the_siblings_among_similar_names_vote_as_siblings():
    edges = [("oak", "tree"), ("red oak wood", "tree"), ("red oak wood", "timber")]
    edges += [("an oak", "acorn"), ("oaks", "grove"), ("tall oak", "park")]
    graph = Graph.from_edges(edges)
    texts = TermTexts.from_lists(graph.ids.tolist())
    signals = CandidateGenerator(graph, texts, Lexicon(texts.names), {}, ())
    nodes, features, names = signals.generate_candidates(
        signals.build_queries(np.flatnonzero(graph.ids == "oak"))
    )
    voted = nodes[0, features[0, :, names.index("siblings' votes")] > 0]
    assert graph.ids[voted].tolist() == ["timber"]


def test_the_optimiser_against_torch():
    torch = pytest.importorskip("torch")
    from torch.optim.adamw import adamw

    start, *gradients = np.random.default_rng(0).normal(size=(6, 4))
    values, reference = start.copy(), torch.tensor(start)
    optimizer = network.AdamW({"x": values})
    state = [torch.zeros_like(reference)], [torch.zeros_like(reference)], [], [torch.zeros(())]
    settings = {"beta1": 0.9, "beta2": 0.999, "eps": 1e-8, "lr": 0.1, "weight_decay": 0.05}
    for gradient in gradients:
        optimizer.step({"x": gradient}, 0.1)
        adamw(
            [reference], [torch.tensor(gradient)], *state, amsgrad=False, maximize=False, **settings
        )
    np.testing.assert_allclose(values, reference.numpy())


def test_the_model_is_the_same_for_any_number_of_threads(tmp_path):
    for threads in (1, 3):
        model = fit_suggester(make_random_dag(30, 0), 0, threads=threads, **RANKER_SETTINGS)
        model.save(tmp_path / f"{threads}.npz")
    with np.load(tmp_path / "1.npz") as one, np.load(tmp_path / "3.npz") as three:
        assert one.files == three.files
        assert all(np.array_equal(one[name], three[name]) for name in one.files)


def test_probabilities_are_not_capped_with_enough_cases():
    caps = [Ranker({}, np.empty(0), np.full(3, n)).get_max_probability("new") for n in range(1000)]
    assert caps == sorted(caps) and set(caps[MIN_CASES:]) == {1}


def test_a_model_of_release_0_2_keeps_its_scores():
    """The file has no case counts, so its probabilities are not capped."""
    model = load_model(CASES / "format1/suggester.npz")
    assert model.ids.tolist() == ["fig", "fig jam", "jam", "pie", "plum", "plum jam", "plum pie"]
    of_a_term = [0, 0, 0, 0.118822, 0.510819, 0.279378, 0.065817]
    np.testing.assert_allclose(model.score_rows(np.array([1]))[0], of_a_term, rtol=1e-3)
    of_a_name = [0.751968, 0.077109, 0.061710, 0.686668, 0.051806, 0.018463, 0.071814]
    np.testing.assert_allclose(model.score_names(["fig pie"])[0], of_a_name, rtol=1e-3)
