"""The directed acyclic graph that every model and application works on."""

from __future__ import annotations

import hashlib
import json
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import scipy  # loads its submodules on first use, which keeps start-up fast

from ggn.core.argument_types import report_argument_types
from ggn.core.errors import GgnError, UnknownTermError, format_count, format_truncated_list, logger
from ggn.core.io.table import to_string_pair
from ggn.core.limits import DEFAULT_MAX_PAIRS, MAX_ID_LENGTH, MAX_INDEXABLE_PAIRS
from ggn.ontology.closure import compute_path_lengths
from ggn.ontology.labels import NodeLabels
from ggn.ontology.vocabulary import LabelledNodes

type Link = tuple[str, str, str]  # child, relation, parent
_EDGE_RULE = "an edge is a child and a parent, with or without a relation between them"


class TypedEdges(NamedTuple):
    """The links of every relation in the source, so that other relations can be selected later."""

    endpoints: dict[str, np.ndarray]  # by relation: a row of children and a row of parents
    edge_relations: frozenset[str]  # the relations whose links are in `Graph.adjacency`
    is_user_selected: bool = False


class Graph(LabelledNodes):
    """A directed acyclic graph with edges from child to parent.

    Get one from `ggn.read_graph` or `Graph.from_edges`; the constructor is private.

    Attributes:
        ids: the node ids, as strings, in node order.
        adjacency: sparse matrix with a 1 at [child, parent].
        definitions: by id, for the nodes that have one in the file.
    """

    typed_edges = TypedEdges({}, frozenset())
    relation_ids: Mapping[str, str] = {}  # by name, a relation's id in the ontology's file

    def __init__(
        self,
        ids: Sequence[str] | np.ndarray,
        children: np.ndarray,
        parents: np.ndarray,
        *,
        max_pairs: int = DEFAULT_MAX_PAIRS,
        condense: bool = False,
        labels: NodeLabels | None = None,
        release: str | None = None,
    ) -> None:
        if not 1 <= max_pairs <= MAX_INDEXABLE_PAIRS:
            raise GgnError(f"max_pairs must be between 1 and {MAX_INDEXABLE_PAIRS:,}")
        if len(ids) == 0:
            raise GgnError("the graph has no nodes")
        if len(longest_id := max(ids, key=len)) > MAX_ID_LENGTH:
            raise GgnError(f"the id '{longest_id[:40]}…' is longer than {MAX_ID_LENGTH} characters")
        self.ids: np.ndarray = np.asarray(ids, dtype=str)
        self.adjacency: scipy.sparse.csr_array = _build_adjacency(self.ids, children, parents)
        self.definitions: dict[str, str] = {}
        self.labels = labels or NodeLabels()
        self.release = release
        self.max_pairs = max_pairs
        _, components = scipy.sparse.csgraph.connected_components(self.adjacency, True, "strong")
        if (is_in_cycle := np.bincount(components)[components] > 1).any():
            if not condense:
                raise GgnError(self._format_cycle(int(is_in_cycle.argmax()), components))
            self._merge_components(components)

    def _format_cycle(self, node: int, components: np.ndarray) -> str:
        # Every node of a strong component has a parent inside it, so this walk repeats a node.
        step_by_node: dict[int, int] = {}
        while node not in step_by_node:
            step_by_node[node] = len(step_by_node)
            parents = self.adjacency.indices[slice(*self.adjacency.indptr[node : node + 2])]
            node = int(parents[components[parents] == components[node]][0])
        cycle = self.ids[list(step_by_node)[step_by_node[node] :]].tolist()
        path = " -> ".join([*cycle[:30], cycle[0] if len(cycle) <= 30 else "…"])
        hint = "--condense merges each cycle into one node"
        return f"the graph has a cycle of {len(cycle):,} nodes: {path} ({hint})"

    def _merge_components(self, components: np.ndarray) -> None:
        """Replace each strong component by its first node. The other ids become its aliases."""
        first_nodes = np.unique(components, return_index=True)[1][components]
        remaining, new_indices = np.unique(first_nodes, return_inverse=True)
        id_pairs = zip(self, self.ids[first_nodes].tolist(), strict=True)
        merged = {old: new for old, new in id_pairs if old != new}
        logger.warning(
            "merged %s: %s",
            format_count(len(set(merged.values())), "cycle"),
            format_truncated_list(f"{old} into {new}" for old, new in merged.items()),
        )
        aliases = {alias: merged.get(key, key) for alias, key in self.labels.get_aliases().items()}
        edges = np.unique(new_indices[np.array(self.adjacency.nonzero())], axis=1)
        self.ids = self.ids[remaining]
        self.adjacency = _build_adjacency(self.ids, *edges[:, edges[0] != edges[1]])
        self.labels = self.labels.select_nodes(remaining).replace_aliases(aliases | merged)

    @classmethod
    @report_argument_types
    def from_edges(
        cls,
        edges: Iterable[tuple[str, str] | tuple[str, str, str]],
        nodes: Iterable[str] = (),
        *,
        max_pairs: int = DEFAULT_MAX_PAIRS,
        condense: bool = False,
    ) -> Graph:
        """Build a graph from (child, parent) pairs, or the triples that `Graph.edges` returns.

        `nodes` adds nodes that may have no edge.
        """
        if hasattr(edges, "itertuples"):  # a DataFrame
            edges = edges.itertuples(index=False, name=None)
        rows: list[Any] = list(edges.items() if isinstance(edges, dict) else edges)
        links = rows if all(map(_is_link, rows)) else []
        pairs = [to_string_pair(row[::2] if links else row, _EDGE_RULE) for row in rows]
        ids = sorted({str(node) for node in nodes}.union(*pairs))
        relations = {relation for _, relation, _ in links}
        if links and not {*relations, "is_a"}.isdisjoint(ids):
            raise GgnError(f"{_EDGE_RULE}; these triples are in another order")
        pairs = list(set(pairs)) if links else pairs  # two relations may link the same pair
        return build_graph(ids, pairs, links, relations, max_pairs=max_pairs, condense=condense)

    @classmethod
    def from_path_lengths(
        cls,
        ids: np.ndarray,
        paths: scipy.sparse.csr_array,
        labels: NodeLabels,
        release: str | None,
        max_pairs: int,
    ) -> Graph:
        """Skip validation: `paths` must be the `path_lengths` of a valid graph."""
        graph, is_edge = cls.__new__(cls), paths.data == 1
        indptr = np.concatenate([[0], np.cumsum(is_edge)])[paths.indptr].astype(np.int32)
        entries = paths.data[is_edge], paths.indices[is_edge], indptr
        graph.adjacency = scipy.sparse.csr_array(entries, paths.shape)
        graph.ids, graph.path_lengths, graph.labels = ids, paths, labels
        graph.release, graph.max_pairs, graph.definitions = release, max_pairs, {}
        return graph

    @property
    def synonyms(self) -> dict[str, list[str]]:
        """By id, for the nodes that have any. Exact synonyms come first."""
        return {str(self.ids[row]): texts for row, texts in self.vocabulary.synonyms.items()}

    def edges(self) -> list[tuple[str, str, str]]:
        """Each edge as child, relation and parent. Where the file names no relation, it is is_a."""
        endpoints, relations, _ = self.typed_edges
        by_relation = {x: endpoints[x] for x in relations} or {"is_a": self.adjacency.nonzero()}
        return sorted(
            (child, relation, parent)
            for relation, indices in by_relation.items()
            for child, parent in self.ids[np.transpose(indices)].tolist()
        )

    def build_relation_adjacency(self, relations: Iterable[str]) -> scipy.sparse.csr_array:
        """Return a matrix like `adjacency` with the links of `relations`, selected or not."""
        endpoints = self.typed_edges.endpoints
        blocks = [np.empty((2, 0), np.int32), *(endpoints[x] for x in relations if x in endpoints)]
        return _build_adjacency(self.ids, *np.unique(np.hstack(blocks), axis=1))

    def select_relations(self, relations: Iterable[str]) -> Graph:
        """Return a graph of the same nodes whose edges are the links of `relations`."""
        endpoints = self.typed_edges.endpoints
        selected = frozenset(relations).intersection(endpoints)
        if selected == self.typed_edges.edge_relations:
            return self
        edges = self.build_relation_adjacency(selected).nonzero()
        graph = Graph(self.ids, *edges, max_pairs=self.max_pairs, labels=self.labels)
        graph.typed_edges, graph.relation_ids = TypedEdges(endpoints, selected), self.relation_ids
        graph.release, graph.definitions = self.release, self.definitions
        return graph

    def parents(self, term: str) -> list[str]:
        """The ids of the parents of `term`, which is an id, a name or an exact synonym."""
        return self._list_relatives(term, self.adjacency)

    def children(self, term: str) -> list[str]:
        """The ids of the children of `term`."""
        return self._list_relatives(term, self._reversed_adjacency)

    def ancestors(self, term: str) -> list[str]:
        """The ids of the ancestors of `term`, the nearest first."""
        return self._list_relatives(term, self.path_lengths)

    def descendants(self, term: str) -> list[str]:
        """The ids of the descendants of `term`, the nearest first."""
        return self._list_relatives(term, self._reversed_path_lengths)

    def _list_relatives(self, term: str, paths: scipy.sparse.csr_array) -> list[str]:
        try:
            (row,) = self.vocabulary.get_row_indices([term], source_name="the graph")
        except GgnError as error:
            raise UnknownTermError(str(error)) from None
        entries = slice(paths.indptr[row], paths.indptr[row + 1])
        order = np.argsort(paths.data[entries], kind="stable")
        return self.ids[paths.indices[entries][order]].tolist()

    def classify_relatives(self, node: int) -> np.ndarray:
        """Label each node as the parent, sibling and so on of `node`, without the closure."""
        up = scipy.sparse.csgraph.dijkstra(self.adjacency, indices=node)
        down = scipy.sparse.csgraph.dijkstra(self._reversed_adjacency, indices=node)
        masks = {
            "parent": up == 1,
            "ancestor": np.isfinite(up),
            "child": down == 1,
            "descendant": np.isfinite(down),
            "sibling": self.adjacency @ (up == 1) > 0,
        }
        return np.select(list(masks.values()), list(masks), "unrelated")

    @cached_property
    def _reversed_adjacency(self) -> scipy.sparse.csr_array:
        return self.adjacency.T.tocsr()

    @cached_property
    def _reversed_path_lengths(self) -> scipy.sparse.csr_array:
        return self.path_lengths.T.tocsr()

    def __repr__(self) -> str:
        nodes, edges = format_count(len(self), "node"), format_count(self.adjacency.nnz, "edge")
        return f"<Graph of {nodes} and {edges}>"

    @cached_property
    def path_lengths(self) -> scipy.sparse.csr_array:
        """Sparse S: entry [i, j] is the length of the shortest path from i up to its ancestor j."""
        return compute_path_lengths(self.adjacency, self.max_pairs)

    @cached_property
    def checksum(self) -> str:
        """SHA-256 of the ids, in node order, and of the edges."""
        digest = hashlib.sha256(json.dumps(self.ids.tolist()).encode())
        digest.update(self.adjacency.indptr.astype("<i8").tobytes())
        digest.update(self.adjacency.indices.astype("<i8").tobytes())
        return digest.hexdigest()

    def extract_subgraph(self, nodes: np.ndarray) -> Graph:
        """`nodes` must be in ascending order, and have no edge to any other node."""
        paths, labels = self.path_lengths[nodes][:, nodes], self.labels.select_nodes(nodes)
        graph = self.from_path_lengths(self.ids[nodes], paths, labels, self.release, self.max_pairs)
        endpoints = {
            relation: np.searchsorted(nodes, indices[:, np.isin(indices, nodes).all(0)])
            for relation, indices in self.typed_edges.endpoints.items()
        }
        graph.typed_edges = self.typed_edges._replace(endpoints=endpoints)
        return graph


def build_graph(
    ids: Sequence[str],
    edges: Sequence[tuple[str, str]],
    links: Sequence[Link] = (),
    relations: Collection[str] = (),
    definitions: Mapping[str, str] | None = None,
    **options: Any,
) -> Graph:
    """`edges` are the `links` of `relations`. A source that names no relations has no `links`.

    `options` are the keyword parameters of Graph.
    """
    graph = Graph(ids, *index_edges(ids, edges), **options)
    if links:
        endpoints = _index_links(graph, links)
        graph.typed_edges = TypedEdges(endpoints, frozenset(relations).intersection(endpoints))
    if definitions:
        graph.definitions = {key: definitions[key] for key in graph if definitions.get(key)}
    return graph


def index_edges(ids: Sequence[str], edges: Sequence[tuple[str, str]]) -> np.ndarray:
    """Return a row of children and a row of parents, as indices into `ids`."""
    index_by_id = {key: index for index, key in enumerate(ids)}
    indices = (index_by_id[key] for edge in edges for key in edge)
    return np.fromiter(indices, np.int32, 2 * len(edges)).reshape(-1, 2).T


def _is_link(row: object) -> bool:
    return isinstance(row, tuple | list) and len(row) == 3 and all(isinstance(x, str) for x in row)


def _index_links(graph: Graph, links: Iterable[Link]) -> dict[str, np.ndarray]:
    """Deduplicate `links`, and resolve the ids that `condense` merged."""
    indices = {key: index for index, key in enumerate(graph)}
    indices = {alias: indices[key] for alias, key in graph.labels.get_aliases().items()} | indices
    pairs = defaultdict(set)
    for child, relation, parent in links:
        if child in indices and parent in indices and indices[child] != indices[parent]:
            pairs[relation].add((indices[child], indices[parent]))
    return {relation: np.array(sorted(x), np.int32).T.copy() for relation, x in pairs.items()}


def _build_adjacency(
    ids: np.ndarray, children: np.ndarray, parents: np.ndarray
) -> scipy.sparse.csr_array:
    if (is_loop := children == parents).any():
        loop_ids = format_truncated_list(np.unique(ids[children[is_loop]]))
        logger.warning("dropped %s: %s", format_count(int(is_loop.sum()), "self-loop"), loop_ids)
    children, parents = children[~is_loop], parents[~is_loop]
    ones = np.ones(len(children), np.int32)
    matrix = scipy.sparse.csr_array((ones, (children, parents)), shape=(len(ids), len(ids)))
    if duplicate_count := len(children) - matrix.nnz:
        logger.warning("dropped %s", format_count(duplicate_count, "duplicate edge"))
    matrix.data[:] = 1
    return matrix
