"""Checking that no unused column of a query table could change the queries."""

import re
from collections.abc import Collection

from ggn.apps.annotations.cells import NEGATION, is_blank
from ggn.apps.annotations.features import FeatureMatcher
from ggn.apps.annotations.generic_table import is_row_counter
from ggn.apps.annotations.specific import find_uninformative_terms
from ggn.core.errors import GgnError
from ggn.core.io.columns import get_cell, is_boolean_column
from ggn.core.io.schema import Records
from ggn.core.io.table import Row

_FEATURE_NAME = re.compile("feature|symptom|phenotyp|finding|hpo")
_NEGATION_WORD = re.compile(rf"(?i)(?<![\w-])({NEGATION}|denies|never|neg|0/\d+)\b")
_NO_SEVERITY = re.compile(rf"{_NEGATION_WORD.pattern}|^(none|normal|0)$")
_HINT = "name it 'term 2' if it lists features, 'family' if it is part of the id, or else 'note'"


def read_query_rows(
    records: Records, matcher: FeatureMatcher, status_indices: Collection[int]
) -> list[Row]:
    """Validate the columns and return the rows. Ids that recur across families become FAMILY/ID."""
    indices, ids = records.indices, records.get_values("gene")
    has_skipped_rows = records.header or records.titles
    if has_skipped_rows and not records.schema.match_header(records.header):
        raise GgnError(
            "starts with a line that is neither a known header nor a known feature; correct the "
            "feature, name the columns 'patient' and 'term', or start a title with #"
        )
    if not records.header and any(not x.isdigit() and matcher.has_term(x) for x in set(ids)):
        raise GgnError("has terms among its ids; add a header with 'patient', 'term 1', 'term 2'")
    families = [k for k in indices.get("family", []) if k not in indices["gene"]]
    is_qualified = any(_has_several_values(ids, records.columns[k]) for k in families)
    if is_qualified and (not indices["gene"] or not all(all(records.columns[k]) for k in families)):
        raise GgnError(f"needs a patient id and {records.format_columns(families)} in every row")

    used = {k for x in ("gene", "terms", "absent_terms", "evidence") for k in indices[x]}
    for index in range(len(records.columns)):
        if index not in (*used, *families, *status_indices) and not is_row_counter(records, index):
            _validate_column(records, index, matcher, bool(status_indices), families)
    if not is_qualified:
        return records.rows
    (id_index,) = indices["gene"]
    return [
        (number, [*cells[:id_index], key, *cells[id_index + 1 :]])
        for number, cells in records.rows
        for key in ["/".join(get_cell(cells, k) for k in (*families, id_index))]
    ]


def _has_several_values(keys: Collection[object], cells: Collection[str]) -> bool:
    """Return whether the rows of any key have different non-blank `cells`."""
    pairs = {(key, x.casefold()) for key, x in zip(keys, cells, strict=True) if not is_blank(x)}
    return len(pairs) > len(dict(pairs))


def _validate_column(
    records: Records, index: int, matcher: FeatureMatcher, has_status: bool, families: list[int]
) -> None:
    indices, cells, name = records.indices, records.columns[index], records.get_name(index)
    column = records.format_columns([index])
    is_note, is_metadata = index in indices.get("notes", []), index in indices.get("metadata", [])
    if not (has_status or is_metadata or index in indices["qualifier"] or is_boolean_column(cells)):
        pattern = _NO_SEVERITY if name == "severity" else _NEGATION_WORD
        for cell in filter(pattern.search, cells):
            if not matcher.is_term(cell):
                raise GgnError(
                    f"column {column} contains '{cell[:40]}', which may negate a feature; add a "
                    "column 'status' with present or absent in each row, or delete this column"
                )
    is_free_text = is_metadata or re.match("note|comment|remark", name)
    if not is_free_text and (term := _find_unused_term(records, index, matcher)):
        raise GgnError(f"column {column} contains the unused feature '{term}'; {_HINT}")
    if index in (*indices["label"], *indices["qualifier"]) or all(map(is_blank, cells)):
        return
    if not is_note and (not records.header or _FEATURE_NAME.search(name)):
        raise GgnError(f"column {column} may contain unknown features; {_HINT}")
    key_columns = [records.columns[k] for k in (*families, *indices["gene"])]
    keys = list(zip(*key_columns, strict=True)) or [()] * len(cells)
    if (not is_note or name in ("sex", "gender")) and _has_several_values(keys, cells):
        raise GgnError(f"column {column} has several values for one patient; {_HINT}")


def _find_unused_term(records: Records, index: int, matcher: FeatureMatcher) -> str | None:
    """Return a term in the name or a cell of a column that the term columns of its row lack."""
    resolve = matcher.resolver.resolve_id
    ignored = find_uninformative_terms(matcher.resolver.graph)
    term_indices = records.indices["terms"] + records.indices["absent_terms"]
    for cells in [records.header, *(cells for _, cells in records.rows)]:
        text = ", ".join(get_cell(cells, k) for k in term_indices)
        used = {resolve(term) for term, _ in matcher.parse_terms(text)}
        if not used and index in records.indices["label"]:  # the label replaces a missing id
            continue
        for term, _ in matcher.parse_terms(get_cell(cells, index)):
            is_term = matcher.is_term(term) and not term.isdigit()
            if is_term and resolve(term) not in used and resolve(term) not in ignored:
                return term
    return None
