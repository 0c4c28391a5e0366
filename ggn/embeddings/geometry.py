"""Interpretation of rows of numbers in a geometry, which is named or detected."""

import re

import numpy as np

from ggn.core.errors import GgnError, format_count, format_truncated_list, logger
from ggn.embeddings.base import BaseEmbedding
from ggn.embeddings.options import GEOMETRIES, GEOMETRY_PATTERN
from ggn.embeddings.registry import get_model_class
from ggn.embeddings.scorer import Model
from ggn.embeddings.shapes import ShapeEmbedding
from ggn.embeddings.vectors import VectorEmbedding

AUTO_GEOMETRY = "auto"
# Few rows may satisfy a geometry's bounds by chance: first to suspect one, then to select it.
_MIN_ROWS_TO_SUSPECT, _MIN_ROWS_TO_SELECT = 10, 50
_ROUNDING_TOLERANCE = 2e-3  # relative, for coordinates with three decimals
_CLIPPED_NORM = 1 - 1e-5  # the usual bound in training
# Users' boxes are hard. Softening them by a fraction of the median side ranks disjoint boxes too.
_BOX_SOFTENING, _BOX_TEMPERATURE = 0.01, 1e-3
_CURVATURE_HINT = "poincare:C for a ball of curvature −C"


def apply_geometry(model: Model, geometry: str) -> Model:
    """Convert a VectorEmbedding to `geometry`. Any other model must already have that geometry."""
    if geometry == AUTO_GEOMETRY:
        if not isinstance(model, VectorEmbedding) or "method" in model.meta:
            return model
        geometry = _detect_geometry(model.vectors[~model.zero_mask].astype(np.float64))
    if not isinstance(geometry, str) or not re.fullmatch(GEOMETRY_PATTERN, geometry, re.I):
        choices = f"{', '.join(GEOMETRIES)}, or {_CURVATURE_HINT}"
        raise GgnError(f"geometry must be one of {choices}, got {geometry!r}")
    name, _, curvature = geometry.lower().partition(":")
    if not isinstance(model, VectorEmbedding):
        if name != ("gaussian" if isinstance(model, BaseEmbedding) else model.meta.get("geometry")):
            raise GgnError(f"is not a table of vectors, so its geometry cannot be {geometry}")
        return model
    ids, vectors, meta = model.ids, model.vectors, model.meta
    if name in ("box", "gaussian") and vectors.shape[1] % 2:
        raise GgnError(f"a {name} has two numbers for each dimension, and the count is odd")
    match name:
        case "cosine":
            return model
        case "gaussian":
            return get_model_class("gaussian")(ids, *np.hsplit(vectors, 2), meta=meta)
        case "box":
            return ShapeEmbedding(ids, _rescale_boxes(vectors), name, _BOX_TEMPERATURE, meta)
        case "poincare":
            vectors = _rescale_ball(ids, vectors.astype(np.float64), abs(float(curvature or 1)))
        case "lorentz":
            name, vectors = "poincare", _project_hyperboloid(ids, vectors.astype(np.float64))
    return ShapeEmbedding(ids, vectors, name, meta=meta)


def _rescale_boxes(corners: np.ndarray) -> np.ndarray:
    lower, upper = np.hsplit(corners, 2)
    if not (median_side := np.median(upper - lower)) > 0:
        raise GgnError("a box is the d numbers of its lower corner, then the d of its upper one")
    return corners / (_BOX_SOFTENING * median_side)


def _rescale_ball(ids: np.ndarray, points: np.ndarray, curvature: float) -> np.ndarray:
    """Scale to the unit ball, and clip the points that rounding has moved beyond its boundary."""
    points = points * np.sqrt(curvature)
    norms = np.linalg.norm(points, axis=1)
    if norms.max() > 1 + _ROUNDING_TOLERANCE:
        raise GgnError(
            f"{format_truncated_list(ids[norms > 1], 3)} lie outside the Poincaré ball of "
            f"curvature −{curvature:g}; give --geometry {_CURVATURE_HINT} (the norms allow C up to "
            f"{curvature / norms.max() ** 2:.3g}), or lorentz for points of the hyperboloid"
        )
    if (is_outside := np.square(points).sum(1) >= 1).any():
        clipped = f"{format_count(is_outside.sum(), 'row')} to {_CLIPPED_NORM}"
        logger.warning(
            "clipped the norm of %s: %s", clipped, format_truncated_list(ids[is_outside])
        )
        points[is_outside] *= _CLIPPED_NORM / norms[is_outside, None]
    return points


def _project_hyperboloid(ids: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Map (t, x) with t² − |x|² = R² to the unit ball, which preserves distances up to scale."""
    is_on_surface, space, squared_radius = _fit_hyperboloid(points)
    if not is_on_surface.all():
        raise GgnError(
            "Lorentz points (t, x) or (x, t) have the same t² − |x|² > 0 in every row, and "
            f"{format_truncated_list(ids[~is_on_surface])} do not"
        )
    time = np.sqrt(squared_radius + np.square(space).sum(1, keepdims=True))
    return _rescale_ball(ids, space / (np.sqrt(squared_radius) + time), 1)


def _fit_hyperboloid(points: np.ndarray) -> tuple[np.ndarray, np.ndarray, float]:
    """Return the mask of rows on the hyperboloid, x and R². t is the first or the last column."""
    fits = []
    for time, space in ((points[:, 0], points[:, 1:]), (points[:, -1], points[:, :-1])):
        squared_norms = np.square(space).sum(1)
        # The rows nearest to the apex lose the fewest digits in the subtraction.
        nearest = np.argsort(time)[: len(time) // 10 + 1]
        squared_radius = max(np.median((time**2 - squared_norms)[nearest]), 0)
        residuals = np.abs(np.sqrt(squared_radius + squared_norms) - time)
        is_on_surface = (residuals < _ROUNDING_TOLERANCE * time) & (squared_radius > 0)
        fits.append((is_on_surface, space, squared_radius))
    return max(fits, key=lambda fit: fit[0].sum())


def _detect_geometry(vectors: np.ndarray) -> str:
    """Select the geometry whose constraints the rows satisfy, and reject an approximate match."""
    matches = _match_geometries(vectors) if len(vectors) >= _MIN_ROWS_TO_SUSPECT else []
    name, is_exact, evidence = next(iter(matches), ("cosine", True, "no other geometry fits"))
    if not is_exact or (len(vectors) < _MIN_ROWS_TO_SELECT and name not in ("cosine", "lorentz")):
        hint = f"poincare, {_CURVATURE_HINT}," if name == "poincare" else name
        raise GgnError(
            f"the vectors resemble the geometry {name} ({evidence}), but not conclusively; "
            f"name it with --geometry: {hint} or cosine"
        )
    logger.warning("no geometry was given, so the vectors are compared by %s: %s", name, evidence)
    return name


def _match_geometries(vectors: np.ndarray) -> list[tuple[str, bool, str]]:
    """Return (name, is_exact, evidence) for each geometry that fits at least approximately."""
    matches, dim, norms = [], vectors.shape[1], np.linalg.norm(vectors, axis=1)
    # Nearly constant vectors would fit the apex of some hyperboloid.
    if (fraction := _fit_hyperboloid(vectors)[0].mean()) > 0.5 and norms.max() > 1.1 * norms.min():
        matches.append(("lorentz", fraction == 1, f"{fraction:.0%} of rows lie on a hyperboloid"))
    if dim % 2 == 0 and dim > 2:
        first, second = np.hsplit(vectors, 2)
        if (fraction := (second > first).mean()) > 0.95:  # training inverts a few sides
            matches.append(("box", fraction > 0.995, "a row's second half exceeds its first"))
        if (second >= 0).mean() > 0.99 and (first.min(0) < 0).mean() > 0.5:
            matches.append(("gaussian", (second > 0).all(), "only the second half is positive"))
    # Vectors that were normalized to length 1 have no row near the origin.
    is_in_ball = 0.5 < norms.max() < 1 + _ROUNDING_TOLERANCE and norms.min() < 0.9 * norms.max()
    # In a ball of any radius, the leaves crowd at the boundary and the root is near the origin.
    has_boundary = np.quantile(norms, 0.75) > 0.97 * norms.max() > 4 * norms.min()
    has_outliers = 1 + _ROUNDING_TOLERANCE > np.quantile(norms, 0.95) > max(0.95, 2 * norms.min())
    if is_in_ball or has_boundary or has_outliers:
        is_filled = norms.max() > 0.9 and np.median(norms) > 0.5 and (norms < 1).mean() > 0.75
        evidence = f"the norms range from {norms.min():.3g} to {norms.max():.4g}"
        matches.append(("poincare", is_in_ball and is_filled, evidence))
    # An exact match takes precedence over an approximate one.
    return sorted(matches, key=lambda match: not match[1])
