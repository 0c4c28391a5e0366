"""Each module here is an objective in plain torch.

Its `loss` takes a `PairBatch`, and returns each row's loss by component. The kernels import the
margin objective's constants from this file, so it must not import torch at module level.
"""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ggn.core.errors import GgnError
from ggn.gaussians.settings import COMPONENTS, TrainingSettings
from ggn.ontology.graph import Graph

if TYPE_CHECKING:
    from torch import Tensor

MARGIN_THRESHOLD = 8.0


class PairBatch(NamedTuple):
    """Matrices with a row for each node i. Its columns j include i's relatives, in node order."""

    energy: Tensor  # KL(N_j ‖ N_i)
    up: Tensor  # the shortest path length if j is an ancestor of i, and otherwise 0
    down: Tensor  # the same if j is a descendant
    unrelated: Tensor  # the number of unrelated nodes that j represents: 0 for a relative, and i
    max_path_length: float  # see `estimate_max_path_length`


def estimate_max_path_length(graph: Graph) -> float:
    """Return the 99th percentile of the path lengths, which ignores rare outliers."""
    lengths = graph.path_lengths.data
    return float(np.quantile(lengths, 0.99)) if len(lengths) else 1


def compute_node_losses(pairs: PairBatch, settings: TrainingSettings) -> Tensor:
    """Return each row's loss under `settings.objective`, summed over the enabled components."""
    import torch

    losses = import_module(f"{__name__}.{settings.objective}").loss(pairs)
    disabled = set(COMPONENTS) - set(settings.components)
    if not disabled < losses.keys():
        raise GgnError(f"the {settings.objective} objective has only {', '.join(losses)}")
    return torch.stack([loss for name, loss in losses.items() if name not in disabled]).sum(0)


class TargetLine(NamedTuple):
    """A margin term weight·(E − offset − per_step·S)², for a relative at the path length S."""

    weight: float = 0.0
    offset: float = 0.0
    per_step: float = 0.0


def compute_margin_lines(max_path_length: float) -> tuple[TargetLine, TargetLine]:
    """Return the lines of the ancestors and of the descendants."""

    def build_line(weight: float, min_energy: float, max_energy: float) -> TargetLine:
        per_step = (max_energy - min_energy) / max(max_path_length - 1, 1)
        return TargetLine(weight, min_energy - per_step, per_step)

    return build_line(0.7, 4.5, 8.5), build_line(0.001, 25.0, 55.0)
