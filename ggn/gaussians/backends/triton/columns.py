"""Kernels for all nodes, which are the columns j of the energy matrix.

`stride` is not specialized, so that a thread holds several axes of one node instead of one axis of
several nodes. Sums over the axes then need few exchanges between threads.
"""

# Triton extends a tuple only by concatenation.
# ruff: noqa: RUF005
# mypy: disable-error-code="assignment"

import triton
import triton.language as tl
from triton.language import constexpr, tensor

from ggn.gaussians import schedule
from ggn.gaussians.backends.triton.algebra import (
    BATCH_SIZE,
    MIN_VARIANCE,
    clamp_variance,
    dot_columns,
    get_quadratic_index,
    invert_covariance,
    load_gaussian,
)

_BETA1, _BETA2 = map(constexpr, schedule.PAPER_BETAS)
_EPSILON = constexpr(schedule.ADAM_EPSILON)


@triton.jit(do_not_specialize=["stride"])
def initialize_columns(
    state: tensor,
    v: tensor,
    stride: tensor,
    DIM: constexpr,
    RANK: constexpr,
    VARIANCES: constexpr,
    PADDED_DIM: constexpr,
    LINEAR: constexpr,
    BLOCK: constexpr,
) -> None:
    nodes = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)[None, :]
    axis = tl.arange(0, PADDED_DIM)[:, None]
    mean, factor, diag = load_gaussian(state + nodes, stride, axis, DIM, RANK, VARIANCES)
    variance = clamp_variance(diag, axis, DIM, VARIANCES)
    _store_features(v + nodes, stride, axis, mean, factor, variance, DIM, RANK, LINEAR)


@triton.jit(do_not_specialize=["stride", "step_index"])
def update_columns(
    state: tensor,
    v: tensor,
    grad_v: tensor,
    grad_rows: tensor,
    positions: tensor,
    adam_steps: tensor,
    stride: tensor,
    step_index: tensor,
    DIM: constexpr,
    RANK: constexpr,
    VARIANCES: constexpr,
    PADDED_DIM: constexpr,
    LINEAR: constexpr,
    BLOCK: constexpr,
) -> None:
    """From `grad_v` and `grad_rows` to parameter gradients, Adam's step, and the next `v`."""
    nodes = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)[None, :]
    axis = tl.arange(0, PADDED_DIM)[:, None]
    mask, grad_v = axis < DIM, grad_v + nodes
    mean, factor, diag = load_gaussian(state + nodes, stride, axis, DIM, RANK, VARIANCES)
    variance = clamp_variance(diag, axis, DIM, VARIANCES)
    corrections, _ = invert_covariance(factor, variance)
    row = tl.load(positions + nodes) - step_index * BATCH_SIZE
    grad_row, is_row = grad_rows + axis * BATCH_SIZE + row, mask & (row >= 0) & (row < BATCH_SIZE)

    # Σ_{a ≥ b} g_ab x_a x_b has the gradient (g + diag g) x, and log|Σ| has Λ.
    grad_diagonal = tl.load(grad_v + get_quadratic_index(axis, axis, RANK) * stride, mask, 0.0)
    grad_log_det = -0.5 * tl.load(grad_v + stride * (LINEAR + DIM + 1))
    if RANK > 0:
        products = _multiply_triangle(grad_v, stride, axis, (mean,) + factor, DIM)
    else:
        products = (grad_diagonal * mean,)
    grad_mean = products[0] + grad_diagonal * mean + tl.load(grad_row, is_row, 0.0)
    grad_mean += tl.load(grad_v + (axis + LINEAR) * stride, mask, 0.0)
    grad_variance = grad_diagonal + grad_log_det / variance
    grad_variance += tl.load(grad_row + (RANK + 1) * DIM * BATCH_SIZE, is_row, 0.0)

    pointers, updated = state + axis * stride + nodes, ()
    step, moment_offset = adam_steps + 2 * step_index, stride * ((RANK + 1) * DIM + VARIANCES)
    for p in tl.static_range(RANK):
        grad_variance -= grad_log_det * corrections[p] * corrections[p]
        solved = factor[p] / variance
        for q in tl.static_range(RANK):
            solved -= dot_columns(corrections[q], factor[p]) * corrections[q]
        gradient = products[p + 1] + grad_diagonal * factor[p] + 2 * grad_log_det * solved
        gradient += tl.load(grad_row + (p + 1) * DIM * BATCH_SIZE, is_row, 0.0)
        target = pointers + stride * (p + 1) * DIM
        updated = updated + (_apply_adam(factor[p], gradient, target, mask, moment_offset, step),)
    if VARIANCES < DIM:
        grad_variance = tl.sum(tl.where(mask, grad_variance, 0.0), 0, keep_dims=True)
    grad_diag = tl.where(diag >= MIN_VARIANCE, grad_variance, 0.0)
    target = pointers + stride * (RANK + 1) * DIM
    diag = _apply_adam(diag, grad_diag, target, axis < VARIANCES, moment_offset, step)
    mean = _apply_adam(mean, grad_mean, pointers, mask, moment_offset, step)
    variance = clamp_variance(diag, axis, DIM, VARIANCES)
    _store_features(v + nodes, stride, axis, mean, updated, variance, DIM, RANK, LINEAR)


@triton.jit
def _multiply_triangle(
    triangle: tensor, stride: tensor, axis: tensor, vectors: tl.tuple, DIM: constexpr
) -> tl.tuple:
    """M x for each x of `vectors`, where `triangle` points to the symmetric M's features."""
    products = vectors
    for b in tl.range(DIM, loop_unroll_factor=10):
        column = tl.load(triangle + get_quadratic_index(axis, b, 1) * stride, axis < DIM, 0.0)
        updated = ()
        for p in tl.static_range(len(vectors)):
            entry = dot_columns(column, vectors[p])
            updated = updated + (tl.where(axis == b, entry, products[p]),)
        products = updated
    return products


@triton.jit
def _apply_adam(
    value: tensor,
    gradient: tensor,
    pointers: tensor,
    mask: tensor,
    moment_offset: tensor,
    step: tensor,
) -> tensor:
    """Store and return the new value. `step` points to the corrected rate, and 1/(1 − β₂ᵗ)."""
    first = tl.load(pointers + moment_offset, mask, 0.0) * _BETA1 + gradient * (1 - _BETA1)
    second = tl.load(pointers + 2 * moment_offset, mask, 0.0) * _BETA2
    second += gradient * gradient * (1 - _BETA2)
    change = tl.load(step) * first / (tl.sqrt(second * tl.load(step + 1)) + _EPSILON)
    value = tl.where(mask, value - change, 0.0)
    tl.store(pointers, value, mask)
    tl.store(pointers + moment_offset, first, mask)
    tl.store(pointers + 2 * moment_offset, second, mask)
    return value


@triton.jit
def _store_features(
    v: tensor,
    stride: tensor,
    axis: tensor,
    mean: tensor,
    factor: tl.tuple,
    variance: tensor,
    DIM: constexpr,
    RANK: constexpr,
    LINEAR: constexpr,
) -> None:
    if RANK > 0:
        vectors = (mean,) + factor
        for b in tl.range(DIM, loop_unroll_factor=10):
            column = tl.where(axis == b, variance, 0.0)
            for p in tl.static_range(RANK + 1):
                entry = tl.sum(tl.where(axis == b, vectors[p], 0.0), 0, keep_dims=True)
                column += vectors[p] * entry
            index = axis * (axis + 1) // 2 + b
            tl.store(v + index * stride, column, (axis >= b) & (axis < DIM))
    else:
        tl.store(v + axis * stride, variance + mean * mean, axis < DIM)
    _, log_det = invert_covariance(factor, variance)
    tl.store(v + (axis + LINEAR) * stride, mean, axis < DIM)
    tl.store(v + stride * (LINEAR + DIM + 1), -0.5 * log_det)
