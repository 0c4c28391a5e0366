"""The personalized ranking loss: each ring of an anchor should have lower energies than the next.

Training samples triplets by anchor. The poster compares that with uniform samples and with all
triplets. Each function of LOSSES returns its loss, and adds the loss's gradient to `gradients`.
"""

from collections.abc import Callable
from functools import partial

import numpy as np
import torch
from torch import Tensor

from ggn.graph2gauss.encoder import ROWS_PER_BLOCK
from ggn.graph2gauss.energy import AnchorEnergies, Gaussians
from ggn.graph2gauss.rings import HopRings

_ENERGIES_PER_BLOCK = 500_000
# Above this the repulsion is below 1e-17, and its gradient would be denormal, which is slow.
_MAX_ENERGY = 40


def compute_triplet_loss(
    gaussians: Gaussians, gradients: Gaussians, triplets: np.ndarray, weights: np.ndarray
) -> float:
    """The mean of E(anchor, near)² + exp(−E(anchor, far)) over `triplets`, with `weights`."""
    fractions = gaussians.mean.new_tensor(weights / weights.sum())
    loss, size = fractions.new_zeros(()), ROWS_PER_BLOCK[fractions.device.type]
    for start in range(0, len(weights), size):
        block = slice(start, start + size)
        energies = AnchorEnergies(gaussians, triplets[:, block])
        near, far = energies.values
        repulsion = torch.exp(-far) * (far < _MAX_ENERGY)
        loss += (near**2 + repulsion) @ fractions[block]
        grad_energies = torch.stack([2 * near, -repulsion]) * fractions[block]
        energies.accumulate_gradients(gradients, grad_energies)
    return loss.item()


def compute_anchored_loss(
    gaussians: Gaussians,
    gradients: Gaussians,
    rings: HopRings,
    rng: np.random.Generator,
    scaled: bool = False,
) -> float:
    """If `scaled`, weight each triplet by its rings' sizes, which estimates the exact loss."""
    counts = rings.triplet_counts[rings.triplet_counts > 0]
    weights = counts if scaled else np.ones_like(counts)
    return compute_triplet_loss(gaussians, gradients, rings.sample_triplets(rng), weights)


def compute_uniform_loss(
    gaussians: Gaussians, gradients: Gaussians, rings: HopRings, rng: np.random.Generator
) -> float:
    """Sample as many triplets as the anchored loss does, but uniformly among all triplets."""
    counts = rings.triplet_counts.ravel()
    cells = rng.choice(len(counts), np.count_nonzero(counts), p=counts / counts.sum())
    pair_indices, all_anchors = np.unravel_index(cells, rings.triplet_counts.shape)
    triplets = []
    for index, ring_pair in enumerate(rings.ring_pairs):
        anchors = all_anchors[pair_indices == index]
        triplets.append([anchors, *(rings.sample_nodes(k, anchors, rng) for k in ring_pair)])
    return compute_triplet_loss(gaussians, gradients, np.hstack(triplets), np.ones(len(cells)))


def compute_exact_loss(
    gaussians: Gaussians, gradients: Gaussians, rings: HopRings, rng: np.random.Generator
) -> float:
    """The mean over all triplets. It runs backward by blocks of anchors, to bound the memory."""
    # A pair is the near pair of a triplet with each node of a farther ring, and vice versa.
    sizes, triplet_count = np.cumsum(rings.sizes, axis=0), rings.triplet_counts.sum()
    near_weights = gaussians.mean.new_tensor((sizes[-1] - sizes) / triplet_count)
    far_weights = gaussians.mean.new_tensor((sizes - rings.sizes) / triplet_count)

    inputs = Gaussians(*(table.detach().requires_grad_() for table in gaussians))
    factors = _factorize_energies(inputs)
    left, right = (factor.detach().requires_grad_() for factor in factors)
    total, size = 0.0, max(1, _ENERGIES_PER_BLOCK // len(left))
    for start in range(0, len(left), size):
        block = slice(start, start + size)
        energies = left[block] @ right.T
        repulsions = torch.exp(-energies.clamp(max=_MAX_ENERGY))
        # Treat every pair as one of the last ring, then correct those of the stored rings.
        loss = (repulsions.sum(1) - repulsions.diagonal(start)) @ far_weights[-1, block]
        for k, ring in enumerate(rings.matrices):
            rows, columns = (indices.tolist() for indices in ring[block].nonzero())
            near, correction = energies[rows, columns], far_weights[k] - far_weights[-1]
            loss = loss + near**2 @ near_weights[k, block][rows]
            loss = loss + torch.exp(-near.clamp(max=_MAX_ENERGY)) @ correction[block][rows]
        loss.backward()
        total += loss.item()
    assert left.grad is not None and right.grad is not None
    increments = torch.autograd.grad(factors, inputs, (left.grad, right.grad))
    for gradient, increment in zip(gradients, increments, strict=True):
        gradient += increment
    return total


def _factorize_energies(gaussians: Gaussians) -> tuple[Tensor, Tensor]:
    """Return two matrices such that E(i, j) = left[i] · right[j]."""
    mean, variance, log_determinant = *gaussians[:2], gaussians.log_determinant[:, None]
    anchor_term = (mean**2 / variance - 1).sum(1, keepdim=True) + log_determinant
    ones = torch.ones_like(anchor_term)
    left = torch.cat([0.5 / variance, -mean / variance, 0.5 * anchor_term, ones], dim=1)
    return left, torch.cat([variance + mean**2, mean, ones, -0.5 * log_determinant], dim=1)


LOSSES: dict[str, Callable[[Gaussians, Gaussians, HopRings, np.random.Generator], float]] = {
    "anchored": compute_anchored_loss,
    "scaled": partial(compute_anchored_loss, scaled=True),
    "uniform": compute_uniform_loss,
    "exact": compute_exact_loss,
}
