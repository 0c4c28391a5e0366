import numpy as np
import pytest

from ggn.embeddings.shapes import ShapeScorer


@pytest.mark.parametrize("geometry", ["euclidean", "poincare", "order", "box"])
def test_rows_equal_pairs_across_tiles_and_long_products(geometry):
    points = np.random.default_rng(0).normal(0, 0.05 if geometry == "poincare" else 3, (600, 70))
    scorer, nodes = ShapeScorer(geometry, points.astype(np.float32), 0.3), np.array([599, 3])
    pairs = scorer.score(nodes.repeat(600), np.tile(np.arange(600), 2))
    assert scorer.score_rows(nodes).ravel() == pytest.approx(pairs, rel=1e-12, abs=1e-12)
