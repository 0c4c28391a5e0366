"""The paper's recipe in numba: batches of 128 nodes against all nodes, with default Adam.

A step has five stages: prepare the batch's rows; compute the energies of their related pairs;
compute those pairs' loss; update all nodes as columns (`tiles`); and update the rows. Waking a
thread takes a large fraction of a step, so the threads stay in one kernel for many steps.
"""

from typing import NamedTuple

import numpy as np

from ggn.gaussians.backends.numba import nodes, simd, tiles
from ggn.gaussians.backends.numba.backend import NumbaBackend, apply_adam, wait_until
from ggn.gaussians.backends.numba.loss import LossCoefficients, compute_related_loss
from ggn.gaussians.backends.numba.nodes import STRIDE, TILE, FeatureLayout
from ggn.gaussians.backends.numba.simd import LANES, WIDE, View, allocate_aligned, inline, view32
from ggn.gaussians.backends.numba.tiles import HALVES, MASKED_ENERGY, BatchBuffers, TileScratch
from ggn.gaussians.parameters import Parameters
from ggn.gaussians.schedule import AdamStep, compute_paper_steps, shuffle_nodes
from ggn.gaussians.settings import BATCH_SIZE, TrainingSettings
from ggn.ontology.graph import Graph
from ggn.ontology.paths import RelatedPairIndex, build_related_pair_index

# Each chunk's sums must be cleared and reduced, so there are only enough to balance the threads.
_TILES_PER_CHUNK, _MAX_CHUNKS = 8, 32
_BATCH_BLOCKS = BATCH_SIZE // WIDE
_NODES_PER_LAUNCH = 64 * BATCH_SIZE  # a running kernel cannot be interrupted


class StepQueue(NamedTuple):
    """The tasks of several steps. A task waits until all tasks of earlier stages are complete."""

    nodes: np.ndarray  # the batches, concatenated
    adam_steps: np.ndarray  # by step: the fields of an AdamStep
    stage_start: np.ndarray  # by stage: its first task, and then the tasks per step
    completed_count: np.ndarray  # an atomic counter
    loss: np.ndarray  # by step and task


class PaperNumbaBackend(NumbaBackend):
    """An epoch's loss sums each node's exact loss at the time of its batch."""

    loss_kind = "exact"

    def __init__(
        self, graph: Graph, settings: TrainingSettings, initial: Parameters, threads: int
    ) -> None:
        super().__init__(graph, settings, threads)
        self._related = build_related_pair_index(graph, self._order)
        layout, tile_count = self._layout, -(-len(graph) // TILE)
        # A block's parameters and moments are contiguous, as a tile needs all three.
        self._blocks = allocate_aligned(tile_count * STRIDE, 3, layout.parameter_count, WIDE)
        self._state = self._blocks.swapaxes(0, 1)
        chunk_count = min(max(2 * (tile_count // (2 * _TILES_PER_CHUNK)), 1), _MAX_CHUNKS)
        self._bounds = np.arange(chunk_count + 1) * tile_count // chunk_count
        self._batch = _allocate_batch(layout, self._related, tile_count, chunk_count)
        self._scratch = [tiles.allocate_scratch(layout) for _ in range(min(threads, chunk_count))]
        self._set_parameters(initial)
        # A launch without steps compiles or loads the kernel, outside the timed epochs.
        self._launch_steps(np.zeros(0, np.uint32), 0)

    def run_epoch(self, index: int) -> float:
        n, loss = len(self._order), 0.0
        shuffled = np.argsort(self._order)[shuffle_nodes(self._settings.seed, index, n)]
        for first in range(0, n, _NODES_PER_LAUNCH):
            batches = shuffled[first : first + _NODES_PER_LAUNCH].astype(np.uint32)
            loss += self._launch_steps(batches, index * -(-n // BATCH_SIZE) + first // BATCH_SIZE)
        return loss / n

    def _launch_steps(self, batches: np.ndarray, completed_steps: int) -> float:
        """Take a step for each `BATCH_SIZE` nodes of `batches`, and return their summed loss."""
        steps = np.reshape(compute_paper_steps(self._settings, batches, completed_steps), (-1, 5))
        chunks = len(self._bounds) - 1
        stage_start = np.cumsum([0, 1 + _BATCH_BLOCKS, *[chunks, _BATCH_BLOCKS] * 2])
        losses = np.zeros((len(steps), stage_start[-1]))
        queue = StepQueue(batches, steps, stage_start, np.zeros(1, np.int64), losses)
        model = self._layout, self._coefficients, self._related, self._blocks
        self._launch(_run_steps, self._bounds, *model, self._batch, queue)
        return float(losses.sum())


def _allocate_batch(
    layout: FeatureLayout, related: RelatedPairIndex, tile_count: int, chunk_count: int
) -> BatchBuffers:
    max_pairs = int(np.sort(np.diff(related.start))[-BATCH_SIZE:].sum()) + BATCH_SIZE
    row, column, slot = np.zeros((3, max_pairs), np.uint32)
    feature_count = layout.width * LANES
    return BatchBuffers(
        state=allocate_aligned(_BATCH_BLOCKS, 3, layout.parameter_count, WIDE),
        u=allocate_aligned(HALVES, feature_count, TILE),
        u_by_row=allocate_aligned(BATCH_SIZE, feature_count),
        start=np.zeros(tile_count * STRIDE + 2, np.int64),
        row=row,
        column=column,
        slot=slot,
        weight=np.zeros(len(related.node) + 1, np.float32),
        sum_v=allocate_aligned(chunk_count, HALVES, feature_count, TILE),
        sum_u=allocate_aligned(HALVES, feature_count, TILE),
    )


@inline
def _copy_node(source: np.ndarray, i: int, target: np.ndarray, j: int) -> None:
    for part in range(3):
        for k in range(source.shape[2]):
            target[j // WIDE, part, k, j % WIDE] = source[i // WIDE, part, k, i % WIDE]


@inline
def _locate_block(layout: FeatureLayout, block: int) -> int:
    """Return the first vector of the batch's `block` in an array shaped like `BatchBuffers.u`."""
    return block // STRIDE * layout.width * LANES * STRIDE + block % STRIDE


@inline
def _sort_pairs(related: RelatedPairIndex, batch: BatchBuffers, rows: np.ndarray) -> None:
    """Counting-sort the pairs of the nodes `rows` by column block, into `batch`."""
    start = batch.start
    for k in range(len(start)):
        start[k] = 0
    for i in rows:
        start[i // WIDE + 2] += 1
        for slot in range(related.start[i], related.start[i + 1]):
            start[related.node[slot] // WIDE + 2] += 1
    for k in range(1, len(start)):
        start[k] += start[k - 1]
    for row in range(len(rows)):
        i = np.int64(rows[row])
        for slot in range(related.start[i], related.start[i + 1] + 1):
            is_self = slot == related.start[i + 1]
            j = i if is_self else related.node[slot]
            s = start[j // WIDE + 1]
            start[j // WIDE + 1] += 1
            batch.row[s], batch.column[s] = row, j
            batch.slot[s] = len(related.node) if is_self else slot


@inline
def _compute_dots(u: np.ndarray, row: int, offset: int, v: View, length: int) -> View:
    """Multiply `length` features of u[row], from `offset` on, with the block of columns `v`."""
    a = b = c = d = simd.broadcast(0.0, v)
    for k in range(0, length, 4):  # may read the zero padding of u
        a += u[row, offset + k] * v[k * STRIDE]
        b += u[row, offset + k + 1] * v[(k + 1) * STRIDE]
        c += u[row, offset + k + 2] * v[(k + 2) * STRIDE]
        d += u[row, offset + k + 3] * v[(k + 3) * STRIDE]
    return (a + b) + (c + d)


@inline
def _prepare_rows(
    layout: FeatureLayout,
    batch: BatchBuffers,
    scratch: TileScratch,
    state: np.ndarray,
    rows: np.ndarray,
    block: int,
) -> None:
    """Save the state of one `block` of the batch, and compute its u. Mask a short batch's rest."""
    feature_count, size = layout.width * LANES, layout.parameter_count
    for i in range(block * WIDE, (block + 1) * WIDE):
        _copy_node(state, np.int64(rows[min(i, len(rows) - 1)]), batch.state, i)
    u = view32(scratch.vectors)
    theta = u + 2 * feature_count
    nodes.clamp_variances(layout, view32(batch.state) + 3 * block * size, theta)
    nodes.compute_features(layout, theta, u, u + feature_count, theta + size)
    for f in range(feature_count):
        view32(batch.u)[_locate_block(layout, block) + f * STRIDE] = u[f]
        for lane in range(WIDE):
            batch.u_by_row[block * WIDE + lane, f] = scratch.vectors[f, lane]
    for i in range(max(len(rows), block * WIDE), (block + 1) * WIDE):
        batch.u[i // TILE, layout.linear + layout.dim, i % TILE] = MASKED_ENERGY


@inline
def _compute_related_energies(
    layout: FeatureLayout, batch: BatchBuffers, scratch: TileScratch, state: np.ndarray, block: int
) -> None:
    """A ranking term couples a row's pairs, so all are computed before any column is updated."""
    d, size = layout.dim, layout.parameter_count
    v, saved, energy = view32(scratch.features), view32(scratch.saved), view32(scratch.vectors)
    next_block = batch.column[min(batch.start[block + 1], len(batch.column) - 1)] // WIDE
    for k in range(size):
        simd.prefetch_vector(view32(state) + 3 * next_block * size + k)
    nodes.compute_column_features(layout, view32(state) + 3 * block * size, v, saved)
    row = -1
    for s in range(batch.start[block], batch.start[block + 1]):
        # Relatives are close in memory, so one vector of energies often serves several pairs.
        if batch.row[s] != row:
            row = batch.row[s]
            energy[0] = _compute_dots(batch.u_by_row, row, 0, v, layout.linear + d + 2)
            for k in range(nodes.count_cross_terms(layout)):
                A, Q = nodes.locate_cross_term(layout, k)
                cross = _compute_dots(batch.u_by_row, row, A, v + Q * STRIDE, d)
                energy[0] -= 0.5 * cross * cross
        if batch.slot[s] < len(batch.weight) - 1:
            batch.weight[batch.slot[s]] = scratch.vectors[0, batch.column[s] % WIDE]


@inline
def _update_rows(
    layout: FeatureLayout,
    batch: BatchBuffers,
    scratch: TileScratch,
    state: np.ndarray,
    rows: np.ndarray,
    block: int,
    step: AdamStep,
) -> None:
    """Update one `block` of the batch from its saved state, as both rows and columns."""
    feature_count, size = layout.width * LANES, layout.parameter_count
    sum_v = view32(scratch.vectors)
    sum_u, theta = sum_v + feature_count, sum_v + 2 * feature_count
    for f in range(feature_count):
        index = _locate_block(layout, block) + f * STRIDE
        sum_u[f], sum_v[f] = view32(batch.sum_u)[index], 0.0
        for chunk in range(len(batch.sum_v)):
            sum_v[f] += view32(batch.sum_v)[chunk * HALVES * feature_count * STRIDE + index]
    block_state, grad = view32(batch.state) + 3 * block * size, theta + size
    nodes.clamp_variances(layout, block_state, theta)
    nodes.compute_gradient(layout, theta, sum_v, sum_u, grad, grad + size)
    apply_adam(layout, block_state, grad, 1 / len(rows), step)
    for i in range(block * WIDE, min((block + 1) * WIDE, len(rows))):
        _copy_node(batch.state, i, state, np.int64(rows[i]))


@simd.kernel
def _run_steps(
    counter: np.ndarray,
    bounds: np.ndarray,
    scratch: TileScratch,
    layout: FeatureLayout,
    coefficients: LossCoefficients,
    related: RelatedPairIndex,
    state: np.ndarray,
    batch: BatchBuffers,
    queue: StepQueue,
) -> None:
    stage_start, tasks_per_step, n = queue.stage_start, queue.stage_start[-1], len(related.split)
    while True:
        step_index, task = divmod(simd.fetch_increment(counter), tasks_per_step)
        if step_index >= len(queue.adam_steps):
            return
        stage = 0
        while task >= stage_start[stage + 1]:
            stage += 1
        wait_until(queue.completed_count, step_index * tasks_per_step + stage_start[stage])
        part, fields, loss = task - stage_start[stage], queue.adam_steps[step_index], 0.0
        step = AdamStep(fields[0], fields[1], fields[2], fields[3], fields[4])
        rows = queue.nodes[step_index * BATCH_SIZE : (step_index + 1) * BATCH_SIZE]
        if task == 0:
            _sort_pairs(related, batch, rows)
        elif stage == 0:
            _prepare_rows(layout, batch, scratch, state, rows, part - 1)
        elif stage == 1:
            for block in range(bounds[part] * STRIDE, bounds[part + 1] * STRIDE):
                if batch.start[block] < batch.start[block + 1]:
                    _compute_related_energies(layout, batch, scratch, state, block)
        elif stage == 2:
            for i in rows[part * WIDE : (part + 1) * WIDE]:
                loss += compute_related_loss(related, np.int64(i), batch.weight, coefficients)
        elif stage == 3:
            loss = tiles.update_columns(
                layout, coefficients, batch, scratch, state, bounds, part, n, 1 / len(rows), step
            )
        else:
            _update_rows(layout, batch, scratch, state, rows, part, step)
        queue.loss[step_index, task] = loss
        simd.fetch_increment(queue.completed_count)
