"""Quantiles of a model's scores, which summarize them for the figures in a few kilobytes."""

from typing import Any

import numpy as np

from ggn.embeddings.metrics.groups import GroupScores, get_correlation_inputs
from ggn.embeddings.scorer import DivergenceScorer, Scorer
from ggn.ontology.graph import Graph

_BOX_LEVELS = (0.05, 0.25, 0.5, 0.75, 0.95)
_VIOLIN_LEVELS = (np.arange(60) + 0.5) / 60
_MAX_VIOLINS = 14


def compute_score_quantiles(graph: Graph, scorer: Scorer, groups: GroupScores) -> dict[str, Any]:
    """Return box plots of the three groups and, for Gaussians, violins for each Pearson measure."""
    summary: dict[str, Any] = {
        name: np.quantile(scores, _BOX_LEVELS).tolist()
        for name, scores in zip(("ancestors", "descendants", "rest"), groups, strict=False)
        if len(scores)
    }
    if isinstance(scorer, DivergenceScorer):
        for name, (x, y) in get_correlation_inputs(graph, scorer, groups).items():
            summary[name] = _compute_violins(x, y)
    return summary


def _compute_violins(x: np.ndarray, y: np.ndarray) -> dict[str, Any]:
    width = int(x.max(initial=0)) // _MAX_VIOLINS + 1
    bins = np.unique(x // width)
    return {
        "width": width,
        "x": (bins * width + (width - 1) / 2).tolist(),
        "quantiles": [np.quantile(y[x // width == k], _VIOLIN_LEVELS).tolist() for k in bins],
        "line": np.polyfit(x, y, 1).tolist() if len(x) and np.ptp(x) else None,
    }
