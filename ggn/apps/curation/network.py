"""The two-layer network that scores a query's candidates, and its training in NumPy."""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from ggn.apps.curation.training_set import Corruption, MapFunction, TrainingSet

type Weights = Mapping[str, np.ndarray]

_BATCH_SIZE, _SECOND_WIDTH = 48, 32
_SHARD_SIZE = 24  # rows for one thread; fixed, so that no sum depends on the thread count
_MIN_STEPS = 200
# A step uses a query's positives, the negatives among its first candidates, and a sample of others.
_HARD_NEGATIVE_COUNT, _SAMPLE_SIZE = 20, 32
_WEIGHT_DECAY, _BETA1, _BETA2, _EPSILON = 0.05, 0.9, 0.999, 1e-8
# Initial weights of the linear path. They decide the ranking on a graph too small to learn from.
_PRIOR_WEIGHTS = {
    "its words shared": 0.7,
    "grams' cosine": 0.4,
    "sharp votes": 0.4,
    "any like edge": 0.2,
    "co-parents": 0.4,
    "children's parents": 0.2,
    "children": 0.2,
}


class CandidateBatch(NamedTuple):
    features: np.ndarray  # queries × candidates × features, standardized
    max_features: np.ndarray
    is_positive: np.ndarray
    negative_counts: np.ndarray  # how many negatives each candidate represents
    query_weights: np.ndarray


def forward(
    weights: Weights, features: np.ndarray, max_features: np.ndarray
) -> tuple[np.ndarray, list[np.ndarray]]:
    """Return each candidate's log odds against "no parent is missing", and the hidden layers.

    `max_features` is the maximum over a query's candidates, and gives each candidate its context.
    """
    first = features @ weights["first"]
    first += (max_features @ weights["context"] + weights["first_bias"])[:, None]
    first.clip(0, np.inf, out=first)
    second = (first @ weights["second"] + weights["second_bias"]).clip(0, np.inf)
    scores = second @ weights["last"] + features @ weights["direct"] + weights["last_bias"]
    return scores, [first, second]


def compute_gradients(weights: Weights, batch: CandidateBatch) -> Weights:
    """Differentiate the weighted sum of the queries' softmax losses.

    Each positive competes with the negatives and with a score of 0 for "none", which is the target
    of a query without positives.
    """
    features, max_features, is_positive, counts, query_weights = batch
    scores, (first, second) = forward(weights, features, max_features)
    negatives = np.where(counts, scores + np.log(counts.clip(1)), -np.inf)
    shift = negatives.max(1, keepdims=True).clip(0)
    log_sum = shift + np.log(np.exp(negatives - shift).sum(1, keepdims=True) + np.exp(-shift))
    errors = is_positive * np.exp(log_sum - np.logaddexp(log_sum, scores))
    grad_log_sum = errors.sum(1, keepdims=True) + ~is_positive.any(1, keepdims=True)
    grad_scores = query_weights[:, None] * (grad_log_sum * np.exp(negatives - log_sum) - errors)

    grad_second = grad_scores[:, :, None] * weights["last"] * (second > 0)
    grad_first = grad_second @ weights["second"].T
    grad_first *= first > 0
    grad_context, pair_axes = grad_first.sum(1), ((0, 1), (0, 1))
    return {
        "first": np.tensordot(features, grad_first, pair_axes),
        "context": max_features.T @ grad_context,
        "first_bias": grad_context.sum(0),
        "second": np.tensordot(first, grad_second, pair_axes),
        "second_bias": grad_second.sum((0, 1)),
        "last": np.tensordot(grad_scores, second),
        "direct": np.tensordot(grad_scores, features),
        "last_bias": grad_scores.sum(),
    }


def train_network(
    examples: TrainingSet,
    training_rows: np.ndarray,
    rng: np.random.Generator,
    width: int,
    epochs: int,
    learning_rate: float,
    dropout: float,
    misplaced: float,
    map_shards: MapFunction = map,
) -> Weights:
    """The result includes "centre" and "scale", which standardize the features."""
    centre, scale = _fit_scaler(examples, stride=max(len(training_rows) // 1000, 1))
    weights = initialize_weights(examples.feature_names, width, rng)
    optimizer = AdamW(weights)
    query_weights = compute_example_weights(examples.corruptions, misplaced)

    def process_shard(rows: np.ndarray, noise: np.ndarray, scales: np.ndarray) -> Weights:
        is_positive = examples.is_positive[rows]
        columns, counts = sample_candidates(is_positive, examples.is_negative[rows], noise)
        features = examples.get_features(rows, columns)
        features -= centre
        features *= scales
        max_features = (examples.max_features[rows] - centre) * scales[:, 0]
        labels, fractions = np.take_along_axis(is_positive, columns, 1), query_weights[rows] / size
        shard = CandidateBatch(features, max_features, labels, counts, fractions)
        return compute_gradients(weights, shard)

    batch_count = math.ceil(len(training_rows) / _BATCH_SIZE)
    step_count = max(epochs * batch_count, min(_MIN_STEPS, len(training_rows)))
    for step in range(step_count):
        if step % batch_count == 0:
            batches = np.array_split(rng.permutation(training_rows), batch_count)
        size = len(batch := batches[step % batch_count])
        mask = rng.random((size, 1, len(scale)), np.float32) > dropout
        noise = rng.random((size, examples.is_positive.shape[1]), np.float32)
        inputs = batch, noise, mask * scale / np.float32(1 - dropout)
        boundaries = range(_SHARD_SIZE, size, _SHARD_SIZE)
        shards = list(map_shards(process_shard, *(np.split(x, boundaries) for x in inputs)))
        # Linear warm-up over the first tenth, then linear decay.
        progress = (step + 0.5) / step_count
        rate = learning_rate * min(10 * progress, (1 - progress) / 0.9)
        optimizer.step({name: np.sum([x[name] for x in shards], 0) for name in weights}, rate)
    return {"centre": centre, "scale": scale, **weights}


def sample_candidates(
    is_positive: np.ndarray, is_negative: np.ndarray, noise: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the columns for one step, and how many negatives each represents.

    `noise` is uniform in [0, 1), with the shape of the masks.
    """
    is_fixed = is_positive | (is_negative & (np.arange(noise.shape[1]) < _HARD_NEGATIVE_COUNT))
    is_easy = is_negative & ~is_fixed
    columns = np.argsort(noise - 2 * is_fixed - is_easy, 1)[:, :_SAMPLE_SIZE]
    is_sampled = np.take_along_axis(is_easy, columns, 1)
    weight = is_easy.sum(1, keepdims=True) / is_sampled.sum(1, keepdims=True).clip(1)
    counts = np.where(is_sampled, weight, np.take_along_axis(is_negative, columns, 1))
    return columns, counts.astype(np.float32)


def compute_example_weights(corruptions: np.ndarray, misplaced: float) -> np.ndarray:
    """`misplaced` is the weight of a lifted or moved node. A hidden edge or new term has 1."""
    weights = np.ones(len(corruptions), np.float32)
    weights[np.isin(corruptions, [Corruption.LIFTED, Corruption.MOVED])] = misplaced
    weights[corruptions == Corruption.NONE] = 0.5
    return weights


def initialize_weights(feature_names: list[str], width: int, rng: np.random.Generator) -> Weights:
    def sample_uniform(*shape: int) -> np.ndarray:
        return rng.uniform(-1, 1, shape) / math.sqrt(shape[0])

    weights = {
        "first": sample_uniform(len(feature_names), width),
        "context": 0.3 * sample_uniform(len(feature_names), width),
        "first_bias": np.zeros(width),
        "second": sample_uniform(width, _SECOND_WIDTH),
        "second_bias": np.zeros(_SECOND_WIDTH),
        "last": sample_uniform(_SECOND_WIDTH),
        "direct": np.array([_PRIOR_WEIGHTS.get(name, 0.0) for name in feature_names]),
        "last_bias": np.array([-4.0]),
    }
    return {name: values.astype(np.float32) for name, values in weights.items()}


def _fit_scaler(examples: TrainingSet, stride: int) -> tuple[np.ndarray, np.ndarray]:
    count = len(examples.feature_names)
    sample = np.array(examples.features[::stride], np.float32).reshape(-1, count)
    sample = sample[sample.any(1)] if sample.any() else np.zeros((1, count), np.float32)
    return sample.mean(0), 1 / (sample.std(0) + np.float32(0.03))


class AdamW:
    """Updates `weights` in place."""

    def __init__(self, weights: Weights) -> None:
        self._weights, self._step_count = weights, 0
        self._moments = {name: np.zeros((2, *x.shape), x.dtype) for name, x in weights.items()}

    def step(self, gradients: Weights, rate: float) -> None:
        self._step_count += 1
        for name, values in self._weights.items():
            mean, square = self._moments[name]
            mean += (1 - _BETA1) * (gradients[name] - mean)
            square += (1 - _BETA2) * (gradients[name] ** 2 - square)
            deviation = np.sqrt(square / (1 - _BETA2**self._step_count)) + _EPSILON
            values *= 1 - rate * _WEIGHT_DECAY
            values -= rate / (1 - _BETA1**self._step_count) * mean / deviation
