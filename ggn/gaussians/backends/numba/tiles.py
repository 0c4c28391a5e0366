"""The paper's recipe: a batch of rows against all columns, in tiles of 64 nodes.

A tile's features, energies, gradient and Adam update are computed while it stays in the cache.
Each chunk of tiles has separate sums, so the result does not depend on the thread count.
"""

from typing import NamedTuple

import numpy as np

from ggn.gaussians.backends.numba import nodes, simd
from ggn.gaussians.backends.numba.backend import apply_adam
from ggn.gaussians.backends.numba.loss import LossCoefficients
from ggn.gaussians.backends.numba.nodes import STRIDE, TILE, FeatureLayout
from ggn.gaussians.backends.numba.product import multiply, multiply_transposed, transpose_square
from ggn.gaussians.backends.numba.simd import LANES, View, allocate_aligned, inline, maximum, view32
from ggn.gaussians.schedule import AdamStep
from ggn.gaussians.settings import BATCH_SIZE

HALVES = BATCH_SIZE // TILE
MASKED_ENERGY = 1e6  # excludes a pair from the repulsion
_MAX_EXPONENT = 60.0  # beyond it, weights would be denormal, which is slow
_SQUARE = TILE * STRIDE  # the vectors in a TILE × TILE matrix


class BatchBuffers(NamedTuple):
    """The rows of a step, and their pairs with their relatives and with themselves."""

    state: np.ndarray  # the rows' parameters and moments before the step
    u: np.ndarray  # (HALVES, features, TILE)
    u_by_row: np.ndarray  # (BATCH_SIZE, features)
    # The pairs of column block b are start[b]:start[b + 1] in `row`, `column` and `slot`.
    start: np.ndarray
    row: np.ndarray
    column: np.ndarray
    slot: np.ndarray  # in the RelatedPairIndex, or one past its end for a node with itself
    weight: np.ndarray  # by slot: the energy, which is overwritten with ∂loss/∂E
    sum_v: np.ndarray  # shaped like u, for each chunk
    sum_u: np.ndarray  # shaped like u: the column sums of the batch's nodes


class TileScratch(NamedTuple):
    """Thread-local memory."""

    features: np.ndarray  # a tile's v, and Σ_i w[i,j]·u_i
    squares: np.ndarray  # weights, a transpose, a cross term, and a sink for discarded writes
    saved: np.ndarray  # by block of the tile, for `nodes.compute_column_gradient`
    vectors: np.ndarray


def allocate_scratch(layout: FeatureLayout) -> TileScratch:
    size = 2 * (layout.width * LANES + layout.parameter_count) + nodes.count_scratch_vectors(layout)
    return TileScratch(
        allocate_aligned(2, layout.width * LANES, TILE),
        allocate_aligned(4, TILE, TILE),
        allocate_aligned(STRIDE, nodes.count_saved_vectors(layout), simd.WIDE),
        allocate_aligned(size, simd.WIDE),
    )


@inline
def _compute_repulsion(E: View, threshold: float) -> float:
    """Return the loss of the square `E`, and overwrite it with ∂loss/∂E."""
    loss = simd.broadcast(0.0, E)
    if threshold:
        for k in range(_SQUARE):
            odds = simd.exp(maximum(threshold - maximum(E[k], 0.0), -_MAX_EXPONENT))
            loss += simd.log(1.0 + odds)
            E[k] = odds / (-1.0 - odds)
    else:
        for k in range(_SQUARE):
            term = simd.exp(0.0 - simd.minimum(maximum(E[k], 0.0), _MAX_EXPONENT))
            loss += term
            E[k] = 0.0 - term
    return simd.sum_lanes(loss)


@simd.subroutine
def _accumulate_half(
    layout: FeatureLayout,
    coefficients: LossCoefficients,
    batch: BatchBuffers,
    scratch: TileScratch,
    chunk: int,
    tile: int,
    half: int,
    prefetch: View,
) -> float:
    """Add one `half` of the batch against `tile` to both sums. Squares are [column, row]."""
    d, size, depth = layout.dim, layout.width * LANES * STRIDE, layout.linear + layout.dim + 2
    u, sum_v = view32(batch.u) + half * size, view32(batch.sum_v) + (chunk * HALVES + half) * size
    v, sum_u = view32(scratch.features), view32(scratch.features) + size
    W = view32(scratch.squares)
    transposed, cross = W + _SQUARE, W + 2 * _SQUARE

    multiply_transposed(W, v, u, depth)
    for k in range(nodes.count_cross_terms(layout)):
        A, Q = nodes.locate_cross_term(layout, k)
        multiply_transposed(cross, v + Q * STRIDE, u + A * STRIDE, d)
        for m in range(_SQUARE):
            W[m] -= 0.5 * cross[m] * cross[m]
    start, end = batch.start[tile * STRIDE], batch.start[(tile + 1) * STRIDE]
    # The other half's pairs are written to the last square, which is never read.
    for s in range(start, end):
        square = 0 if batch.row[s] // TILE == half else 3
        scratch.squares[square, batch.column[s] % TILE, batch.row[s] % TILE] = MASKED_ENERGY
    loss = 0.0
    if coefficients.has_entailment:
        loss = _compute_repulsion(W, coefficients.threshold)
    else:
        simd.fill(W, 0.0, _SQUARE)
    for s in range(start, end):
        square = 0 if batch.row[s] // TILE == half else 3
        weight = batch.weight[batch.slot[s]]
        scratch.squares[square, batch.column[s] % TILE, batch.row[s] % TILE] = weight

    prefetch = multiply(sum_v, v, W, depth, True, prefetch)
    transpose_square(W, transposed)
    prefetch = multiply(sum_u, u, transposed, depth, half > 0, prefetch)
    for k in range(nodes.count_cross_terms(layout)):
        A, Q = nodes.locate_cross_term(layout, k)
        A, Q = A * STRIDE, Q * STRIDE
        multiply_transposed(cross, v + Q, u + A, d)
        for m in range(_SQUARE):
            cross[m] *= W[m]
        multiply(sum_v + A, v + Q, cross, d, True, prefetch)
        transpose_square(cross, transposed)
        multiply(sum_u + Q, u + A, transposed, d, half > 0 or k % layout.rank > 0, prefetch)
    return loss


@inline
def update_columns(
    layout: FeatureLayout,
    coefficients: LossCoefficients,
    batch: BatchBuffers,
    scratch: TileScratch,
    state: np.ndarray,
    bounds: np.ndarray,
    chunk: int,
    node_count: int,
    grad_scale: float,
    step: AdamStep,
) -> float:
    """Update the nodes of `chunk` as columns, and return the loss of their unrelated pairs.

    The batch's nodes also have a gradient as rows, so the caller overwrites their update.
    """
    size, feature_count = 3 * layout.parameter_count, layout.width * LANES
    v, grad = view32(scratch.features), view32(scratch.vectors)
    saved, saved_size = view32(scratch.saved), scratch.saved.shape[1]
    sum_size, loss = HALVES * feature_count * STRIDE, 0.0
    simd.fill(view32(batch.sum_v) + chunk * sum_size, 0.0, sum_size)
    for tile in range(bounds[chunk], bounds[chunk + 1]):
        theta = view32(state) + tile * STRIDE * size
        for b in range(STRIDE):
            nodes.compute_column_features(layout, theta + b * size, v + b, saved + b * saved_size)
        for j in range(node_count - tile * TILE, TILE):  # the padding after the last node
            scratch.features[0, layout.linear + layout.dim + 1, j] = MASKED_ENERGY
        for half in range(HALVES):
            ahead = theta + STRIDE * size + half * STRIDE * size // HALVES
            loss += _accumulate_half(layout, coefficients, batch, scratch, chunk, tile, half, ahead)
        for s in range(batch.start[tile * STRIDE], batch.start[(tile + 1) * STRIDE]):
            if batch.slot[s] == len(batch.weight) - 1:
                i, j = batch.row[s], batch.column[s]
                for f in range(feature_count):
                    batch.sum_u[i // TILE, f, i % TILE] = scratch.features[1, f, j % TILE]
        for b in range(STRIDE):
            sum_u, B = v + feature_count * STRIDE + b, grad + layout.parameter_count
            nodes.compute_column_gradient(layout, saved + b * saved_size, sum_u, grad, B)
            apply_adam(layout, theta + b * size, grad, grad_scale, step)
    return loss
