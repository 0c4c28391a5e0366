"""What the dot plot and the map share."""

from collections.abc import Callable
from typing import Any

import numpy as np


def draw_colour_bar(figure: Any, corner: tuple, values: np.ndarray, statistic: str) -> Callable:
    """Draw the scale of the −log10 `values` at `corner`, in inches. Return the colour map."""
    from matplotlib.cm import ScalarMappable
    from matplotlib.colors import PowerNorm

    max_value = np.ceil(values[np.isfinite(values)].max(initial=2))
    # On a square-root scale, one outlier compresses the other colours less.
    colours = ScalarMappable(PowerNorm(0.5, 0, max_value), "viridis_r")
    if not np.isnan(values).all():
        axes = figure.add_axes((*corner, 0.12, 0.95) / np.tile(figure.get_size_inches(), 2))
        # Evenly spaced on that scale, so that their labels never overlap.
        inner_ticks = [round(float(f"{max_value * x:.1g}")) for x in (1 / 9, 4 / 9)]
        bar = figure.colorbar(colours, axes, format="%d")
        bar.set_ticks(sorted({0, *inner_ticks, max_value}))
        bar.solids.set(rasterized=False, edgecolor="face")
        axes.set_title(f"−log10 {statistic}", size=8, loc="left", pad=8)
    return lambda x: colours.to_rgba(np.minimum(x, max_value))


def draw_placeholder(text: str) -> Any:
    """Return a figure for a result without terms, so that no outdated figure remains."""
    from matplotlib.figure import Figure

    figure = Figure(figsize=(3, 0.5))
    figure.text(0, 0, text)
    return figure
