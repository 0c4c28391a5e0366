"""The intermediate form of every ontology reader: a stanza of OBO tags for each term."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from typing import Any

from ggn.core.errors import GgnError, format_count, logger
from ggn.ontology.predicates import get_relation_name, shorten_iri
from ggn.ontology.terms import Ontology, OntologyTerm, ParentLink, group_connected, is_link_implied

# The values by OBO tag. Those of `links` (is_a and relationship) and of `intersection_of` are
# pairs of a relation's id or IRI, and a target's id.
type Stanza = defaultdict[str, list[Any]]

_LINK_TAGS = ("links", "intersection_of")
_CARDINALITIES = ("cardinality", "minCardinality", "maxCardinality")


def is_edge_axiom(qualifiers: Mapping[str, str]) -> bool:
    """Whether a relation with these OBO `qualifiers` applies to every instance of its subject."""
    is_conditional = any(name.startswith("gci_") for name in qualifiers)
    is_optional = any(qualifiers.get(name) == "0" for name in _CARDINALITIES)
    return not (is_conditional or is_optional or qualifiers.get("all_only") == "true")


def warn_skipped_axioms(count: int) -> None:
    if count:
        message = "left out %s, true only under a condition (gci_, all_only) or of cardinality 0"
        logger.warning(message, format_count(count, "edge"))


def build_ontology(
    stanzas: dict[str, Stanza],
    release: str = "",
    default_namespace: str = "",
    get_label: Callable[[str], str] = lambda relation: "",
) -> Ontology:
    """`stanzas` is indexed by id, and is modified. `get_label` gives the label of a relation."""
    if not stanzas:
        raise GgnError("holds no terms")
    _merge_equivalent_terms(stanzas)
    relations = {x for stanza in stanzas.values() for tag in _LINK_TAGS for x, _ in stanza[tag]}
    names = {x: get_relation_name(x, get_label(x)) for x in sorted(relations)}

    def get_links(key: str, tags: tuple[str, ...] = _LINK_TAGS) -> set[ParentLink]:
        return {(names[x], y) for tag in tags if key in stanzas for x, y in stanzas[key][tag]}

    terms = {}
    for key, stanza in stanzas.items():
        # A logical definition often names a distant ancestor, which is not a parent.
        implied = get_links(key, ("intersection_of",))
        links = get_links(key, ("links",))
        links |= {link for link in implied - links if not is_link_implied(key, link, get_links)}
        terms[key] = OntologyTerm(
            name=get_last_value(stanza, "name"),
            namespace=get_last_value(stanza, "namespace") or default_namespace,
            links=sorted(links),
            alt_ids=_join_ids(stanza, "alt_id"),
            obsolete=_is_obsolete(stanza),
            replaced_by=_join_ids(stanza, "replaced_by"),
            consider=_join_ids(stanza, "consider"),
            exact="\n".join(stanza.get("exact_synonym", ())),
            synonyms="\n".join(stanza.get("synonym", ())),
            definition=" ".join(get_last_value(stanza, "def").split()),
        )
    return Ontology(terms, release or None, {name: shorten_iri(x) for x, name in names.items()})


def get_last_value(stanza: Stanza, tag: str) -> str:
    return stanza[tag][-1] if stanza.get(tag) else ""


def _join_ids(stanza: Stanza, tag: str) -> str:
    return " ".join(sorted(set(stanza.get(tag, ()))))


def _is_obsolete(stanza: Stanza) -> bool:
    return get_last_value(stanza, "is_obsolete").lower() in ("true", "1")


def _merge_equivalent_terms(stanzas: dict[str, Stanza]) -> None:
    """Keep the first id that has parents. The others become its alternative ids."""
    live = {key for key, stanza in stanzas.items() if not _is_obsolete(stanza)}
    pairs = ((a, b) for a in live for b in stanzas[a].get("equivalent_to", ()) if b in live)
    for group in group_connected(pairs):
        first, *others = sorted(group, key=lambda key: (not stanzas[key]["links"], key))
        for key in others:
            stanza = stanzas.pop(key)
            stanza["alt_id"].append(key)
            stanza["exact_synonym"] += filter(None, stanza["name"])
            for tag in (*_LINK_TAGS, "alt_id", "exact_synonym", "synonym"):
                stanzas[first][tag] += stanza[tag]
