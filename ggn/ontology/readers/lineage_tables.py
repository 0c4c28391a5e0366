"""Tables in which a row gives all the ancestors of a node.

A row has a path such as `A > B > C`, a code such as `Q90.1`, or a column for each rank.
"""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple

from ggn.core.errors import GgnError, format_truncated_list, logger
from ggn.core.io.columns import get_cell, is_boolean_column, is_number
from ggn.core.io.schema import Records, Schema, match_table
from ggn.core.io.table import SPACES, Table
from ggn.ontology.predicates import find_relation_column
from ggn.ontology.readers.table_validation import RANK_HINT, format_column_hint

type NamePath = tuple[str, ...]  # from the root down

MISSING_VALUES = {"NA", "N/A", "n/a", "#N/A", "NULL", "null", "None", "NaN", "nan", "\\N", "-"}
_ID_ALIASES = "id|code .*(id|code|number)"
_PATH_SCHEMA = Schema(
    required={"path": ".*(path|lineage|taxon(omy)?|breadcrumb|categor(y|ie))s?"},
    optional={"id": _ID_ALIASES},
)
_CODE_SCHEMA = Schema(required={"id": ".*code id", "label": ".*(name|label|title|description)"})
# Delimiters between the steps of a path. Arrows are seldom part of a name or an id.
_ARROWS = ("-->", "->", " > ", "»", "→", "›")
_DELIMITERS = (*_ARROWS, ">", "::", ";", "|", "\\", " / ", "/")
# As in Google's and Shopify's product taxonomies.
_ID_AND_PATH = re.compile(r"(\S+)\s+[-:]\s+(.+)|(\d+)[\s,;]+(.+)")
# As in 1.10 or C01.252.400, where only a dot ends a step. In ICD's E11.65, any character may.
_DOTTED_CODE = re.compile(r"\d\.|.*\..*\.")

_TAXA = ("domain", "kingdom", "phylum", "class", "order", "family", "tribe", "genus", "species")
_PREFIX_OFFSETS = {"super": -1, "": 0, "sub": 1, "infra": 2, "subsub": 2}
# These name a rank, but not its depth.
_OTHER_RANKS = (
    "realm|division|clade|strain|continent|region|country|state|province|county|district|city|town"
    "|department|category|sector|industry|segment|group|chapter|section|topic|type|product|team"
)
_RANK_NAME = re.compile(
    r"(?:.*(?:level|rank|tier|category)|l|lvl|cat)(\d+)(?:name)?"
    rf"|({'|'.join(_PREFIX_OFFSETS)})({'|'.join(_TAXA)}|{_OTHER_RANKS})(?:name)?"
)
RANK_SCHEMA = Schema(
    required={"ranks": _RANK_NAME.pattern},
    optional={"id": _ID_ALIASES, "notes": ".*(description|definition|note|comment|remark)s?"},
)


class ParsedTree(NamedTuple):
    records: Records
    pairs: list[tuple[str, str]]  # child, parent
    names: dict[str, str]  # by id


def read_lineages(table: Table, unnamed: Records) -> ParsedTree | None:
    """Return None for an edge list. `unnamed` is `table` as read without any column names."""
    columns = [column for column in unnamed.columns if any(column)]
    are_edges = len(columns) > 1 and _are_chained(*columns[:2])
    if not are_edges and (tree := _read_paths(table)):
        return tree
    records = match_table(unnamed.table, RANK_SCHEMA)
    ranks = {k: _parse_rank(records.get_name(k)) for k in records.indices.get("ranks", [])}
    # In an edge list, `genus` and `family` may be nodes.
    are_nodes = any(records.header[k] in column for k in ranks for column in records.columns[:2])
    if len(set(ranks.values())) < 2 or are_nodes:
        are_edges = are_edges or table.separator == SPACES or bool(find_relation_column(columns))
        return None if are_edges else _read_branching_ranks(unnamed)
    numbered = [k for k in ranks if ranks[k][0] == "numbered"]
    if len(numbered) > 1 or len({series for series, *_ in ranks.values()}) == 1:
        return _read_rank_columns(records, sorted(numbered or ranks, key=ranks.__getitem__))
    return _read_branching_ranks(records)


def read_codes(table: Table, column: Sequence[str]) -> ParsedTree:
    """Read `column` as paths, or else as codes whose parent is their longest prefix."""
    records = match_table(table, _CODE_SCHEMA, choices={"path": column})
    codes = records.get_values("path")
    if delimiter := next((x for x in _DELIMITERS if _are_paths(codes, x)), None):
        return _build_tree(records, _split_paths(records, delimiter))
    if not records.header and table.separator != SPACES:
        records.indices["label"] = records.unused_indices[:1]
    names = {x: name for x, name in zip(codes, records.get_values("label"), strict=True) if x}
    is_dotted, pairs = any(map(_DOTTED_CODE.match, names)), []
    for code in names:
        lengths = (k for k in range(len(code)) if not is_dotted or "." in code[k - 1 : k + 1])
        pairs += [(code, code[:k]) for k in lengths if code[:k] in names][-1:]
    return ParsedTree(records, pairs, names)


def _read_paths(table: Table) -> ParsedTree | None:
    """Return None if no column has paths."""
    widths = [len(cells) for _, cells in table]
    is_rectangular = len(set(widths) - {1}) == 1 and 2 * widths.count(1) < len(widths)
    if table.separator == "\t" or (is_rectangular and table.separator != SPACES):
        return _read_path_column(table, _DELIMITERS)
    tree = _read_path_column(_split_id_from_path(table), _ARROWS if is_rectangular else _DELIMITERS)
    return tree or (None if table.separator == SPACES else _read_path_column(table, _DELIMITERS))


def _split_id_from_path(table: Table) -> Table:
    """Split only after a leading id, as names may contain commas and spaces."""
    lines = table.split_at_tabs()
    matches = {k: x for k, cells in lines if (x := _ID_AND_PATH.fullmatch(" ".join(cells)))}
    rows = {number: [x[1] or x[3], (x[2] or x[4]).strip('"')] for number, x in matches.items()}
    if not len({key for key, _ in rows.values()}) == len(rows) > len(list(lines)) / 2:
        return lines
    return lines.replace_rows((number, rows.get(number, cells)) for number, cells in lines)


def _read_path_column(table: Table, delimiters: tuple[str, ...]) -> ParsedTree | None:
    records = match_table(table, _PATH_SCHEMA, lambda row: any(x in "".join(row) for x in _ARROWS))
    columns = records.columns
    for index, cells in enumerate(columns):
        # Beside ids that repeat, such cells are the children or the parents of an edge list.
        others = (list(filter(None, x)) for k, x in enumerate(columns[:2]) if k != index)
        is_key = index < 2 and all(len(set(x)) == len(x) and "/" not in "".join(x) for x in others)
        allowed = delimiters if is_key or index in records.indices.get("path", []) else _ARROWS
        for delimiter in (*allowed, ".") if len(columns) == 1 else allowed:
            if _are_paths(cells, delimiter):
                records.indices["path"] = [index]
                return _build_tree(records, _split_paths(records, delimiter))
    return None


def _are_chained(first: Sequence[str], second: Sequence[str]) -> bool:
    """Whether most of one column's values recur in the other, as the endpoints of edges do."""
    pairs = [(a, b) for a, b in zip(first, second, strict=True) if a and b and a != b]
    sources, targets = {a for a, _ in pairs}, {b for _, b in pairs}
    return bool(pairs) and 2 * len(sources & targets) >= min(len(sources), len(targets))


def _are_paths(cells: Sequence[str], delimiter: str) -> bool:
    """Paths start from a few roots. Pairs that chain are edges, and URLs are ids."""
    if sum(delimiter in cell for cell in cells) <= 0.3 * sum(map(bool, cells)):
        return False
    if delimiter in (">", "->") and any(f"-{delimiter}" in x for x in cells):  # a longer arrow
        return False
    paths = [_split_path(cell, delimiter) for cell in cells if cell and "://" not in cell]
    steps = [path for path in paths if len(path) > 1]
    if not steps or (max(map(len, steps)) == 2 and _are_chained(*zip(*steps, strict=True))):
        return False
    return delimiter in _ARROWS or len({path[:1] for path in paths}) < len(paths)


def _is_blank(cell: str) -> bool:
    """QIIME writes `g__` for an unknown genus."""
    return not cell or cell[1:] == "__"


def _split_path(path: str, delimiter: str) -> NamePath:
    parts = map(str.strip, " ".join(path.split()).split(delimiter))
    names = [part for part in parts if not _is_blank(part)]
    # The parts of a code such as C01.252 are not names.
    return tuple(accumulate(names, "{}.{}".format) if delimiter == "." else names)


def _split_paths(records: Records, delimiter: str) -> list[NamePath]:
    for number, cells in records.rows:
        if len(cells) <= (index := records.indices["path"][0]):
            raise GgnError(f"line {number} has no path in column {index + 1}")
    paths = [_split_path(text, delimiter) for text in records.get_values("path")]
    roots = {path[:1] for path in paths if len(path) > 1}
    # A first line outside the tree is a title, unless roots have rows of their own.
    may_be_title = records.table.has_header is None and not records.header
    if may_be_title and paths[0][:1] not in roots and not roots <= set(paths):
        records.titles.append(records.rows[0])
        paths[0] = ()
    return paths


def _parse_rank(name: str) -> tuple[str, int, int]:
    """Return the series of ranks that a normalized column `name` belongs to, and its depth."""
    number, prefix, word = _RANK_NAME.fullmatch(name).groups()  # type: ignore[union-attr]
    if number:
        return "numbered", int(number), 0
    series, depth = ("taxa", _TAXA.index(word)) if word in _TAXA else (word, 0)
    return series, depth, _PREFIX_OFFSETS[prefix]


def _has_names(column: Sequence[str]) -> bool:
    cells = column[1:] if any(column[1:]) else column  # the first may be an unknown header
    names = (x for x in set(cells) - MISSING_VALUES if not _is_blank(x))
    return not is_boolean_column(cells) and not all(is_number(x.rstrip(" %")) for x in names)


def _read_branching_ranks(records: Records) -> ParsedTree | None:
    """Read ranks whose names give no order. They must branch from left to right.

    Return None for a table that has no rank names and does not branch.
    """
    named = records.indices.get("ranks", [])
    others = (k for k in records.unused_indices if _has_names(records.columns[k]))
    indices = sorted([*named, *others])
    # A path may stop at its root, and an edge cannot.
    is_ragged = any(len(x) == 1 and records.columns[0].count(x[0]) > 1 for _, x in records.rows)
    if len(indices) < (2 if named or is_ragged else 3):
        return None
    first, *rest = rows = _fill_down(records, indices)
    columns = list(zip(*rows, strict=True))
    steps = [{x for x in zip(a, b, strict=True) if all(x)} for a, b in pairwise(columns)]
    growth = [len({b for _, b in step}) - len({a for a, _ in step}) for step in steps]
    if named and sum(growth) < 0:
        raise GgnError(f"has ranks that do not branch from left to right. {RANK_HINT}")
    if not named:
        if sum(growth) <= 0 or growth[0] < 0 or _are_chained(*columns[:2]):
            return None
        is_isolated = all(first) and not any(row[0] == first[0] for row in rest)
        if records.table.has_header is None and (records.header or is_isolated):
            number = records.first_line - 1 if records.header else records.rows[0][0]
            hint = format_column_hint(records)
            raise GgnError(f"line {number} is either its header or a lineage.{hint}")
    span = " down to ".join(records.format_column(indices[k]) for k in (0, -1))
    logger.warning("%s: read as one column for each rank, from column %s", records.table, span)
    return _read_rank_columns(records, indices)


def _fill_down(records: Records, indices: list[int]) -> list[list[str]]:
    """In an outline, or under merged cells, leading blanks repeat the previous row."""
    rows: list[list[str]] = []
    for _, cells in records.rows:
        names = [get_cell(cells, k) for k in indices]
        indent = next((k for k, name in enumerate(names) if name), 0)
        rows.append(rows[-1][:indent] + names[indent:] if rows else names)
    return rows


def _read_rank_columns(records: Records, indices: list[int]) -> ParsedTree:
    records.indices["ranks"] = indices
    roots = list(filter(None, records.columns[indices[0]]))
    if len(set(roots)) < len(roots):  # so the table is not an outline
        for number, cells in records.rows:
            if not get_cell(cells, indices[0]) and any(get_cell(cells, k) for k in indices):
                raise GgnError(
                    f"line {number} is blank in column {records.format_column(indices[0])}, which "
                    "means either the same as above or unknown; fill it in, with NA if unknown"
                )
    rows = _fill_down(records, indices)
    if missing := MISSING_VALUES.intersection(name for names in rows for name in names):
        values = format_truncated_list(sorted(missing))
        logger.warning("%s: %s was read as a blank", records.table, values)
    paths = [tuple(x for x in names if not (_is_blank(x) or x in missing)) for names in rows]
    return _build_tree(records, paths)


def _read_ids(records: Records, paths: list[NamePath]) -> dict[NamePath, str]:
    """Read ids from a column so named, or from an unused first column without a header."""
    candidates = records.indices.pop("id", [])
    if not records.header and 0 in records.unused_indices:
        candidates = [0]
    for index in candidates:
        pairs = {pair for pair in zip(paths, records.columns[index], strict=True) if pair[0]}
        names = {(key, path[-1]) for path, key in pairs if key}
        # A path has one id, and an id one name. An id with several paths has several parents.
        if len(pairs) == len(dict(pairs)) and len(names) == len(dict(names)):
            records.indices["id"] = [index]
            return {path: key for path, key in pairs if key}
    return {}


def _build_tree(records: Records, paths: list[NamePath]) -> ParsedTree:
    """A node without an id is identified by its name, or by its path if the name recurs."""
    ids = _read_ids(records, paths)
    records.warn_skipped_lines()
    nodes = {path[:k] for path in set(paths) for k in range(1, len(path) + 1)}
    name_counts = Counter([*(node[-1] for node in nodes - ids.keys()), *set(ids.values())])
    homonyms = {node for node in nodes - ids.keys() if name_counts[node[-1]] > 1}
    ids = {node: " > ".join(node) if node in homonyms else node[-1] for node in nodes} | ids
    if names := format_truncated_list(sorted({node[-1] for node in homonyms})):
        message = "%s: these names occur in several paths, each a node whose id is its path: %s"
        logger.warning(message, records.table, names)
    pairs = {(ids[node], ids[node[:-1]]) for node in nodes if len(node) > 1}
    return ParsedTree(records, list(pairs), {key: node[-1] for node, key in ids.items()})
