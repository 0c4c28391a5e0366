"""The proposal distribution from which the fast recipe samples unrelated nodes.

Node i selects an ancestor a with a probability proportional to ancestor_weight[a], and then a
descendant j of a in proportion to target_weight[j] / S[j,a]², where S is the path length.

Most of the repulsion comes from siblings, and from the ancestors' siblings with many descendants,
which have the lowest KL among non-ancestors. Uniform sampling would mostly select leaves.
"""

from typing import NamedTuple

import numpy as np

from ggn.core.jit import compile_kernel
from ggn.ontology.paths import AncestorIndex

# The exponents of a node's size, which counts it and its descendants, and of its child count.
_TARGET_SIZE_POWER, _ANCESTOR_SIZE_POWER, _CHILD_COUNT_POWER = 0.5, 0.15, 0.3
ALIAS_SCALE = 2**30  # the fixed-point representation of probability 1


class ProposalDistribution(NamedTuple):
    """Node n is a virtual root. With several roots, it gives every pair a positive probability."""

    target_weight: np.ndarray
    ancestor_weight: np.ndarray
    density: np.ndarray  # ancestor_weight[a] / Σ_j target_weight[j] / S[j,a]²
    total_weight: np.ndarray  # the sum of ancestor_weight over a node's ancestors
    # Ancestor a has the rows alias_table[alias_start[a]:alias_start[a + 1]]. A row holds a node,
    # its alias, and the probability of the node.
    alias_start: np.ndarray
    alias_table: np.ndarray


def build_proposal(ancestors: AncestorIndex) -> ProposalDistribution:
    start, node, length, _ = ancestors
    n, has_virtual_root = len(start) - 1, np.count_nonzero(np.diff(start) == 0) > 1
    descendant_counts = np.append(np.bincount(node, minlength=n), n * has_virtual_root)
    sizes, children = 1.0 + descendant_counts, np.bincount(node[length == 1], minlength=n)
    weights = sizes**_ANCESTOR_SIZE_POWER * np.append(children, 1) ** _CHILD_COUNT_POWER
    proposal = ProposalDistribution(
        target_weight=(sizes[:n] ** _TARGET_SIZE_POWER).astype(np.float32),
        ancestor_weight=((descendant_counts > 0) * weights).astype(np.float32),
        density=np.zeros(n + 1, np.float32),
        total_weight=np.zeros(n),
        alias_start=np.append(0, np.cumsum(descendant_counts)).astype(np.int32),
        alias_table=np.empty((max(int(descendant_counts.sum()), 1), 3), np.int32),
    )
    _fill_tables(ancestors, proposal)
    return proposal


@compile_kernel
def _fill_tables(ancestors: AncestorIndex, proposal: ProposalDistribution) -> None:
    target_weight, ancestor_weight, density, total_weight, alias_start, table = proposal
    n, next_row = len(target_weight), alias_start.copy()
    # List each node under its ancestors, as rows of (node, path length).
    for j in range(n):
        total_weight[j] = ancestor_weight[n]
        if ancestor_weight[n]:
            table[alias_start[n] + j, 0], table[alias_start[n] + j, 1] = j, 1
        for slot in range(ancestors.start[j], ancestors.start[j + 1]):
            a = ancestors.node[slot]
            total_weight[j] += ancestor_weight[a]
            table[next_row[a], 0], table[next_row[a], 1] = j, ancestors.length[slot]
            next_row[a] += 1
    # Convert each list to an alias table by Vose's method. Rows with less than the mean weight are
    # pushed at the start of `stacks`, and the others at its end.
    weights, stacks = np.empty(n), np.empty(n, np.int32)
    for a in range(n + 1):
        rows = table[alias_start[a] : alias_start[a + 1]]
        total, small_end, large_start = 0.0, 0, len(rows)
        for k in range(len(rows)):
            weights[k] = target_weight[rows[k, 0]] / (1.0 * rows[k, 1] * rows[k, 1])
            total += weights[k]
        density[a] = ancestor_weight[a] / max(total, 1e-30)
        for k in range(len(rows)):
            weights[k] *= len(rows) / total
            rows[k, 1], rows[k, 2] = rows[k, 0], ALIAS_SCALE
            if weights[k] < 1:
                stacks[small_end], small_end = k, small_end + 1
            else:
                stacks[large_start - 1], large_start = k, large_start - 1
        while small_end and large_start < len(rows):
            small, large = stacks[small_end - 1], stacks[large_start]
            rows[small, 1], rows[small, 2] = rows[large, 0], int(weights[small] * ALIAS_SCALE)
            weights[large] -= 1 - weights[small]
            if weights[large] < 1:
                stacks[small_end - 1], large_start = large, large_start + 1
            else:
                small_end -= 1
