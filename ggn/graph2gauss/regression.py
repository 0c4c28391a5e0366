"""The poster's baseline: logistic regression on the attributes of a pair of nodes."""

import operator
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array, hstack
from sklearn.linear_model import LogisticRegression

from ggn.core.io.archive import write_arrays
from ggn.core.io.files import StrPath
from ggn.graph2gauss.splits import sample_non_edges
from ggn.graph2gauss.training_set import TrainingSet
from ggn.ontology.sparse import build_edge_matrix

PAIR_FEATURES = {"concatenated": lambda *rows: hstack(rows), "product": operator.mul}


class PairRegressions(NamedTuple):
    weights: dict[str, np.ndarray]  # by key of PAIR_FEATURES; the last value is the intercept
    meta: dict[str, Any]

    def save(self, path: StrPath) -> None:
        write_arrays(path, self.weights, {**self.meta, "kind": "regressions"})


def fit_regressions(data: TrainingSet, seed: int, device: str) -> PairRegressions:
    """The examples are `data.known` and as many non-edges."""
    edges, rows = build_edge_matrix(data.known, len(data.network.ids)), data.network.attributes
    assert rows is not None
    non_edges = sample_non_edges(edges, edges.nnz, np.random.default_rng(seed))
    sources, targets = np.hstack([data.known, non_edges])
    weights = {}
    for name, combine in PAIR_FEATURES.items():
        model = LogisticRegression(max_iter=1000)
        model.fit(combine(rows[sources], rows[targets]), np.repeat([1, 0], edges.nnz))
        weights[name] = np.append(model.coef_, model.intercept_)
    return PairRegressions(weights, {})


def compute_pair_logits(
    features: str, weights: np.ndarray, rows: csr_array, pairs: np.ndarray
) -> np.ndarray:
    """`features` is a key of PAIR_FEATURES, and `rows` has each node's attributes."""
    return PAIR_FEATURES[features](rows[pairs[0]], rows[pairs[1]]) @ weights[:-1] + weights[-1]
