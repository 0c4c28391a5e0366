"""Diagonal Gaussians in torch, and the energy between two of them."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor


class Gaussians(NamedTuple):
    """A row for each node. The gradients of a loss by these fields have the same type."""

    mean: Tensor
    variance: Tensor
    log_determinant: Tensor

    def score_pairs(self, pairs: np.ndarray) -> np.ndarray:
        """Return the negated energies of `pairs`, whose shape is (2, pair count)."""
        return -AnchorEnergies(self, pairs).values[0].numpy(force=True)

    def to_arrays(self) -> tuple[np.ndarray, np.ndarray]:
        return self.mean.numpy(force=True), self.variance.numpy(force=True)


class AnchorEnergies:
    """KL(node ‖ anchor), which should be low for an edge anchor → node.

    Row 0 of `tuples` has the anchors. `values` has a row for each further row of `tuples`.
    """

    def __init__(self, gaussians: Gaussians, tuples: np.ndarray) -> None:
        self._indices = torch.as_tensor(tuples, device=gaussians.mean.device).flatten()
        self._rows = [
            table.index_select(0, self._indices).unflatten(0, tuples.shape) for table in gaussians
        ]
        mean, variance, log_determinant = self._rows
        # The copied rows are overwritten: fewer temporaries stay in a faster cache.
        precision, offset = variance[0].reciprocal_(), mean[1:].sub_(mean[0])
        trace_terms = variance[1:].addcmul_(offset, offset).mul_(precision)
        log_ratio = log_determinant[0] - log_determinant[1:]
        self.values = 0.5 * (trace_terms.sum(-1) + log_ratio - mean.shape[-1])

    def accumulate_gradients(self, gradients: Gaussians, grad_values: Tensor) -> None:
        """Backpropagate `grad_values` into `gradients`. Call it at most once."""
        mean, variance, log_determinant = self._rows
        precision, offset, trace_terms = variance[0], mean[1:], variance[1:]
        weighted_precision = precision * (-0.5 * grad_values[..., None])
        torch.sum(trace_terms.mul_(weighted_precision), 0, out=variance[0])
        torch.neg(weighted_precision, out=variance[1:])
        offset.mul_(weighted_precision).mul_(2)
        torch.sum(offset, 0, out=mean[0])
        offset.neg_()
        log_determinant[0], log_determinant[1:] = 0.5 * grad_values.sum(0), -0.5 * grad_values
        for table, rows in zip(gradients, self._rows, strict=True):
            table.index_add_(0, self._indices, rows.flatten(0, 1))
