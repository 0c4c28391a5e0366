"""The options with which `genes`, `match` and `enrich` read and filter annotations."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from ggn.apps.annotations.bundled import BundledGoTerms
from ggn.apps.annotations.matrix import AnnotationMatrix, EvidenceFilter, read_annotation_matrix
from ggn.apps.annotations.read import ReaderOptions, read_annotations
from ggn.apps.genes.namespaces import EmbeddingResolver
from ggn.core.errors import GgnError
from ggn.core.io.table import TableSource
from ggn.embeddings.base import BaseEmbedding
from ggn.ontology.go import RELEASE, expand_namespace
from ggn.ontology.graph import Graph
from ggn.ontology.load import GraphPurpose, GraphSource, load_graph
from ggn.ontology.resolver import TermResolver

type _Models = Sequence[BaseEmbedding]


class AnnotationOptions(NamedTuple):
    """`gene_similarity` documents the fields."""

    ontology: GraphSource | None = None
    namespace: str | None = None
    evidence: str | Iterable[str] | None = None
    exclude_evidence: str | Iterable[str] = ()
    format: str | None = None
    gene_column: str | int | None = None
    term_column: str | int | Sequence[str | int] = ()
    taxon: str | int | None = None

    @property
    def is_single_taxon(self) -> bool:
        """Only then do accessions with the same symbol belong to one gene."""
        return str(self.taxon).lower() != "all" and "," not in str(self.taxon)

    def load(self, source: TableSource, embeddings: _Models = ()) -> AnnotationMatrix:
        """With `embeddings`, the columns of the matrix are their terms, not the ontology's."""
        return self.load_matrices(source, [embeddings])[0]

    def load_matrices(
        self, source: Any, embedding_sets: Sequence[_Models]
    ) -> list[AnnotationMatrix]:
        """Like `load` for each of `embedding_sets`, but `source` and the ontology are read once."""
        namespace, graph = expand_namespace(self.namespace), None
        if isinstance(self.ontology, Graph) and namespace is not None:
            raise GgnError("ontology is a Graph, so pass namespace to read_graph instead")
        # Embeddings alone cannot select a namespace, so they then need the default GO.
        if self.ontology is not None or (namespace and any(embedding_sets)):
            ontology = f"go@{RELEASE}" if self.ontology is None else self.ontology
            graph = load_graph(ontology, GraphPurpose.ANNOTATE, namespace=namespace)
        resolver = None if self.ontology is None else TermResolver(graph)  # None is a bundled GO
        options = ReaderOptions(self.format, self.gene_column, self.term_column, self.taxon)
        if len(embedding_sets) > 1:
            source = read_annotations(source, resolver or BundledGoTerms(), options)
        filters = EvidenceFilter(self.evidence, self.exclude_evidence)
        resolvers = (EmbeddingResolver(graph, x) if x else resolver for x in embedding_sets)
        return [read_annotation_matrix(source, x, options, filters, namespace) for x in resolvers]


def list_embeddings(embeddings: object) -> list[object]:
    return list(embeddings) if isinstance(embeddings, list | tuple) else [embeddings]
