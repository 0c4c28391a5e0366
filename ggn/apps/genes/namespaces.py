"""The namespaces of an ontology or of a user's embeddings. Terms are compared within one."""

from collections.abc import Callable, Iterator, Sequence
from copy import copy
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from ggn.apps.annotations.matrix import AnnotationMatrix
from ggn.embeddings.base import BaseEmbedding
from ggn.gaussians.embedding import GaussianEmbedding
from ggn.ontology.graph import Graph, index_edges
from ggn.ontology.information_content import InformationContent
from ggn.ontology.labels import NodeLabels, to_string_array
from ggn.ontology.load import GraphPurpose, load_graph, select_bundled_release
from ggn.ontology.resolver import TermResolver

# Takes the graph and the name of a namespace.
type Trainer = Callable[[Graph, str], GaussianEmbedding]


class EmbeddingResolver(TermResolver):
    """The terms of a user's `embeddings`. `graph`, if not None, resolves their names."""

    def __init__(self, graph: Graph | None, embeddings: Sequence[BaseEmbedding]) -> None:
        self.embeddings = [_add_namespaces(model, graph) for model in embeddings]
        super().__init__(graph, [model.vocabulary for model in self.embeddings])

    @cached_property
    def hierarchy(self) -> Graph | None:
        """A model's edges have no relation types, so for GO a bundled release is preferred."""
        if self.graph is not None:
            return self.graph
        if any(term.startswith("GO:") for term in self.ids):
            bundled = load_graph(select_bundled_release(self.ids), GraphPurpose.ANNOTATE)
            if 2 * np.isin(self.ids, bundled.ids).sum() > len(self.ids):
                return bundled
        graphs = filter(None, (model.graph for model in self.embeddings))
        edges = list({(child, parent) for graph in graphs for child, _, parent in graph.edges()})
        if not edges:
            return None
        names = (f"{k} {x}" for k, y in enumerate(self.vocabularies) for x in y.hierarchies[1])
        labels = NodeLabels(namespace=to_string_array(names))
        return Graph(self.ids, *index_edges(self.ids, edges), labels=labels)


def _add_namespaces(model: BaseEmbedding, graph: Graph | None) -> BaseEmbedding:
    """Vectors from a table have no namespaces, so a copy of `model` takes those of `graph`."""
    is_unlabelled = model.labels.namespace is None and not isinstance(model, GaussianEmbedding)
    if is_unlabelled and graph is not None and graph.labels.namespace is not None:
        model = copy(model)
        model.copy_labels_from(graph)
    return model


@dataclass
class AnnotatedNamespace:
    """The terms of one namespace and their genes. All measures share its cached values."""

    name: str
    source: Graph | BaseEmbedding
    source_rows: np.ndarray  # the terms' rows in `source`
    terms: np.ndarray  # their indices in the resolver
    links: csr_array  # (genes + queries) × terms
    gene_links: csr_array  # without the queries
    _ic_by_source: dict[str, InformationContent] = field(default_factory=dict)

    @cached_property
    def used_terms(self) -> np.ndarray:
        """The columns of `links` that are not empty."""
        return np.flatnonzero(np.bincount(self.links.indices))

    @cached_property
    def graph(self) -> Graph:
        assert isinstance(self.source, Graph)
        is_full = len(self.terms) == len(self.source)
        return self.source if is_full else self.source.extract_subgraph(self.source_rows)

    def get_ic(self, ic_source: str) -> InformationContent:
        if ic_source not in self._ic_by_source:
            links = self.gene_links if ic_source == "annotations" else None
            self._ic_by_source[ic_source] = InformationContent(self.graph, links)
        return self._ic_by_source[ic_source]

    def get_embedding(self, train: Trainer) -> tuple[BaseEmbedding, np.ndarray]:
        """Return the user's model, or else one from `train`, and the terms' rows in it."""
        if isinstance(self.source, Graph):
            return train(self.graph, self.name), np.arange(len(self.terms))
        return self.source, self.source_rows


def split_by_namespace(matrix: AnnotationMatrix) -> Iterator[AnnotatedNamespace]:
    """Namespaces without annotations are omitted, so that no embedding is trained for them."""
    resolver, offset = matrix.resolver, 0
    sources = resolver.embeddings if isinstance(resolver, EmbeddingResolver) else [resolver.graph]
    for source in filter(None, sources):
        assert isinstance(source, Graph | BaseEmbedding)
        names, namespace_indices = source.vocabulary.hierarchies
        for index, name in enumerate(names):
            rows = np.flatnonzero(namespace_indices == index)
            if (links := matrix.links[:, offset + rows]).nnz:
                gene_links = links[: len(matrix.genes)]
                yield AnnotatedNamespace(name, source, rows, offset + rows, links, gene_links)
        offset += len(namespace_indices)
