"""The public exception, the logger, and formatting helpers for messages."""

import logging
import sys
from collections.abc import Iterable

logger = logging.getLogger("ggn")


class GgnError(ValueError):
    """Invalid input, or a run that cannot continue. The message names the cause."""


class UnknownTermError(GgnError, KeyError):
    """A failed lookup of a term. Unlike KeyError's, its message is not quoted."""

    __str__ = GgnError.__str__


def print_status(message: str, progress: bool) -> None:
    """Print `message` to standard error, like a progress bar, if `progress` is set."""
    if progress:
        print(message, file=sys.stderr)


def format_truncated_list(items: Iterable[object], max_items: int = 8) -> str:
    """Join the first `max_items` of `items`, and append the count of the rest."""
    values = list(items)
    text = ", ".join(map(str, values[:max_items]))
    return text if len(values) <= max_items else f"{text} and {len(values) - max_items:,} more"


def format_count(count: int, noun: str) -> str:
    return f"{count:,} {noun if count == 1 else to_plural(noun)}"


def to_plural(noun: str) -> str:
    return f"{noun[:-1]}ies" if noun.endswith("ry") else f"{noun}s"
