"""The registry of the kinds of model that a file can contain. It needs the standard library only.

A package registers its kinds in its `__init__.py`, which `ggn/__init__.py` imports. A kind's class
is imported only when a file of that kind is read.
"""

from __future__ import annotations

from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

from ggn.core.errors import GgnError

if TYPE_CHECKING:
    from ggn.core.io.archive import Archive

_CLASS_PATHS: dict[str, str] = {}
_SIGNATURE_ARRAYS: dict[str, str] = {}


def register_kind(kind: str, class_path: str, signature_array: str | None = None) -> None:
    """`class_path` is "module:Class", whose `from_archive` reads a file with this `kind` in meta.

    A kind with a `signature_array` is recognised by that array instead, as a file made by hand
    names no kind. If a file has several, the kind that was registered last applies.
    """
    _CLASS_PATHS[kind] = class_path
    if signature_array:
        _SIGNATURE_ARRAYS[kind] = signature_array


def get_model_class(kind: str) -> Any:
    return resolve_name(_CLASS_PATHS[kind])


def detect_kind(archive: Archive) -> str:
    declared_kind = str(archive.read_meta().get("kind"))
    if declared_kind in _CLASS_PATHS and declared_kind not in _SIGNATURE_ARRAYS:
        return declared_kind
    for kind, array in reversed(_SIGNATURE_ARRAYS.items()):
        if array in archive:
            return kind
    raise GgnError("not an embedding: it needs 'ids', and 'mean' and 'diag' or 'vectors'")
