"""Estimate the sizes of graphs before they have been read, and the duration of a run."""

import math
import zipfile
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from ggn.baselines.entry import GraphSize
from ggn.benchmark.report.paper import get_paper_statistic
from ggn.core.errors import format_count

_STARTUP_SECONDS, _CONDA_SECONDS = 1.5, 0.7  # of any job
_PUBLIC_NODES = {"hpo": 19_000, "wordnet": 82_000}
_BYTES_PER_NODE, _PAIRS_PER_NODE = 300, 12  # an estimate, between an edge list and an OBO file


@cache
def read_graph_size(path: str) -> GraphSize:
    """Approximate the size of a stored path matrix from its byte counts, without numpy."""
    with zipfile.ZipFile(path) as archive:
        nodes, pairs = (archive.getinfo(f"{name}.npy").file_size for name in ("indptr", "data"))
    return GraphSize(nodes // 4, pairs // 4)


def estimate_graph_size(graph: str, file: str | None) -> GraphSize:
    """`file` is the user's, if the graph is read from one."""
    if graph in _PUBLIC_NODES and not file:
        return GraphSize(_PUBLIC_NODES[graph], _PAIRS_PER_NODE * _PUBLIC_NODES[graph])
    nodes, pairs = (get_paper_statistic(graph, name) for name in ("nodes", "ancestor_pairs"))
    if file and not (estimate := Path(file).stat().st_size / _BYTES_PER_NODE) >= nodes:
        nodes, pairs = estimate, _PAIRS_PER_NODE * estimate  # the file is not a full release of GO
    return GraphSize(0, 0) if math.isnan(nodes) else GraphSize(int(nodes), int(pairs))


def format_forecast(work_seconds: Sequence[float], core_count: int | None, in_conda: bool) -> str:
    """`work_seconds` has each job's estimate, without start-up. A cluster has no `core_count`."""
    seconds = [work + _STARTUP_SECONDS + _CONDA_SECONDS * in_conda for work in work_seconds]
    jobs = f"This run has {format_count(len(seconds), 'job')}"
    if core_count is None:
        return f"{jobs}, which would take {_format_duration(sum(seconds))} one after another."
    duration = _format_duration(max(sum(seconds) / core_count, *seconds))
    return f"{jobs}, and will take {duration} on {format_count(core_count, 'core')}."


def _format_duration(seconds: float) -> str:
    minutes = seconds / 60
    if minutes < 1.5:
        return "a minute or less"
    if minutes < 90:
        return f"about {round(minutes) if minutes < 15 else 5 * round(minutes / 5)} minutes"
    hours = minutes / 60
    return f"about {round(hours)} hours" if hours < 48 else f"about {round(hours / 24)} days"
