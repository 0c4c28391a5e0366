"""The dot plot: a row for each representative, and a column for each gene list."""

import textwrap
from itertools import groupby, islice
from typing import Any

import numpy as np

from ggn.apps.enrichment.plot_elements import draw_colour_bar, draw_placeholder
from ggn.apps.enrichment.result import EnrichedTerm, EnrichmentResult
from ggn.core.errors import logger
from ggn.ontology.go import NAMESPACES

MAX_ROWS, _MAX_LISTS, _LABEL_LINE_LENGTH = 60, 30, 52
_ROW_HEIGHT, _LINE_HEIGHT, _COLUMN_WIDTH = 0.22, 0.125, 0.42  # inches
_MIN_AREA, _MAX_AREA = 6, 190  # square points
_ABBREVIATIONS = {name: short.upper() for short, name in NAMESPACES.items()}


def draw_dot_plot(result: EnrichmentResult, top: int) -> Any:
    """The rows are the first `top` groups of each list. A list has a dot if it has a row's term."""
    if len(lists := result.lists[:_MAX_LISTS]) < len(result.lists):
        logger.warning("the plot shows the first %d of %d lists", len(lists), len(result.lists))
    groups = [x for x in result.list_groups(only_significant=True) if x[0].list_name in lists]
    if not groups:
        return draw_placeholder("No term is significant.")
    by_list = groupby((terms[0] for terms in groups), lambda term: term.list_name)
    max_rows = min(top, MAX_ROWS // len(lists))
    rows = {term.id: term for _, terms in by_list for term in islice(terms, max_rows)}
    has_genes = any(term.genes for term in rows.values())
    axes = _create_axes(list(rows.values()), lists)
    y_by_id = dict(zip(rows, axes.get_yticks(), strict=True))
    dots = [(term, len(terms)) for terms in groups for term in terms if term.id in rows]
    sizes = np.array([max(len(term.genes), 1) if has_genes else size for term, size in dots])
    values = np.array([term.neg_log10_p for term, _ in dots])
    width, height = axes.figure.get_size_inches()
    corner = width + 0.2, height - 1.15
    get_colours = draw_colour_bar(axes.figure, corner, values, result.statistic)

    def draw_dots(x: Any, y: Any, dot_sizes: Any, **style: Any) -> Any:
        areas = np.maximum(_MAX_AREA * dot_sizes / sizes.max(), _MIN_AREA)
        return axes.scatter(x, y, areas, edgecolors="#333333", linewidths=0.4, **style)

    columns = [lists.index(term.list_name) for term, _ in dots]
    draw_dots(columns, [y_by_id[x.id] for x, _ in dots], sizes, facecolors=get_colours(values))
    round_sizes = np.outer(10 ** np.arange(7), [1, 2, 5]).ravel()
    for size in round_sizes[round_sizes <= sizes.max()][-4:]:
        draw_dots([], [], size, facecolors="#BBBBBB", label=f"{size:,.0f}")
    position = {"loc": "upper left", "bbox_to_anchor": (1 + 0.14 / width, 1 - 1.25 / height)}
    style = {"frameon": False, "labelspacing": 1, "borderaxespad": 0, "alignment": "left"}
    title = "Genes" if has_genes else "Terms in\nthe group"
    axes.legend(title=title, handlelength=1.4, **position, **style)
    return axes.figure


def _create_axes(terms: list[EnrichedTerm], lists: list[str]) -> Any:
    """The axes fill their figure, which is extended around them when it is saved."""
    from matplotlib.figure import Figure

    labels = [term.label for term in terms]
    if len({term.namespace for term in terms}) > 1:
        tags = (_ABBREVIATIONS.get(term.namespace, term.namespace) for term in terms)
        labels = [f"{x} ({tag})" if tag else x for x, tag in zip(labels, tags, strict=True)]
    labels = [textwrap.fill(label, _LABEL_LINE_LENGTH) for label in labels]
    heights = np.array([_ROW_HEIGHT + _LINE_HEIGHT * label.count("\n") for label in labels])
    height, count = heights.sum() + 0.1, len(lists)
    width = min(_COLUMN_WIDTH * count, max(3.4, _ROW_HEIGHT * count)) + 0.2
    figure = Figure(figsize=(width, height))
    axes: Any = figure.add_axes((0, 0, 1, 1), xlim=(-0.7, count - 0.3), ylim=(height, 0))
    axes.set_yticks(np.cumsum(heights) - heights / 2 + 0.05, labels, linespacing=1)
    is_crowded = count > 1 and max(map(len, lists)) > 5 * width / count / _COLUMN_WIDTH
    rotation = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"} if is_crowded else {}
    axes.set_xticks(range(count), lists, **rotation)
    axes.grid(color="#E6E6E6", linewidth=0.5)
    axes.set_axisbelow(True)
    return axes
