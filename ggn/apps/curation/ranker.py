"""Maps candidates' features to scores, and scores to calibrated probabilities."""

from itertools import batched
from typing import Any, NamedTuple

import numpy as np

from ggn.apps.curation.network import Weights, forward, train_network
from ggn.apps.curation.settings import REAL_EDIT_CALIBRATION
from ggn.apps.curation.training_set import Corruption, TrainingSet

# What a probability is conditioned on: the term lacks a parent, the term is new, or nothing.
QUERY_TYPES = ("lacking", "new", "open")
# With fewer positive cases, probabilities are capped as if _PRIOR_FAILURES more had failed.
# benchmarks/README.md has the evidence.
MIN_CASES, _PRIOR_FAILURES = 100, 3

_CALIBRATION_FRACTION = 0.12  # of the terms
_CALIBRATED_RANKS = 3  # each query's best candidates
_SOFTMAX_COEFFICIENTS = np.array([1.0, 1.0, 0.0, 0.0])
_NEW_TERM_EPOCH_FACTOR = 2
_MIN_SCORE = -60
_BLOCK_SIZE = 256


class Ranker(NamedTuple):
    weights: Weights
    calibration: np.ndarray  # by query type, the coefficients of `_compute_predictors`
    case_counts: np.ndarray  # by query type, the number of training terms with a positive

    def compute_scores(self, features: np.ndarray, is_candidate: np.ndarray) -> np.ndarray:
        scaled = (features - self.weights["centre"]) * self.weights["scale"]
        return np.where(is_candidate, forward(self.weights, scaled, scaled.max(1))[0], -1e4)

    def compute_probabilities(self, scores: np.ndarray, query_type: str) -> np.ndarray:
        coefficients = self.calibration[QUERY_TYPES.index(query_type)]
        uncapped = _compute_sigmoid(_compute_predictors(scores) @ coefficients)
        # The slope preserves the order of the capped probabilities.
        return np.minimum(uncapped, self.get_max_probability(query_type) * (0.99 + 0.01 * uncapped))

    def get_max_probability(self, query_type: str) -> float:
        count = max(float(self.case_counts[QUERY_TYPES.index(query_type)]), 0.5)
        return 1 if count >= MIN_CASES else count / (count + _PRIOR_FAILURES)


def fit_ranker(
    examples: TrainingSet, seed: int, mask: np.ndarray | bool = True, **settings: Any
) -> Ranker:
    """Train on the examples in `mask`, and calibrate on held-out terms among them."""
    rng = np.random.default_rng([seed, 2])
    is_held_out = mask & select_calibration_examples(examples, rng)
    weights = train_network(examples, np.flatnonzero(mask & ~is_held_out), rng, **settings)
    hidden, new, intact = (
        examples.corruptions == x for x in (Corruption.HIDDEN, Corruption.NEW, Corruption.NONE)
    )
    # A small graph repeats a term in several folds.
    case_counts = np.array([len(np.unique(examples.terms[x])) for x in (hidden, new, hidden)])
    calibration = _adjust_to_real_edits([_SOFTMAX_COEFFICIENTS] * len(QUERY_TYPES))
    ranker, rows = Ranker(weights, calibration, case_counts), np.flatnonzero(is_held_out)
    if not len(rows):
        return ranker

    blocks = map(np.array, batched(rows, _BLOCK_SIZE))
    scores = np.concatenate(
        [ranker.compute_scores(examples.get_features(x), examples.is_candidate[x]) for x in blocks]
    )
    top = np.argsort(-scores, 1)[:, :_CALIBRATED_RANKS]
    predictors = np.take_along_axis(_compute_predictors(scores), top[:, :, None], 1)
    labels, valid = (x[rows[:, None], top] for x in (examples.is_positive, examples.is_candidate))
    by_type = hidden, new, hidden + intact * examples.intact_weight
    coefficients = [_fit_logistic(predictors, labels, valid * x[rows, None]) for x in by_type]
    return ranker._replace(calibration=_adjust_to_real_edits(coefficients))


def fit_new_term_ranker(examples: TrainingSet, seed: int, epochs: int, **settings: Any) -> Ranker:
    """New terms are few, so after calibration the network is retrained on all of them."""
    is_new, epochs = examples.corruptions == Corruption.NEW, _NEW_TERM_EPOCH_FACTOR * epochs
    ranker = fit_ranker(examples, seed, is_new, epochs=epochs, **settings)
    rows, rng = np.flatnonzero(is_new), np.random.default_rng([seed, 3])
    return ranker._replace(weights=train_network(examples, rows, rng, epochs=epochs, **settings))


def select_calibration_examples(examples: TrainingSet, rng: np.random.Generator) -> np.ndarray:
    """Return a mask of the examples to hold out. It is the same for all examples of a term."""
    return (rng.random(examples.terms.max(initial=0) + 1) < _CALIBRATION_FRACTION)[examples.terms]


def _adjust_to_real_edits(coefficients: list[np.ndarray]) -> np.ndarray:
    slopes, intercepts = np.transpose([REAL_EDIT_CALIBRATION[x] for x in QUERY_TYPES])
    calibration = slopes[:, None] * coefficients
    calibration[:, -1] += intercepts
    return calibration


def _compute_predictors(scores: np.ndarray) -> np.ndarray:
    """Return the inputs of the logistic calibration. None decreases as a score increases."""
    scores = scores.astype(np.float64)
    relative = (scores - scores.max(1, keepdims=True)).clip(_MIN_SCORE)
    log_softmax = relative - np.log(np.exp(relative).sum(1, keepdims=True))
    log_rest = np.log1p(-np.exp(log_softmax).clip(max=1 - 1e-4))
    return np.stack([log_softmax, -log_rest, scores.clip(_MIN_SCORE), np.ones_like(scores)], -1)


def _fit_logistic(predictors: np.ndarray, labels: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The fit is regularized towards the softmax, and bounded to preserve the order of scores."""
    from scipy.optimize import minimize

    def compute_loss(coefficients: np.ndarray) -> tuple[float, np.ndarray]:
        logits, offset = predictors @ coefficients, coefficients - _SOFTMAX_COEFFICIENTS
        losses = np.logaddexp(0, logits) - labels * logits
        gradient = np.einsum("qc,qcp->p", weights * (_compute_sigmoid(logits) - labels), predictors)
        return (weights * losses).sum() + offset @ offset, gradient + 2 * offset

    bounds = [(0.05, None), (0, None), (0, None), (None, None)]
    return minimize(compute_loss, _SOFTMAX_COEFFICIENTS, jac=True, bounds=bounds).x


def _compute_sigmoid(logits: np.ndarray) -> np.ndarray:
    return np.exp(-np.logaddexp(0, -logits))
