"""Delimited text: detection of the separator, and splitting lines into cells with `csv`."""

import csv
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain, islice
from typing import NamedTuple

from ggn.core.errors import GgnError
from ggn.core.io.cells import is_comment, unescape_cell

SPACES = " "
# In order of precedence: commas are the likeliest to be part of a name or a number.
_SEPARATORS = ("\t", ";", ",", "|")
_SAMPLE_LINE_COUNT = 300
# A Markdown code fence, Excel's separator declaration, or only separators.
_EMPTY_LINE = re.compile(r"\s*(```\w*|sep=.|[,;|\s]*)\s*", re.I)

csv.field_size_limit(2**31 - 1)  # a cell of genes can exceed the default of 128 KiB

type Row = tuple[int, list[str]]  # the number of its first line, and its trimmed cells


class Dialect(NamedTuple):
    separator: str
    column_count: int  # the median over the first lines


def has_cells(line: str) -> bool:
    return not _EMPTY_LINE.fullmatch(line)


def detect_dialect(lines: Iterable[str]) -> Dialect:
    """Choose the separator that splits the most lines, or spaces if it splits under half."""
    head = list(islice(filter(has_cells, lines), _SAMPLE_LINE_COUNT))
    if any("\0" in line for line in head):
        raise GgnError("is not a workbook, nor text in UTF-8, Windows-1252 or UTF-16 with a BOM")
    sample = [line for line in head if line.lstrip(' "')[:1] not in "#!%"] or head or [""]
    candidates = (*_SEPARATORS, SPACES)
    widths = {x: sorted(len(split_line(line, x)) for line in sample) for x in candidates}
    split_counts = {x: sum(width > 1 for width in widths[x]) for x in widths}
    separator = max(_SEPARATORS, key=split_counts.__getitem__)
    if 2 * split_counts[separator] < max(split_counts[SPACES], 1):
        separator = SPACES
    return Dialect(separator, widths[separator][len(sample) // 2])


def split_line(line: str, separator: str) -> list[str]:
    """Quotes that `csv` rejects, such as one that is not closed, are ordinary characters."""
    cells = line.split(None if separator == SPACES else separator)
    if '"' in line:
        text = line.replace("\t", " ").strip() if separator == SPACES else line
        with suppress(csv.Error):
            cells = _parse_record([text], separator, strict=separator in "\t ")
    trimmed = map(str.strip, cells)
    return list(map(unescape_cell, trimmed) if "'" in line else trimmed)


def parse_rows(lines: Iterable[str], dialect: Dialect, comments: tuple[str, ...]) -> Iterator[Row]:
    """Yield the non-empty rows, except those that start with one of the prefixes `comments`."""
    numbered_lines, separator = enumerate(lines, 1), dialect.separator
    for number, line in numbered_lines:
        is_plain = line[0].isalnum() and not ('"' in line or "'" in line or "=" in line)
        if is_plain and separator != SPACES:  # the fast path, for most lines of a large file
            yield number, [*map(str.strip, line.split(separator))]
        elif not has_cells(line) or is_comment(line.lstrip(), comments):
            continue
        elif '"' in line and _has_open_quote(line, dialect):
            record_lines = chain([line], (text for _, text in numbered_lines))
            yield number, _parse_multiline_record(number, record_lines, separator)
        elif any(cells := split_line(line, separator)):
            yield number, cells


def _parse_record(lines: Iterable[str], separator: str, strict: bool) -> list[str]:
    return next(csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict))


def _has_open_quote(line: str, dialect: Dialect) -> bool:
    """Whether a quoted cell continues on the next line."""
    cells = line.split("\t")
    # Formats such as GAF have tabs and no quoting, so a line with all its columns is complete.
    is_complete = dialect.separator == "\t" and len(cells) >= dialect.column_count
    is_single_line = dialect.separator == SPACES or line.lstrip().startswith("#")
    if is_single_line or (is_complete and not cells[-1].startswith('"')):
        return False
    with suppress(csv.Error):
        return _parse_record([line], dialect.separator, strict=False)[-1].endswith("\n")
    return False


def _parse_multiline_record(number: int, lines: Iterable[str], separator: str) -> list[str]:
    with suppress(csv.Error):
        cells = _parse_record(lines, separator, strict=True)
        # Two stray quotes would otherwise merge the rows between them.
        if not any("\t" in cell and "\n" in cell for cell in cells):
            return [unescape_cell(cell.strip()) for cell in cells]
    raise GgnError(f"line {number} has an unclosed quote; close or remove it")
