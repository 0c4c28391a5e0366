"""Checks that a table was read as its author intended. An error names the options that fix it."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Sequence

from ggn.core.errors import GgnError, format_truncated_list, logger
from ggn.core.io.columns import has_digit, is_boolean_column, is_number
from ggn.core.io.schema import Records
from ggn.core.io.table import SPACES
from ggn.ontology.go import BENCHMARK_RELATIONS
from ggn.ontology.graph_input import GraphOptions
from ggn.ontology.readers.edge_columns import PARENT_SCHEMA, TARGET_SCHEMA

type Pairs = Sequence[tuple[str, str]]  # child, parent

_DOWNWARD_RELATIONS = {"has_part", "haspart", "narrower", "hyponym", "has_child", "parent_of", ">"}
# Patterns for normalized column names: those that may select rows, and those that cannot.
_STATUS_NAME = re.compile(
    r"status|active|obsolete|deprecated|retired|deleted|valid|negat|qualifier|type$|(end|to)date"
)
_ANNOTATION_NAME = re.compile(
    r"id|index|unnamed0|.*(name|description|definition|note|comment|weight|score|count|depth"
    r"|length|distance|level|levelsofseparation)s?"
)
RANK_HINT = "For a column for each rank, add the header 'level 1', 'level 2' and so on, top first"


def format_column_hint(records: Records) -> str:
    columns = records.format_columns(range(len(records.columns)))
    return (
        f"\nThe columns are {columns}. Select them with --child-column and --parent-column, by "
        "name if the table has a header and otherwise by number; repeat an option for several."
        "\nFor codes that start with their parent's code, give their column to both options."
        f"\n{RANK_HINT}."
    )


def validate_unused_columns(records: Records, nodes: Collection[str]) -> None:
    """Reject the unused columns that could change the graph of `nodes`, and report the others."""
    if indices := [k for k in records.unused_indices if _may_change_graph(records, k, nodes)]:
        name = records.get_name(index := indices[0]) and records.header[index].lstrip("# ")
        values = format_truncated_list(map(repr, sorted(set(records.columns[index]))))
        raise GgnError(
            f"column {records.format_columns(indices)} is not used, and could change the graph. "
            f"To keep only the rows with one of its values ({values}), give --where "
            f"'{name or index + 1}=VALUE'; to ignore it, give --where '{name or index + 1}=*'."
            + (format_column_hint(records) if "parent" in records.indices else "")
        )
    warn_unused_columns(records)


def warn_unused_columns(records: Records) -> None:
    if indices := records.unused_indices:
        message = "%s: weights and other extra columns are ignored: %s"
        logger.warning(message, records.table, records.format_columns(indices))


def _may_change_graph(records: Records, index: int, nodes: Collection[str]) -> bool:
    name, cells = records.get_name(index), records.columns[index]
    values = set(cells)
    if len(values) == 1:
        return False
    if is_boolean_column(values) or values <= {"-1", "0", "1"} or _STATUS_NAME.search(name):
        return True
    is_row_number = records.header and not name and index == 0
    are_weights = all(map(is_number, values)) and any(re.search(r"[.,]0*[1-9]", x) for x in values)
    is_annotation = is_row_number or are_weights or _ANNOTATION_NAME.fullmatch(name)
    if is_annotation or "parent" not in records.indices:  # only a status can change a lineage
        return False
    if not name or 2 * sum(value in nodes for value in values) >= len(values):
        return True
    # Categories may be types of edges, unless each row describes one node.
    children = records.columns[records.indices["child"][0]]
    return len(values) < len(cells) and len(set(children)) < len(cells)


def validate_rows(records: Records, relations: set[str]) -> None:
    """Check that each row of `relations` is complete, unless an endpoint has several columns."""
    child, parent, *others = *records.indices["child"], *records.indices["parent"]
    if others:
        return
    if records.table.separator == SPACES:
        try:
            records.validate_widths()
        except GgnError as error:
            raise GgnError(f"{error}.{format_column_hint(records)}") from None
    for (number, cells), relation in zip(records.rows, records.get_values("relation"), strict=True):
        if relation in relations and len(cells) <= max(child, parent):
            line = records.table.separator.join(cells)
            raise GgnError(f"line {number} needs a child and a parent: '{line}'")
        if relation in relations and not cells[child]:
            raise GgnError(f"line {number} has no child beside the parent '{cells[parent]}'")


def validate_edges(
    records: Records, pairs: Pairs, relations: Collection[str], options: GraphOptions
) -> None:
    """Reject `pairs` that suggest wrong columns, a wrong direction or an unrecognized header.

    Most checks are skipped if `options` selects both columns, and for a list or dict in memory.
    """
    hint, has_header = format_column_hint(records), records.table.has_header
    if pairs and all(parent in (*BENCHMARK_RELATIONS, "isa", "is-a") for _, parent in pairs):
        raise GgnError(f"the column of parents holds relations.{hint}")
    is_explicit = (options.child_column and options.parent_column) or has_header is False
    is_directed = options.parent_first or options.parent_column or records.schema is PARENT_SCHEMA
    if not is_explicit:
        if relations and _DOWNWARD_RELATIONS.issuperset(relations) and not is_directed:
            raise GgnError(f"{min(relations)} leads from a parent to its child; use --parent-first")
        _validate_shape(records, pairs)
        if records.header and not (is_directed or records.schema is TARGET_SCHEMA):
            raise GgnError(f"has a header that does not say which column holds parents.{hint}")
    if not records.header and has_header is None and _may_start_with_header(pairs):
        message = f"line {records.rows[0][0]} is either a header or an edge that no other touches"
        if not is_explicit:
            raise GgnError(f"{message}.{hint}")
        logger.warning("%s: %s; it was read as an edge", records.table, message)
    if records.titles:
        records.warn_skipped_lines()


def _validate_shape(records: Records, pairs: Pairs) -> None:
    child, parent = records.indices["child"][0], records.indices["parent"][0]
    options = f"--child-column {child + 1} --parent-column {parent + 1}"
    children, parents = ({pair[k] for pair in pairs if pair[0] != pair[1]} for k in (0, 1))
    declared, roots, leaves = set(records.columns[child]), parents - children, children - parents
    if len(parents) > 1 and parents.isdisjoint(declared):
        raise GgnError(
            f"no parent is ever a child, so column {parent + 1} may not hold parents. If the "
            f"hierarchy is only one level deep, give {options}.{format_column_hint(records)}"
        )
    if len(roots) > len(leaves) > 0:
        raise GgnError(
            f"looks upside down, with {len(roots):,} roots above {len(leaves):,} without children. "
            f"To reverse it, give --child-column {parent + 1} --parent-column {child + 1} (or "
            f"--parent-first, if no header names the parents). To keep it, give {options}"
        )
    # Where roots have rows of their own, a parent without one is likely misspelled.
    if roots & declared and (undeclared := format_truncated_list(sorted(roots - declared))):
        raise GgnError(f"these parents have no row: {undeclared}; if they are roots, use {options}")
    spellings = {_normalize_spelling(key) for key in children}
    if similar := sorted(key for key in roots if _normalize_spelling(key) in spellings):
        hint = f"correct the spelling or, if they differ, give {options}"
        raise GgnError(f"the root '{similar[0]}' is spelled almost like a child; {hint}")


def _normalize_spelling(key: str) -> str:
    return unicodedata.normalize("NFKC", key).casefold().rstrip(".")


def _may_start_with_header(pairs: Pairs) -> bool:
    """Whether the first edge is isolated, and either has no digits or is the only isolated one."""
    degrees = Counter(key for pair in pairs for key in pair)
    is_isolated = [degrees[child] + degrees[parent] == 2 for child, parent in pairs]
    if len(pairs) < 2 or not is_isolated[0]:
        return False
    return not (any(map(has_digit, pairs[0])) and any(is_isolated[1:]))
