"""The partition of an epoch's blocks into chunks, which threads process without locks.

A pair adds to the accumulator rows of both of its nodes. For a node outside the current chunk it
adds to a buffer row of that chunk instead, which is merged afterwards in a fixed order. The
partition depends only on the graph, so the thread count does not affect the result.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ggn.gaussians.backends.numba import simd
from ggn.gaussians.backends.numba.blocks import AncestorBlocks
from ggn.gaussians.backends.numba.pairs import NeighborList
from ggn.gaussians.backends.numba.simd import BLOCK, allocate_aligned, inline, kernel, subroutine

# The unit of work is one block paired with one row. A block's per-node algebra costs about 50.
_WORK_PER_BLOCK = 50
_MIN_WORK, _MAX_WORK = 4_000, 50_000
# With fewer, nodes with hundreds of ancestors would need a buffer row for most pairs.
_MIN_BLOCKS = 16
# The number of chunks that hold buffer rows at once. A larger graph takes several rounds.
CHUNKS_PER_ROUND = 24
_PREFETCH_DISTANCE = 6
_ROW_START, _ROW_END, _BUFFER_START, _BUFFER_END = range(4)  # the columns of `ranges`


class GradientAccumulator(NamedTuple):
    """With w = ∂loss/∂E, row 2i is Σ_j w[i,j]·v_j and row 2j + 1 is Σ_i w[i,j]·u_i."""

    table: np.ndarray  # the nodes' rows, which are zero between epochs, and then the buffer rows
    ranking_sums: np.ndarray  # at row 2i: Σ w·E over the ranking term of i's descendants
    destination: np.ndarray  # by buffer row: the row that it is merged into
    ranges: np.ndarray  # by chunk: the range of its nodes' rows, and that of its used buffer rows
    # The buffer rows of block b's members are buffer_rows[block_start[b]:block_start[b + 1]].
    block_start: np.ndarray
    buffer_rows: np.ndarray


def partition_blocks(blocks: AncestorBlocks, max_samples: np.ndarray) -> np.ndarray:
    """Return `bounds`: chunk c has the blocks bounds[c]:bounds[c + 1]."""
    work = np.append(0, np.cumsum(2 * np.diff(blocks.start) + max_samples + _WORK_PER_BLOCK))
    chunk_work = np.clip(work[-1] / CHUNKS_PER_ROUND, _MIN_WORK, _MAX_WORK)
    chunk_work = max(chunk_work, _MIN_BLOCKS * work[-1] / len(max_samples))
    count = max(2 * round(work[-1] / chunk_work / 2), 1)  # even, to balance two threads
    return np.unique(np.searchsorted(work, np.arange(count + 1) * work[-1] // count))


def allocate_accumulator(
    blocks: AncestorBlocks, bounds: np.ndarray, max_samples: np.ndarray, width: int
) -> GradientAccumulator:
    """Buffers are sized for the worst case. Pages that are never written take no memory."""
    rows, capacity = 2 * BLOCK * bounds, np.zeros(CHUNKS_PER_ROUND + 1, np.int64)
    buffer = np.arange(len(bounds) - 1) % CHUNKS_PER_ROUND
    for k, (start, end) in zip(buffer + 1, pairwise(bounds), strict=True):
        ancestor_count = len(np.unique(blocks.node[blocks.start[start] : blocks.start[end]]))
        neighbor_count = 2 * ancestor_count + max_samples[start:end].sum()
        capacity[k] = max(capacity[k], min(neighbor_count, rows[-1]) + 1)
    offsets = rows[-1] + np.cumsum(capacity)
    # One cache line per chunk, to avoid false sharing between threads.
    ranges = allocate_aligned(len(bounds) - 1, 16).view(np.int64)
    ranges[:, :4] = np.column_stack([rows[:-1], rows[1:], offsets[buffer], offsets[buffer]])
    destination, buffer_rows = np.zeros((2, offsets[-1]), np.uint32)
    table, ranking_sums = allocate_aligned(offsets[-1], width), np.zeros(offsets[-1])
    block_start = np.zeros(len(max_samples) + 2, np.int64)
    return GradientAccumulator(table, ranking_sums, destination, ranges, block_start, buffer_rows)


@inline
def begin_chunk(sums: GradientAccumulator, chunk: int, row_map: np.ndarray) -> None:
    """The thread's `row_map[row]` is 1 + the row that accumulates for `row`, or 0 if none does."""
    for row in range(sums.ranges[chunk, _ROW_START], sums.ranges[chunk, _ROW_END]):
        row_map[row] = row + 1
    sums.ranges[chunk, _BUFFER_END] = sums.ranges[chunk, _BUFFER_START]


@inline
def end_chunk(sums: GradientAccumulator, chunk: int, row_map: np.ndarray) -> None:
    for row in range(sums.ranges[chunk, _ROW_START], sums.ranges[chunk, _ROW_END]):
        row_map[row] = 0
    for row in range(sums.ranges[chunk, _BUFFER_START], sums.ranges[chunk, _BUFFER_END]):
        row_map[sums.destination[row]] = 0


@subroutine
def find_targets(
    sums: GradientAccumulator, chunk: int, neighbors: NeighborList, count: int, row_map: np.ndarray
) -> None:
    """Fill the first `count` of `neighbors.targets`, and clear any newly assigned buffer rows."""
    first_new = end = sums.ranges[chunk, _BUFFER_END]
    for s in range(count):
        # Branch-free, because `is_new` is unpredictable.
        row = neighbors.rows[s]
        is_new = row_map[row] == 0
        row_map[row] += is_new * (end + 1)
        neighbors.targets[s] = row_map[row] - 1
        sums.destination[np.uint64(end)] = row
        end += is_new
    width = sums.table.shape[1] // simd.LANES
    simd.fill(simd.view8(sums.table) + first_new * width, 0.0, (end - first_new) * width)
    for new_row in range(first_new, end):
        sums.ranking_sums[new_row] = 0
    sums.ranges[chunk, _BUFFER_END] = end


@kernel
def sort_buffer_rows(sums: GradientAccumulator) -> None:
    """Counting-sort the used buffer rows by destination block, and merge their `ranking_sums`."""
    start, destination = sums.block_start, sums.destination
    for k in range(len(start)):
        start[k] = 0
    for chunk in range(len(sums.ranges)):
        for row in range(sums.ranges[chunk, _BUFFER_START], sums.ranges[chunk, _BUFFER_END]):
            start[destination[row] // (2 * BLOCK) + 2] += 1
            sums.ranking_sums[destination[row]] += sums.ranking_sums[row]
    for k in range(1, len(start)):
        start[k] += start[k - 1]
    for chunk in range(len(sums.ranges)):
        for row in range(sums.ranges[chunk, _BUFFER_START], sums.ranges[chunk, _BUFFER_END]):
            block = destination[row] // (2 * BLOCK)
            sums.buffer_rows[start[block + 1]] = row
            start[block + 1] += 1


@inline
def merge_buffer_rows(sums: GradientAccumulator, block: int, width: int) -> None:
    table = simd.view8(sums.table)
    for s in range(sums.block_start[block], sums.block_start[block + 1]):
        next_row = sums.buffer_rows[s + _PREFETCH_DISTANCE]
        simd.prefetch_row(sums.table, next_row)
        simd.prefetch_row(sums.table, sums.destination[next_row])
        row = sums.buffer_rows[s]
        source, target = table + row * width, table + sums.destination[row] * width
        for k in range(width):
            target[k] += source[k]
