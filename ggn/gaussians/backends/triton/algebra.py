"""The algebra of single Gaussians, and the layout of their features.

A d-vector is a tile of shape (padded d, nodes), and a d × r matrix is a tuple of r such tiles.
`axis` is the column `arange(padded d)`. The energy KL(N_j ‖ N_i) is u_i · v_j, with Λ = Σ⁻¹:

    feature    u_i                              v_j
    quadratic  Λ, with its diagonal halved      Σ + μμᵀ
    linear     −Λμ                              μ
    constant   ½(log|Σ| + μᵀΛμ − d)             1
    log_det    1                                −½ log|Σ|

The quadratic features are the lower triangle by rows or, at rank 0, only the diagonal.
"""

# Triton extends a tuple only by concatenation.
# ruff: noqa: RUF005
# mypy: disable-error-code="assignment"

import triton
import triton.language as tl
from triton.language import constexpr, tensor

from ggn.gaussians import settings

MIN_VARIANCE = constexpr(settings.MIN_VARIANCE)
BATCH_SIZE = constexpr(settings.BATCH_SIZE)


@triton.jit
def get_quadratic_index(row: tensor, column: tensor, RANK: constexpr) -> tensor:
    """The feature that holds entry (`row`, `column`) of a symmetric matrix."""
    high, low = tl.maximum(row, column), tl.minimum(row, column)
    return high * (high + 1) // 2 + low if RANK > 0 else high


@triton.jit
def dot_columns(x: tensor, y: tensor) -> tensor:
    return tl.sum(x * y, 0, keep_dims=True)


@triton.jit
def load_gaussian(
    parameters: tensor,
    stride: tensor,
    axis: tensor,
    DIM: constexpr,
    RANK: constexpr,
    VARIANCES: constexpr,
) -> tl.tuple:
    """Return (mean, factor, diag). `parameters` points to the nodes' first parameter."""
    pointers, factor = parameters + axis * stride, ()
    for p in tl.static_range(RANK):
        factor = factor + (tl.load(pointers + (p + 1) * DIM * stride, axis < DIM, 0.0),)
    diag = tl.load(pointers + (RANK + 1) * DIM * stride, axis < VARIANCES, 0.0)
    return tl.load(pointers, axis < DIM, 0.0), factor, diag


@triton.jit
def clamp_variance(diag: tensor, axis: tensor, DIM: constexpr, VARIANCES: constexpr) -> tensor:
    """The d variances, padded with 1. A spherical model stores only the first."""
    if VARIANCES < DIM:
        diag = tl.broadcast_to(tl.sum(diag, 0, keep_dims=True), diag.shape)
    return tl.where(axis < DIM, tl.maximum(diag, MIN_VARIANCE), 1.0)


@triton.jit
def invert_covariance(factor: tl.tuple, variance: tensor) -> tuple:
    """Return (A, log|Σ|), where Λ = diag(1 / variance) − Σ_p A[p] A[p]ᵀ by Woodbury's identity."""
    corrections, log_det = (), tl.sum(tl.log(variance), 0, keep_dims=True)
    for p in tl.static_range(len(factor)):
        vector = factor[p] / variance
        pivot = dot_columns(vector, factor[p]) + 1
        for q in tl.static_range(p):
            projection = dot_columns(corrections[q], factor[p])
            vector -= projection * corrections[q]
            pivot -= projection * projection
        pivot = tl.maximum(pivot, 1.0)  # which only rounding can violate
        log_det += tl.log(pivot)
        corrections = corrections + (vector * tl.rsqrt(pivot),)
    return corrections, log_det


@triton.jit
def compute_precision(factor: tl.tuple, variance: tensor, axis: tensor) -> tuple:
    """Return (Λ, log|Σ|) of one node, with Λ as a square tile."""
    corrections, log_det = invert_covariance(factor, variance)
    precision = tl.where(axis == tl.trans(axis), 1 / variance, 0.0)
    for p in tl.static_range(len(factor)):
        precision -= corrections[p] * tl.trans(corrections[p])
    return precision, tl.sum(log_det)


@triton.jit
def multiply_vector(matrix: tensor, vector: tensor) -> tensor:
    return tl.sum(matrix * tl.trans(vector), 1, keep_dims=True)
