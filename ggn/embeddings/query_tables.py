"""`ggn similarity` and `ggn nearest`: queries of a stored model, as rows by column name."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from ggn.core.errors import GgnError, logger
from ggn.core.io.files import StrPath, add_path_to_errors
from ggn.core.io.outputs import validate_table_size
from ggn.core.io.pair_list import read_pairs
from ggn.core.io.writer import write_rows
from ggn.embeddings.base import validate_has_similarity
from ggn.embeddings.inputs import validate_table_output
from ggn.embeddings.load import load_embedding
from ggn.embeddings.queries import Comparison, Neighbour


class ModelInput(NamedTuple):
    """The arguments of `load_embedding`."""

    embedding: StrPath
    graph: StrPath | None
    geometry: str | None
    ids: StrPath | None


def compare_terms(
    source: ModelInput, terms: Sequence[str], pairs: StrPath | None, output: StrPath | None
) -> list[dict[str, Any]]:
    """Compare two `terms`, or each row of the file `pairs`, where an invalid pair gets NaN."""
    if len(terms) != (0 if pairs else 2):
        raise GgnError("give two terms, or --pairs FILE")
    validate_table_output(output, [source.embedding, source.graph, source.ids, pairs])
    model = load_embedding(*source)
    with add_path_to_errors(source.embedding):
        validate_has_similarity(model)
    term_pairs = read_pairs(pairs, model.vocabulary.is_term) if pairs else [(terms[0], terms[1])]
    validate_table_size(output, len(term_pairs))
    with add_path_to_errors(pairs or source.embedding):
        rows = model.compare_pairs(term_pairs, lenient=bool(pairs))
    if output is not None:
        write_rows(output, Comparison._fields, rows)
    return [row._asdict() for row in rows]


def list_nearest(
    source: ModelInput, term: str, top: int, by: Any, is_new: bool, output: StrPath | None
) -> list[dict[str, Any]]:
    """If `is_new`, `term` is a name outside the graph. The column `relation` needs the graph."""
    if is_new and by == "descendants":
        raise GgnError("--new lists a name's parents, and cannot rank its descendants")
    validate_table_output(output, [source.embedding, source.graph, source.ids])
    model = load_embedding(*source)
    with add_path_to_errors(source.embedding):
        neighbors = model.parents_for(term, top) if is_new else model.nearest(term, top, by=by)
    if by != "similarity" and not is_new and model.graph is None:
        logger.warning("the model does not store its graph; --graph ranks the known %s first", by)
    header = Neighbour._fields[:-1] if is_new or model.graph is None else Neighbour._fields
    rows = [neighbor[: len(header)] for neighbor in neighbors]
    if output is not None:
        write_rows(output, header, rows)
    return [dict(zip(header, row, strict=True)) for row in rows]
