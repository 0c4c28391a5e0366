"""Reads the new terms of `suggest` from a file or from any container."""

from collections.abc import Mapping
from itertools import compress, islice
from typing import Any

from ggn.apps.curation.texts import TermTexts
from ggn.core.errors import GgnError
from ggn.core.io.files import add_path_to_errors
from ggn.core.io.schema import Records, Schema, match_table, read_table
from ggn.core.io.table import SPACES, TableSource, open_table
from ggn.core.term_lists import NAME_COLUMNS, is_dataframe, is_scalar, to_term, to_term_list

_NEW_TERMS = Schema(
    required={"name": "(new|term|class)*names? (new|term|class)*labels? (new)?terms?"},
    optional={
        "definition": "(term)?def(inition)?s? descriptions?",
        "synonyms": "(exact)?synonyms?",
    },
)


def read_new_terms(source: TableSource) -> TermTexts:
    """A name may contain commas, so they separate columns only under a header."""
    with add_path_to_errors(table := open_table(source, "the names")):
        records = match_table(table, _NEW_TERMS)
        if table.separator == SPACES or not records.indices or sum(map(bool, records.header)) < 2:
            lines = table.split_at_tabs()
            # After the third line, "name" is data and not a header.
            fourth_row = [cells for _, cells in islice(lines, 3, 4)]
            records = match_table(lines, _NEW_TERMS, fourth_row.__contains__)
            records.indices = records.indices or {"name": records.unused_indices}
            if not records.header and len(records.indices["name"]) > 1:
                raise GgnError("has several columns; add a header with 'name' above the names")
            records.warn_skipped_lines()
        records.validate_widths()
        records.warn_unused_flags("delete that column, and the rows that you do not need")
        return _build_texts(records)


def to_new_terms(source: Any) -> TermTexts:
    """Convert a container of names. A table may also have definitions and synonyms."""
    names_only = TermTexts.from_lists(to_term_list(source, NAME_COLUMNS, skip_missing=True))
    is_table = isinstance(source, Mapping) and not any(map(is_scalar, source.values()))
    if not (is_dataframe(source) or (is_table and any(x in source for x in NAME_COLUMNS))):
        return names_only
    columns = {source.index.name: source.index} if is_dataframe(source) else {}
    columns = {str(key).lower(): list(x) for key, x in (columns | dict(source.items())).items()}
    names = next((columns[header] for header in NAME_COLUMNS if header in columns), None)
    details = {x: columns[x] for x in columns if len(_NEW_TERMS.match_header(["name", x])) > 1}
    if names is None or not details:
        return names_only
    if any(len(column) != len(names) for column in details.values()):
        raise GgnError("the table's columns differ in length")
    rows = [
        {"name": to_term(name), **{key: _format_cell(x[k]) for key, x in details.items()}}
        for k, name in enumerate(names)
    ]
    return _build_texts(read_table(rows, _NEW_TERMS))


def _format_cell(value: Any) -> str:
    return (to_term(value) or "") if is_scalar(value) else "|".join(to_term_list(value))


def _build_texts(records: Records) -> TermTexts:
    if not any(names := records.get_values("name")):
        raise GgnError("contains no names")
    definitions, synonyms = (
        [" ".join(cell.split()) for cell in compress(records.get_values(field), names)]
        for field in ("definition", "synonyms")
    )
    return TermTexts(
        list(filter(None, names)), definitions, [x.replace("|", "\n") for x in synonyms]
    )
