"""Names as TF-IDF vectors of words, word bigrams and character n-grams.

The weights equal scikit-learn's, whose import takes longer than encoding a new name.
"""

from collections.abc import Sequence
from itertools import chain, pairwise
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array, hstack

from ggn.ontology.sparse import expand_row_indices, scale_rows
from ggn.ontology.words import MAX_WORDS, split_words

FEATURE_KINDS = ("words", "pairs", "grams")
_GRAM_LENGTH = 4


class PhraseFeatures(NamedTuple):
    """A row for each name. Columns are those of a Lexicon, and entries are the feature's IDF."""

    tokens: csr_array  # [name, position] is 1 + the word's column; unknown words get later columns
    words: csr_array
    pairs: csr_array  # bigrams, including those with the start and the end of the name
    grams: csr_array
    unknown: np.ndarray  # [name, kind]: the sum of squared IDFs of the features without a column

    def select_rows(self, rows: np.ndarray | slice) -> "PhraseFeatures":
        return PhraseFeatures._make(part[rows] for part in self)

    def to_unit_vectors(self, *kinds: str) -> csr_array:
        """Return vectors whose inner product is the cosine, averaged over `kinds`."""
        parts = []
        for kind in kinds:
            values = getattr(self, kind)
            squared_norms = values.power(2).sum(1) + self.unknown[:, FEATURE_KINDS.index(kind)]
            parts.append(scale_rows(values, 1 / np.sqrt(len(kinds) * squared_norms.clip(1e-9))))
        return parts[0] if len(parts) == 1 else hstack(parts, format="csr")


class Lexicon:
    """The features of a graph's names. Stored encoders rely on their order of first occurrence."""

    def __init__(self, names: Sequence[str]) -> None:
        self.names = list(names)
        self._columns: dict[str, dict] = {kind: {} for kind in FEATURE_KINDS}
        tokens, *matrices = _extract_features(self.names, self._columns)
        counts = (np.bincount(x.indices, minlength=x.shape[1]) for x in matrices)
        self.idf = list(map(self._compute_idf, counts))
        self.node_features = self._apply_idf(tokens, *matrices)

    def encode_names(self, names: Sequence[str]) -> PhraseFeatures:
        """New features of `names` are not added to the lexicon."""
        columns = {kind: indices.copy() for kind, indices in self._columns.items()}
        return self._apply_idf(*_extract_features(names, columns))

    def _compute_idf(self, counts: np.ndarray) -> np.ndarray:
        return (1 + np.log((1 + len(self.names)) / (1 + counts))).astype(np.float32)

    def _apply_idf(self, tokens: csr_array, *matrices: csr_array) -> PhraseFeatures:
        weighted, unknown_counts = [], []
        for matrix, idf in zip(matrices, self.idf, strict=True):
            values = csr_array(matrix[:, : len(idf)])
            values.data = idf[values.indices]
            weighted.append(values)
            unknown_counts.append(np.diff(matrix.indptr) - np.diff(values.indptr))
        squares = np.column_stack(unknown_counts) * self._compute_idf(np.zeros(1)) ** 2
        return PhraseFeatures._make([tokens, *weighted, squares.astype(np.float32)])


def _extract_features(names: Sequence[str], columns: dict[str, dict]) -> list[csr_array]:
    """Return the tokens, then a count matrix for each kind. Add new features to `columns`."""
    word_lists = [split_words(name)[:MAX_WORDS] for name in names]
    words = _index_features(word_lists, columns["words"])
    positions = np.arange(words.nnz) - words.indptr[expand_row_indices(words)]
    tokens = csr_array((words.indices + 1, positions, words.indptr.copy()), (len(names), MAX_WORDS))
    bigrams = [list(pairwise(["", *x, ""])) if x else [] for x in word_lists]
    pairs = _index_features(bigrams, columns["pairs"])
    # Each distinct word is split into n-grams only once.
    used, indices = np.unique(words.indices, return_inverse=True)
    spellings = list(columns["words"])
    word_grams = _index_features([_split_grams(spellings[k]) for k in used], columns["grams"])
    grams = csr_array((words.data, indices, words.indptr), (len(names), len(used))) @ word_grams
    for matrix in (words, pairs, grams):
        matrix.sum_duplicates()
    return [tokens, words, pairs, grams]


def _index_features(rows: Sequence[Sequence], columns: dict) -> csr_array:
    """Return a matrix whose entries keep the order of the features in each of `rows`."""
    indices = [columns.setdefault(feature, len(columns)) for feature in chain.from_iterable(rows)]
    indptr = np.cumsum([0, *map(len, rows)], dtype=np.int32)
    entries = np.ones(len(indices), np.float32), np.array(indices, np.int32), indptr
    return csr_array(entries, (len(rows), len(columns)))


def _split_grams(word: str) -> list[str]:
    padded = f" {word} "
    return [padded[k : k + _GRAM_LENGTH] for k in range(max(len(padded) - _GRAM_LENGTH + 1, 1))]
