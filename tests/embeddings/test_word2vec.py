"""Vectors as gensim and spreadsheets write them."""

import numpy as np
import pytest
from gensim.models import KeyedVectors
from helpers import CASES, to_go_id

import ggn


def test_the_binary_case():
    model = ggn.load(CASES / "42_vectors.bin")
    assert model.ids.tolist() == [to_go_id(1), to_go_id(2), to_go_id(3)]
    assert model.vectors.tolist() == [[1, 0], [0.5, 0.5], [0, 1]]


@pytest.mark.parametrize("keys", [["a", "é", "total"], ["red oak tree", "vitamin 12", "7", "a"]])
@pytest.mark.parametrize(("name", "binary"), [("v.txt", False), ("v.bin", True), ("v.gz", True)])
def test_against_gensim(tmp_path, keys, name, binary):
    expected = KeyedVectors(12)
    expected.add_vectors(keys, np.random.default_rng(0).normal(size=(len(keys), 12)))
    expected.save_word2vec_format(str(tmp_path / name), binary=binary)
    actual = ggn.load(tmp_path / name)
    assert actual.ids.tolist() == keys
    np.testing.assert_allclose(actual.vectors, expected.vectors, rtol=1e-6)


def test_truncated_binary_file_is_rejected(tmp_path):
    (tmp_path / "v.bin").write_bytes((CASES / "42_vectors.bin").read_bytes()[:-3])
    with pytest.raises(ggn.GgnError, match="not 3 keys"):
        ggn.load(tmp_path / "v.bin")


@pytest.mark.parametrize("total", ["Total,4,6", "TOTAL,,", "Grand total,4.0,"])
def test_row_of_totals_is_skipped(tmp_path, total):
    (tmp_path / "v.csv").write_text(f"id,x,y\na,1,2\nb,3,4\n{total}\n")
    assert ggn.load(tmp_path / "v.csv").ids.tolist() == ["a", "b"]
