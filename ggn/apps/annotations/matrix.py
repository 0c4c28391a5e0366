"""The gene × term matrix of usable annotations, which is the input of every measure."""

import logging
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from itertools import compress
from operator import itemgetter
from os import PathLike
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array, vstack

from ggn.apps.annotations.bundled import BundledGoTerms
from ggn.apps.annotations.evidence import EvidenceCodes, find_dropped_codes
from ggn.apps.annotations.filtering import Change, build_links, filter_annotations, format_counts
from ggn.apps.annotations.frequencies import Frequencies
from ggn.apps.annotations.read import ReaderOptions, read_annotations
from ggn.apps.annotations.records import Annotations, GeneNames
from ggn.core.errors import GgnError, format_count, format_truncated_list, logger
from ggn.core.io.archive import Archive, pack_json, write_arrays
from ggn.core.io.cache import load_or_compute
from ggn.core.io.files import add_path_to_errors
from ggn.core.io.input import InputFile
from ggn.core.io.table import Table, TableSource, open_table
from ggn.ontology.go import BUNDLED_RELEASES
from ggn.ontology.graph import Graph
from ggn.ontology.load import GraphPurpose, load_graph, log_release, select_bundled_release
from ggn.ontology.resolver import TermResolver

_MIN_CACHED_BYTES = 500_000


class EvidenceFilter(NamedTuple):
    evidence: EvidenceCodes | None = None
    exclude_evidence: EvidenceCodes = ()


@dataclass(frozen=True)
class AnnotationMatrix:
    resolver: TermResolver
    names: GeneNames
    links: csr_array  # genes × terms. Rows after the genes are queries, and affect no statistic
    frequencies: Frequencies
    changes: list[Change]
    counts: dict[str, int]  # of the annotations, by outcome
    summary_lines: list[str]  # `counts` as text
    source: str  # this and the next two are those of `Annotations`
    noun: str
    version: str
    release: str | None = None  # of the bundled GO, if the user gave no ontology

    @property
    def genes(self) -> list[str]:
        return self.names.genes

    @property
    def graph(self) -> Graph:
        """The ontology, which only a matrix for embeddings may lack."""
        assert self.resolver.graph is not None
        return self.resolver.graph

    @property
    def has_terms(self) -> np.ndarray:
        return np.diff(self.links.indptr) > 0

    def get_terms(self, row: int) -> np.ndarray:
        return self.links.indices[self.links.indptr[row] : self.links.indptr[row + 1]]

    def append_queries(self, queries: csr_array) -> "AnnotationMatrix":
        return replace(self, links=vstack([self.links, queries], format="csr"))

    def append_empty_row(self) -> "AnnotationMatrix":
        """Add a row without terms, as a placeholder for unknown genes."""
        return self.append_queries(csr_array((1, self.links.shape[1]), dtype=bool))

    def merge_genes(self, groups: Iterable[list[str]]) -> "AnnotationMatrix":
        """Merge each group of ids into the row of its first. The others become its synonyms."""
        synonyms = dict(self.names.synonyms)
        targets: dict[str, str] = {}
        for first, *others in groups:
            targets |= dict.fromkeys(others, first)
            inherited = [name for gene in (first, *others) for name in synonyms.pop(gene, [])]
            synonyms[first] = others + inherited
        symbols = {gene: name for gene, name in self.names.symbols.items() if gene not in targets}
        names = GeneNames([gene for gene in self.genes if gene not in targets], symbols, synonyms)
        new_rows = np.array([names.index_by_gene[targets.get(gene, gene)] for gene in self.genes])
        rows, terms = self.links.nonzero()
        links = build_links(new_rows[rows], terms, (len(names.genes), self.links.shape[1]))
        frequencies = self.frequencies._replace(genes=new_rows[self.frequencies.genes])
        return replace(self, names=names, links=links, frequencies=frequencies)

    def merge_accessions(self) -> "AnnotationMatrix":
        return self.merge_genes(self.names.group_accessions())

    def log_summary(self, name: object, progress: bool, consequence: str = "score NaN") -> None:
        """Log how the source `name` was read: as a warning if anything was dropped or remapped."""
        if self.release:
            log_release(self.release, progress)
        lines = [f"{name} was read as {self.source}"] if self.source else []
        lines += self.summary_lines
        if empty := list(compress(self.genes, ~self.has_terms)):
            lines.append(
                f"  {len(empty):,} of {format_count(len(self.genes), self.noun)} have no usable "
                f"term, and {consequence}: {format_truncated_list(empty, 4)}"
            )
        is_warning = progress or len(self.summary_lines) > 1 or empty
        logger.log(logging.WARNING if is_warning else logging.INFO, "%s", "\n".join(lines))


def get_source_name(source: object) -> object:
    return source if isinstance(source, str | PathLike | Table) else "the annotations"


def read_annotation_matrix(
    source: TableSource | Annotations,
    resolver: TermResolver | None,
    options: ReaderOptions = ReaderOptions(),  # noqa: B008
    filters: EvidenceFilter = EvidenceFilter(),  # noqa: B008
    namespace: str | None = None,
) -> AnnotationMatrix:
    """Without `resolver`, use `namespace` of the bundled GO that knows the most terms."""
    filters = EvidenceFilter(*(x if x is None or isinstance(x, str) else list(x) for x in filters))  # type: ignore[arg-type]
    name = get_source_name(source)
    if not isinstance(source, Mapping | Annotations):
        source = open_table(source, str(name))

    def load_release(release: str) -> TermResolver:
        return TermResolver(load_graph(release, GraphPurpose.ANNOTATE, namespace=namespace))

    def build_matrix() -> AnnotationMatrix:
        annotations = source
        if not isinstance(annotations, Annotations):
            annotations = read_annotations(annotations, resolver or BundledGoTerms(), options)
        if resolver:
            return build_annotation_matrix(annotations, resolver, name, filters)
        if {term[:3] for term in annotations.terms} == {"HP:"}:
            raise GgnError(
                f"{name}: no row contains a term of the ontology, which is GO by default; "
                "add --ontology obo:hp, or the path of hp.obo"
            )
        release = select_bundled_release(annotations.terms, namespace=namespace)
        matrix = build_annotation_matrix(annotations, load_release(release), name, filters)
        return replace(matrix, release=release)

    def read_matrix(archive: Archive) -> AnnotationMatrix:
        fields = archive.read_json("fields")
        names = GeneNames(*fields.pop("names"))
        links = build_links(archive["rows"], archive["columns"], tuple(fields.pop("shape")))
        frequencies = Frequencies(*(archive[key] for key in Frequencies._fields))
        changes = list(map(tuple, fields.pop("changes")))
        cached_resolver = resolver or load_release(fields["release"])
        return AnnotationMatrix(cached_resolver, names, links, frequencies, changes, **fields)

    file = source.file if isinstance(source, Table) else None
    with add_path_to_errors(name):
        is_small = file is None or len(file.content) <= _MIN_CACHED_BYTES
    if file is None or is_small or (resolver and resolver.graph is None):
        return build_matrix()
    ontologies = [resolver] if resolver else list(map(InputFile, BUNDLED_RELEASES.values()))
    key = [str(name), file.digest, [x.digest for x in ontologies], namespace, options, filters]
    return load_or_compute(key, build_matrix, read_matrix, _write_matrix)


def build_annotation_matrix(
    annotations: Annotations, resolver: TermResolver, name: object, filters: EvidenceFilter
) -> AnnotationMatrix:
    """Filter `annotations`. `name` identifies their source in errors."""
    with add_path_to_errors(name):
        dropped_codes = find_dropped_codes(set(map(itemgetter(2), annotations.rows)), *filters)
        result = filter_annotations(annotations, resolver, dropped_codes)
        lines = format_counts(result, resolver)
        if not result.links.nnz:
            raise GgnError(f"no annotation is usable ({'; '.join(map(str.strip, lines))})")
    names = GeneNames(annotations.genes, annotations.symbols, annotations.synonyms)
    metadata = annotations.source, annotations.noun, annotations.version
    return AnnotationMatrix(resolver, names, *result, lines, *metadata)


def _write_matrix(matrix: AnnotationMatrix, path: Path) -> None:
    fields = dict(vars(matrix), shape=matrix.links.shape)
    fields["names"] = matrix.genes, matrix.names.symbols, matrix.names.synonyms
    del fields["resolver"], fields["links"], fields["frequencies"]
    rows, columns = matrix.links.nonzero()
    arrays = {"rows": rows, "columns": columns, "fields": pack_json(fields)}
    write_arrays(path, arrays | matrix.frequencies._asdict(), {}, compress=False)
