"""Hashes of values and of source files, the same on every Python and in every checkout."""

import hashlib
import json
from collections.abc import Iterable
from functools import cache
from pathlib import Path

ROOT = Path(__file__).parents[2]


def hash_values(*parts: object) -> str:
    """Hash any values that JSON can represent, and sets."""
    return hashlib.sha256(json.dumps(parts, default=sorted).encode()).hexdigest()[:20]


def hash_files(paths: Iterable[Path]) -> str:
    """Hash the files' contents, regardless of their names and order."""
    return hash_values(sorted(map(_hash_file, paths)))


@cache
def hash_library() -> str:
    """Hash all of ggn's source code."""
    return hash_files((ROOT / "ggn").rglob("*.py"))


@cache
def _hash_file(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()
