"""Our margin loss: the energy of every ancestor is under a threshold, and all others over it."""

from torch import Tensor
from torch.nn.functional import softplus

from ggn.gaussians.objectives import MARGIN_THRESHOLD, PairBatch, compute_margin_lines


def loss(rows: PairBatch) -> dict[str, Tensor]:
    energy, (up, down) = rows.energy, compute_margin_lines(rows.max_path_length)
    is_up, is_down = rows.up > 0, rows.down > 0
    repulsion = (is_down + rows.unrelated) * softplus(MARGIN_THRESHOLD - energy)
    up_error = is_up * (energy - up.offset - up.per_step * rows.up)
    down_error = is_down * (energy - down.offset - down.per_step * rows.down)
    return {
        "entailment": (is_up * softplus(energy - MARGIN_THRESHOLD) + repulsion).sum(1),
        "ancestors": up.weight * up_error.square().sum(1),
        "descendants": down.weight * down_error.square().sum(1),
    }
