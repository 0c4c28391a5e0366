"""A vector for every node, compared by cosine."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from ggn.core.argument_types import report_argument_types
from ggn.core.io.archive import Archive, write_arrays
from ggn.core.io.files import StrPath
from ggn.core.jit import compile_kernel
from ggn.core.term_lists import Terms, is_scalar
from ggn.embeddings.base import BaseEmbedding
from ggn.ontology.graph import Graph
from ggn.ontology.validation import align_rows, validate_array, validate_ids

if TYPE_CHECKING:
    import pandas as pd

_MIN_NORM = 1e-9


class VectorEmbedding(BaseEmbedding):
    """Node ids[i] is the point vectors[i].

    Attributes:
        ids: n strings.
        vectors: shape (n, d).
        meta: the method and settings that produced the model, where known.
    """

    @report_argument_types
    def __init__(
        self, ids: ArrayLike, vectors: ArrayLike, meta: Mapping[str, Any] | None = None
    ) -> None:
        self.vectors = validate_array("vectors", vectors, 2)
        self.ids = validate_ids(ids, len(self.vectors))
        self.meta: dict[str, Any] = dict(meta or {})

    def __getitem__(self, terms: Terms) -> np.ndarray:
        """The vector of one term, or a row for each term of a list."""
        vectors = self.vectors[self._get_row_indices(terms)]
        return vectors[0] if is_scalar(terms) else vectors

    def __repr__(self) -> str:
        return f"<VectorEmbedding of {len(self):,} nodes, dim {self.vectors.shape[1]}>"

    def to_frame(self) -> pd.DataFrame:
        """The vectors, with the ids as the index."""
        import pandas as pd

        return pd.DataFrame(self.vectors, pd.Index(self.ids, name="id"))

    def save(self, path: StrPath) -> None:
        """Write an .npz file."""
        arrays = {"ids": self.ids, "vectors": self.vectors}
        write_arrays(path, arrays, {**self.meta, "kind": "vectors"}, compress=False)

    @classmethod
    def from_archive(cls, archive: Archive) -> VectorEmbedding:
        return cls(archive["ids"], archive["vectors"], archive.read_meta())

    def scorer(self, graph: Graph) -> CosineScorer:
        return CosineScorer(self.vectors[align_rows(graph, self.ids)])

    @cached_property
    def native_scorer(self) -> CosineScorer:
        return CosineScorer(self.vectors)

    def count_parameters_per_node(self) -> int:
        return self.vectors.shape[1]


class CosineScorer:
    """A vector in `zero_mask` has no direction, and scores 0 against every other."""

    higher_is_closer = symmetric = True

    def __init__(self, vectors: np.ndarray) -> None:
        vectors = np.ascontiguousarray(vectors, np.float64)
        norms = np.linalg.norm(vectors, axis=1)
        self.zero_mask = norms < _MIN_NORM
        self._unit_vectors = vectors / np.where(self.zero_mask, np.inf, norms)[:, None]

    def score(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        pairs = np.asarray(first, np.int64), np.asarray(second, np.int64)
        return _compute_dot_products(self._unit_vectors, *pairs)

    def score_rows(self, nodes: np.ndarray) -> np.ndarray:
        return self._unit_vectors[nodes] @ self._unit_vectors.T


@compile_kernel
def _compute_dot_products(vectors: np.ndarray, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    result = np.empty(len(first))
    for pair in range(len(first)):
        result[pair] = np.dot(vectors[first[pair]], vectors[second[pair]])
    return result
