"""Resnik, Lin, AIC, Wang and GOGO. They have no parameters: a model is a graph and a measure."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ggn.baselines.similarity_formulas import FormulaScorer
from ggn.core.errors import GgnError
from ggn.core.io.archive import Archive, write_arrays
from ggn.core.io.files import StrPath
from ggn.embeddings.options import CLASSIC_MEASURES
from ggn.embeddings.scorer import Scorer, SubsetScorer
from ggn.ontology.graph import Graph
from ggn.ontology.validation import align_rows, validate_ids


class ClassicModel:
    def __init__(
        self, graph: Graph, measure: str, engine: str, meta: Mapping[str, Any] | None = None
    ) -> None:
        if measure not in CLASSIC_MEASURES or engine not in ("formulas", "goatools"):
            raise GgnError(f"unknown classic measure {measure!r} or engine {engine!r}")
        self.ids, self.meta = graph.ids, dict(meta or {})
        self.graph, self._measure, self._engine = graph, measure, engine
        self._formulas = FormulaScorer(graph, measure)

    def save(self, path: StrPath) -> None:
        meta = {**self.meta, "kind": "classic", "measure": self._measure, "engine": self._engine}
        write_arrays(path, {"ids": self.ids, "edges": self.graph.adjacency.nonzero()}, meta)

    @classmethod
    def from_archive(cls, archive: Archive) -> "ClassicModel":
        meta, ids, edges = archive.read_meta(), archive["ids"], archive["edges"]
        if edges.dtype.kind != "i" or len(edges) != 2 or not np.isin(edges, range(len(ids))).all():
            raise GgnError("'edges' must be two rows of node indices")
        graph = Graph(validate_ids(ids, len(ids)), *edges)
        return cls(graph, meta.get("measure", ""), meta.get("engine", ""), meta)

    def scorer(self, graph: Graph) -> Scorer:
        scorer: Scorer = self._formulas
        if self._engine == "goatools":
            from ggn.baselines.goatools_engine import GoatoolsScorer

            scorer = GoatoolsScorer(self.graph, self._measure)
        is_aligned = np.array_equal(graph.ids, self.ids)
        return scorer if is_aligned else SubsetScorer(scorer, align_rows(graph, self.ids))

    def count_parameters_per_node(self) -> int:
        return 0


def create_classic_model(
    graph: Graph, seed: int, device: str, measure: str, engine: str = "formulas"
) -> ClassicModel:
    return ClassicModel(graph, measure, engine)
