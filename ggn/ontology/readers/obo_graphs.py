"""Reading OBO Graphs, the JSON form of OWL ontologies."""

import json
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from ggn.core.errors import GgnError
from ggn.core.io.input import InputFile
from ggn.ontology.predicates import get_relation_name, shorten_iri
from ggn.ontology.readers.owl import OBO_IN_OWL, create_stanza, parse_version_iri, shorten_targets
from ggn.ontology.readers.stanzas import build_ontology, is_edge_axiom, warn_skipped_axioms
from ggn.ontology.terms import Ontology


def read_obo_graphs(source: InputFile) -> Ontology:
    try:
        content = json.load(source.open_text())
        return _parse_graphs(content.get("graphs", [content]))
    except json.JSONDecodeError as error:
        raise GgnError(f"not valid JSON ({error})") from None
    except (AttributeError, KeyError, TypeError, IndexError):
        raise GgnError(
            "is JSON, but not OBO Graphs: it needs 'nodes' with an 'id', and 'edges' with "
            "'sub', 'pred' and 'obj'"
        ) from None


def _parse_graphs(graphs: list[dict[str, Any]]) -> Ontology:
    def iterate_items(key: str) -> Iterator[Any]:
        return (item for graph in reversed(graphs) for item in graph.get(key, []))

    nodes = {node["id"]: node for node in iterate_items("nodes")}
    links, skipped_count = defaultdict(list), 0
    for edge in iterate_items("edges"):
        if is_edge_axiom(dict(_list_annotations(edge))):
            links[edge["sub"]].append((edge["pred"], edge["obj"]))
        else:
            skipped_count += 1
    warn_skipped_axioms(skipped_count)
    implied: dict[str, list[tuple[str, str]]] = defaultdict(list)
    for axiom in iterate_items("logicalDefinitionAxioms"):
        members = implied[axiom["definedClassId"]]
        members += [("is_a", genus) for genus in axiom.get("genusIds") or []]
        # An expression that the format cannot represent is written as null.
        restrictions = [x for x in axiom.get("restrictions") or [] if x and "fillerId" in x]
        members += [(x["propertyId"], x["fillerId"]) for x in restrictions]
    groups = (group["nodeIds"] for group in iterate_items("equivalentNodesSets"))
    equivalents = {iri: group for group in groups for iri in group}

    # A node without a type is a class if it has an is_a edge.
    triples = ((iri, *link) for iri, x in (*links.items(), *implied.items()) for link in x)
    linked = {iri for a, x, b in triples if get_relation_name(x) == "is_a" for iri in (a, b)}
    stanzas = {}
    for iri, node in nodes.items():
        if node.get("type") == "CLASS" or (not node.get("type") and iri in linked):
            meta = node.get("meta") or {}
            definition = (meta.get("definition") or {}).get("val") or ""
            stanza = create_stanza(node.get("lbl") or "", definition, _list_annotations(node))
            stanza["is_obsolete"] = [str(meta.get("deprecated"))]
            stanza["links"] = shorten_targets(links[iri])
            stanza["intersection_of"] = shorten_targets(implied[iri])
            stanza["equivalent_to"] = list(map(shorten_iri, equivalents.get(iri, [])))
            stanzas[shorten_iri(iri)] = stanza
    if not stanzas:
        raise GgnError("holds no terms; as JSON, only OBO Graphs is read")
    release = parse_version_iri((graphs[0].get("meta") or {}).get("version") or "")
    namespace = dict(_list_annotations(graphs[0])).get("default-namespace", "")
    return build_ontology(stanzas, release, namespace, lambda x: nodes.get(x, {}).get("lbl") or "")


def _list_annotations(item: dict[str, Any]) -> list[tuple[str, str]]:
    """Return pairs of a property, without the prefix OBO_IN_OWL, and a value."""
    meta = item.get("meta") or {}
    entries = *meta.get("basicPropertyValues", []), *meta.get("synonyms", [])
    pairs = ((entry.get("pred", "hasSynonym"), entry.get("val", "")) for entry in entries)
    return [(iri.removeprefix(OBO_IN_OWL), str(value)) for iri, value in pairs]
