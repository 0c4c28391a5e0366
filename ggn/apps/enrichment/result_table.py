"""Reading another tool's results: the original cells, and the parsed values of each row."""

import math
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice

from ggn.apps.annotations.cells import TermPredicate
from ggn.apps.enrichment import cells as parsing
from ggn.apps.enrichment.options import FDR
from ggn.apps.enrichment.result_columns import RESULT_SCHEMA, ListColumns, split_column_name
from ggn.core.errors import GgnError, format_count, format_truncated_list, logger
from ggn.core.io.columns import Column, filter_or_keep_all
from ggn.core.io.schema import Records, read_table
from ggn.core.io.table import SPACES, Table

_TERM_ID = re.compile(r"\b[A-Za-z]+[:_]\d+\b|\bGO\.\d{7}\b")
_DATABASE_ID = re.compile(r"[A-Za-z][\w:-]*\d{4}")
_COMMENT_PREFIXES = ("% ",)  # of REVIGO's lists


class EmptyResultError(GgnError):
    """The table has no row to group."""


@dataclass(eq=False)
class ResultEntry:
    """One row of a long table, or one row of a wide table for one of its lists."""

    line_number: int
    cells: list[str]
    term: str  # as written, and empty if the row has none
    neg_log10_p: float = 0
    neg_log10_fdr: float = math.nan  # from the table's adjusted p-value
    genes: Sequence[str] = ()
    size: float = math.nan  # the term's number of background genes
    gene_list: tuple[str, ...] = ()
    direction: tuple[str, ...] = ()
    list_label: str | None = None  # the added column `list`; empty if significant in no list
    is_significant: bool = True
    node: int = -1

    @property
    def partition(self) -> tuple[str, ...]:
        """Only entries of one partition share a group."""
        return self.gene_list + self.direction

    @property
    def key(self) -> tuple:
        """Entries with equal keys repeat a term. A row without a term repeats none."""
        return self.partition, self.node if self.node >= 0 else self.term or self, self.list_label


def is_within(neg_log10_p: float, cut_off: float) -> bool:
    return 10**-neg_log10_p <= cut_off * (1 + 1e-12)


def is_term_title(title: str) -> bool:
    fields = RESULT_SCHEMA.match_header([title])
    return not _TERM_ID.search(title) and ("id" in fields or "name" in fields)


@dataclass
class ResultTable:
    """A parsed table. In a wide one, `fdr` decides which lists a row belongs to."""

    table: Table
    is_term: TermPredicate
    id_column: Column | None
    p_column: Column | None
    list_column: Column | None
    fdr: float = FDR
    entries: list[ResultEntry] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.records = records = _read_records(self.table, self.is_term)
        indices = records.indices
        id_indices = parsing.resolve_option(records, self.id_column)
        indices["terms"] = id_indices or _find_term_columns(records, self.is_term)
        self._terms = [_extract_term(cell, self.is_term) for cell in records.get_values("terms")]
        rows = zip(*records.columns[: len(records.header) or None], strict=True)
        self._rows = [(x[0], list(cells)) for x, cells in zip(records.rows, rows, strict=True)]
        tests = self._find_tests()
        list_indices = [k for k in indices.get("list", []) if parsing.is_list_column(records, k)]
        if self.list_column is not None:
            list_indices = parsing.resolve_option(records, self.list_column)
        p_indices = [index for _, index in tests if index is not None]
        indices |= {"lists": list_indices, "p-values": p_indices, "directions": [], "genes": []}
        for columns, index in tests:
            self.entries += self._read_entries(columns, index, is_wide=len(tests) > 1)
        if len(tests) > 1:
            line_numbers = {entry.line_number for entry in self.entries}
            rows = zip(self._rows, self._terms, strict=True)
            others = (ResultEntry(*row, term, list_label="") for row, term in rows)
            self.entries += [x for x in others if x.line_number not in line_numbers]
            self.entries.sort(key=lambda entry: entry.line_number)
        if self.list_column is None:
            self._validate_repeated_terms()
        records.warn_unused_flags()
        if not p_indices and self.p_column is None and len(records.columns) > 1:
            logger.warning("%s: no column has p-values, so rows are ranked by order", self.table)
        names = {indices["terms"][0]: "id"} | dict.fromkeys(p_indices, "p_value")
        default_header = [names.get(k, f"column_{k + 1}") for k in range(len(records.columns))]
        self.header = records.header or default_header
        self.text_indices = {*indices["terms"], *indices["genes"]}
        self.has_p_values = any(entry.neg_log10_p >= 0 for entry in self.entries)

    @property
    def description(self) -> str:
        return "; ".join(
            f"{name} in column {self.records.format_columns(dict.fromkeys(indices))}"
            for name in ("terms", "p-values", "lists", "directions", "genes")
            if (indices := self.records.indices[name])
        )

    def validate_unused_labels(self, namespaces: Sequence[int]) -> None:
        """Refuse an unused column of labels that splits the resolved terms of a namespace."""
        entries = [entry for entry in self.entries if entry.node >= 0]
        keys = [(entry.partition, namespaces[entry.node]) for entry in entries]
        for index in self.records.unused_indices if self.list_column is None else ():
            cells = self.records.columns[index]
            if parsing.is_label_column(cells) and "signif" not in self.records.get_name(index):
                labelled = {(k, x.cells[index]) for k, x in zip(keys, entries, strict=True)}
                if len(labelled) > len(set(keys)) and not any(map(self.is_term, set(cells))):
                    raise parsing.create_list_column_error(self.records, index)

    def _find_tests(self) -> list[tuple[ListColumns, int | None]]:
        """Return the column of p-values or, in a wide table, that of each list."""
        records = self.records
        owners = defaultdict(str, enumerate(split_column_name(x)[0] for x in records.header))
        if self.p_column is not None:
            index = next(iter(parsing.resolve_option(records, self.p_column)), None)
            return [(ListColumns(records, "" if index is None else owners[index]), index)]
        tests: list[tuple[ListColumns, int | None]] = []
        for name in filter(None, dict.fromkeys(owners.values())):
            columns = ListColumns(records, name)
            records.indices["p-values"] = [k for k in columns.find_p_values() if owners[k]]
            if (index := records.get_index("p-values")) is not None:
                tests.append((columns, index))
        if tests:
            return tests
        columns = ListColumns(records, "")
        records.indices["p-values"] = columns.find_p_values() or columns.find_unnamed_p_values()
        return [(columns, records.get_index("p-values"))]

    def _read_entries(
        self, columns: ListColumns, index: int | None, is_wide: bool
    ) -> Iterator[ResultEntry]:
        """`index` is the column of p-values. In a wide table, only significant rows are yielded."""
        records, directions = self.records, columns.read_directions()
        indices = (k for k in records.indices["lists"] if k not in records.indices["directions"])
        lists = [parsing.read_labels(records, k) for k in indices]
        adjusted = [] if index is None else columns.get_numeric("adjusted")
        fdr_index = index if index in adjusted else next(iter(adjusted), None)
        p_values, fdr_values = (
            parsing.read_neg_log10(records, k, columns.names.get(k or 0, ""))
            for k in (index, fdr_index)
        )
        if index is not None:
            self._warn_unreadable(index, p_values, is_wide)
        genes, sizes = columns.read_genes(), columns.read_sizes()
        for k, (row, term) in enumerate(zip(self._rows, self._terms, strict=True)):
            entry = ResultEntry(*row, term, p_values[k], fdr_values[k], genes[k], sizes[k])
            entry.gene_list = tuple(labels[k] for labels in lists)
            entry.direction = tuple(labels[k] for labels in directions)
            if is_wide:
                entry.list_label = columns.list_name
                entry.gene_list = columns.list_name, *entry.gene_list
            if not is_wide or is_within(fdr_values[k] if adjusted else p_values[k], self.fdr):
                yield entry

    def _validate_repeated_terms(self) -> None:
        """Refuse a term with several p-values in one list, if an unused column separates them."""
        records, p_values = self.records, defaultdict(set)
        for entry in (x for x in self.entries if x.term and not math.isnan(x.neg_log10_p)):
            p_values[entry.term, entry.partition].add(entry.neg_log10_p)
        if not (repeated := sorted({term for (term, _), x in p_values.items() if len(x) > 1})):
            return
        for index in records.unused_indices:
            keys = {(x.term, x.partition, x.cells[index]) for x in self.entries}
            if len(set(records.columns[index])) < len(keys) == len(self.entries):
                raise parsing.create_list_column_error(records, index)
        logger.warning(
            "%s: these terms have several p-values, of which the smallest counts: %s. If the table "
            "has several lists, --list-column names the column that distinguishes them",
            *(self.table, format_truncated_list(repeated)),
        )

    def _warn_unreadable(self, index: int, p_values: list[float], is_wide: bool) -> None:
        """In a wide table, a missing value only means that the term is another list's."""
        rows = [row for row, value in zip(self._rows, p_values, strict=True) if math.isnan(value)]
        lines = [
            f"line {line_number} ({cells[index] or 'empty'})"
            for line_number, cells in rows
            if not (is_wide and cells[index] in ("", "NA", "-"))
        ]
        if lines:
            logger.warning(
                "%s: column %s has no readable p-value in %s, taken as the least significant: %s",
                *(self.table, self.records.format_column(index), format_count(len(lines), "row")),
                format_truncated_list(lines),
            )


def _extract_term(cell: str, is_term: TermPredicate) -> str:
    """DAVID writes GO:0005634~nucleus, Enrichr nucleus (GO:0005634), and goatools may indent."""
    ids = [x.replace(".", ":") for x in _TERM_ID.findall(cell)]
    if not 0 < len(set(ids)) < 3 or is_term(cell):
        return cell
    return next(filter(is_term, ids), cell)


def _read_records(table: Table, is_term: TermPredicate) -> Records:
    def is_data(cells: list[str]) -> bool:
        is_header = any(map(is_term_title, cells)) and not parsing.parse_numbers(cells)
        return not is_header and any(is_term(_extract_term(cell, is_term)) for cell in cells)

    # In a list of names, spaces and commas are not separators.
    if table.separator == SPACES:
        rows = table.iterate_rows(_COMMENT_PREFIXES)
        has_number = [bool(parsing.parse_numbers(cells[1:])) for _, cells in rows]
        is_list = 2 * sum(has_number) < len(has_number) - 1
    else:
        lines = [line.strip() for _, line in islice(table.iterate_lines(), 100)]
        is_list = table.separator != "\t" and 2 * sum(map(is_term, lines)) >= max(len(lines) - 1, 1)
    table = table.split_at_tabs() if is_list else table
    table = table.replace_rows(table.iterate_rows(_COMMENT_PREFIXES))
    records = read_table(table, RESULT_SCHEMA, is_data)
    if not records.rows:
        raise EmptyResultError("has no rows: the enrichment found no terms to group")
    records.validate_widths()
    return records


def _find_term_columns(records: Records, is_term: TermPredicate) -> list[int]:
    """Return the candidates. Ids are preferred, as other databases use some of the same names."""
    terms = [tuple(_extract_term(cell, is_term) for cell in cells) for cells in records.columns]
    valid = [[x for x in column if _TERM_ID.fullmatch(x) and is_term(x)] for column in terms]
    if 2 * max(map(len, valid)) <= len(records.rows):
        valid = [list(filter(is_term, column)) for column in terms]
    id_named, name_named = records.indices.get("id", []), records.indices.get("name", [])
    max_count = max(map(len, valid))
    indices = [k for k, x in enumerate(valid) if x and (2 * len(x) >= max_count or k in id_named)]
    if not indices:  # the caller reports why the terms are unknown
        return [*id_named, *name_named, 0][:1]
    with_ids = [k for k in indices if any(map(_TERM_ID.fullmatch, valid[k]))]
    foreign = [k for k in id_named if all(map(_DATABASE_ID.fullmatch, records.columns[k]))]
    if foreign and not with_ids and set(id_named).isdisjoint(indices):
        raise GgnError(
            f"column {records.format_column(foreign[0])} contains no id of the ontology: "
            f"{format_truncated_list(records.columns[foreign[0]], 3)}; --ontology names another, "
            f"and `--id-column {indices[0] + 1}` uses the names"
        )
    for preferred in (with_ids, id_named, name_named):
        indices = filter_or_keep_all(indices, preferred.__contains__)
    return sorted({terms[k]: k for k in reversed(indices)}.values())
