"""A linear layer on sparse rows, whose updates touch only the features that a batch has."""

from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from ggn.core.jit import compile_kernel

_INITIAL_SQUARES = 1e-3

# `fastmath` permits reordered sums, so that the loops over a row vectorize.
_compile_fastmath = partial(compile_kernel, fastmath=True)


class _SparseGradient(NamedTuple):
    """Each feature of the current batch has a slot."""

    values: np.ndarray  # by slot
    features: np.ndarray  # by slot
    slots: np.ndarray  # by feature, or −1


class SparseLayer:
    """Trained by Adagrad with weight decay, with one sum of `squares` for each feature."""

    def __init__(self, weights: np.ndarray) -> None:
        self.weights, self.squares = weights, np.full(len(weights), _INITIAL_SQUARES, np.float32)
        features, slots = np.full((2, len(weights)), -1, np.int32)
        self._gradient, self._count = _SparseGradient(np.empty_like(weights), features, slots), 0

    def forward(self, inputs: csr_array, rows: np.ndarray) -> np.ndarray:
        """Return inputs[rows] @ weights."""
        return _multiply_rows((inputs.indptr, inputs.indices, inputs.data), rows, self.weights)

    def backward(self, inputs: csr_array, rows: np.ndarray, grad_outputs: np.ndarray) -> None:
        """Add inputs[rows].T @ grad_outputs to the gradient."""
        csr = inputs.indptr, inputs.indices, inputs.data
        self._count = _accumulate_rows(csr, rows, grad_outputs, self._gradient, self._count)

    def apply_adagrad(self, learning_rate: float, decay: float) -> None:
        """Update the weights, and clear the gradient."""
        _update_rows(self.weights, self.squares, self._gradient, self._count, learning_rate, decay)
        self._count = 0


@_compile_fastmath
def _multiply_rows(csr: tuple, rows: np.ndarray, weights: np.ndarray) -> np.ndarray:
    indptr, indices, data = csr
    outputs = np.zeros((len(rows), weights.shape[1]), np.float32)
    for k, row in enumerate(rows):
        for entry in range(indptr[row], indptr[row + 1]):
            value, feature = data[entry], indices[entry]
            for d in range(weights.shape[1]):
                outputs[k, d] += value * weights[feature, d]
    return outputs


@_compile_fastmath
def _accumulate_rows(
    csr: tuple, rows: np.ndarray, grad_outputs: np.ndarray, gradient: _SparseGradient, count: int
) -> int:
    """`count` slots are in use. Return the new count."""
    (indptr, indices, data), (sums, features, slots) = csr, gradient
    for k, row in enumerate(rows):
        for entry in range(indptr[row], indptr[row + 1]):
            value, feature = data[entry], indices[entry]
            if slots[feature] < 0:
                slots[feature], features[count], sums[count] = count, feature, 0
                count += 1
            slot = slots[feature]
            for d in range(sums.shape[1]):
                sums[slot, d] += value * grad_outputs[k, d]
    return count


@_compile_fastmath
def _update_rows(
    weights: np.ndarray,
    squares: np.ndarray,
    gradient: _SparseGradient,
    count: int,
    learning_rate: float,
    decay: float,
) -> None:
    (sums, features, slots), width = gradient, weights.shape[1]
    for slot, feature in enumerate(features[:count]):
        total, slots[feature] = np.float32(0), -1
        for d in range(width):
            total += sums[slot, d] * sums[slot, d]
        squares[feature] += total / width
        step = np.float32(learning_rate / np.sqrt(squares[feature]))
        shrinkage = np.float32(max(1 - decay * float(step), 0.0))
        for d in range(width):
            weights[feature, d] = shrinkage * weights[feature, d] - step * sums[slot, d]
