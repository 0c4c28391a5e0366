"""The fast recipe's blocks of 16 nodes, each with the union of its members' ancestors.

Adjacent nodes in depth-first order have most ancestors in common. So a block is paired with each
ancestor at once, one member per SIMD lane, and lanes that do not descend from it are masked out.
"""

from typing import NamedTuple

import numpy as np

from ggn.gaussians.backends.numba.simd import BLOCK, allocate_aligned, kernel
from ggn.ontology.paths import AncestorIndex


class AncestorBlocks(NamedTuple):
    """Block b has the entries start[b]:start[b + 1]. The last is the proposal's virtual root."""

    start: np.ndarray
    node: np.ndarray  # by entry: the ancestor
    length: np.ndarray  # (entries, BLOCK): each member's path length to the ancestor, or 0
    member_mask: np.ndarray  # by entry: one bit for each member that has such a path
    farthest: np.ndarray  # by node: the entry of its farthest ancestor, relative to its block


def build_blocks(ancestors: AncestorIndex) -> AncestorBlocks:
    n = len(ancestors.farthest)
    start, entry = np.zeros(-(-n // BLOCK) + 1, np.int64), np.empty_like(ancestors.node)
    _index_entries(ancestors, start, entry, np.full(n, -1, np.int32))
    node, mask = np.full(start[-1], n, np.uint32), np.zeros(start[-1], np.uint32)
    length = allocate_aligned(len(node), BLOCK)
    blocks = AncestorBlocks(start, node, length, mask, np.zeros(n, np.uint32))
    _fill_blocks(ancestors, entry, blocks)
    return blocks


@kernel
def _index_entries(
    ancestors: AncestorIndex, start: np.ndarray, entry: np.ndarray, last_entry: np.ndarray
) -> None:
    """Fill `start`, and the `entry` of each slot of `ancestors`. `last_entry` is by node."""
    first_slot, node, n, count = ancestors.start, ancestors.node, len(last_entry), 0
    for block in range(len(start) - 1):
        for slot in range(first_slot[block * BLOCK], first_slot[min((block + 1) * BLOCK, n)]):
            if last_entry[node[slot]] < start[block]:
                last_entry[node[slot]], count = count, count + 1
            entry[slot] = last_entry[node[slot]]
        count += 1
        start[block + 1] = count


@kernel
def _fill_blocks(ancestors: AncestorIndex, entry: np.ndarray, blocks: AncestorBlocks) -> None:
    for i in range(len(blocks.farthest)):
        for slot in range(ancestors.start[i], ancestors.start[i + 1]):
            blocks.node[entry[slot]] = ancestors.node[slot]
            blocks.length[entry[slot], i % BLOCK] = ancestors.length[slot]
            blocks.member_mask[entry[slot]] |= 1 << i % BLOCK
            if slot == ancestors.farthest[i, 0]:
                blocks.farthest[i] = entry[slot] - blocks.start[i // BLOCK]
