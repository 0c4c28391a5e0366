"""The API takes terms, names and models in all common containers."""

import numpy as np
import pandas as pd
import pytest
from helpers import CASES, make_anatomy, make_chain, make_random_parameters, write_obo

import ggn

MODEL = ggn.GaussianEmbedding(["a", "b", "nan", "7"], *make_random_parameters(4, 3, 1))
CONTAINERS = {
    "tuple": tuple,
    "set": set,
    "dict": dict.fromkeys,
    "iterator": iter,
    "array": np.array,
    "bytes": lambda x: np.array(x, "S"),
    "column": lambda x: np.array(x)[:, None],
    "series": lambda x: pd.Series(x, index=range(5, 5 + len(x))),
    "index": pd.Index,
    "one column": lambda x: pd.DataFrame({"mine": x}),
    "table": lambda x: pd.DataFrame({"n": range(len(x)), "Name": x}),
    "columns": lambda x: {"n": range(len(x)), "name": x},
}
each_container = pytest.mark.parametrize("container", CONTAINERS.values(), ids=CONTAINERS)
MISSING = [None, np.nan, pd.NA, np.float32("nan"), ""]


@each_container
def test_terms(container):
    terms = ["b", "nan"]
    assert MODEL.kl("a", container(terms)).tolist() == [MODEL.kl("a", x) for x in terms]
    assert MODEL.similarity(container(terms), "a").tolist() == [
        MODEL.similarity(x, "a") for x in terms
    ]
    assert list(MODEL[container(terms)]) == terms
    assert (
        MODEL.features(container(terms), role="child") == MODEL.features(role="child")[1:3]
    ).all()
    assert MODEL.nearest(container(["a"])) == MODEL.nearest("a")
    assert list(ggn.load(CASES / "parents.npz").embed(container(["eye", "vein"]))) == [
        "eye",
        "vein",
    ]


def test_pairs():
    pairs, expected = [("a", "b"), ("b", 7.0)], [MODEL.kl("a", "b"), MODEL.kl("b", "7")]
    for container in (list, dict, iter, pd.DataFrame, lambda x: np.array(x, object)):
        assert MODEL.kl(container(pairs)).tolist() == expected


@pytest.mark.parametrize("missing", MISSING)
def test_missing_value_is_rejected(missing):
    with pytest.raises(ggn.GgnError, match="missing value, at position 1"):
        MODEL.kl("a", ["b", missing])
    with pytest.raises(ggn.GgnError, match="missing value"):
        MODEL.nearest(missing)
    with pytest.raises(ggn.GgnError, match="missing value"):
        ggn.TermEncoder(MODEL).fit_transform([["a"], [missing]])
    rows = ggn.TermEncoder(MODEL, handle_unknown="ignore").fit_transform([["nan"], [missing]])
    assert rows.any(1).tolist() == [True, False]
    assert list(ggn.load(CASES / "parents.npz").embed([missing, "eye"])) == ["eye"]


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: MODEL.kl({"a", "b"}, ["a", "b"]), "no order"),
        (lambda: MODEL.kl("a"), "two terms"),
        (lambda: MODEL.kl("a", [["a", "b"]]), "got list"),
        (lambda: MODEL.kl("a", pd.DataFrame({"x": ["a"], "y": ["b"]})), "has x, y"),
        (lambda: MODEL.nearest(["a", "b"]), "one term at a time"),
        (lambda: ggn.VectorEmbedding(["a", np.nan], np.eye(2)), "ids are missing"),
        (lambda: ggn.VectorEmbedding({"a", "b"}, np.eye(2)), "no order"),
        (lambda: ggn.VectorEmbedding(["a", "b"], [[1], [1, 2]]), "rows of one length"),
        (lambda: ggn.evaluate(make_chain(2), None), "got NoneType"),
        (lambda: ggn.evaluate(make_chain(2), [1, 2]), "an embedding is a model"),
        (lambda: ggn.search(make_chain(2), np.nan), "some words"),
        (lambda: ggn.suggest(make_chain(2), name=np.nan), "missing value"),
        (lambda: ggn.suggest(make_chain(2), names=__file__), "is a file"),
    ],
)
def test_invalid_container_is_rejected(call, cause):
    with pytest.raises(ggn.GgnError, match=cause):
        call()


def test_suggest_and_search(tmp_path, caplog):
    graph = ggn.read_graph(write_obo(tmp_path / "a.obo", make_anatomy(["ear duct", "eye vein"])))
    names = ["ear duct", "eye vein"]
    expected = ggn.suggest(graph, names=names, top=1)
    assert expected["query"].tolist() == names
    for source in (
        *(container(names) for container in CONTAINERS.values()),
        {"NEW:1": names[0], "NEW:2": names[1]},
        pd.Series([names[0], np.nan, names[1]]),
    ):
        assert ggn.suggest(graph, names=source, top=1).equals(expected)
    assert "skipped 1 missing value, at position 1" in caplog.text
    for container in CONTAINERS.values():
        actual = ggn.search(graph, container(["eye wal", "lugn vein"]), top=1)
        assert actual["name"].tolist() == ["eye wall", "lung vein"]
        assert actual["query"].tolist() == ["eye wal", "lugn vein"]


def test_search_filters_model_by_namespace(tmp_path):
    stanzas = "".join(f"[Term]\nid: {x}:1\nname: oak\nnamespace: {x}\n\n" for x in "ab")
    ggn.train(write_obo(tmp_path / "a.obo", {}, extra=stanzas), epochs=1, output=tmp_path / "m.npz")
    assert ggn.search(tmp_path / "m.npz", "oak", namespace="b")["id"].tolist() == ["b:1"]


def test_models():
    graph = ggn.Graph.from_edges([("1", "0"), ("2", "1"), ("3", "1")])
    gaussians = ggn.GaussianEmbedding(graph.ids, *make_random_parameters(4, 3, 1))
    vectors = ggn.VectorEmbedding(graph.ids, gaussians.mean)
    by_id, frame = dict(zip(graph.ids, vectors.vectors, strict=True)), vectors.to_frame()[::-1]

    def evaluate_pearson(source):
        return ggn.evaluate(graph, source)["pearson_ancestors"]

    unnamed = frame.rename_axis("word").reset_index()
    for source in (by_id, pd.Series(by_id), frame, frame.reset_index(), unnamed, vectors.vectors):
        assert evaluate_pearson(source) == evaluate_pearson(vectors)
    assert evaluate_pearson(gaussians.to_frame()) == pytest.approx(evaluate_pearson(gaussians))
    models = [gaussians, vectors]
    for source in (iter(models), set(models), {"x": gaussians, "y": by_id}):
        actual = ggn.evaluate(graph, source).loc["pearson_ancestors"].iloc[:2]
        assert actual.tolist() == list(map(evaluate_pearson, models))


def test_an_encoder_takes_one_column():
    expected = ggn.TermEncoder(MODEL).fit_transform([["b"], ["a"]])
    for source in (["b", "a"], np.array(["b", "a"]), pd.Series(["b", "a"]), {"id": ["b", "a"]}):
        assert (ggn.TermEncoder(MODEL).fit_transform(source) == expected).all()


@pytest.mark.parametrize("container", [np.array, pd.Series, set])
def test_components_to_train_without(container):
    model = ggn.train(make_chain(3), epochs=1, without=container(["ancestors", "descendants"]))
    assert list(model.meta["settings"]["components"]) == ["entailment"]
