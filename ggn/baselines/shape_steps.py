"""Adagrad steps on points in the Poincaré ball, order embeddings and boxes.

The energies are those of ggn/embeddings/shape_energy.py, here in float32 and with reordered sums.
The gradients are explicit, because each sample updates its rows before the next one reads them.
"""

import math
from pathlib import Path

import numpy as np

from ggn.core.jit import create_compiler
from ggn.embeddings import shape_energy
from ggn.embeddings.shape_energy import (
    ORDER,
    POINCARE,
    SOFTPLUS_FLOOR,
    TWO_GAMMA,
    compute_overlap,
    sigmoid,
    softplus,
)

NEGATIVE_COUNT = 24
_NEGATIVE_WEIGHT = 4 / (1 + NEGATIVE_COUNT)  # in the original papers' losses
_MAX_NORM = 1 - 1e-5  # in the ball
_MIN_LOSS_GRADIENT = 2e-3  # a pair below this is skipped
_ONE, _ZERO = np.float32(1), np.float32(0)

# Reference counting on row views would take longer than the arithmetic.
_OPTIONS = {"fastmath": True, "_nrt": False}
_compile_kernel = create_compiler([Path(shape_energy.__file__)], **_OPTIONS)
_compile_inlined = create_compiler([Path(shape_energy.__file__)], forceinline=True, **_OPTIONS)


@_compile_inlined
def _compute_squared_norm(vector: np.ndarray) -> np.float32:
    total = _ZERO
    for d in range(len(vector)):
        total += vector[d] * vector[d]
    return total


@_compile_inlined
def _compute_ball_terms(x: np.ndarray, y: np.ndarray) -> tuple[np.float32, np.float32, np.float32]:
    """Return 1 − |x|², 1 − |y|² and |x − y|²."""
    norm_x = norm_y = distance = _ZERO
    for d in range(len(x)):
        norm_x += x[d] * x[d]
        norm_y += y[d] * y[d]
        distance += (x[d] - y[d]) * (x[d] - y[d])
    return _ONE - norm_x, _ONE - norm_y, distance


@_compile_inlined
def _compute_energy(kind: int, x: np.ndarray, y: np.ndarray, temperature: np.float32) -> float:
    if kind == POINCARE:
        margin_x, margin_y, distance = _compute_ball_terms(x, y)
        z = 2 * distance / (margin_x * margin_y)
        return math.log(1 + z + math.sqrt(z * (z + 2)))
    energy = _ZERO
    if kind == ORDER:
        for d in range(len(x)):
            excess = max(y[d] - x[d], _ZERO)
            energy += excess * excess
        return float(energy)
    dim, volume_ratio = len(x) // 2, 1.0
    upper_x, upper_y = x[dim:], y[dim:]
    for d in range(dim):
        side = upper_x[d] - x[d] - TWO_GAMMA * temperature
        overlap = compute_overlap(side, y[d] - x[d], upper_x[d] - upper_y[d], temperature)
        volume_ratio *= softplus(overlap) / softplus(side)
        energy += min(side, SOFTPLUS_FLOOR) - min(overlap, SOFTPLUS_FLOOR)
    return float(energy) - math.log(max(volume_ratio, 1e-300))


@_compile_inlined
def _fill_gradients(
    kind: int,
    x: np.ndarray,
    y: np.ndarray,
    temperature: np.float32,
    grad_x: np.ndarray,
    grad_y: np.ndarray,
) -> None:
    if kind == POINCARE:
        margin_x, margin_y, distance = _compute_ball_terms(x, y)
        # margin_x · margin_y · sinh(energy) is twice this root.
        scale = np.float32(2 / (math.sqrt(distance * (distance + margin_x * margin_y)) + 1e-18))
        for d in range(len(x)):
            grad_x[d] = scale * (x[d] - y[d] + distance / margin_x * x[d])
            grad_y[d] = scale * (y[d] - x[d] + distance / margin_y * y[d])
    elif kind == ORDER:
        for d in range(len(x)):
            excess = max(y[d] - x[d], _ZERO)
            grad_x[d], grad_y[d] = -(excess + excess), excess + excess
    else:
        dim = len(x) // 2
        upper_x, upper_y, grad_upper_x, grad_upper_y = x[dim:], y[dim:], grad_x[dim:], grad_y[dim:]
        for d in range(dim):
            side = upper_x[d] - x[d] - TWO_GAMMA * temperature
            lower_gap, upper_gap = y[d] - x[d], upper_x[d] - upper_y[d]
            overlap = compute_overlap(side, lower_gap, upper_gap, temperature)
            grad_overlap = sigmoid(overlap) / softplus(overlap)
            grad_side = sigmoid(side) / softplus(side) - grad_overlap
            grad_lower = grad_overlap * sigmoid(lower_gap / temperature)
            grad_upper = grad_overlap * sigmoid(upper_gap / temperature)
            grad_x[d], grad_upper_x[d] = -grad_side - grad_lower, grad_side + grad_upper
            grad_y[d], grad_upper_y[d] = grad_lower, -grad_upper


@_compile_inlined
def _convert_to_loss_gradients(kind: int, energies: np.ndarray, softmax: bool) -> None:
    """Replace `energies`, the positive pair's first, with the loss's derivatives by them."""
    if softmax:
        lowest, total = energies[0], _ZERO
        for energy in energies:
            lowest = min(lowest, energy)
        for k in range(len(energies)):
            energies[k] = math.exp(lowest - energies[k])
            total += energies[k]
        for k in range(len(energies)):
            energies[k] = (k == 0) - energies[k] / total
        return
    # The original papers' losses: a margin of 1 for order embeddings, and cross-entropy for boxes.
    energies[0] = 1
    for k in range(1, len(energies)):
        if kind == ORDER:
            energies[k] = -_NEGATIVE_WEIGHT * (energies[k] < 1)
        else:
            energies[k] = -_NEGATIVE_WEIGHT / (math.exp(min(energies[k], np.float32(30))) - 0.9)


@_compile_inlined
def _update_point(
    kind: int, point: np.ndarray, gradient: np.ndarray, weight: float, square: float, rate: float
) -> float:
    """Take an Adagrad step, Riemannian in the ball, and return the new sum of squared gradients."""
    metric = max(1 - _compute_squared_norm(point), 1e-5) ** 2 / 4 if kind == POINCARE else 1.0
    square += weight * weight * _compute_squared_norm(gradient) * metric
    step_size = np.float32(rate * weight * metric / math.sqrt(square))
    for d in range(len(point)):
        point[d] -= step_size * gradient[d]
    norm = math.sqrt(_compute_squared_norm(point)) if kind == POINCARE else 0.0
    if norm > _MAX_NORM:
        for d in range(len(point)):
            point[d] *= _MAX_NORM / norm
    return square


@_compile_kernel
def apply_steps(
    kind: int,
    points: np.ndarray,
    squares: np.ndarray,
    temperature: np.float32,
    softmax: bool,
    pairs: np.ndarray,
    counts: np.ndarray,
    rate: float,
    scratch: np.ndarray,
) -> None:
    """Step on one positive pair and its negative ones at a time.

    `pairs` has the shape (samples, 1 + NEGATIVE_COUNT, 2), of which a sample uses `counts` pairs.
    `scratch` has three float32 rows, each long enough for a point and for a sample's energies.
    """
    grad_x, grad_y = scratch[1, : points.shape[1]], scratch[2, : points.shape[1]]
    for sample in range(len(pairs)):
        weights = scratch[0, : counts[sample]]
        for k in range(len(weights)):
            child, parent = pairs[sample, k, 0], pairs[sample, k, 1]
            weights[k] = _compute_energy(kind, points[child], points[parent], temperature)
        _convert_to_loss_gradients(kind, weights, softmax)
        for k, weight in enumerate(weights):
            if abs(weight) > _MIN_LOSS_GRADIENT:
                child, parent = pairs[sample, k, 0], pairs[sample, k, 1]
                x, y = points[child], points[parent]
                _fill_gradients(kind, x, y, temperature, grad_x, grad_y)
                squares[child] = _update_point(kind, x, grad_x, weight, squares[child], rate)
                squares[parent] = _update_point(kind, y, grad_y, weight, squares[parent], rate)
