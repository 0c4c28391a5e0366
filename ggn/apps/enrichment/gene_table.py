"""Reading the gene lists in one table: a plain list, a column for each list, or a row per gene."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

from ggn.apps.annotations.records import GeneNames
from ggn.apps.enrichment import cells as parsing
from ggn.apps.enrichment.differential import DIFFERENTIAL_ALIASES, DifferentialSelection
from ggn.apps.enrichment.gene_resolution import split_gene_group
from ggn.apps.enrichment.options import GeneTableOptions
from ggn.core.errors import GgnError
from ggn.core.io.columns import filter_or_keep_all, get_cell, is_boolean_column, is_number
from ggn.core.io.files import add_path_to_errors
from ggn.core.io.item_list import GENE_ALIASES, IsKnown, read_genes
from ggn.core.io.schema import Records, Schema, normalize_name, read_table
from ggn.core.io.table import SPACES, Table

_BACKGROUND = re.compile(
    r"(gene)?(background|bg|universe|population|reference|(all)?(detected|measured|expressed|tested"
    r"|quantified|identified)|all(?=gene|protein))(gene|protein|list|set|id)*s?"
)
_HEADING = re.compile(r"((up|down)(.?regulated)?|(fore|back)ground):?", re.I)
_DESCRIPTORS = r"(gene|transcript|bio|locus)+type|description|chr(om.*)?|seqnames|strand"
_ALIASES = {"gene": f"{GENE_ALIASES}|entrez|ensembl|uniprot", "list": parsing.LIST_ALIASES}
_SCHEMA = Schema(
    optional=_ALIASES | DIFFERENTIAL_ALIASES | {"ignored": _DESCRIPTORS},
    repeated={"list"},
    hints={"p-values": "pass --p-column", "fold changes": "pass --fold-column"},
)


class GeneList(NamedTuple):
    name: str
    genes: list[str]
    background: tuple[str, ...] = ()  # if its source has one
    rule: str = ""  # by which it was selected from a table
    background_name: str = ""

    def add_prefix(self, prefix: str) -> "GeneList":
        names = {name.casefold(): name for name in (self.name, prefix) if name}
        return self._replace(name=": ".join(reversed(names.values())))


def is_background_name(name: str) -> bool:
    return bool(_BACKGROUND.fullmatch(normalize_name(name)))


@dataclass(frozen=True)
class GeneTableReader:
    is_gene: IsKnown
    names: GeneNames
    options: GeneTableOptions

    def read_lists(self, table: Table) -> list[GeneList]:
        """The name of a table's only list is empty."""
        with add_path_to_errors(table):
            if lists := [] if self._is_free_form(table) else self._read_columns(table):
                return lists
        lists = [GeneList("", [])]
        for name in read_genes(table, self.is_gene):
            if _HEADING.fullmatch(name) and not self.is_gene(name):
                lists.append(GeneList(name.rstrip(":"), []))
            else:
                lists[-1].genes.append(name)
        lists = [gene_list for gene_list in lists if gene_list.genes]
        return lists if len(lists) > 1 else [gene_list._replace(name="") for gene_list in lists]

    def _has_gene(self, cell: str) -> bool:
        return self.is_gene(cell) or any(map(self.is_gene, split_gene_group(cell)))

    def _is_free_form(self, table: Table) -> bool:
        """Return whether `table` has one column, one line of genes, or lines of varying width."""
        rows = [cells for _, cells in table]
        first_wide = next((cells for cells in rows if sum(map(bool, cells)) > 1), None)
        if first_wide is None or len(rows) < 2:
            return True
        gene_rows = [cells for cells in rows[:1000] if any(map(self.is_gene, cells))]
        min_count = 2 if first_wide in gene_rows else 3  # below a header, one gene for each list
        is_one_line = len(gene_rows) == 1 and sum(map(self.is_gene, gene_rows[0])) >= min_count
        is_ragged = first_wide in gene_rows and len(set(map(len, gene_rows))) > 1
        return is_one_line or (is_ragged and table.separator != "\t")

    def _read_columns(self, table: Table) -> list[GeneList]:
        def is_data(cells: list[str]) -> bool:
            fields = _SCHEMA.match_header([cell for cell in cells if len(cell) > 1]).keys()
            return any(map(self._has_gene, cells)) and not fields - {"flag", "ignored"}

        records = read_table(table, _SCHEMA, is_data)
        if blocks := _split_blocks(records):
            return [x.add_prefix(title) for title, y in blocks for x in self._read_columns(y)]
        indices = parsing.resolve_option(records, self.options.id_column)
        indices = indices or self._find_gene_columns(records)
        if len(indices) > 1:
            return self._read_list_per_column(records, indices)
        records.warn_skipped_lines()
        records.indices["gene"] = indices
        return self._read_gene_rows(records) if indices else []

    def _find_gene_columns(self, records: Records) -> list[int]:
        """Return a column for each set of genes: other ids of the same genes are omitted."""
        labels = parsing.resolve_option(records, self.options.list_column)
        named, counts = records.indices.get("gene", []), {}
        for index in [*named, *records.unused_indices, *records.indices.get("list", [])]:
            cells = set(records.columns[index]) - {""}
            count = sum(map(self._has_gene, cells))
            if count and 4 * count >= len(cells) and index not in labels:
                counts[index] = count
        indices = filter_or_keep_all(sorted(counts), lambda k: not _is_numeric(records.columns[k]))
        if not (named := [index for index in named if index in counts]):
            return indices
        best = max(named, key=lambda k: (k in indices, counts[k]))
        others = [k for k in indices if not _is_numeric(records.columns[k])]
        others = [k for k in others if k in named or counts[k] > 2]
        others = [k for k in others if not parsing.is_label_column(records.columns[k])]
        return sorted({best, *(k for k in others if not self._has_same_genes(records, best, k))})

    def _has_same_genes(self, records: Records, *indices: int) -> bool:
        columns = (map(self.names.find_genes, records.columns[index]) for index in indices)
        agreements = [not set(a).isdisjoint(b) for a, b in zip(*columns, strict=True) if a and b]
        is_background = any(is_background_name(records.get_name(index)) for index in indices)
        return 2 * sum(agreements) >= len(agreements) and not is_background

    def _read_list_per_column(self, records: Records, indices: list[int]) -> list[GeneList]:
        """`indices` are the columns with known genes. Without a header, the first row is one."""
        columns = records.columns
        if records.header:
            columns = [(get_cell(records.header, k), *cells) for k, cells in enumerate(columns)]
        lists = [GeneList(name, list(filter(None, genes))) for name, *genes in columns]
        # A column of words is a list even if none of its genes is known.
        is_words = [not any(" " in y for y in x.genes) and not _is_numeric(x.genes) for x in lists]
        lists = [x for k, x in enumerate(lists) if k in indices or is_words[k]]
        names = [gene_list.name for gene_list in lists]
        are_genes = 2 * sum(map(self.is_gene, names)) > len(names)
        has_names = all(names) and len(set(names)) == len(names) and not are_genes
        has_p_values = {"adjusted", "raw"} & records.indices.keys() and not self.options.p_column
        if has_p_values or not has_names or records.table.separator == SPACES:
            raise GgnError(
                f"has several genes on a line, in columns {records.format_columns(indices)}; pass "
                "--id-column, or put each list in a sheet, or in a column under its name"
            )
        return lists

    def _read_gene_rows(self, records: Records) -> list[GeneList]:
        genes, selection = records.get_values("gene"), DifferentialSelection(records, self.options)
        indices = parsing.resolve_option(records, self.options.list_column)
        if self.options.list_column is None:
            indices = _find_list_columns(records, bool(selection.is_complete))
        indices = [index for index in indices if index not in records.indices["direction"]]
        labels = [parsing.read_labels(records, index) for index in indices]
        rows_by_label = defaultdict(list)
        for row in (row for row, gene in enumerate(genes) if gene and selection.is_tested[row]):
            if not all(label := tuple(cells[row] for cells in labels)):
                raise GgnError(
                    f"line {records.rows[row][0]} has no list name in column "
                    f"{records.format_columns(indices)}; fill it in, or pass `--list-column none`"
                )
            rows_by_label[label].append(row)
        lists, rule = [], " and ".join(reversed(selection.criteria))
        for label, rows in rows_by_label.items():
            background = tuple(genes[row] for row in rows) if selection.is_complete else ()
            for direction, members in selection.split_rows(rows).items():
                name = ", ".join(filter(None, [*label, direction]))
                lists.append(GeneList(name, [genes[row] for row in members], background, rule))
        if len(lists) == len(genes) > 1 and all(x.genes for x in lists):  # a row for each list
            return [x._replace(genes=split_gene_group(x.genes[0])) for x in lists]
        if not lists:
            raise GgnError("has no row with a gene and a readable p-value and fold change")
        return lists


def _find_list_columns(records: Records, is_complete: bool) -> list[int]:
    """Return the columns with a list's alias. Refuse any other that may distinguish lists."""
    indices = [k for k in records.indices.get("list", []) if parsing.is_list_column(records, k)]
    key_columns = (records.columns[k] for k in [*records.indices["gene"], *indices])
    keys = list(zip(*key_columns, strict=True))
    has_repeats = len(set(keys)) < 0.9 * len(keys)
    # In the complete statistics of one contrast, labels describe the genes.
    for index in records.unused_indices if has_repeats or not is_complete else ():
        cells = records.columns[index]
        is_key = len(set(zip(keys, cells, strict=True))) == len(keys) > 2 * len(set(cells))
        if (has_repeats and is_key) or parsing.is_label_column(cells) or is_boolean_column(cells):
            raise parsing.create_list_column_error(records, index)
    return indices


def _is_numeric(cells: Sequence[str]) -> bool:
    return all(is_number(cell) for cell in cells if cell not in ("", "NA"))


def _split_blocks(records: Records) -> list[tuple[str, Table]]:
    """Return the tables that stand side by side with equal headers, each under its title."""
    titles = records.titles[-1][1] if records.titles else []
    starts = [k for k, title in enumerate(titles) if title and titles.index(title) == k]
    spans = [slice(*bounds) for bounds in pairwise([*starts, None])]
    headers = {tuple(filter(None, records.header[span])) for span in spans}
    if len(spans) < 2 or len(headers) > 1 or not any(headers):
        return []
    rows = [(records.first_line - 1, records.header), *records.rows]
    return [
        (titles[start], records.table.replace_rows((k, y[x]) for k, y in rows if any(y[x])))
        for start, x in zip(starts, spans, strict=True)
    ]
