"""Caches results that are plain arrays."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from ggn.core.io.archive import Archive, write_arrays
from ggn.core.io.cache import load_or_compute


def load_or_compute_arrays(
    key: object, compute: Callable[[], Sequence[np.ndarray]]
) -> Sequence[np.ndarray]:
    """As `load_or_compute`."""
    return load_or_compute(key, compute, _read_arrays, _write_arrays)


def _read_arrays(archive: Archive) -> list[np.ndarray]:
    return [archive[str(index)] for index in range(archive.read_meta()["count"])]


def _write_arrays(arrays: Sequence[np.ndarray], path: Path) -> None:
    by_name = {str(index): array for index, array in enumerate(arrays)}
    write_arrays(path, by_name, {"count": len(arrays)}, compress=False)
