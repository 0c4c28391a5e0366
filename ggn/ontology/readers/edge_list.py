"""Reading a table as a graph: an edge list, or the forms of lineage_tables.py."""

import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from itertools import product
from typing import Any, NamedTuple

from ggn.core.errors import GgnError, format_count, format_truncated_list, logger
from ggn.core.io.cells import clear_error_cell
from ggn.core.io.columns import warn_similar_ids
from ggn.core.io.schema import Records
from ggn.core.io.table import SPACES, Table, to_strings
from ggn.ontology.graph import Graph, Link, build_graph
from ggn.ontology.graph_input import GraphOptions
from ggn.ontology.labels import NodeLabels, to_string_array
from ggn.ontology.predicates import normalize_relation, select_predicates
from ggn.ontology.readers import table_validation
from ggn.ontology.readers.edge_columns import assign_edge_columns, match_edge_header
from ggn.ontology.readers.lineage_tables import MISSING_VALUES, read_codes, read_lineages
from ggn.ontology.readers.row_filter import filter_table

_MIN_CLOSURE_EDGES = 3  # fewer implied edges are ordinary redundancy


class EdgeList(NamedTuple):
    records: Records  # its `indices` are the columns that were used
    pairs: list[tuple[str, str]]  # child, parent
    names: dict[str, str]  # by id, for every node. A name may be empty
    links: Sequence[Link] = ()  # if the table has relations
    relations: Collection[str] = ()  # those whose links are in `pairs`


def read_edge_list(
    table: Table, options: GraphOptions, default_relations: Collection[str], **limits: Any
) -> Graph:
    records, pairs, names, links, relations = read_edges(table, options, default_relations)
    if not (pairs or links):
        raise GgnError("holds no edges")
    if "parent" in records.indices:
        table_validation.validate_edges(records, pairs, relations, options)
    table_validation.validate_unused_columns(records, names)
    if isolated := sorted(set(names).difference(*pairs, *links)):
        logger.warning("%s: no edge touches %s", table, format_truncated_list(isolated))
    ids = sorted(names)
    labels = NodeLabels(to_string_array(names[x] for x in ids)) if any(names.values()) else None
    graph = build_graph(ids, pairs, links, relations, labels=labels, **limits)
    warn_similar_ids(table, ids if "parent" in records.indices else sorted({*ids, *names.values()}))
    return _reduce_closure(graph, table)


def read_edges(
    table: Table, options: GraphOptions, default_relations: Collection[str] = ()
) -> EdgeList:
    """Unlike `read_edge_list`, do not check that the edges form a plausible hierarchy."""
    # Between spaces, the # of a header would count as a column.
    rows = table.iterate_rows(("#",) if table.separator == SPACES else ())
    cleaned = table.replace_rows((k, cells) for k, x in rows if any(cells := clear_error_cell(x)))
    if (filtered := filter_table(cleaned, options.where or {})) is not cleaned:
        table = cleaned = filtered
    children, parents = to_strings(options.child_column), to_strings(options.parent_column)
    if children and children == parents:
        edges = EdgeList(*read_codes(cleaned, children))
    else:
        records = match_edge_header(cleaned, {"child": children, "parent": parents})
        if not records.rows:
            raise GgnError("holds no edges")
        tree = None if records.indices else read_lineages(table, records)
        edges = EdgeList(*tree) if tree else _read_edge_rows(records, options, default_relations)
    if options.relations is not None and not edges.links:
        raise GgnError("has no column of relations to choose by")
    return edges


def _read_edge_rows(records: Records, options: GraphOptions, defaults: Collection[str]) -> EdgeList:
    assign_edge_columns(records, options)
    selected = {""}
    if present := set(records.get_values("relation")) - selected:
        is_triples = records.indices["relation"] == [1] and not records.header
        selected |= select_predicates(present, options.relations, defaults, not is_triples)
    table_validation.validate_rows(records, selected)
    children = records.columns[records.indices["child"][0]]
    labels = dict(zip(children, records.get_values("label"), strict=True))
    links = _read_links(records, labels)
    pairs = [(a, b) for a, relation, b in links if a and b and relation in selected]
    # The default selection of relations drops edges, and never a term.
    node_links = (link for link in links if link[1] in selected or options.relations is None)
    names = {key: labels.get(key, "") for a, _, b in node_links for key in (a, b) if key}
    if not present:
        return EdgeList(records, pairs, names)
    normalized = {x: normalize_relation(x) or "is_a" for x in {link[1] for link in links}}
    links = [(a, normalized[relation], b) for a, relation, b in links if a and b]
    return EdgeList(records, pairs, names, links, {normalized[x] for x in selected & {*normalized}})


def _read_links(records: Records, labels: dict[str, str]) -> list[Link]:
    """An endpoint is empty if its cell is. A parent may be given by its value in `labels`."""
    columns, relations = records.columns, records.get_values("relation")
    links: list[Link] = []
    for child, parent in product(records.indices["child"], records.indices["parent"]):
        links += zip(columns[child], relations, columns[parent], strict=True)
    children, parent_cells = {link[0] for link in links}, {link[2] for link in links}
    ids_by_name = defaultdict(list)
    for key, name in labels.items() if records.indices["label"] else ():
        ids_by_name[name].append(key)
        ids_by_name[f"'{name}'"].append(key)  # as ROBOT quotes a label

    def resolve_name(text: str) -> str:
        if len(ids := ids_by_name.get(text, [text]) if text not in children else [text]) > 1:
            hint = "give parents by id, or make the names the nodes with --child-column"
            raise GgnError(f"the parent '{text}' is the name of {len(ids)} nodes; {hint}")
        return ids[0]

    node_texts, resolved = {*children, *parent_cells, *ids_by_name} - {""}, {}
    for cell in sorted(parent_cells - children - {""}):
        parts = [part.strip() for part in re.split("[|;,]", cell)]
        # A comma is often part of a name, so it splits a cell only into known nodes.
        is_list = node_texts.issuperset(parts) if "," in cell else not node_texts.isdisjoint(parts)
        if cell.removesuffix(".0") in children:  # pandas writes 1.0 for 1 beside a missing value
            parts = [cell.removesuffix(".0")]
        elif cell in ids_by_name or not is_list:
            parts = [cell]
        elif cell in MISSING_VALUES or cell == "-1":
            logger.warning("%s: '%s' in place of a parent was read as none", records.table, cell)
            parts = [""]
        resolved[cell] = [part and resolve_name(part) for part in parts]
    return [(a, relation, b) for a, relation, cell in links for b in resolved.get(cell, (cell,))]


def _reduce_closure(graph: Graph, table: Table) -> Graph:
    """Drop the edges that others imply, if `graph` is all or most of a transitive closure."""
    edges, paths = graph.adjacency, graph.path_lengths
    if paths.nnz > 2 * edges.nnz:
        return graph
    is_implied = edges.multiply(edges @ paths) != 0
    is_closed = paths.nnz == edges.nnz and is_implied.nnz >= _MIN_CLOSURE_EDGES
    if not is_closed and 2 * is_implied.nnz <= edges.nnz:
        return graph
    count = format_count(is_implied.nnz, "edge")
    logger.warning("%s: is a transitive closure; dropped %s that others imply", table, count)
    direct = (edges > is_implied).nonzero()
    reduced = Graph(graph.ids, *direct, max_pairs=graph.max_pairs, labels=graph.labels)
    endpoints = {k: x[:, ~is_implied[*x]] for k, x in graph.typed_edges.endpoints.items()}
    reduced.typed_edges = graph.typed_edges._replace(endpoints=endpoints)
    return reduced
