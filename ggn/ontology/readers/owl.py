"""The mapping from OWL's annotations to OBO tags, for the RDF and OBO Graphs readers."""

import re
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from ggn.ontology.predicates import shorten_iri
from ggn.ontology.readers.stanzas import Stanza
from ggn.ontology.terms import ParentLink

OBO_IN_OWL = "http://www.geneontology.org/formats/oboInOwl#"
_THING = "http://www.w3.org/2002/07/owl#Thing"
_SKOS = "http://www.w3.org/2004/02/skos/core#"
_ID_TAGS = ("alt_id", "replaced_by", "consider")
# By the IRI of an annotation property, without the prefix OBO_IN_OWL.
TAGS = {
    "hasOBONamespace": "namespace",
    "hasAlternativeId": "alt_id",
    "consider": "consider",
    "http://purl.obolibrary.org/obo/IAO_0100001": "replaced_by",
    "http://www.w3.org/2002/07/owl#deprecated": "is_obsolete",
    "hasExactSynonym": "exact_synonym",
    f"{_SKOS}altLabel": "exact_synonym",
    f"{_SKOS}hiddenLabel": "synonym",
} | {f"has{scope}Synonym": "synonym" for scope in ("", "Broad", "Narrow", "Related")}


def parse_version_iri(iri: str) -> str:
    """Return the OBO data-version: the part between the ontology's name and the file's."""
    match = re.search(r"/obo/[^/]+/(.+)/[^/]+$", iri)
    return match[1] if match else iri


def create_stanza(name: str, definition: str, annotations: Iterable[tuple[str, str]]) -> Stanza:
    """`annotations` are pairs of a property's IRI and a value."""
    stanza: Stanza = defaultdict(list, {"name": [name], "def": [definition]})
    # RDF has no order, and the last value of a tag wins.
    for iri, value in sorted(annotations, reverse=True):
        if tag := TAGS.get(iri.removeprefix(OBO_IN_OWL)):
            stanza[tag].append(shorten_iri(value) if tag in _ID_TAGS else " ".join(value.split()))
    return stanza


def shorten_targets(links: Iterable[tuple[str, Any]]) -> list[ParentLink]:
    return [(relation, shorten_iri(str(iri))) for relation, iri in links if str(iri) != _THING]
