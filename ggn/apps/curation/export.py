"""Writes accepted edges as OBO stanzas, as a merged OBO file, or as a template for ROBOT."""

import gzip
import re
from collections.abc import Iterator

from ggn.apps.curation.reviewed import AcceptedEdge, AcceptedTerm
from ggn.core.errors import format_truncated_list, logger
from ggn.core.io.cells import escape_cell
from ggn.core.io.files import StrPath, write_atomically
from ggn.core.io.input import InputFile
from ggn.core.io.writer import write_rows
from ggn.ontology.graph import Graph
from ggn.ontology.predicates import NAMES_BY_ID, normalize_relation

# A template's headers, with ROBOT's rule for each. ROBOT ignores a column without a rule.
_TERM_RULES = {
    "id": "ID",
    "label": "LABEL",
    "definition": "A IAO:0000115",
    "synonyms": "A oboInOwl:hasExactSynonym SPLIT=|",
    "namespace": "A oboInOwl:hasOBONamespace",
}
_STANZA_START = re.compile(r"^(?=[ \t]*\[\w+\])", re.M)
_TERM_ID = re.compile(r"\s*\[term\].*?^\s*id\s*:\s*([^\s!{]+)", re.I | re.M | re.S)


def build_template(edges: list[AcceptedEdge], graph: Graph) -> list[list[str]]:
    """Return the header, ROBOT's rules, and a row for each edge."""
    relations = sorted({edge.relation for edge in edges}, key=lambda x: (not _is_subclass(x), x))
    rules = _TERM_RULES | {relation: _format_rule(relation, graph) for relation in relations}
    rows = [[*rules, "term_name", "parent_name"], [*rules.values(), "", ""]]
    for term, term_edges in _group_by_child(edges).items():
        for index, (_, relation, parent) in enumerate(term_edges):
            texts = term.name, term.definition, "|".join(term.synonyms), term.namespace
            details = [text if term.is_new and index == 0 else "" for text in texts]
            parents = [parent.id if relation == column else "" for column in relations]
            cells = term.id, *details, *parents, term.name, parent.name
            rows.append(list(map(_collapse_whitespace, cells)))
    return rows


def write_template(path: StrPath, template: list[list[str]]) -> None:
    header, *rows = template
    texts = dict.fromkeys(cell for row in rows for cell in row[1 : header.index("namespace")])
    if formulas := [repr(text) for text in texts if escape_cell(text, is_first=False) != text]:
        logger.warning(
            "a spreadsheet would evaluate %s, so it is prefixed with ', which ROBOT would keep; "
            "remove the prefix, or write .obo",
            format_truncated_list(formulas),
        )
    write_rows(path, header, rows)


def write_obo(
    path: StrPath, edges: list[AcceptedEdge], graph: Graph, source: InputFile | None, merge: bool
) -> None:
    """Write the changed stanzas or, with `merge`, all of `source`, the graph's OBO file.

    Some parsers keep only the last stanza of an id, so a stanza repeats the one in `source`.
    """
    blocks = _STANZA_START.split(source.open_text().read()) if source else []
    matches = enumerate(map(_TERM_ID.match, blocks))
    index_by_id = {match[1].replace("\\", ""): index for index, match in matches if match}
    stanzas, new_stanzas = [], []
    for term, term_edges in _group_by_child(edges).items():
        index = index_by_id.get(term.id)
        head = "\n".join(_format_term(term)) if index is None else blocks[index].rstrip()
        stanzas.append("\n".join([head, *_format_edges(term_edges, graph), "\n"]))
        if index is None:
            new_stanzas.append(stanzas[-1])
        else:
            blocks[index] = stanzas[-1]
    if merge:
        last = max(index_by_id.values())
        blocks[last] = "".join([blocks[last].rstrip(), "\n\n", *new_stanzas])
    elif source is None and not all(edge.child.is_new for edge in edges):
        logger.warning(
            "a stanza of an existing term has only its new edges, and goatools and obonet would "
            "lose the others if it is appended; give the OBO file as the graph, and use --merge"
        )
    newline = "\r\n" if source and b"\r\n" in source.content else "\n"
    content = "".join(blocks if merge else ["\n", *stanzas]).replace("\n", newline).encode()
    with write_atomically(path) as temporary:
        is_compressed = str(path).lower().endswith(".gz")
        temporary.write_bytes(gzip.compress(content) if is_compressed else content)


def _format_term(term: AcceptedTerm) -> Iterator[str]:
    yield from ("[Term]", f"id: {term.id}")
    if term.name:
        yield f"name: {_escape_text(term.name)}"
    if term.namespace:
        yield f"namespace: {_escape_text(term.namespace)}"
    if term.definition:
        yield f"def: {_quote_text(term.definition)} []"
    yield from (f"synonym: {_quote_text(synonym)} EXACT []" for synonym in term.synonyms)


def _format_edges(edges: list[AcceptedEdge], graph: Graph) -> Iterator[str]:
    for _, relation, parent in sorted(edges, key=lambda edge: not _is_subclass(edge.relation)):
        name = _get_relation_id(relation, graph) or "_".join(relation.split())
        tag = "is_a:" if _is_subclass(relation) else f"relationship: {name}"
        yield f"{tag} {parent.id} ! {_escape_text(parent.name)}".removesuffix(" ! ")


def _format_rule(relation: str, graph: Graph) -> str:
    if _is_subclass(relation):
        return "SC %"
    # GO's OBO files abbreviate the standard ids. Without an id, ROBOT looks up the label.
    is_go = graph.ids[0].startswith("GO:")
    go_ids = {name: key for key, name in NAMES_BY_ID.items() if is_go}
    names = "".join(graph.names.values())
    separator = "_" if names.count("_") > names.count(" ") else " "
    label = separator.join(re.findall(r"[^\s_'%]+", relation))
    return f"SC {_get_relation_id(relation, graph) or go_ids.get(relation, repr(label))} some %"


def _get_relation_id(relation: str, graph: Graph) -> str | None:
    """Return the id, such as BFO:0000050, that the graph's file has for `relation`, if any."""
    key = graph.relation_ids.get(relation, relation)
    return key if re.fullmatch(r"\w+:\w+", key) else None


def _group_by_child(edges: list[AcceptedEdge]) -> dict[AcceptedTerm, list[AcceptedEdge]]:
    groups: dict[AcceptedTerm, list[AcceptedEdge]] = {}
    for edge in edges:
        groups.setdefault(edge.child, []).append(edge)
    return groups


def _is_subclass(relation: str) -> bool:
    return normalize_relation(relation) == "is_a"


def _quote_text(text: str) -> str:
    return '"{}"'.format(_escape_text(text).replace('"', r"\""))


def _escape_text(text: str) -> str:
    """Escape the characters that start a comment or a list of modifiers in OBO."""
    return re.sub(r"[\\!{}]", r"\\\g<0>", _collapse_whitespace(text))


def _collapse_whitespace(text: str) -> str:
    return re.sub(r"[\s\x00-\x1f\x7f]+", " ", text).strip()
