"""A grid of yes and no, with terms along one axis and genes or patients along the other."""

import re
from collections.abc import Iterable

from ggn.apps.annotations.cells import PREFIXED_ID, TermMatcher, is_blank
from ggn.apps.annotations.generic_table import PLAIN_TABLE, QUERY_TABLE
from ggn.apps.annotations.presence import is_status_column, is_unknown
from ggn.apps.annotations.records import Annotations
from ggn.core.errors import GgnError
from ggn.core.io.columns import get_cell, is_total_label, parse_boolean
from ggn.core.io.schema import Records, Schema, match_table
from ggn.core.io.table import Row, Table

# The header is the widest row above the first row that is mostly flags.
_GRID = Schema(optional={"column": ".*"})


def read_grid(sample: Table, rows: Iterable[Row], matcher: TermMatcher) -> Annotations | None:
    """Return None, without consuming `rows`, if `sample` is not a grid."""
    records = match_table(sample, _GRID, _is_flag_row)
    header = records.header
    if not header or any(matcher.has_id(cell) for _, cells in records.titles for cell in cells):
        return None
    values = [set(column[:200]) for column in records.columns[: len(header)]]
    flags = [k for k, cells in enumerate(values) if all(map(_is_flag, cells))]
    others = [k for k in range(len(header)) if k not in flags]
    body = (row for row in records.filter_rows(rows) if not is_total_label(row[1][0]))
    has_plus = any("+" in values[k] for k in flags)
    annotations = Annotations()

    def add_cell(gene: str, term: str, number: int, cell: str) -> None:
        flag = False if cell == "-" and has_plus else parse_boolean(cell)
        if flag is None and not is_unknown(cell):
            raise GgnError(
                f"line {number} has '{cell[:40]}' in a grid of yes and no; correct it, or name "
                "its column 'note' to ignore it"
            )
        # For a patient, no means absent. For a gene, it only means not annotated.
        if flag or (flag is False and matcher.is_query):
            annotations.rows.append((gene, term, "", "" if flag else "negated"))

    # If term ids are integers, row ids may match them.
    with_ids = [k for k in others if any(not x.isdigit() and matcher.has_id(x) for x in values[k])]
    if not with_ids and _has_term_header(records, flags, matcher):
        key_index, terms = _map_columns(records, flags, matcher)
        annotations.source, genes = "a grid, with a term in each column", set()
        for number, cells in body:
            if not (gene := get_cell(cells, key_index)):
                raise GgnError(f"line {number} lacks its id")
            if gene in genes and matcher.is_query:
                raise GgnError(f"line {number} repeats the id '{gene}'; give each row a unique id")
            genes.add(gene)
            annotations.rows.append((gene, "", "", ""))
            for index, term in terms.items():
                add_cell(gene, term, number, get_cell(cells, index))
        return annotations

    flags = [k for k in flags if header[k] and not is_status_column(header[k], values[k])]
    if "family" in QUERY_TABLE.match_header(header):  # its ids may all be 0 or 1
        return None
    keys = [k for k in others if k or header[k]]
    has_yes = any(parse_boolean(cell) for k in flags for cell in values[k])
    term_counts = {k: sum(bool(_parse_term(cell, matcher)) for cell in values[k]) for k in keys}
    has_term_rows = keys and all(2 * term_counts[k] > len(values[k]) for k in keys)
    if len(flags) < 2 or not has_yes or not has_term_rows:
        return None
    annotations.rows = [(header[k], "", "", "") for k in flags]
    annotations.source = "a grid, with a term in each row"
    for number, cells in body:
        text = next(filter(None, (get_cell(cells, k) for k in with_ids + keys)), "")
        term = _parse_term(text, matcher) or text
        for index in flags:
            add_cell(header[index], term, number, get_cell(cells, index))
    return annotations


def _has_term_header(records: Records, flags: list[int], matcher: TermMatcher) -> bool:
    """A name counts only above a column of `flags`, because "Onset" is also a term."""
    terms = {k: x for k, name in enumerate(records.header) if (x := _parse_term(name, matcher))}
    indices = [k for k, term in terms.items() if k in flags or PREFIXED_ID.search(term)]
    cells = {cell for k in indices for cell in records.columns[k] if not is_blank(cell)}
    return any(map(parse_boolean, cells)) or (len(indices) > 1 and bool(cells))


def _map_columns(
    records: Records, flags: list[int], matcher: TermMatcher
) -> tuple[int, dict[int, str]]:
    """Return the index of the id column, and the term of each column that may be one.

    An unknown name is returned as it is, so that it is reported like any unknown term.
    """
    fields = (QUERY_TABLE if matcher.is_query else PLAIN_TABLE).match_header(records.header)
    keys = [k for name in ("gene", "id", "name") for k in fields.get(name, [])]
    ignored = {k for x in ("notes", "symbol", "family", "metadata") for k in fields.get(x, [])}
    terms = {}
    for index, name in enumerate(records.header):
        term = _parse_term(name, matcher)
        words = {x for x in records.columns[index] if matcher.is_query and not x.isdigit()}
        has_features = index > 0 and any(parse_boolean(x) or matcher.has_term(x) for x in words)
        if name and index not in (*keys, *ignored) and (term or index in flags or has_features):
            terms[index] = term or name
    if not (keys := keys or [k for k in range(len(records.header)) if k not in terms]):
        raise GgnError("is a grid of terms, and needs a column of ids")
    return keys[0], terms


def _parse_term(cell: str, matcher: TermMatcher) -> str:
    """Return the only term in `cell`, or "". R writes HP.0001250 in a column name."""
    parsed = matcher.parse_terms(re.sub(r"^([A-Za-z]+)\.(\d+)$", r"\1:\2", cell))
    term, is_negated = parsed[0] if len(parsed) == 1 else ("", False)
    is_term = matcher.is_term(term) or re.fullmatch(r"\w+:\d+", term)
    return term if is_term and not is_negated else ""


def _is_flag_row(cells: list[str]) -> bool:
    return 2 * sum(map(_is_flag, filter(None, cells))) >= len(cells)


def _is_flag(cell: str) -> bool:
    return parse_boolean(cell) is not None or is_unknown(cell)
