"""Gaussians as a table, with the columns that docs/reference/formats.md lists."""

import re
from collections import Counter
from collections.abc import Iterator

import numpy as np

from ggn.core.errors import GgnError
from ggn.core.io.columns import parse_numbers
from ggn.core.io.table import Row
from ggn.gaussians.parameters import Parameters
from ggn.ontology.labels import NodeLabels, to_string_array

_LABEL_COLUMNS = ("id", "name", "namespace", "hierarchy")


def build_label_columns(
    ids: np.ndarray, labels: NodeLabels, entropy: np.ndarray
) -> dict[str, np.ndarray]:
    """The column `hierarchy` exists only if edges join several namespaces into one hierarchy."""
    columns = {"id": ids, "name": labels.names, "namespace": labels.namespace, "entropy": entropy}
    if (joined := labels.context.get("joined")) and labels.namespace is not None:
        hierarchies = to_string_array(joined.get(name, name) for name in labels.namespace.tolist())
        columns["hierarchy"] = hierarchies if (hierarchies != labels.namespace).any() else None
    present = {name: column for name, column in columns.items() if column is not None}
    # pandas does not support NumPy's StringDType.
    return {name: x.astype(object) if x.dtype.kind == "T" else x for name, x in present.items()}


def build_parameter_columns(parameters: Parameters, prefix: str = "") -> dict[str, np.ndarray]:
    n, dim, rank = parameters.factor.shape
    values = np.hstack([array.reshape(n, -1) for array in parameters])
    return {prefix + name: x for name, x in zip(_list_names(dim, rank), values.T, strict=True)}


def read_columns(
    header: list[str], rows: Iterator[Row]
) -> tuple[list[str], Parameters, NodeLabels]:
    index = {name: k for k, name in enumerate(header)}
    if "child_mean_1" in index:
        raise GgnError("is the table of a model of parents, which is only read from its .npz file")
    dim = sum(bool(re.fullmatch(r"mean_\d+", name)) for name in index)
    rank = sum(bool(re.fullmatch(r"factor_1_\d+", name)) for name in index)
    names = _list_names(dim, rank)
    # Ignoring a parameter column that does not fit this shape would change the Gaussians.
    actual = Counter(name for name in header if re.fullmatch(r"(mean|diag|factor)(_\d+)+", name))
    if missing := list(Counter(names) - actual):
        raise GgnError(f"has no column {missing[0]}")
    if surplus := list(actual - Counter(names)):
        raise GgnError(f"column {surplus[0]} is repeated, or exceeds dim {dim} or rank {rank}")
    strings: dict[str, list[str]] = {name: [] for name in _LABEL_COLUMNS if name in index}
    vectors = []
    for line_number, cells in rows:
        if len(cells) != len(header) or not cells[index["id"]]:
            raise GgnError(f"line {line_number} lacks its id, or has other columns than the header")
        vectors.append(parse_numbers(line_number, [cells[index[name]] for name in names]))
        for name, column in strings.items():
            column.append(cells[index[name]])
    mean, diag, factor = np.split(np.reshape(vectors, (-1, len(names))), [dim, 2 * dim], axis=1)
    arrays = {name: to_string_array(column) for name, column in strings.items()}
    joined = dict(zip(strings.get("namespace", ()), strings.get("hierarchy", ()), strict=False))
    context = {"joined": joined} if joined else {}
    labels = NodeLabels(arrays.get("name"), arrays.get("namespace"), context=context)
    return strings["id"], Parameters(mean, diag, factor.reshape(len(mean), dim, rank)), labels


def _list_names(dim: int, rank: int) -> list[str]:
    axes = range(1, dim + 1)
    factor_names = [f"factor_{k}_{r}" for k in axes for r in range(1, rank + 1)]
    return [*(f"{array}_{k}" for array in ("mean", "diag") for k in axes), *factor_names]
