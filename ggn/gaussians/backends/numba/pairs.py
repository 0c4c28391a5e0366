"""The fast recipe's pairs: their energies, and the weighted feature sums of both of their nodes.

A block is paired with a list of neighbors in three small matrix products. The block has one member
per lane, and the neighbors are rows of a table, which are processed four at a time.
"""

from typing import NamedTuple

import numpy as np

from ggn.gaussians.backends.numba import nodes, simd
from ggn.gaussians.backends.numba.nodes import FeatureLayout
from ggn.gaussians.backends.numba.simd import (
    BLOCK,
    LANES,
    View,
    inline,
    load_scalar,
    skip_floats,
    subroutine,
    view16,
)

# Which features of the block a function receives. The neighbors' rows are of the other kind.
# numba would compile a subroutine once for each Python int, as it treats those as literal types.
U_SIDE, V_SIDE = np.int64(0), np.int64(1)
_GROUP = 4
_PREFETCH_DISTANCE = 2 * _GROUP


class NeighborList(NamedTuple):
    rows: np.ndarray  # in the table of features
    targets: np.ndarray  # in the table of sums
    weights: np.ndarray  # (neighbors, BLOCK): energies, which are overwritten with ∂loss/∂E
    cross_terms: np.ndarray  # (neighbors, BLOCK): one entry of A·Qᵀ


def allocate_neighbors(capacity: int) -> NeighborList:
    size = capacity + _GROUP + _PREFETCH_DISTANCE
    rows, targets = (simd.allocate_aligned(size).view(np.uint32) for _ in range(2))
    return NeighborList(rows, targets, *simd.allocate_aligned(2, capacity + _GROUP, BLOCK))


@inline
def _locate_factors(layout: FeatureLayout, k: int, side: int) -> tuple[int, int]:
    """Return the offsets of the factors of cross term `k`: in the block, and in a neighbor."""
    A, Q = nodes.locate_cross_term(layout, k)
    return (Q, A) if side else (A, Q)


@subroutine
def compute_energy(layout: FeatureLayout, u: View, v: View) -> np.float32:
    energy = simd.sum_lanes(simd.dot(u, v, layout.dot_width))
    for k in range(nodes.count_cross_terms(layout)):
        A, Q = nodes.locate_cross_term(layout, k)
        cross = simd.sum_lanes(simd.dot(skip_floats(u, A), skip_floats(v, Q), layout.row_width))
        energy -= np.float32(0.5) * cross * cross
    return energy


@subroutine
def accumulate_pair(
    layout: FeatureLayout, side: int, row: View, neighbor: View, weight: float, sums: View
) -> None:
    """Add one pair to the `sums` of the node whose features are `row`."""
    simd.add_scaled(sums, np.float32(weight), neighbor, layout.dot_width)
    for k in range(nodes.count_cross_terms(layout)):
        offset, neighbor_offset = _locate_factors(layout, k, side)
        factor = skip_floats(neighbor, neighbor_offset)
        cross = simd.sum_lanes(simd.dot(skip_floats(row, offset), factor, layout.row_width))
        scale = np.float32(weight * cross)
        simd.add_scaled(skip_floats(sums, offset), scale, factor, layout.row_width)


@subroutine
def _compute_dots(
    lanes: View, table: View, width: int, rows: np.ndarray, count: int, depth: int, out: View
) -> None:
    """Compute out[s] = Σ_f lanes[f]·table[rows[s], f] over `depth` features."""
    for s in range(0, count, _GROUP):
        a, b = table + rows[s] * width, table + rows[s + 1] * width
        c, d = table + rows[s + 2] * width, table + rows[s + 3] * width
        dot_a = dot_b = dot_c = dot_d = simd.broadcast(0.0, lanes)
        for line in range(0, depth, BLOCK):
            # The CPU drops prefetches when too many are pending, so they are interleaved.
            for t in range(s + _PREFETCH_DISTANCE, s + _PREFETCH_DISTANCE + _GROUP):
                simd.prefetch_vector(skip_floats(table + rows[t] * width, line))
            for f in range(line, min(line + BLOCK, depth), 4):
                for k in range(4):  # may read a row's zero padding
                    dot_a += lanes[f + k] * load_scalar(a, f + k)
                    dot_b += lanes[f + k] * load_scalar(b, f + k)
                    dot_c += lanes[f + k] * load_scalar(c, f + k)
                    dot_d += lanes[f + k] * load_scalar(d, f + k)
        out[s], out[s + 1], out[s + 2], out[s + 3] = dot_a, dot_b, dot_c, dot_d


@subroutine
def _add_to_lanes(
    sums: View, table: View, width: int, rows: np.ndarray, count: int, depth: int, weights: View
) -> None:
    """Add Σ_s weights[s]·table[rows[s], f] to sums[f], for `depth` features."""
    for f in range(0, depth, 4):  # may read a row's zero padding
        a, b, c, d = sums[f], sums[f + 1], sums[f + 2], sums[f + 3]
        for s in range(count):
            row = skip_floats(table, f) + rows[s] * width
            a += weights[s] * load_scalar(row, 0)
            b += weights[s] * load_scalar(row, 1)
            c += weights[s] * load_scalar(row, 2)
            d += weights[s] * load_scalar(row, 3)
        sums[f], sums[f + 1], sums[f + 2], sums[f + 3] = a, b, c, d


@inline
def _add_to_group(
    sums: View, stride: int, targets: np.ndarray, s: int, members: View, weights: View
) -> None:
    """Update one vector in each of four rows of `stride` floats. `members` has every second row."""
    for t in range(s + _GROUP, s + 2 * _GROUP):
        simd.prefetch_vector(skip_floats(sums, targets[t] * stride))
    a = b = c = d = simd.broadcast(0.0, members)
    for lane in range(BLOCK):
        member = skip_floats(members, 2 * lane * stride)[0]
        a += member * load_scalar(weights + s, lane)
        b += member * load_scalar(weights + s + 1, lane)
        c += member * load_scalar(weights + s + 2, lane)
        d += member * load_scalar(weights + s + 3, lane)
    skip_floats(sums, targets[s] * stride)[0] += a
    skip_floats(sums, targets[s + 1] * stride)[0] += b
    skip_floats(sums, targets[s + 2] * stride)[0] += c
    skip_floats(sums, targets[s + 3] * stride)[0] += d


@subroutine
def _add_to_rows(
    sums: View, width: int, targets: np.ndarray, count: int, size: int, members: View, weights: View
) -> None:
    """Add Σ_lane weights[s, lane]·members[lane] to the first `size` vectors of row targets[s]."""
    stride, last = width * LANES, size - 1
    for s in range(0, count, _GROUP):
        for k in range(0, last, 2):
            _add_to_group(view16(sums + k), stride, targets, s, view16(members + k), weights)
        if size % 2:
            _add_to_group(sums + last, stride, targets, s, members + last, weights)


@subroutine
def compute_energies(
    layout: FeatureLayout, side: int, lanes: View, table: View, neighbors: NeighborList, count: int
) -> None:
    """Write the energies of the block `lanes` and `count` neighbors to `neighbors.weights`."""
    rows, out, cross = neighbors.rows, view16(neighbors.weights), view16(neighbors.cross_terms)
    _compute_dots(lanes, table, layout.width, rows, count, layout.linear + layout.dim + 2, out)
    for k in range(nodes.count_cross_terms(layout)):
        offset, neighbor_offset = _locate_factors(layout, k, side)
        factors = skip_floats(table, neighbor_offset)
        _compute_dots(lanes + offset, factors, layout.width, rows, count, layout.dim, cross)
        for s in range(count):
            out[s] -= 0.5 * cross[s] * cross[s]


@subroutine
def accumulate_pairs(
    layout: FeatureLayout,
    side: int,
    block: tuple[View, View, View],
    table: View,
    sums: View,
    neighbors: NeighborList,
    count: int,
) -> None:
    """Add to the sums of the neighbors and of `block`: (features by lane, by row, sums by lane)."""
    lanes, members, lane_sums = block
    rows, targets, width, d = neighbors.rows, neighbors.targets, layout.width, layout.dim
    weights, cross = view16(neighbors.weights), view16(neighbors.cross_terms)
    padded_count = count + -count % _GROUP
    for s in range(count, padded_count):
        weights[s], targets[s] = 0.0, targets[0]
    _add_to_lanes(lane_sums, table, width, rows, count, layout.linear + d + 2, weights)
    _add_to_rows(sums, width, targets, count, layout.dot_width, members, weights)
    for k in range(nodes.count_cross_terms(layout)):
        offset, neighbor_offset = _locate_factors(layout, k, side)
        factors, member_factors = skip_floats(table, neighbor_offset), skip_floats(members, offset)
        _compute_dots(lanes + offset, factors, width, rows, count, d, cross)
        for s in range(padded_count):
            cross[s] *= weights[s]
        _add_to_lanes(lane_sums + offset, factors, width, rows, count, d, cross)
        factor_sums = skip_floats(sums, neighbor_offset)
        _add_to_rows(factor_sums, width, targets, count, layout.row_width, member_factors, cross)
