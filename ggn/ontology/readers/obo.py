"""Reading OBO files.

Only the tags that a graph needs are parsed, so that a syntax error in any other is harmless.
"""

import re
from collections import defaultdict

from ggn.core.errors import GgnError
from ggn.core.io.files import StrPath
from ggn.core.io.input import InputFile
from ggn.ontology.readers.stanzas import (
    Stanza,
    build_ontology,
    get_last_value,
    is_edge_axiom,
    warn_skipped_axioms,
)
from ggn.ontology.terms import Ontology

TEXT_TAGS = {"def", "synonym", *(f"{x}_synonym" for x in ("exact", "broad", "narrow", "related"))}
_HEADER_TAGS = {"data-version", "default-namespace"}
_LINK_TAGS = {"is_a", "relationship", "intersection_of"}
_ID_TAGS = {"id", "alt_id", "replaced_by", "consider", "equivalent_to"}
_TERM_TAGS = {"name", "namespace", "is_obsolete", *_ID_TAGS, *_LINK_TAGS, *TEXT_TAGS}
_QUOTED = re.compile(r'"((?:[^"\\]|\\.)*)"(\s*EXACT\b)?', re.I)
_QUALIFIER = re.compile(r'(\w+) *= *"?([^",} ]*)')
# A comment, or qualifiers such as {source="x"}. Other braces are part of a name.
_TRAILER = re.compile(r"\s(!|\{[^{}=]+=.*\}\s*(!|$)).*")
_ESCAPES = {"n": " ", "t": " ", "W": " "}


def read_obo(path: StrPath) -> Ontology:
    header: Stanza = defaultdict(list)
    by_line: dict[int, Stanza] = {}
    expected_tags, stanza, skipped_count = _HEADER_TAGS, header, 0
    for number, line in enumerate(InputFile.from_source(path).open_text(), start=1):
        tag, _, value = line.partition(":")
        tag, value = tag.strip().lower(), value.strip()
        if tag.startswith("[term]"):
            expected_tags, stanza = _TERM_TAGS, by_line.setdefault(number, defaultdict(list))
        elif tag.startswith("["):
            expected_tags = set()
        elif tag not in expected_tags or not value:
            continue
        elif tag in TEXT_TAGS:
            add_text(stanza, tag, value)
        elif tag in ("name", "data-version"):
            stanza[tag].append(_unescape_text(_TRAILER.sub("", value).rstrip()))
        elif tag in _LINK_TAGS and "{" in value and not is_edge_axiom(_parse_qualifiers(value)):
            skipped_count += 1
        else:
            _add_words(stanza, tag, value, number)
    warn_skipped_axioms(skipped_count)
    release, namespace = (get_last_value(header, x) for x in ("data-version", "default-namespace"))
    return build_ontology(_index_by_id(by_line), release, namespace)


def add_text(stanza: Stanza, tag: str, value: str) -> None:
    """Add the definition or synonym `value`, which may be quoted and followed by a scope."""
    match = _QUOTED.match(value)
    if tag not in ("def", "exact_synonym"):
        tag = "exact_synonym" if tag == "synonym" and match and match[2] else "synonym"
    stanza[tag].append(_unescape_text(match[1] if match else value).strip(" ") or " ")


def _parse_qualifiers(value: str) -> dict[str, str]:
    return dict(_QUALIFIER.findall(value.partition("{")[2].partition("}")[0]))


def _add_words(stanza: Stanza, tag: str, value: str, number: int) -> None:
    words = value.partition("!")[0].partition("{")[0].replace("\\", "").split()
    if tag == "relationship" and len(words) < 2:
        raise GgnError(f"line {number}: a relationship needs a type and a target")
    if not words:
        raise GgnError(f"line {number}: {tag} has no value")
    if tag in _LINK_TAGS:
        is_typed = tag != "is_a" and len(words) > 1
        link = (words[0], words[1]) if is_typed else ("is_a", words[0])
        stanza[tag if tag == "intersection_of" else "links"].append(link)
    else:
        stanza[tag].append(" ".join(words) if tag.endswith("namespace") else words[0])


def _index_by_id(by_line: dict[int, Stanza]) -> dict[str, Stanza]:
    """Merge stanzas with the same id, as the OBO specification requires."""
    stanzas: dict[str, Stanza] = {}
    for number, stanza in by_line.items():
        if len(ids := stanza["id"]) != 1:
            raise GgnError(f"line {number}: a [Term] needs exactly one id, and has {len(ids)}")
        if (first := stanzas.setdefault(ids[0], stanza)) is not stanza:
            for tag, values in stanza.items():
                first[tag] += values
    return stanzas


def _unescape_text(text: str) -> str:
    return re.sub(r"\\(.)", lambda x: _ESCAPES.get(x[1], x[1]), text) if "\\" in text else text
