"""Measures that represent a gene as one sparse vector over its terms and their ancestors."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array, hstack

from ggn.apps.genes.namespaces import AnnotatedNamespace
from ggn.ontology.graph import Graph
from ggn.ontology.information_content import compute_ancestor_steps
from ggn.ontology.sparse import expand_row_indices

_PAIRS_PER_BLOCK = 10_000
_BAND_ROWS = 64
_VECTOR_DIMENSION = 128


class ProfileSettings(NamedTuple):
    """benchmarks/measure_search.py chose these values."""

    decay: float = 0.5  # the factor of an ancestor's weight for each edge
    rarity: float = 0.5  # the exponent of the information content
    balance: float = 0.5  # at 1, all namespaces have the same weight
    saturation: float = 3.0
    best_match: float = 0.5  # the weight of Resnik's best-match average in `blend`


def propagate_with_decay(graph: Graph, links: csr_array, decay: float) -> csr_array:
    """Each term in `links` adds 1 to its column, and `decay` ** distance to each ancestor's."""
    terms = np.flatnonzero(np.bincount(links.indices))
    weights = compute_ancestor_steps(graph, terms)
    weights.data = (decay ** (weights.data - 1)).astype(np.float32)
    return csr_array(links[:, terms].astype(np.float32) @ weights)


class _InnerProductScorer:
    """A `GeneScorer` whose score is a function of the inner products of two genes' vectors."""

    def __init__(self, namespaces: Sequence[AnnotatedNamespace]) -> None:
        vectors = hstack(list(map(self._build_vectors, namespaces)), format="csr")
        # Without stored zeros and with sorted indices, sums have one order, so that scores are
        # exactly symmetric, and pairs of equal genes tie.
        vectors.eliminate_zeros()
        self.vectors = vectors[:, np.flatnonzero(np.bincount(vectors.indices))].sorted_indices()
        self._squared_norms = self.vectors.power(2).sum(1)
        self._has_terms = np.array([np.diff(x.links.indptr) > 0 for x in namespaces], np.float32).T

    def _build_vectors(self, space: AnnotatedNamespace) -> csr_array:
        raise NotImplementedError

    def _normalize_products(self, products: np.ndarray, *squared_norms: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    def score_pairs(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        products, norms = np.empty(len(first)), self._squared_norms
        for start in range(0, len(first), _PAIRS_PER_BLOCK):
            block = slice(start, start + _PAIRS_PER_BLOCK)
            products[block] = (self.vectors[first[block]] * self.vectors[second[block]]).sum(1)
        scores = self._normalize_products(products, norms[first], norms[second])
        return np.where((self._has_terms[first] * self._has_terms[second]).any(1), scores, np.nan)

    def score_query(self, query: int, gene_count: int) -> np.ndarray:
        return self._score_block(np.array([query]), slice(None), self.vectors)[0, :gene_count]

    def score_all_pairs(
        self, genes: np.ndarray, other_scores: np.ndarray | None = None, weight: float = 1
    ) -> np.ndarray:
        """With `other_scores`, overwrite them with the mean in which these have `weight`."""
        result = np.zeros((len(genes),) * 2, np.float32) if other_scores is None else other_scores
        vectors = self.vectors[genes]
        for start in range(0, len(genes), _BAND_ROWS):
            band, rest = slice(start, start + _BAND_ROWS), slice(start, None)
            scores = weight * self._score_block(genes[band], genes[rest], vectors[rest])
            scores += (1 - weight) * result[band, rest]
            result[band, rest], result[rest, band] = scores, scores.T
        return result

    def _score_block(
        self, rows: np.ndarray, columns: np.ndarray | slice, column_vectors: csr_array
    ) -> np.ndarray:
        products = (column_vectors @ self.vectors[rows].T.toarray(order="C")).T
        norms = self._squared_norms
        scores = self._normalize_products(products, norms[rows, None], norms[columns])
        return np.where(self._has_terms[rows] @ self._has_terms[columns].T, scores, np.nan)


class SimGicScorer(_InnerProductScorer):
    """The information content of two genes' shared ancestors, over that of their union."""

    def __init__(self, namespaces: Sequence[AnnotatedNamespace], ic_source: str) -> None:
        self._ic_source = ic_source
        super().__init__(namespaces)

    def _build_vectors(self, space: AnnotatedNamespace) -> csr_array:
        vectors = propagate_with_decay(space.graph, space.links, 1)
        ic = space.get_ic(self._ic_source)
        vectors.data = np.sqrt(ic.values * ic.max_value)[vectors.indices]
        return vectors

    def _normalize_products(self, products: np.ndarray, *squared_norms: np.ndarray) -> np.ndarray:
        return (products / (np.add(*squared_norms) - products).clip(1e-12)).clip(0, 1)


class ProfileScorer(_InnerProductScorer):
    """The cosine of IC-weighted ancestor vectors, on a concave scale that spreads low values."""

    def __init__(
        self, namespaces: Sequence[AnnotatedNamespace], settings: ProfileSettings | None = None
    ) -> None:
        self.settings = settings or ProfileSettings()
        super().__init__(namespaces)

    def _build_vectors(self, space: AnnotatedNamespace) -> csr_array:
        settings, ic = self.settings, space.get_ic("annotations")
        vectors = propagate_with_decay(space.graph, space.links, settings.decay)
        # The offset keeps the root's weight positive, so that no annotated gene has a zero vector.
        weights = (ic.values * ic.max_value) ** settings.rarity + 1e-4
        vectors.data = np.log1p(vectors.data) * weights[vectors.indices]
        rows = expand_row_indices(vectors)
        vectors.data /= (np.bincount(rows, vectors.data**2) ** (settings.balance / 2))[rows]
        return vectors

    def _normalize_products(self, products: np.ndarray, *squared_norms: np.ndarray) -> np.ndarray:
        cosine = (products / np.sqrt(np.multiply(*squared_norms)).clip(1e-30)).clip(0, 1)
        return cosine * (1 + self.settings.saturation) / (1 + self.settings.saturation * cosine)

    def compute_dense_vectors(self) -> np.ndarray:
        """Reduce the vectors by a truncated SVD, and normalize them. A gene without terms is 0."""
        from sklearn.preprocessing import normalize
        from sklearn.utils.extmath import randomized_svd

        vectors = normalize(self.vectors).astype(np.float32)
        rank = min(_VECTOR_DIMENSION, *vectors.shape)
        _, _, axes = randomized_svd(vectors, rank, n_oversamples=32, n_iter=3, random_state=0)
        return normalize(vectors @ axes.T)
