"""Reading named gene lists from files, workbooks and in-memory containers."""

import os
import re
from collections.abc import Iterator
from typing import Any

from ggn.apps.annotations.records import GeneNames
from ggn.apps.enrichment.gene_table import GeneList, GeneTableReader, is_background_name
from ggn.apps.enrichment.options import GeneTableOptions
from ggn.apps.enrichment.sources import get_named_sources
from ggn.core.errors import GgnError
from ggn.core.io.files import add_path_to_errors
from ggn.core.io.table import Table, open_table, read_sheets, to_strings


def read_gene_lists(sources: Any, names: GeneNames, options: GeneTableOptions) -> list[GeneList]:
    """A list without a name takes its source's. If names repeat, all get the source as a prefix."""

    def is_gene(name: str) -> bool:  # UP is a synonym of UPP1
        is_direction = re.fullmatch("up|down", name, re.I) and name not in names.index_by_gene
        return names.has_name(name) and not is_direction

    reader, lists = GeneTableReader(is_gene, names, options), list[tuple[str, GeneList]]()
    for source_name, source in get_named_sources(sources, "genes").items():
        lists += [(source_name, x) for x in _attach_background(list(_read_source(source, reader)))]
    has_repeats = len({x.name or source_name for source_name, x in lists}) < len(lists)
    lists_by_name: dict[str, GeneList] = {}
    for source_name, gene_list in lists:
        name = gene_list.add_prefix(source_name).name if has_repeats else gene_list.name
        if (name := name or source_name) in lists_by_name:
            raise GgnError(f"{source_name}: two lists have the name {gene_list.name}; rename one")
        origin = source_name if gene_list.background else ""
        lists_by_name[name] = gene_list._replace(name=name, background_name=origin)
    if not any(gene_list.genes or gene_list.rule for gene_list in lists_by_name.values()):
        raise GgnError("the list of genes is empty")
    return list(lists_by_name.values())


def apply_background(lists: list[GeneList], source: Any, names: GeneNames) -> list[GeneList]:
    """Replace the background of `lists` by all rows of `source`."""
    parts = read_gene_lists(source, names, GeneTableOptions(None, "none", "none", "none"))
    genes = tuple(gene for part in parts for gene in part.background or part.genes)
    name = next(iter(get_named_sources(source, "a list")))
    return [x._replace(background=genes, background_name=name) for x in lists]


def _read_source(source: Any, reader: GeneTableReader) -> Iterator[GeneList]:
    if not isinstance(source, str | os.PathLike) and not hasattr(source, "columns"):
        yield GeneList("", to_strings(source))
        return
    tables = {"": (table := open_table(source, "the genes"))}
    with add_path_to_errors(table):
        if table.file and table.file.is_workbook and len(sheets := read_sheets(table.file)) > 1:
            tables = {name: Table(f"{table}#{name}", rows) for name, rows in sheets.items()}
    for sheet_name, table in tables.items():
        lists = _read_gmt(table) if table.suffix == ".gmt" else reader.read_lists(table)
        yield from (gene_list.add_prefix(sheet_name) for gene_list in lists)


def _read_gmt(table: Table) -> list[GeneList]:
    """A line has a name, a description and the genes. Enrichr adds a weight to each gene."""
    with add_path_to_errors(table):
        lists = [GeneList(x[0], [y.removesuffix(",1.0") for y in x[2:] if y]) for _, x in table]
        if not any(gene_list.genes for gene_list in lists):
            raise GgnError("has no genes; a line of GMT has a name, a description, and the genes")
    return lists


def _attach_background(lists: list[GeneList]) -> list[GeneList]:
    """A list named like Background is not tested: with the others, it is their background."""
    others = [gene_list for gene_list in lists if not is_background_name(gene_list.name)]
    if len(others) in (0, len(lists)):
        return lists
    background = tuple(gene for gene_list in lists for gene in gene_list.genes)
    return [gene_list._replace(background=background) for gene_list in others]
