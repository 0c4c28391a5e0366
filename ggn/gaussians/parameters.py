"""The trainable arrays of a model with n nodes, dimension d and rank r."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np


class Parameters(NamedTuple):
    """Node i is N(μ, D + PPᵀ), with μ = mean[i], D = diag(diag[i]) and P = factor[i]."""

    mean: np.ndarray  # (n, d)
    diag: np.ndarray  # (n, d)
    factor: np.ndarray  # (n, d, r)

    def take(self, nodes: np.ndarray) -> Parameters:
        return Parameters(self.mean[nodes], self.diag[nodes], self.factor[nodes])

    def to_stacked(self) -> np.ndarray:
        """Return an array of shape (n, r + 2, d): the mean, the factor's columns, the diagonal."""
        return np.concatenate([self.mean[:, None], self.factor.mT, self.diag[:, None]], axis=1)

    @classmethod
    def from_stacked(cls, stacked: np.ndarray) -> Parameters:
        return cls(*map(np.ascontiguousarray, (stacked[:, 0], stacked[:, -1], stacked[:, 1:-1].mT)))


def is_dense_cheaper(dim: int, rank: int) -> bool:
    """Whether an energy is cheaper as one O(d²) dot product than in the O(d·r²) Woodbury form."""
    return rank > 0 and dim * (dim + 3) / 2 <= (dim + 6) * (3 + rank * (rank + 1))
