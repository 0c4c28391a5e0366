"""The fast recipe in plain torch: for a GPU, and for an objective without kernels."""

import math
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import pad

from ggn.gaussians.backends.torch.base import TorchBackend, apply_adam
from ggn.gaussians.backends.torch.sampling import TorchSampler
from ggn.gaussians.parameters import Parameters
from ggn.gaussians.schedule import FastSchedule, compute_sampling_phase
from ggn.gaussians.settings import MIN_VARIANCE, TrainingSettings
from ggn.ontology.graph import Graph
from ggn.ontology.paths import RelatedPairIndex, build_related_pair_index

# The size of a block's largest arrays: enough to keep a GPU busy, in 64 MB each.
FLOATS_PER_BLOCK = 2**24
_FLOATS_PER_KEY = 2  # the sampler's look-up keys have 64 bits


class _RowBlock(NamedTuple):
    """Nodes with similar numbers of relatives, whose rows are padded to one length."""

    nodes: Tensor
    max_relatives: int
    max_ancestors: int


class FastTorchBackend(TorchBackend):
    """Only the model, four tables of features and the related pairs are held in full.

    All other tensors, including autograd's graph, exist for one block of nodes at a time.
    """

    def __init__(
        self, graph: Graph, settings: TrainingSettings, initial: Parameters, device: str
    ) -> None:
        super().__init__(graph, settings, initial, device)
        self._schedule = FastSchedule.from_graph(graph, settings)
        self._sampler, related = TorchSampler(graph, device), build_related_pair_index(graph)
        # Rows are padded with the last slot, whose length 0 keeps it out of every term.
        self._starts = self._to_tensor(related.start.astype(np.int64))
        self._relatives = self._to_tensor(np.append(related.node, np.int32(0)))
        self._lengths = self._to_tensor(np.append(related.get_signed_lengths(), np.float32(0)))
        self._offsets = self._to_tensor(np.random.default_rng(0).random(len(graph), np.float32))
        u, v = self._compute_features(self._state[0, :, :1])
        self._u, self._grad_u = torch.zeros((2, len(graph), u.shape[1]), device=device)
        self._v, self._grad_v = torch.zeros((2, len(graph), v.shape[1]), device=device)
        self._pairs_per_block = max(FLOATS_PER_BLOCK // v.shape[1], 1)
        size = max(self._pairs_per_block // (settings.rank + 1), 1)
        self._node_slices = [slice(first, first + size) for first in range(0, len(graph), size)]
        self._blocks = self._partition_rows(related)

    def run_epoch(self, index: int) -> float:
        return self.enqueue_epoch(index).item()

    @torch.no_grad()
    def enqueue_epoch(self, index: int) -> Tensor:
        """Run an epoch without waiting for the device, and return its loss."""
        for nodes in self._node_slices:
            self._u[nodes], self._v[nodes] = self._compute_features(self._state[0, :, nodes])
        self._grad_u.zero_()
        self._grad_v.zero_()
        losses = [self._accumulate_rows(block, index) for block in self._blocks]
        step = self._schedule.compute_adam_step(index)
        for nodes in self._node_slices:
            values = self._state[0, :, nodes].detach().requires_grad_()
            with torch.enable_grad():
                features = self._compute_features(values)
            grad_features = self._grad_u[nodes], self._grad_v[nodes]
            (gradient,) = torch.autograd.grad(features, values, grad_features)
            apply_adam(self._state[..., nodes], gradient, step, nesterov=True)
        self._state[0, -self._variance_count :].clamp_(min=MIN_VARIANCE)
        return torch.stack(losses).sum() / self._node_count

    def _compute_features(self, values: Tensor) -> tuple[Tensor, Tensor]:
        """Return u and v, of shape (nodes, features)."""
        parameters, features = self._split_parameters(values), self._features
        return features.compute_rows(*parameters).T, features.compute_columns(*parameters).T

    def _partition_rows(self, related: RelatedPairIndex) -> list[_RowBlock]:
        counts, ancestor_counts = np.diff(related.start), related.split - related.start[:-1]
        size_classes = np.log2(counts + 8).astype(int)
        blocks, sample_count = [], self._schedule.max_sample_count
        for size_class in np.unique(size_classes):
            nodes = np.flatnonzero(size_classes == size_class)
            relatives, ancestors = int(counts[nodes].max()), int(ancestor_counts[nodes].max())
            floats_per_node = max(
                (relatives + sample_count) * self._v.shape[1],
                (ancestors + 1) * sample_count * _FLOATS_PER_KEY,
            )
            count = min(math.ceil(len(nodes) * floats_per_node / FLOATS_PER_BLOCK), len(nodes))
            parts = map(self._to_tensor, np.array_split(nodes, count))
            blocks += [_RowBlock(part, relatives, ancestors) for part in parts]
        return blocks

    def _accumulate_rows(self, block: _RowBlock, epoch: int) -> Tensor:
        """Add the gradients of a block's relatives and negative samples, and return its loss."""
        nodes, count = block.nodes, self._schedule.get_sample_count(epoch)
        phase = compute_sampling_phase(self._settings.seed, epoch)
        phases = (self._offsets[nodes].double() + phase) % 1
        negatives, weights = self._sampler.draw_samples(nodes, block.max_ancestors, count, phases)
        slots = self._starts[nodes, None] + torch.arange(block.max_relatives, device=self._device)
        slots = torch.where(slots < self._starts[nodes + 1, None], slots, -1)
        columns = torch.cat([self._relatives[slots], negatives], 1)
        pairs = nodes[:, None].expand_as(columns).flatten(), columns.flatten()
        # One row may be longer than a block, so its features are gathered in parts, and twice.
        parts = list(zip(*(indices.split(self._pairs_per_block) for indices in pairs), strict=True))
        compute_pairs = self._features.compute_pairs
        energy = torch.cat([compute_pairs(self._u[i], self._v[j]) for i, j in parts])
        with torch.enable_grad():
            lengths = pad(self._lengths[slots], (0, count))
            unrelated = pad(weights, (block.max_relatives, 0))
            rows = energy.requires_grad_().view_as(columns)
            loss = self._compute_losses(rows, lengths, unrelated).sum()
        (grad_energy,) = torch.autograd.grad(loss, energy)
        for (i, j), gradient in zip(parts, grad_energy.split(self._pairs_per_block), strict=True):
            with torch.enable_grad():
                features = self._u[i].requires_grad_(), self._v[j].requires_grad_()
                grad_u, grad_v = torch.autograd.grad(compute_pairs(*features), features, gradient)
            self._grad_u.index_add_(0, i, grad_u)
            self._grad_v.index_add_(0, j, grad_v)
        return loss.detach()
