"""The loss: a sampled softmax over −KL, in which a child's direct parent is the target class."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array, eye_array

from ggn.gaussians.backends.base import Backend
from ggn.gaussians.parents import model
from ggn.gaussians.parents.inputs import EncoderInputs
from ggn.gaussians.parents.sparse_layer import SparseLayer
from ggn.ontology.graph import Graph

_MIN_BATCH_SIZE, _MAX_BATCH_SIZE = 16, 256
_MIN_STEPS_PER_EPOCH = 16  # so that a small graph converges too
_INITIAL_SCALE = 0.3  # of the weights of the means
_MIN_LOGIT = -40  # under it, exp returns denormal numbers, which are slow

# Maps ∂loss/∂scores to the gradients of the layer's outputs for the children and the parents.
BackwardFunction = Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]
# Maps those outputs to the scores of all pairs.
HeadFunction = Callable[[np.ndarray, np.ndarray], tuple[np.ndarray, BackwardFunction]]


class SoftmaxSettings(NamedTuple):
    dim: int
    epochs: int
    learning_rate: float
    dropout: float  # of the input features
    decay: float  # of the weights
    sampled: int = 768  # the expected negatives per step, in addition to the batch's parents


class ParentSoftmaxBackend(Backend):
    def __init__(
        self, graph: Graph, inputs: EncoderInputs, settings: SoftmaxSettings, seed: int
    ) -> None:
        self._inputs, self._settings, self._seed, n = inputs, settings, seed, len(graph)
        self._child, self._parent = graph.adjacency.nonzero()
        # A node's other parents, and the node itself, are not negatives.
        self._excluded = csr_array(graph.adjacency + eye_array(n, dtype=np.int32))
        self._in_degrees = np.bincount(self._parent, minlength=n)
        proposal = (self._in_degrees + 0.5) ** 0.75
        probabilities = np.minimum(settings.sampled * proposal / proposal.sum(), 1)
        self._probabilities = probabilities if n > settings.sampled else np.ones(n)
        weights = np.zeros((inputs.parents.shape[1], 2 * settings.dim), np.float32)
        means, rng = weights[:-n, : settings.dim], np.random.default_rng(seed)
        means += _INITIAL_SCALE * rng.standard_normal(means.shape, np.float32)
        self.layer, self.learning_rate = SparseLayer(weights), settings.learning_rate

    def run_epoch(self, index: int) -> float:
        rng, settings = np.random.default_rng([self._seed, index]), self._settings
        inputs, edge_count, total = self._inputs.edges.copy(), len(self._child), 0.0
        mask = rng.random(inputs.nnz) > settings.dropout
        inputs.data *= mask / np.float32(1 - settings.dropout)
        inputs.eliminate_zeros()
        order = rng.permutation(edge_count)
        size = min(max(edge_count // _MIN_STEPS_PER_EPOCH, _MIN_BATCH_SIZE), _MAX_BATCH_SIZE)
        for start in range(0, edge_count, size):
            remaining = 1 - (index + start / edge_count) / settings.epochs
            self.learning_rate = settings.learning_rate * min(2 * remaining, 1)
            total += self._accumulate_gradient(inputs, order[start : start + size], rng)
            self.layer.apply_adagrad(self.learning_rate, settings.decay)
        return total / max(edge_count, 1)

    def get_state(self) -> dict[str, np.ndarray]:
        return {"weights": self.layer.weights, "squares": self.layer.squares}

    def compute_scores(
        self, children: np.ndarray, parents: np.ndarray, nodes: tuple[np.ndarray, np.ndarray]
    ) -> tuple[np.ndarray, BackwardFunction]:
        """A `HeadFunction` for subclasses to override. `nodes` are the indices of both sides."""
        return score_pairs(children, parents)

    def _accumulate_gradient(
        self, inputs: csr_array, batch: np.ndarray, rng: np.random.Generator
    ) -> float:
        """Backpropagate the loss of the edges `batch` into the layer, and return that loss."""
        children, parents = self._child[batch], self._parent[batch]
        is_sampled = rng.random(len(self._probabilities)) < self._probabilities
        is_sampled[parents] = True
        candidates, outside_batch = np.flatnonzero(is_sampled), 1 - len(batch) / len(self._child)
        # The probability that a candidate is neither sampled nor the parent of an edge in `batch`.
        miss = (1 - self._probabilities[candidates]) * outside_batch ** self._in_degrees[candidates]
        rows, nodes = self._excluded[children].nonzero()
        loss, grad_children, grad_candidates = compute_loss_and_gradients(
            self.layer.forward(inputs, batch),
            self.layer.forward(self._inputs.parents, candidates),
            targets=candidates.searchsorted(parents),
            log_weights=-np.log1p(-miss),
            excluded=(rows[is_sampled[nodes]], candidates.searchsorted(nodes[is_sampled[nodes]])),
            head=partial(self.compute_scores, nodes=(children, candidates)),
        )
        self.layer.backward(inputs, batch, grad_children)
        self.layer.backward(self._inputs.parents, candidates, grad_candidates)
        return loss


def score_pairs(children: np.ndarray, parents: np.ndarray) -> tuple[np.ndarray, BackwardFunction]:
    """Return −KL(parent ‖ child) up to a constant per child, which the softmax ignores."""
    child, parent = model.decode_gaussians(children), model.decode_gaussians(parents)
    d, gain = child.mean.shape[1], model.VARIANCE_GAIN
    u, v = model.compute_child_features(child), model.compute_parent_features(parent)

    def backward(grad_scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        du, dv = grad_scores @ v, grad_scores.T @ u
        grad_child_variance = -(du[:, :d] * u[:, :d] + du[:, d:-1] * u[:, d:-1])
        grad_parent_variance = dv[:, :d] * parent.diag + 0.5 * dv[:, -1:]
        return (
            np.hstack([du[:, d:-1] / child.diag, gain * grad_child_variance]),
            np.hstack([2 * parent.mean * dv[:, :d] + dv[:, d:-1], gain * grad_parent_variance]),
        )

    return u @ v.T, backward


def compute_loss_and_gradients(
    children: np.ndarray,
    candidates: np.ndarray,
    targets: np.ndarray,
    log_weights: np.ndarray,
    excluded: tuple[np.ndarray, np.ndarray],
    head: HeadFunction = score_pairs,
) -> tuple[float, np.ndarray, np.ndarray]:
    """Return the summed cross-entropy, and its gradients by `children` and `candidates`.

    A negative has the importance weight exp(`log_weights`), a child's entry in `targets` has 1,
    and the other pairs in `excluded` have 0.
    """
    (logits, backward), rows = head(children, candidates), np.arange(len(children))
    target_logits = logits[rows, targets]
    logits += log_weights.astype(logits.dtype)
    logits[excluded] = -np.inf
    logits[rows, targets] = target_logits
    max_logits = logits.max(1, keepdims=True)
    logits -= max_logits
    grad_logits = np.exp(np.maximum(logits, _MIN_LOGIT, out=logits), out=logits)
    sums = grad_logits.sum(1, keepdims=True)
    grad_logits /= sums
    grad_logits[rows, targets] -= 1
    return float((np.log(sums) + max_logits).sum() - target_logits.sum()), *backward(grad_logits)
