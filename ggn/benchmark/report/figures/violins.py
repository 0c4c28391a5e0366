"""Figures 7 to 10."""

import math
import textwrap

import numpy as np
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from ggn.benchmark.report import style
from ggn.benchmark.report.inputs import ModelRuns, ReportInputs, get_graph_label
from ggn.benchmark.report.table import format_number

_COLUMNS_FOR_ONE_GRAPH = 3
_MAX_TITLE_LENGTH = 34
_BODY = {"color": style.SKY, "alpha": 0.8, "saturation": 1, "linewidth": 0, "inner": None}
_MEDIAN = {"marker": "o", "ms": 2.5, "mfc": "white", "mec": "black", "mew": 0.5, "zorder": 3}


def draw_figure7(inputs: ReportInputs) -> Figure:
    return _draw_grid(inputs, "pearson_descendants", "Path length to the descendant", "KL (nats)")


def draw_figure8(inputs: ReportInputs) -> Figure:
    return _draw_grid(inputs, "pearson_ancestors", "Path length to the ancestor", "KL (nats)")


def draw_figure9(inputs: ReportInputs) -> Figure:
    return _draw_grid(inputs, "pearson_depth", "Number of ancestors", "Entropy (nats)")


def draw_figure10(inputs: ReportInputs) -> Figure:
    return _draw_grid(inputs, "pearson_root_distance", "Path length to the root", "Entropy (nats)")


def _draw_grid(inputs: ReportInputs, measure: str, x_label: str, y_label: str) -> Figure:
    """A column for each graph and a row for each model. With one graph, the models wrap."""
    models = inputs.gaussian_runs
    methods, graphs = list(dict.fromkeys(runs.method for runs in models)), list(inputs.graphs)
    columns = len(graphs) if len(graphs) > 1 else min(len(methods), _COLUMNS_FOR_ONE_GRAPH)
    rows = math.ceil(len(methods) * len(graphs) / columns)
    figure, grid = style.create_panels(rows, columns, 1.35 if rows > 4 else 1.9)
    for runs in models:
        axes = grid.flat[methods.index(runs.method) * len(graphs) + graphs.index(runs.graph)]
        _plot_violins(axes, runs, measure)
        axes.set_title(_format_title(runs, measure), fontsize=8)
    for axes in grid.flat:
        axes.set_visible(bool(axes.get_title()))
    figure.supxlabel(x_label, fontsize=9)
    figure.supylabel(y_label, fontsize=9)
    return figure


def _format_title(runs: ModelRuns, measure: str) -> str:
    correlation = f"r = {format_number(runs.get_mean(measure), runs.get_sd(measure))}"
    prefix = f"{get_graph_label(runs.graph)}, {runs.label}: "
    return textwrap.fill(prefix + correlation.replace(" ", "\N{NO-BREAK SPACE}"), _MAX_TITLE_LENGTH)


def _plot_violins(axes: Axes, runs: ModelRuns, measure: str) -> None:
    by_seed = [record["distributions"][measure] for record in runs.records]
    x = np.array(by_seed[0]["x"])
    if not len(x):
        return
    # Evenly spaced quantiles approximate the values; the seeds are pooled.
    pooled = np.hstack([summary["quantiles"] for summary in by_seed])
    values = {"x": x.repeat(pooled.shape[1]), "y": pooled.ravel(), "ax": axes}
    sns.violinplot(native_scale=True, density_norm="width", cut=0, **_BODY, **values)
    # violinplot's inner boxes would omit a bin with a single distinct value.
    quartiles = {"errorbar": ("pi", 50), "err_style": "bars", "color": "black"}
    sns.lineplot(estimator="median", linestyle="", **_MEDIAN, **quartiles, **values)
    for summary in by_seed:
        if summary["line"]:
            axes.plot(x, np.polyval(summary["line"], x), "--", color=style.RED, linewidth=0.9)
    axes.xaxis.set_major_locator(MaxNLocator(7, integer=True))
