"""The paper's recipe in plain torch: for any objective, and as the reference for the kernels."""

import math

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import Tensor

from ggn.gaussians.backends.torch.base import TorchBackend, apply_adam
from ggn.gaussians.parameters import Parameters
from ggn.gaussians.schedule import compute_paper_steps, shuffle_nodes
from ggn.gaussians.settings import BATCH_SIZE, TrainingSettings
from ggn.ontology.graph import Graph


class PaperTorchBackend(TorchBackend):
    """An epoch's loss sums each node's exact loss at the time of its batch."""

    loss_kind = "exact"

    def __init__(
        self, graph: Graph, settings: TrainingSettings, initial: Parameters, device: str
    ) -> None:
        super().__init__(graph, settings, initial, device)
        lengths = graph.path_lengths.astype(np.float32)
        self._signed_lengths = csr_array(lengths - lengths.T)

    def run_epoch(self, index: int) -> float:
        order = shuffle_nodes(self._settings.seed, index, self._node_count)
        return self.run_steps(order, index * math.ceil(len(order) / BATCH_SIZE)) / len(order)

    def run_steps(self, nodes: np.ndarray, completed_steps: int) -> float:
        """Take a step for each batch of `nodes`, and return the sum of their losses."""
        total = torch.zeros((), dtype=torch.float64, device=self._device)
        steps = compute_paper_steps(self._settings, nodes, completed_steps)
        batches = np.split(nodes, range(BATCH_SIZE, len(nodes), BATCH_SIZE))
        for batch, step in zip(batches, steps, strict=True):
            values = self._state[0].detach().requires_grad_()
            loss = self.compute_loss(values, self._to_tensor(batch), self._gather_lengths(batch))
            (gradient,) = torch.autograd.grad(loss / len(batch), values)
            apply_adam(self._state, gradient, step, nesterov=False)
            total += loss.detach()
        return total.item()

    def compute_loss(self, values: Tensor, batch: Tensor, lengths: Tensor) -> Tensor:
        """Return the summed loss of the nodes `batch`, whose signed path lengths are `lengths`."""
        vectors, variances = self._split_parameters(values)
        u = self._features.compute_rows(vectors[..., batch], variances[:, batch])
        v = self._features.compute_columns(vectors, variances)
        unrelated = (lengths == 0).float().scatter_(1, batch[:, None], 0)
        return self._compute_losses(self._features.compute_block(u, v), lengths, unrelated).sum()

    def _gather_lengths(self, batch: np.ndarray) -> Tensor:
        entries = self._signed_lengths[batch].tocoo()
        lengths = torch.zeros(entries.shape, device=self._device)
        indices = self._to_tensor(np.stack(entries.coords))
        return lengths.index_put_(tuple(indices), self._to_tensor(entries.data))
