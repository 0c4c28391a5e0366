"""File locks, which the kernel releases when their process dies, even by SIGKILL.

filelock would do, but Snakemake does not bring it, and under --use-conda nothing else is installed.
"""

import errno
import fcntl
import hashlib
import os
import tempfile
from functools import cache
from pathlib import Path
from typing import TextIO

from ggn.core.errors import logger

# A lock lasts as long as its file stays open.
_open_lock_files: list[TextIO] = []
# Lustre and NFS can be mounted without locks.
_LOCKS_UNSUPPORTED = (errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP)


@cache
def _warn_locks_unsupported() -> None:
    logger.warning("this file system has no locks, so only runs on this machine exclude each other")


def open_locked(path: Path, operation: int) -> TextIO:
    """Open `path` and apply the flock `operation`. Closing the file releases the lock."""
    path.parent.mkdir(parents=True, exist_ok=True)
    stream = path.open("a+")
    try:
        fcntl.flock(stream, operation)
    except OSError as error:
        stream.close()
        local_directory = Path(tempfile.gettempdir(), f"ggn-locks-{os.getuid()}")
        if error.errno not in _LOCKS_UNSUPPORTED or path.parent == local_directory:
            raise
        _warn_locks_unsupported()
        name = hashlib.sha256(bytes(path.resolve())).hexdigest()
        return open_locked(local_directory / name, operation)
    return stream


def try_lock(path: Path) -> bool:
    """Take an exclusive lock for the rest of this process, unless another process holds it."""
    try:
        _open_lock_files.append(open_locked(path, fcntl.LOCK_EX | fcntl.LOCK_NB))
    except BlockingIOError:
        return False
    return True
