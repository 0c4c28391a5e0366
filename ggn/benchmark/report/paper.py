"""The values that the paper and the poster report. The rules import this: standard library only."""

import csv
import math
from functools import cache
from pathlib import Path
from typing import NamedTuple

# Dimensions of a diagonal and a rank-1 model: the paper's three pairs, and two of equal size.
TABLE6_PAIRS = ((30, 15), (40, 20), (50, 25), (15, 10), (30, 20))


class PaperKey(NamedTuple):
    graph: str
    method: str  # "" for a statistic of the graph
    dim: int | None
    measure: str


class PaperValue(NamedTuple):
    table: int = 0
    mean: float = math.nan
    sd: float = math.nan


def _read_rows(name: str) -> list[dict[str, str]]:
    return list(csv.DictReader((Path(__file__).parent / "data" / name).read_text().splitlines()))


@cache
def read_paper_values() -> dict[PaperKey, PaperValue]:
    values = {}
    for row in _read_rows("paper_tables.csv") + _read_rows("paper_tables_3_4.csv"):
        key = PaperKey(row["graph"], row["method"], int(row["dim"] or 0) or None, row["measure"])
        values[key] = PaperValue(int(row["table"]), float(row["mean"]), float(row["sd"] or "nan"))
    return values


def get_paper_value(key: PaperKey) -> PaperValue:
    return read_paper_values().get(key, PaperValue())


def get_paper_statistic(graph: str, name: str) -> float:
    """A value of Table 3, or NaN."""
    return get_paper_value(PaperKey(graph, "", None, name)).mean


@cache
def read_authors_losses() -> dict[tuple[str, str, int | None], float]:
    """The exact loss of the authors' published embeddings, by graph, method and dimension."""
    rows = (row for row in _read_rows("authors_embeddings.csv") if row["measure"] == "loss")
    return {(row["graph"], row["method"], 10): float(row["value"]) for row in rows}


@cache
def read_poster_values() -> dict[tuple[str, str, str], float]:
    """The Graph2Gauss poster's table, by graph, method and measure."""
    rows = _read_rows("graph2gauss_poster.csv")
    return {(row["graph"], row["method"], row["measure"]): float(row["value"]) for row in rows}
