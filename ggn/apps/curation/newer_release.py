"""Compares proposals for the older bundled GO with the newer one.

Only `ggn.suggest` calls this. The benchmark's models must never see the newer release.
"""

from collections.abc import Iterable, Sequence

from ggn.core.errors import format_truncated_list, logger
from ggn.ontology import go
from ggn.ontology.graph import Graph
from ggn.ontology.load import load_graph


def get_bundled_release(graph: Graph) -> str | None:
    """Return the date of the bundled GO release that `graph` is from, if any."""
    date = (graph.release or "").rpartition("/")[2]
    return date if date in go.BUNDLED_RELEASES and graph.ids[0].startswith("GO:") else None


def compare_with_newer_release(
    graph: Graph, edges: Iterable[Sequence[str]], are_proposals: bool = True
) -> list[str]:
    """Describe what the newer release changed about each (child, parent), and log a summary.

    A term is an id or name in `graph`, or a new name. `are_proposals` is false for existing edges.
    """
    namespace, *others = graph.vocabulary.hierarchies[0]
    newer = load_graph(f"go@{go.LATER_RELEASE}", namespace=None if others else namespace)
    newer = newer.select_relations(graph.typed_edges.edge_relations)
    flags, examples = [], []
    for edge in edges:
        (child, first), (parent, second) = (_find_in_newer(x, graph, newer) for x in edge)
        facts = [first, second]
        if child is not None and parent is not None and child != parent:
            distance = newer.path_lengths[child, parent]
            if are_proposals and distance:
                facts.append("has this edge" if distance == 1 else "implies this edge")
            elif not are_proposals and not distance:
                facts.append("no longer has this edge")
        flags.append("; ".join(filter(None, facts)))
        if flags[-1]:
            examples.append(f"{' -> '.join(edge)} ({flags[-1]})")
    if examples:
        message = "GO %s makes %d of %d rows outdated: %s"
        summary = format_truncated_list(examples, 3)
        logger.warning(message, go.LATER_RELEASE, len(examples), len(flags), summary)
    return flags


def _find_in_newer(term: str, graph: Graph, newer: Graph) -> tuple[int | None, str]:
    """Return the node of `term` in `newer`, and what has changed about it."""
    if (node := graph.vocabulary.resolve_index(term)) is None:
        node = newer.vocabulary.resolve_index(term)
        return node, "" if node is None else f"has this term as {newer.ids[node]}"
    key = str(graph.ids[node])
    if (node := newer.vocabulary.find_by_id(key)) is None:
        has_moved = newer.vocabulary.explain_failure(key).kind == "other_namespace"
        return None, f"{key} is in another namespace" if has_moved else f"{key} is obsolete"
    return node, "" if newer.ids[node] == key else f"{key} is merged into {newer.ids[node]}"
