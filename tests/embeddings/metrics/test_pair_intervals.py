import numpy as np
import pytest
from scipy.stats import spearmanr
from sklearn.metrics import roc_auc_score

from ggn.embeddings.metrics.intervals import sample_bootstrap_counts
from ggn.embeddings.metrics.pair_intervals import PairBootstrap


def test_resample_weights_pairs_by_protein_counts():
    rng = np.random.default_rng(0)
    pairs, truth, scores = (
        rng.integers(20, size=(200, 2)),
        rng.integers(2, size=200),
        rng.random(200).round(1),
    )
    bootstrap, counts = (
        PairBootstrap(pairs, truth),
        next(sample_bootstrap_counts(20))[7].astype(int),
    )
    resample = np.repeat(np.arange(200), counts[pairs].prod(1))
    for measure, reference in (
        ("auc", roc_auc_score),
        ("pearson", lambda *x: np.corrcoef(*x)[0, 1]),
    ):
        estimate = bootstrap.estimate_measure(measure, scores)
        assert estimate.mean == pytest.approx(reference(truth, scores))
        assert estimate.resampled[7] == pytest.approx(reference(truth[resample], scores[resample]))
    assert bootstrap.estimate_measure("spearman", scores).mean == pytest.approx(
        spearmanr(truth, scores)[0]
    )
