"""Parsing the rows of a table whose columns have been mapped to fields."""

import re
from collections.abc import Iterable, Mapping
from functools import cache, lru_cache
from operator import itemgetter

from ggn.apps.annotations.cells import PREFIXED_ID, ParsedTerm, TermMatcher, is_blank
from ggn.apps.annotations.evidence import parse_evidence
from ggn.apps.annotations.formats import AnnotationFormat
from ggn.apps.annotations.generic_table import find_gene_separators
from ggn.apps.annotations.presence import StatusParser
from ggn.apps.annotations.records import Annotations
from ggn.core.errors import GgnError, logger
from ggn.core.io.columns import get_cell, is_total_label
from ggn.core.io.schema import Records
from ggn.core.io.table import Row

_SINGLE_FIELDS = ("evidence", "qualifier", "frequency", "aspect", "label", "properties")
_GO_EVIDENCE_PROPERTY = re.compile(r"go_?evidence=(\w+)", re.I)
_ZERO_FREQUENCY = re.compile(r"0/\d+|0(\.0*)?%|HP:0040285", re.I)
_NOT_QUALIFIER = re.compile(r"(?<![a-z])not(?![a-z])", re.I)  # alone, or joined to a relation


class RowParser:
    """`status_parsers` maps the index of each status column to its parser."""

    def __init__(
        self,
        records: Records,
        file_format: AnnotationFormat,
        matcher: TermMatcher,
        status_parsers: Mapping[int, StatusParser],
    ) -> None:
        self._records, self._format, self._matcher = records, file_format, matcher
        self._status_parsers = status_parsers
        self._index_by_field = {name: records.get_index(name) for name in _SINGLE_FIELDS}
        self._term_indices = records.indices["terms"]
        self._absent_indices = records.indices.get("absent_terms", [])
        self._indices = [*self._term_indices, *self._absent_indices, *status_parsers]
        self._indices += [k for k in self._index_by_field.values() if k is not None]
        self._parse_cell = cache(self._parse_terms)

    def parse_rows(self, rows: Iterable[Row], default_id: str) -> Annotations:
        """`default_id` is the id of all rows if the table has no gene column."""
        records, file_format, is_plain = self._records, self._format, self._format.name == "table"
        gene_index, frequency_index = records.get_index("gene"), records.get_index("frequency")
        separators = find_gene_separators(records, self._matcher.is_query) if is_plain else ""
        width = 1 + max(max(x, default=0) for x in (self._indices, *records.indices.values()))
        # If no column follows the terms, extra cells contain more terms.
        column_count = len(records.header or records.columns)
        is_open_ended = is_plain and self._term_indices[-1] + 1 >= column_count
        # Among millions of rows, most differ from an earlier one only in the gene.
        parse_fields = lru_cache(200_000)(self._parse_fields)
        get_fields = itemgetter(*self._indices, self._indices[0])  # always returns a tuple
        annotations, skipped_count = Annotations(), 0
        add_row = annotations.rows.append
        genes: dict[str, str] = {}  # one string object for all rows of a gene
        for number, cells in rows:
            if len(cells) < width:
                if len(cells) < file_format.min_width and not is_total_label(cells[0]):
                    raise GgnError(f"line {number} has only {len(cells)} of the format's columns")
                cells = cells + [""] * (width - len(cells))
            elif is_open_ended and len(cells) > width:
                cells = [*cells[: width - 1], _join_cells(cells[width - 1 :])]
            name = default_id if gene_index is None else cells[gene_index]
            entries = parse_fields(get_fields(cells))
            if name not in genes or not entries or gene_index is None:
                is_total = is_total_label(next(filter(None, cells), ""))
                if is_total and not any(self._matcher.is_term(entry[0]) for entry in entries):
                    continue
                if not name and (file_format.has_blank_ids or separators):
                    skipped_count += 1
                    continue
                if not name or (file_format.min_width and not entries):
                    raise GgnError(f"line {number} lacks its {'term' if name else 'id'}")
            for key in _split_genes(name, separators) if separators else (name,):
                if (gene := genes.get(key)) is None:
                    gene = genes[key] = key
                    if not separators:
                        self._add_names(annotations, gene, cells)
                for term, evidence, reason in entries or [("", "", "")]:
                    add_row((gene, term, evidence, reason))
                    if frequency_index is not None:
                        annotations.frequencies.append(cells[frequency_index])
        if skipped_count:
            column = records.format_column(gene_index or 0)
            logger.warning("skipped %d rows without an id in column %s", skipped_count, column)
        return annotations

    def _parse_fields(self, values: tuple[str, ...]) -> list[tuple[str, str, str]]:
        """Return the term, evidence code and drop reason of each annotation in a row."""
        cells: dict[int | None, str] = dict(zip(self._indices, values, strict=False))
        fields = {name: cells.get(index, "") for name, index in self._index_by_field.items()}
        texts = [cells[index] for index in self._term_indices]
        # A name without quotes has been split at its commas.
        if len(texts) > 1 and (self._matcher.is_query or not any(map(PREFIXED_ID.search, texts))):
            texts = [_join_cells(texts)]
        terms = [term for text in texts for term in self._parse_cell(text)]
        if not terms and not is_blank(fields["label"]):
            terms = [(fields["label"], False)]
        terms += [(x, True) for k in self._absent_indices for x, _ in self._parse_cell(cells[k])]

        reasons = [parse(cells[index]) for index, parse in self._status_parsers.items()]
        reason = next(filter(None, reasons), "")
        if fields["aspect"].upper() not in ("P", "O", ""):  # inheritance, onset or a modifier
            reason = "other_aspect"
        is_zero = _ZERO_FREQUENCY.fullmatch(fields["frequency"])
        if is_zero or _NOT_QUALIFIER.search(fields["qualifier"]):
            reason = "negated"
        go_evidence = _GO_EVIDENCE_PROPERTY.search(fields["properties"])
        evidence = parse_evidence(go_evidence[1] if go_evidence else fields["evidence"])
        return [(term, evidence, "negated" if is_negated else reason) for term, is_negated in terms]

    def _parse_terms(self, cell: str) -> list[ParsedTerm]:
        if pattern := self._format.term_pattern:
            return [(term, False) for term in pattern.findall(cell)]
        return self._matcher.parse_terms(cell)

    def _add_names(self, annotations: Annotations, gene: str, cells: list[str]) -> None:
        """Record the symbol and the synonyms of `gene` from the `cells` of its first row."""
        split, indices = re.compile(self._format.name_separator).split, self._records.indices
        symbol, *synonyms = split(get_cell(cells, self._records.get_index("symbol")))
        if symbol not in ("", "-", "."):
            annotations.symbols[gene] = symbol
        synonyms += [f"{cells[k]}:{gene}" for k in indices.get("database", [])]
        synonyms += [name for k in indices.get("synonyms", []) for name in split(cells[k])]
        if self._format.has_prefixed_ids:
            synonyms.append(gene.partition(":")[2])
        if synonyms:
            annotations.synonyms[gene] = synonyms


def _join_cells(cells: list[str]) -> str:
    return ", ".join(cell for cell in cells if not is_blank(cell))


def _split_genes(cell: str, separators: str) -> list[str]:
    genes = (gene.strip(" '\"") for gene in re.split(f"[{separators}]", cell.strip("[]")))
    return [gene for gene in genes if not is_blank(gene)]
