"""The part of an attributed graph that a method may train on."""

from typing import NamedTuple

import numpy as np

from ggn.core.io.archive import Archive, write_arrays
from ggn.core.io.files import StrPath
from ggn.graph2gauss.splits import EdgeExamples
from ggn.ontology.network import AttributedGraph, to_attributed_graph


class TrainingSet(NamedTuple):
    network: AttributedGraph  # without labels
    known: np.ndarray  # the training edges of a method that needs no validation
    validation: EdgeExamples | None = None
    queries: np.ndarray | None = None  # unlabeled pairs to score after each step
    steps: int | None = None  # a fixed step count, instead of validation
    checksum: None = None

    def save(self, path: StrPath) -> None:
        """Write an attributed graph, which `ggn.train_graph2gauss` reads too."""
        arrays = {
            f"{prefix}_{name}": getattr(matrix, name)
            for prefix, matrix in (("adj", self.network.edges), ("attr", self.network.attributes))
            for name in ("data", "indices", "indptr", "shape")
        }
        optional = {"known": self.known, "validation": self.validation, "queries": self.queries}
        arrays |= {name: pairs for name, pairs in optional.items() if pairs is not None}
        write_arrays(path, arrays, {"kind": "training set", "steps": self.steps})


def read_training_set(path: StrPath) -> TrainingSet:
    archive = Archive(path)
    validation = EdgeExamples(*archive["validation"]) if "validation" in archive else None
    queries, steps = archive.get("queries"), archive.read_meta()["steps"]
    return TrainingSet(to_attributed_graph(path), archive["known"], validation, queries, steps)
