"""Mapping a model's keys to node ids: row numbers through an id map, and IRIs by their names."""

import re
from collections import defaultdict
from copy import copy

from ggn.core.errors import GgnError, format_count, logger
from ggn.core.io.columns import filter_or_keep_all
from ggn.core.io.files import add_path_to_errors
from ggn.core.io.schema import Records, Schema, read_table
from ggn.core.io.table import TableSource, open_table
from ggn.embeddings.scorer import Model
from ggn.ontology.graph import Graph
from ggn.ontology.validation import validate_ids

_NOUN = "(entity|node|term|go)?"
_ID_MAP = Schema(
    optional={
        "index": f"{_NOUN}(row)?(index|idx|number) row {_NOUN}id ^$",
        "label": f"{_NOUN}label {_NOUN}id entity node term key [ui]ri {_NOUN}name",
    }
)


def apply_id_map(model: Model, source: TableSource) -> Model:
    """Replace the model's keys, which must be row numbers from 0, by the ids in `source`."""
    with add_path_to_errors(table := open_table(source, "ids")):
        if table.file and table.suffix == ".json":
            table = open_table(table.file.read_json())
        records = read_table(
            table, _ID_MAP, lambda row: len(row) > 1 and any(map(str.isdigit, row))
        )
        ids, keys = _sort_ids(records), model.ids.tolist()
        if len(ids) != len(keys):
            raise GgnError(f"has {format_count(len(ids), 'id')} for {len(keys):,} rows of numbers")
        if set(keys) != set(map(str, range(len(keys)))):
            raise GgnError("applies only to an embedding whose keys are row numbers from 0")
        return _replace_ids(model, [ids[int(key)] for key in keys])


def _sort_ids(records: Records) -> list[str]:
    """Return the column of ids, sorted by the column of row numbers if there is one."""
    columns, row_count = records.columns, len(records.rows)
    named_index, named_label = (records.indices.get(name, []) for name in ("index", "label"))
    numberings = [set(map(str, range(start, start + row_count))) for start in (0, 1)]
    filled = [index for index, cells in enumerate(columns) if any(cells)]
    if len(filled) == 1:
        return list(columns[filled[0]])
    numbered = [k for k in filled if set(columns[k]) in numberings and k not in named_label]
    numbered = filter_or_keep_all(numbered, named_index.__contains__)
    labels = filter_or_keep_all([k for k in filled if k not in numbered], named_label.__contains__)
    if len(numbered) != 1 or len(labels) != 1:
        raise GgnError(
            "an id map has one id to a line, or a column that numbers the rows and one of ids; "
            "if both are numbers, add a header that names them `index` and `label`"
        )
    rows = sorted(zip(map(int, columns[numbered[0]]), columns[labels[0]], strict=True))
    return [label for _, label in rows]


def match_node_ids(model: Model, graph: Graph) -> Model:
    """Rename each key that is the only IRI, or else the only other spelling, of a missing node."""
    keys, nodes = model.ids.tolist(), set(graph.ids.tolist())
    if not (missing := nodes.difference(keys)):
        return model
    find_node = graph.vocabulary.find_by_id
    iris, spellings = defaultdict[str, list[int]](list), defaultdict[str, list[int]](list)
    for index, key in enumerate(keys):
        node, is_iri = find_node(key.strip("<>")), "://" in key
        if node is None and is_iri:
            node = find_node(re.split("[/#]", key.strip("<>"))[-1])
        if node is not None and key not in nodes and graph.ids[node] in missing:
            (iris if is_iri else spellings)[graph.ids.item(node)].append(index)
    renamed = {rows[0]: node for node, rows in (spellings | iris).items() if len(rows) == 1}
    if not renamed:
        return model
    index, node_id = next(iter(renamed.items()))
    example = f"{keys[index]} is read as {node_id}"
    logger.warning("matched %s to nodes: %s", format_count(len(renamed), "key"), example)
    return _replace_ids(model, [renamed.get(index, key) for index, key in enumerate(keys)])


def _replace_ids(model: Model, ids: list[str]) -> Model:
    model = copy(model)
    model.ids = validate_ids(ids, len(ids))
    vars(model).pop("vocabulary", None)
    return model
