"""Energies from per-node features, in torch: KL(N_j ‖ N_i) = u_i · v_j.

Nodes lie along the last axis. The small-matrix algebra is written as elementwise operations along
it, which vectorize well and, unlike torch.linalg, never synchronize with the host.
"""

import torch
from torch import Tensor

from ggn.gaussians.parameters import is_dense_cheaper


class FeatureMap:
    """The features of Gaussians of one dimension and rank, and the energies between them.

    `vectors` is [μ, P]ᵀ, of shape (r + 1, d, nodes), and `variances` has the shape (d, nodes).
    Where d² features would cost more, the Woodbury form appends A to u and `vectors` to v, and the
    energy has the further term −½ Σ (a · x)² over the rows a of A and x of `vectors`.
    """

    def __init__(self, dim: int, rank: int, device: str) -> None:
        self._dim = dim
        self._is_dense = is_dense_cheaper(dim, rank)
        self._is_woodbury = rank > 0 and not self._is_dense
        self._triangle = torch.tril_indices(dim, dim, -1, device=device)
        self._woodbury_start = 3 * dim + 2

    def compute_rows(self, vectors: Tensor, variances: Tensor) -> Tensor:
        """Return u, of shape (features, nodes)."""
        mean, inverse = vectors[0], 1 / variances
        corrections, log_det = _invert_covariance(vectors[1:], variances)
        reduction = corrections.square().sum(0)
        projections = (corrections * mean).sum(1, keepdim=True)
        precision_mean = inverse * mean - (corrections * projections).sum(0)
        constant = 0.5 * (log_det + (precision_mean * mean).sum(0) - self._dim)
        common = [-precision_mean, constant[None], torch.ones_like(constant)[None]]
        if self._is_dense:
            off_diagonal = self._compute_off_diagonal(corrections)
            return torch.cat([0.5 * (inverse - reduction), -off_diagonal, *common])
        if self._is_woodbury:
            return torch.cat([0.5 * inverse, -0.5 * reduction, *common, corrections.flatten(0, 1)])
        return torch.cat([0.5 * inverse, *common])

    def compute_columns(self, vectors: Tensor, variances: Tensor) -> Tensor:
        """Return v, of shape (features, nodes)."""
        _, log_det = _invert_covariance(vectors[1:], variances)
        diagonal = variances + vectors.square().sum(0)
        common = [vectors[0], torch.ones_like(log_det)[None], -0.5 * log_det[None]]
        if self._is_dense:
            return torch.cat([diagonal, self._compute_off_diagonal(vectors), *common])
        if self._is_woodbury:
            return torch.cat([diagonal, variances, *common, vectors.flatten(0, 1)])
        return torch.cat([diagonal, *common])

    def compute_block(self, u: Tensor, v: Tensor) -> Tensor:
        """Return the energy of every node of `u` with every node of `v`."""
        if not self._is_woodbury:
            return u.T @ v
        start = self._woodbury_start
        energy = u[:start].T @ v[:start]
        for correction in u[start:].split(self._dim):
            for vector in v[start:].split(self._dim):
                product = correction.T @ vector
                energy = energy.addcmul_(product, product, value=-0.5)
        return energy

    def compute_pairs(self, u: Tensor, v: Tensor) -> Tensor:
        """Return the energies of matching rows of `u` and `v`, here of shape (pairs, features)."""
        if not self._is_woodbury:
            return (u * v).sum(1)
        start = self._woodbury_start
        corrections = u[:, start:].unflatten(1, (-1, 1, self._dim))
        vectors = v[:, start:].unflatten(1, (1, -1, self._dim))
        products = (corrections * vectors).sum(3)
        return (u[:, :start] * v[:, :start]).sum(1) - 0.5 * products.square().sum((1, 2))

    def _compute_off_diagonal(self, vectors: Tensor) -> Tensor:
        """Return the strict lower triangle of Σ x xᵀ over the x of `vectors`."""
        rows, columns = self._triangle
        return (vectors.index_select(1, rows) * vectors.index_select(1, columns)).sum(0)


def _invert_covariance(factor: Tensor, variances: Tensor) -> tuple[Tensor, Tensor]:
    """Return (A, log|Σ|), where Σ⁻¹ = D⁻¹ − AᵀA by Woodbury's identity."""
    corrections: list[Tensor] = []
    log_det = variances.log().sum(0)
    for column in factor:
        vector = column / variances
        pivot = 1 + (vector * column).sum(0)
        for previous in corrections:
            projection = (previous * column).sum(0)
            vector, pivot = vector - projection * previous, pivot - projection.square()
        pivot = pivot.clamp(min=1)  # which only rounding can violate, for huge factors
        corrections.append(vector * pivot.rsqrt())
        log_det = log_det + pivot.log()
    return torch.stack(corrections) if corrections else factor, log_det
