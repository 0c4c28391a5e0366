"""Per-node linear algebra, for a block of nodes at a time: each SIMD lane is one node.

A block's parameters `theta` are (r + 2)·d vectors: the rows of Q = [μ, P]ᵀ, and then D.
`FeatureLayout` defines the other symbols.
"""

from typing import NamedTuple

from ggn.gaussians.backends.numba import simd
from ggn.gaussians.backends.numba.simd import BLOCK, LANES, Vector, View, add_scaled, dot, inline
from ggn.gaussians.parameters import is_dense_cheaper
from ggn.gaussians.settings import MIN_VARIANCE, TrainingSettings

# The paper's recipe processes columns in tiles of TILE nodes, where feature f is v[f·STRIDE].
TILE = 64
STRIDE = TILE // simd.WIDE
_VECTORS_PER_BLOCK = BLOCK // LANES


class FeatureLayout(NamedTuple):
    """The positions of a node's features in its two rows, u and v.

    With Λ = Σ⁻¹ = diag(a) − AᵀA, h = diag(AᵀA) and Q = [μ, P]ᵀ, the energy is
    E[i,j] = u_i · v_j − ½ ‖A_i Q_jᵀ‖². The cross terms A_i Q_jᵀ exist only in the Woodbury layout:

        layout      u                                       v
        dense       triangle of Λ, −Λμ, constant, 1         triangle of Σ + μμᵀ, μ, 1, −½ log|Σ|
        Woodbury    ½a, −½h, −Λμ, constant, 1 | A           diag(Σ + μμᵀ), D, μ, 1, −½ log|Σ| | Q
        diagonal    ½a, −Λμ, constant, 1                    D + μ², μ, 1, −½ log|Σ|

    The diagonal of Λ's triangle is halved. The dot product, and each row of A and Q, are padded
    with zeros to a multiple of 8 floats. A width counts vectors of 8 floats.
    """

    dim: int
    rank: int
    is_spherical: bool
    is_dense: bool
    linear: int  # the feature at which the linear terms, −Λμ and μ, start
    dot_width: int  # of the dot product
    row_width: int  # of a row of A or Q; 0 outside the Woodbury layout
    width: int  # of u, and of v
    parameter_count: int


def build_layout(settings: TrainingSettings) -> FeatureLayout:
    d, r, is_spherical = settings.dim, settings.rank, settings.covariance == "spherical"
    is_dense = is_dense_cheaper(d, r)
    is_woodbury = r > 0 and not is_dense
    linear = d * (d + 1) // 2 if is_dense else 2 * d if is_woodbury else d
    dot_width = -(-(linear + d + 2) // LANES)
    row_width = -(-d // LANES) if is_woodbury else 0
    widths = dot_width, row_width, dot_width + (r + 1) * row_width
    return FeatureLayout(d, r, is_spherical, is_dense, linear, *widths, (r + 2) * d)


def count_scratch_vectors(layout: FeatureLayout) -> int:
    """Return the size of the `scratch` of `compute_features` and `compute_gradient`."""
    d, r = layout.dim, layout.rank
    return (6 + 4 * r) * d + r * r + (d * d if layout.is_dense else 0)


@inline
def _locate_row(layout: FeatureLayout, p: int) -> int:
    """Return the feature at which row `p` of A or Q starts in the Woodbury layout."""
    return (layout.dot_width + p * layout.row_width) * LANES


@inline
def count_cross_terms(layout: FeatureLayout) -> int:
    return layout.rank * (layout.rank + 1) if layout.row_width else 0


@inline
def locate_cross_term(layout: FeatureLayout, k: int) -> tuple[int, int]:
    """Return the features at which the two factors of cross term `k` start, in u and in v."""
    return _locate_row(layout, k % layout.rank), _locate_row(layout, k // layout.rank)


@simd.subroutine
def to_rows(lanes: View, rows: View, width: int) -> None:
    """Transpose a block with one node per lane into one row of `width` vectors per node."""
    for part in range(_VECTORS_PER_BLOCK):
        source, target = simd.view8(lanes) + part, simd.view8(rows) + part * LANES * width
        for k in range(width):
            simd.transpose(source + k * BLOCK, _VECTORS_PER_BLOCK, target + k, width)
            _prefetch_64_floats(target + (BLOCK * width + k * LANES))  # of the next block


@simd.subroutine
def to_lanes(rows: View, lanes: View, width: int) -> None:
    """The inverse of `to_rows`."""
    for part in range(_VECTORS_PER_BLOCK):
        source, target = simd.view8(rows) + part * LANES * width, simd.view8(lanes) + part
        for k in range(width):
            simd.transpose(source + k, width, target + k * BLOCK, _VECTORS_PER_BLOCK)
            _prefetch_64_floats(source + (BLOCK * width + k * LANES))


@inline
def _prefetch_64_floats(view: View) -> None:
    simd.prefetch_vector(simd.view32(view))
    simd.prefetch_vector(simd.view32(view) + 1)


@inline
def _factorize(d: int, r: int, theta: View, scratch: View) -> tuple[View, View, View, View, View]:
    """Compute a = 1/D, LLᵀ = I + PᵀD⁻¹P and A = L⁻¹PᵀD⁻¹. Return a, h, A, L and unused scratch."""
    a, h, A, L = scratch, scratch + d, scratch + 2 * d, scratch + (2 + r) * d
    P, D = theta + d, theta + (r + 1) * d
    for k in range(d):
        a[k] = 1.0 / D[k]
        h[k] = 0.0
    for p in range(r):
        row = A + p * d
        for k in range(d):
            row[k] = P[p * d + k] * a[k]
        pivot = 1.0 + dot(row, P + p * d, d)
        for q in range(p):
            L[p * r + q] = dot(A + q * d, P + p * d, d)
            pivot -= L[p * r + q] * L[p * r + q]
            add_scaled(row, 0.0 - L[p * r + q], A + q * d, d)
        # In exact arithmetic a pivot is at least 1. For huge factors, rounding can violate that.
        L[p * r + p] = simd.sqrt(simd.maximum(pivot, 1.0))
        scale = 1.0 / L[p * r + p]
        for k in range(d):
            row[k] *= scale
            h[k] += row[k] * row[k]
    return a, h, A, L, L + r * r


@inline
def _multiply_precision(d: int, r: int, a: View, A: View, x: View, out: View) -> None:
    """Compute out = Λx."""
    for k in range(d):
        out[k] = a[k] * x[k]
    for p in range(r):
        add_scaled(out, 0.0 - dot(A + p * d, x, d), A + p * d, d)


@inline
def _compute_log_det(d: int, r: int, D: View, L: View) -> Vector:
    result, product = simd.broadcast(0.0, D), simd.broadcast(1.0, D)
    for k in range(d + r):
        product *= D[k] if k < d else L[(k - d) * (r + 1)] * L[(k - d) * (r + 1)]
        # Logarithms are slow, and a product of three factors stays within float32's range.
        if k % 3 == 2 or k == d + r - 1:
            result += simd.log(product)
            product = simd.broadcast(1.0, D)
    return result


@inline
def _fill_v(layout: FeatureLayout, theta: View, log_det: Vector, v: View, stride: int) -> None:
    """Write feature f to v[f·stride]."""
    d, r, linear = layout.dim, layout.rank, layout.linear
    D = theta + (r + 1) * d
    for k in range(d):
        row = v + (k * (k + 1) // 2 if layout.is_dense else k) * stride
        if layout.is_dense:
            # Two entries per iteration reuse their loads. The diagonal overwrites any overrun.
            for m in range(0, k, 2):
                even = odd = simd.broadcast(0.0, theta)
                for p in range(r + 1):
                    even += theta[p * d + k] * theta[p * d + m]
                    odd += theta[p * d + k] * theta[p * d + m + 1]
                row[m * stride], row[(m + 1) * stride] = even, odd
        second_moment = D[k]
        for p in range(r + 1):
            second_moment += theta[p * d + k] * theta[p * d + k]
        row[k * stride if layout.is_dense else 0] = second_moment
        v[(linear + k) * stride] = theta[k]
        if layout.row_width:
            v[(d + k) * stride] = D[k]
            for p in range(r + 1):
                v[(_locate_row(layout, p) + k) * stride] = theta[p * d + k]
    v[(linear + d) * stride] = 1.0
    v[(linear + d + 1) * stride] = -0.5 * log_det


@inline
def compute_features(layout: FeatureLayout, theta: View, u: View, v: View, scratch: View) -> None:
    d, r, linear = layout.dim, layout.rank, layout.linear
    a, h, A, L, _ = _factorize(d, r, theta, scratch)
    log_det = _compute_log_det(d, r, theta + (r + 1) * d, L)
    for k in range(layout.width * LANES):
        u[k] = v[k] = 0.0
    _fill_v(layout, theta, log_det, v, 1)
    for k in range(d):
        if layout.is_dense:
            row = u + k * (k + 1) // 2
            for p in range(r):
                add_scaled(row, 0.0 - A[p * d + k], A + p * d, k)
            row[k] = 0.5 * (a[k] - h[k])
        else:
            u[k] = 0.5 * a[k]
        if layout.row_width:
            u[d + k] = -0.5 * h[k]
            for p in range(r):
                u[_locate_row(layout, p) + k] = A[p * d + k]
    _multiply_precision(d, r, a, A, theta, u + linear)
    u[linear + d] = 0.5 * (log_det + dot(theta, u + linear, d) - d)
    u[linear + d + 1] = 1.0
    for k in range(d):
        u[linear + k] *= -1.0


@inline
def _multiply_symmetric(
    d: int, triangle: View, diagonal_scale: float, x: View, row_count: int, out: View, matrix: View
) -> None:
    """Expand `triangle` to the symmetric d × d `matrix`, and multiply the rows of `x` by it."""
    for k in range(d):
        row = triangle + k * (k + 1) // 2
        for m in range(k):
            matrix[k * d + m] = row[m]
            matrix[m * d + k] = row[m]
        matrix[k * d + k] = diagonal_scale * row[k]
    for p in range(row_count):
        for k in range(d):
            out[p * d + k] = dot(matrix + k * d, x + p * d, d)


@inline
def _project_moments(
    layout: FeatureLayout, theta: View, A: View, sum_v: View, sum_u: View, out: tuple, scratch: View
) -> None:
    """For M = Σw(Σ_j + μ_jμ_jᵀ) and B = ΣwΛ_i, write diag(M), AM, diag(B) and QB to `out`."""
    d, r = layout.dim, layout.rank
    diag_M, AM, diag_B, QB = out
    if layout.is_dense:
        _multiply_symmetric(d, sum_v, 1.0, A, r, AM, scratch)
        for k in range(d):
            diag_M[k] = scratch[k * (d + 1)]
        _multiply_symmetric(d, sum_u, 2.0, theta, r + 1, QB, scratch)
        for k in range(d):
            diag_B[k] = scratch[k * (d + 1)]
        return
    for k in range(d):
        diag_M[k] = sum_v[k]
        diag_B[k] = 2.0 * (sum_u[k] + sum_u[d + k] if r else sum_u[k])
        for p in range(r + 1):
            feature = _locate_row(layout, p) + k
            QB[p * d + k] = 2.0 * sum_u[k] * theta[p * d + k]
            if r:
                QB[p * d + k] -= sum_u[feature]
            if p < r:
                AM[p * d + k] = sum_v[d + k] * A[p * d + k] + sum_v[feature]


@inline
def compute_gradient(
    layout: FeatureLayout, theta: View, sum_v: View, sum_u: View, grad: View, scratch: View
) -> None:
    """Fill `grad` from `sum_v` = Σ w·v over the node's row of pairs and `sum_u` over its column.

    With c = Σw and M centred on μ, G = ∂loss/∂Σ = ½((c_row − c_column)Λ − ΛMΛ + B), of which only
    the diagonal and GP are needed. ΛP = AᵀL⁻¹ keeps the cost O(d·r²) outside the dense layout.
    """
    d, r, linear = layout.dim, layout.rank, layout.linear
    a, h, A, L, diag_M = _factorize(d, r, theta, scratch)
    diag_B, offset, AM = diag_M + d, diag_M + 2 * d, diag_M + 3 * d
    R = AM + r * d
    QB = R + r * d
    _project_moments(layout, theta, A, sum_v, sum_u, (diag_M, AM, diag_B, QB), QB + (r + 1) * d)
    grad_P, grad_D = grad + d, grad + (r + 1) * d
    mean, sum_mean = theta, sum_v + linear
    net_weight = sum_v[linear + d] - sum_u[linear + d + 1]

    for k in range(d):
        offset[k] = sum_v[linear + d] * mean[k] - sum_mean[k]
    _multiply_precision(d, r, a, A, offset, grad)
    for k in range(d):
        grad[k] += QB[k] + sum_u[linear + k]
        centred = diag_M[k] + mean[k] * (offset[k] - sum_mean[k])
        grad_D[k] = 0.5 * (net_weight * (a[k] - h[k]) - a[k] * a[k] * centred + diag_B[k])

    for p in range(r - 1, -1, -1):
        A_p, AM_p, R_p, T_p = A + p * d, AM + p * d, R + p * d, grad_P + p * d
        add_scaled(AM_p, dot(mean, A_p, d), offset, d)
        add_scaled(AM_p, 0.0 - dot(sum_mean, A_p, d), mean, d)
        _multiply_precision(d, r, a, A, AM_p, R_p)
        for k in range(d):
            grad_D[k] += 0.5 * A_p[k] * (a[k] * AM_p[k] + R_p[k])
            T_p[k] = net_weight * A_p[k] - R_p[k]
        for q in range(p + 1, r):
            add_scaled(T_p, 0.0 - L[q * r + p], grad_P + q * d, d)
        scale = 1.0 / L[p * r + p]
        for k in range(d):
            T_p[k] *= scale
    add_scaled(grad_P, simd.broadcast(1.0, QB), QB + d, r * d)

    if layout.is_spherical:
        _broadcast_trace(d, grad_D)


@inline
def _broadcast_trace(d: int, grad_D: View) -> None:
    """A spherical model stores `d` copies of its variance, which equal gradients keep equal."""
    trace = simd.broadcast(0.0, grad_D)
    for k in range(d):
        trace += grad_D[k]
    simd.fill(grad_D, trace, d)


@simd.subroutine
def clamp_variances(layout: FeatureLayout, theta: View, out: View) -> None:
    variance_start = layout.parameter_count - layout.dim
    for k in range(variance_start):
        out[k] = theta[k]
    for k in range(variance_start, layout.parameter_count):
        out[k] = simd.maximum(theta[k], MIN_VARIANCE)


def count_saved_vectors(layout: FeatureLayout) -> int:
    """Return the size of `saved`: the clamped parameters, and a, h, A and L."""
    return 2 * layout.parameter_count + layout.rank**2


@simd.subroutine
def compute_column_features(layout: FeatureLayout, theta: View, v: View, saved: View) -> None:
    """Write `v` into a tile, and fill `saved` for `compute_column_gradient`."""
    d, r = layout.dim, layout.rank
    clamp_variances(layout, theta, saved)
    D = saved + (r + 1) * d
    L = _factorize(d, r, saved, D + d)[3]
    _fill_v(layout, saved, _compute_log_det(d, r, D, L), v, STRIDE)


@simd.subroutine
def compute_column_gradient(
    layout: FeatureLayout, saved: View, sum_u: View, grad: View, B: View
) -> None:
    """`compute_gradient` for the nodes of a tile that are not rows of the batch. `B` is scratch.

    With B = ΣwΛ_i and c = Σw: ∂μ = Bμ − ΣwΛ_iμ_i, ∂P = BP − cAᵀL⁻¹ and ∂D = ½ diag(B − cΛ).
    """
    d, r, linear = layout.dim, layout.rank, layout.linear
    a = saved + (r + 2) * d
    h, A, L = a + d, a + 2 * d, a + (2 + r) * d
    weight, grad_D = sum_u[(linear + d + 1) * STRIDE], grad + (r + 1) * d
    for k in range(d):
        row = sum_u + (k * (k + 1) // 2 if layout.is_dense else k) * STRIDE
        half_B = row[k * STRIDE if layout.is_dense else 0]
        if layout.is_dense:
            for m in range(k):
                B[k * d + m] = B[m * d + k] = row[m * STRIDE]
            B[k * d + k] = 2.0 * half_B
        else:
            for p in range(r + 1):
                grad[p * d + k] = 2.0 * half_B * saved[p * d + k]
                if r:
                    grad[p * d + k] -= sum_u[(_locate_row(layout, p) + k) * STRIDE]
            if r:
                half_B += row[d * STRIDE]
        grad_D[k] = half_B - 0.5 * weight * (a[k] - h[k])
    if layout.is_dense:
        for p in range(r + 1):
            Q, grad_Q = saved + p * d, grad + p * d
            for k in range(0, d, 2):
                even_row, odd_row = B + k * d, B + min(k + 1, d - 1) * d
                even = odd = simd.broadcast(0.0, saved)
                for m in range(d):
                    even += even_row[m] * Q[m]
                    odd += odd_row[m] * Q[m]
                grad_Q[k], grad_Q[min(k + 1, d - 1)] = even, odd
    for k in range(d):
        grad[k] += sum_u[(linear + k) * STRIDE]
    # Overwrite A with (ΛP)ᵀ.
    for p in range(r - 1, -1, -1):
        for q in range(p + 1, r):
            add_scaled(A + p * d, 0.0 - L[q * r + p], A + q * d, d)
        scale = 1.0 / L[p * r + p]
        for k in range(p * d, (p + 1) * d):
            A[k] *= scale
            grad[d + k] -= weight * A[k]
    if layout.is_spherical:
        _broadcast_trace(d, grad_D)
