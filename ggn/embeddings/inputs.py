"""Validation of outputs against all files of an input, including its sidecar files."""

import os
from collections.abc import Iterable

from ggn.core.io.files import StrPath
from ggn.core.io.outputs import TABLE_SUFFIXES, validate_output_paths, validate_suffix
from ggn.embeddings.array_files import find_array_files
from ggn.ontology.readers.taxonomy import find_sidecar_files


def validate_outputs(outputs: Iterable[StrPath | None], inputs: Iterable[object]) -> None:
    paths = [source for source in inputs if isinstance(source, str | os.PathLike)]
    sidecars = [y for x in paths for y in (*find_array_files(x).values(), *find_sidecar_files(x))]
    validate_output_paths(outputs, [*paths, *sidecars])


def validate_table_output(output: StrPath | None, inputs: Iterable[object]) -> None:
    validate_outputs([output], inputs)
    validate_suffix(output, TABLE_SUFFIXES)
