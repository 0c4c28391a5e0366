"""Choices and constants of the models. The CLI and the rules import them without NumPy."""

CLASSIC_MEASURES = ("resnik", "lin", "aic", "wang", "gogo")
GEOMETRIES = ("cosine", "euclidean", "poincare", "lorentz", "order", "box", "gaussian")
# `poincare:C` is the ball of curvature −C, for a nonzero C. The sign of C is ignored.
GEOMETRY_PATTERN = "|".join(GEOMETRIES) + r"|poincare:-?(?=[0.]*[1-9])\d*\.?\d+(e[-+]?\d\d?)?"
NEAREST_BY = ("similarity", "ancestors", "descendants")
# Keeps a ratio of two divergences finite.
RATIO_EPSILON = 1e-7
