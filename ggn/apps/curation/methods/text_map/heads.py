"""The heads, which interpret the map's WIDTH outputs as a Gaussian, a point or a box.

A head returns the scores of all (child, parent) pairs, and a function that maps the gradient with
respect to the scores to the gradients with respect to both outputs.
"""

from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from ggn.core.jit import create_compiler
from ggn.core.validation import validate_choice
from ggn.gaussians.parents.softmax import BackwardFunction, HeadFunction

if TYPE_CHECKING:
    from torch import Tensor

WIDTH = 192
_BOX_DIM = WIDTH // 2
_MAX_LOG_VARIANCE = 10
_MAX_CORNER = 20  # so that the exponential of a side is a normal float32
_MIN_GRADIENT = 3e-4

_ONE, _LOG_2 = np.float32(1), np.float32(np.log(2))
_SQRT_HALF_BITS = np.float32(np.sqrt(0.5)).view(np.int32)

_kernel = create_compiler([], fastmath=True)
_inlined = create_compiler([], fastmath=True, forceinline=True)


def create_head(shape: str, form: Any) -> tuple[HeadFunction, np.ndarray]:
    """Return the head, and the initial scale of each output's weights (0 for sizes).

    `form` is the Gaussians' rank, the points' measure, or half of a box's initial side.
    """
    validate_choice("head", shape, ("gaussians", "points", "boxes"))
    if shape == "gaussians":
        validate_choice("rank", str(form), ("1", "2", "4"))
        # A factor of zeros would have no gradient.
        scales = np.repeat([1, 0, *[0.3] * form], WIDTH // (2 + form))
        return partial(score_gaussians, rank=form), scales
    if shape == "points":
        validate_choice("measure", form, ("distance", "product"))
        return partial(score_points, by_distance=form == "distance"), np.ones(WIDTH)
    return partial(score_boxes, half_side=form), np.repeat([1, 0], WIDTH // 2)


def score_points(
    children: np.ndarray, parents: np.ndarray, by_distance: bool
) -> tuple[np.ndarray, BackwardFunction]:
    """Return minus half the squared distance or, without `by_distance`, the inner product."""
    weight = np.float32(by_distance)
    scores = children @ parents.T
    scores -= weight / 2 * ((children**2).sum(1)[:, None] + (parents**2).sum(1))
    return scores, lambda grad_scores: (
        grad_scores @ parents - weight * grad_scores.sum(1)[:, None] * children,
        grad_scores.T @ children - weight * grad_scores.sum(0)[:, None] * parents,
    )


def score_gaussians(
    children: np.ndarray, parents: np.ndarray, rank: int
) -> tuple[np.ndarray, BackwardFunction]:
    """−KL(parent ‖ child). The outputs are the mean, log D, and the columns of P in D + PPᵀ."""
    import torch

    outputs = [torch.from_numpy(x).requires_grad_() for x in (children, parents)]
    mean, diag, factor = _split_outputs(outputs[0], rank)
    parent_mean, parent_diag, parent_factor = _split_outputs(outputs[1], rank)
    root, log_det = _factorize_covariance(diag, factor)
    _, parent_log_det = _factorize_covariance(parent_diag, parent_factor)
    # By Woodbury's identity, the child's precision is 1 / D minus the outer products of these.
    axes = torch.linalg.inv(root) @ (factor / diag[:, None])
    precision_mean = mean / diag - ((axes * mean[:, None]).sum(2, keepdim=True) * axes).sum(1)
    precision = torch.cat([1 / diag, -axes.square().sum(1), -2 * precision_mean], 1)
    moments = parent_diag + parent_factor.square().sum(1) + parent_mean.square()
    twice_kl = precision @ torch.cat([moments, parent_diag, parent_mean], 1).T - parent_log_det
    for axis in axes.unbind(1):
        for vector in (parent_mean, *parent_factor.unbind(1)):
            twice_kl = twice_kl - (axis @ vector.T).square()
    scores = -0.5 * (twice_kl + ((precision_mean * mean).sum(1) + log_det - mean.shape[1])[:, None])

    def backward(grad_scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        grad_child, grad_parent = torch.autograd.grad(
            scores, outputs, torch.from_numpy(grad_scores)
        )
        return grad_child.numpy(), grad_parent.numpy()

    return scores.detach().numpy(), backward


def _split_outputs(outputs: "Tensor", rank: int) -> tuple["Tensor", "Tensor", "Tensor"]:
    mean, log_diag, factor = outputs.reshape(len(outputs), 2 + rank, -1).split([1, 1, rank], 1)
    return mean[:, 0], log_diag[:, 0].clamp(-_MAX_LOG_VARIANCE, _MAX_LOG_VARIANCE).exp(), factor


def _factorize_covariance(diag: "Tensor", factor: "Tensor") -> tuple["Tensor", "Tensor"]:
    """The Cholesky factor of I + PᵀD⁻¹P, and the logarithm of |D + PPᵀ|."""
    import torch

    root = torch.linalg.cholesky(torch.eye(factor.shape[1]) + factor / diag[:, None] @ factor.mT)
    return root, diag.log().sum(1) + 2 * root.diagonal(0, 1, 2).log().sum(1)


def score_boxes(
    children: np.ndarray, parents: np.ndarray, half_side: float
) -> tuple[np.ndarray, BackwardFunction]:
    """The log of the volume of the intersection of two Gumbel boxes, with temperatures of 1.

    The outputs are the centre, and each half side minus `half_side`.
    """

    def compute_corners(outputs: np.ndarray) -> np.ndarray:
        """exp(lower) and exp(−upper), whose sums are those of an intersection."""
        centre, half = np.hsplit(outputs, 2)
        corners = np.hstack([centre - half, -centre - half]) - half_side
        return np.exp(corners.clip(-_MAX_CORNER, _MAX_CORNER))

    child_corners, parent_corners = map(compute_corners, (children, parents))

    def backward(grad_scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        grad_child, grad_parent = np.zeros_like(child_corners), np.zeros_like(parent_corners)
        _add_box_gradients(child_corners, parent_corners, grad_scores, grad_child, grad_parent)
        return _to_output_gradient(grad_child), _to_output_gradient(grad_parent)

    return _compute_log_volumes(child_corners, parent_corners), backward


def _to_output_gradient(grad_corners: np.ndarray) -> np.ndarray:
    grad_lower, grad_negated_upper = np.hsplit(grad_corners, 2)
    return np.hstack([grad_lower - grad_negated_upper, -grad_lower - grad_negated_upper])


@_inlined
def _log(x: np.float32) -> np.float32:
    """From the exponent and a series in the mantissa, because LLVM cannot vectorize math.log."""
    bits = np.float32(x).view(np.int32)
    exponent = np.int32(bits - _SQRT_HALF_BITS) >> 23
    mantissa = np.int32(bits - (exponent << 23)).view(np.float32)
    s = (mantissa - _ONE) / (mantissa + _ONE)
    series = np.float32(2) + s * s * (np.float32(2 / 3) + s * s * np.float32(2 / 5))
    return np.float32(np.int32(exponent)) * _LOG_2 + s * series


@_inlined
def _log1p(x: np.float32) -> np.float32:
    return _log(_ONE + x) if x >= np.float32(0.01) else x - np.float32(0.5) * x * x


@_kernel
def _compute_log_volumes(children: np.ndarray, parents: np.ndarray) -> np.ndarray:
    """Autograd would store several arrays of shape (children, parents, dimensions)."""
    scores = np.empty((len(children), len(parents)), np.float32)
    for j in range(len(parents)):
        for i in range(len(children)):
            total = np.float32(0)
            for d in range(_BOX_DIM):
                lower = children[i, d] + parents[j, d]
                upper = children[i, _BOX_DIM + d] + parents[j, _BOX_DIM + d]
                total += _log(_log1p(_ONE / (lower * upper)))
            scores[i, j] = total
    return scores


@_kernel
def _add_box_gradients(
    children: np.ndarray,
    parents: np.ndarray,
    grad_scores: np.ndarray,
    grad_children: np.ndarray,
    grad_parents: np.ndarray,
) -> None:
    """The gradients are with respect to the logarithms of the corners."""
    grad_sides = np.empty(WIDTH, np.float32)
    for i, j in np.argwhere(np.abs(grad_scores) > _MIN_GRADIENT):
        x, y, grad_x, grad_y = children[i], parents[j], grad_children[i], grad_parents[j]
        for d in range(_BOX_DIM):
            product = (x[d] + y[d]) * (x[_BOX_DIM + d] + y[_BOX_DIM + d])
            grad_side = grad_scores[i, j] / ((_ONE + product) * _log1p(_ONE / product))
            grad_sides[d] = grad_sides[_BOX_DIM + d] = grad_side
        for d in range(WIDTH):
            grad_x[d] -= grad_sides[d] * x[d] / (x[d] + y[d])
            grad_y[d] -= grad_sides[d] * y[d] / (x[d] + y[d])
