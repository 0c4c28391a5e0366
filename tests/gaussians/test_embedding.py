import json
import tracemalloc

import numpy as np
import pytest
import torch
from helpers import CASES, compute_dense_energies, make_random_parameters
from scipy.stats import multivariate_normal

import ggn
from ggn.gaussians import energy
from ggn.gaussians.energy import EnergyScorer

IDS = list("abcdefg")
ARRAYS = {"ids": IDS, **make_random_parameters(7, 3, 2)._asdict()}


def compute_dense_kl(mean, covariances, a, b):
    precision, difference = np.linalg.inv(covariances[b]), mean[b] - mean[a]
    logs = np.linalg.slogdet(covariances[b])[1] - np.linalg.slogdet(covariances[a])[1]
    return (
        np.trace(precision @ covariances[a])
        + difference @ precision @ difference
        - len(difference)
        + logs
    ) / 2


@pytest.mark.parametrize(("dim", "rank"), [(1, 0), (6, 0), (2, 3), (10, 4), (30, 1), (40, 2)])
def test_kl_and_entropy_against_dense_formulas(dim, rank):
    mean, diag, factor = (p.astype(float) for p in make_random_parameters(7, dim, rank, spread=2))
    covariances = diag[:, None] * np.eye(dim) + factor @ factor.transpose(0, 2, 1)
    expected = np.array(
        [[compute_dense_kl(mean, covariances, a, b) for b in range(7)] for a in range(7)]
    )
    model = ggn.GaussianEmbedding(IDS, mean, diag, factor)
    np.testing.assert_allclose([model.kl(a, IDS) for a in IDS], expected, atol=1e-9)
    assert model.kl("a", "c") == pytest.approx(expected[0, 2])
    np.testing.assert_allclose(
        EnergyScorer(model.parameters).score_rows(np.arange(7)), expected.T, atol=1e-9
    )
    dense = compute_dense_energies(*map(torch.tensor, (mean, diag, factor)))
    np.testing.assert_allclose(dense, expected.T, atol=1e-9)
    entropies = [multivariate_normal(cov=covariance).entropy() for covariance in covariances]
    np.testing.assert_allclose(model.entropy(), entropies)


@pytest.mark.parametrize(("dim", "rank"), [(6, 0), (2, 5), (10, 4), (30, 1), (90, 8)])
@pytest.mark.parametrize("has_two_roles", [False, True])
def test_every_scoring_path_against_torch(monkeypatch, dim, rank, has_two_roles):
    """With tiny blocks, 49 pairs use the kernel, and 3 pairs factorize only their own nodes."""
    monkeypatch.setattr(energy, "_FLOATS_PER_BLOCK", 20)
    both = make_random_parameters(14, dim, rank)
    parents, children = both.take(np.arange(7)), both.take(np.arange(7, 14))
    expected = compute_dense_energies(*(torch.tensor(x).double() for x in both)).numpy()
    expected = expected[7:, :7] if has_two_roles else expected[:7, :7]
    scorer, nodes = EnergyScorer(parents, children if has_two_roles else None), np.array([0, 3, 6])
    first, second = np.divmod(np.arange(49), 7)
    for actual, index in [
        (scorer.score(nodes, nodes[::-1]), (nodes, nodes[::-1])),
        (scorer.score(first, second), (first, second)),
        (scorer.score_rows(nodes), nodes),
        (scorer.score_rows(nodes, nodes[1:]), np.ix_(nodes, nodes[1:])),
        (scorer.take(nodes).score_rows(np.arange(3)), np.ix_(nodes, nodes)),
    ]:
        np.testing.assert_allclose(actual, expected[index], atol=1e-9)


def measure_peak_bytes(function, *arguments):
    tracemalloc.start()
    try:
        function(*arguments)
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(("n", "dim", "rank"), [(7, 1024, 64), (40, 400, 16), (3000, 2, 64)])
def test_scoring_memory_is_proportional_to_the_model(n, dim, rank):
    """A table of d² features per node, or a basis of r² numbers, would exceed the bound."""
    parameters = make_random_parameters(n, dim, rank)
    peak = measure_peak_bytes(EnergyScorer(parameters).score_rows, np.arange(7))
    assert peak < 16 * sum(array.nbytes for array in parameters)


def test_one_pair_of_a_large_model_needs_little_memory():
    model = ggn.GaussianEmbedding(range(400), *make_random_parameters(400, 512, 16))
    for method in (model.kl, model.similarity):
        assert measure_peak_bytes(method, "0", "1") < model.factor.nbytes / 5
    assert model.kl("0", "1") == pytest.approx(model[["0", "1"]].kl("0", "1"), rel=1e-12)


@pytest.mark.parametrize("value", [3.5, object(), [None], np.zeros((2, 2))])
@pytest.mark.parametrize(
    "call",
    [
        lambda model, value: model[value],
        lambda model, value: model.kl("a", value),
        lambda model, value: model.nearest("a", top=value),
        lambda model, value: model.features(role=value),
        lambda model, value: model.to_scipy(value),
        lambda model, value: model.to_torch(role=value),
        lambda model, value: model.save(value),
        lambda model, value: ggn.load(value),
        lambda model, value: ggn.GaussianEmbedding(**ARRAYS, meta=value),
        lambda model, value: ggn.train("go:cc", covariance=value),
        lambda model, value: ggn.train("go:cc", objective="parents", recipe=value),
        lambda model, value: ggn.train("go:cc", objective="parents", names=value),
    ],
)
def test_an_argument_of_the_wrong_type_raises_ggn_error(call, value):
    with pytest.raises(ggn.GgnError):
        call(ggn.GaussianEmbedding(**ARRAYS), value)


@pytest.mark.parametrize(
    ("columns", "cause"),
    [
        ("mean_1 mean_2 diag_1", "has no column diag_2"),
        ("mean_1 diag_1 diag_2", "diag_2 is repeated, or exceeds dim 1"),
        ("mean_1 diag_1 diag_1", "diag_1 is repeated"),
        ("mean_1 diag_1 factor_1", "factor_1 is repeated, or exceeds dim 1 or rank 0"),
        ("mean_0 mean_1 diag_1", "has no column mean_2"),
    ],
)
def test_no_parameter_column_of_a_table_is_ignored(tmp_path, columns, cause):
    (tmp_path / "m.csv").write_text(f"id {columns}\na 1 2 3\nb 4 5 6\n".replace(" ", ","))
    with pytest.raises(ggn.GgnError, match=cause):
        ggn.load(tmp_path / "m.csv")


def test_very_large_factors():
    """Two equal columns of length s give the variance 1 + 2s² in one direction."""
    direction = np.array([0.6, 0.8, 0])[:, None]
    factor = np.array([1e9, 2e9])[:, None, None] * np.hstack([direction, direction])
    model = ggn.GaussianEmbedding(["a", "b"], np.zeros((2, 3)), np.ones((2, 3)), factor)
    assert model.kl("a", "b") == pytest.approx((1 / 4 - 1 + np.log(4)) / 2)
    assert model.entropy()[0] == pytest.approx(1.5 * np.log(2 * np.pi * np.e) + np.log(2e18) / 2)


@pytest.mark.parametrize("covariance", ["low-rank", "diagonal", "spherical"])
def test_the_file_format(tmp_path, covariance):
    graph = ggn.read_graph(CASES / "02_alt_id.obo")
    model = ggn.train(graph, covariance=covariance, epochs=3, seed=5, output=tmp_path / "m.npz")
    with np.load(tmp_path / "m.npz", allow_pickle=False) as stored:
        meta = json.loads(stored["meta"].item())
        assert stored["factor"].shape == (3, 10, 4 if covariance == "low-rank" else 0)
        assert stored["names"][0] == "cooking" and stored["alias_to"].tolist() == ["GO:9900002"] * 2
        assert (np.ptp(stored["diag"], axis=1) == 0).all() == (covariance == "spherical")
    assert (meta["format_version"], meta["seed"], meta["graph_checksum"]) == (1, 5, graph.checksum)
    history = (tmp_path / "m.history.tsv").read_text().splitlines()
    assert len(history) == 4 and history[1].split("\t")[2] == "sampled"
    loaded = ggn.load(tmp_path / "m.npz")
    np.testing.assert_array_equal(loaded.entropy(), model.entropy())
    loaded.save(tmp_path / "again.npz")
    assert (tmp_path / "again.npz").read_bytes() == (tmp_path / "m.npz").read_bytes()


def test_files_of_format_1_stay_readable():
    model = ggn.load(CASES / "format1.npz")
    assert model.meta["settings"]["rank"] == 2 and model.labels.names[2] == "bread baking"
    assert model.kl("GO:9900001", "GO:9900002") < model.kl("GO:9900002", "GO:9900001")


def test_a_file_with_only_arrays_loads_and_unknown_ones_are_ignored(tmp_path):
    np.savez(tmp_path / "m.npz", **ARRAYS, extra=np.array([{}], object))
    assert ggn.load(tmp_path / "m.npz").kl("a", "b") == ggn.GaussianEmbedding(**ARRAYS).kl("a", "b")


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"ids": np.array(IDS, object)}, "pickled"),
        ({"ids": list("aacdefg")}, "repeated: a"),
        ({"ids": IDS[1:]}, "7 rows of numbers but 6 ids"),
        ({"diag": -ARRAYS["diag"]}, "must be positive"),
        ({"diag": ARRAYS["diag"][:, :2]}, "shapes"),
        ({"mean": ARRAYS["mean"] * np.nan}, "not finite"),
        ({"meta": '{"format_version": 2}'}, "upgrade ggn"),
        ({"meta": "{"}, "not a JSON"),
    ],
)
def test_invalid_files_are_rejected(tmp_path, changes, cause):
    np.savez(tmp_path / "m.npz", **ARRAYS | changes)
    with pytest.raises(ggn.GgnError, match=f"m.npz: .*{cause}"):
        ggn.load(tmp_path / "m.npz")


@pytest.mark.parametrize(
    "text",
    [
        "2 2\n007 0.5 -1 \nb 2e-1 3 \n",
        "007\t0.5\t-1\nb\t0.2\t3\n",
        ",0,1\n007,0.5,-1\nb,0.2,3\n",
        "Vectors;;\r\n;;\r\nid;x;y\r\n007;0,5;-1\r\nb;0,2;3\r\n",
        ",id,0,1\n0,007,0.5,-1\n1,b,0.2,3\n",
        "x,,y,term,remark\n0.5,,-1,007,checked\n0.2,,3,b,\n",
        '"V1" "V2"\n"007" 0.5 -1\n"b" 0.2 3\n',
    ],
)
def test_vectors_as_text(tmp_path, text):
    (tmp_path / "vectors").write_text(text)
    model = ggn.load(tmp_path / "vectors")
    assert (model.ids.tolist(), model.vectors.tolist()) == (["007", "b"], [[0.5, -1], [0.2, 3]])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("3 2\na 1 2\nb 3 4\n", "first line gives the shape"),
        ("a,1,2\nb,3\n", "line 2 lacks its id, or has other columns"),
        ("a,1,2\nb,NA,3\n", "line 2: 'NA' is not a number"),
        ("a,1,NA\nb,2,3\n", "line 1: 'NA' is not a number"),
        ("a,1,2\nb,nan,3\n", "not finite"),
        ("just words\n", "contains no row"),
    ],
)
def test_invalid_text_is_rejected(tmp_path, text, cause):
    (tmp_path / "vectors").write_text(text)
    with pytest.raises(ggn.GgnError, match=cause):
        ggn.load(tmp_path / "vectors")


@pytest.mark.parametrize("name", ["m", "m_mean.npy", "m_covm.npy"])
def test_the_authors_arrays(tmp_path, name):
    for part, key in (("mean", "mean"), ("diag", "diag"), ("covm", "factor")):
        np.save(tmp_path / f"m_{part}.npy", ARRAYS[key])
    assert ggn.load(tmp_path / name).kl("0", "1") == ggn.GaussianEmbedding(**ARRAYS).kl("a", "b")


@pytest.mark.parametrize("rank", [0, 1, 4])
def test_torch_has_the_same_kl_and_entropy(rank):
    model = ggn.GaussianEmbedding(IDS, *make_random_parameters(7, 5, rank, spread=2))
    kl = torch.distributions.kl_divergence
    np.testing.assert_allclose(
        kl(model.to_torch("a"), model.to_torch()), model.kl("a", IDS), atol=1e-8
    )
    np.testing.assert_allclose(model.to_torch().entropy(), model.entropy())
    assert model.to_torch("a").batch_shape == () and model.to_torch(["a", "a"]).batch_shape == (2,)


def test_torch_needs_the_role_in_a_model_of_parents():
    model = ggn.train(ggn.Graph.from_edges(zip("bcde", "aabb", strict=True)), objective="parents")
    parents, child = model.to_torch(role="parent"), model.to_torch("d", role="child")
    actual = torch.distributions.kl_divergence(parents, child)
    np.testing.assert_allclose(actual, model.kl(model.ids, "d"), rtol=1e-6)
    with pytest.raises(ggn.GgnError, match="role"):
        model.to_torch()
