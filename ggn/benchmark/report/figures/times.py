"""Figures 5 and 6."""

import pandas as pd
import seaborn as sns
from matplotlib.figure import Figure

from ggn.benchmark.report import style
from ggn.benchmark.report.inputs import ReportInputs, ScoreRecord, get_graph_label


def draw_figure5(inputs: ReportInputs) -> Figure:
    figure, (row,) = style.create_panels(1, len(inputs.graphs), 2.6)
    for axes, graph in zip(row, inputs.graphs, strict=True):
        for runs in inputs.select_runs(graph=graph):
            elapsed = [_get_epoch_seconds(record).cumsum() for record in runs.records]
            style.plot_curves(axes, elapsed, label=runs.label, **style.get_line_style(runs.method))
        axes.set(title=get_graph_label(graph), ylabel=_get_time_label(inputs), ylim=(0, None))
    style.add_legend(figure)
    return figure


def draw_figure6(inputs: ReportInputs) -> Figure:
    rows = []
    for runs in inputs.runs:
        nodes = runs.node_count
        graph = f"{get_graph_label(runs.graph)}\n{nodes:,} nodes"
        rows += [(graph, nodes, runs.label, seconds) for seconds in runs.get_values("fit_seconds")]
    total = _get_time_label(inputs)
    table = pd.DataFrame(rows, columns=["Graph", "nodes", "method", total])
    table = table.sort_values("nodes", kind="stable")
    per_node = f"{total} per 1,000 nodes"
    table[per_node] = 1000 * table[total] / table["nodes"]

    colours = {runs.label: style.get_line_style(runs.method)["color"] for runs in inputs.runs}
    options = {
        "palette": colours,
        "saturation": 1,
        "gap": 0.06,
        "err_kws": {"color": "grey", "lw": 1},
    }
    figure, (row,) = style.create_panels(1, 2, 2.6)
    for axes, column in zip(row, (total, per_node), strict=True):
        sns.barplot(table, x="Graph", y=column, hue="method", errorbar="sd", ax=axes, **options)
    style.add_legend(figure)
    return figure


def _get_epoch_seconds(record: ScoreRecord) -> pd.Series:
    return record["history"]["cpu_seconds" if record["device"] == "cpu" else "seconds"]


def _get_time_label(inputs: ReportInputs) -> str:
    on_cpu = all(record["device"] == "cpu" for record in inputs.records)
    return "CPU seconds" if on_cpu else "Seconds"
