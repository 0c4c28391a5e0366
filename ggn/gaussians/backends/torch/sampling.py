"""Negative sampling on a torch device. No shape depends on a sample, so the host never waits."""

import numpy as np
import torch
from torch import Tensor

from ggn.gaussians.proposal import ALIAS_SCALE, build_proposal
from ggn.ontology.graph import Graph
from ggn.ontology.paths import build_ancestor_index
from ggn.ontology.sparse import expand_row_indices


class TorchSampler:
    def __init__(self, graph: Graph, device: str) -> None:
        paths, self._n = graph.path_lengths, len(graph)
        # A pair's key is n·node + ancestor. A sentinel keeps look-ups in range, even without edges.
        keys = np.append(expand_row_indices(paths) * np.int64(self._n) + paths.indices, self._n**2)
        self._keys = torch.as_tensor(keys, device=device)
        self._lengths = torch.as_tensor(np.append(paths.data, 1), device=device).float()
        self._start = torch.as_tensor(paths.indptr, device=device).long()
        arrays = build_proposal(build_ancestor_index(graph))
        self._proposal = [torch.as_tensor(array, device=device) for array in arrays]

    def draw_samples(
        self, nodes: Tensor, max_ancestors: int, count: int, phase: Tensor
    ) -> tuple[Tensor, Tensor]:
        """Return `count` samples for each of `nodes`, and their weights, which are 0 if related.

        No node has more than `max_ancestors`. `phase` is uniform in [0, 1) for each node.
        """
        target_weight, ancestor_weight, density, _, alias_start, alias_table = self._proposal
        n, nodes = self._n, nodes[:, None]
        slots = self._start[nodes] + torch.arange(max_ancestors + 1, device=nodes.device)
        is_real = slots < self._start[nodes + 1]
        # The virtual root n follows the real ancestors. Its weight is 0 in a graph with one root.
        ancestors = torch.where(is_real, self._keys[slots.clamp(max=len(self._keys) - 1)] % n, n)
        weights = ancestor_weight[ancestors].double() * (slots <= self._start[nodes + 1])

        # Evenly spaced points select an ancestor, a row of its alias table, and one of its nodes.
        cumulative = weights.cumsum(1)
        total = cumulative[:, -1:]
        points = (torch.arange(count, device=nodes.device) + phase[:, None]) * total / count
        index = torch.searchsorted(cumulative, points, right=True).clamp(max=max_ancestors)
        selected, weight = ancestors.gather(1, index), weights.gather(1, index).clamp(min=1e-30)
        row_count = alias_start[selected + 1] - alias_start[selected]
        position = (cumulative.gather(1, index) - points) * row_count / weight
        row = position.long().minimum(row_count - 1).clamp(min=0)
        entry = alias_table[(alias_start[selected] + row).clamp(max=len(alias_table) - 1)]
        is_first = (position - row) * ALIAS_SCALE < entry[:, :, 2]
        samples = torch.where(is_first, entry[:, :, 0], entry[:, :, 1]).long()
        samples = torch.where(row_count > 0, samples, nodes)

        # A sample's unnormalized probability q sums over the ancestors that it has in common.
        is_common, slot = self._find_pairs(samples[:, None], ancestors[:, :, None])
        terms = (density[ancestors] * is_real)[:, :, None] / self._lengths[slot].square()
        q = ((is_common * terms).sum(1) + density[n]) * target_weight[samples]
        is_related = self._find_pairs(nodes, samples)[0] | self._find_pairs(samples, nodes)[0]
        is_excluded = is_related | (samples == nodes) | (q == 0)
        return samples, torch.where(is_excluded, 0, total.float() / (count * q))

    def _find_pairs(self, nodes: Tensor, ancestors: Tensor) -> tuple[Tensor, Tensor]:
        """Return whether each (node, ancestor) pair exists, and if so its slot."""
        keys = nodes * self._n + ancestors
        slots = torch.searchsorted(self._keys, keys)
        return self._keys[slots] == keys, slots
