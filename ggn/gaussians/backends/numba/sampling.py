"""Negative sampling for a block of nodes, from the distribution in `gaussians.proposal`.

A block's members use the same samples, as one vector holds a sample's energies with all of them.
Each ancestor is selected at least as often as any one member would select it. A sample's weight is
its count divided by its expected count, so the estimate of the repulsion is unbiased.
"""

from typing import NamedTuple

import numpy as np

from ggn.gaussians.backends.numba.blocks import AncestorBlocks
from ggn.gaussians.backends.numba.simd import BLOCK, allocate_aligned, inline, prefetch
from ggn.gaussians.proposal import ALIAS_SCALE, ProposalDistribution, build_proposal
from ggn.ontology.paths import AncestorIndex

# The members' rates of selecting an ancestor are combined by this p-norm (benchmarks/steps.py).
# At 1 a block draws as many samples as its members would separately, and at infinity the fewest.
NORM = 4.0
# The phase offset between consecutive blocks. It is irrational, so that they cover [0, 1) evenly.
_BLOCK_PHASE_STEP = 0.7548776662466927
_PREFETCH_DISTANCE = 5
_ALL_MEMBERS = 2**BLOCK - 1


class BlockSampler(NamedTuple):
    ancestors: AncestorIndex
    proposal: ProposalDistribution
    rate: np.ndarray  # by block entry: its samples per unit of ancestor weight and sample per node
    length_weight: np.ndarray  # by path length: its inverse square


def build_sampler(ancestors: AncestorIndex, blocks: AncestorBlocks) -> BlockSampler:
    proposal, member_rates = build_proposal(ancestors), np.zeros((len(blocks.start) - 1, BLOCK))
    totals = proposal.total_weight
    np.power(totals, -NORM, member_rates.ravel()[: len(totals)], where=totals > 0)
    rate, entry_counts = np.zeros(len(blocks.node)), np.diff(blocks.start)
    for lane in range(BLOCK):
        rate += np.repeat(member_rates[:, lane], entry_counts) * (blocks.member_mask >> lane & 1)
    rate[blocks.start[1:] - 1] = member_rates.sum(1)
    lengths = np.arange(int(ancestors.length.max(initial=0)) + 1, dtype=np.float32).clip(min=1)
    return BlockSampler(ancestors, proposal, (rate ** (1 / NORM)).astype(np.float32), lengths**-2)


def count_samples(sampler: BlockSampler, blocks: AncestorBlocks, per_node: int) -> np.ndarray:
    """Return an upper bound on the number of samples of each block."""
    intervals = sampler.rate.astype(float) * sampler.proposal.ancestor_weight[blocks.node]
    return (per_node * np.add.reduceat(intervals, blocks.start[:-1])).astype(np.int64) + 2


class SampleBuffer(NamedTuple):
    """Thread-local state of the current block."""

    # By sample.
    node: np.ndarray  # a row of the alias table, until `resolve_samples` replaces it
    uniform: np.ndarray  # in [0, ALIAS_SCALE), selects one of that row's two nodes
    unrelated_mask: np.ndarray  # one bit for each member
    weight: np.ndarray
    # By node, and zero between blocks.
    density: np.ndarray
    member_mask: np.ndarray
    hit_count: np.ndarray


def allocate_samples(n: int, capacity: int) -> SampleBuffer:
    """The arrays are aligned to avoid false sharing between threads."""
    sizes = capacity + _PREFETCH_DISTANCE, capacity, capacity, n + 1, n
    node, uniform, unrelated, members, hits = (allocate_aligned(k).view(np.uint32) for k in sizes)
    weight, density = allocate_aligned(capacity), allocate_aligned(n + 1)
    return SampleBuffer(node, uniform, unrelated, weight, density, members, hits)


@inline
def draw_samples(
    sampler: BlockSampler,
    blocks: AncestorBlocks,
    block: int,
    per_node: int,
    phase: float,
    samples: SampleBuffer,
) -> int:
    """Select rows of the alias table for `resolve_samples`, and return their count.

    This is systematic sampling, so duplicates are rare: each ancestor has an interval of the real
    line, divided evenly among its alias rows, and the sample points have unit spacing.
    """
    proposal, point, count = sampler.proposal, block * _BLOCK_PHASE_STEP + phase, 0
    point -= int(point)
    for entry in range(np.uint64(blocks.start[block]), np.uint64(blocks.start[block + 1])):
        ancestor, rate = blocks.node[entry], per_node * np.float64(sampler.rate[entry])
        samples.density[ancestor] = rate * proposal.density[ancestor]
        samples.member_mask[ancestor] = blocks.member_mask[entry]
        prefetch(blocks.length, entry * np.uint64(BLOCK))
        interval, first = rate * proposal.ancestor_weight[ancestor], proposal.alias_start[ancestor]
        row_count = proposal.alias_start[ancestor + 1] - first
        while point < interval:
            position = point / interval * row_count
            row = min(int(position), row_count - 1)
            samples.node[count] = first + row
            samples.uniform[count] = int((position - row) * ALIAS_SCALE)
            prefetch(proposal.alias_table, 3 * (first + row) + 1)
            point, count = point + 1, count + 1
        point -= interval
    return count


@inline
def resolve_samples(sampler: BlockSampler, count: int, samples: SampleBuffer) -> int:
    """Replace alias rows by distinct nodes, without common ancestors. Return the new count."""
    table, distinct_count = sampler.proposal.alias_table, 0
    for k in range(count):
        row = samples.node[k]
        j = np.uint32(table[row, np.uint32(samples.uniform[k] >= table[row, 2])])
        is_candidate = samples.member_mask[j] != _ALL_MEMBERS
        samples.node[np.uint64(distinct_count)] = j
        distinct_count += is_candidate & (samples.hit_count[j] == 0)
        samples.hit_count[j] += is_candidate
        prefetch(sampler.ancestors.start, j)
        prefetch(sampler.proposal.target_weight, j)
    for k in range(_PREFETCH_DISTANCE):  # `compute_sample_weights` reads this far past the end
        samples.node[distinct_count + k] = 0
        prefetch(sampler.ancestors.node, sampler.ancestors.start[samples.node[k]])
    return distinct_count


@inline
def compute_sample_weights(
    sampler: BlockSampler, blocks: AncestorBlocks, block: int, count: int, samples: SampleBuffer
) -> None:
    """Fill `samples.weight` and `samples.unrelated_mask`, and clear the arrays by node."""
    start, node, length, _ = sampler.ancestors
    n, first_member = len(samples.hit_count), block * BLOCK
    members = (1 << min(n - first_member, BLOCK)) - 1
    for k in range(count):
        next_node = samples.node[k + _PREFETCH_DISTANCE]
        prefetch(node, start[next_node])
        prefetch(node, start[next_node + 1] - 1)
        prefetch(length, start[next_node])
        prefetch(length, start[next_node + 1] - 1)
        j, density = samples.node[k], samples.density[n]
        related = samples.member_mask[j] | _get_lane_bit(j - first_member)
        for slot in range(np.uint64(start[j]), np.uint64(start[j + 1])):
            ancestor = np.uint32(node[slot])
            density += samples.density[ancestor] * sampler.length_weight[length[slot]]
            related |= _get_lane_bit(ancestor - first_member)
        samples.unrelated_mask[k] = members & ~related
        expected_count = density * sampler.proposal.target_weight[j]
        samples.weight[k] = np.float32(samples.hit_count[j]) / expected_count
        samples.hit_count[j] = 0
    for entry in range(np.uint64(blocks.start[block]), np.uint64(blocks.start[block + 1])):
        samples.density[blocks.node[entry]] = samples.member_mask[blocks.node[entry]] = 0


@inline
def _get_lane_bit(lane: int) -> np.int64:
    """A `lane` outside [0, BLOCK) maps to bit BLOCK, which no member has."""
    return 1 << np.int64(min(np.uint64(lane), np.uint64(BLOCK)))
