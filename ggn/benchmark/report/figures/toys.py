"""Figures 1 and 11."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from matplotlib.patches import Ellipse, FancyArrowPatch

from ggn.benchmark.report import style
from ggn.benchmark.report.inputs import ReportInputs
from ggn.gaussians.fit import fit
from ggn.gaussians.settings import build_settings
from ggn.ontology.graph import Graph

_TOY_EDGES = {
    "A": [(k + 1, k) for k in range(5)],
    "B": [(1, 0), (2, 0), (3, 2), (4, 3), (5, 3)],
    "C": [(k, 0) for k in range(1, 10)],
    "D": [(9, k) for k in range(9)],
}
_TOY_MODELS = ("A-low-rank", "B-low-rank", "C-low-rank", "C-diagonal", "D-low-rank", "D-diagonal")
_EXAMPLE = [(1, 0), (2, 0), (3, 0), (4, 1), (5, 1), (5, 2), (6, 2), (7, 3), (8, 4), (9, 5), (10, 5)]
_EXAMPLE += [(11, 6), (11, 7), (12, 9), (13, 10), (13, 11)]
_REFERENCE = 5


def draw_figure1(inputs: ReportInputs) -> Figure:
    figure, grid = style.create_panels(len(_TOY_MODELS), 3, 1.45)
    for (drawing, ellipses, bars), toy in zip(grid, _TOY_MODELS, strict=True):
        name, covariance = toy.split("-", 1)
        graph = Graph.from_edges((str(child), str(parent)) for child, parent in _TOY_EDGES[name])
        model = fit(graph, build_settings(len(graph), covariance, rank=2, dim=2, epochs=2000))
        nodes = model.ids.astype(int)
        colours = colormaps["viridis"](0.9 * nodes / nodes.max())
        _draw_graph(drawing, _TOY_EDGES[name], dict(zip(nodes.tolist(), colours, strict=True)))
        drawing.set_title(f"{name}, {covariance}", loc="left", fontweight="bold")
        for index, (mean, factor) in enumerate(zip(model.mean, model.factor, strict=True)):
            variances, directions = np.linalg.eigh(np.diag(model.diag[index]) + factor @ factor.T)
            angle = np.degrees(np.arctan2(directions[1, 0], directions[0, 0]))
            ellipse = Ellipse(mean, *2 * np.sqrt(variances), angle=angle, color=colours[index])
            ellipses.add_patch(ellipse).set_fill(False)
        ellipses.autoscale()
        ellipses.set_aspect("equal", adjustable="datalim")
        ellipses.set(xlabel="Dimension 1", ylabel="Dimension 2")
        bars.bar(nodes, model.entropy(), color=colours)
        bars.axhline(0, color="black", linewidth=0.6)
        bars.set(xlabel="Node", ylabel="Entropy (nats)", xticks=nodes)
    return figure


def draw_figure11(inputs: ReportInputs) -> Figure:
    graph = Graph.from_edges((str(child), str(parent)) for child, parent in _EXAMPLE)
    nodes = graph.ids.astype(int).tolist()
    colours = dict.fromkeys(nodes, style.GROUP_COLOURS["Rest"]) | {_REFERENCE: "black"}
    lengths, index = graph.path_lengths.toarray(), nodes.index(_REFERENCE)
    for group, row in (("Ancestors", lengths[index]), ("Descendants", lengths[:, index])):
        colours |= {nodes[other]: style.GROUP_COLOURS[group] for other in np.flatnonzero(row)}
    figure, ((axes,),) = style.create_panels(1, 1, 2.8)
    figure.set_figwidth(4.4)
    _draw_graph(axes, _EXAMPLE, colours, size=15)
    for label, colour in {"Reference": "black", **style.GROUP_COLOURS}.items():
        axes.plot([], [], "o", color=colour, markersize=8, label=label)
    style.add_legend(figure)
    return figure


def _draw_graph(
    axes: Axes, edges: Sequence[tuple[int, int]], colours: Mapping[int, Any], size: float = 9
) -> None:
    """Draw parents above their children. A parent must have a lower number than its child."""
    level = dict.fromkeys(sorted(colours), 0)
    for child, parent in sorted(edges):
        level[child] = max(level[child], level[parent] + 1)
    positions = {}
    for node, depth in level.items():
        peers = [other for other in level if level[other] == depth]
        positions[node] = ((peers.index(node) + 0.5) / len(peers), -depth)
        if len(level) == max(level.values()) + 1:  # a chain is diagonal, for longer arrows
            positions[node] = ((depth + 0.5) / len(level), -depth)
        axes.plot(*positions[node], "o", color=colours[node], markersize=size, clip_on=False)
        is_dark = np.dot(to_rgb(colours[node]), (0.3, 0.6, 0.1)) < 0.55
        label = axes.text(*positions[node], str(node), ha="center", va="center_baseline")
        label.set(color="white" if is_dark else "black", size=0.6 * size)
    for edge in edges:
        arrow = FancyArrowPatch(*(positions[x] for x in edge), shrinkA=size / 2, shrinkB=size / 2)
        arrow.set(arrowstyle="-|>", mutation_scale=0.6 * size, linewidth=0.6, color="dimgrey")
        axes.add_patch(arrow)
    axes.set(xlim=(0, 1), ylim=(-max(level.values()) - 0.2, 0.2))
    axes.set_axis_off()
