"""Reading RDF as OWL, SKOS or bare triples. rdflib parses it, and imports are not fetched."""

import io
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import product
from typing import Any, Self
from xml.sax import SAXException

import rdflib
from rdflib import OWL, RDF, RDFS, SKOS, BNode, Literal, URIRef

from ggn.core.errors import GgnError
from ggn.core.io.input import InputFile
from ggn.ontology.predicates import shorten_iri
from ggn.ontology.readers import owl
from ggn.ontology.readers.stanzas import build_ontology, warn_skipped_axioms
from ggn.ontology.terms import Ontology

_LABELS = RDFS.label, SKOS.prefLabel
_DEFINITIONS = URIRef("http://purl.obolibrary.org/obo/IAO_0000115"), SKOS.definition
_BROADER = SKOS.broader, SKOS.broaderTransitive
_NARROWER = SKOS.narrower, SKOS.narrowerTransitive
_MIN_COUNTS = OWL.qualifiedCardinality, OWL.minQualifiedCardinality
_DEFAULT_NAMESPACE = URIRef(f"{owl.OBO_IN_OWL}default-namespace")
_ANNOTATIONS = [URIRef(x if ":" in x else owl.OBO_IN_OWL + x) for x in owl.TAGS]
_LITERAL_PREDICATES = {*_LABELS, *_DEFINITIONS, *_MIN_COUNTS, *_ANNOTATIONS, _DEFAULT_NAMESPACE}
# Annotations of axioms are most of a file, and no part of the hierarchy.
_IGNORED_PREDICATES = {OWL.annotatedSource, OWL.annotatedProperty, OWL.annotatedTarget}
_CLASS_TYPES = OWL.Class, RDFS.Class, SKOS.Concept
_SYNTAX_NAMES = {"xml": "RDF/XML", "nt": "N-Triples", "turtle": "Turtle"}
_PARSE_ERRORS = SAXException, SyntaxError, rdflib.exceptions.Error, IndexError, AssertionError
type _LinksByNode = dict[Any, list[tuple[str, Any]]]


class _TripleStore(rdflib.Graph):
    """Keeps only what a hierarchy needs, in a fraction of the memory of rdflib's default store."""

    def __init__(self) -> None:
        super().__init__()
        self.by_predicate: dict[Any, dict[Any, list]] = defaultdict(lambda: defaultdict(list))

    def add(self, triple: tuple) -> Self:
        subject, predicate, value = triple
        is_needed = predicate in _LITERAL_PREDICATES or not isinstance(value, Literal)
        if is_needed and predicate not in _IGNORED_PREDICATES:
            self.by_predicate[predicate][subject].append(value)
        return self

    def get_values(self, subject: Any, *predicates: Any) -> list:
        return [value for x in predicates for value in self.by_predicate[x].get(subject, ())]

    def get_pairs(self, predicate: Any) -> list[tuple[Any, Any]]:
        return [(key, x) for key, values in self.by_predicate[predicate].items() for x in values]

    def get_text(self, subject: Any, predicates: tuple = _LABELS) -> str:
        """Prefer English, or a literal without a language."""
        texts = [x for x in self.get_values(subject, *predicates) if isinstance(x, Literal)]
        return str(min(texts, key=lambda x: ((x.language or "en")[:2] != "en", str(x)), default=""))

    def get_header_value(self, predicate: Any) -> str:
        values = (self.get_values(x, predicate) for x in self.find_instances(OWL.Ontology))
        return str(min((value for group in values for value in group), default=""))

    def find_instances(self, *types: Any) -> list:
        return [subject for subject, value in self.get_pairs(RDF.type) if value in types]


def read_rdf(source: InputFile, syntax: str) -> Ontology:
    store = _TripleStore()
    # XML declares its encoding.
    content = source.content if syntax == "xml" else source.open_text().read().encode()
    try:
        store.parse(io.BytesIO(content), format=syntax, publicID="urn:file")
    except _PARSE_ERRORS as error:
        raise GgnError(f"not valid {_SYNTAX_NAMES[syntax]} ({str(error)[:200]})") from None

    links, implied = _read_axioms(store)
    concepts = _add_skos_links(store, links, implied)
    is_owl = store.find_instances(OWL.Class) or (links and store.find_instances(OWL.Ontology))
    if is_bare := not (is_owl or concepts):
        links, implied = _read_triples(store), {}
    all_links = (link for group in (*links.values(), *implied.values()) for link in group)
    targets = (target for relation, target in all_links if relation == "is_a" or is_bare)
    nodes = {*store.find_instances(*_CLASS_TYPES), *links, *implied, *targets} - {OWL.Thing}
    if concepts:
        # A thesaurus may declare the classes that its concepts are instances of.
        types = {value for concept in concepts for value in store.get_values(concept, RDF.type)}
        nodes = {x for x in nodes if x in concepts or not (x in types or x.startswith(str(SKOS)))}
        for node, other_links in _read_triples(store, (*_BROADER, *_NARROWER)).items():
            links[node] += [link for link in other_links if link[1] in nodes]

    stanzas = {}
    for node in _filter_iris(nodes):
        values = ((str(x), str(value)) for x in _ANNOTATIONS for value in store.get_values(node, x))
        name, definition = store.get_text(node), store.get_text(node, _DEFINITIONS)
        stanzas[shorten_iri(str(node))] = stanza = owl.create_stanza(name, definition, values)
        stanza["links"] = owl.shorten_targets(links.get(node, []))
        stanza["intersection_of"] = owl.shorten_targets(implied.get(node, []))
        equivalents = store.get_values(node, OWL.equivalentClass)
        stanza["equivalent_to"] = [shorten_iri(str(x)) for x in equivalents]
    if not stanzas:
        raise GgnError("holds no classes, and no triples between two resources")
    release = owl.parse_version_iri(store.get_header_value(OWL.versionIRI))
    namespace = store.get_header_value(_DEFAULT_NAMESPACE)
    ontology = build_ontology(stanzas, release, namespace, lambda x: store.get_text(URIRef(x)))
    return replace(ontology, is_bare_triples=is_bare)


def _read_axioms(store: _TripleStore) -> tuple[_LinksByNode, _LinksByNode]:
    """Return the asserted links, and the links in logical definitions."""
    links: _LinksByNode = defaultdict(list)
    implied: _LinksByNode = defaultdict(list)
    for child in _filter_iris(store.by_predicate[RDFS.subClassOf]):
        links[child] += _expand_classes(store, store.get_values(child, RDFS.subClassOf))
    pairs = store.get_pairs(OWL.equivalentClass)
    pairs += [pair[::-1] for pair in pairs] + store.get_pairs(OWL.intersectionOf)
    for defined, expression in pairs:
        if isinstance(defined, URIRef) and isinstance(expression, BNode):
            implied[defined] += _expand_classes(store, [expression])
    # An axiom whose subclass is anonymous is conditional.
    warn_skipped_axioms(sum(isinstance(x, BNode) for x, _ in store.get_pairs(RDFS.subClassOf)))
    return links, implied


def _expand_classes(store: _TripleStore, expressions: list) -> Iterator[tuple[str, Any]]:
    """Yield a link for each named class and existential restriction, also in intersections."""
    stack, visited = list(expressions), {RDF.nil}
    while stack:
        if (node := stack.pop()) in visited:
            continue
        visited.add(node)
        if isinstance(node, URIRef):
            yield "is_a", node
            continue
        targets = store.get_values(node, OWL.someValuesFrom)
        if any(str(count) != "0" for count in store.get_values(node, *_MIN_COUNTS)):
            targets += store.get_values(node, OWL.onClass)
        relations = map(str, _filter_iris(store.get_values(node, OWL.onProperty)))
        yield from product(relations, _filter_iris(targets))
        stack += store.get_values(node, OWL.intersectionOf, RDF.first, RDF.rest)


def _add_skos_links(store: _TripleStore, links: _LinksByNode, implied: _LinksByNode) -> set[URIRef]:
    """Add the SKOS hierarchy as is_a, whichever endpoint asserts it. Return its concepts."""
    concepts: set[URIRef] = set()
    for broader, narrower, result in zip(_BROADER, _NARROWER, (links, implied), strict=True):
        for pair in (*store.get_pairs(broader), *(x[::-1] for x in store.get_pairs(narrower))):
            if len(_filter_iris(pair)) == 2:
                result[pair[0]].append(("is_a", pair[1]))
                concepts.update(pair)
    return concepts


def _read_triples(store: _TripleStore, excluded: tuple = ()) -> _LinksByNode:
    links = defaultdict(list)
    for predicate in store.by_predicate.keys() - {*excluded, RDF.first, RDF.rest}:
        for subject, target in store.get_pairs(predicate):
            is_declaration = predicate == RDF.type and target in _CLASS_TYPES
            if len(_filter_iris((subject, target))) == 2 and not is_declaration:
                links[subject].append((str(predicate), target))
    return links


def _filter_iris(nodes: Iterable[Any]) -> list[URIRef]:
    return [node for node in nodes if isinstance(node, URIRef)]
