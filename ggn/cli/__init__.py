"""The command line."""

from ggn.cli.group import main

__all__ = ["main"]
