"""Mapping the columns of a plain table to genes and terms. An ambiguous table is rejected."""

import re
from collections.abc import Mapping, Sequence

from ggn.apps.annotations.cells import PREFIXED_ID, QUALIFIER, TermMatcher, is_blank
from ggn.apps.annotations.evidence import EVIDENCE
from ggn.apps.annotations.formats import TERM_ALIASES
from ggn.apps.annotations.presence import ABSENT_ALIASES, PRESENT_ALIASES, is_status_column
from ggn.core.errors import GgnError
from ggn.core.io.columns import Column, filter_or_keep_all, has_digit, is_boolean_column, is_number
from ggn.core.io.schema import Records, Schema, match_table
from ggn.core.io.table import Table

PATIENT_WORDS = "case|patient|sample|subject|individual|proband|participant"
_ASPECT = "bp|cc|mf|[pcf]|(biological)?process|(cellular)?component|(molecular)?function"
_GENE_WORDS = "gene|protein|locus|orf|ensembl|entrez|query"
_GENE_LIST = re.compile(".*(genes|genelist|geneset|symbols|ids|members|proteins|patients)")
_HINT = "choose one with {}, by its name or number, or name the file's format with --format"
_SAMPLE_SIZE = 200  # rows, for a majority test on a column

_FIELDS = {
    "terms": f"{TERM_ALIASES}|(?!geneontology).*ontology.*",
    # One column for each namespace, or numbered columns.
    "term_parts": rf"(go)?({_ASPECT})(go)?(terms?|ids?)?|geneontology.*|{TERM_ALIASES}\d+",
    "absent": ABSENT_ALIASES,
    "present": PRESENT_ALIASES,
    "evidence": ".*evidence.*",
    "qualifier": ".*qualif.*",
    "gene": (
        rf"(gene(product|stable)?|{PATIENT_WORDS})(id)? dbobjectid|entry|protein(id)?|uniprot\D*"
        rf"|accession \D*({_GENE_WORDS})\D*(id|tag) (gene)?symbol "
        rf"\D*({_GENE_WORDS}|symbol)\D*|disease(id)? ({PATIENT_WORDS})(s|name|no|nr|number|code)"
    ),
    "symbol": "(gene)?symbol genename diseasename",
    "id": "id|x",
    "name": "name",
    # These describe a term or an annotation, so they identify no gene or patient.
    "notes": (
        "(go|hpo?|phenotype|feature)?(terms?)?(name|label|description|definition|text)s?"
        r"|(note|comment|remark|modifier)s?\d*|(ageof|ageat)?onset|severity|frequency|category"
        "|date|age|sex|gender|source"
    ),
}
PLAIN_TABLE = Schema(
    optional=_FIELDS,
    hints={"gene": _HINT.format("--gene-column"), "terms": _HINT.format("--term-column")},
)
QUERY_TABLE = Schema(
    optional={
        **_FIELDS,
        "gene": f"patient(id)? ({PATIENT_WORDS})(id|name|no|nr|number|code)? {_FIELDS['gene']}",
        "family": "(fam(ily)?|pedigree|kindred|cohort|study|cent(er|re))(id|no|nr|number)?|fid",
        "metadata": "(diagnosis|disease|disorder|gene|inheritance)(id|name)?",
    },
    hints={
        "gene": "name only one of them 'patient'",
        "terms": "name them 'term 1', 'term 2' and so on, or 'note' if they are not features",
    },
)


def match_plain_table(
    sample: Table, matcher: TermMatcher, choices: Mapping[str, Sequence[Column]]
) -> Records:
    """Map the columns by the user's `choices`, then by the header, then by their values."""
    has_ids = any(matcher.has_id(cell) for _, cells in sample for cell in cells)
    has_term = matcher.has_id if has_ids else matcher.has_term
    schema = QUERY_TABLE if matcher.is_query else PLAIN_TABLE

    def is_data(cells: list[str]) -> bool:
        fields = schema.match_header(cells)
        if "gene" in fields or "terms" in fields or len(fields) > 1:
            return has_ids and any(map(has_term, cells))  # "Onset" is also the name of a term
        if any(cell and is_blank(cell) for cell in cells[1:]) or (fields and any(cells[1:])):
            return True
        return any(map(matcher.has_term if matcher.is_query else has_term, cells))

    records = match_table(sample, schema, is_data, choices)
    records.warn_skipped_lines()
    indices = records.indices
    values = [{x for x in set(column) if not is_blank(x)} for column in records.columns]
    candidates = [k for k, cells in enumerate(values) if any(map(has_term, cells))]
    if not candidates:
        example = "".join(f", such as '{' '.join(x)[:60]}'" for _, x in list(sample)[-1:])
        raise GgnError(
            f"no row contains a term of the ontology{example}" if example else "is empty"
        )
    absent = [k for k in indices.get("absent", []) if not is_status_column("absent", values[k])]
    for name, pattern in (("evidence", EVIDENCE), ("qualifier", QUALIFIER)):
        by_values = [k for k, x in enumerate(values) if x and all(map(pattern.fullmatch, x))]
        by_name = indices.get(name, [])
        indices[name] = ([k for k in by_name if k in by_values] or by_name or by_values)[:1]
    if not choices["terms"]:
        candidates = [k for k in candidates if k not in (*absent, *indices.get("gene", []))]
        if not has_ids:  # a note or a status may happen to be the name of a term
            candidates = filter_or_keep_all(
                candidates, lambda k: _is_term_column(records, k, matcher)
            )
        indices["terms"] = _find_term_columns(records, candidates, matcher.is_query)
    indices["absent_terms"] = absent
    others = [k for k, x in enumerate(values) if x and k not in (*indices["terms"], *absent)]
    indices["label"] = [k for k in others if _is_label_column(records, k, matcher)][:1]
    if not choices["gene"] and set(indices.get("gene", [])).isdisjoint(others):
        without_terms = [k for k in others if k == 0 or k not in candidates]
        indices["gene"] = _find_gene_columns(records, without_terms, matcher.is_query)
    for name in ("evidence", "qualifier"):  # gene symbols such as IDA look like evidence codes
        indices[name] = [k for k in indices[name] if k not in indices["gene"]]
    indices["symbol"] = (indices.get("symbol") or indices.get("name", []))[:1]
    return records


def _find_term_columns(records: Records, candidates: list[int], is_query: bool) -> list[int]:
    """Select among `candidates`, the columns that contain any term."""
    if not candidates:
        raise GgnError("needs a column of terms that are present, beside the column of genes")
    named = [k for k in records.indices.get("terms", []) if k in candidates]
    parts = [k for k in records.indices.get("term_parts", []) if k in candidates or is_query]
    if parts and (is_query or not named):
        return sorted(named + parts)
    if not records.header:
        # Gene ids may match terms, as when both are integers.
        candidates = candidates[1:] if candidates[:2] == [0, 1] else candidates
        # As in AmiGO's exports, ids after the evidence code belong to the with/from column.
        before = [k for k in candidates for index in records.indices["evidence"] if k < index]
        if len(before) == 1 and all(records.columns[before[0]]):
            return before
        trailing = range(candidates[0], len(records.columns))
        if all(k in candidates or _is_list_tail(records.columns[k]) for k in trailing):
            return list(trailing)
    records.indices["terms"] = named or candidates
    return [records.get_index("terms") or 0]


def _is_list_tail(cells: Sequence[str]) -> bool:
    """Return whether a column is empty, or continues lists of ids that the ontology may lack."""
    return not any(cells) or (not all(cells) and any(map(PREFIXED_ID.fullmatch, cells)))


def _is_term_column(records: Records, index: int, matcher: TermMatcher) -> bool:
    """Return whether most cells contain terms. Integers do not count, as they may be gene ids."""
    cells = records.columns[index][:_SAMPLE_SIZE]
    return 2 * sum(not x.isdigit() and matcher.has_term(x) for x in cells) > len(cells)


def _is_label_column(records: Records, index: int, matcher: TermMatcher) -> bool:
    """Return whether a column has the names of the term column's ids or, in a query, any terms."""
    term_cells = records.columns[records.indices["terms"][0]]
    pairs = zip(records.columns[index][:_SAMPLE_SIZE], term_cells, strict=False)
    matches = [x.casefold() == matcher.get_name(term).casefold() for x, term in pairs if x and term]
    is_name_column = 2 * sum(matches) > len(matches)
    return is_name_column or (matcher.is_query and _is_term_column(records, index, matcher))


def _find_gene_columns(records: Records, others: list[int], is_query: bool) -> list[int]:
    """Return the candidates among `others` if the header names none. A query may have none."""
    indices, term_index = records.indices, records.indices["terms"][0]
    mapped = {k for x in ("evidence", "qualifier", "label", "notes") for k in indices.get(x, [])}
    candidates = [k for k in others if k not in mapped and not _is_row_attribute(records, k)]
    named = [k for name in ("id", "name") for k in indices.get(name, []) if k in candidates]
    if not is_query:
        if not (candidates := named[:1] or candidates or [k for k in others if k == 0]):
            raise GgnError("needs a column of genes beside the column of terms")
        candidates = filter_or_keep_all(candidates, lambda k: len(set(records.columns[k])) > 1)
        return [0] if candidates[0] == 0 and term_index == 1 else candidates
    candidates = named[:1] or [k for k in candidates if k < term_index] or candidates
    for index in candidates[:1]:
        is_unique = len(set(records.columns[index])) == len(records.rows) > 1
        is_label = is_unique and records.get_name(index) == "name"
        if is_label or (index > term_index and (is_unique or records.header)):
            raise GgnError(
                f"column {records.format_columns([index])} may identify queries, or describe the "
                "terms of one query; name it 'patient' in the first case, or 'note' in the second"
            )
    return candidates


def is_row_counter(records: Records, index: int) -> bool:
    """Return whether an unnamed column numbers the rows. Without a header, 1, 2, ... are ids."""
    cells, starts = records.columns[index], (0, 1) if records.header else (0,)
    is_counter = any(all(x == str(k) for k, x in enumerate(cells, start)) for start in starts)
    return is_counter and not records.get_name(index)


def _is_row_attribute(records: Records, index: int) -> bool:
    """Return whether a column contains row numbers, a status, or scores."""
    cells = records.columns[index]
    is_score = all(is_number(cell) and not cell.isdigit() for cell in cells if cell)
    return (
        is_row_counter(records, index)
        or is_status_column(records.get_name(index), set(cells))
        or (index > records.indices["terms"][0] and (is_score or is_boolean_column(cells)))
    )


def find_gene_separators(records: Records, is_query: bool) -> str:
    """Return the characters between the genes of a cell, if the table lists genes by term."""
    if (index := records.get_index("gene")) is None:
        return ""
    is_plural = _GENE_LIST.fullmatch(records.get_name(index))
    term_index, cells = records.indices["terms"][0], set(records.columns[index])
    has_unique_terms = len(set(records.columns[term_index])) == len(records.rows)
    if not is_plural and (index < term_index or not has_unique_terms):
        return ""
    # An id may contain these, as sp|P12345|NAME does, but then every id has the same number.
    varying = (x for x in "|/" if is_plural or len({cell.count(x) for cell in cells}) > 1)
    separators = ",;\n" + "".join(varying)
    words = [word for cell in cells for word in re.findall(rf"[^\s{separators}]+", cell)]
    if not is_query and 2 * sum(x.isupper() or has_digit(x) for x in words) > len(words):
        return separators + " "
    return separators if is_plural or not any(" " in cell for cell in cells) else ""
