"""word2vec's text and binary formats. Both start with the shape, and a key may contain spaces."""

import re

import numpy as np

from ggn.core.errors import GgnError
from ggn.core.io.cells import is_comment
from ggn.core.io.columns import is_number, parse_numbers
from ggn.core.io.table import Table

_SHAPE_LINE = re.compile(rb"(\d+) (\d+) ?\r?\n")
_NON_TEXT = re.compile("[\x00-\x08\x0e-\x1f\ufffd]")
_PROBE_BYTES = _MAX_KEY_BYTES = 4096

type KeyedVectors = tuple[list[str], np.ndarray]


def read_text(table: Table) -> KeyedVectors | None:
    """Return None if the first row is not a shape. A key may start with #."""
    shape_line, shape = next(iter(table), (0, []))
    if len(shape) != 2 or not all(map(str.isdecimal, shape)):
        return None
    (row_count, dim), keys, vectors = map(int, shape), [], []
    message = f"its first line gives the shape {row_count} × {dim}"
    for number, cells in table.iterate_rows(()):
        if number > shape_line and (is_number(cells[-1]) or not is_comment(cells[0])):
            if len(cells) < dim:
                raise GgnError(f"{message}, but line {number} has fewer numbers")
            keys.append(" ".join(cells[:-dim]))
            vectors.append(parse_numbers(number, cells[-dim:]))
    if len(keys) != row_count:
        raise GgnError(f"{message}, but {len(keys)} rows follow")
    return keys, np.array(vectors)


def read_binary(content: bytes) -> KeyedVectors | None:
    """Return None if `content` has no shape line, or is text."""
    shape, head = _SHAPE_LINE.match(content), content[:_PROBE_BYTES]
    # Text in Windows-1252 has a few invalid UTF-8 bytes, and floats have many.
    if not shape or len(_NON_TEXT.findall(head.decode(errors="replace"))) <= len(head) // 20:
        return None
    row_count, dim = map(int, shape.groups())
    for allow_spaces in (False, True):
        if records := _split_records(content, shape.end(), 4 * dim, allow_spaces):
            keys, vectors = records
            if len(keys) == row_count:
                return keys, np.frombuffer(vectors, "<f4").reshape(row_count, dim)
    raise GgnError(f"is binary word2vec, but not {row_count} keys with {dim} numbers each")


def _split_records(
    content: bytes, offset: int, vector_size: int, allow_spaces: bool
) -> tuple[list[str], bytearray] | None:
    """A record is a key, a space, `vector_size` bytes and an optional newline."""
    keys, vectors = [], bytearray()
    while content[offset : offset + _MAX_KEY_BYTES].strip():
        limit = offset + _MAX_KEY_BYTES
        start = content.find(b" ", offset, limit) + 1
        while allow_spaces and start and not _is_plausible(content[start : start + vector_size]):
            start = content.find(b" ", start, limit) + 1
        key = content[offset : max(start - 1, 0)].decode(errors="replace").removeprefix("\n")
        offset = start + vector_size
        if not key or _NON_TEXT.search(key) or "\n" in key or offset > len(content):
            return None
        keys.append(key)
        vectors += content[start:offset]
    return keys, vectors


def _is_plausible(vector: bytes) -> bool:
    """Text and misaligned floats decode to huge or tiny magnitudes."""
    magnitudes = np.abs(np.frombuffer(vector[: len(vector) // 4 * 4], "<f4"))
    return bool(((magnitudes == 0) | ((magnitudes > 1e-12) & (magnitudes < 1e6))).all())
