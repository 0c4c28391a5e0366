"""Files that the first release wrote."""

import numpy as np
import pytest
from helpers import CASES, to_go_id

import ggn

STORED, BASE = CASES / "format1", CASES / "00_base.obo"


def test_vectors():
    model = ggn.load(STORED / "vectors.npz")
    assert (model.vectors.tolist(), model.meta["seed"]) == ([[1, 0], [1, 1], [0, 2]], 3)


def test_a_classic_measure():
    assert ggn.evaluate(BASE, STORED / "classic.npz")["pearson_ancestors"] < -0.8
    with pytest.raises(ggn.GgnError, match="no embedding"):
        ggn.load(STORED / "classic.npz")


def test_an_encoder():
    model = ggn.Graph2Gauss.load(STORED / "encoder.npz")
    np.testing.assert_allclose(model.embed(np.eye(4)[:, :3]).diag, model.embedding.diag, 1e-5)


def test_an_exported_table():
    table, model = ggn.load(STORED / "exported.tsv"), ggn.load(CASES / "format1.npz")
    assert table.kl(to_go_id(1), to_go_id(2)) == pytest.approx(model.kl(to_go_id(1), to_go_id(2)))
