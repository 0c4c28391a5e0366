"""The kernel for a batch against all nodes. No energy is written to memory."""

import triton
import triton.language as tl
from triton.language import constexpr, tensor

from ggn.gaussians import objectives
from ggn.gaussians.backends.triton.algebra import BATCH_SIZE

_THRESHOLD = constexpr(objectives.MARGIN_THRESHOLD)


@triton.jit(do_not_specialize=["node_count", "row_count"])
def accumulate_pairs(
    batch: tensor,
    u: tensor,
    v: tensor,
    coefficients: tensor,
    lengths: tensor,
    grad_v: tensor,
    tile_grad_u: tensor,
    tile_sums: tensor,
    entailment_weight: tensor,
    stride: tensor,
    node_count: tensor,
    row_count: tensor,
    IS_MARGIN: constexpr,
    WIDTH: constexpr,
    CHUNK: constexpr,
    TILE: constexpr,
    ENERGY_PRECISION: constexpr,
    GRADIENT_PRECISION: constexpr,
) -> None:
    """For `TILE` columns: the loss, and its gradients by u and v. Clears `lengths` after use."""
    rows, tile = tl.arange(0, BATCH_SIZE)[:, None], tl.program_id(0)
    columns, chunk = tile * TILE + tl.arange(0, TILE)[None, :], tl.arange(0, CHUNK)
    u_offsets, v_offsets = rows * WIDTH + chunk[None, :], chunk[:, None] * stride + columns
    energy = tl.zeros((BATCH_SIZE, TILE), tl.float32)
    for start in range(0, WIDTH, CHUNK):
        u_chunk, v_chunk = tl.load(u + start + u_offsets), tl.load(v + start * stride + v_offsets)
        energy = tl.dot(u_chunk, v_chunk, energy, input_precision=ENERGY_PRECISION)
    energy = tl.maximum(energy, 0.0, propagate_nan=tl.PropagateNan.ALL)

    length = tl.load(lengths + rows * stride + columns)
    tl.debug_barrier()  # another thread may clear what this one loads
    tl.store(lengths + rows * stride + columns, tl.zeros_like(length))
    # Depending on `energy` moves `length` to its register layout once, instead of each mask.
    length = tl.where(energy >= 0, length.to(tl.float32), 0.0)
    is_pair = (rows < row_count) & (columns < node_count) & (columns != tl.load(batch + rows))
    term, gradient = _compute_entailment(energy, length, IS_MARGIN)
    scale = _select_coefficient(coefficients + rows, length)
    offset = _select_coefficient(coefficients + BATCH_SIZE + rows, length)
    target = offset + tl.abs(length) * _select_coefficient(
        coefficients + 2 * BATCH_SIZE + rows, length
    )
    error = tl.where(length != 0, scale * energy - target, 0.0)
    loss = tl.where(is_pair, entailment_weight * term + error * error, 0.0)
    weight = tl.where(is_pair, entailment_weight * gradient + 2 * error * scale, 0.0)
    weight *= 1.0 / row_count

    output_rows = rows * tl.num_programs(0) + tile
    sums, through_scale = tile_sums + 4 * output_rows, error * scale * energy
    tl.store(sums, tl.sum(tl.where(length > 0, through_scale, 0.0), 1, keep_dims=True))
    tl.store(sums + 1, tl.sum(tl.where(length < 0, through_scale, 0.0), 1, keep_dims=True))
    tl.store(sums + 2, tl.sum(loss, 1, keep_dims=True))
    for start in range(0, WIDTH, CHUNK):
        v_chunk = tl.load(v + start * stride + v_offsets)
        by_row = tl.dot(weight, tl.trans(v_chunk), input_precision=GRADIENT_PRECISION)
        tl.store(tile_grad_u + output_rows * WIDTH + start + chunk[None, :], by_row)
    for start in range(0, WIDTH, CHUNK):
        u_chunk = tl.load(u + start + u_offsets)
        by_column = tl.dot(tl.trans(weight), u_chunk, input_precision=GRADIENT_PRECISION)
        tl.store(grad_v + start * stride + v_offsets, tl.trans(by_column))


@triton.jit
def _select_coefficient(pointers: tensor, length: tensor) -> tensor:
    return tl.where(length > 0, tl.load(pointers), tl.load(pointers + 3 * BATCH_SIZE))


@triton.jit
def _compute_entailment(energy: tensor, length: tensor, IS_MARGIN: constexpr) -> tl.tuple:
    """Return the entailment term and its derivative. `length` is negative for a descendant."""
    if IS_MARGIN:
        sign = tl.where(length > 0, 1.0, -1.0)
        logit = sign * (energy - _THRESHOLD)
        odds = tl.exp(-tl.abs(logit))
        term = tl.maximum(logit, 0.0) + tl.log(1 + odds)
        gradient = sign * tl.where(logit > 0, 1.0, odds) / (1 + odds)
    else:
        repulsion = tl.where((length == 0) | (length == -1), tl.exp(-energy), 0.0)
        term = tl.where(length == 1, energy * energy, repulsion)
        gradient = tl.where(length == 1, 2 * energy, -repulsion)
    return term, gradient
