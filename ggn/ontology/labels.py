"""The labels of a graph's nodes, which a model stores too."""

import json
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from ggn.core.errors import GgnError
from ggn.core.io.archive import Archive, pack_strings, unpack_strings

_NODE_FIELDS = ("names", "namespace")
_ALIAS_FIELDS = ("alias_from", "alias_to")


def to_string_array(values: Iterable[str]) -> np.ndarray:
    """Use variable-width strings: dtype=str would pad every value to the maximum length."""
    return np.array(list(values), np.dtypes.StringDType())


@dataclass(frozen=True, eq=False)
class NodeLabels:
    """Names and namespaces in node order, and the retired ids that map to live ones."""

    names: np.ndarray | None = None
    namespace: np.ndarray | None = None
    alias_from: np.ndarray | None = None
    alias_to: np.ndarray | None = None
    # Stored in models under these keys. Ids are joined by spaces, and synonyms by newlines.
    #   obsolete: id → suggested ids          elsewhere: namespace → ids outside the graph
    #   exact: id → exact synonyms            synonyms: id → other synonyms
    #   joined: namespace → the first of the namespaces that edges connect it to
    context: dict[str, dict[str, str]] = field(default_factory=dict)

    def get_aliases(self) -> dict[str, str]:
        if self.alias_from is None or self.alias_to is None:
            return {}
        return dict(zip(self.alias_from.tolist(), self.alias_to.tolist(), strict=True))

    def replace_aliases(self, aliases: dict[str, str]) -> Self:
        alias_from = np.array(sorted(aliases), str)
        alias_to = np.array([aliases[alias] for alias in alias_from.tolist()], str)
        return replace(self, alias_from=alias_from, alias_to=alias_to)

    def select_nodes(self, nodes: np.ndarray | slice) -> Self:
        return replace(self, **{k: x[nodes] for k, x in self._get_fields(_NODE_FIELDS).items()})

    def to_arrays(self, packed: bool = False) -> dict[str, np.ndarray]:
        """With `packed`, strings are stored as JSON, which is smaller and faster to read."""
        arrays = self._get_fields(_NODE_FIELDS)
        if packed:
            arrays = {f"packed_{name}": pack_strings(x.tolist()) for name, x in arrays.items()}
        arrays |= self._get_fields(_ALIAS_FIELDS)
        if self.context:
            arrays["context"] = np.array(json.dumps(self.context, sort_keys=True).encode())
        return arrays

    def _get_fields(self, names: Iterable[str]) -> dict[str, Any]:
        return {name: getattr(self, name) for name in names if getattr(self, name) is not None}

    @classmethod
    def from_archive(cls, archive: Archive, node_count: int) -> Self:
        arrays = {name: archive[name].astype(str) for name in _ALIAS_FIELDS if name in archive}
        for name in _NODE_FIELDS:
            if name in archive:
                arrays[name] = archive.read_strings(name)
            elif f"packed_{name}" in archive:
                arrays[name] = to_string_array(unpack_strings(archive[f"packed_{name}"]))
            if name in arrays and arrays[name].shape != (node_count,):
                raise GgnError(f"'{name}' does not have one entry for each id")
        if len(arrays.get("alias_from", ())) != len(arrays.get("alias_to", ())):
            raise GgnError("'alias_from' and 'alias_to' differ in length")
        return cls(**arrays, context=_parse_context(archive.get("context")))


def _parse_context(array: Any) -> dict[str, dict[str, str]]:
    try:
        tables = json.loads(array.item())
        return {name: {k: str(v) for k, v in table.items()} for name, table in tables.items()}
    except (ValueError, TypeError, AttributeError):
        return {}  # absent, or another program's array of that name
