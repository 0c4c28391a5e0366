"""Printing results to standard output, as JSON or as aligned columns."""

import json
import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import click


def print_json(values: Mapping[str, object]) -> None:
    click.echo(json.dumps(_replace_non_finite(values), allow_nan=False))


def print_columns(rows: Iterable[Sequence[object]]) -> None:
    cells = [[_format_cell(_replace_non_finite(value)) for value in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        click.echo("  ".join(map(str.ljust, row, widths)).rstrip())


def _format_cell(value: object) -> str:
    if value is None:
        return "-"
    return f"{value:.6g}" if isinstance(value, float) else str(value)


def _replace_non_finite(value: Any) -> Any:
    """JSON has neither NaN nor infinity."""
    if isinstance(value, Mapping):
        return {name: _replace_non_finite(item) for name, item in value.items()}
    if isinstance(value, list):
        return list(map(_replace_non_finite, value))
    if isinstance(value, float) and not math.isfinite(value):
        return None if math.isnan(value) else str(value)
    return value
