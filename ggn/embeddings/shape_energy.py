"""For each geometry, the energy of a child x and a parent y. It is low where y is an ancestor."""

import math
from pathlib import Path
from typing import Any

import numpy as np

from ggn.core.jit import create_compiler

EUCLIDEAN, POINCARE, ORDER, BOX = range(4)
SHAPE_GEOMETRIES = ("euclidean", "poincare", "order", "box")
# From the mean of a Gumbel variable at either end of a side.
TWO_GAMMA = np.float32(2 * np.euler_gamma)
SOFTPLUS_FLOOR = np.float32(-20)
_DIMS_PER_PRODUCT = 32  # a longer product of small sides could underflow
_NODES_PER_TILE = 512  # whose coordinates stay in the cache for a block of rows
_ONE, _ZERO = np.float32(1), np.float32(0)
_EXP_SERIES = tuple(np.float32(1 / math.factorial(k)) for k in range(7))
_LOG_SERIES = tuple(np.float32(2 / k) for k in (1, 3, 5, 7, 9, 11))

# No operation is fused or reordered, so a pair's energy is the same in a list and in a row.
_EXACT = {"nnan", "ninf", "nsz"}
_kernel = create_compiler([Path(__file__)], fastmath=_EXACT)
_inlined = create_compiler([Path(__file__)], fastmath=_EXACT, inline="always")


@_inlined
def _compute_negative_exp(x: np.float32) -> np.float32:
    """exp(−|x|) as a polynomial, which LLVM vectorizes. It would call exp once for each lane."""
    t, c = max(-abs(x), SOFTPLUS_FLOOR) * np.float32(1 / 32), _EXP_SERIES
    e = c[0] + t * (c[1] + t * (c[2] + t * (c[3] + t * (c[4] + t * (c[5] + t * c[6])))))
    for _ in range(5):
        e *= e
    return e


@_inlined
def sigmoid(x: np.float32) -> np.float32:
    e = _compute_negative_exp(x)
    return (_ONE if x >= 0 else e) / (_ONE + e)


@_inlined
def softplus(x: np.float32) -> np.float32:
    """Constant below FLOOR. The logarithm is a polynomial too."""
    e = _compute_negative_exp(x)
    s, a = e / (np.float32(2) + e), _LOG_SERIES
    q = s * s
    log = s * (a[0] + q * (a[1] + q * (a[2] + q * (a[3] + q * (a[4] + q * a[5])))))
    return max(x, _ZERO) + log


@_inlined
def compute_overlap(
    side: np.float32, lower_gap: np.float32, upper_gap: np.float32, temperature: np.float32
) -> np.float32:
    """Return the soft length of `side` after another box cuts both gaps off its ends."""
    scale = _ONE / temperature
    return side - temperature * (softplus(lower_gap * scale) + softplus(upper_gap * scale))


def compute_pair_energies(
    kind: int, points: np.ndarray, parameter: float, first: np.ndarray, second: np.ndarray
) -> np.ndarray:
    """`parameter` is a box's temperature or, in the ball, the weight of the norm penalty."""
    result = np.empty(len(first))
    for start in range(0, len(first), _NODES_PER_TILE):
        tile = slice(start, start + _NODES_PER_TILE)
        children, parents = (points[nodes[tile]].T.copy() for nodes in (first, second))
        result[tile] = _compute_tile(kind, children[None], parents, parameter)[0]
    return result


def compute_row_energies(
    kind: int, points: np.ndarray, parameter: float, nodes: np.ndarray
) -> np.ndarray:
    result, children = np.empty((len(nodes), len(points))), points[nodes]
    for start in range(0, len(points), _NODES_PER_TILE):
        tile = slice(start, start + _NODES_PER_TILE)
        result[:, tile] = _compute_tile(kind, children, points[tile].T.copy(), parameter)
    return result


def _compute_tile(
    kind: int, children: np.ndarray, parents: np.ndarray, parameter: float
) -> np.ndarray:
    """Return energies of shape (rows, columns) for `parents` of shape (dim, columns).

    `children` has the shape (rows, dim), or (rows, dim, columns) for another child in each column.
    Vector instructions run across the columns.
    """
    if kind == BOX:
        return _compute_box_tile(children, parents, np.float32(parameter))
    if kind == POINCARE:
        return _compute_ball_tile(children, parents, parameter)
    return _compute_distance_tile(children, parents, kind)


@_kernel
def _get_broadcast(values: Any, column: int) -> Any:
    return values if isinstance(values, (np.float32, np.float64)) else values[column]


@_kernel
def _compute_distance_tile(children: np.ndarray, parents: np.ndarray, kind: int) -> np.ndarray:
    totals = np.zeros((len(children), parents.shape[1]), np.float32)
    for row in range(len(children)):
        total = totals[row]
        for k in range(len(parents)):
            x, y = children[row, k], parents[k]
            for j in range(len(y)):
                difference = y[j] - _get_broadcast(x, j)
                excess = difference if kind == EUCLIDEAN else max(difference, _ZERO)
                total[j] += excess * excess
    return np.sqrt(totals) if kind == EUCLIDEAN else totals


@_kernel
def _compute_margins(points: np.ndarray) -> np.ndarray | float:
    """1 − the squared norm along the first axis."""
    margins = 1 - points[0] ** 2
    for k in range(1, len(points)):
        margins -= points[k] ** 2
    return margins


@_kernel
def _compute_ball_tile(children: np.ndarray, parents: np.ndarray, parameter: float) -> np.ndarray:
    """Points crowd at the boundary, so the sums are in float64."""
    result = np.zeros((len(children), parents.shape[1]))
    parent_margins = _compute_margins(parents.astype(np.float64))
    for row in range(len(children)):
        squares, child_margins = result[row], _compute_margins(children[row].astype(np.float64))
        for k in range(len(parents)):
            x, y = children[row, k], parents[k]
            for j in range(len(y)):
                squares[j] += (np.float64(_get_broadcast(x, j)) - np.float64(y[j])) ** 2
        for j in range(len(squares)):
            margin_x, margin_y = _get_broadcast(child_margins, j), parent_margins[j]
            z = 2 * squares[j] / (margin_x * margin_y)
            distance = math.log(1 + z + math.sqrt(z * (z + 2)))
            result[row, j] = distance + parameter * math.log(margin_x / margin_y)
    return result


@_kernel
def _compute_box_tile(
    children: np.ndarray, parents: np.ndarray, temperature: np.float32
) -> np.ndarray:
    """−log of the fraction of the child's volume that lies in the parent.

    A box is its lower corner and then its upper one, in units of the volume's temperature.
    `temperature` is the temperature of the corners.
    """
    dim, column_count = len(parents) // 2, parents.shape[1]
    result, products = np.zeros((len(children), column_count)), np.ones(column_count)
    overlaps, ratios = np.empty(column_count, np.float32), np.empty(column_count, np.float32)
    for row in range(len(children)):
        total = result[row]
        for k in range(dim):
            lower, upper = children[row, k], children[row, dim + k]
            sides = upper - lower - TWO_GAMMA * temperature
            # Three short loops, as one long one would run out of registers.
            for j in range(column_count):
                lower_gap = parents[k, j] - _get_broadcast(lower, j)
                upper_gap = _get_broadcast(upper, j) - parents[dim + k, j]
                overlaps[j] = compute_overlap(
                    _get_broadcast(sides, j), lower_gap, upper_gap, temperature
                )
            for j in range(column_count):
                ratios[j] = softplus(overlaps[j]) * (_ONE / softplus(_get_broadcast(sides, j)))
            for j in range(column_count):
                products[j] *= np.float64(ratios[j])
                side_tail = min(_get_broadcast(sides, j) - SOFTPLUS_FLOOR, _ZERO)
                total[j] -= np.float64(min(overlaps[j] - SOFTPLUS_FLOOR, _ZERO) - side_tail)
            if (k + 1) % _DIMS_PER_PRODUCT == 0 or k + 1 == dim:
                for j in range(column_count):
                    total[j] -= math.log(products[j])
                    products[j] = 1
    return result
