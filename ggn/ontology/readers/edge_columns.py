"""Finding the header of an edge list, and its columns of children, parents and relations."""

from itertools import product

from ggn.core.errors import GgnError
from ggn.core.io.columns import is_boolean_column
from ggn.core.io.schema import Records, Schema, match_table
from ggn.core.io.table import Table
from ggn.ontology.graph_input import GraphOptions
from ggn.ontology.predicates import are_relations, find_relation_column


def _add_suffixes(words: str) -> str:
    """Return aliases under which `Parent GO term ID` is `parent`. An id precedes a name."""
    pairs = product(words.split(), ("(id|code)?", "name"))
    return " ".join(f"({word})(go)?(term|node|concept)?{suffix}" for word, suffix in pairs)


_CHILD = _add_suffixes(r"child(ren|\d+)? hyponym subclass narrower descendant")
_PARENT = _add_suffixes("parents? hypernym superclass broader ancestor subclassof isa")
_QUALIFIED_PARENT = _add_suffixes("parent(?!al|ing|hood).+ .+(?<!ap)(?<!trans)(?<!grand)parent")
_SOURCE = _add_suffixes("source src from subject sub head (node|id|conceptid)1")
_TARGET = _add_suffixes("target dst destination to object obj tail (node|id|conceptid)2")
_NODE = _add_suffixes("term node go id code name") + f" {_SOURCE}"
_RELATION = _add_suffixes("relation(ship|type)?|predicate|rel|pred|edgetype")
_LABEL = "(child|term|node|preferred)?label child(term|node)?name"
PARENT_SCHEMA = Schema(
    required={"parent": f"{_PARENT} {_QUALIFIED_PARENT}"},
    optional={"child": _CHILD, "node": _NODE, "relation": _RELATION, "label": _LABEL},
    repeated=["node"],
)
# These names do not say which endpoint is the parent, so `parent_first` applies.
TARGET_SCHEMA = Schema(
    required={"parent": _TARGET},
    optional={"child": f"{_CHILD} {_SOURCE} {_NODE}", "relation": _RELATION},
)


def match_edge_header(table: Table, choices: dict[str, list[str]]) -> Records:
    """Words such as `child` and `parent` are a header, unless they are nodes, as in WordNet."""
    for schema in (PARENT_SCHEMA, TARGET_SCHEMA):
        records = match_table(table, schema, choices=choices)
        if indices := schema.match_header(records.header):
            names = {records.header[k] for k in (*indices.get("child", []), *indices["parent"])}
            are_nodes = any(not names.isdisjoint(cells) for _, cells in records.filter_rows(table))
            is_first_row = not records.titles and "parent" in records.get_name(indices["parent"][0])
            if not are_nodes and (is_first_row or "child" in indices or "node" in indices):
                return records
    return match_table(table, Schema(), choices=choices)


def assign_edge_columns(records: Records, options: GraphOptions) -> None:
    """Set `records.indices` to child, parent, relation and label. The last two may be empty."""
    indices, columns, unused = records.indices, records.columns, records.unused_indices
    if not indices:
        position = find_relation_column([columns[k] for k in unused])
        indices["relation"] = [unused.pop(position)] if position else []
        indices["child"], unused = unused[:1], unused[1:]
    parents = indices.get("parent") or unused[:1]
    children = indices.get("child") or _find_child_column(records)
    if not (children and parents):
        raise GgnError("needs a column of children and a column of parents")
    is_ordered = records.schema is PARENT_SCHEMA or options.child_column or options.parent_column
    if options.parent_first and not is_ordered:
        children, parents = parents, children

    records.indices = {"child": children, "parent": parents}
    unused = records.unused_indices
    relations = [*indices.get("relation", []), *(k for k in unused if are_relations(columns[k]))]
    records.indices["relation"] = (relations or (unused if options.relations else []))[:1]
    names = [k for k in indices.get("node", []) if records.get_name(k).endswith("name")]
    labels = (k for k in (*indices.get("label", []), *names) if k in records.unused_indices)
    records.indices["label"] = [k for k in labels if _has_child_names(records, k)][:1]


def _find_child_column(records: Records) -> list[int]:
    """In `id, name, parent`, only the values show whether a parent is an id or a name."""
    indices, columns = records.indices, records.columns
    candidates = [*indices.get("node", []), *records.unused_indices]
    parents = set(columns[indices["parent"][0]]) - {""}
    matching = [k for k in candidates if 3 * len(parents.intersection(columns[k])) >= len(parents)]
    return (matching or candidates or indices.get("label", []))[:1]


def _has_child_names(records: Records, index: int) -> bool:
    children, names = records.columns[records.indices["child"][0]], records.columns[index]
    is_one_per_child = len(set(zip(children, names, strict=True))) == len(set(children))
    return is_one_per_child and not is_boolean_column(names)
