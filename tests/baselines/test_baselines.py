"""Each baseline against values computed from its definition."""

import numpy as np
import pytest
from helpers import make_chain, make_random_dag

import ggn
from ggn.baselines import arope, grarep, svd
from ggn.baselines.classic import ClassicModel
from ggn.baselines.goatools_engine import compare_engines
from ggn.baselines.similarity_formulas import FormulaScorer
from ggn.embeddings.metrics.groups import score_groups
from ggn.embeddings.metrics.statistics import compute_davies_bouldin
from ggn.embeddings.options import CLASSIC_MEASURES
from ggn.ontology.information_content import compute_intrinsic_ic
from ggn.ontology.sparse import build_float_adjacency

G6 = ggn.Graph.from_edges([(1, 0), (2, 0), (3, 1), (4, 1), (4, 2), (5, 4)])
UNDIRECTED = build_float_adjacency(G6, directed=False)


def approx(expected, tolerance=2e-6):
    return pytest.approx(expected, abs=tolerance)


def compute_ancestor_index(graph, scorer):
    """The Davies-Bouldin index db_ancestors_rest, without `evaluate`'s other metrics."""
    groups = score_groups(graph, scorer)
    return compute_davies_bouldin(groups.ancestors, groups.rest)


@pytest.fixture(scope="module")
def cc():
    return ggn.read_graph("go:cc")


@pytest.mark.parametrize(
    ("measure", "on_g6", "mean_on_cc", "index_on_cc"),
    [
        ("resnik", [0.226294, 0.226294, 0.386853, 0, 0, 0], 0.286062, 1.4149),
        ("lin", [0.280563, 0.226294, 0.557886, 0, 0, 1], 0.412642, 1.0597),
        ("aic", [0.614232, 0.551905, 0.601658, 0.430196, 0.364608, 1], 0.518459, 1.4635),
        ("wang", [0.507042, 0.429708, 0.547478, 0.339623, 0.329268, 1], 0.492592, 1.0349),
        ("gogo", [0.493563, 0.422244, 0.561135, 0.331271, 0.319823, 1], 0.462198, 0.5723),
    ],
)
def test_classic(cc, measure, on_g6, mean_on_cc, index_on_cc):
    assert compute_intrinsic_ic(G6) == approx([0, 0.226294, 0.386853, 1, 0.613147, 1])
    assert FormulaScorer(G6, measure).score([3, 3, 5, 3, 5, 0], [4, 5, 2, 2, 0, 0]) == approx(on_g6)
    assert FormulaScorer(cc, measure).score(*cc.path_lengths.nonzero()).mean() == approx(mean_on_cc)
    index = compute_ancestor_index(cc, ClassicModel(cc, measure, "formulas").scorer(cc))
    assert index == approx(index_on_cc, 0.005)


def test_gogo_published_example():
    edges = list(zip("xabcd", "abcde", strict=True))
    for parent, children in zip("abcde", (104, 3, 23, 28, 19), strict=True):
        edges += [(f"{parent}{k}", parent) for k in range(children - 1)]
    graph = ggn.Graph.from_edges(edges)
    x, a = (graph.ids.tolist().index(name) for name in "xa")
    assert FormulaScorer(graph, "gogo").score([x], [a]) == approx([0.752546])


@pytest.mark.parametrize("roots", [1, 3])
def test_goatools_agrees_with_the_formulas(roots):
    rows = compare_engines(make_random_dag(200, roots, roots, isolated=roots - 1), pairs=2000)
    assert len(rows) == 3 and all(row["difference"] < 1e-12 for row in rows)


@pytest.mark.parametrize(
    ("transpose", "cosines", "on_cc"), [(False, [0.577350, 0.5], 1.13), (True, [0, 0.577350], 0.84)]
)
def test_svd(cc, transpose, cosines, on_cc):
    model, cc_model = (svd.factorize_closure(x, 0, "cpu", transpose, 200, 7) for x in (G6, cc))
    singular = [3.520684, 1.521956, 1.119819, 0.674589, 0.664050, 0.372035]
    assert np.linalg.norm(model.vectors, axis=0) == approx(singular)
    assert model.scorer(G6).score([3, 1], [4, 2]) == approx(cosines)
    assert compute_ancestor_index(cc, cc_model.scorer(cc)) == approx(on_cc, 0.02)


def test_grarep_powers_do_not_underflow_float32():
    transitions = grarep.build_transition_matrix(make_chain(200))
    *_, logs = grarep.iterate_log_powers(transitions, np.array([0]), 180)
    assert logs[180, 0] == pytest.approx(-179 * np.log(2) - np.log(200), rel=1e-6)
    assert not logs[181:].any() and not logs[1::2].any()


def test_grarep_matrices():
    first, second = grarep.iterate_log_powers(grarep.build_transition_matrix(G6), np.arange(6), 2)
    assert first[0] == approx([0, -2.890372, -2.484907, 0, 0, 0])
    assert second[0] == approx([-2.667228, 0, 0, -2.890372, -3.072693, 0])
    assert np.linalg.svd(first)[1] == approx(np.repeat([5.985034, 1.862651, 1.154371], 2))


@pytest.mark.parametrize(
    ("columns", "block_size", "error"), [(0, 100, 0.01), (300, 300, 1e-4), (150, 300, 0.1)]
)
def test_grarep_against_dense_powers(monkeypatch, columns, block_size, error):
    monkeypatch.setattr(grarep, "_COLUMNS_PER_BLOCK", block_size)
    graph = make_random_dag(300, 0)
    edges = build_float_adjacency(graph, directed=False).toarray()
    expected = np.zeros_like(edges)
    for order in range(1, 7):
        power = np.linalg.matrix_power(edges / edges.sum(0), order)
        left, values, _ = np.linalg.svd(np.log(np.where(power > 0, power / 300, 1)))
        expected += left[:, :10] * values[:10] ** 2 @ left[:, :10].T
    actual = grarep.fit_grarep(graph, 0, "cpu", 6, 10, columns).vectors
    assert np.linalg.norm(actual @ actual.T - expected) < error * np.linalg.norm(expected)


def test_arope():
    values, vectors = arope.compute_leading_eigenpairs(UNDIRECTED, 3)
    assert values == approx([-2.246980, 2.246980, -0.801938, 0.801938, -0.554958, 0.554958])
    edges, content = UNDIRECTED.toarray(), arope.fit_arope(G6, 0, "cpu", 49).vectors[:, 6:12]
    weights = arope.compute_proximities(values)[1]
    context = content * np.sign(weights[np.argsort(-np.abs(weights))])
    assert content @ context.T == approx(edges + 0.1 * edges @ edges)
    assert vectors.T @ vectors == approx(np.eye(6))


def test_arope_sparse_solver_against_a_dense_one():
    graph = make_random_dag(400, 0)
    dense = np.linalg.eigvalsh(build_float_adjacency(graph, directed=False).toarray())
    values, _ = arope.compute_leading_eigenpairs(build_float_adjacency(graph, directed=False), 49)
    assert values == approx(dense[np.argsort(-np.abs(dense))][: len(values)])
    assert (values > 0).sum() == 49 and values[-1] > 0
    assert arope.fit_arope(graph, 0, "cpu", 49).vectors.shape == (400, 200)


def test_values_on_the_authors_bp(data):
    graph = ggn.read_graph(data / "ggn-authors/graphs/bp!adj.npz")
    values, _ = arope.compute_leading_eigenpairs(build_float_adjacency(graph, directed=False), 2)
    assert values.max() == approx(15.987366)
    for measure, expected in zip(CLASSIC_MEASURES, (0.98, 0.72, 1.06, 0.80, 0.50), strict=True):
        assert compute_ancestor_index(graph, FormulaScorer(graph, measure)) == approx(
            expected, 0.03
        )
