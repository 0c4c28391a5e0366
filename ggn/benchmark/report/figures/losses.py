"""Figures 2 and 3."""

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ggn.benchmark.report import style
from ggn.benchmark.report.inputs import ModelRuns, ReportInputs, get_graph_label
from ggn.benchmark.report.paper import read_authors_losses
from ggn.benchmark.report.significance import ALPHA, compute_p_value

_MEAN_STYLE = {"marker": "o", "mew": 0, "errorbar": "sd", "err_style": "bars"}


def draw_figure2(inputs: ReportInputs) -> Figure:
    figure, grid = style.create_panels(len(inputs.graphs), 3, 2.2)
    for (full, late, final), graph in zip(grid, inputs.graphs, strict=True):
        models = inputs.select_runs(graph=graph)
        low_rank = [runs.method for runs in models if runs.method.startswith("rank")]
        for runs in models:
            losses, line_style = _get_losses(runs), style.get_line_style(runs.method)
            style.plot_curves(full, losses, label=runs.label, **line_style)
            if runs.method in low_rank or not low_rank:
                style.plot_curves(late, losses, losses.shape[1] * 3 // 4, **line_style)
        _format_loss_axes(full, models, f"{models[0].recipe} recipe")
        late.set(title="The last quarter", ylabel=full.get_ylabel())
        _plot_exact_losses(final, models)
    style.add_legend(figure, columns=4)
    return figure


def draw_figure3(inputs: ReportInputs) -> Figure:
    methods = list(dict.fromkeys(runs.method for runs in inputs.runs))
    dims = sorted({runs.dim or 0 for runs in inputs.runs})
    colours = dict(zip(dims, colormaps["viridis"](np.linspace(0.85, 0, len(dims))), strict=True))
    figure, grid = style.create_panels(len(inputs.graphs), len(methods) + 1, 2.1)
    for (*by_method, final), graph in zip(grid, inputs.graphs, strict=True):
        for axes, method in zip(by_method, methods, strict=True):
            models = inputs.select_runs(graph=graph, method=method)
            for runs in models:
                colour = colours[runs.dim or 0]
                style.plot_curves(axes, _get_losses(runs), color=colour, label=f"d = {runs.dim}")
            _format_loss_axes(axes, inputs.select_runs(graph=graph), models[0].label)
            options = {"label": models[0].label, **_MEAN_STYLE, **style.get_line_style(method)}
            sns.lineplot(_tabulate_exact_losses(models), x="dim", y="loss", ax=final, **options)
        _mark_significant(final, inputs, graph, dims)
        final.set(title="After training", xlabel="Dimension", ylabel="Exact loss", xticks=dims)
        style.set_log_scale(final)
    style.add_legend(figure, columns=len(dims))
    return figure


def _get_losses(runs: ModelRuns) -> np.ndarray:
    """Shape (seeds, epochs)."""
    return np.array([record["history"]["loss"] for record in runs.records])


def _format_loss_axes(axes: Axes, models: list[ModelRuns], title: str) -> None:
    loss_kind = models[0].records[0]["history"]["loss_kind"][0]
    axes.set(title=f"{get_graph_label(models[0].graph)}: {title}", ylabel=f"Loss ({loss_kind})")
    losses = list(map(_get_losses, models))
    min_loss = min(x.min() for x in losses)
    # The first epochs' losses are orders of magnitude higher, and would flatten the curves.
    max_loss = max(x[:, x.shape[1] // 10 :].max() for x in losses)
    if min_loss > 0:
        axes.set_ylim(0.85 * min_loss, 1.5 * max_loss)
        style.set_log_scale(axes)


def _tabulate_exact_losses(models: list[ModelRuns]) -> pd.DataFrame:
    rows = [(runs.label, runs.dim, loss) for runs in models for loss in runs.get_values("loss")]
    return pd.DataFrame(rows, columns=["method", "dim", "loss"])


def _plot_exact_losses(axes: Axes, models: list[ModelRuns]) -> None:
    colours = {runs.label: style.get_line_style(runs.method)["color"] for runs in models}
    dots = {"hue": "method", "palette": colours, "size": 4.5, "jitter": False, "legend": False}
    sns.stripplot(_tabulate_exact_losses(models), x="method", y="loss", ax=axes, **dots)
    for index, runs in enumerate(models):
        if loss := read_authors_losses().get((runs.graph, runs.method, runs.dim)):
            axes.plot(index + 0.27, loss, "x", color="dimgrey", label="Authors' embedding")
    axes.set(title="After training", xlabel="", ylabel="Exact loss")
    style.rotate_labels(axes)
    style.set_log_scale(axes)


def _mark_significant(axes: Axes, inputs: ReportInputs, graph: str, dims: list[int]) -> None:
    for dim in dims:
        diagonal, rank1 = (inputs.find_runs(graph, x, dim=dim) for x in ("diagonal", "rank1"))
        if diagonal and rank1 and compute_p_value(diagonal, rank1, "loss") < ALPHA:
            label = f"Rank 1 ≠ diagonal (Welch, p < {ALPHA})"
            axes.plot(dim, 0.85 * rank1.get_mean("loss"), "*", color="black", label=label)
