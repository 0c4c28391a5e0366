"""Reading NCBI's taxonomy: nodes.dmp, and names.dmp and merged.dmp if they are in its directory."""

import os
from array import array
from collections import defaultdict
from collections.abc import Iterator
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np

from ggn.core.errors import GgnError, logger
from ggn.core.io.files import StrPath, add_path_to_errors
from ggn.core.io.input import InputFile
from ggn.ontology.graph import Graph
from ggn.ontology.labels import NodeLabels, to_string_array


def read_taxonomy(path: StrPath, **options: Any) -> Graph:
    # Nodes are numbered in file order, so that millions of edges need no Python objects.
    nodes: dict[str, int] = defaultdict(count().__next__)
    endpoints = array("i")
    for number, (child, parent) in _iterate_rows(path, 2):
        if number <= 20 and not endpoints and not child.isdigit():
            logger.warning("%s: line %d was skipped as a title or header", path, number)
        elif not parent.isdigit():
            hint = "give nodes.dmp, and keep names.dmp beside it"
            raise GgnError(f"line {number} has '{parent[:40]}' for a parent's number; {hint}")
        elif nodes[child] != nodes[parent]:  # the root is its own parent
            endpoints.extend((nodes[child], nodes[parent]))
    ids, labels = sorted(nodes), NodeLabels()
    if file := _find_sidecar_file(path, "names"):
        with add_path_to_errors(file):
            names = {x[0]: x[1] for _, x in _iterate_rows(file, 4) if x[3] == "scientific name"}
        labels = NodeLabels(to_string_array(names.get(key, "") for key in ids))
    if file := _find_sidecar_file(path, "merged"):
        with add_path_to_errors(file):
            rows = (cells for _, cells in _iterate_rows(file, 2))
            aliases = {old: new for old, new in rows if new in nodes and old not in nodes}
        labels = labels.replace_aliases(aliases)
    indices = np.argsort(np.fromiter(map(nodes.get, ids), np.int32)).astype(np.int32)
    return Graph(ids, indices[endpoints[::2]], indices[endpoints[1::2]], labels=labels, **options)


def _iterate_rows(path: StrPath, column_count: int) -> Iterator[tuple[int, list[str]]]:
    for number, line in enumerate(InputFile.from_source(path).open_text(), start=1):
        cells = list(map(str.strip, line.split("|", column_count)[:column_count]))
        if len(cells) == column_count and cells[0][:1] not in ("#", ""):
            yield number, cells
        elif cells[0][:1].isdigit():
            raise GgnError(f"line {number} has fewer than {column_count} columns")


def find_sidecar_files(path: StrPath) -> list[Path]:
    files = (_find_sidecar_file(path, kind) for kind in ("names", "merged"))
    return [file for file in files if file and ".dmp" in file.name]


def _find_sidecar_file(path: StrPath, kind: str) -> Path | None:
    name = Path(path).name.removesuffix(".gz")
    names = [name.replace("nodes", kind), f"{kind}.dmp"] if "nodes" in name else [f"{kind}.dmp"]
    files = (Path(path).parent / (x + suffix) for x in names for suffix in ("", ".gz"))
    return next(filter(os.path.isfile, files), None)
