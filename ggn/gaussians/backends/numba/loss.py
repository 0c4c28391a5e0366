"""The terms of the paper's and the margin objective, with their derivatives by the energy.

The paper's recipe visits all relatives of a node, one pair at a time (`compute_related_loss`). The
fast recipe visits one ancestor of a block, in both directions (`compute_ancestor_terms`).
"""

import math
from typing import NamedTuple

import numpy as np
from numpy import float32

from ggn.embeddings.options import RATIO_EPSILON
from ggn.gaussians import objectives
from ggn.gaussians.backends.numba import simd
from ggn.gaussians.backends.numba.simd import Vector, greater_equal, inline, maximum, minimum
from ggn.gaussians.objectives import MARGIN_THRESHOLD, TargetLine
from ggn.gaussians.settings import COMPONENTS, TrainingSettings
from ggn.ontology.graph import Graph
from ggn.ontology.paths import RelatedPairIndex

_ZERO, _ONE, _TWO = float32(0), float32(1), float32(2)
_MAX_EXPONENT = 30.0  # exp(−30) is negligible, and not yet denormal


class LossCoefficients(NamedTuple):
    """A disabled component has the weight 0."""

    has_entailment: bool
    up_weight: float = 0.0  # of the paper's ranking term over ancestors
    down_weight: float = 0.0  # and over descendants
    threshold: float = 0.0  # 0 selects the paper's objective
    up_line: TargetLine = TargetLine()  # the margin objective's replacement of the ranking terms
    down_line: TargetLine = TargetLine()


def build_coefficients(graph: Graph, settings: TrainingSettings) -> LossCoefficients:
    has_entailment, has_up, has_down = (name in settings.components for name in COMPONENTS)
    if settings.objective == "paper":
        return LossCoefficients(has_entailment, float(has_up), float(has_down))
    up, down = objectives.compute_margin_lines(objectives.estimate_max_path_length(graph))
    up, down = up if has_up else TargetLine(), down if has_down else TargetLine()
    return LossCoefficients(has_entailment, threshold=MARGIN_THRESHOLD, up_line=up, down_line=down)


@inline
def invert_energy(energy: float32) -> float32:
    """Return the inverse of a ranking term's denominator. Rounding can make `energy` negative."""
    return _ONE / (max(energy, _ZERO) + float32(RATIO_EPSILON))


@inline
def _compute_softplus(x: float32) -> tuple[float32, float32]:
    """Return the value and the derivative."""
    if x < -17:  # under float32's precision relative to other terms; true of most descendants
        return _ZERO, _ZERO
    decay = math.exp(-abs(x))
    return max(x, _ZERO) + math.log(_ONE + decay), (_ONE if x > 0 else decay) / (_ONE + decay)


@inline
def _compute_repulsion(energy: float32, coefficients: LossCoefficients) -> tuple[float32, float32]:
    """Return the term and its negated derivative."""
    if coefficients.threshold:
        return _compute_softplus(float32(coefficients.threshold) - energy)
    term = float32(math.exp(-energy))
    return term, term


@inline
def compute_related_loss(
    related: RelatedPairIndex, i: int, energy: np.ndarray, coefficients: LossCoefficients
) -> float:
    """Sum over the relatives of node `i`, and overwrite their `energy` (by slot) with ∂loss/∂E."""
    start, split, loss = related.start, related.split, 0.0
    for first, end, side in ((start[i], split[i], 0), (split[i], start[i + 1], 1)):
        if first < end:
            slots, farthest = range(first, end), related.farthest[i, side]
            loss += _sum_side(related.length, energy, slots, farthest, side == 0, coefficients)
    return loss


@inline
def _sum_side(
    length: np.ndarray,
    energy: np.ndarray,
    slots: range,
    farthest: int,
    is_up: bool,
    coefficients: LossCoefficients,
) -> float:
    """`compute_related_loss` for the ancestors if `is_up`, and otherwise for the descendants."""
    weight = float32(coefficients.up_weight if is_up else coefficients.down_weight)
    line = coefficients.up_line if is_up else coefficients.down_line
    threshold = float32(coefficients.threshold)
    energy_scale = invert_energy(energy[farthest]) if weight else _ZERO
    length_scale = _ONE / length[farthest] if weight else _ZERO
    loss, ranking_sum = 0.0, 0.0
    for slot in slots:
        e = max(energy[slot], _ZERO)
        error = e * energy_scale - length[slot] * length_scale
        grad = _TWO * weight * error * energy_scale
        loss += weight * error * error
        ranking_sum += grad * e
        if line.weight:
            error = e - float32(line.offset) - float32(line.per_step) * length[slot]
            loss += float32(line.weight) * error * error
            grad += _TWO * float32(line.weight) * error
        if coefficients.has_entailment and (threshold or length[slot] == 1):
            if is_up:
                term, grad_e = _compute_softplus(e - threshold) if threshold else (e * e, _TWO * e)
                grad += grad_e
            else:
                term, grad_e = _compute_repulsion(e, coefficients)
                grad -= grad_e
            loss += term
        energy[slot] = grad
    energy[farthest] -= ranking_sum * energy_scale
    return loss


@inline
def _compute_softplus_simd(x: Vector) -> tuple[Vector, Vector]:
    decay = simd.exp(0.0 - minimum(maximum(x, 0.0 - x), _MAX_EXPONENT))
    is_positive = greater_equal(x, 0.0)
    derivative = (is_positive + (1.0 - is_positive) * decay) / (1.0 + decay)
    return maximum(x, 0.0) + simd.log(1.0 + decay), derivative


@inline
def compute_repulsion_simd(energy: Vector, coefficients: LossCoefficients) -> tuple[Vector, Vector]:
    """Return the term and its negated derivative."""
    if coefficients.threshold:
        return _compute_softplus_simd(coefficients.threshold - energy)
    term = simd.exp(0.0 - minimum(energy, _MAX_EXPONENT))
    return term, term


@inline
def compute_ancestor_terms(
    up: Vector,
    down: Vector,
    length: Vector,
    up_scales: tuple,
    down_scales: tuple,
    coefficients: LossCoefficients,
) -> tuple[Vector, Vector, Vector, Vector, Vector]:
    """For a block and one ancestor a, where `up` is E[member, a] and `down` is E[a, member].

    The scales are the inverse energy and distance of each member's farthest ancestor, and of a's
    farthest descendant. Returns the loss, ∂loss/∂up, ∂loss/∂down, and E·∂ranking/∂E for `up` and
    `down`, whose sums give the gradient through those farthest energies.
    """
    has_entailment, up_weight, down_weight, threshold, up_line, down_line = coefficients
    up, down, is_pair = maximum(up, 0.0), maximum(down, 0.0), greater_equal(length, 1.0)
    error = is_pair * (up * up_scales[0] - length * up_scales[1])
    loss, grad_up = up_weight * error * error, 2 * up_weight * up_scales[0] * error
    error = is_pair * (down * down_scales[0] - length * down_scales[1])
    loss, grad_down = loss + down_weight * error * error, 2 * down_weight * error * down_scales[0]
    up_ranking, down_ranking = grad_up * up, grad_down * down
    if threshold:
        error = is_pair * (up - up_line.offset - up_line.per_step * length)
        loss, grad_up = loss + up_line.weight * error * error, grad_up + 2 * up_line.weight * error
        error = is_pair * (down - down_line.offset - down_line.per_step * length)
        loss += down_line.weight * error * error
        grad_down += 2 * down_line.weight * error
    if has_entailment:
        if threshold:
            mask = is_pair
            attraction, grad_attraction = _compute_softplus_simd(up - threshold)
        else:
            mask = is_pair - greater_equal(length, 2.0)
            attraction, grad_attraction = up * up, 2.0 * up
        repulsion, grad_repulsion = compute_repulsion_simd(down, coefficients)
        loss += mask * attraction + mask * repulsion
        grad_up, grad_down = grad_up + mask * grad_attraction, grad_down - mask * grad_repulsion
    return loss, grad_up, grad_down, up_ranking, down_ranking
