"""Reading a networkx graph, whose edges run from child to parent as obonet's do."""

from collections import Counter, defaultdict
from dataclasses import replace
from typing import Any

from ggn.core.errors import GgnError, format_truncated_list
from ggn.core.io.table import format_cell, to_strings
from ggn.ontology.graph import Graph
from ggn.ontology.graph_input import GraphOptions
from ggn.ontology.readers.obo import TEXT_TAGS, add_text
from ggn.ontology.readers.stanzas import Stanza, build_ontology
from ggn.ontology.terms import Ontology


def is_networkx(source: object) -> bool:
    return hasattr(source, "is_multigraph")


def get_node_ids(network: Any) -> list[str]:
    if any(not isinstance(node, str) and not format_cell(node) for node in network):
        raise GgnError("has a missing value for a node; drop the rows without a parent first")
    counts = Counter(map(str, network))
    if duplicates := format_truncated_list(key for key, count in counts.items() if count > 1):
        raise GgnError(f"ids are strings, and different nodes would share these: {duplicates}")
    return list(counts)


def read_networkx(network: Any, options: GraphOptions) -> Ontology:
    """As in obonet's graphs, node attributes are OBO tags, and edge keys are relations."""
    if not network.is_directed():
        raise GgnError("is undirected; a hierarchy needs edges from child to parent")
    stanzas: dict[str, Stanza] = {key: defaultdict(list) for key in get_node_ids(network)}
    for stanza, attributes in zip(stanzas.values(), network.nodes.values(), strict=True):
        stanza |= {tag: [format_cell(attributes.get(tag))] for tag in ("name", "namespace")}
        for tag in attributes.keys() & TEXT_TAGS:
            for value in to_strings(attributes[tag]):
                add_text(stanza, tag, value)
    keys = {edge[2] for edge in network.edges} if network.is_multigraph() else set()
    has_relations = "is_a" in keys or (keys and options.relations)
    for edge in network.edges:
        child, parent = map(str, (edge[1], edge[0]) if options.parent_first else edge[:2])
        relation = str(edge[2]).replace(" ", "_") if has_relations else "is_a"
        stanzas[child]["links"].append((relation, parent))
    return build_ontology(stanzas)


def drop_empty_labels(graph: Graph) -> Graph:
    """Unset the names and namespaces of `graph` if no node has that attribute."""
    for field in ("names", "namespace"):
        if not any(getattr(graph.labels, field).tolist()):
            graph.labels = replace(graph.labels, **{field: None})  # type: ignore[arg-type]
    return graph
