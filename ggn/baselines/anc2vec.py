"""anc2vec and neigh2vec: a node's vector predicts the node, and its ancestors or neighbors."""

import math

import numpy as np
import torch
from scipy.sparse import csr_array, eye_array
from torch import Tensor

from ggn.core.errors import GgnError
from ggn.core.torch_settings import configure_torch
from ggn.embeddings.vectors import VectorEmbedding
from ggn.graph2gauss.adam import apply_adam_step, create_adam_state
from ggn.ontology.graph import Graph
from ggn.ontology.information_content import compute_ancestor_steps
from ggn.ontology.sparse import build_float_adjacency, get_nth_unused

_BATCH_SIZE = 64
_LEARNING_RATE = 1e-3
_COLUMN_ALIGNMENT = 16  # matrix products of other widths are slower


def fit_anc2vec(graph: Graph, seed: int, device: str, **settings: int) -> VectorEmbedding:
    return _train_embedding(graph, compute_ancestor_steps(graph), seed, device, **settings)


def fit_neigh2vec(graph: Graph, seed: int, device: str, **settings: int) -> VectorEmbedding:
    neighbors = build_float_adjacency(graph, directed=False)
    return _train_embedding(graph, neighbors, seed, device, **settings)


@configure_torch(threads=1)
def _train_embedding(
    graph: Graph,
    targets: csr_array,
    seed: int,
    device: str,
    dim: int,
    epochs: int,
    sampled_classes: int,
) -> VectorEmbedding:
    """Return the vectors of the epoch with the lowest loss. Roots keep their initial values."""
    node_count, rng = len(graph), np.random.default_rng(seed)
    glorot_limit = math.sqrt(6 / (node_count + dim))
    weights = rng.uniform(-glorot_limit, glorot_limit, (3, node_count, dim))
    network = SoftmaxNetwork(weights, targets, sampled_classes, rng, device)
    examples = np.flatnonzero(np.diff(graph.adjacency.indptr))
    best_loss, best_vectors = math.inf, network.copy_vectors()
    for epoch in range(epochs):
        loss = network.run_epoch(rng.permutation(examples))
        if not math.isfinite(loss):
            raise GgnError(f"the loss is not finite in epoch {epoch + 1}; nothing was written")
        if loss < best_loss:
            best_loss, best_vectors = loss, network.copy_vectors()
    return VectorEmbedding(graph.ids, best_vectors)


def sample_class_ranges(
    positives: np.ndarray, class_count: int, sample_size: int, rng: np.random.Generator
) -> list[slice]:
    """Return a random cyclic range with `sample_size` classes besides the sorted `positives`."""
    other_count = class_count - len(positives)
    if sample_size >= other_count:
        return [slice(0, class_count)]
    ranks = (rng.integers(other_count) + np.array([0, sample_size - 1])) % other_count
    first, last = get_nth_unused(positives, ranks).tolist()
    if first <= last:
        return [slice(first, last + 1)]
    return [slice(first, class_count), slice(0, last + 1)]


class _SoftmaxHead:
    """A sampled softmax, of which Adam updates only the classes that a step uses.

    The classes are reordered randomly in each epoch, so a range of them is a uniform sample.
    Its rows are read and updated in place, which is faster than gathering and scattering them.
    """

    def __init__(self, weights: Tensor, targets: csr_array, sample_size: int) -> None:
        self._state, self._targets = create_adam_state(weights), targets
        self._sample_size = sample_size or len(weights)

    def start_epoch(self, examples: np.ndarray, rng: np.random.Generator) -> None:
        order = rng.permutation(self._state.shape[1])
        for table in self._state:
            table.copy_(table.index_select(0, torch.as_tensor(order, device=table.device)))
        self._targets = self._targets[:, order]
        self._epoch_targets = self._targets[examples]

    def run_step(
        self, hidden: Tensor, start: int, step_index: int, rng: np.random.Generator
    ) -> tuple[Tensor, Tensor]:
        """Train on the epoch's examples from `start`, whose vectors are `hidden`.

        Returns the mean of −log p(target | example) and its gradient by `hidden`.
        """

        def to_tensor(indices: np.ndarray) -> Tensor:
            return torch.as_tensor(indices, dtype=torch.int64, device=hidden.device)

        indptr = self._epoch_targets.indptr[start : start + len(hidden) + 1]
        classes = self._epoch_targets.indices[indptr[0] : indptr[-1]]
        positives, rows = np.unique(classes, return_inverse=True)
        class_count, target_counts = self._state.shape[1], np.diff(indptr)
        ranges = sample_class_ranges(positives, class_count, self._sample_size, rng)
        states = [self._state.index_select(1, to_tensor(positives))]
        states += [self._state[:, x] for x in ranges]

        # A negative represents several classes. A positive in a range must not count twice.
        log_weight = math.log(max((class_count - len(positives)) / self._sample_size, 1))
        offsets = np.full(class_count, log_weight, np.float32)
        offsets[positives] = -np.inf
        offsets = np.concatenate([np.zeros(len(positives)), *(offsets[x] for x in ranges)])
        logits = hidden.new_empty(len(offsets), len(hidden))
        parts = logits.split([state.shape[1] for state in states])
        for state, part in zip(states, parts, strict=True):
            torch.mm(state[0], hidden.T, out=part)
        probabilities = logits.add_(hidden.new_tensor(offsets[:, None])).softmax(0)
        examples = np.repeat(np.arange(len(hidden)), target_counts)
        cells, target_weight = to_tensor(rows * len(hidden) + examples), 1 / max(len(classes), 1)
        target_probabilities = probabilities.take(cells)

        # The logits are overwritten with their gradient.
        torch.mul(probabilities, hidden.new_tensor(target_weight * target_counts), out=logits)
        logits.put_(cells, torch.full_like(target_probabilities, -target_weight), accumulate=True)
        grad_hidden = torch.zeros_like(hidden)
        for state, grad_logits in zip(states, parts, strict=True):
            grad_hidden.addmm_(grad_logits.T, state[0])
            apply_adam_step(state, grad_logits @ hidden, step_index, _LEARNING_RATE)
        # This also overwrites the step that the positives in a range took without a gradient.
        self._state.index_copy_(1, to_tensor(positives), states[0])
        return -target_weight * target_probabilities.log().sum(), grad_hidden


class SoftmaxNetwork:
    """`weights` stacks the embedding, the head that predicts a node, and the head for `targets`.

    `sample_size` is the number of negative classes in a step. 0 selects the full softmax.
    """

    def __init__(
        self,
        weights: np.ndarray,
        targets: csr_array,
        sample_size: int,
        rng: np.random.Generator,
        device: str,
    ) -> None:
        _, node_count, self._dim = weights.shape
        self._is_sampled, self._rng, self._step_index = bool(sample_size), rng, 0
        # Column `dim` is a constant 1 in the embedding, and the bias in a head. Zeros follow it.
        padding = _COLUMN_ALIGNMENT - self._dim % _COLUMN_ALIGNMENT
        padded = np.pad(weights.astype(np.float32), ((0, 0), (0, 0), (0, padding)))
        padded[0, :, self._dim] = 1
        vectors, node_weights, target_weights = torch.as_tensor(padded, device=device)
        self._state = create_adam_state(vectors)
        self._heads = (
            _SoftmaxHead(node_weights, eye_array(node_count, format="csr"), sample_size),
            _SoftmaxHead(target_weights, targets, sample_size),
        )

    def copy_vectors(self) -> np.ndarray:
        return self._state[0, :, : self._dim].numpy(force=True).copy()

    def run_epoch(self, examples: np.ndarray) -> float:
        """Train on the nodes `examples` in this order, and return the sum of the steps' losses."""
        for head in self._heads:
            head.start_epoch(examples, self._rng)
        nodes, total = (
            torch.as_tensor(examples, device=self._state.device),
            self._state.new_zeros(()),
        )
        for start in range(0, len(nodes), _BATCH_SIZE):
            batch = nodes[start : start + _BATCH_SIZE]
            state = self._state.index_select(1, batch)
            gradient = torch.zeros_like(state[0])
            for head in self._heads:
                loss, grad_hidden = head.run_step(state[0], start, self._step_index, self._rng)
                total += loss
                gradient[:, : self._dim] += grad_hidden[:, : self._dim]
            if self._is_sampled:
                apply_adam_step(state, gradient, self._step_index, _LEARNING_RATE)
                self._state.index_copy_(1, batch, state)
            else:  # dense Adam, as in the original, updates every row in every step
                gradient = torch.zeros_like(self._state[0]).index_copy_(0, batch, gradient)
                apply_adam_step(self._state, gradient, self._step_index, _LEARNING_RATE)
            self._step_index += 1
        return total.item()
