"""Coordinates for every node, scored by the energy of a geometry."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ggn.core.errors import GgnError
from ggn.core.io.archive import Archive, write_arrays
from ggn.core.io.files import StrPath
from ggn.embeddings.shape_energy import (
    SHAPE_GEOMETRIES,
    compute_pair_energies,
    compute_row_energies,
)
from ggn.ontology.graph import Graph
from ggn.ontology.validation import align_rows, validate_array, validate_ids


class ShapeEmbedding:
    """`parameter` is as in `compute_pair_energies`. Files store it as `knob`."""

    def __init__(
        self,
        ids: ArrayLike,
        coordinates: ArrayLike,
        geometry: str,
        parameter: float = 0.0,
        meta: Mapping[str, Any] | None = None,
    ) -> None:
        if geometry not in SHAPE_GEOMETRIES or not isinstance(parameter, float):
            raise GgnError(f"there is no geometry {geometry!r} with the parameter {parameter!r}")
        self.coordinates = validate_array("coordinates", coordinates, 2)
        self.ids, self.meta = validate_ids(ids, len(self.coordinates)), dict(meta or {})
        self._geometry, self._parameter = geometry, parameter
        if geometry == "poincare" and np.square(self.coordinates, dtype=float).sum(1).max() >= 1:
            raise GgnError("points of the Poincaré ball must have a norm below 1")

    def save(self, path: StrPath) -> None:
        meta = {**self.meta, "kind": "shapes", "geometry": self._geometry, "knob": self._parameter}
        write_arrays(path, {"ids": self.ids, "coordinates": self.coordinates}, meta, compress=False)

    @classmethod
    def from_archive(cls, archive: Archive) -> ShapeEmbedding:
        meta, arrays = archive.read_meta(), (archive["ids"], archive["coordinates"])
        return cls(*arrays, meta.get("geometry", ""), meta.get("knob", 0.0), meta)

    def scorer(self, graph: Graph) -> ShapeScorer:
        points = self.coordinates[align_rows(graph, self.ids)]
        needs_float64 = self._geometry == "poincare" and points.dtype != np.float32
        points = np.ascontiguousarray(points, np.float64 if needs_float64 else np.float32)
        return ShapeScorer(self._geometry, points, self._parameter)

    def count_parameters_per_node(self) -> int:
        return self.coordinates.shape[1]


class ShapeScorer:
    higher_is_closer = False

    def __init__(self, geometry: str, points: np.ndarray, parameter: float) -> None:
        self.symmetric = geometry in ("euclidean", "poincare") and not parameter
        self._model = SHAPE_GEOMETRIES.index(geometry), points, parameter

    def score(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        return compute_pair_energies(*self._model, first, second)

    def score_rows(self, nodes: np.ndarray) -> np.ndarray:
        return compute_row_energies(*self._model, nodes)
