"""An ontology's terms, and the graph that a selection of its relations forms."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from ggn.core.errors import GgnError, format_count, format_truncated_list, logger
from ggn.ontology.graph import Graph, Link, build_graph
from ggn.ontology.labels import NodeLabels, to_string_array

type ParentLink = tuple[str, str]  # relation, target


class OntologyTerm(NamedTuple):
    """Lists are joined into strings, which load several times faster."""

    name: str
    namespace: str
    links: Sequence[ParentLink] = ()
    alt_ids: str = ""  # ids are joined by spaces
    obsolete: bool = False
    replaced_by: str = ""
    consider: str = ""
    exact: str = ""  # exact synonyms, joined by newlines
    synonyms: str = ""  # other synonyms
    definition: str = ""


@dataclass(frozen=True)
class Ontology:
    terms: dict[str, OntologyTerm]
    release: str | None
    relation_ids: dict[str, str] = field(default_factory=dict, compare=False)  # see Graph
    is_bare_triples: bool = False  # neither OWL nor SKOS, so no relation is the default

    @property
    def is_go(self) -> bool:
        return 2 * sum(key.startswith("GO:") for key in self.terms) > len(self.terms)

    def get_relations(self) -> set[str]:
        return {relation for term in self.terms.values() for relation, _ in term.links}

    def select_linked_terms(self, relations: Collection[str]) -> "Ontology":
        """Keep the endpoints of the links of `relations`."""
        links = ((key, *link) for key, term in self.terms.items() for link in term.links)
        ids = {key for a, relation, b in links if relation in relations for key in (a, b)}
        return replace(self, terms={key: term for key, term in self.terms.items() if key in ids})

    def resolve_aliases(self) -> dict[str, str]:
        """Map each alternative id, and each obsolete id with one replacement, to its live term."""
        successors = {alt: key for key, term in self.terms.items() for alt in term.alt_ids.split()}
        for key, term in self.terms.items():
            if not term.obsolete:
                successors.pop(key, None)
            elif len(term.replaced_by.split()) == 1:
                successors[key] = term.replaced_by
        aliases = {}
        for alias in successors:
            target, visited = alias, set()
            while target in successors and target not in visited:
                visited.add(target)
                target = successors[target]
            if self._is_live(target):
                aliases[alias] = target
        return aliases

    def to_graph(self, namespace: str | None, relations: Collection[str], **options: Any) -> Graph:
        """`options` are the keyword parameters of Graph."""
        members, aliases = self._select_live_terms(namespace), self.resolve_aliases()
        links = self._collect_links(members, aliases, relations)
        edges = {(child, parent) for child, relation, parent in links if relation in relations}
        groups = group_connected((members[a].namespace, members[b].namespace) for a, b in edges)
        context = self._describe_excluded_ids(members, aliases) | _collect_synonyms(members)
        context["joined"] = {name: min(group) for group in groups for name in group}
        labels = NodeLabels(
            names=to_string_array(term.name for term in members.values()),
            namespace=to_string_array(term.namespace for term in members.values()),
            context=context,
        ).replace_aliases({alias: key for alias, key in aliases.items() if key in members})
        definitions = {key: term.definition for key, term in members.items()}
        options |= {"labels": labels, "release": self.release}
        graph = build_graph(list(members), list(edges), links, relations, definitions, **options)
        graph.relation_ids = self.relation_ids
        return graph

    def _is_live(self, key: str) -> bool:
        return key in self.terms and not self.terms[key].obsolete

    def _select_live_terms(self, namespace: str | None) -> dict[str, OntologyTerm]:
        """Return them in the order of their ids."""
        terms = {key: self.terms[key] for key in sorted(self.terms) if self._is_live(key)}
        if not terms:
            raise GgnError("holds no terms that are not obsolete")
        if namespace is None:
            return terms
        members = {k: x for k, x in terms.items() if x.namespace.casefold() == namespace.casefold()}
        if not members:
            names = format_truncated_list(sorted({x.namespace for x in terms.values()} - {""}))
            hint = f"its namespaces: {names or 'none'}"
            raise GgnError(f"has no terms in namespace '{namespace}'; {hint}")
        return members

    def _collect_links(
        self, members: dict[str, OntologyTerm], aliases: dict[str, str], relations: Collection[str]
    ) -> list[Link]:
        """Return the links of every relation. Report dropped links only of `relations`."""
        links, dangling, crossing_count = [], set(), 0
        for child, term in members.items():
            for relation, target in term.links:
                parent = members.get(key := aliases.get(target, target))
                # An is_a edge between namespaces shows that they are parts of one hierarchy.
                if parent and (parent.namespace == term.namespace or relation == "is_a"):
                    links.append((child, relation, key))
                elif relation in relations and self._is_live(key):
                    crossing_count += 1
                elif relation in relations:
                    dangling.add(target)
        if dangling:
            count = format_count(len(dangling), "undeclared or obsolete parent")
            ids = format_truncated_list(sorted(dangling))
            logger.warning("dropped the edges to %s: %s", count, ids)
        if crossing_count:
            logger.warning("dropped %s between namespaces", format_count(crossing_count, "edge"))
        return links

    def _describe_excluded_ids(
        self, members: dict[str, OntologyTerm], aliases: dict[str, str]
    ) -> dict[str, dict[str, str]]:
        """Return the entries of `NodeLabels.context` that explain why an id is not in the graph."""
        obsolete, by_namespace = {}, defaultdict(list)
        for key in sorted((self.terms.keys() - members.keys()) | aliases.keys()):
            term = self.terms[aliases.get(key, key)]
            if term.obsolete:
                obsolete[key] = " ".join(sorted({*f"{term.replaced_by} {term.consider}".split()}))
            elif aliases.get(key, key) not in members:
                by_namespace[term.namespace].append(key)
        elsewhere = {namespace: " ".join(ids) for namespace, ids in by_namespace.items()}
        return {"obsolete": obsolete, "elsewhere": elsewhere}


def _collect_synonyms(terms: dict[str, OntologyTerm]) -> dict[str, dict[str, str]]:
    """Return entries of `NodeLabels.context`, sorted so that every file format gives the same."""
    context: dict[str, dict[str, str]] = defaultdict(dict)
    for key, term in terms.items():
        for kind, text in (("exact", term.exact), ("synonyms", term.synonyms)):
            if text:
                context[kind][key] = "\n".join(sorted(set(text.split("\n"))))
    return context


def group_connected(pairs: Iterable[tuple[str, str]]) -> set[frozenset[str]]:
    """Return the connected components of `pairs` that have several members."""
    groups: dict[str, frozenset[str]] = {}
    for first, second in set(pairs):
        group = frozenset([first, second, *groups.get(first, ()), *groups.get(second, ())])
        groups |= dict.fromkeys(group, group)
    return {group for group in groups.values() if len(group) > 1}


def is_link_implied(
    start: str, link: ParentLink, get_links: Callable[[str], Iterable[ParentLink]]
) -> bool:
    """Whether another path from `start` implies `link`.

    Such a path has any number of is_a steps, and one step of the link's relation (or several, for
    the transitive part_of).
    """
    relation, goal = link
    stack, visited = [(start, relation == "is_a")], set()
    while stack and (goal, True) not in visited:
        key, has_relation = stack.pop()
        allowed = ("is_a", relation) if relation == "part_of" or not has_relation else ("is_a",)
        for step, target in get_links(key):
            state = target, has_relation or step == relation
            if step in allowed and state not in visited and (key, (step, target)) != (start, link):
                visited.add(state)
                stack.append(state)
    return (goal, True) in visited
