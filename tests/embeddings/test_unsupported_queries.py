"""Queries and exports that a model does not support are rejected, and the others are exact."""

import json

import numpy as np
import pandas as pd
import pytest
from helpers import (
    CASES,
    make_anatomy,
    make_random_dag,
    make_random_parameters,
    write_obo,
)

import ggn
from ggn.apps.registry import register_applications
from ggn.baselines.registry import METHODS
from ggn.baselines.run import fit_method

register_applications()

PARENTS, GRAPH = CASES / "parents.npz", make_random_dag(120, 0)


def test_a_model_of_parents_gives_no_similarity(cli, tmp_path):
    model = ggn.load(PARENTS)
    a, b = model.ids[:2]
    (tmp_path / "pairs.tsv").write_text(f"{a}\t{b}\n")
    for command, *rest in (
        ["similarity", a, b],
        ["similarity", "--pairs", tmp_path / "pairs.tsv"],
        ["nearest", a],
        ["nearest", a, "--by", "descendants"],
    ):
        result = cli(command, PARENTS, *rest)
        assert result.exit_code == 1 and not result.stdout
        assert "parents.npz" in result.stderr and "--by ancestors" in result.stderr
    for part in (model, model[[a, b]], model.embed(["eye vein", "eye"])):
        with pytest.raises(ggn.GgnError, match="defines no similarity"):
            part.similarity(*part.ids[:2])
    (best,) = model.nearest(a, 1, by="ancestors")
    assert np.isnan(best.similarity) and best.kl_as_ancestor == pytest.approx(model.kl(best.id, a))


@pytest.mark.parametrize("name", ["children", "co-parents", "three-steps", "suggest"])
def test_parent_predictor_gives_no_similarity(cli, tmp_path, name):
    graph, method, path = make_random_dag(12, 0), METHODS[name], tmp_path / "m.npz"
    fit_method(vars(method), graph, method.get_settings("full")).save(path)
    assert "defines no similarity" in cli("similarity", path, *graph.ids[:2]).stderr
    assert "no table can stand for it" in cli("export", path).stderr


def test_name_without_known_features_is_rejected(cli):
    assert "at all like 'qqqq'" in cli("nearest", PARENTS, "qqqq", "--new").stderr
    result = cli("nearest", PARENTS, "eye vein", "--new", "--by", "descendants")
    assert result.exit_code == 1 and "cannot rank its descendants" in result.stderr


def test_a_zero_vector_has_no_cosine(cli, tmp_path):
    model = ggn.VectorEmbedding(["a", "b", "none"], [[1, 0], [-1, 0], [0, 0]])
    for query in (lambda: model.similarity("a", "none"), lambda: model.nearest("none")):
        with pytest.raises(ggn.GgnError, match="vector of none is zero"):
            query()
    assert [row.id for row in model.nearest("a")] == ["b"]
    model.save(path := tmp_path / "m.npz")
    (tmp_path / "pairs.tsv").write_text("a\tb\na\tnone\n")
    rows = json.loads(cli("similarity", path, "--pairs", tmp_path / "pairs.tsv", "--json").stdout)
    assert [row["similarity"] for row in rows["pairs"]] == [-1, None]


def test_known_relatives_rank_first():
    model = ggn.train(GRAPH, epochs=1, device="cpu")
    for term in GRAPH.ids[:20]:
        ancestors, descendants = set(GRAPH.ancestors(term)), set(GRAPH.descendants(term))
        for by, first, last in (
            ("ancestors", ancestors, descendants),
            ("descendants", descendants, ancestors),
        ):
            ids = [row.id for row in model.nearest(term, 999, by=by)]
            assert set(ids[: len(first)]) == first and set(ids[len(ids) - len(last) :]) == last
        rows = model.nearest(term, 999, by="ancestors")[: len(ancestors)]
        assert (np.diff([row.kl_as_ancestor for row in rows]) >= 0).all()


@pytest.mark.parametrize("suffix", ["tsv", "csv", "tsv.gz"])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_export_round_trips_exactly(cli, tmp_path, suffix, dtype):
    parts = [(x.astype(np.float64) / 3).astype(dtype) for x in make_random_parameters(5, 3, 2)]
    path, table = tmp_path / "m.npz", tmp_path / f"t.{suffix}"
    for model, names in (
        (ggn.GaussianEmbedding(range(5), *parts), ("mean", "diag", "factor")),
        (ggn.VectorEmbedding(range(5), parts[0]), ("vectors",)),
    ):
        model.save(path)
        assert cli("export", path, "-o", table).exit_code == 0
        for name in names:
            actual = getattr(ggn.load(table), name).astype(dtype)
            np.testing.assert_array_equal(actual, getattr(model, name))


def test_an_export_keeps_namespaces_joined(cli, tmp_path):
    stanzas = "[Term]\nid: A:1\nnamespace: a\n\n[Term]\nid: B:1\nnamespace: b\nis_a: A:1\n"
    source = write_obo(tmp_path / "a.obo", {}, extra=stanzas)
    model = ggn.train(source, epochs=2, output=tmp_path / "m.npz")
    cli("export", tmp_path / "m.npz", "-o", tmp_path / "t.tsv")
    actual = ggn.load(tmp_path / "t.tsv").similarity("A:1", "B:1")
    assert actual == pytest.approx(model.similarity("A:1", "B:1"))


def test_lossy_export_is_rejected(cli, tmp_path):
    source, table = write_obo(tmp_path / "a.obo", make_anatomy()), tmp_path / "t.tsv"
    model = ggn.train(source, objective="parents", dim=2, epochs=1, output=tmp_path / "m.npz")
    for path in (tmp_path / "m.npz", PARENTS, CASES / "format1/encoder.npz"):
        result = cli("export", path, "-o", table)
        assert result.exit_code == 1 and "would lose" in result.stderr and not table.exists()

    frame = model.to_frame()
    parent, child = frame.iloc[0], frame.iloc[1]
    mean, diag, child_mean, child_diag = (
        row[[f"{part}_1", f"{part}_2"]].to_numpy(float)
        for row, parts in ((parent, ("mean", "diag")), (child, ("child_mean", "child_diag")))
        for part in parts
    )
    kl = ((diag + (mean - child_mean) ** 2) / child_diag - 1 + np.log(child_diag / diag)).sum() / 2
    assert kl == pytest.approx(model.kl(parent.name, child.name), rel=1e-4)
    pd.DataFrame(model.to_table()).to_csv(table, sep="\t", index=False)
    with pytest.raises(ggn.GgnError, match="model of parents"):
        ggn.load(table)
