"""The genes of each disease, and the diseases that a shortlist of genes selects."""

import re
from collections import defaultdict
from collections.abc import Iterable
from difflib import get_close_matches
from os import PathLike

import numpy as np

from ggn.apps.annotations.cells import is_blank
from ggn.apps.annotations.matrix import AnnotationMatrix
from ggn.apps.annotations.records import GeneNames
from ggn.core.errors import GgnError, format_truncated_list, logger
from ggn.core.io.columns import get_cell, is_total_label
from ggn.core.io.files import add_path_to_errors
from ggn.core.io.item_list import read_genes
from ggn.core.io.schema import Schema, match_table
from ggn.core.io.table import TableSource, open_table, to_strings

_DISEASE_GENES = Schema(
    required={"disease_id": "diseaseid(forlink)? databaseid diseases?"},
    optional={
        "gene_symbol": "(entrez)?genesymbols? symbols? genes? genenames?",
        "gene_id": "(ncbi|entrez)?geneid",
        "association": ".*association(type)? type|role",
    },
)
# The association types of HPO and Orphanet.
_CAUSAL = re.compile(r"(?i)mendelian|(disease.)?caus")
_NOT_CAUSAL = re.compile(r"(?i)polygenic|modif|susceptib|candidate|biomarker|role in")


class DiseaseGenes:
    """A gene's caveat for a disease is empty if the gene counts as causal."""

    def __init__(self, source: TableSource, matrix: AnnotationMatrix) -> None:
        with add_path_to_errors(table := open_table(source, "the disease genes")):
            records = match_table(table, _DISEASE_GENES)
            if not {"gene_symbol", "gene_id"} & records.indices.keys():
                raise GgnError("needs the columns gene_symbol and disease_id, as in HPO's files")
            indices = list(map(records.get_index, ("disease_id", *_DISEASE_GENES.optional)))
            rows = {tuple(get_cell(x, k) for k in indices) for _, x in records.filter_rows(table)}
            links, ncbi_ids, names = defaultdict(list), {}, matrix.names
            for diseases, symbols, gene_id, association in sorted(rows):
                ids = [(x, key) for x in _split_cell(diseases) for key in names.find_genes(x)]
                for gene in _split_cell(symbols) or _split_cell(gene_id):
                    ncbi_ids[gene] = gene_id.rpartition(":")[2]
                    for disease, key in ids:
                        merged_id = "" if disease.casefold() == key.casefold() else disease
                        links[names.index_by_gene[key]].append((gene, association, merged_id))
            if not links:
                raise GgnError(f"has none of the annotated ids, such as {matrix.genes[0]}")
        self.names = GeneNames(sorted(ncbi_ids), ncbi_ids, {})  # finds an NCBI id as a symbol
        self._caveats = {row: _find_caveats(row_links) for row, row_links in links.items()}
        self._disease_count, self._rows_by_gene = len(matrix.genes), defaultdict(list)
        for row, caveats in self._caveats.items():
            for gene in caveats:
                self._rows_by_gene[gene].append(row)

    def get_caveats(self, row: int) -> dict[str, str]:
        """Return the genes of the disease in `row`, sorted, each with its caveat."""
        return self._caveats.get(row, {})

    def compute_tiers(self, genes: Iterable[str]) -> np.ndarray:
        """By disease: 0 if one of `genes` is causal, 1 if one has a caveat, and otherwise NaN."""
        tiers = np.full(self._disease_count, np.nan)
        for gene in genes:
            for row in self._rows_by_gene[gene]:
                tiers[row] = 1 if self._caveats[row][gene] and tiers[row] != 0 else 0
        return tiers

    def read_shortlist(self, source: TableSource, skip_unknown: bool) -> set[str]:
        """Return symbols. NCBI ids count only in a plain list: in a table they may be positions."""
        name, is_list = "the shortlist", True

        def find_genes(text: str) -> list[str]:
            if text.isdigit() and not is_list and text not in self.names.index_by_gene:
                return []
            return self.names.find_genes(re.sub(r"(?i)^(ncbi)?gene:", "", text))

        def has_gene(cell: str) -> bool:
            return "\t" not in cell and any(map(find_genes, _split_cell(cell)))

        if isinstance(source, str | PathLike) or hasattr(source, "columns"):
            name = str(table := open_table(source, name))
            with add_path_to_errors(table):
                is_list = sum(sum(map(bool, cells)) > 1 for _, cells in table) < 2
            source = read_genes(table, has_gene)
        texts = dict.fromkeys(text for cell in to_strings(source) for text in _split_cell(cell))
        unknown = [text for text in texts if not find_genes(text)]
        if len(unknown) == len(texts):
            raise GgnError(f"{name}: no disease is known for {self._describe_unknown(unknown)}")
        if unknown and not skip_unknown:
            raise GgnError(
                f"{name}: no disease is known for {self._describe_unknown(unknown)}. Replace "
                "misspelled and former symbols, and ignore the rest with --skip-unknown genes"
            )
        if unknown:
            logger.warning("%s: no disease is known for %s", name, format_truncated_list(unknown))
        return {gene for text in texts for gene in find_genes(text)}

    def _describe_unknown(self, unknown: list[str]) -> str:
        nearest = {x: get_close_matches(x.upper(), self.names.genes, 1, 0.75) for x in unknown[:50]}
        labels = (f"{x} (spelled like {nearest[x][0]})" if nearest.get(x) else x for x in unknown)
        return format_truncated_list(labels, 50)


def _find_caveats(links: list[tuple[str, str, str]]) -> dict[str, str]:
    """Return the caveat of each gene of a disease, from its (gene, association, merged id) rows.

    A declared association type decides. Orphanet's modifiers have none in HPO's files, so a gene
    that only a merged id lists is not causal if the main id has a causal gene.
    """
    caveats = {gene: f"only in {merged_id}" for gene, _, merged_id in links}
    caveats |= {gene: "" for gene, _, merged_id in links if not merged_id}
    declared = {gene: kind.lower() for gene, kind, _ in links if _NOT_CAUSAL.search(kind)}
    caveats |= declared | {gene: "" for gene, kind, _ in links if _CAUSAL.match(kind)}
    if all(caveats.values()):
        caveats = dict.fromkeys(caveats, "") | declared
    return dict(sorted(caveats.items()))


def _split_cell(cell: str) -> list[str]:
    return [x for x in re.split(r"\s*[;,|]\s*", cell) if not is_blank(x) and not is_total_label(x)]
