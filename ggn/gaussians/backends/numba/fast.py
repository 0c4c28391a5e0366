"""The fast recipe in numba: the passes of an epoch, and their arrays.

An epoch computes the features, the scales of the descendants' ranking terms, the pairs' weighted
sums, and then each node's gradient and update. In each pass, threads claim chunks of blocks. A
chunk writes only its own rows, in a fixed order, so the result does not depend on the threads.
"""

from typing import NamedTuple

import numpy as np

from ggn.gaussians.backends.numba import chunks, loss, nodes, pairs, sampling, simd
from ggn.gaussians.backends.numba.backend import NumbaBackend, apply_nesterov_adam
from ggn.gaussians.backends.numba.blocks import AncestorBlocks, build_blocks
from ggn.gaussians.backends.numba.chunks import CHUNKS_PER_ROUND, GradientAccumulator
from ggn.gaussians.backends.numba.loss import LossCoefficients
from ggn.gaussians.backends.numba.nodes import FeatureLayout
from ggn.gaussians.backends.numba.pairs import U_SIDE, V_SIDE, NeighborList
from ggn.gaussians.backends.numba.sampling import BlockSampler, SampleBuffer
from ggn.gaussians.backends.numba.simd import BLOCK, LANES, inline, kernel, view8, view16
from ggn.gaussians.parameters import Parameters
from ggn.gaussians.schedule import AdamStep, FastSchedule, compute_sampling_phase
from ggn.gaussians.settings import TrainingSettings
from ggn.ontology.graph import Graph
from ggn.ontology.paths import build_ancestor_index

# With fewer, waking a thread takes about as long as its work.
_MIN_CHUNKS_PER_THREAD = 2
# Columns of `AncestorIndex.farthest`. A distance of 0 means that there is no such node.
_ANCESTOR_DISTANCE, _DESCENDANT, _DESCENDANT_DISTANCE = 1, 2, 3


class NodeTables(NamedTuple):
    features: np.ndarray  # row 2i is u_i, and row 2i + 1 is v_i
    farthest: np.ndarray  # `AncestorIndex.farthest`
    scales: np.ndarray  # (n, 2): the inverse energy and distance of the farthest descendant
    # Node j is the farthest descendant of dependents[dependent_start[j]:dependent_start[j + 1]].
    dependent_start: np.ndarray
    dependents: np.ndarray
    loss: np.ndarray  # by block


class BlockScratch(NamedTuple):
    """Thread-local memory."""

    vectors: np.ndarray
    samples: SampleBuffer
    up: NeighborList  # the v of a block's ancestors, and then of its negative samples
    down: NeighborList  # the u of its ancestors
    row_map: np.ndarray  # see `chunks.begin_chunk`


class FastNumbaBackend(NumbaBackend):
    def __init__(
        self, graph: Graph, settings: TrainingSettings, initial: Parameters, threads: int
    ) -> None:
        super().__init__(graph, settings, threads)
        self._schedule = FastSchedule.from_graph(graph, settings)
        ancestors = build_ancestor_index(graph, self._order)
        self._blocks = blocks = build_blocks(ancestors)
        self._sampler = sampling.build_sampler(ancestors, blocks)
        max_samples = sampling.count_samples(self._sampler, blocks, self._schedule.max_sample_count)
        layout, block_count = self._layout, len(max_samples)
        self._state = simd.allocate_aligned(3, block_count, layout.parameter_count, BLOCK)
        self._set_parameters(initial)

        self._bounds, width = chunks.partition_blocks(blocks, max_samples), layout.width * LANES
        self._sums = chunks.allocate_accumulator(blocks, self._bounds, max_samples, width)
        self._tables = _build_tables(ancestors.farthest, block_count, width)
        threads = max(min(threads, len(self._bounds) // _MIN_CHUNKS_PER_THREAD), 1)
        self._scratch = [_allocate_scratch(layout, blocks, max_samples) for _ in range(threads)]
        # An epoch without chunks compiles or loads the kernels, outside the timed epochs.
        self._run_passes(0, self._bounds[:1])

    def run_epoch(self, index: int) -> float:
        self._run_passes(index, self._bounds)
        return float(self._tables.loss.sum()) / len(self._order)

    def get_parameters(self) -> Parameters:
        # Every epoch recomputes the features, so their pages can be released for the result.
        features = simd.allocate_aligned(*self._tables.features.shape)
        self._tables = self._tables._replace(features=features)
        return super().get_parameters()

    def _run_passes(self, epoch: int, bounds: np.ndarray) -> None:
        layout, tables, sums = self._layout, self._tables, self._sums
        per_node = self._schedule.get_sample_count(epoch) * self._coefficients.has_entailment
        phase = compute_sampling_phase(self._settings.seed, epoch)
        pair_inputs = layout, self._coefficients, self._blocks, self._sampler, tables
        self._launch(_run_feature_pass, bounds, layout, self._state[0], tables)
        self._launch(_run_scale_pass, bounds, layout, tables, sums)
        for first in range(0, len(bounds) - 1 or 1, CHUNKS_PER_ROUND):
            if first:
                self._launch(_run_merge_pass, bounds, layout, sums)
            round_bounds = bounds[first : first + CHUNKS_PER_ROUND + 1]
            round_sums = sums._replace(ranges=sums.ranges[first : first + CHUNKS_PER_ROUND])
            self._launch(_run_pair_pass, round_bounds, *pair_inputs, round_sums, per_node, phase)
            chunks.sort_buffer_rows(round_sums)
        step = self._schedule.compute_adam_step(epoch)
        self._launch(_run_update_pass, bounds, layout, tables, sums, self._state, step)


def _build_tables(farthest: np.ndarray, block_count: int, width: int) -> NodeTables:
    n, non_leaves = len(farthest), np.flatnonzero(farthest[:, _DESCENDANT_DISTANCE])
    descendants = farthest[non_leaves, _DESCENDANT]
    start = np.append(0, np.cumsum(np.bincount(descendants, minlength=n)))
    dependents = non_leaves[np.argsort(descendants, kind="stable")]
    features = simd.allocate_aligned(2 * BLOCK * block_count, width)
    scales = simd.allocate_aligned(n, 2)
    return NodeTables(features, farthest, scales, start, dependents, np.zeros(block_count))


def _allocate_scratch(
    layout: FeatureLayout, blocks: AncestorBlocks, max_samples: np.ndarray
) -> BlockScratch:
    size = 4 * layout.width * LANES + layout.parameter_count + nodes.count_scratch_vectors(layout)
    ancestor_count, sample_count = np.diff(blocks.start).max(), max_samples.max()
    return BlockScratch(
        simd.allocate_aligned(size, BLOCK),
        sampling.allocate_samples(len(blocks.farthest), sample_count),
        pairs.allocate_neighbors(ancestor_count + sample_count),
        pairs.allocate_neighbors(ancestor_count),
        np.zeros(2 * BLOCK * len(max_samples), np.uint32),
    )


@kernel
def _run_feature_pass(
    counter: np.ndarray,
    bounds: np.ndarray,
    scratch: BlockScratch,
    layout: FeatureLayout,
    parameters: np.ndarray,
    tables: NodeTables,
) -> None:
    feature_count, u = layout.width * LANES, view16(scratch.vectors)
    while True:
        chunk = simd.fetch_increment(counter)
        if chunk >= len(bounds) - 1:
            return
        for block in range(bounds[chunk], bounds[chunk + 1]):
            theta = view16(parameters) + block * layout.parameter_count
            nodes.compute_features(layout, theta, u, u + feature_count, u + 2 * feature_count)
            nodes.to_rows(u, view16(tables.features) + 2 * block * feature_count, 2 * layout.width)


@inline
def _prefetch_farthest_pair(tables: NodeTables, i: int) -> None:
    if i < len(tables.farthest) and tables.farthest[i, _DESCENDANT_DISTANCE]:
        simd.prefetch_row(tables.features, 2 * i)
        simd.prefetch_row(tables.features, 2 * tables.farthest[i, _DESCENDANT] + 1)


@kernel
def _run_scale_pass(
    counter: np.ndarray,
    bounds: np.ndarray,
    scratch: BlockScratch,
    layout: FeatureLayout,
    tables: NodeTables,
    sums: GradientAccumulator,
) -> None:
    """Fill `tables.scales`, the inverse denominators of the descendants' ranking terms."""
    table, width, farthest = view8(tables.features), layout.width, tables.farthest
    while True:
        chunk = simd.fetch_increment(counter)
        if chunk >= len(bounds) - 1:
            return
        for i in range(bounds[chunk] * BLOCK, min(bounds[chunk + 1] * BLOCK, len(farthest))):
            _prefetch_farthest_pair(tables, i + BLOCK // 2)
            sums.ranking_sums[2 * i] = 0
            if farthest[i, _DESCENDANT_DISTANCE]:
                u, v = table + 2 * i * width, table + (2 * farthest[i, _DESCENDANT] + 1) * width
                tables.scales[i, 0] = loss.invert_energy(pairs.compute_energy(layout, u, v))
                tables.scales[i, 1] = 1 / farthest[i, _DESCENDANT_DISTANCE]


@inline
def _compute_ancestor_loss(
    coefficients: LossCoefficients,
    blocks: AncestorBlocks,
    block: int,
    tables: NodeTables,
    sums: GradientAccumulator,
    scratch: BlockScratch,
) -> float:
    """Overwrite the energies of `block` and its ancestors, in both directions, with ∂loss/∂E."""
    first, last = blocks.start[block], blocks.start[block + 1] - 1
    members = range(block * BLOCK, min((block + 1) * BLOCK, len(blocks.farthest)))
    up, down = view16(scratch.up.weights), view16(scratch.down.weights)
    # Two vectors of temporary memory, accessed by lane and as vectors.
    by_lane, vectors = scratch.up.cross_terms, view16(scratch.up.cross_terms)
    vectors[0] = vectors[1] = 1.0
    for i in members:
        lane = i % BLOCK
        by_lane[0, lane] = loss.invert_energy(scratch.up.weights[blocks.farthest[i], lane])
        by_lane[1, lane] = max(tables.farthest[i, _ANCESTOR_DISTANCE], 1)
    up_scales = vectors[0], 1.0 / vectors[1]
    total = ranking_sum = simd.broadcast(0.0, up)
    for s in range(last - first):
        ancestor, length = blocks.node[first + s], view16(blocks.length)[first + s]
        down_scales = tables.scales[ancestor, 0], tables.scales[ancestor, 1]
        term, up[s], down[s], up_ranking, down_ranking = loss.compute_ancestor_terms(
            up[s], down[s], length, up_scales, down_scales, coefficients
        )
        total, ranking_sum = total + term, ranking_sum + up_ranking
        sums.ranking_sums[scratch.down.targets[s]] += simd.sum_lanes(down_ranking)
    vectors[0] = ranking_sum * up_scales[0]
    for i in members:
        scratch.up.weights[blocks.farthest[i], i % BLOCK] -= by_lane[0, i % BLOCK]
    return simd.sum_lanes(total)


@inline
def _compute_sample_loss(
    coefficients: LossCoefficients, samples: SampleBuffer, count: int, energy: simd.View
) -> float:
    """Overwrite the `energy` of `count` negative samples with ∂loss/∂E."""
    total = simd.broadcast(0.0, energy)
    for k in range(count):
        weight = simd.unpack_bits(samples.unrelated_mask[k], energy) * samples.weight[k]
        term, derivative = loss.compute_repulsion_simd(simd.maximum(energy[k], 0.0), coefficients)
        total += weight * term
        energy[k] = 0.0 - weight * derivative
    return simd.sum_lanes(total)


@kernel
def _run_pair_pass(
    counter: np.ndarray,
    bounds: np.ndarray,
    scratch: BlockScratch,
    layout: FeatureLayout,
    coefficients: LossCoefficients,
    blocks: AncestorBlocks,
    sampler: BlockSampler,
    tables: NodeTables,
    sums: GradientAccumulator,
    samples_per_node: int,
    phase: float,
) -> None:
    """Pair each block with its ancestors and negative samples, and add to `sums` and the loss."""
    width, feature_count, table = layout.width, layout.width * LANES, view8(tables.features)
    _, samples, up, down, row_map = scratch
    u, sum_table = view16(scratch.vectors), view8(sums.table)
    v, sum_v, sum_u = u + feature_count, u + 2 * feature_count, u + 3 * feature_count
    while True:
        chunk = simd.fetch_increment(counter)
        if chunk >= len(bounds) - 1:
            return
        chunks.begin_chunk(sums, chunk, row_map)
        for block in range(bounds[chunk], bounds[chunk + 1]):
            first, rows = blocks.start[block], table + 2 * BLOCK * block * width
            ancestor_count = blocks.start[block + 1] - 1 - first
            for s in range(ancestor_count):
                down.rows[s] = 2 * blocks.node[first + s]
                up.rows[s] = down.rows[s] + 1
            # Sampling has three stages of cache misses. The work between them hides the latency.
            count = sampling.draw_samples(sampler, blocks, block, samples_per_node, phase, samples)
            nodes.to_lanes(view16(rows), u, 2 * width)
            pairs.compute_energies(layout, V_SIDE, v, table, down, ancestor_count)
            count = sampling.resolve_samples(sampler, count, samples)
            for k in range(count):
                up.rows[ancestor_count + k] = 2 * samples.node[k] + 1
            up_count = ancestor_count + count
            chunks.find_targets(sums, chunk, down, ancestor_count, row_map)
            chunks.find_targets(sums, chunk, up, up_count, row_map)
            sampling.compute_sample_weights(sampler, blocks, block, count, samples)
            pairs.compute_energies(layout, U_SIDE, u, table, up, up_count)

            total = _compute_ancestor_loss(coefficients, blocks, block, tables, sums, scratch)
            sample_energies = view16(up.weights) + ancestor_count
            total += _compute_sample_loss(coefficients, samples, count, sample_energies)
            tables.loss[block] = total

            simd.fill(sum_v, 0.0, 2 * feature_count)
            block_u, block_v = (u, rows, sum_v), (v, rows + width, sum_u)
            pairs.accumulate_pairs(layout, U_SIDE, block_u, table, sum_table, up, up_count)
            pairs.accumulate_pairs(layout, V_SIDE, block_v, table, sum_table, down, ancestor_count)
            nodes.to_rows(sum_v, u, 2 * width)
            target = view16(sum_table) + 2 * block * feature_count
            for f in range(2 * feature_count):
                simd.prefetch_vector(target + (2 * feature_count + f))
                target[f] += u[f]
        chunks.end_chunk(sums, chunk, row_map)


@kernel
def _run_merge_pass(
    counter: np.ndarray,
    bounds: np.ndarray,
    scratch: BlockScratch,
    layout: FeatureLayout,
    sums: GradientAccumulator,
) -> None:
    """Merge the buffer rows, so that the next round can reuse them."""
    while True:
        chunk = simd.fetch_increment(counter)
        if chunk >= len(bounds) - 1:
            return
        for block in range(bounds[chunk], bounds[chunk + 1]):
            chunks.merge_buffer_rows(sums, block, layout.width)


@inline
def _accumulate_denominators(
    layout: FeatureLayout, tables: NodeTables, sums: GradientAccumulator, i: int
) -> None:
    """Add the gradient through each farthest-descendant energy that node `i` takes part in."""
    table, width = view8(tables.features), layout.width
    u, sum_v = table + 2 * i * width, view8(sums.table) + 2 * i * width
    if tables.farthest[i, _DESCENDANT_DISTANCE]:
        v = table + (2 * tables.farthest[i, _DESCENDANT] + 1) * width
        weight = -sums.ranking_sums[2 * i] * tables.scales[i, 0]
        pairs.accumulate_pair(layout, U_SIDE, u, v, weight, sum_v)
    for k in range(tables.dependent_start[i], tables.dependent_start[i + 1]):
        ancestor = tables.dependents[k]
        weight = -sums.ranking_sums[2 * ancestor] * tables.scales[ancestor, 0]
        ancestor_u = table + 2 * ancestor * width
        pairs.accumulate_pair(layout, V_SIDE, u + width, ancestor_u, weight, sum_v + width)


@kernel
def _run_update_pass(
    counter: np.ndarray,
    bounds: np.ndarray,
    scratch: BlockScratch,
    layout: FeatureLayout,
    tables: NodeTables,
    sums: GradientAccumulator,
    state: np.ndarray,
    step: AdamStep,
) -> None:
    """Complete each node's sums, compute its gradient from them, and update its parameters."""
    feature_count, size, sum_v = layout.width * LANES, state.shape[2], view16(scratch.vectors)
    sum_u, grad, stride = sum_v + feature_count, sum_v + 2 * feature_count, state.shape[1] * size
    while True:
        chunk = simd.fetch_increment(counter)
        if chunk >= len(bounds) - 1:
            return
        for block in range(bounds[chunk], bounds[chunk + 1]):
            chunks.merge_buffer_rows(sums, block, layout.width)
            for i in range(block * BLOCK, min((block + 1) * BLOCK, len(tables.scales))):
                _prefetch_farthest_pair(tables, i + BLOCK)
                _accumulate_denominators(layout, tables, sums, i)
            rows = view16(sums.table) + 2 * block * feature_count
            nodes.to_lanes(rows, sum_v, 2 * layout.width)
            simd.fill(rows, 0.0, 2 * feature_count)
            theta = view16(state) + block * size
            nodes.compute_gradient(layout, theta, sum_v, sum_u, grad, grad + size)
            apply_nesterov_adam(layout, theta, grad, theta + stride, theta + 2 * stride, step)
