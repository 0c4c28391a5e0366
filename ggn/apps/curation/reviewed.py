"""Reads the rows that a curator has accepted, and validates them as edges to add."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from itertools import count
from typing import NamedTuple

from ggn.apps.curation.duplicates import find_duplicates
from ggn.apps.curation.evidence import format_node
from ggn.apps.curation.relations import group_edges_by_relation
from ggn.core.errors import GgnError, format_truncated_list, logger
from ggn.core.io.columns import parse_boolean
from ggn.core.io.files import add_path_to_errors
from ggn.core.io.schema import Schema, read_table
from ggn.core.io.table import Table
from ggn.ontology.graph import Graph
from ggn.ontology.predicates import normalize_relation
from ggn.ontology.terms import is_link_implied
from ggn.ontology.vocabulary import Vocabulary

_REVIEWED = Schema(
    required={"query": "query", "parent": "parent(id)? parentname", "accept": "accept(ed)?"},
    optional={
        "query_name": "queryname",
        "parent_name": "parentname",
        "relation": "relation",
        "id": "(new)?id",
        "definition": "def(inition)?",
        "synonyms": "(exact)?synonyms?",
    },
)
_VERDICTS = dict.fromkeys(("ok", "accept", "accepted"), True)
_VERDICTS |= dict.fromkeys(("", "-", "reject", "rejected"), False)
_SAFE_ID = re.compile(r"[^\s\x00-\x1f!{}\\\"]+")  # needs no escaping in OBO or in a template
_NUMBERED_ID = re.compile(r"([A-Za-z][\w.-]*:\S*?)(\d+)")
_CURIE = re.compile(r"[A-Za-z][\w.-]*:\d+")

type _LinksByChild = defaultdict[str, list[tuple[str, str]]]  # each a relation and a parent


class AcceptedTerm(NamedTuple):
    id: str
    name: str
    is_new: bool = False
    definition: str = ""  # this and the following fields are set only for a new term
    synonyms: tuple[str, ...] = ()
    namespace: str = ""


class AcceptedEdge(NamedTuple):
    child: AcceptedTerm
    relation: str
    parent: AcceptedTerm

    def __str__(self) -> str:
        child, parent = (f"'{x.name}'" if x.is_new else x.id for x in (self.child, self.parent))
        return f"{child} {self.relation} {parent}"


class _ReviewedRow(NamedTuple):
    line: int
    cells: dict[str, str]

    def build_error(self, problem: str) -> GgnError:
        return GgnError(f"line {self.line}: {problem}")

    def is_accepted(self) -> bool:
        cell = self.cells["accept"]
        if (verdict := _VERDICTS.get(cell.lower(), parse_boolean(cell))) is None:
            raise self.build_error(
                f"'{cell}' is no verdict; under 'accept' write yes, no or nothing"
            )
        return verdict


def read_reviewed(
    table: Table, graph: Graph, all_terms: Vocabulary, first_id: str | None
) -> list[AcceptedEdge]:
    """`all_terms` includes other namespaces. New terms without an `id` count from `first_id`."""
    if first_id is not None and not all(x.fullmatch(first_id) for x in (_NUMBERED_ID, _SAFE_ID)):
        raise GgnError(f"first_id (--first-id) must be like SO:0005000, got '{first_id}'")
    with add_path_to_errors(table):
        rows, vocabulary = _read_rows(table), graph.vocabulary
        if not (accepted := [row for row in rows if row.is_accepted()]):
            raise GgnError("no row is accepted; write yes in the column 'accept'")
        new_terms = _build_new_terms(rows, vocabulary, first_id)
        _validate_unique_labels(new_terms.values(), all_terms)
        relations = group_edges_by_relation(graph) | graph.typed_edges.endpoints
        links: _LinksByChild = defaultdict(list)
        for relation, endpoints in relations.items():
            for child, parent in graph.ids[endpoints.T].tolist():
                links[child].append((relation, parent))
        edges = [_parse_edge(row, graph, new_terms, relations) for row in accepted]
        edges = _drop_existing_edges(list(dict.fromkeys(edges)), links)
        for child, relation, parent in edges:
            links[child.id].append((relation, parent.id))
        _validate_acyclic(edges, links, {"is_a", *graph.typed_edges.edge_relations})
        _validate_not_implied(edges, links)
    find_duplicates(graph, [x for term in new_terms.values() for x in (term.name, *term.synonyms)])
    return _assign_namespaces(edges, vocabulary)


def _read_rows(table: Table) -> list[_ReviewedRow]:
    records = read_table(table, _REVIEWED)
    records.validate_widths()
    columns = {x: records.get_values(x) for x in (*_REVIEWED.required, *_REVIEWED.optional)}
    return [
        _ReviewedRow(line, {name: column[index] for name, column in columns.items()})
        for index, (line, _) in enumerate(records.rows)
    ]


def _build_new_terms(
    rows: list[_ReviewedRow], vocabulary: Vocabulary, first_id: str | None
) -> dict[str, AcceptedTerm]:
    """Return them by name. Any row of a term may give its id, definition or synonyms."""
    queries = filter(None, (row.cells["query"] for row in rows if row.is_accepted()))
    details: dict[str, dict[str, str]] = {
        name: {} for name in queries if not (vocabulary.is_term(name) or _CURIE.fullmatch(name))
    }
    for row in rows:
        for column in filter(row.cells.get, ("id", "definition", "synonyms")):
            name, value = row.cells["query"], row.cells[column]
            if name not in details and row.is_accepted():
                problem = f"only a new term takes '{column}', and {name} exists"
                raise row.build_error(f"{problem}; empty that cell, or choose another name")
            if name in details and details[name].setdefault(column, value) != value:
                raise row.build_error(f"'{name}' has another {column} in an earlier row")
    used = [cells["id"] for cells in details.values() if "id" in cells]
    if conflicts := sorted({x for x in used if vocabulary.is_known_id(x) or used.count(x) > 1}):
        ids = format_truncated_list(conflicts)
        raise GgnError(f"a new term needs an id that no other has or had: {ids}")
    if first_id is None and (unnumbered := [repr(x) for x in details if "id" not in details[x]]):
        names = format_truncated_list(unnumbered)
        raise GgnError(f"{names} would be new; give --first-id, or fill a column 'id'")
    free = (x for x in _iterate_ids(first_id) if x not in used and not vocabulary.is_known_id(x))
    terms = {}
    for name, cells in details.items():
        synonyms = dict.fromkeys(filter(None, map(str.strip, cells.get("synonyms", "").split("|"))))
        key, definition = cells.get("id") or next(free), cells.get("definition", "")
        terms[name] = AcceptedTerm(key, name, True, definition, tuple(synonyms))
    return terms


def _iterate_ids(first_id: str | None) -> Iterator[str]:
    if match := _NUMBERED_ID.fullmatch(first_id or ""):
        prefix, digits = match.groups()
        yield from (f"{prefix}{number:0{len(digits)}}" for number in count(int(digits)))


def _validate_unique_labels(new_terms: Iterable[AcceptedTerm], vocabulary: Vocabulary) -> None:
    """No name or synonym of a new term may be another term's, in any case or scope."""

    def normalize_label(label: str) -> str:
        return " ".join(label.replace("_", " ").casefold().split())

    owners: dict[str, int | str] = {  # a node, or the name of a new term
        normalize_label(label): node
        for node, (key, name) in enumerate(vocabulary.names.items())
        for label in (name or key, *vocabulary.synonyms.get(node, ()))
    }
    conflicts = []
    for term in new_terms:
        for label in (term.name, *term.synonyms):
            if (owner := owners.setdefault(normalize_label(label), term.name)) != term.name:
                text = format_node(vocabulary, owner) if isinstance(owner, int) else f"'{owner}'"
                conflicts.append(f"'{label}' belongs to {text}")
    if conflicts:
        raise GgnError(
            f"names and synonyms must be unique, but {format_truncated_list(conflicts)}; "
            "change or remove that text, or put the existing term's id under 'query'"
        )


def _parse_edge(
    row: _ReviewedRow, graph: Graph, new: dict[str, AcceptedTerm], relations: Collection[str]
) -> AcceptedEdge:
    child, parent = (_parse_term(row, x, graph.vocabulary, new) for x in ("query", "parent"))
    spellings = {normalize_relation(x): x for x in ("is_a", *relations)}
    spellings |= {normalize_relation(graph.relation_ids.get(x, x)): x for x in relations}
    text = row.cells["relation"] or (next(iter(relations)) if len(relations) == 1 else "")
    if not (relation := spellings.get(normalize_relation(text))):
        choices = format_truncated_list(dict.fromkeys(spellings.values()), 20)
        raise row.build_error(f"the relation must be one of {choices}, got '{text}'")
    return AcceptedEdge(child, relation, parent)


def _parse_term(
    row: _ReviewedRow, column: str, vocabulary: Vocabulary, new: dict[str, AcceptedTerm]
) -> AcceptedTerm:
    name = row.cells[f"{column}_name"]
    text = row.cells[column] or name
    if (node := vocabulary.resolve_index(text)) is not None:
        term = AcceptedTerm(str(vocabulary.ids[node]), vocabulary.get_name(node))
        is_consistent = name in (text, term.name) or node in vocabulary.find_by_name(name)
    elif match := new.get(text) or next((x for x in new.values() if x.id == text), None):
        term, is_consistent = match, name == match.name
    else:
        reason = vocabulary.format_unresolved([text]) if text else "an empty cell"
        raise row.build_error(f"the {column} is no term: {reason}")
    # The curator may have edited either cell, so neither takes precedence.
    if name and not is_consistent:
        problem = f"{column} is {text}, but {column}_name is '{name}'"
        raise row.build_error(f"{problem}; empty the wrong one")
    if not _SAFE_ID.fullmatch(term.id):
        raise row.build_error(f"OBO and ROBOT cannot represent the id '{term.id}'")
    return term


def _drop_existing_edges(edges: list[AcceptedEdge], links: _LinksByChild) -> list[AcceptedEdge]:
    existing = [x for x in edges if (x.relation, x.parent.id) in links[x.child.id]]
    examples = format_truncated_list(map(str, existing))
    message = f"the graph has these edges already, and only an editor can remove one: {examples}"
    if existing == edges:
        raise GgnError(f"nothing to add; {message}")
    if existing:
        logger.warning("%s", message)
    return [edge for edge in edges if edge not in existing]


def _validate_acyclic(edges: list[AcceptedEdge], links: _LinksByChild, relations: set[str]) -> None:
    """Rows of different queries were proposed independently, so together they may form a cycle."""
    import networkx as nx

    network = nx.DiGraph({key: [b for a, b in x if a in relations] for key, x in links.items()})
    if not nx.is_directed_acyclic_graph(network):
        cycle = [child for child, _ in nx.find_cycle(network, [x.child.id for x in edges])]
        raise GgnError(f"the accepted rows make a cycle: {' -> '.join([*cycle, cycle[0]])}")


def _validate_not_implied(edges: list[AcceptedEdge], links: _LinksByChild) -> None:
    relations = {relation for x in links.values() for relation, _ in x}
    # A graph's only relation is its hierarchy, and is transitive whatever its name.
    names = {x: normalize_relation(x) if len(relations) > 1 else "is_a" for x in relations}

    def is_implied(edge: AcceptedEdge) -> bool:
        link = names[edge.relation], edge.parent.id
        return is_link_implied(edge.child.id, link, lambda x: [(names[a], b) for a, b in links[x]])

    if implied := list(map(str, filter(is_implied, edges))):
        raise GgnError(
            f"another accepted or existing parent implies {format_truncated_list(implied)}; "
            "keep the more specific parent, and write no under 'accept' for these"
        )


def _assign_namespaces(edges: list[AcceptedEdge], vocabulary: Vocabulary) -> list[AcceptedEdge]:
    """A new term inherits the namespace of its nearest existing ancestor, preferably by is_a."""
    first_parent: dict[str, str] = {}
    for edge in sorted(edges, key=lambda edge: edge.relation != "is_a"):
        first_parent.setdefault(edge.child.id, edge.parent.id)

    def assign_namespace(term: AcceptedTerm) -> AcceptedTerm:
        key, unvisited = term.id, first_parent.copy()
        while vocabulary.find_by_id(key) is None and key in unvisited:
            key = unvisited.pop(key)
        node = vocabulary.find_by_id(key) if term.is_new else None
        return term if node is None else term._replace(namespace=vocabulary.get_namespace(node))

    return [edge._replace(child=assign_namespace(edge.child)) for edge in edges]
