"""The paper's loss: it attracts parents, repels children and unrelated nodes, and ranks by path."""

import torch
from torch import Tensor

from ggn.embeddings.options import RATIO_EPSILON
from ggn.gaussians.objectives import PairBatch


def loss(rows: PairBatch) -> dict[str, Tensor]:
    energy, negative_weight = rows.energy, (rows.down == 1) + rows.unrelated
    return {
        "entailment": ((rows.up == 1) * energy**2 + negative_weight * (-energy).exp()).sum(1),
        "ancestors": _compute_ranking_loss(energy, rows.up),
        "descendants": _compute_ranking_loss(energy, rows.down),
    }


def _compute_ranking_loss(energy: Tensor, lengths: Tensor) -> Tensor:
    """Return Σ_j (S[i,j]/S[i,k] − E[i,j]/E[i,k])², where k is the farthest relative of i."""
    farthest = lengths.argmax(1, keepdim=True)  # the first in a tie
    target = lengths / lengths.gather(1, farthest).clamp(min=1)
    ratio = energy / (energy.gather(1, farthest) + RATIO_EPSILON)
    return torch.where(lengths > 0, target - ratio, 0).square().sum(1)
