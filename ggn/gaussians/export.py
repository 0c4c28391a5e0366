"""`ggn export`: a model as a table, from which all of its numbers can be read back."""

import numpy as np

from ggn.core.errors import GgnError
from ggn.core.io.files import StrPath, add_path_to_errors
from ggn.core.io.outputs import validate_table_size
from ggn.core.io.table import TableSource
from ggn.core.io.writer import write_rows
from ggn.embeddings.inputs import validate_table_output
from ggn.embeddings.load import load_model
from ggn.embeddings.scorer import Model
from ggn.embeddings.vectors import VectorEmbedding
from ggn.gaussians.embedding import GaussianEmbedding

_HINT = "keep the .npz, or take each node's numbers with ggn.load(FILE).to_frame()"


def export_table(embedding: StrPath, output: StrPath, ids: TableSource | None = None) -> None:
    validate_table_output(output, [embedding, ids])
    model = load_model(embedding, ids=ids)
    with add_path_to_errors(embedding):
        columns, digits = _build_columns(model)
    validate_table_size(output, len(model.ids), len(columns))
    rows = zip(*(map(column.item, range(len(column))) for column in columns.values()), strict=True)
    write_rows(output, list(columns), rows, digits)


def _build_columns(model: Model) -> tuple[dict[str, np.ndarray], int]:
    """Also return the number of significant digits that the columns need."""
    if isinstance(model, VectorEmbedding):
        columns = {f"x{k}": x for k, x in enumerate(model.vectors.T, start=1)}
        return {"id": model.ids} | columns, _count_digits(model.vectors)
    if not isinstance(model, GaussianEmbedding):
        raise GgnError("holds neither Gaussians nor plain vectors, so no table can stand for it")
    if model.ranks_parents:
        raise GgnError(f"a table would lose that this is a model of parents; {_HINT}")
    if model.meta.get("kind") == "graph2gauss" and model.meta.get("inductive"):
        raise GgnError(f"a table would lose the encoder that embeds new nodes; {_HINT}")
    return model.to_table(), max(map(_count_digits, model.parameters))


def _count_digits(values: np.ndarray) -> int:
    """A float32 round-trips with 9 digits, and a float64 with 17, or 15 if it came from text."""
    if values.dtype == np.float32:
        return 9
    return 15 if all(float(f"{x:.15g}") == x for x in values.flat) else 17
