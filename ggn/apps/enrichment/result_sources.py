"""Opening the files or in-memory containers that `summarise` takes."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from ggn.apps.enrichment.result_table import is_term_title
from ggn.apps.enrichment.sources import get_named_sources, is_file
from ggn.core.io.table import Table, open_table


def normalize_container(results: Any) -> Any:
    """Convert a named Series or a dict of columns to a DataFrame, so that the names are used."""
    if isinstance(results, pd.Series) and isinstance(results.name, str):
        has_terms = results.index.dtype.kind != "i"
        return results.reset_index(allow_duplicates=True) if has_terms else results.to_frame()
    if isinstance(results, Mapping) and any(hasattr(x, "columns") for x in results.values()):
        return results
    if isinstance(results, Mapping) and all(map(pd.api.types.is_list_like, results.values())):
        if any(is_term_title(str(key)) for key in results):
            return pd.DataFrame({key: pd.Series(values) for key, values in results.items()})
        if all(isinstance(x, str) for terms in results.values() for x in terms):
            rows = [(key, x) for key, terms in results.items() for x in normalize_container(terms)]
            return pd.DataFrame(rows, columns=["list", "id"])
    return sorted(results, key=str) if isinstance(results, set | frozenset) else results


def open_result_tables(results: Any) -> dict[str, Table]:
    """Return the tables by list name. A dict whose values are not all tables is one table."""
    sources = get_named_sources(results, "")
    if not sources or not all(hasattr(x, "columns") or is_file(x) for x in sources.values()):
        sources = {"": results}
    return {x: open_table(_move_index_last(y), x or "the results") for x, y in sources.items()}


def _move_index_last(frame: Any) -> Any:
    """A DataFrame's index may hold the terms. As the last column, it renumbers no other."""
    if not hasattr(frame, "columns"):
        return frame
    if frame.index.dtype.kind == "i":
        return frame.reset_index(drop=True)
    index = frame.index.to_frame(index=False).rename(columns={0: ""})
    is_numbered = frame.columns.dtype.kind == "i"
    return pd.concat([frame.reset_index(drop=True), index], axis=1, ignore_index=is_numbered)
