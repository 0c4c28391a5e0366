"""A graph's path or name together with the options that read it."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from ggn.core.io.files import StrPath
from ggn.core.io.input import InputFile
from ggn.core.limits import DEFAULT_MAX_PAIRS

type ColumnChoice = str | int | Sequence[str | int] | None  # names, or numbers from 1


class GraphOptions(NamedTuple):
    """The keyword parameters of `read_graph`."""

    namespace: str | None = None
    relations: str | Iterable[str] | None = None
    parent_first: bool = False
    max_pairs: int = DEFAULT_MAX_PAIRS
    condense: bool = False
    child_column: ColumnChoice = None
    parent_column: ColumnChoice = None
    where: Mapping[Any, Any] | None = None


class GraphInput(InputFile):
    """Lets a command pass its graph options to a function that takes only a source.

    That function can then validate its outputs against the path before anything is read.
    """

    def __init__(self, path: StrPath, options: GraphOptions) -> None:
        super().__init__(path)
        self.options = options
