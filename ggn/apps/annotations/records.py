"""Annotations as they were parsed, and the lookup of genes by id, symbol or synonym."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from operator import itemgetter
from typing import Any

from ggn.apps.annotations.cells import TermMatcher
from ggn.core.errors import GgnError
from ggn.core.io.columns import parse_boolean
from ggn.core.io.table import format_cell

# The version of an Ensembl or RefSeq id, or the .0 of an integer id that was saved as a float.
_ID_SUFFIX = re.compile(r"((?:ens[a-z]*|[nxyw][mpr]_)\d+)\.\d+|(\d+)\.0")
_UNIPROT_ACCESSION = re.compile(r"(UniProtKB:)?([OPQ]\d\w{3}\d|[A-NR-Z]\d([A-Z]\w\w\d){1,2})")

# Gene, term, evidence code, and the drop reason if the file itself gives one.
# An empty term declares a gene without annotations, which keeps its row in the results.
type Annotation = tuple[str, str, str, str]


@dataclass
class Annotations:
    rows: list[Annotation] = field(default_factory=list)
    symbols: dict[str, str] = field(default_factory=dict)
    synonyms: dict[str, list[str]] = field(default_factory=dict)
    source: str = ""  # the format and the columns that were read
    noun: str = "gene"  # what messages call the annotated entities
    frequencies: list[str] = field(default_factory=list)  # by row, if the format has them
    version: str = ""  # from the file's comments

    @classmethod
    def from_mapping(cls, terms_by_gene: Mapping[Any, Any], matcher: TermMatcher) -> "Annotations":
        """A value is a term, an iterable of terms, or a mapping from terms to True or False."""
        annotations = cls()
        for key, terms in terms_by_gene.items():
            if not (gene := key if isinstance(key, str) else format_cell(key)):
                raise GgnError(f"the terms {terms!r} have no id")
            annotations.rows.append((gene, "", "", ""))
            for cell in (
                terms if isinstance(terms, Iterable) and not isinstance(terms, str) else [terms]
            ):
                value = terms[cell] if isinstance(terms, Mapping) else True
                if (is_present := parse_boolean(format_cell(value))) is None and matcher.is_query:
                    raise GgnError(f"the value of {cell!r} must be True or False, got {value!r}")
                for term, is_negated in matcher.parse_terms(format_cell(cell)):
                    reason = "negated" if is_negated or is_present is False else ""
                    annotations.rows.append((gene, term, "", reason))
        return annotations

    @cached_property
    def terms(self) -> set[str]:
        return set(map(itemgetter(1), self.rows)) - {""}

    @cached_property
    def genes(self) -> list[str]:
        """All ids, including those without a usable annotation."""
        return sorted(set(map(itemgetter(0), self.rows)))


@dataclass
class GeneNames:
    genes: list[str]
    symbols: dict[str, str]
    synonyms: dict[str, list[str]]

    @cached_property
    def index_by_gene(self) -> dict[str, int]:
        return {gene: index for index, gene in enumerate(self.genes)}

    def find_genes(self, name: str) -> list[str]:
        """Return the genes with `name` as their id, or else as a symbol, or else as a synonym."""
        if name in self.index_by_gene:
            return [name]
        matches = (index.get(key) for key in _list_keys(name) for index in self._indexes)
        return sorted(next(filter(None, matches), ()))

    def has_name(self, name: str) -> bool:
        return bool(self.find_genes(name))

    def group_accessions(self) -> list[list[str]]:
        """Return the groups of UniProt accessions with the same symbol: the proteins of one gene.

        Other ids with the same symbol may be different genes, such as paralogs.
        """
        groups = defaultdict(list)
        for gene in filter(_UNIPROT_ACCESSION.fullmatch, sorted(self.symbols)):
            groups[self.symbols[gene]].append(gene)
        return [group for group in groups.values() if len(group) > 1]

    @cached_property
    def _indexes(self) -> list[dict[str, set[str]]]:
        ids = ((gene, gene) for gene in self.genes)
        synonyms = ((gene, name) for gene, names in self.synonyms.items() for name in names)
        return list(map(_build_index, (ids, self.symbols.items(), synonyms)))


def _list_keys(name: str) -> list[str]:
    match = _ID_SUFFIX.fullmatch(key := name.casefold())
    return [key, match[1] or match[2]] if match else [key] * bool(key)


def _build_index(names: Iterable[tuple[str, str]]) -> dict[str, set[str]]:
    genes_by_key = defaultdict(set)
    for gene, name in names:
        for key in _list_keys(name):
            genes_by_key[key].add(gene)
    return genes_by_key
