"""The kgsim data sets: protein pairs with a label and four published scores."""

from typing import NamedTuple

import numpy as np

from ggn.core.errors import GgnError
from ggn.core.io.columns import parse_numbers
from ggn.core.io.files import StrPath, add_path_to_errors
from ggn.core.io.schema import Schema, normalize_name, read_table

PUBLISHED_MEASURES = ("BMA Resnik", "BMA Seco", "GIC Resnik", "GIC Seco")
_SCHEMA = Schema(
    {"Interaction or Sim(Pfam)": "interaction simpfam"}
    | {x: normalize_name(x) for x in PUBLISHED_MEASURES}
)


class PairSet(NamedTuple):
    pairs: list[tuple[str, str]]
    truth: str
    columns: dict[str, np.ndarray]


def read_pair_set(path: StrPath) -> PairSet:
    """The first two columns hold the proteins."""
    with add_path_to_errors(path):
        records = read_table(path, _SCHEMA)
        records.validate_widths()
        if not records.rows:
            raise GgnError("has no pair")
        cells = zip(records.rows, *map(records.get_values, _SCHEMA.required), strict=True)
        values = np.array([parse_numbers(line_number, row) for (line_number, _), *row in cells])
    truth = "Interaction" if "interaction" in map(normalize_name, records.header) else "Sim(Pfam)"
    pairs = list(zip(*records.columns[:2], strict=True))
    return PairSet(pairs, truth, dict(zip((truth, *PUBLISHED_MEASURES), values.T, strict=True)))
