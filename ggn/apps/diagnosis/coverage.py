"""The measure `coverage`: how well a disease's terms and frequencies explain a patient's features.

Each feature adds log(1 + evidence), where the evidence is a weighted sum of the kinds in
`CoverageScorer.compute_evidence`. Two totals over the whole disease and patient are then added.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array, diags_array

from ggn.apps.annotations.matrix import AnnotationMatrix
from ggn.ontology.information_content import compute_ancestor_steps
from ggn.ontology.sparse import expand_row_indices

_SCORES_PER_BLOCK, _TERMS_PER_BLOCK = 16_000_000, 64


class CoverageWeights(NamedTuple):
    """Fitted by benchmarks/match_search.py."""

    # The log weight of each kind: an intercept, and coefficients for the two `get_scales`.
    evidence: dict[str, tuple[float, float, float]]
    # The log weight of a feature: a coefficient for each of `compute_traits`.
    features: dict[str, float]
    # For each of `compute_totals`: an intercept, and a coefficient for the log feature count.
    totals: dict[str, tuple[float, float]]


WEIGHTS = CoverageWeights(
    evidence={
        "listed": (2.4, 0.94, -0.65),
        "narrower": (4.73, 0.89, -0.77),
        "implied": (1.86, 0.37, -0.61),
        "broader": (0.99, 0.31, -0.58),
        "sibling": (0.32, 0.67, -1.31),
        "cousin": (-1.79, 0.01, -2.14),
        "together": (-0.28, 0.3, -0.25),
    },
    features={"constant": -0.42, "overlap": -0.45, "features": -0.28, "breadth": 0.07},
    totals={"shared": (1.18, 0.02), "listed": (0.4, -0.25)},
)


def compute_term_probabilities(matrix: AnnotationMatrix) -> csr_array:
    """Return diseases × terms: (affected + 1) / (cohort size + 2), so ½ without a frequency.

    An ancestor of another term of the disease is included only if it has a frequency.
    """
    links, frequencies = matrix.links[: len(matrix.genes)], matrix.frequencies
    coordinates = frequencies.genes, frequencies.terms
    affected, total = (
        csr_array((x, coordinates), links.shape) for x in frequencies.compute_counts()
    )
    mask = csr_array((links + (affected > 0)).astype(np.float32))
    return csr_array((affected + mask) * (total * mask + 2 * mask).power(-1), dtype=np.float32)


def propagate_probabilities(probabilities: csr_array, closure: csr_array) -> csr_array:
    """Return the probability of each term or any descendant, assuming independence."""
    return -((-probabilities).log1p() @ closure).expm1()


class CoverageScorer:
    def __init__(self, matrix: AnnotationMatrix, weights: CoverageWeights = WEIGHTS) -> None:
        graph = matrix.graph
        self.weights, steps = weights, compute_ancestor_steps(graph).astype(np.float32)
        self._closure, decay = steps.sign(), _replace_data(steps, 0.5 ** (steps.data - 1))
        ancestors, parents = self._closure * (steps > 1), graph.adjacency.astype(np.float32)
        probabilities = compute_term_probabilities(matrix)
        term_counts = np.diff(probabilities.indptr)
        self._has_terms, self._log_term_counts = term_counts > 0, np.log(term_counts.clip(1))
        disease_count, self._sizes = (
            int(self._has_terms.sum()),
            np.log1p(probabilities.sum(1)) - 2.7,
        )
        # These are terms × diseases.
        direct, decayed = probabilities.T.tocsr(), (probabilities @ decay).T.tocsr()
        self._propagated = propagate_probabilities(probabilities, self._closure).T.tocsr()
        fractions = (np.diff(self._propagated.indptr) + 0.5) / (disease_count + 0.5)
        fractions = fractions.astype(np.float32)
        self._ic = -np.log(fractions)
        self._marginal_ic = (self._ic - (parents * self._ic).max(1).toarray()).clip(0)
        self._mean_probabilities = (self._propagated.sum(1) + 0.25) / disease_count
        self._breadth = np.log1p(np.bincount(steps.indices, minlength=len(graph)) - 1)
        inverse_means = diags_array(disease_count / (decayed.sum(1) + 0.5))
        # A map from the patient's term to other terms (None is the identity), and one to diseases.
        self._factors = {
            "listed": (None, direct.sign()),
            "narrower": (None, decayed),
            "implied": (None, self._propagated),
            "broader": (csr_array(ancestors * fractions**-0.5), direct),
            "sibling": (parents, decayed),
            "cousin": (csr_array((decay * ancestors) @ inverse_means), decayed),
        }
        # The product of these two is a similarity between diseases.
        weighted = csr_array(probabilities * self._ic**2)
        self._disease_to_terms = csr_array(diags_array(1 / weighted.sum(1).clip(1e-3)) @ weighted)
        self._term_to_diseases = csr_array(diags_array(1 / (direct.sum(1) + 2)) @ direct)
        self._self_similarity = (self._disease_to_terms * self._term_to_diseases.T).sum(1)

    def compute_evidence(self, kind: str, terms: np.ndarray) -> np.ndarray:
        """Return `terms` × diseases."""
        if kind == "together":  # the probability of the term in other, similar diseases
            propagated = self._propagated[terms].T.toarray(order="C")
            similar = self._disease_to_terms @ (self._term_to_diseases @ propagated)
            others = similar - self._self_similarity[:, None] * propagated
            return (others.clip(0) / self._mean_probabilities[terms]).T
        to_terms, to_diseases = self._factors[kind]
        return (to_diseases[terms] if to_terms is None else to_terms[terms] @ to_diseases).toarray()

    def get_scales(self, terms: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the information content of `terms` and the diseases' log sizes, both centered."""
        return self._ic[terms] - 4, self._sizes

    def compute_traits(self, queries: csr_array) -> dict[str, np.ndarray]:
        """Return, for each stored entry of `queries`, the covariates of its weight."""
        rows, terms = expand_row_indices(queries), queries.indices
        content = self._closure[terms] * self._marginal_ic
        repeats = (content * (queries @ self._closure)[rows]).sum(1) / (content.sum(1) + 1e-3)
        return {
            "constant": np.ones(len(terms)),
            "overlap": np.log(repeats.clip(1)),  # with the query's other terms
            "features": np.log(np.diff(queries.indptr))[rows] - 2,
            "breadth": self._breadth[terms],
        }

    def compute_totals(self, queries: csr_array) -> dict[str, np.ndarray]:
        """Return the information content of shared ancestors, and the diseases' log term counts."""
        content = csr_array((queries @ self._closure).sign() * self._marginal_ic)
        shared = (content @ self._propagated).toarray() / 10
        return {"shared": shared, "listed": self._log_term_counts}

    def score_queries(self, queries: csr_array) -> Iterator[np.ndarray]:
        """Yield the scores of each query. A disease without terms gets NaN."""
        size = max(_SCORES_PER_BLOCK // len(self._sizes), 1)
        for start in range(0, queries.shape[0], size):
            scores = self._score_block(queries[start : start + size].astype(np.float32))
            yield from (np.where(self._has_terms, row, np.nan) for row in scores)

    def _score_block(self, queries: csr_array) -> np.ndarray:
        traits = self.compute_traits(queries)
        log_weights = sum(weight * traits[name] for name, weight in self.weights.features.items())
        weighted = _replace_data(queries, np.exp(log_weights)).tocsc()
        terms, scores = np.unique(queries.indices), np.zeros((queries.shape[0], len(self._sizes)))
        # Patients share many terms, so the gains are computed once for each term.
        for block in np.split(terms, range(_TERMS_PER_BLOCK, len(terms), _TERMS_PER_BLOCK)):
            block_weights = weighted[:, block].tocsr()
            rows = np.flatnonzero(np.diff(block_weights.indptr))
            scores[rows] += block_weights[rows].astype(np.float64) @ self._compute_gains(block)
        log_counts = np.log(np.diff(queries.indptr).clip(1))[:, None] - 2
        totals = self.compute_totals(queries)
        for name, (intercept, coefficient) in self.weights.totals.items():
            scores += (intercept + coefficient * log_counts) * totals[name]
        return scores

    def _compute_gains(self, terms: np.ndarray) -> np.ndarray:
        ic, sizes = self.get_scales(terms)
        total = np.zeros((len(terms), len(sizes)), np.float32)
        for kind, (intercept, ic_coefficient, size_coefficient) in self.weights.evidence.items():
            evidence = self.compute_evidence(kind, terms)
            evidence *= np.exp(intercept + ic_coefficient * ic)[:, None]
            evidence *= np.exp(size_coefficient * sizes)
            total += evidence
        return np.log1p(total)


def _replace_data(matrix: csr_array, values: np.ndarray) -> csr_array:
    return csr_array((values.astype(np.float32), matrix.indices, matrix.indptr), matrix.shape)
