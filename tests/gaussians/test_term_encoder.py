import numpy as np
import pandas as pd
import pytest
from helpers import make_random_dag, make_random_parameters
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

import ggn

# The checks generate their data, so the ids are small integers, and other values are ignored.
MODEL = ggn.GaussianEmbedding(range(-5, 20), *make_random_parameters(25, 3, 1))


@pytest.mark.parametrize("model", [MODEL, ggn.VectorEmbedding(MODEL.ids, MODEL.mean)], ids=repr)
def test_scikit_learns_checks(model):
    results = check_estimator(ggn.TermEncoder(model, handle_unknown="ignore"), on_skip=None)
    assert sum(result["status"] == "passed" for result in results) > 35


def test_a_pairs_features_sum_to_its_divergence(tmp_path):
    MODEL.save(tmp_path / "m.npz")
    pairs = pd.DataFrame({"child": ["3", "7"], "parent": ["-2", "3"]}, index=["x", "y"])
    encoder = ggn.TermEncoder(tmp_path / "m.npz", role="pair").set_output(transform="pandas")
    sums = encoder.fit_transform(pairs).sum(axis=1)
    assert sums.to_dict() == pytest.approx({"x": MODEL.kl("-2", "3"), "y": MODEL.kl("3", "7")})


def test_an_unknown_id():
    with pytest.raises(ValueError, match="99"):
        ggn.TermEncoder(MODEL).fit_transform([["99"]])
    features = ggn.TermEncoder(MODEL, handle_unknown="ignore").fit_transform([["99"], ["3"]])
    assert not features[0].any() and features[1].all()


def test_a_linear_model_finds_ancestors():
    graph = make_random_dag(150, 0)
    model, is_ancestor = ggn.train(graph, objective="margin"), graph.path_lengths.toarray() > 0
    is_sampled = np.random.default_rng(0).random(is_ancestor.shape) < 0.05
    pairs = np.argwhere(is_ancestor | is_sampled)
    steps = ggn.TermEncoder(model, role="pair"), StandardScaler(), LogisticRegression(max_iter=999)
    labels = is_ancestor[tuple(pairs.T)]
    assert cross_val_score(make_pipeline(*steps), graph.ids[pairs], labels, cv=3).mean() > 0.95
