"""Interpretation of cell values: numbers, booleans and labels of totals."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence

import numpy as np

from ggn.core.errors import GgnError, format_truncated_list, logger
from ggn.core.io.cells import LiteralText

Column = str | int  # a name, or a number from 1, as a user specifies it

_TO_ASCII_NUMBER = str.maketrans(",−", ".-")
_TRUE = {"yes", "y", "true", "t", "1", "+", "x", "present", "observed", "included", "positive"}
_TRUE |= {"✓", "✔", "ja", "oui", "sí", "si", "wahr", "vrai"}
_FALSE = {"no", "n", "false", "f", "0", "absent", "excluded", "negated", "not", "negative"}
_FALSE |= {"not present", "not observed", "ruled out", "denied", "nein", "non", "falsch", "faux"}


def get_cell(cells: Sequence[str], index: int | None) -> str:
    """Return "" if `index` is None or beyond the row."""
    return cells[index] if index is not None and index < len(cells) else ""


def filter_or_keep_all(indices: list[int], predicate: Callable[[int], object]) -> list[int]:
    return list(filter(predicate, indices)) or indices


def parse_boolean(cell: str) -> bool | None:
    word = " ".join(cell.lower().replace("_", " ").split())
    word = re.sub(r"^([01])([.,]0*)?(e\+0+)?$", r"\1", word)
    return True if word in _TRUE else False if word in _FALSE else None


def is_boolean_column(cells: Iterable[str]) -> bool:
    """Whether all cells are booleans or blank, and not all of them are true."""
    if (values := set(cells)) == {"0"}:
        return False
    flags, has_blanks = set(map(parse_boolean, values - {"", "-"})), bool(values & {"", "-"})
    return None not in flags and (len(flags) + has_blanks > 1 or False in flags)


def is_total_label(cell: str) -> bool:
    match = re.fullmatch(r"(?i)(grand |sub-?)?totals?:?", cell)
    return bool(match) and not isinstance(cell, LiteralText)


def has_digit(cell: str) -> bool:
    return any(map(str.isdigit, cell))


def is_number(cell: str) -> bool:
    try:
        float(cell.translate(_TO_ASCII_NUMBER))
    except ValueError:
        return False
    return True


def parse_numbers(line_number: int, cells: list[str]) -> np.ndarray:
    try:
        vector = np.array([cell.translate(_TO_ASCII_NUMBER) for cell in cells], np.float64)
    except ValueError:
        invalid_cell = next(cell for cell in cells if not is_number(cell))
        raise GgnError(f"line {line_number}: '{invalid_cell}' is not a number") from None
    if not np.isfinite(vector).all():
        raise GgnError(f"line {line_number} has a value that is not finite")
    return vector


def warn_similar_ids(table: object, ids: list[str]) -> None:
    """Report ids that differ only in case, Unicode normalization or a final period."""
    first_spelling: dict[str, str] = {}
    pairs = []
    for name in ids:
        normalized = unicodedata.normalize("NFKC", name).casefold().rstrip(".")
        if first_spelling.setdefault(normalized, name) != name:
            pairs.append(f"{first_spelling[normalized]} and {name}")
    if pairs:
        message = "%s: these ids look alike, but count as different: %s"
        logger.warning(message, table, format_truncated_list(pairs))
