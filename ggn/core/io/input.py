"""An input file. Its bytes are read once, so it may be a pipe."""

from __future__ import annotations

import codecs
import gzip
import hashlib
import io
import json
import os
import sys
from functools import cached_property
from pathlib import Path
from typing import IO, Any

from ggn.core.errors import GgnError
from ggn.core.io.files import StrPath, get_suffix, validate_path
from ggn.core.limits import MAX_INPUT_BYTES

_GZIP_MAGIC, _ZIP_MAGIC, _XLS_MAGIC = b"\x1f\x8b", b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
_WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")


def _decode_as_cp1252(error: Any) -> tuple[str, int]:
    return error.object[error.start : error.end].decode("cp1252"), error.end


codecs.register_error("ggn.cp1252", _decode_as_cp1252)


class InputFile(os.PathLike):
    """`-` is standard input, and `book.xlsx#NAME` is one sheet. The content is read lazily."""

    def __init__(self, path: StrPath) -> None:
        self._name = validate_path(path)
        book, _, sheet = self._name.rpartition("#")
        is_sheet = get_suffix(book) in _WORKBOOK_SUFFIXES and not os.path.lexists(self._name)
        self._path = book if is_sheet else self._name
        self.sheet: str | None = sheet if is_sheet else None
        self.suffix = get_suffix(self._path)

    @classmethod
    def from_source(cls, source: StrPath) -> InputFile:
        return source if isinstance(source, cls) else cls(source)

    def __fspath__(self) -> str:
        return self._path

    def __str__(self) -> str:
        return self._name

    @cached_property
    def content(self) -> bytes:
        """The file's bytes, decompressed if they are gzipped."""
        if self._path == "-":
            stored = _read_with_limit(sys.stdin.buffer)
        else:
            _validate_size(Path(self._path).stat().st_size)
            with Path(self._path).open("rb") as stream:
                stored = _read_with_limit(stream)
        if stored.startswith(_GZIP_MAGIC):
            return _read_with_limit(gzip.open(io.BytesIO(stored)))
        return stored

    @cached_property
    def digest(self) -> str:
        return hashlib.sha256(self.content).hexdigest() + (self.sheet or "")

    @property
    def is_workbook(self) -> bool:
        return self.content.startswith((_ZIP_MAGIC, _XLS_MAGIC))

    def open_text(self) -> IO[str]:
        """Decode UTF-8, or UTF-16 after a BOM. Bytes that are invalid UTF-8 are Windows-1252."""
        is_utf16 = self.content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
        encoding, errors = ("utf-16", "strict") if is_utf16 else ("utf-8-sig", "ggn.cp1252")
        return io.TextIOWrapper(io.BytesIO(self.content), encoding, errors)

    def read_json(self) -> Any:
        try:
            return json.load(self.open_text())
        except json.JSONDecodeError as error:
            raise GgnError(f"is not valid JSON ({error})") from None


def _read_with_limit(stream: IO[bytes] | gzip.GzipFile) -> bytes:
    buffer = io.BytesIO()
    while block := stream.read(2**24):
        _validate_size(buffer.tell() + len(block))
        buffer.write(block)
    return buffer.getvalue()


def _validate_size(size: int) -> None:
    if size > MAX_INPUT_BYTES:
        limit = f"{MAX_INPUT_BYTES / 1e9:g} GB, which is the limit"
        raise GgnError(f"is larger than {limit}; keep only the rows that you need")
