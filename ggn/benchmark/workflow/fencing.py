"""Fencing tokens, which keep the jobs of a killed Snakemake from writing into its successor's run.

Each Snakemake process stores a new token for its run, and its jobs inherit the token through the
environment. A job holds a shared lock, and exits once the stored token differs from its own. The
successor starts its first job only after every such lock has been released.
"""

import fcntl
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ggn.benchmark.workflow.locks import open_locked, try_lock
from ggn.core.errors import GgnError, logger
from ggn.core.io.files import write_text

TOKEN_VARIABLE = "GGN_RUN_TOKEN"  # RUN/HEX
_STATE_DIRECTORY = Path(".snakemake/ggn")
_POLL_INTERVAL_SECONDS = 0.5


def create_token(run: str) -> None:
    os.environ[TOKEN_VARIABLE] = f"{run}/{os.urandom(16).hex()}"


def acquire_run() -> None:
    """Lock the run for this process, and wait until the jobs of earlier processes have exited."""
    token = os.environ[TOKEN_VARIABLE]
    directory = _get_run_directory(token)
    # Snakemake's own lock outlives a killed process, and would block the restart.
    if not try_lock(directory / "snakemake.lock"):
        raise GgnError(f"Another Snakemake is already writing to results/{directory.name}.")
    write_text(directory / "token", token)
    try:
        open_locked(directory / "jobs.lock", fcntl.LOCK_EX | fcntl.LOCK_NB).close()
    except BlockingIOError:
        logger.warning("Waiting for the jobs of an interrupted run to exit.")
        open_locked(directory / "jobs.lock", fcntl.LOCK_EX).close()


def validate_token() -> None:
    if _is_superseded(os.environ[TOKEN_VARIABLE]):
        raise GgnError("this job was cancelled, because its run has been restarted")


@contextmanager
def exit_if_superseded() -> Iterator[None]:
    """Terminate this process if its run is restarted before the block ends."""
    token, finished = os.environ[TOKEN_VARIABLE], threading.Event()

    def check_token() -> None:
        if _is_superseded(token):
            os._exit(1)

    def poll_token() -> None:
        while not finished.wait(_POLL_INTERVAL_SECONDS):
            check_token()

    with open_locked(_get_run_directory(token) / "jobs.lock", fcntl.LOCK_SH):
        check_token()
        threading.Thread(target=poll_token, daemon=True).start()
        try:
            yield
        finally:
            finished.set()


def _get_run_directory(token: str) -> Path:
    return _STATE_DIRECTORY / token.partition("/")[0]


def _is_superseded(token: str) -> bool:
    try:
        return (_get_run_directory(token) / "token").read_text() != token
    except OSError:  # a stale NFS handle, or a cluster that shares no file system
        return False
