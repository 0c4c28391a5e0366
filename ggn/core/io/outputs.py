"""Validation of output paths before any work: format, size, permissions and collisions."""

import os
import re
from collections.abc import Iterable
from pathlib import Path

from ggn.core.errors import GgnError
from ggn.core.io.files import StrPath, get_suffix, is_special_file, validate_path
from ggn.core.io.input import InputFile

TABLE_SUFFIXES, ARRAY_SUFFIXES = (".tsv", ".csv", ".xlsx", ".html", ".txt"), (".npz",)
_MAX_FILENAME_BYTES = 255  # on every common file system
_MAX_WORKBOOK_ROWS, _MAX_WORKBOOK_COLUMNS = 1_048_576, 16_384
# Suffixes that imply a format. A path with any other suffix gets the output's default format.
_FORMAT_SUFFIX = re.compile(
    r"\.(tsv|csv|txt|xls[xmb]?|ods|numbers|html?|np[yz]|obo|owl|ofn|rdf|ttl|nt|xml|jsonl?|ya?ml"
    r"|gmt|gaf|gpad|graphml|docx?|odt|rtf|pptx|md|tex|pdf|eps|png|jpe?g|gif|svg|tiff?|webp|zip|tar"
    r"|bz2|xz|zst|7z|mat|parquet|feather|arrow|h5|hdf5|pkl|pickle|pt|rds|rdata|sqlite|db|bin)"
)


def validate_suffix(path: StrPath | None, supported: tuple[str, ...]) -> None:
    """Reject a `path` whose suffix implies a format other than the `supported` ones."""
    if path is None:
        return
    suffix, is_compressed = get_suffix(path), str(path).lower().endswith(".gz")
    is_unsupported = _FORMAT_SUFFIX.fullmatch(suffix) and suffix not in supported
    if is_unsupported or (is_compressed and suffix in (".xlsx", ".npz")):
        raise GgnError(
            f"{path}: this output cannot be written as {suffix}{'.gz' * is_compressed}; "
            f"end its name in {' or '.join(supported)}"
        )


def validate_table_size(path: StrPath | None, row_count: int, column_count: int = 1) -> None:
    """Reject a table that exceeds a workbook, if `path` is one. `row_count` excludes the header."""
    is_too_large = row_count >= _MAX_WORKBOOK_ROWS or column_count > _MAX_WORKBOOK_COLUMNS
    if is_too_large and path is not None and get_suffix(path) == ".xlsx":
        raise GgnError(
            f"{path}: a workbook is limited to {_MAX_WORKBOOK_ROWS:,} rows and "
            f"{_MAX_WORKBOOK_COLUMNS:,} columns, and this table needs more; write a .tsv"
        )


def validate_output_paths(outputs: Iterable[StrPath | None], inputs: Iterable[object]) -> None:
    """`inputs` that are not paths are ignored, and a directory protects all files below it."""
    sources = [InputFile.from_source(x) for x in inputs if isinstance(x, str | os.PathLike)]
    if list(map(os.fspath, sources)).count("-") > 1:
        raise GgnError("only one input can be '-', as standard input can be read only once")
    targets: set[Path] = set()
    for output in (output for output in outputs if output is not None):
        if validate_path(output) != "-":
            validate_writable(output)
        target = Path(os.path.realpath(output))
        if target.is_file() and any(_is_same_or_parent(source, target) for source in sources):
            raise GgnError(f"{output}: this is an input, and would be lost; choose another output")
        if target in targets and not is_special_file(target):
            raise GgnError(f"{output}: another output has this path; choose another file")
        targets.add(target)


def validate_writable(path: StrPath) -> None:
    try:
        reason = _find_write_error(validate_path(path))
    except OSError as error:
        reason = error.strerror
    if reason:
        raise GgnError(f"{path}: cannot be written ({reason})")


def _find_write_error(path: str) -> str | None:
    if path.endswith(("/", os.sep, "/.")) or Path(path).is_dir():
        return "it is a directory; add a file name"
    if is_special_file(Path(path)):
        return None if os.access(path, os.W_OK) else "permission denied"
    target = Path(os.path.realpath(path))
    if target.is_symlink():
        return "its symbolic links form a loop"
    if any(len(os.fsencode(part)) > _MAX_FILENAME_BYTES for part in target.parts):
        return "File name too long"
    directory = next(parent for parent in target.parents if parent.exists())
    is_writable = directory.is_dir() and os.access(directory, os.W_OK)
    return None if is_writable else f"{directory} is not a writable directory"


def _is_same_or_parent(source: StrPath, target: Path) -> bool:
    try:
        return target.samefile(source) or Path(source).resolve() in target.parents
    except OSError:
        return False
