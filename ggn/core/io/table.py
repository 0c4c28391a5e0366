"""Raw rows of text, of a workbook, or of an in-memory container. schema.py interprets them."""

from __future__ import annotations

import io
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from typing import Any

from ggn.core.errors import GgnError, format_truncated_list
from ggn.core.io import delimited
from ggn.core.io.cells import LiteralText, escape_cell, is_comment, unescape_cell
from ggn.core.io.delimited import SPACES, Dialect, Row
from ggn.core.io.files import StrPath
from ggn.core.io.input import InputFile

__all__ = ["SPACES", "Row", "Table", "TableSource", "open_table"]

# A path, a DataFrame, a Series, a list of rows, or a dict from a first cell to second cells.
type TableSource = StrPath | Iterable[Any]


class Table:
    """Rows of trimmed cells, which can be iterated repeatedly. `str` gives its name in messages."""

    separator = "\t"
    suffix = ""
    has_header: bool | None = None  # None for a file, whose header must be detected
    file: InputFile | None = None

    def __init__(self, name: str, rows: Iterable[Row]) -> None:
        self._name, self._rows = name, list(rows)

    def __str__(self) -> str:
        return self._name

    def __iter__(self) -> Iterator[Row]:
        return self.iterate_rows()

    def iterate_rows(self, comment_prefixes: tuple[str, ...] = ("#",)) -> Iterator[Row]:
        """Yield the rows that are neither empty nor comments."""
        return (row for row in self._rows if not is_comment(row[1][0], comment_prefixes))

    def iterate_lines(self) -> Iterator[tuple[int, str]]:
        """Yield the unsplit lines, without comments, for values that may contain separators."""
        for number, cells in self:
            escaped = (escape_cell(cell).replace('"', '""') for cell in cells)
            yield number, "\t".join(f'"{cell}"' if cell else "" for cell in escaped)

    def split_at_tabs(self) -> Table:
        """Return the table with commas, semicolons and spaces as ordinary characters."""
        if self.separator == "\t":
            return self
        lines = self.iterate_lines()
        rows = ((number, delimited.split_line(line.rstrip(",; "), "\t")) for number, line in lines)
        return Table(self._name, (row for row in rows if any(row[1])))

    def replace_rows(self, rows: Iterable[Row]) -> Table:
        """Return a table of other rows, with this one's name, separator and `has_header`."""
        table = Table(self._name, rows)
        table.separator, table.suffix = self.separator, self.suffix
        table.has_header = self.has_header
        return table


class _FileTable(Table):
    """The file is opened on first use, so that errors arise inside `add_path_to_errors`."""

    file: InputFile

    def __init__(self, file: InputFile) -> None:
        self._name, self.file, self.suffix = str(file), file, file.suffix

    @cached_property
    def _rows(self) -> list[Row]:  # type: ignore[override]
        names = list(sheets := read_sheets(self.file))
        if len(names) > 1:
            hint = f"choose one, as in '{self}#{names[0]}'"
            raise GgnError(f"has several sheets: {format_truncated_list(names)}; {hint}")
        return sheets[names[0]] if names else []

    @cached_property
    def _dialect(self) -> Dialect:
        if self.file.is_workbook:
            return Dialect("\t", 0)
        return delimited.detect_dialect(self.file.open_text())

    @property
    def separator(self) -> str:  # type: ignore[override]
        return self._dialect.separator

    def iterate_rows(self, comment_prefixes: tuple[str, ...] = ("#",)) -> Iterator[Row]:
        if self.file.is_workbook:
            return super().iterate_rows(comment_prefixes)
        return delimited.parse_rows(self.file.open_text(), self._dialect, comment_prefixes)

    def iterate_lines(self) -> Iterator[tuple[int, str]]:
        if self.file.is_workbook:
            return super().iterate_lines()
        self._dialect  # noqa: B018 (detecting it rejects a binary file)
        lines = enumerate((line.rstrip("\n") for line in self.file.open_text()), 1)
        return ((k, x) for k, x in lines if delimited.has_cells(x) and not is_comment(x.lstrip()))


def open_table(source: TableSource, name: str = "the table") -> Table:
    """`name` labels an in-memory `source` in messages."""
    if isinstance(source, Table):
        return source
    if isinstance(source, str | os.PathLike):
        return _FileTable(InputFile.from_source(source))
    if not isinstance(source, Iterable):
        raise GgnError(
            f"{name} must be a path, a DataFrame, a list or a dict, got {type(source).__name__}"
        )
    header, body = _split_container(source)
    texts = (map(format_cell, row) for row in ([header, *body] if header else body))
    rows = ([LiteralText(cell) if cell[:1] in "#!%" else cell for cell in row] for row in texts)
    table = Table(name, (row for row in enumerate(rows, 1) if any(row[1])))
    table.has_header = bool(header)
    return table


def format_cell(value: object) -> str:
    """Format `value` as a spreadsheet displays it. A missing value gives ""."""
    if isinstance(value, str | bytes):
        return (value.decode() if isinstance(value, bytes) else str(value)).strip()
    if isinstance(value, list | tuple | set | frozenset):
        return "; ".join(sorted(filter(None, map(format_cell, value))))
    text = str(value)
    if value is None or text in ("nan", "<NA>", "NaT"):
        return ""
    return text.removesuffix(".0") if re.fullmatch(r"-?\d+\.0", text) else text


def to_strings(values: object) -> list[str]:
    """Convert a scalar or an iterable, and drop missing values. Strings are not trimmed."""
    strings = (str(x) if isinstance(x, str) else format_cell(x) for x in _to_row(values))
    return list(filter(None, strings))


def to_string_pair(value: object, requirement: str) -> tuple[str, str]:
    """`requirement` starts the error message."""
    items = _to_row(value)
    if len(items) != 2 or len(strings := to_strings(items)) != 2:
        raise GgnError(f"{requirement}, and {value!r} is not")
    return strings[0], strings[1]


def _split_container(source: Any) -> tuple[list[object], Iterable[Iterable[object]]]:
    """Return the column names, which may be empty, and the data rows."""
    if hasattr(source, "itertuples"):  # a DataFrame
        has_ids = source.index.dtype.kind != "i" or any(source.index.names)
        frame = source.reset_index(allow_duplicates=True) if has_ids else source
        names = [*(name or "" for name in source.index.names if has_ids), *source.columns]
        has_names = source.columns.dtype.kind != "i"
        return names if has_names else [], frame.itertuples(index=False, name=None)
    is_labelled_series = hasattr(source, "iloc") and source.index.dtype.kind != "i"
    if isinstance(source, Mapping) or is_labelled_series:
        return [], [(key, x) for key, values in source.items() for x in _to_row(values) or [""]]
    rows = list(source)
    if all(isinstance(row, Mapping) for row in rows):
        keys = list(dict.fromkeys(key for row in rows for key in row))
        return keys, (map(row.get, keys) for row in rows)
    return [], map(_to_row, rows)


def _to_row(value: object) -> list[object]:
    if isinstance(value, str | bytes) or not isinstance(value, Iterable):
        return [value]
    return sorted(value, key=str) if isinstance(value, set | frozenset) else list(value)


def read_sheets(source: InputFile) -> dict[str, list[Row]]:
    """Read the sheet that `source` names, or else all visible non-empty sheets."""
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(source.content))
        names = [x.name for x in book.sheets_metadata if x.visible == SheetVisibleEnum.Visible]
        if source.sheet is not None:
            names = [x for x in book.sheet_names if x.casefold() == source.sheet.casefold()]
            if not names:
                available = format_truncated_list(book.sheet_names)
                raise GgnError(f"has no such sheet; its sheets: {available}")
        sheets = {}
        for name in names:
            sheet = book.get_sheet_by_name(name, load_merged_cells=False)
            cells = ([unescape_cell(format_cell(x)) for x in row] for row in sheet.to_python())
            rows = enumerate(cells, 1 + (sheet.start or (0,))[0])
            sheets[name] = [row for row in rows if any(row[1])]
        return {name: rows for name, rows in sheets.items() if rows}
    except CalamineError as error:
        raise GgnError(f"is not a workbook, or is corrupted ({error})") from None
