"""Reversible escaping of table cells, so that a spreadsheet never evaluates one as a formula.

Text that starts like a formula, or like a comment in a row's first cell, is prefixed with '. Text
with control characters or outer whitespace is prefixed with '\\, and those characters and its
backslashes are written as \\uXXXX.
"""

import re

_FORMULA_PREFIXES = "=+-@"
_CONTROL = r"[\x00-\x08\x0b-\x1f\x7f\ufeff]"
_NEEDS_ESCAPES = re.compile(rf"{_CONTROL}|^\s|\s\Z|^'[-=+@#\\]")
_ESCAPED_CHARACTER = re.compile(rf"{_CONTROL}|\\|^\s|\s\Z")
_SPREADSHEET_ERROR = re.compile(r"(#N/A|#NV|#[A-Z/0]+[!?])(?!\w)")


class LiteralText(str):
    """A cell that was escaped, and so is never a comment, a header or a label of totals."""


def escape_cell(cell: str, is_first: bool = True, is_typed: bool = False) -> str:
    """`is_typed` is for a workbook, whose string cells are never formulas."""
    if _NEEDS_ESCAPES.search(cell):
        return "'\\" + _ESCAPED_CHARACTER.sub(lambda match: f"\\u{ord(match[0]):04x}", cell)
    is_formula = cell.startswith(tuple(_FORMULA_PREFIXES)) and (is_first or cell not in "+-")
    return f"'{cell}" if (is_formula and not is_typed) or (is_first and cell[:1] == "#") else cell


def unescape_cell(cell: str) -> str:
    if cell[:2] == "'\\":
        text = re.sub(r"\\u([0-9a-f]{4})", lambda match: chr(int(match[1], 16)), cell[2:])
        return LiteralText(text)
    is_prefixed = len(cell) > 1 and cell[0] == "'" and cell[1] in f"{_FORMULA_PREFIXES}#"
    return LiteralText(cell[1:]) if is_prefixed else cell


def is_comment(text: str, prefixes: tuple[str, ...] = ("#",)) -> bool:
    """A spreadsheet error such as #N/A starts a data row, not a comment."""
    is_prefixed = text.startswith(prefixes) and not isinstance(text, LiteralText)
    return is_prefixed and not _SPREADSHEET_ERROR.match(text)


def clear_error_cell(cells: list[str]) -> list[str]:
    """Empty a first cell such as #N/A, so that it is not read as a node or gene."""
    is_error = _SPREADSHEET_ERROR.fullmatch(cells[0]) and not isinstance(cells[0], LiteralText)
    return ["", *cells[1:]] if is_error else cells
