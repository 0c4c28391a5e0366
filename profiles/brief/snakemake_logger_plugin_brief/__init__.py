"""The logger that `make` uses: PYTHONPATH=profiles/brief snakemake --logger brief.

Snakemake's own `--quiet rules` would hide a failed job's log too, and empty the log file.
"""

import logging
import sys

from snakemake_interface_logger_plugins.base import LogHandlerBase
from snakemake_interface_logger_plugins.common import LogEvent

PROGRESS_LINES = 20


class LogHandler(LogHandlerBase):
    """Once jobs run, shows warnings, errors, and a line for each twentieth of the jobs."""

    writes_to_stream = True
    writes_to_file = has_filter = has_formatter = needs_rulegraph = False

    def __post_init__(self) -> None:
        self.jobs_started = False
        self.progress_lines = 0

    def emit(self, record: logging.LogRecord) -> None:
        if self.should_print(record) and (text := self.format(record)):
            print(text, file=sys.stdout if self.common_settings.stdout else sys.stderr, flush=True)

    def should_print(self, record: logging.LogRecord) -> bool:
        event = getattr(record, "event", None)
        if event == LogEvent.JOB_STARTED:
            self.jobs_started = True
        if event == LogEvent.RUN_INFO:  # a table with a row for each batch of jobs
            return self.common_settings.dryrun
        if event == LogEvent.PROGRESS:
            before = self.progress_lines
            self.progress_lines = PROGRESS_LINES * record.done // record.total
            return self.progress_lines > before
        return not self.jobs_started or record.levelno >= logging.WARNING
