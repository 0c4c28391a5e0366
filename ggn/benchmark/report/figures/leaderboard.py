"""Every method's mean reciprocal rank in every prediction task."""

import math
import statistics

from matplotlib.figure import Figure

from ggn.benchmark.report import style
from ggn.benchmark.report.inputs import ReportInputs
from ggn.benchmark.report.leaderboard import MRR
from ggn.benchmark.report.task_results import collect_task_results

_KIND_STYLES = {  # the colour and the marker
    "Ours": (style.RED, "o"),
    "Geometry": (style.BLUE, "s"),
    "Links": (style.SKY, "v"),
    "Names": (style.GREEN, "^"),
    "Pretrained": (style.PURPLE, "D"),
    "The paper's baselines": ("#777777", "x"),
    "Your own": ("black", "P"),
}
_MAX_COLUMNS = 5


def draw_leaderboard(inputs: ReportInputs) -> Figure:
    tasks = [task for task in collect_task_results(inputs) if task.edge_count]
    labels = {result.method: result.label for task in tasks for result in task.results}
    relative_mrrs: dict[str, list[float]] = {method: [] for method in labels}
    for task in tasks:
        best_mrr = task.results[0].estimates[MRR].mean
        for result in task.results:
            relative_mrrs[result.method].append(result.estimates[MRR].mean / best_mrr)
    order = sorted(labels, key=lambda method: statistics.fmean(relative_mrrs[method]))
    columns = min(max(len(tasks), 1), _MAX_COLUMNS)
    rows = max(math.ceil(len(tasks) / columns), 1)
    figure, grid = style.create_panels(rows, columns, 0.9 + 0.115 * len(order), sharey=True)
    for axes, task in zip(grid.flat, tasks, strict=False):
        for result in task.results:
            estimate, index = result.estimates[MRR], order.index(result.method)
            colour, marker = _KIND_STYLES[result.kind]
            axes.plot(estimate.bounds, [index, index], color=colour)
            axes.plot(estimate.mean, index, marker, color=colour, label=result.kind, markersize=3.5)
        axes.set_title(f"{task.title}\n{task.edge_count:,} true edges", fontsize=8)
        axes.set_yticks(range(len(order)), [labels[method] for method in order], fontsize=7)
        axes.set(xlim=(0, 1), ylim=(-0.7, len(order) - 0.3), xlabel="Mean reciprocal rank")
        axes.set_xticks([0, 0.25, 0.5, 0.75, 1], ["0", "", "0.5", "", "1"])
        axes.tick_params(axis="y", length=0)
        axes.grid(color="#E8E8E8", linewidth=0.5)
    for axes in grid.flat[len(tasks) :]:
        axes.set_axis_off()
    if tasks:
        style.add_legend(figure)
    return figure
