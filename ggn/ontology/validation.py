"""Validation of a model's ids and arrays, and alignment of its rows with a graph's nodes."""

from collections import Counter
from collections.abc import Iterable

import numpy as np

from ggn.core.errors import GgnError, format_count, format_truncated_list, logger
from ggn.core.limits import MAX_ID_LENGTH
from ggn.ontology.graph import Graph


def validate_ids(ids: object, rows: int) -> np.ndarray:
    """Return `ids` as an array of `rows` distinct strings."""
    if isinstance(ids, set | frozenset):
        raise GgnError("a set of ids has no order to match the rows by; give a list")
    is_lazy = isinstance(ids, Iterable) and not isinstance(ids, str | np.ndarray)
    array = np.fromiter(ids, object) if is_lazy else np.asarray(ids)  # type: ignore[call-overload]
    if array.shape != (rows,):
        row_count, id_count = format_count(rows, "row"), format_count(array.size, "id")
        raise GgnError(f"there are {row_count} of numbers but {id_count}")
    if array.dtype.kind in "Of" and not all(isinstance(key, str) for key in array):
        import pandas as pd

        if len(gaps := np.flatnonzero(pd.isna(array))):
            raise GgnError(f"ids are missing, at position {format_truncated_list(gaps)}")
    array = array.astype(str)
    if np.char.str_len(array).max(initial=0) > MAX_ID_LENGTH:
        raise GgnError(f"an id is longer than {MAX_ID_LENGTH} characters")
    if duplicates := sorted(key for key, count in Counter(array.tolist()).items() if count > 1):
        raise GgnError(f"ids are repeated: {format_truncated_list(duplicates)}")
    return array


def align_rows(graph: Graph, ids: np.ndarray) -> np.ndarray:
    """Return the index in `ids` of each node of `graph`. A missing node is an error."""
    row_by_id = {key: row for row, key in enumerate(ids.tolist())}
    rows = np.array([row_by_id.pop(key, -1) for key in graph])
    extra_count = format_count(len(row_by_id), "id")
    extra = f"has {extra_count} that the graph does not ({format_truncated_list(row_by_id)})"
    if len(missing := graph.ids[rows < 0]):
        raise GgnError(
            f"the embedding lacks {len(missing):,} of the graph's {len(graph):,} nodes "
            f"({format_truncated_list(missing)})" + (f", and {extra}" if row_by_id else "")
        )
    if row_by_id:
        logger.warning("the embedding %s", extra)
    return rows


def validate_same_nodes(graph: Graph, ids: np.ndarray) -> None:
    """For a model that stores its graph, and cannot score another."""
    if not np.array_equal(graph.ids, ids):
        raise GgnError("the model was fitted on a graph with other nodes")


def validate_array(name: str, values: object, axes: int) -> np.ndarray:
    """Return `values` as a non-empty array of finite numbers with `axes` dimensions."""
    try:
        array = np.asarray(values)
        array = array.astype(np.float64) if array.dtype == object else array
    except (TypeError, ValueError):
        raise GgnError(f"'{name}' must be numbers, in rows of one length and with no gap") from None
    if array.dtype.kind not in "fiu" or array.ndim != axes or 0 in array.shape[:2]:
        raise GgnError(f"'{name}' must be a non-empty array of numbers with {axes} axes")
    if not np.isfinite(array).all():
        raise GgnError(f"'{name}' holds values that are not finite")
    return array
