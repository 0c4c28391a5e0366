"""Fuzzy search by name, and names as TF-IDF vectors."""

import numpy as np
import pytest
from sklearn.feature_extraction.text import TfidfVectorizer

from ggn.ontology.lexicon import Lexicon
from ggn.ontology.words import NameSearch, split_words

NAMES = ["inner membrane", "membrane", "outer membrane of eye", "Eye", "rod cell", "type 12 cell"]


@pytest.mark.parametrize(
    ("query", "node"),
    [
        ("MEMBRANE, inner", 0),
        ("iner membarne", 0),
        ("memb", 1),
        ("éye", 3),
        ("rdo", 4),
        ("cell 12", 5),
        ("photoreceptr", 4),
    ],
)
def test_intended_name_ranks_first(query, node):
    assert NameSearch(NAMES, [(4, "photoreceptor")]).find_names(query, 1)[0].node == node


def test_only_equal_words_score_1_and_numbers_are_not_corrected():
    search = NameSearch(NAMES)
    same, longer = search.find_names("eye", 5)
    assert same.score == pytest.approx(1) and longer.score < 0.9
    assert search.find_names("121", 5) == search.find_names("?", 5) == []


def test_weights_equal_scikit_learn():
    expected = TfidfVectorizer(analyzer=split_words, binary=True).fit_transform(NAMES)
    actual = Lexicon(NAMES).node_features.to_unit_vectors("words")
    np.testing.assert_allclose(
        (actual @ actual.T).toarray(), (expected @ expected.T).toarray(), rtol=1e-6
    )


def test_unknown_words_lower_the_cosine_and_are_not_added():
    lexicon = Lexicon(NAMES)
    assert lexicon.node_features.tokens[[0]].data.tolist() == [
        1,
        2,
    ]  # in their order of first occurrence
    for _ in range(2):
        new = lexicon.encode_names(["eye", "eye lid"]).to_unit_vectors("words")
        same, longer = (new @ lexicon.node_features.to_unit_vectors("words").T).toarray()[:, 3]
        assert same == pytest.approx(1) and 0 < longer < 0.7
