"""An argument of the wrong type raises GgnError, for every parameter of every public function."""

import inspect
import pickle
from contextlib import suppress
from itertools import product

import numpy as np
import pytest
from helpers import make_random_parameters

import ggn

GRAPH = ggn.Graph.from_edges([("a", "root"), ("b", "root"), ("c", "a"), ("d", "a")])
MODEL = ggn.GaussianEmbedding(GRAPH.ids, *make_random_parameters(5, 2, 1))
VECTORS = ggn.VectorEmbedding(GRAPH.ids, MODEL.mean)
GENES = {"annotations": {"X": ["c"], "Y": ["d"], "Z": ["b"]}, "ontology": GRAPH}
# Arguments with which each function succeeds quickly, or fails with GgnError before slow work.
VALID_ARGUMENTS = {
    "enrich": GENES | {"genes": ["X"]},
    "evaluate": {"graph": GRAPH, "embedding": VECTORS, "geometry": "cosine"},
    "gene_similarity": GENES | {"measure": "resnik"},
    "genes": GENES | {"measure": "resnik"},
    "info": {"graph": GRAPH},
    "leaderboard": {"graph": "go:none"},
    "load": {"path": "absent.npz"},
    "match": GENES | {"gene": "X", "measure": "resnik"},
    "plot": {"model": MODEL, "terms": "a"},
    "read_graph": {"source": GRAPH},
    "search": {"graph": GRAPH, "text": "a"},
    "suggest": {"graph": GRAPH, "term": "unknown", "encoder": "none"},
    "summarise": {"results": ["a", "c"], "ontology": GRAPH},
    "train": {"graph": GRAPH, "epochs": 1, "device": "cpu"},
    "train_graph2gauss": {"graph": GRAPH, "epochs": 0},
}
INVALID_VALUES = [None, 2.5, object(), [object()], np.zeros((2, 2, 2))]


def list_raw_errors(function, arguments):
    errors = []
    for name, value in product(inspect.signature(function).parameters, INVALID_VALUES):
        # None selects a default for these, and that is slow.
        if value is not None or name not in ("ontology", "epochs", "measure", "encoder"):
            try:
                with suppress(ggn.GgnError):
                    function(**arguments | {name: value})
            except Exception as error:
                errors.append(f"{name}={type(value).__name__}: {error!r}")
    return "\n".join(errors)


@pytest.mark.parametrize("name", [x for x in ggn.__all__ if x.islower()])
def test_functions(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    function, arguments = getattr(ggn, name), VALID_ARGUMENTS[name]
    assert list_raw_errors(function, arguments) == ""
    assert pickle.loads(pickle.dumps(function)) is function


@pytest.mark.parametrize(
    ("method", "arguments"),
    [
        (ggn.VectorEmbedding, {"ids": ["a"], "vectors": [[1]], "meta": {}}),
        (ggn.GaussianEmbedding, {"ids": ["a"], "mean": [[1]], "diag": [[1]], "factor": [[[1]]]}),
        (ggn.Graph.from_edges, {"edges": [("a", "b")]}),
        (ggn.Graph2Gauss.load, {"path": "absent.npz"}),
        (GRAPH.ancestors, {"term": "a"}),
        (MODEL.kl, {"a": "a", "b": "b"}),
        (MODEL.similarity, {"a": "a", "b": "b"}),
        (MODEL.nearest, {"term": "a"}),
        (MODEL.features, {"role": "child"}),
        (MODEL.to_scipy, {"term": "a"}),
        (MODEL.save, {"path": "m.npz"}),
        (VECTORS.save, {"path": "m.npz"}),
    ],
    ids=lambda value: getattr(value, "__qualname__", ""),
)
def test_methods(method, arguments, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert list_raw_errors(method, arguments) == ""


def test_error_names_the_argument():
    with pytest.raises(ggn.GgnError, match="expected a path, got None"):
        ggn.load(None)
    with pytest.raises(ggn.GgnError, match=r"evidence.*2\.5"):
        ggn.enrich(**VALID_ARGUMENTS["enrich"], evidence=2.5)
