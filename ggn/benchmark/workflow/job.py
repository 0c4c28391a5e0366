"""The context of every job's script: import path, fencing and logging."""

import json
import logging
import re
import resource
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

from ggn.benchmark.workflow.fencing import exit_if_superseded
from ggn.core.digest import ROOT
from ggn.core.errors import GgnError, logger


@contextmanager
def run_job(log_path: str) -> Iterator[None]:
    """Scripts import their libraries inside this block, after `sys.path` has been reset."""
    _reset_import_path()
    with exit_if_superseded(), _log_to_file(log_path):
        yield


def _reset_import_path() -> None:
    """Remove what Snakemake appends: the libraries of its own Python, perhaps another version."""
    sys.path[:] = [str(ROOT), *_read_default_import_path()]


@cache
def _read_default_import_path() -> list[str]:
    command = [sys.executable, "-P", "-c", "import json, sys; print(json.dumps(sys.path))"]
    return json.loads(subprocess.check_output(command).splitlines()[-1])


@contextmanager
def _log_to_file(path: str) -> Iterator[None]:
    """Keep messages in the job's log, and show warnings and errors on the console too."""
    log, console = logging.FileHandler(path, encoding="utf-8"), logging.StreamHandler()
    log.setFormatter(logging.Formatter("%(asctime)s %(levelname)s %(message)s"))
    console.setFormatter(logging.Formatter("ggn: %(levelname)s: %(message)s"))
    console.setLevel(logging.WARNING)
    logging.basicConfig(handlers=[log, console], force=True)
    logger.setLevel(logging.INFO)
    logger.info("started")
    try:
        yield
    except GgnError as error:
        logger.error("%s", _add_config_hint(str(error)))
        sys.exit(1)
    except Exception:
        logger.exception("failed")
        sys.exit(1)
    logger.info(
        "finished in %.2f CPU seconds and %.0f MB", time.process_time(), get_peak_megabytes()
    )


def _add_config_hint(message: str) -> str:
    """Readers advise command-line options, which in the workflow are keys of a file's entry."""
    if not (option := re.search(r"--(?!config)([a-z][a-z-]+)", message)):
        return message
    example = f"{{path: FILE, {option[1].replace('-', '_')}: VALUE}}"
    return f"{message}\nIn the config, such an option is a key of the file's entry: {example}"


def get_peak_megabytes() -> float:
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak / (2**20 if sys.platform == "darwin" else 2**10)
