"""Gene sets: on each line a term, then its genes. GMT has a description between them."""

import re
from collections.abc import Iterable

from ggn.apps.annotations.cells import PREFIXED_ID, QUALIFIER, TermMatcher, is_blank
from ggn.apps.annotations.evidence import EVIDENCE
from ggn.apps.annotations.records import Annotations
from ggn.core.errors import GgnError
from ggn.core.io.columns import is_total_label, parse_boolean
from ggn.core.io.schema import normalize_name
from ggn.core.io.table import Row, Table

GMT_FIRST_GENE = 2


def find_first_gene_column(sample: Table, matcher: TermMatcher) -> int | None:
    """Return None unless each term has one line, and the lines or a header show gene lists."""
    rows = [cells for _, cells in sample if any(cells[1:]) or matcher.has_id(cells[0])]
    wide_rows = [cells for cells in rows if any(cells[2:])]
    trailing_cells = {cell for cells in wide_rows[1:] or wide_rows for cell in cells[2:] if cell}
    if all(map(_is_attribute, trailing_cells)) or any(map(matcher.has_id, trailing_cells)):
        return None
    terms = [_parse_term(cells, matcher) for cells in rows]
    sets = [(x, cells) for x, cells in zip(terms, rows, strict=True) if _is_term(x, matcher)]
    if 2 * len(sets) < len(rows) or len(dict(sets)) < len(sets):
        return None
    names = [normalize_name(x) for cells in rows[: rows.index(sets[0][1])] for x in cells[2:] if x]
    is_ragged = len({sum(map(bool, cells[2:])) for _, cells in sets}) > 1
    if not (is_ragged or names[1:]) or not all(re.fullmatch(r"genes?\d*", x) for x in names):
        return None
    second_cells = [(term, cells[1]) for term, cells in sets if cells[1:]]
    description_count = sum(
        is_blank(x) or " " in x or "://" in x or x in (term, matcher.get_name(term))
        for term, x in second_cells
    )
    if 2 * description_count > len(second_cells):
        return GMT_FIRST_GENE
    return None if any(" " in x or matcher.has_id(x) for _, x in second_cells) else 1


def read_sets(rows: Iterable[Row], start: int, matcher: TermMatcher) -> Annotations:
    """`start` is the index of the first column of genes."""
    annotations = Annotations(source=f"GMT: a set on each line, with genes from column {start + 1}")
    has_started = False  # a title or a header may come first
    for _, cells in rows:
        term = _parse_term(cells, matcher)
        has_started = has_started or _is_term(term, matcher)
        if has_started and not is_total_label(cells[0]):
            # Enrichr puts a weight after each gene.
            genes = [cell.removesuffix(",1.0") for cell in cells[start:] if cell]
            # In "GO:1: a, b", the first gene is in the term's cell.
            first = re.fullmatch(rf"{re.escape(term)}:?\s+(\S+)", cells[0]) if start == 1 else None
            if first and first[1].strip("()") != matcher.get_name(term):
                genes.append(first[1])
            annotations.rows += [(gene, term, "", "") for gene in genes]
    if not annotations.rows:
        raise GgnError("no gene set has a term in its name or its description")
    return annotations


def _is_term(text: str, matcher: TermMatcher) -> bool:
    return bool(PREFIXED_ID.fullmatch(text)) or matcher.is_term(text)


def _is_attribute(cell: str) -> bool:
    is_code = EVIDENCE.fullmatch(cell) or QUALIFIER.fullmatch(cell)
    return bool(is_code) or parse_boolean(cell) is not None


def _parse_term(cells: list[str], matcher: TermMatcher) -> str:
    """The id is the set's name, or is in its name (`binding (GO:0005488)`) or its description."""
    name_ids = PREFIXED_ID.findall(cells[0])
    candidates = [cells[0], *name_ids, *PREFIXED_ID.findall("".join(cells[1:2]))]
    return next(filter(matcher.is_id, candidates), (name_ids or cells)[0])
