"""Conversion of scalars, sequences, mappings and DataFrames to lists of terms or names."""

import re
import sys
from collections.abc import Iterable, Mapping
from numbers import Real
from typing import Any

import numpy as np

from ggn.core.errors import GgnError, format_count, format_truncated_list, logger
from ggn.core.io.table import format_cell

type Terms = str | int | Iterable[Any]
# Column names, in order of precedence.
ID_COLUMNS, NAME_COLUMNS = ("id", "term", "query", "name"), ("name", "label", "term", "query")


def is_scalar(value: object) -> bool:
    is_zero_dimensional = isinstance(value, np.ndarray) and not value.ndim
    return isinstance(value, str | bytes) or not isinstance(value, Iterable) or is_zero_dimensional


def is_dataframe(value: object) -> bool:
    """Avoids the slow import of pandas: a caller with a DataFrame has already imported it."""
    return "pandas" in sys.modules and isinstance(value, sys.modules["pandas"].DataFrame)


def to_term(value: Any) -> str | None:
    """Convert text or a number to a term. A missing value gives None."""
    if isinstance(value, np.generic | np.ndarray) and is_scalar(value):
        value = value.item()
    text = str(value) if isinstance(value, str) else format_cell(value)
    is_missing = is_scalar(value) and not text
    if isinstance(value, bool) or not (isinstance(value, str | bytes | Real) or is_missing):
        raise GgnError(f"a term or name must be text or a number, got {type(value).__name__}")
    return text or None


def to_term_list(
    source: Any, columns: tuple[str, ...] = ID_COLUMNS, skip_missing: bool = False
) -> list[str]:
    """A missing value is an error unless `skip_missing`, as results are matched by position."""
    terms = list(map(to_term, _get_values(source, columns)))
    if missing := [index for index, term in enumerate(terms) if term is None]:
        positions = format_truncated_list(missing)
        message = f"{format_count(len(missing), 'missing value')}, at position {positions}"
        if not skip_missing or not any(terms):
            raise GgnError(f"got {message}")
        logger.warning("skipped %s", message)
    return list(filter(None, terms))


def to_single_term(source: Any, columns: tuple[str, ...] = ID_COLUMNS) -> str:
    terms = to_term_list(source, columns)
    if len(terms) != 1:
        raise GgnError(f"expected one term at a time, got {len(terms):,}")
    return terms[0]


def to_term_pairs(a: Any, b: Any) -> list[tuple[str, str]]:
    """Zip `a` and `b`, and broadcast a scalar. If `b` is Ellipsis, `a` contains the pairs."""
    if b is ...:
        a, b = _unzip_pairs(a)
    first_terms, second_terms = to_term_list(a), to_term_list(b)
    if is_scalar(a) or is_scalar(b):
        return [(first, second) for first in first_terms for second in second_terms]
    if isinstance(a, set | frozenset) or isinstance(b, set | frozenset):
        raise GgnError("a set has no order to pair its terms by; give two lists")
    if len(first_terms) != len(second_terms):
        raise GgnError(f"the lists differ in length: {len(first_terms)} and {len(second_terms)}")
    return list(zip(first_terms, second_terms, strict=True))


def _unzip_pairs(source: Any) -> tuple[list[Any], list[Any]]:
    rows = source.to_numpy(object) if is_dataframe(source) else source
    rows = [rows] if is_scalar(rows) else rows.items() if isinstance(rows, Mapping) else rows
    pairs = [[] if is_scalar(row) else list(row) for row in rows]
    if any(len(pair) != 2 for pair in pairs):
        raise GgnError("give two terms, two lists of terms, or one list or table of pairs")
    return [pair[0] for pair in pairs], [pair[1] for pair in pairs]


def _get_values(source: Any, columns: tuple[str, ...]) -> Iterable[Any]:
    if is_scalar(source):
        return [source]
    if is_dataframe(source):
        index = {source.index.name: source.index} if source.index.name is not None else {}
        return _select_column(index | dict(source.items()), columns)
    if isinstance(source, Mapping):
        if any(name in source for name in columns) and not any(map(is_scalar, source.values())):
            return _select_column(source, columns)
        # A mapping from ids to names, such as `Graph.names`.
        has_id_keys = all(re.fullmatch(r"\w*[:_]?\d+", str(key)) for key in source)
        return source.values() if columns == NAME_COLUMNS and has_id_keys else source
    if isinstance(source, np.ndarray) and source.shape[1:] == (1,):
        return source[:, 0]
    return sorted(source, key=str) if isinstance(source, set | frozenset) else source


def _select_column(table: Mapping[Any, Any], columns: tuple[str, ...]) -> Iterable[Any]:
    values_by_name = {str(name).lower(): values for name, values in table.items()}
    matches = [values_by_name[name] for name in columns if name in values_by_name]
    if not matches and len(table) != 1:
        names = format_truncated_list(table)
        raise GgnError(f"the table needs one column, or one called {columns[0]}, and has {names}")
    return (matches or list(table.values()))[0]
