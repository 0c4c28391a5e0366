"""The outputs of `enrich` and `summarise`: a table, a workbook or a report, and two figures."""

from collections.abc import Iterable
from functools import partial
from typing import NamedTuple

from ggn.apps.enrichment.dot_plot import MAX_ROWS, draw_dot_plot
from ggn.apps.enrichment.map_plot import draw_group_map
from ggn.apps.enrichment.options import FDR
from ggn.apps.enrichment.report import render_report
from ggn.apps.enrichment.result import EnrichmentResult
from ggn.core.errors import GgnError, format_count, logger
from ggn.core.io.figures import render_svg, save_figure, validate_figure_path
from ggn.core.io.files import StrPath, get_suffix, write_text
from ggn.core.io.outputs import TABLE_SUFFIXES, validate_suffix
from ggn.core.io.writer import MAX_CELL_LENGTH, OutputRows, write_rows, write_workbook
from ggn.core.validation import validate_integer
from ggn.embeddings.inputs import validate_outputs

_GROUP_HEADER = (
    "list group representative representative_name namespace {} terms representative_genes genes"
)


class EnrichmentOutputs(NamedTuple):
    output: StrPath | None
    plot: StrPath | None
    map: StrPath | None
    top: int

    def validate_paths(self, inputs: Iterable[object]) -> None:
        validate_integer("top", self.top, 1, MAX_ROWS)
        validate_outputs([self.output, self.plot, self.map], inputs)
        validate_figure_path(self.plot)
        validate_figure_path(self.map)
        try:
            validate_suffix(self.output, TABLE_SUFFIXES)
        except GgnError as error:
            raise GgnError(f"{error}. --plot draws the figure") from None

    def write_result(self, result: EnrichmentResult) -> None:
        draw_dots = partial(draw_dot_plot, result, self.top)
        if self.output is not None and get_suffix(self.output) == ".xlsx":
            write_workbook(self.output, _build_sheets(result))
        elif self.output is not None and get_suffix(self.output) == ".html":
            write_text(self.output, render_report(result, render_svg(draw_dots)))
        elif self.output is not None:
            write_rows(self.output, result.header, result.rows)
        if self.plot is not None:
            save_figure(draw_dots, self.plot)
        if self.map is not None:
            save_figure(partial(draw_group_map, result), self.map)
        if (self.plot or self.map) and (count := sum(not x.is_significant for x in result.terms)):
            message = "the figures omit %s with an FDR above %g; --fdr sets another cut-off"
            logger.warning(message, format_count(count, "term"), FDR)


def _build_sheets(result: EnrichmentResult) -> dict[str, OutputRows]:
    group_rows: list[list] = [_GROUP_HEADER.format(result.statistic.lower()).split()]
    for terms in result.list_groups():
        first, genes = terms[0], sorted({gene for term in terms for gene in term.genes})
        labels = first.list_name, first.group, first.id, first.name, first.namespace
        gene_cells = ",".join(first.genes), ",".join(genes)
        group_rows.append([*labels, 10.0**-first.neg_log10_p, len(terms), *gene_cells])
    sheets: dict[str, OutputRows] = {
        "groups": group_rows,
        "terms": [result.header, *result.rows],
        "methods": [("item", "value"), ("methods", result.methods), *result.get_metadata().items()],
    }
    return {name: (map(_truncate_cell, row) for row in rows) for name, rows in sheets.items()}


def _truncate_cell(cell: object) -> object:
    """The genes of a broad term in a long list may exceed a workbook's limit."""
    if not isinstance(cell, str) or len(cell) < MAX_CELL_LENGTH:
        return cell
    return f"{cell[: MAX_CELL_LENGTH - 50].rpartition(',')[0]} … (truncated; a .tsv has all)"
