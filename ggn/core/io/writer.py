"""Writing tables, in the format that the path's suffix selects. The default is tab-separated."""

import csv
import io
import math
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from ggn.core.errors import GgnError
from ggn.core.io.cells import LiteralText, escape_cell
from ggn.core.io.files import StrPath, get_suffix, open_text_output, write_atomically
from ggn.core.io.outputs import TABLE_SUFFIXES, validate_suffix, validate_table_size
from ggn.core.io.pages import generate_page

OutputRows = Iterable[Iterable[object]]
MAX_CELL_LENGTH = 32_767  # of a workbook
_WIDTH_SAMPLE_ROWS, _MAX_COLUMN_WIDTH = 100, 60
# A spreadsheet would change an id with over 15 digits or a leading zero, so such ids stay text.
_NUMBER = re.compile(r"-?(0|[1-9]\d{0,14})(\.\d+)?([eE][-+]?[012]?\d?\d)?")
_TABLE_TEMPLATE = """{% block body %}
<div class="scroll"><table>
<thead><tr><th class="label">{{ header[0] }}</th>
{% for cell in header[1:] %}<th>{{ cell }}</th>{% endfor %}</tr></thead>
{% for row in rows %}<tr><td class="label">{{ row[0] }}</td>
{% for cell in row[1:] %}<td>{{ cell }}</td>{% endfor %}</tr>
{% endfor %}</table></div>
{% endblock %}"""


class _Verbatim(str):
    """A cell that is written without escaping."""


def mark_verbatim(cell: str) -> str:
    """For a cell copied from an input: keep a negative number, or a name with #, unescaped."""
    is_safe = re.fullmatch(r"[-+]?(\d+[.,]?\d*|\.\d+)([eE][-+]?\d+)?|-?Inf|#[ \w]*", cell)
    return _Verbatim(cell) if is_safe and not isinstance(cell, LiteralText) else cell


def write_rows(
    path: StrPath | None, header: Sequence[str], rows: OutputRows, digits: int = 6
) -> None:
    """If `path` is None or "-", write to standard output."""
    path = path or "-"
    validate_suffix(path, TABLE_SUFFIXES)
    suffix, table = get_suffix(path), chain([header], rows)
    if suffix == ".xlsx":
        write_workbook(path, {"Sheet1": table}, digits)
        return
    escape, float_format = lru_cache(2**16)(escape_cell), f"%.{digits}g"  # ids repeat

    def format_value(value: object, is_first: bool) -> str:
        if isinstance(value, float):
            return "NaN" if math.isnan(value) else float_format % value
        if suffix == ".html" or isinstance(value, _Verbatim | int):
            return str(value)
        return escape(str(value), is_first)

    cells = ([format_value(value, not index) for index, value in enumerate(row)] for row in table)
    with open_text_output(path) as stream:
        if suffix == ".html":
            title = Path(path).stem
            stream.writelines(generate_page(_TABLE_TEMPLATE, title, header=next(cells), rows=cells))
        else:
            csv.writer(stream, delimiter=_get_separator(path), lineterminator="\n").writerows(cells)


def write_square_matrix(
    path: StrPath | None, corner: str, labels: list[str], values: np.ndarray
) -> None:
    """Like `write_rows`, but format each row with one call, as there may be 10⁹ values."""
    path = path or "-"
    validate_suffix(path, TABLE_SUFFIXES)
    rows, separator = zip(labels, values, strict=True), _get_separator(path)
    if get_suffix(path) in (".xlsx", ".html"):
        write_rows(path, [corner, *labels], ([label, *row.tolist()] for label, row in rows))
        return
    row_format = f"{separator}%.6g" * len(labels) + "\n"
    with open_text_output(path) as stream:
        writer = csv.writer(stream, delimiter=separator, lineterminator="")
        writer.writerow([corner, *(escape_cell(label, is_first=False) for label in labels)])
        stream.write("\n")
        for label, row in rows:
            writer.writerow([escape_cell(label)])
            stream.write((row_format % tuple(row.tolist())).replace("nan", "NaN"))


def _get_separator(path: StrPath) -> str:
    return "," if get_suffix(path) == ".csv" else "\t"


def write_workbook(path: StrPath, sheets: Mapping[str, OutputRows], digits: int = 6) -> None:
    """The first row of each sheet is its header."""
    from xlsxwriter import Workbook
    from xlsxwriter.exceptions import FileCreateError

    # After a failed write to a file, XlsxWriter's unclosed ZipFile would print a traceback.
    buffer = io.BytesIO()
    with write_atomically(path) as temporary, TemporaryDirectory() as directory:
        book = Workbook(buffer, {"constant_memory": True, "use_zip64": True, "tmpdir": directory})
        for name, rows in sheets.items():
            _write_sheet(book, name, rows, path, digits)
        try:
            book.close()
        except FileCreateError as error:
            raise error.args[0] from None  # the OSError
        temporary.write_bytes(buffer.getbuffer())


def _write_sheet(book: Any, name: str, rows: OutputRows, path: StrPath, digits: int) -> None:
    sheet, widths = book.add_worksheet(name), defaultdict[int, int](int)
    sheet.freeze_panes(1, 0)
    sheet.set_row(0, None, book.add_format({"bold": True}))
    for row_index, row in enumerate(rows):
        cells = [_to_workbook_cell(value, not index, digits) for index, value in enumerate(row)]
        validate_table_size(path, row_index, len(cells))
        for index, cell in enumerate(cells):
            write = sheet.write_string if isinstance(cell, str) else sheet.write_number
            if cell != "" and write(row_index, index, cell):
                limit = f"a workbook is limited to {MAX_CELL_LENGTH:,} characters in a cell"
                raise GgnError(f"{path}: {limit}, and row {row_index + 1} has more; write a .tsv")
            if row_index < _WIDTH_SAMPLE_ROWS:
                widths[index] = max(widths[index], len(str(cell)))
    for index, width in widths.items():
        sheet.set_column(index, index, min(width, _MAX_COLUMN_WIDTH) + 2)


def _to_workbook_cell(value: object, is_first: bool, digits: int) -> str | float:
    if isinstance(value, float | np.floating) and math.isfinite(value):
        return float(f"%.{digits}g" % value)
    if isinstance(value, int | np.integer | _Verbatim) and _NUMBER.fullmatch(str(value)):
        return float(str(value))
    if isinstance(value, _Verbatim):
        return value
    return "NaN" if value != value else escape_cell(str(value), is_first, is_typed=True)
