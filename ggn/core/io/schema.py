"""The input seam: `read_table(source, schema)` finds a table's header and maps it to fields."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain, islice

from ggn.core.errors import GgnError, format_truncated_list, logger
from ggn.core.io.cells import is_comment
from ggn.core.io.columns import (
    Column,
    get_cell,
    has_digit,
    is_boolean_column,
    is_number,
    is_total_label,
)
from ggn.core.io.table import SPACES, Row, Table, TableSource, open_table

MAX_HEADER_ROW = 60
_IDENTIFIER = re.compile(r"[A-Za-z]+[:_]?\d{4,}|#?N/?A")

type RowPredicate = Callable[[list[str]], object]


def normalize_name(name: str) -> str:
    """Lower-case a column name, and drop everything but letters and digits."""
    return re.sub(r"[\W_]", "", name.lower())


@dataclass(frozen=True)
class Schema:
    """The fields of a table format, and the column names that stand for each.

    Aliases are space-separated regular expressions for a normalized name. The first alias that
    matches any column wins, and a column belongs to the first field that matches it.
    """

    required: Mapping[str, str] = field(default_factory=dict)  # aliases by field
    optional: Mapping[str, str] = field(default_factory=dict)
    repeated: Collection[str] = ()  # fields that take the columns of all their aliases
    hints: Mapping[str, str] = field(default_factory=dict)  # by field, if it is ambiguous

    def match_header(self, header: Sequence[str]) -> dict[str, list[int]]:
        """Return the column indices by field, or nothing if a required field is missing."""
        names = dict(enumerate(map(normalize_name, header)))
        indices: dict[str, list[int]] = {}
        for name, aliases in {**self.required, **self.optional}.items():
            for alias in aliases.split():
                if name in self.repeated or name not in indices:
                    for index in [k for k, text in names.items() if re.fullmatch(alias, text)]:
                        indices.setdefault(name, []).append(index)
                        del names[index]
            if name in self.required and name not in indices:
                return {}
        return indices


@dataclass
class Records:
    """The data rows of a table, and the columns that hold each field. Indices start at 0."""

    table: Table
    schema: Schema
    header: list[str]  # empty if the table has none
    first_line: int  # the number of the first line of data
    titles: list[Row]  # the rows above the header and the data, without comments
    indices: dict[str, list[int]]  # by field. A reader adds those that it finds by their values

    def filter_rows(self, rows: Iterable[Row]) -> Iterator[Row]:
        """Drop the titles, the header, and any repetition of it, as in concatenated files."""
        header, first_line = self.header, self.first_line
        return (row for row in rows if row[0] >= first_line and row[1] != header)

    @cached_property
    def rows(self) -> list[Row]:
        """All data rows, without a last row of totals."""
        rows = list(self.filter_rows(self.table))
        label, *sums = filter(None, rows[-1][1]) if len(rows) > 1 else [""]
        is_sum = is_total_label(label) and all(map(is_number, sums))
        if is_sum and not any(label in cells for _, cells in rows[:-1]):
            number = rows.pop()[0]
            logger.warning("%s: line %d (%s) was skipped as totals", self.table, number, label)
        return rows

    @cached_property
    def columns(self) -> list[tuple[str, ...]]:
        """The cells of `rows` by column, padded with empty cells."""
        rows = [cells for _, cells in self.rows]
        indices = range(max(map(len, [self.header, *rows])))
        return [tuple([x[k] if k < len(x) else "" for x in rows]) for k in indices]

    @property
    def unused_indices(self) -> list[int]:
        """The non-empty columns that no field maps to."""
        used = set(chain(*self.indices.values()))
        return [k for k, cells in enumerate(self.columns) if k not in used and any(cells)]

    def get_index(self, name: str) -> int | None:
        """Return the column of a field. Several candidates raise an error with the hint."""
        indices = self.indices.get(name, [])
        if len(indices) > 1:
            hint = self.schema.hints.get(name, "keep one")
            raise GgnError(
                f"has several columns for {name}: {self.format_columns(indices)}; {hint}"
            )
        return indices[0] if indices else None

    def get_values(self, name: str) -> Sequence[str]:
        """Return the cells of a field, which are empty if the table lacks it."""
        index = self.get_index(name)
        if index is None or index >= len(self.columns):
            return [""] * len(self.rows)
        return self.columns[index]

    def get_name(self, index: int) -> str:
        return normalize_name(get_cell(self.header, index))

    def resolve_column(self, column: Column) -> int:
        """Return the index of the column that an option names, or numbers from 1."""
        names = [title.lstrip("# ").casefold() for title in self.header]
        if isinstance(column, str) and (name := column.lstrip("# ").casefold()) in names:
            return names.index(name)
        indices = range(len(self.columns))
        if str(column).isdigit() and int(column) - 1 in indices:
            return int(column) - 1
        raise GgnError(f"has no column '{column}'; its columns: {self.format_columns(indices)}")

    def format_column(self, index: int) -> str:
        name = get_cell(self.header, index).lstrip("# ")
        return f"{index + 1} ({name})" if name else str(index + 1)

    def format_columns(self, indices: Iterable[int]) -> str:
        """Format columns to choose from. Without a header, each shows its first cell."""
        if self.header:
            return format_truncated_list(map(self.format_column, indices), 30)
        return format_truncated_list(
            f"{k + 1} ({next(filter(None, self.columns[k]), '')[:30]})" for k in indices
        )

    def validate_widths(self) -> None:
        """Refuse rows whose cells are shifted by a separator inside a value."""
        for number, cells in self.rows:
            last_number, last_cells = self.rows[-1]
            if self.table.separator == SPACES and len(cells) != len(last_cells):
                raise GgnError(
                    f"lines {number} and {last_number} have different numbers of words; separate "
                    "the columns with tabs if values contain spaces, and start a title with #"
                )
            if self.header and any(cells[len(self.header) :]):
                raise GgnError(
                    f"line {number} has more cells than the header; name every column, and quote "
                    "the cells that contain the separator"
                )

    def warn_unused_flags(self, hint: str = "") -> None:
        """Report unused yes/no columns, which may select rows. With a `hint`, raise an error."""
        for index in self.unused_indices:
            if is_boolean_column(self.columns[index]):
                message = f"column {self.format_column(index)} holds yes or no"
                if hint:
                    raise GgnError(f"{message}, which may say which rows count; {hint}")
                logger.warning("%s: %s, and is not used: every row counts", self.table, message)

    def warn_skipped_lines(self) -> None:
        """Report a guess: what was skipped above the data, unless a known header follows it."""
        if not self.schema.match_header(self.header) and self.table.has_header is None:
            for cells in filter(None, [*(cells for _, cells in self.titles), self.header]):
                text = " ".join(cells).strip()[:60]
                logger.warning("%s: '%s' was skipped as a title or header", self.table, text)


def read_table(
    source: TableSource,
    schema: Schema,
    is_data: RowPredicate | None = None,
    choices: Mapping[str, Sequence[Column]] | None = None,
) -> Records:
    """Like `match_table`, but refuse a table that lacks a required field."""
    records = match_table(open_table(source), schema, is_data, choices)
    if any(name not in records.indices for name in schema.required):
        names = " and ".join(", ".join(schema.required).rsplit(", ", 1))
        raise GgnError(f"needs a header with the columns {names}")
    return records


def match_table(
    table: Table,
    schema: Schema,
    is_data: RowPredicate | None = None,
    choices: Mapping[str, Sequence[Column]] | None = None,
) -> Records:
    """Find the header and map it to fields. An unknown or missing header maps to none.

    Args:
        is_data: whether a row is certainly data, so that any header is above it.
        choices: by field, the columns that the user chose. They override the aliases.
    """
    choices = {name: columns for name, columns in (choices or {}).items() if columns}
    names = {normalize_name(str(x)) for x in chain(*choices.values()) if not str(x).isdigit()}

    def count_fields(cells: list[str]) -> int:
        selected_count = len(names.intersection(map(normalize_name, cells)))
        return len(schema.match_header(cells)) + selected_count

    head = list(islice(table.iterate_rows(()), MAX_HEADER_ROW))
    header_index, start = _find_header(table, head, count_fields, is_data)
    header = [] if header_index is None else head[header_index][1]
    body = [cells for _, cells in head[start:] if not is_comment(cells[0])]
    # R's write.table leaves the column of row names out of the header.
    if header and body and all(len(cells) == len(header) + 1 and cells[-1] for cells in body):
        header = ["", *header]
    preceding = head[: start if header_index is None else header_index]
    titles = [row for row in preceding if not is_comment(row[1][0])]
    first_line = head[start - 1][0] + 1 if start else 0
    records = Records(table, schema, header, first_line, titles, schema.match_header(header))
    for name, columns in choices.items():
        selected = list(map(records.resolve_column, columns))
        others = {key: [k for k in x if k not in selected] for key, x in records.indices.items()}
        records.indices = {key: x for key, x in others.items() if x} | {name: selected}
    return records


def _find_header(
    table: Table,
    head: list[Row],
    count_fields: Callable[[list[str]], int],
    is_data: RowPredicate | None,
) -> tuple[int | None, int]:
    """Return the index in `head` of the header, if any, and that of the first row of data."""
    if table.has_header:
        return 0, 1
    rows = {k: cells for k, (_, cells) in enumerate(head) if not is_comment(cells[0])}
    end = next((k for k, cells in rows.items() if is_data and is_data(cells)), len(head))
    data = [cells for k, cells in rows.items() if k >= end] or list(rows.values())[-3:]
    width = max((sum(map(bool, cells)) for cells in data), default=0)

    # A known header: the row that names the most fields. It may start with #.
    scores = {
        index: count_fields(cells)
        for index, (_, cells) in enumerate(head[:end])
        if _count_names(cells) >= min(width, 2) and (index in rows or len(cells) >= width)
    }
    if any(scores.values()):
        index = max(scores, key=lambda k: (scores[k], _count_names(head[k][1])))
        while width == 1 and scores.get(index + 1):  # a title such as "New terms" above "Name"
            index += 1
        return index, index + 1

    for index, cells in rows.items():
        following = [row for k, row in rows.items() if k > index]
        is_repeated = any(cell in row for cell in filter(None, cells) for row in following)
        if index >= end or not following or is_repeated or table.has_header is False:
            return None, index
        is_prose = table.separator == SPACES and end in rows and len(cells) != len(rows[end])
        if is_prose or (width > 1 and _is_title(cells)):
            continue
        return (index, index + 1) if _is_unknown_header(cells, following) else (None, index)
    return None, 0


def _count_names(cells: list[str]) -> int:
    """The first column may be unnamed, and a label such as "Test type:" names no column."""
    return sum(map(bool, cells[1:])) + (not cells[0].endswith(":") or cells[-1].endswith(":"))


def _is_title(cells: list[str]) -> bool:
    """Whether only one cell is filled, and it is not an id whose other cells are empty."""
    text, *others = filter(None, cells)
    return not others and (len(cells) == 1 or " " in text or not has_digit(text))


def _is_unknown_header(cells: list[str], following: list[list[str]]) -> bool:
    """Whether a row without numbers or ids has a word above a column that always has digits."""
    if len(cells) < 2 or any(is_number(cell) or _IDENTIFIER.match(cell) for cell in cells):
        return False
    words = (k for k, cell in enumerate(cells) if normalize_name(cell) and not has_digit(cell))
    columns = ([row[k] for row in following if get_cell(row, k)] for k in words)
    return any(column and all(map(has_digit, column)) for column in columns)
