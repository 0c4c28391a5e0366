"""The root command. A command's function is imported only when it runs, so `--help` is quick."""

import atexit
import gc
import io
import logging
import signal
import sys
from contextlib import suppress
from typing import Any

import click

import ggn
from ggn.cli import application_commands, embedding_commands
from ggn.core.errors import GgnError


class _ErrorReportingGroup(click.Group):
    def invoke(self, context: click.Context) -> Any:
        try:
            result = super().invoke(context)
            sys.stdout.flush()
            return result
        except GgnError as error:
            raise click.ClickException(str(error)) from None
        except MemoryError:
            raise click.ClickException("out of memory; try a smaller graph or model") from None

    def main(self, *arguments: Any, **options: Any) -> Any:
        try:
            return super().main(*arguments, **options)
        except OSError as error:
            if error.filename is None:
                # At exit, Python would flush the rest of the buffer, and fail again.
                with suppress(OSError):
                    sys.stdout.close()
            sys.exit(f"Error: {error.filename or 'standard output'}: {error.strerror or error}")


@click.group(
    cls=_ErrorReportingGroup,
    commands=[
        value
        for module in (embedding_commands, application_commands)
        for value in vars(module).values()
        if isinstance(value, click.Command)
    ],
    context_settings={"help_option_names": ["-h", "--help"], "show_default": True},
)
@click.version_option(ggn.__version__, prog_name="ggn")
def main() -> None:
    """Embed the nodes of a hierarchy as low-rank Gaussians."""
    logging.basicConfig(format="ggn: %(message)s")
    if isinstance(sys.stdout, io.TextIOWrapper):  # tables are UTF-8 in any locale
        sys.stdout.reconfigure(encoding="utf-8")
    # Readers allocate millions of small objects, and create few reference cycles.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    # A scheduler stops a job with SIGTERM, which would skip the removal of partial files.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
