"""The scores of genes, and their output formats."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from ggn.core.io.archive import write_arrays
from ggn.core.io.files import StrPath, get_suffix
from ggn.core.io.writer import write_rows, write_square_matrix


@dataclass(frozen=True)
class GeneScores:
    """The result of `gene_similarity`.

    Attributes:
        genes: every gene of the annotations, sorted, or the selected ones in their order.
        pairs: the requested pairs, or None if all were scored.
        scores: one for each pair, or a square array in the order of `genes`.
        summary: counts of the annotations by outcome, of the genes and of the pairs.
        changes: gene, term, outcome and detail of each annotation that was remapped or dropped.
        source: the format and the columns that were read.
    """

    genes: list[str] = field(repr=False)
    pairs: list[tuple[str, str]] | None = field(repr=False)
    scores: np.ndarray
    summary: dict[str, int]
    changes: list[tuple[str, ...]] = field(repr=False)
    source: str = ""
    _kind: str = field(default="score", repr=False)
    _explanations: dict[str, Any] = field(default_factory=dict, repr=False)  # by column name

    def save(self, path: StrPath) -> None:
        """Write the table that `ggn genes` writes or, to an .npz, `ids` and `scores`."""
        if get_suffix(path) == ".npz":
            ids = np.array(self.genes if self.pairs is None else self.pairs, str)
            arrays = {"ids": ids, "scores": self.scores}
            for name, column in self._explanations.items():
                arrays[name] = np.array(column, "T" if name == "matched" else None)
            write_arrays(path, arrays, {"kind": f"gene {self._kind}s"}, compress=False)
        elif self.pairs is None:
            write_square_matrix(path, "gene", self.genes, self.scores)
        else:
            frame = self._to_frame()
            write_rows(path, list(frame), frame.itertuples(index=False, name=None))

    def _to_frame(self) -> pd.DataFrame:
        if self.pairs is None:
            index = pd.Index(self.genes, name="gene")
            frame = pd.DataFrame(self.scores, index, self.genes, copy=False)
        else:
            columns = {self._kind: self.scores} | self._explanations
            frame = pd.DataFrame(self.pairs, columns=["gene_a", "gene_b"]).assign(**columns)
        frame.attrs["summary"] = self.summary
        return frame
