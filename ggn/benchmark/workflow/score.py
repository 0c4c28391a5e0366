"""A score job: write a task's record, with the cost of the fit and the warnings of the scoring."""

import logging
import pkgutil
from collections.abc import Mapping
from logging.handlers import BufferingHandler
from typing import Any

from ggn.benchmark.tasks.steps import ScoreContext
from ggn.core.errors import logger
from ggn.core.io.files import read_json, write_json


def write_record(
    path: str, function: str, context: Mapping[str, Any], cost_files: list[str]
) -> None:
    # Warnings about missing ids, unknown ids and sampling become the notes of tables.
    warnings = BufferingHandler(capacity=10_000)
    warnings.setLevel(logging.WARNING)
    logger.addHandler(warnings)
    record = pkgutil.resolve_name(function)(ScoreContext(**context))
    logger.removeHandler(warnings)
    cost = read_json(cost_files[0]) if cost_files else {}
    note = "; ".join(warning.getMessage() for warning in warnings.buffer)
    device, measures = cost.pop("device", None), record.get("measures", {})
    write_json(path, {**record, "device": device, "note": note, "measures": measures | cost})
