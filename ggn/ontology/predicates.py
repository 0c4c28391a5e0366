"""Relations: normalization of their names, selection among them, and their column in a table."""

import re
from collections.abc import Collection, Iterable, Sequence

from ggn.core.errors import GgnError, format_truncated_list, logger
from ggn.core.io.columns import is_number
from ggn.ontology.go import BENCHMARK_RELATIONS

type RelationNames = str | Iterable[str]  # as the user gives them

_OBO_ID = re.compile(r"https?://(?:purl\.obolibrary\.org/obo|www\.ebi\.ac\.uk/efo)/(\w+)_([^/#_]+)")
NAMES_BY_ID = {
    "subClassOf": "is_a",
    "BFO:0000050": "part_of",
    "BFO:0000051": "has_part",
    "BFO:0000066": "occurs_in",
    "RO:0002092": "happens_during",
    "RO:0002093": "ends_during",
    "RO:0002211": "regulates",
    "RO:0002212": "negatively_regulates",
    "RO:0002213": "positively_regulates",
}
_IS_A = ("isa", "subclassof", "subclass_of", "broader")
_PART_OF = ("partof", "is_part_of")
_RELATION_PATTERN = re.compile(
    r"[_/]\w.*|(is|has)[_ -]\w.*|isa|\w+[_ -](of|in|to|during)|.*(hyp(er|o)nym|regulates)"
    r"|(\w+:)?(subclassof|partof|broader|narrower)|(RO|BFO)[:_]\d+",
    re.I,
)
_MAX_RELATIONS = 100


def shorten_iri(iri: str) -> str:
    """Only OBO and EFO IRIs become prefixed ids, as other local names can collide."""
    match = _OBO_ID.fullmatch(iri)
    return f"{match[1]}:{match[2]}" if match else iri.replace(" ", "%20")


def get_relation_name(iri: str, label: str = "") -> str:
    """Return the name that an OBO file would use. `label` replaces a local name that is a code."""
    name = re.split("[#/]", shorten_iri(iri))[-1]
    is_code = label.strip() and re.search(r"\d", name)
    return NAMES_BY_ID.get(name, "_".join(label.split()) if is_code else name)


def normalize_relation(relation: str) -> str:
    name = get_relation_name(re.sub("^(rdfs?|skos):", "", relation.strip(" <>")).replace(" ", "_"))
    name = "_".join(name.lower().replace("-", " ").split()).lstrip("_")
    return "is_a" if name in _IS_A else "part_of" if name in _PART_OF else name or relation


def select_predicates(
    present: set[str],
    requested: RelationNames | None,
    defaults: Collection[str],
    is_edge_list: bool = False,
) -> set[str]:
    """Select `requested`, or else `defaults`, or else the only predicate in `present`.

    With `is_edge_list`, several are accepted if all are known to lead from child to parent.
    """
    if requested is not None:
        return resolve_relations(present, requested)
    normalized = set(map(normalize_relation, present))
    are_hierarchical = normalized <= {*BENCHMARK_RELATIONS}
    if not normalized.isdisjoint(defaults) and ("is_a" in normalized or are_hierarchical):
        return {relation for relation in present if normalize_relation(relation) in defaults}
    if len(normalized) > 1:
        names = format_truncated_list(sorted(present), 40)
        if not (is_edge_list and are_hierarchical):
            hint = "Name those that lead from a child to its parent with --relations"
            raise GgnError(f"has several predicates: {names}. {hint}")
        logger.warning("all of %s count as edges; --relations chooses among them", names)
    return present


def resolve_relations(present: set[str], requested: RelationNames) -> set[str]:
    """Return the members of `present` that `requested` names, in any spelling or by IRI."""
    normalized = {relation: normalize_relation(relation) for relation in present}
    words = []
    for part in requested.split(",") if isinstance(requested, str) else requested:
        words += [part] if normalize_relation(part) in normalized.values() else part.split()
    if not words:
        raise GgnError("no relation was named")
    if missing := [word for word in words if normalize_relation(word) not in normalized.values()]:
        available = format_truncated_list(sorted(present), 20)
        message = f"no term has the relation {format_truncated_list(missing)}; found: {available}"
        if len(missing) == len(words):
            raise GgnError(message)
        logger.warning("%s", message)
    return {x for x, name in normalized.items() if name in map(normalize_relation, words)}


def find_relation_column(columns: Sequence[Sequence[str]]) -> int | None:
    """In a table without a header, return 1 or 2 if that column has relations and no nodes."""
    if len(columns) < 3:
        return None
    first, second, third = (set(column) - {""} for column in columns[:3])
    is_disjoint = second.isdisjoint(first | third) and not any(map(is_number, second))
    is_predicate = 2 * len(second) <= len(columns[1]) and not third.isdisjoint(first)
    if is_disjoint and (is_predicate or are_relations(second)):
        return 1
    return 2 if third.isdisjoint(first | second) and are_relations(third) else None


def are_relations(cells: Iterable[str]) -> bool:
    """Whether `cells` includes a known relation, or each is spelled like a relation."""
    values = set(cells) - {""}
    names = {*values, *map(normalize_relation, values if len(values) <= _MAX_RELATIONS else ())}
    has_known_relation = not names.isdisjoint(["_hypernym", *BENCHMARK_RELATIONS])
    return has_known_relation or (bool(values) and all(map(_RELATION_PATTERN.fullmatch, values)))
