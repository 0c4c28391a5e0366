"""Read errors that name the file, and atomic writes."""

import gzip
import json
import os
import sys
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any, TextIO

from ggn.core.errors import GgnError
from ggn.core.io.checksums import compute_checksum

StrPath = str | os.PathLike[str]


@contextmanager
def add_path_to_errors(path: object) -> Iterator[None]:
    """Convert any error from reading a file to a GgnError that starts with `path`."""
    try:
        yield
    except GgnError as error:
        raise GgnError(f"{path}: {error}") from None
    except UnicodeDecodeError:
        raise GgnError(f"{path}: not UTF-8 text; save it as UTF-8") from None
    except OSError as error:
        raise GgnError(f"{path}: {error.strerror or error}") from None
    except (EOFError, zlib.error, zipfile.BadZipFile) as error:
        raise GgnError(f"{path}: corrupted or truncated ({error})") from None


def validate_path(path: object) -> str:
    text = os.fspath(path) if isinstance(path, os.PathLike) else path
    if not isinstance(text, str) or "\0" in text:
        raise GgnError(f"expected a path, got {path!r:.60}")
    return text


def get_suffix(path: StrPath) -> str:
    """Return the lower-case suffix, ignoring a final .gz."""
    return Path(validate_path(path).lower().removesuffix(".gz")).suffix


def is_special_file(path: Path) -> bool:
    """Whether `path` is a device or a pipe."""
    return path.exists() and not path.is_file() and not path.is_dir()


@contextmanager
def write_atomically(path: StrPath) -> Iterator[Path]:
    """Yield a temporary path, which replaces `path` or its link target if the block succeeds."""
    try:
        if is_special_file(Path(path)):  # it must not be replaced
            yield Path(path)
            return
        target = Path(os.path.realpath(path))
        temporary = target.with_name(f".{os.urandom(16).hex()}.partial")
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield temporary
            if target.is_file():
                temporary.chmod(target.stat().st_mode)
            temporary.replace(target)
        finally:
            temporary.unlink(missing_ok=True)
    except OSError as error:
        raise GgnError(f"{path}: cannot be written ({error.strerror or error})") from None


@contextmanager
def open_text_output(path: StrPath | None) -> Iterator[TextIO]:
    """Yield a text stream, compressed if `path` ends in .gz. None is standard output."""
    # /dev/stdout may link to a file that the shell is appending to.
    if path is None or str(path) in ("-", "/dev/stdout"):
        yield sys.stdout
        return
    is_compressed = str(path).lower().endswith(".gz")
    open_file: Any = partial(gzip.open, compresslevel=1) if is_compressed else open
    with (
        write_atomically(path) as temporary,
        open_file(temporary, "wt", encoding="utf-8", newline="") as stream,
    ):
        yield stream


def write_text(path: StrPath, text: str) -> None:
    with open_text_output(path) as stream:
        stream.write(text)


def write_json(path: StrPath, content: Any) -> None:
    write_text(path, json.dumps(content, indent=1) + "\n")


def read_json(path: StrPath) -> Any:
    return json.loads(Path(path).read_bytes())


def describe_file(path: StrPath) -> dict[str, str]:
    return {"name": Path(path).name, "sha256": compute_checksum(Path(path)).removeprefix("sha256:")}
