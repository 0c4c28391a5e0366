"""The map of the groups: numbered circles, with the names listed beside them."""

import textwrap
from collections import defaultdict
from collections.abc import Callable
from typing import Any

import numpy as np

from ggn.apps.enrichment.clustering import compute_term_similarity
from ggn.apps.enrichment.plot_elements import draw_colour_bar, draw_placeholder
from ggn.apps.enrichment.result import EnrichedTerm, EnrichmentResult
from ggn.core.errors import format_count, logger
from ggn.ontology.graph import Graph

_MAX_PANELS, _MAX_GROUPS, _LABEL_LINE_LENGTH = 6, 24, 58
# In inches.
_FIGURE_WIDTH, _MAP_WIDTH, _MIN_MAP_HEIGHT = 6.3, 2.9, 1.3
_LINE_HEIGHT, _TITLE_HEIGHT, _NOTE_HEIGHT = 0.125, 0.4, 0.2
_RADIUS_RANGE = 0.07, 0.15
_MIN_SPRING = 0.05  # keeps dissimilar groups from compressing all the others


class _MapPanel:
    """The groups of one list and namespace. Only the first `_MAX_GROUPS` are drawn."""

    def __init__(self, groups: list[list[EnrichedTerm]]) -> None:
        self.sizes = np.array(list(map(len, groups)))
        self.terms = [terms[0] for terms in groups[:_MAX_GROUPS]]
        labels = (f"{terms[0].label} ({len(terms)})" for terms in groups[:_MAX_GROUPS])
        self.labels = [textwrap.fill(label, _LABEL_LINE_LENGTH) for label in labels]
        self.label_heights = [_LINE_HEIGHT * (label.count("\n") + 1.15) for label in self.labels]
        self.height = max(sum(self.label_heights), _MIN_MAP_HEIGHT)

    def format_title(self) -> str:
        first, sizes = self.terms[0], self.sizes
        name = ", ".join(filter(None, [first.list_name, first.namespace.replace("_", " ")]))
        prefix = f"the first {_MAX_GROUPS} of " if len(sizes) > _MAX_GROUPS else ""
        counts = f"{format_count(sizes.sum(), 'term')}; {prefix}{format_count(len(sizes), 'group')}"
        return ": ".join(filter(None, [name, counts]))

    def draw_groups(
        self, axes: Any, graph: Graph, y: float, get_colours: Callable, max_size: int
    ) -> None:
        """`y` is the top of the map."""
        from matplotlib.patches import Circle, Rectangle

        corner, size = np.array([0, y - self.height]), np.array([_MAP_WIDTH, self.height])
        axes.text(0, y + 0.08, self.format_title(), size=9)
        axes.add_patch(Rectangle(tuple(corner), *size, facecolor="#F6F6F6", edgecolor="none"))
        nodes = np.array([term.node for term in self.terms])
        centres = compute_layout(compute_term_similarity(graph, nodes, "overlap"), size) + corner
        radii = np.interp(np.sqrt((self.sizes - 1) / (max_size - 1)), [0, 1], _RADIUS_RANGE)
        for k, term in enumerate(self.terms):
            colour, number = get_colours(term.neg_log10_p), str(term.group)
            axes.add_patch(Circle(centres[k], radii[k], fc=colour, ec="#333333", lw=0.4))
            is_dark = colour[3] and colour[1] < 0.6
            style = {"size": min(6, 14 / len(number)), "color": "white" if is_dark else "black"}
            axes.text(*centres[k], number, ha="center", va="center_baseline", **style)
            axes.text(_MAP_WIDTH + 0.25, y, number, size=7, ha="right", va="top")
            axes.text(_MAP_WIDTH + 0.33, y, self.labels[k], size=7, va="top", linespacing=1.1)
            y -= self.label_heights[k]


def draw_group_map(result: EnrichmentResult) -> Any:
    from matplotlib.figure import Figure

    groups_by_panel = defaultdict(list)
    for terms in (x for x in result.list_groups(only_significant=True) if x[0].node >= 0):
        groups_by_panel[terms[0].list_name, terms[0].namespace].append(terms)
    if not (panels := list(map(_MapPanel, groups_by_panel.values()))):
        return draw_placeholder("No term of the ontology is significant.")
    if len(panels) > _MAX_PANELS:
        logger.warning("the map shows the %d largest of %d panels", _MAX_PANELS, len(panels))
        largest = sorted(panels, key=lambda panel: -panel.sizes.sum())[:_MAX_PANELS]
        panels = [panel for panel in panels if panel in largest]
    top = sum(panel.height + _TITLE_HEIGHT for panel in panels) + _NOTE_HEIGHT
    figure = Figure(figsize=(_FIGURE_WIDTH, top))
    axes = figure.add_axes((0, 0, 1, 1), xlim=(0, _FIGURE_WIDTH), ylim=(0, top))
    axes.set_axis_off()
    values = np.array([term.neg_log10_p for panel in panels for term in panel.terms])
    corner = -0.8, top - _TITLE_HEIGHT - 1.15
    get_colours = draw_colour_bar(figure, corner, values, result.statistic)
    note = "A circle is a group, and grows with its number of terms (in brackets). Similar groups"
    axes.text(0, 0, f"{note} lie close.", size=7)
    max_size = max(10, *(panel.sizes.max() for panel in panels))
    for panel in panels:
        panel.draw_groups(axes, result.graph, top - _TITLE_HEIGHT, get_colours, max_size)
        top -= _TITLE_HEIGHT + panel.height
    return figure


def compute_layout(similarity: np.ndarray, size: np.ndarray) -> np.ndarray:
    """Return a spring layout, snapped to distinct hexagonal cells so that no circles overlap."""
    import networkx as nx
    from scipy.optimize import linear_sum_assignment
    from scipy.spatial.distance import cdist

    springs = nx.from_numpy_array(np.sqrt(similarity.clip(0)) + _MIN_SPRING)
    points = np.array(list(nx.spring_layout(springs, k=2, iterations=300, seed=0).values()))
    centred = points - (points.max(0) + points.min(0)) / 2
    extent, step = size - 2.5 * max(_RADIUS_RANGE), 2.05 * max(_RADIUS_RANGE)
    targets = extent / 2 + extent * centred / np.ptp(points, 0).clip(0.05)
    rows = np.arange(0, extent[1], step * 0.75**0.5)
    columns = [np.arange(offset, extent[0], step) for offset in (0, step / 2)]
    cells = np.array([(x, y) for k, y in enumerate(rows) for x in columns[k % 2]])
    assignment = linear_sum_assignment(cdist(targets, cells, "sqeuclidean"))[1]
    return cells[assignment] + (size - cells.max(0)) / 2
