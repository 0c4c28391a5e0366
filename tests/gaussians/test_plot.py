import numpy as np
import pytest
from helpers import make_random_parameters
from sklearn.decomposition import PCA

import ggn

EDGES = [("b", "a"), ("c", "b"), ("d", "b"), ("e", "c"), ("f", "c"), ("g", "c")]


def make_model(dim, rank, seed=0):
    model = ggn.GaussianEmbedding(list("abcdefg"), *make_random_parameters(7, dim, rank, seed))
    model.copy_labels_from(ggn.Graph.from_edges(EDGES))
    return model


@pytest.mark.parametrize(("dim", "rank", "seed"), [(2, 0, 0), (5, 0, 1), (6, 2, 2), (10, 4, 3)])
def test_the_ellipses_are_those_of_projected_samples(dim, rank, seed):
    model = make_model(dim, rank, seed)
    rows = ggn.plot(model, "c")
    samples = np.array(
        [model.to_scipy(x).rvs(40_000, random_state=k) for k, x in enumerate(rows.id)]
    )
    pca = PCA(2).fit(samples.reshape(-1, dim))
    assert rows.attrs["shown"] == pytest.approx(pca.explained_variance_ratio_.sum(), abs=0.01)
    plane = (
        pca.components_ * np.sign(pca.components_[[0, 1], abs(pca.components_).argmax(1)])[:, None]
    )
    for row, points in zip(rows.itertuples(), samples, strict=True):
        projected, angle = (points - pca.mean_) @ plane.T, np.radians(row.angle)
        np.testing.assert_allclose(projected.mean(0), [row.x, row.y], atol=0.1)
        rotated = projected @ [[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]]
        np.testing.assert_allclose(2 * rotated.std(0), [row.width, row.height], rtol=0.05)
        assert row.shown == pytest.approx(projected.var(0).sum() / points.var(0).sum(), abs=0.03)


def test_selection_of_relatives():
    def list_relations(terms, **options):
        rows = ggn.plot(make_model(3, 1), terms, **options)
        return " ".join(rows["id"] + ":" + rows["relation"])

    assert list_relations("c") == "a:ancestor b:parent c:term e:child f:child"
    assert list_relations(["c", "b"], relatives=1) == "a:parent c:term b:term e:child"
    assert list_relations("c", relatives=0) == "c:term"


def test_the_command_keeps_names_as_text(cli, tmp_path):
    graph = ggn.Graph.from_edges([("$x^{2$ <b>", "root"), ("other", "root")])
    ggn.train(graph, epochs=2).save(tmp_path / "m.npz")
    result = cli("plot", tmp_path / "m.npz", "$x^{2$ <b>", "-o", tmp_path / "p.svg")
    assert "% of these Gaussians' spread" in result.stderr
    assert "$x^{2$ &lt;b&gt;</text>" in (tmp_path / "p.svg").read_text()


@pytest.mark.parametrize(
    ("model", "terms", "output", "message"),
    [
        (make_model(1, 0), "a", "p.png", "one dimension"),
        (make_model(3, 1), "z", "p.png", "z"),
        (make_model(3, 1), [], "p.png", "1 to 10 terms"),
        (make_model(3, 1), "a", "p.tsv", ".png"),
        ({"a": [1, 2]}, "a", "p.png", "no Gaussians"),
    ],
)
def test_invalid_arguments_are_rejected(tmp_path, model, terms, output, message):
    with pytest.raises(ggn.GgnError, match=message):
        ggn.plot(model, terms, tmp_path / output)
    assert not list(tmp_path.iterdir())
