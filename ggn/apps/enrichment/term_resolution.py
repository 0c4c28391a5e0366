"""Resolving the terms of another tool's results to the nodes of an ontology."""

import re
from collections.abc import Sequence
from functools import cache

from ggn.apps.annotations.bundled import BundledGoTerms
from ggn.apps.annotations.cells import GO_ID, TermPredicate
from ggn.apps.enrichment.result_columns import parse_number
from ggn.core.errors import GgnError, format_count, format_truncated_list, logger
from ggn.ontology import go
from ggn.ontology.graph import Graph
from ggn.ontology.load import GraphPurpose, load_vocabulary
from ggn.ontology.vocabulary import Vocabulary

_MAX_NAME_LENGTH = 400
_DATABASE_ID = re.compile(r"[A-Za-z]+:\S*\d\S*|(HALLMARK|KEGG|REACTOME|WP|BIOCARTA)_\w+")


def create_term_predicate(graph: Graph | None) -> TermPredicate:
    """Without `graph`, accept the terms of any bundled GO, as they determine the release."""
    is_id = GO_ID.fullmatch if graph is None else graph.vocabulary.is_known_id
    is_name = BundledGoTerms().has_term if graph is None else graph.vocabulary.is_term

    def is_term(text: str) -> bool:
        may_be_name = 0 < len(text) <= _MAX_NAME_LENGTH and parse_number(text) is None
        return bool(is_id(text)) or (may_be_name and is_name(text))

    return cache(is_term)


def resolve_terms(terms: Sequence[str], vocabulary: Vocabulary, namespace: str | None) -> list[int]:
    """Return each term's node, or −1 with a warning if it is unknown or not in `namespace`."""
    if not any(terms):
        raise GgnError("no column contains terms")
    namespace = go.expand_namespace(namespace)
    names = sorted(filter(None, vocabulary.hierarchies[0]))
    if namespace and namespace not in map(vocabulary.get_namespace, range(len(vocabulary.ids))):
        available = format_truncated_list(names) or "none"
        raise GgnError(f"the ontology has no namespace {namespace}; it has {available}")
    resolved = {x: k for x in set(terms) if x and (k := vocabulary.resolve_index(x)) is not None}
    nodes = {x: k for x, k in resolved.items() if namespace in (None, vocabulary.get_namespace(k))}
    existing = resolved.keys() | _find_in_other_namespaces(set(terms) - resolved.keys(), vocabulary)
    outside = [x for x in terms if x in existing and x not in nodes]
    unknown = [x for x in terms if x not in existing]
    scope, reasons = namespace or format_truncated_list(names), _format_reasons(unknown, vocabulary)
    if not nodes and outside:
        raise GgnError(f"none of its terms is in the namespace {scope}")
    if not nodes:
        raise GgnError(f"none of its terms is in the ontology: {reasons}; --ontology names another")
    for rows, problem, details in (
        (outside, f"outside the namespace {scope}", format_truncated_list(outside, 4)),
        (unknown, "without a live term of the ontology", reasons),
    ):
        if rows:
            count = format_count(len(rows), "row")
            logger.warning("%s %s, each in a group of its own: %s", count, problem, details)
    return [nodes.get(term, -1) for term in terms]


def _find_in_other_namespaces(terms: set[str], vocabulary: Vocabulary) -> set[str]:
    """A subgraph of GO, such as go:bp, has the ids of the other namespaces but not their names."""
    ids = {term: term for term in terms}
    names = [term for term in terms if not vocabulary.is_known_id(term)]
    if names and set(vocabulary.hierarchies[0]) < set(go.NAMESPACES.values()):
        for release in go.BUNDLED_RELEASES:
            full = load_vocabulary(f"go@{release}", GraphPurpose.ANNOTATE)
            ids |= {x: str(full.ids[k]) for x in names if (k := full.resolve_index(x)) is not None}
    return {x for x in terms if vocabulary.explain_failure(ids[x]).kind == "other_namespace"}


def _format_reasons(terms: list[str], vocabulary: Vocabulary) -> str:
    """Many tools add KEGG, Reactome and other ids, which share one reason."""
    ids = vocabulary.ids.tolist() if terms else []
    prefixes = tuple({f"{term.partition(':')[0].upper()}:" for term in ids})
    foreign, others = list[str](), list[str]()
    for term in filter(None, dict.fromkeys(terms)):
        is_foreign = _DATABASE_ID.fullmatch(term) and not term.upper().startswith(prefixes)
        (foreign if is_foreign else others).append(term)
    reasons = [
        format_count(terms.count(""), "empty cell") if "" in terms else "",
        f"{format_truncated_list(foreign, 4)} (of other databases)" if foreign else "",
        vocabulary.format_unresolved(others) if others else "",
    ]
    return "; ".join(filter(None, reasons))
