"""Reading annotations. The format is recognized by its signature, or named by the user."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, islice
from typing import NamedTuple

from ggn.apps.annotations.bundled import BundledGoTerms
from ggn.apps.annotations.cells import PREFIXED_ID, TermMatcher, TermPredicate
from ggn.apps.annotations.features import FeatureMatcher
from ggn.apps.annotations.formats import ANNOTATION_FORMATS, AnnotationFormat
from ggn.apps.annotations.generic_table import PATIENT_WORDS, match_plain_table
from ggn.apps.annotations.grid import read_grid
from ggn.apps.annotations.options import FORMATS
from ggn.apps.annotations.presence import build_status_parsers
from ggn.apps.annotations.query_columns import read_query_rows
from ggn.apps.annotations.records import Annotations
from ggn.apps.annotations.rows import RowParser
from ggn.apps.annotations.sets import GMT_FIRST_GENE, find_first_gene_column, read_sets
from ggn.apps.annotations.species import filter_species, find_taxon_column
from ggn.core.errors import GgnError, to_plural
from ggn.core.io.cells import clear_error_cell, is_comment
from ggn.core.io.columns import Column, warn_similar_ids
from ggn.core.io.files import add_path_to_errors
from ggn.core.io.schema import Records
from ggn.core.io.table import SPACES, Row, Table, TableSource, open_table
from ggn.core.validation import validate_choice
from ggn.ontology.resolver import TermResolver

_GO_COMMENTS = ("!", '"!')  # the second is how a spreadsheet saves the first
_COMMENTS = ("#", *_GO_COMMENTS)
_PLAIN_FORMAT = AnnotationFormat("table")
_FORMAT_LINE = re.compile(r'(?im)^"?!\s*(gaf|gpad?)-version')
_VERSION_LINE = re.compile(r'(?im)^"?[!#]\s*(?:version|date|(?:date.)?generated):\s*([\w./-]+)')
_SAMPLE_ROW_COUNT = 5_000
_MAX_SAMPLE_ROW_COUNT = 200_000  # if no term has occurred yet
_FIELD_LABELS = {
    "terms": "terms",
    "absent_terms": "absent terms",
    "evidence": "evidence",
    "qualifier": "NOT",
    "taxon": "species",
}
_NOUNS = re.compile(f"disease|protein|{PATIENT_WORDS}")
_DISEASE_ID = re.compile(r"(?i)(O?MIM|ORPHA(NET)?|MONDO|DECIPHER|DOID)[:_]\d+")


class ReaderOptions(NamedTuple):
    format: str | None = None
    gene_column: Column | None = None
    term_column: Column | Sequence[Column] = ()
    taxon: str | int | None = None


def read_annotations(
    source: TableSource,
    resolver: TermResolver | BundledGoTerms,
    options: ReaderOptions = ReaderOptions(),  # noqa: B008
    query_id: str | None = None,
) -> Annotations:
    """With `query_id`, read queries: it is the id of all rows if the table has no id column."""
    matcher = FeatureMatcher(resolver) if query_id else TermMatcher(resolver)  # type: ignore[arg-type]
    if isinstance(source, Mapping):
        return Annotations.from_mapping(source, matcher)
    name = options.format and options.format.lower()
    terms = options.term_column
    choices = {
        "gene": [] if options.gene_column is None else [options.gene_column],
        "terms": [terms] if isinstance(terms, str | int) else terms,
    }
    if has_choices := any(choices.values()):
        if name not in (None, "table"):
            raise GgnError("columns can only be chosen for a plain table; omit the format")
        name = "table"
    if name is not None:
        validate_choice("format", name, tuple(FORMATS))
    with add_path_to_errors(table := open_table(source, "the annotations")):
        sample, rows = _read_sample(table, matcher)
        preamble = "\n".join(cells[0] for _, cells in islice(table.iterate_rows(()), 100))
        declared = _FORMAT_LINE.search(preamble)
        declared_name = declared and ("gaf" if declared[1].lower() == "gaf" else "gpad")
        file_format, records = _recognize_format(sample, name or declared_name)
        annotations = None
        if records is None and not has_choices:
            annotations = _read_sets_or_grid(sample, _drop_comments(rows, _COMMENTS), matcher, name)
        if annotations is not None:
            filter_species((), None, options.taxon)
            annotations.noun = _find_noun(annotations, "", matcher.is_query)
        else:
            records = records or match_plain_table(sample, matcher, choices)
            is_plain, parsers = file_format is _PLAIN_FORMAT, {}
            # Users add such a column to any format. GPAD's taxon is that of a host or a pathogen.
            if "taxon" not in records.indices and file_format.name != "gpad":
                records.indices["taxon"] = find_taxon_column(records)
            if records.header or is_plain:
                parsers = build_status_parsers(records, matcher.is_query, name is not None)
            if is_plain and isinstance(matcher, FeatureMatcher):
                rows = iter(read_query_rows(records, matcher, parsers))
            is_id = matcher.is_id if is_plain and records.header else None
            rows = records.filter_rows(_drop_comments(rows, _COMMENTS, is_id))
            rows = _validate_widths(rows) if table.separator == SPACES else rows
            selected = filter_species(rows, records.get_index("taxon"), options.taxon)
            parser = RowParser(records, file_format, matcher, parsers)
            annotations = parser.parse_rows(selected, query_id or "")
            gene_name = "".join(map(records.get_name, records.indices["gene"]))
            annotations.noun = _find_noun(annotations, gene_name, matcher.is_query)
            columns = _describe_columns(records, annotations.noun)
            annotations.source = f"{FORMATS[file_format.name]}: {columns}"
        if not annotations.terms:
            raise GgnError(f"contains no annotations, read as {annotations.source}")
    annotations.version = "".join(_VERSION_LINE.findall(preamble)[:1])
    warn_similar_ids(table, annotations.genes)
    return annotations


def _read_sample(table: Table, matcher: TermMatcher) -> tuple[Table, Iterator[Row]]:
    """Return the first rows without `!` comments (for queries, all), and all raw rows."""
    rows = table.iterate_rows(())
    head: list[Row] = list(rows) if matcher.is_query else []
    while len(head) < _MAX_SAMPLE_ROW_COUNT and (batch := list(islice(rows, _SAMPLE_ROW_COUNT))):
        head += batch
        if any(matcher.has_id(cell) for _, cells in batch for cell in cells):
            break
    return table.replace_rows(_drop_comments(head, _GO_COMMENTS)), chain(head, rows)


def _drop_comments(
    rows: Iterable[Row], prefixes: tuple[str, ...], is_id: TermPredicate | None = None
) -> Iterator[Row]:
    """With `is_id`, a row that starts with `!` and contains a term id is data."""
    for row in rows:
        number, cells = row
        if not cells[0].startswith(_COMMENTS) or (
            is_id and cells[0][0] != "#" and any(map(is_id, cells))
        ):
            yield row
        elif not is_comment(cells[0], prefixes) and any(cells := clear_error_cell(cells)):
            yield number, cells


def _recognize_format(sample: Table, name: str | None) -> tuple[AnnotationFormat, Records | None]:
    """Return the first known format that matches, or the plain format without records."""
    candidates = [x for x in ANNOTATION_FORMATS if name in (None, x.name)]
    for file_format in candidates:
        if records := file_format.match_sample(sample, is_declared=name is not None):
            return file_format, records
    if candidates and name not in (None, "amigo"):  # AmiGO's users may choose any columns
        raise GgnError(
            f"does not have the columns of {FORMATS[name]}, which --format or its version line "
            "names; choose columns with --gene-column and --term-column instead"
        )
    return _PLAIN_FORMAT, None


def _read_sets_or_grid(
    sample: Table, rows: Iterator[Row], matcher: TermMatcher, name: str | None
) -> Annotations | None:
    if name == "gmt" or (name is None and sample.suffix == ".gmt"):
        return read_sets(rows, GMT_FIRST_GENE, matcher)
    start = None if name or matcher.is_query else find_first_gene_column(sample, matcher)
    return read_sets(rows, start, matcher) if start else read_grid(sample, rows, matcher)


def _describe_columns(records: Records, noun: str) -> str:
    parts = [f"one {noun}"]
    if (gene_index := records.get_index("gene")) is not None:
        parts = [f"{to_plural(noun)} in column {records.format_column(gene_index)}"]
    for name, label in _FIELD_LABELS.items():
        if indices := records.indices.get(name):
            parts.append(f"{label} in {', '.join(map(records.format_column, indices))}")
    return ", ".join(parts)


def _find_noun(annotations: Annotations, column_name: str, is_query: bool) -> str:
    """Return what messages call the annotated entities."""
    if annotations.genes and all(map(_DISEASE_ID.fullmatch, annotations.genes)):
        return "disease"
    match = _NOUNS.search(column_name)
    return match[0] if match else "query" if is_query else "gene"


def _validate_widths(rows: Iterable[Row]) -> Iterator[Row]:
    """Raise for a row of another width: between spaces, an id of two words shifts the columns."""
    first = None
    for number, cells in rows:
        first = first or (number, cells)
        if len(cells) != len(first[1]) and not all(map(PREFIXED_ID.search, cells[2:])):
            raise GgnError(
                f"lines {first[0]} and {number} have different numbers of words; separate "
                "the columns with tabs if they contain spaces"
            )
        yield number, cells
