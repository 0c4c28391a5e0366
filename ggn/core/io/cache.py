"""The user's disk cache. A failure of the cache costs time, and never changes a result."""

import json
import logging
import shutil
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import diskcache
import platformdirs

from ggn.core.digest import hash_library, hash_values
from ggn.core.errors import GgnError, logger
from ggn.core.io.archive import Archive
from ggn.core.limits import CACHE_BYTES

_SETTINGS = {
    "size_limit": CACHE_BYTES,
    "eviction_policy": "least-recently-used",
    "cull_limit": 2,
    "sqlite_journal_mode": "delete",  # the default, WAL, does not work on network file systems
}


def get_cache_directory() -> Path:
    return platformdirs.user_cache_path("ggn")


def load_or_compute[T](
    key: object,
    compute: Callable[[], T],
    read: Callable[[Archive], T],
    write: Callable[[T, Path], object],
    message: str = "",
) -> T:
    """Return the cached result of `compute`, and replay the warnings that it logged.

    `key` must be JSON-serializable, and cover all inputs of `compute`. Any change to ggn's source
    invalidates the entry. `message` is logged on a cache miss, to explain the delay.
    """
    name = hash_values(compute.__qualname__, hash_library(), key)
    try:
        with _open_store() as store:
            stream, warnings_json = store.get(name, read=True, tag=True)
        if stream:
            with stream:
                result = read(Archive(stream.name))
            for warning in json.loads(warnings_json):
                logger.warning("%s", warning)
            return result
    except Exception as error:  # a corrupted entry can raise any exception
        logger.warning("%s: %s; recomputing the entry", get_cache_directory(), error)
    if message:
        logger.warning("%s, once; it is cached in %s", message, get_cache_directory())
    with _capture_warnings() as warnings:
        result = compute()
    try:
        with _open_store() as store, TemporaryDirectory(dir=store.directory) as directory:
            write(result, path := Path(directory, "entry.npz"))
            with path.open("rb") as stream:
                store.set(name, stream, read=True, tag=json.dumps(warnings))
    except Exception as error:
        logger.warning("%s: %s, so the result is not cached", get_cache_directory(), error)
    return result


class _PickleFreeDisk(diskcache.Disk):
    """diskcache would unpickle any key or value that a tampered database marks as a pickle."""

    def get(self, key: Any, raw: bool) -> Any:
        return key

    def fetch(self, mode: int, filename: str, value: Any, read: bool) -> Any:
        if mode != diskcache.core.MODE_BINARY:
            raise GgnError("an entry is not a file")
        return super().fetch(mode, filename, value, read)


@contextmanager
def _open_store() -> Iterator[diskcache.Cache]:
    """Delete a corrupted database with the files that it indexes, so that the next call works."""
    directory = get_cache_directory() / "made"
    try:
        with diskcache.Cache(directory, disk=_PickleFreeDisk, **_SETTINGS) as store:
            yield store
    except (sqlite3.DatabaseError, UnicodeDecodeError) as error:
        if getattr(error, "sqlite_errorname", None) != "SQLITE_BUSY":
            shutil.rmtree(directory, ignore_errors=True)
        raise


@contextmanager
def _capture_warnings() -> Iterator[list[str]]:
    """Collect logged warnings, except this module's, which concern the cache itself."""
    messages: list[str] = []

    def capture_record(record: logging.LogRecord) -> bool:
        if record.levelno >= logging.WARNING and record.pathname != __file__:
            messages.append(record.getMessage())
        return True

    logger.addFilter(capture_record)
    try:
        yield messages
    finally:
        logger.removeFilter(capture_record)
