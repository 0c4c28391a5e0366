"""The option `where`, and the filters that known table formats need."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from ggn.core.errors import GgnError, format_truncated_list
from ggn.core.io.columns import get_cell
from ggn.core.io.schema import normalize_name
from ggn.core.io.table import Table, format_cell
from ggn.ontology.readers.edge_columns import match_edge_header
from ggn.ontology.readers.lineage_tables import RANK_SCHEMA

_ANY_VALUE = "*"


class _FormatFilter(NamedTuple):
    """It applies to a header that has all of `conditions`. Column names are normalized."""

    conditions: dict[str, str]
    ignored_columns: str
    key_column: str  # it repeats only in a file that has past versions of its rows


_FORMAT_FILTERS = [
    _FormatFilter(  # the relationships of SNOMED CT's RF2
        {"active": "1", "typeid": "116680003", "destinationid": _ANY_VALUE},
        "effectivetime moduleid relationshipgroup characteristictypeid modifierid",
        "id",
    )
]


def filter_table(table: Table, where: Mapping[Any, Any]) -> Table:
    """Keep the rows that satisfy `where`, whose values are compared without letter case.

    A filtered column is then emptied, unless its name makes it an endpoint, a relation or a rank.
    """
    records = match_edge_header(table, {"where": list(where)})
    indices = {normalize_name(name): index for index, name in enumerate(records.header)}
    filters: dict[int, Any] = {}
    for conditions, ignored_columns, key_column in _FORMAT_FILTERS:
        if conditions.keys() <= indices.keys():
            conditions = dict.fromkeys(ignored_columns.split(), _ANY_VALUE) | conditions
            filters = {indices[name]: x for name, x in conditions.items() if name in indices}
            keys = records.columns[indices[key_column]] if key_column in indices else ()
            if len(set(keys)) < len(keys):
                raise GgnError(f"has several versions of one {key_column}; give a snapshot file")
    filters |= {records.resolve_column(column): values for column, values in where.items()}
    if not filters:
        return table

    rows = records.rows
    for index, values in filters.items():
        is_scalar = not isinstance(values, list | tuple | set)
        accepted = {format_cell(x).casefold() for x in ([values] if is_scalar else values)}
        if _ANY_VALUE not in accepted:
            rows = [row for row in rows if get_cell(row[1], index).casefold() in accepted]
        if not rows:
            present = format_truncated_list(map(repr, sorted(set(records.columns[index]))))
            raise GgnError(f"--where keeps no row; {records.format_column(index)} has {present}")
    fields = records.schema.match_header(records.header) | RANK_SCHEMA.match_header(records.header)
    emptied = set(filters).difference(*(x for name, x in fields.items() if name != "node"))
    rows = [(n, ["" if k in emptied else x for k, x in enumerate(cells)]) for n, cells in rows]
    head = (row for row in table.iterate_rows(()) if row[0] < records.first_line)
    return table.replace_rows([*head, *(row for row in rows if any(row[1]))])
