"""`suggest --doubtful`: ranks a graph's edges by how little the rest of the graph supports them."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from ggn.apps.curation.evidence import format_node
from ggn.apps.curation.features.analogy import HashCounter, hash_names
from ggn.apps.curation.features.queries import build_link_matrices
from ggn.apps.curation.features.sparse import count_entries, get_columns, to_binary
from ggn.core.errors import format_count
from ggn.ontology.graph import Graph
from ggn.ontology.lexicon import Lexicon
from ggn.ontology.names import get_node_names
from ggn.ontology.sparse import expand_row_indices, normalize_rows_l1


class EdgeSupport:
    """Measures of each edge, in the order of `graph.adjacency`. No edge supports itself.

    A low value is suspicious. benchmarks/README.md describes how the measures were selected.
    """

    def __init__(self, graph: Graph) -> None:
        self._links, self._vocabulary = build_link_matrices(graph), graph.vocabulary
        self.children, self.parents = graph.adjacency.nonzero()
        parents = self._links.parents
        other_parents = parents[self.children] - self._links.identity[self.parents]
        self.measures = {
            "few_parents": -count_entries(other_parents),
            "parent_votes": self._compute_votes(other_parents, parents),
        }
        if names := get_node_names(graph):
            phrases = Lexicon(names).node_features
            hashes, pairs = hash_names(phrases), phrases.pairs
            edits = hashes[self.children] - hashes[self.parents]
            self.measures["name_votes"] = self._compute_votes(pairs[self.children], pairs)
            self.measures["analogous_edges"] = HashCounter(edits).get_counts(edits) - 1

    def compute_scores(self) -> np.ndarray:
        """Return each edge's mean percentile rank in (0, 1]. The least supported is highest."""
        return pd.DataFrame(self.measures).rank(ascending=False, pct=True).mean(axis=1).to_numpy()

    def iterate_reasons(self, edge: int) -> Iterator[str]:
        """Yield facts against an edge, in which "it" is the parent."""
        parent, parents = self.parents[edge], get_columns(self._links.parents, self.children[edge])
        if len(between := np.intersect1d(parents, get_columns(self._links.descendants, parent))):
            yield f"it is also above the query through {format_node(self._vocabulary, between[0])}"
        sibling_count = len(get_columns(self._links.children, parent)) - 1
        siblings = f"its {format_count(sibling_count, 'other subterm')}"
        if not sibling_count:
            yield "the query is its only child"
        elif "name_votes" in self.measures and not self.measures["name_votes"][edge]:
            yield f"the query shares no first word, last word or word pair with {siblings}"
        if sibling_count and len(parents) > 1 and not self.measures["parent_votes"][edge]:
            yield f"the query shares no other parent with {siblings}"
        if "analogous_edges" in self.measures and not self.measures["analogous_edges"][edge]:
            yield "no other edge drops and adds the same words"
        yield f"the query has {format_count(len(parents), 'parent')}"

    def _compute_votes(self, weights: csr_array, attributes: csr_array) -> np.ndarray:
        """Of the nodes with an attribute of the child, compute the fraction that are its siblings.

        `weights` (edges × attributes) averages that fraction over the child's attributes, and
        `attributes` is nodes × attributes.
        """
        edges, columns, attributes = (
            expand_row_indices(weights),
            weights.indices,
            to_binary(attributes),
        )
        if not len(edges):
            return np.zeros(len(self.parents))
        counts = (self._links.children @ attributes).sorted_indices()  # sorted rows allow bisection
        fractions = (counts[self.parents[edges], columns] - 1) / attributes.sum(0)[columns]
        return np.bincount(edges, fractions * normalize_rows_l1(weights).data, len(self.parents))
