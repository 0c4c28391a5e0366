"""Kernels for the nodes of a batch, which are the rows i of the energy matrix.

Each row has two sides, ancestors (0) and descendants (1). The ranking error of a relative at path
length S is `scale · E − offset − slope · S`, with coefficients by row and side. The paper's
objective divides `scale` by the energy of the side's farthest relative, its denominator node.
`PaperTritonBackend` has the shapes of the arguments.
"""

import triton
import triton.language as tl
from triton.language import constexpr, tensor

from ggn.embeddings import options
from ggn.gaussians.backends.triton.algebra import (
    BATCH_SIZE,
    clamp_variance,
    compute_precision,
    get_quadratic_index,
    load_gaussian,
    multiply_vector,
)

_RATIO_EPSILON = constexpr(options.RATIO_EPSILON)
_SCATTER_WIDTH, _SUM_WIDTH = constexpr(512), constexpr(128)


@triton.jit
def prepare_rows(
    batch: tensor,
    state: tensor,
    v: tensor,
    node_coefficients: tensor,
    node_denominators: tensor,
    relative_starts: tensor,
    relative_nodes: tensor,
    relative_lengths: tensor,
    u: tensor,
    coefficients: tensor,
    denominators: tensor,
    lengths: tensor,
    stride: tensor,
    DIM: constexpr,
    RANK: constexpr,
    VARIANCES: constexpr,
    PADDED_DIM: constexpr,
    LINEAR: constexpr,
    WIDTH: constexpr,
) -> None:
    """Part 0 of a row writes its `u`, `coefficients` and `denominators`; the others `lengths`."""
    row, part = tl.program_id(0), tl.program_id(1)
    node = tl.load(batch + row)
    if part == 0:
        axis = tl.arange(0, PADDED_DIM)[:, None]
        mean, factor, diag = load_gaussian(state + node, stride, axis, DIM, RANK, VARIANCES)
        variance = clamp_variance(diag, axis, DIM, VARIANCES)
        precision, log_det = compute_precision(factor, variance, axis)
        is_diagonal = axis == tl.trans(axis)
        is_stored = (axis < DIM) & (axis >= tl.trans(axis) if RANK > 0 else is_diagonal)
        index = get_quadratic_index(axis, tl.trans(axis), RANK)
        quadratic = tl.where(is_diagonal, 0.5 * precision, precision)
        linear = -multiply_vector(precision, mean)
        constant = (log_det - tl.sum(linear * mean) - DIM) * 0.5
        tl.store(u + row * WIDTH + index, quadratic, is_stored)
        tl.store(u + row * WIDTH + LINEAR + axis, linear, axis < DIM)
        tl.store(u + row * WIDTH + LINEAR + DIM, constant)
        for side in tl.static_range(2):
            other = tl.load(node_denominators + 2 * node + side)
            column = v + tl.maximum(other, 0)
            energy = constant + tl.load(column + stride * (LINEAR + DIM + 1))
            energy += tl.sum(quadratic * tl.load(column + index * stride, is_stored, 0.0))
            energy += tl.sum(linear * tl.load(column + (axis + LINEAR) * stride, axis < DIM, 0.0))
            divisor = tl.where(other >= 0, tl.maximum(energy, 0.0) + _RATIO_EPSILON, 1.0)
            source = node_coefficients + 6 * node + 3 * side
            target = coefficients + row + 3 * side * BATCH_SIZE
            tl.store(target, tl.load(source) / divisor)
            tl.store(target + BATCH_SIZE, tl.load(source + 1))
            tl.store(target + 2 * BATCH_SIZE, tl.load(source + 2))
            tl.store(denominators + row + side * BATCH_SIZE, other)
    else:
        first = tl.load(relative_starts + node) + (part - 1) * _SCATTER_WIDTH
        stop = tl.load(relative_starts + node + 1)
        for start in range(first, stop, (tl.num_programs(1) - 1) * _SCATTER_WIDTH):
            slots = start + tl.arange(0, _SCATTER_WIDTH)
            columns = tl.load(relative_nodes + slots, slots < stop, 0)
            values = tl.load(relative_lengths + slots, slots < stop, 0)
            tl.store(lengths + row * stride + columns, values, slots < stop)


@triton.jit(do_not_specialize=["tile_count", "row_count"])
def sum_tiles(
    batch: tensor,
    v: tensor,
    coefficients: tensor,
    denominators: tensor,
    tile_grad_u: tensor,
    tile_sums: tensor,
    grad_u: tensor,
    grad_denominators: tensor,
    node_losses: tensor,
    stride: tensor,
    tile_count: tensor,
    row_count: tensor,
    WIDTH: constexpr,
    CHUNK: constexpr,
) -> None:
    """Sum a row's results over the tiles, and add the gradient through its denominators."""
    row, chunk = tl.program_id(0), tl.program_id(1)
    features, kinds = chunk * CHUNK + tl.arange(0, CHUNK), tl.arange(0, 4)
    gradient, sums = tl.zeros((CHUNK,), tl.float32), tl.zeros((4,), tl.float32)
    for start in range(0, tile_count, 2 * _SUM_WIDTH):
        tiles = start + tl.arange(0, 2 * _SUM_WIDTH)[:, None]
        source, mask = row * tile_count + tiles, tiles < tile_count
        gradient += tl.sum(tl.load(tile_grad_u + source * WIDTH + features[None, :], mask, 0.0), 0)
        sums += tl.sum(tl.load(tile_sums + source * 4 + kinds[None, :], mask, 0.0), 0)
    for side in tl.static_range(2):
        other = tl.load(denominators + row + side * BATCH_SIZE)
        scale = tl.load(coefficients + row + 3 * side * BATCH_SIZE)
        weight = -2 * scale * tl.sum(tl.where(kinds == side, sums, 0.0)) / row_count
        if other >= 0:
            gradient += weight * tl.load(v + features * stride + other)
        tl.store(grad_denominators + row + side * BATCH_SIZE, weight, chunk == 0)
    tl.store(grad_u + row * WIDTH + features, gradient)
    loss = tl.sum(tl.where(kinds == 2, sums, 0.0))
    tl.store(node_losses + tl.load(batch + row), loss, chunk == 0)


@triton.jit(do_not_specialize=["row_count"])
def backpropagate_rows(
    batch: tensor,
    state: tensor,
    u: tensor,
    grad_u: tensor,
    denominators: tensor,
    grad_denominators: tensor,
    grad_v: tensor,
    grad_rows: tensor,
    stride: tensor,
    row_count: tensor,
    DIM: constexpr,
    RANK: constexpr,
    VARIANCES: constexpr,
    PADDED_DIM: constexpr,
    LINEAR: constexpr,
    WIDTH: constexpr,
) -> None:
    """Parts 0 and 1 add the denominators' gradients to `grad_v`; part 2 writes `grad_rows`."""
    row, part = tl.program_id(0), tl.program_id(1)
    if part < 2:
        slot = part * BATCH_SIZE + row
        _add_denominator(slot, u, denominators, grad_denominators, grad_v, stride, row_count, WIDTH)
    else:
        axis, node = tl.arange(0, PADDED_DIM)[:, None], tl.load(batch + row)
        mean, factor, diag = load_gaussian(state + node, stride, axis, DIM, RANK, VARIANCES)
        precision, _ = compute_precision(factor, clamp_variance(diag, axis, DIM, VARIANCES), axis)

        # grad_u is Σ_j w v_j, so it holds the weighted moments of the columns j.
        is_diagonal, sums = axis == tl.trans(axis), grad_u + row * WIDTH
        is_stored = (axis < DIM) & (tl.trans(axis) < DIM if RANK > 0 else is_diagonal)
        second = tl.load(sums + get_quadratic_index(axis, tl.trans(axis), RANK), is_stored, 0.0)
        first = tl.load(sums + LINEAR + axis, axis < DIM, 0.0)
        weight_sum = tl.load(sums + LINEAR + DIM)
        residual = weight_sum * mean - first
        centered = second + residual * tl.trans(mean) - mean * tl.trans(first)
        product = tl.dot(precision, centered, input_precision="ieee")
        product = tl.dot(product, precision, input_precision="ieee")
        grad_covariance = 0.5 * (weight_sum * precision - product)

        target = grad_rows + axis * BATCH_SIZE + row
        tl.store(target, multiply_vector(precision, residual), axis < DIM)
        for p in tl.static_range(RANK):
            grad_factor = 2 * multiply_vector(grad_covariance, factor[p])
            tl.store(target + (p + 1) * DIM * BATCH_SIZE, grad_factor, axis < DIM)
        grad_variance = tl.sum(tl.where(is_diagonal, grad_covariance, 0.0), 1, keep_dims=True)
        tl.store(target + (RANK + 1) * DIM * BATCH_SIZE, grad_variance, axis < DIM)


@triton.jit
def _add_denominator(
    slot: tensor,
    u: tensor,
    denominators: tensor,
    grad_denominators: tensor,
    grad_v: tensor,
    stride: tensor,
    row_count: tensor,
    WIDTH: constexpr,
) -> None:
    """Only the first slot of a denominator node adds, for all its slots, so the order is fixed."""
    node, rows = tl.load(denominators + slot), tl.arange(0, BATCH_SIZE)
    slots = rows[:, None] + tl.arange(0, 2)[None, :] * BATCH_SIZE
    is_shared = (tl.load(denominators + slots) == node) & (rows[:, None] < row_count)
    if (node >= 0) & (tl.min(tl.where(is_shared, slots, slot)) == slot):
        weights = tl.sum(tl.load(grad_denominators + slots, is_shared, 0.0), 1, keep_dims=True)
        for start in range(0, WIDTH, _SUM_WIDTH):
            features = start + tl.arange(0, _SUM_WIDTH)
            mask = (features[None, :] < WIDTH) & (weights != 0)
            values = tl.load(u + rows[:, None] * WIDTH + features[None, :], mask, 0.0)
            target = grad_v + features * stride + node
            tl.atomic_add(target, tl.sum(weights * values, 0), features < WIDTH, sem="relaxed")
