"""Named arrays in an .npz file, with JSON metadata and without pickles."""

import io
import json
import zipfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import numpy as np

from ggn.core.errors import GgnError
from ggn.core.io.files import StrPath, validate_path, write_atomically
from ggn.core.io.input import InputFile
from ggn.core.io.outputs import ARRAY_SUFFIXES, validate_suffix

FORMAT_VERSION = 1
_BYTES_PER_BLOCK = 1 << 20


def write_arrays(
    path: StrPath, arrays: Mapping[str, Any], meta: Mapping[str, Any], compress: bool = True
) -> None:
    validate_suffix(validate_path(path), ARRAY_SUFFIXES)
    try:
        meta_json = json.dumps({**meta, "format_version": FORMAT_VERSION}, sort_keys=True)
    except (TypeError, ValueError) as error:
        raise GgnError(f"meta must be JSON-serializable ({error})") from None
    method = zipfile.ZIP_DEFLATED if compress else zipfile.ZIP_STORED
    with (
        write_atomically(path) as temporary,
        zipfile.ZipFile(temporary, "w", method, compresslevel=1) as archive,
    ):
        for name, values in {"meta": meta_json, **arrays}.items():
            array = np.asanyarray(values)
            # Float matrices hardly compress, and deflating them is slow.
            is_float_matrix = array.ndim > 1 and array.dtype.kind == "f"
            archive.compression = zipfile.ZIP_STORED if is_float_matrix else method
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                if array.dtype.kind == "T":
                    _write_strings(member, array)
                else:
                    np.lib.format.write_array(member, array, allow_pickle=False)


def _write_strings(member: IO[bytes], strings: np.ndarray) -> None:
    """Write variable-width strings as a fixed-width array, in blocks to bound the memory."""
    dtype = np.dtype(f"<U{np.strings.str_len(strings).max(initial=1)}")
    header = {"descr": dtype.str, "fortran_order": False, "shape": strings.shape}
    np.lib.format.write_array_header_1_0(member, header)
    block_size = max(_BYTES_PER_BLOCK // dtype.itemsize, 1)
    for start in range(0, len(strings), block_size):
        member.write(strings[start : start + block_size].astype(dtype).tobytes())


@contextmanager
def _report_corruption(subject: str) -> Iterator[None]:
    """One invalid byte can raise almost any exception of zipfile, zlib, tokenize or NumPy."""
    try:
        yield
    except GgnError:
        raise
    except Exception as error:
        raise GgnError(f"{subject} is corrupted or truncated ({error!r})") from None


class Archive:
    """An .npz file whose arrays are read on demand, so that unknown arrays are never parsed."""

    def __init__(self, path: StrPath) -> None:
        self._source = InputFile.from_source(path)
        with self.open() as stream, _report_corruption("the archive"):
            if not zipfile.is_zipfile(stream):
                raise GgnError("not an .npz archive, or a truncated one")
            with zipfile.ZipFile(stream) as archive:
                self._members = {name.removesuffix(".npy"): name for name in archive.namelist()}
                # A corrupted index could hide an optional array, and so change the model.
                for member in archive.infolist():
                    archive.open(member).close()
                    if member.comment:
                        raise GgnError("the archive's index is corrupted")

    def open(self) -> IO[bytes]:
        """Return a seekable stream. The content of a pipe is buffered in memory."""
        path = Path(self._source)
        is_file = str(self._source) != "-" and path.is_file()
        return path.open("rb") if is_file else io.BytesIO(self._source.content)

    def __contains__(self, name: str) -> bool:
        return name in self._members

    def __getitem__(self, name: str) -> np.ndarray:
        with self._open_member(name) as member:
            try:
                return np.lib.format.read_array(member, allow_pickle=False)
            except ValueError:
                raise GgnError(
                    f"array '{name}' is corrupted or contains pickled objects, which are never "
                    "loaded; save text with dtype=str"
                ) from None

    def get(self, name: str) -> np.ndarray | None:
        return self[name] if name in self else None

    def read_strings(self, name: str) -> np.ndarray:
        """Read an array as variable-width strings, in blocks to bound the memory."""
        with self._open_member(name) as member:
            if np.lib.format.read_magic(member) == (1, 0):
                shape, _, dtype = np.lib.format.read_array_header_1_0(member)
                if dtype.kind == "U" and len(shape) == 1 and dtype.itemsize:
                    block_size, strings = max(_BYTES_PER_BLOCK // dtype.itemsize, 1), []
                    while block := member.read(block_size * dtype.itemsize):
                        strings += np.frombuffer(block, dtype).tolist()
                    return np.array(strings, np.dtypes.StringDType())
        return self[name].astype(str).astype(np.dtypes.StringDType())

    def read_json(self, name: str) -> Any:
        array = self[name]
        try:
            return json.loads(array.item())
        except (ValueError, TypeError):
            raise GgnError(f"array '{name}' is not a JSON string") from None

    def read_meta(self) -> dict[str, Any]:
        meta = self.read_json("meta") if "meta" in self else {}
        version = meta.get("format_version", FORMAT_VERSION) if isinstance(meta, dict) else None
        if not isinstance(version, int | float):
            raise GgnError("'meta' is not a JSON object with a numeric format_version")
        if version > FORMAT_VERSION:
            raise GgnError(f"has format version {version}; upgrade ggn to read it")
        return meta

    @contextmanager
    def _open_member(self, name: str) -> Iterator[IO[bytes]]:
        if name not in self:
            raise GgnError(f"has no array '{name}'")
        with (
            _report_corruption(f"array '{name}'"),
            self.open() as stream,
            zipfile.ZipFile(stream) as archive,
            archive.open(self._members[name]) as member,
        ):
            yield member
            while member.read(_BYTES_PER_BLOCK):  # zipfile verifies the CRC only at the end
                pass


def pack_strings(strings: Sequence[str]) -> np.ndarray:
    """Encode as JSON, as a fixed-width array would pad each string to the longest."""
    return pack_json(list(strings))


def pack_json(content: object) -> np.ndarray:
    return np.array(json.dumps(content).encode())


def unpack_strings(packed: np.ndarray) -> list[str]:
    try:
        return list(map(str, json.loads(packed.item())))
    except (ValueError, TypeError):
        raise GgnError("an array of strings is not a JSON list") from None
