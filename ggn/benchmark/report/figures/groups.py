"""Figure 12."""

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.figure import Figure

from ggn.benchmark.report import style
from ggn.benchmark.report.inputs import ModelRuns, ReportInputs, get_graph_label


def draw_figure12(inputs: ReportInputs) -> Figure:
    figure, grid = style.create_panels(len(inputs.graphs), 1, 2.8)
    for (axes,), graph in zip(grid, inputs.graphs, strict=True):
        models = inputs.select_runs(graph=graph)
        rows = [row for runs in models for row in _scale_quantiles(runs)]
        table = pd.DataFrame(rows, columns=["method", "group", "quantile", "similarity"])
        boxes = table.groupby(["method", "group", "quantile"], as_index=False).mean()
        layout = {
            "x": "method",
            "y": "similarity",
            "hue": "group",
            "order": [runs.label for runs in models],
            "hue_order": list(style.GROUP_COLOURS),
            "dodge": True,
            "ax": axes,
        }
        # The quartiles and extremes of five quantiles are those quantiles themselves.
        shape = {"whis": (0, 100), "showcaps": False, "gap": 0.15, "linewidth": 0.5}
        sns.boxplot(boxes, palette=style.GROUP_COLOURS, saturation=1, **shape, **layout)
        dots = {"palette": ["white"] * 3, "edgecolor": "black", "linewidth": 0.4, "size": 2}
        sns.stripplot(table[table["quantile"] == 2], jitter=False, legend=False, **dots, **layout)
        axes.set(
            title=get_graph_label(graph), xlabel="", ylabel="Closeness, scaled for each method"
        )
        style.rotate_labels(axes)
    style.add_legend(figure)
    return figure


def _scale_quantiles(runs: ModelRuns) -> list[tuple[str, str, int, float]]:
    """Return each seed's five quantiles in each group, scaled so that their means span [0, 1]."""
    by_seed = [record["distributions"] for record in runs.records]
    groups = [name for name in style.GROUP_COLOURS if name.lower() in by_seed[0]]
    if not groups:
        return []
    values = np.array([[summary[name.lower()] for name in groups] for summary in by_seed])
    if runs.records[0]["gaussian"]:
        values = -np.log(np.maximum(values, 1e-9))[:, :, ::-1]
    means = values.mean(0)
    scaled = (values - means.min()) / (np.ptp(means) or 1)
    return [(runs.label, groups[g], q, value) for (_, g, q), value in np.ndenumerate(scaled)]
