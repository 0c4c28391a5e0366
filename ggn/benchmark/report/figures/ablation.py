"""Figure 4."""

from itertools import cycle

import numpy as np
from matplotlib.figure import Figure

from ggn.benchmark.report import style
from ggn.benchmark.report.inputs import ReportInputs, get_graph_label
from ggn.benchmark.report.tidy import FEATURES, HEADINGS
from ggn.gaussians.settings import COMPONENTS


def draw_figure4(inputs: ReportInputs) -> Figure:
    figure, grid = style.create_panels(
        len(FEATURES), len(COMPONENTS), 2.2, sharex="row", sharey="row"
    )
    markers = dict(zip(inputs.graphs, cycle("os^Dv"), strict=False))
    for row, measure in zip(grid, FEATURES, strict=True):
        for axes, component in zip(row, COMPONENTS, strict=True):
            for ablated in inputs.select_runs(ablation=component):
                full = inputs.find_runs(ablated.graph, ablated.method)
                assert full
                axes.errorbar(
                    full.get_mean(measure),
                    ablated.get_mean(measure),
                    xerr=full.get_sd(measure),
                    yerr=ablated.get_sd(measure),
                    elinewidth=0.5,
                    fmt=markers[ablated.graph],
                    color=style.get_line_style(ablated.method)["color"],
                    markerfacecolor="none" if ablated.method == "spherical" else None,
                    label=f"{ablated.label}, {get_graph_label(ablated.graph)}",
                )
            axes.plot([-1, 1], [-1, 1], color="grey", linewidth=0.6, zorder=0)
            axes.set(title=f"Without the {component} term", xlabel="Pearson, whole loss")
        row[0].set_ylabel(f"{HEADINGS[measure]}: Pearson, ablated")
        values = np.hstack([0.5, *(runs.get_values(measure) for runs in inputs.runs)])
        limits = np.nanmin(values) - 0.08, 1.04
        row[0].set(xlim=limits, ylim=limits)
    style.add_legend(figure, columns=max(3, len(inputs.graphs)))
    return figure
