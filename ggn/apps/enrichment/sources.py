"""Naming the inputs of `enrich` and `summarise`, which may be several files or tables."""

import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ggn.core.io.input import InputFile
from ggn.core.io.table import Table

_FILE_NAME = re.compile(r"-|.*\.(txt|tsv|csv|gmt|gz|xlsx?|ods)(#.*)?", re.I)


def get_named_sources(sources: Any, default_name: str) -> dict[str, Any]:
    """A file is named by its stem or sheet, or by its path if another file has the same stem."""
    if isinstance(sources, Mapping):
        return {str(name): source for name, source in sources.items()}
    if isinstance(sources, str | os.PathLike):
        return {_get_stem(sources): sources}
    if not isinstance(sources, list | tuple) or not sources or not all(map(is_file, sources)):
        return {default_name: sources}
    stems = list(map(_get_stem, sources))
    return {x if stems.count(x) == 1 else str(y): y for x, y in zip(stems, sources, strict=True)}


def is_file(source: object) -> bool:
    """A name with a table's suffix is a file even if it is missing, so that this is reported."""
    if isinstance(source, str):
        return bool(_FILE_NAME.fullmatch(source)) or os.path.isfile(source)  # noqa: PTH113
    return isinstance(source, os.PathLike)


def describe_source(source: object) -> str:
    """Return a file's name without its directory, which is of no use to a paper's readers."""
    return Path(str(source)).name if isinstance(source, Table) and source.file else "a table"


def _get_stem(path: Any) -> str:
    file = InputFile.from_source(path)
    return file.sheet or Path(os.fspath(file).removesuffix(".gz")).stem
