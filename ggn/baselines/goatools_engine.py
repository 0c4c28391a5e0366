"""Resnik, Lin and Wang as goatools computes them, with intrinsic information content."""

import tempfile
import time
from pathlib import Path
from types import SimpleNamespace

import numpy as np
from goatools import semantic
from goatools.obo_parser import GODag
from goatools.semsim.termwise.wang import SsWang

from ggn.baselines.similarity_formulas import FormulaScorer
from ggn.core.errors import GgnError
from ggn.ontology.graph import Graph
from ggn.ontology.information_content import compute_intrinsic_ic
from ggn.ontology.sparse import expand_row_indices

MEASURES = ("resnik", "lin", "wang")
_TOLERANCE = 1e-9


class GoatoolsScorer:
    """goatools computes `score`. It would take days for `score_rows`, which uses the formulas."""

    higher_is_closer = symmetric = True

    def __init__(self, graph: Graph, measure: str) -> None:
        self.score_rows = FormulaScorer(graph, measure).score_rows
        self._names = [f"GO:{node:07}" for node in range(len(graph) + 1)]
        # Resnik and Lin need a common ancestor. An added root with IC 0 gives the score 0.
        dag = self._build_dag(graph, common_root=measure != "wang")
        if measure == "wang":
            self._similarity = SsWang(self._names[:-1], dag).get_sim
            return
        content = dict(zip(self._names, [*compute_intrinsic_ic(graph).tolist(), 0.0], strict=True))
        # goatools 1.6.4 selects the most informative common ancestor by `depth`.
        for name, value in content.items():
            dag[name].depth = value
        # Its TermCounts can only count annotations; this has the attributes that the measures read.
        records = {name: SimpleNamespace(tinfo=value) for name, value in content.items()}
        counts = SimpleNamespace(go2obj=dag, gosubdag=SimpleNamespace(go2nt=records))
        function = semantic.resnik_sim if measure == "resnik" else semantic.lin_sim
        self._similarity = lambda a, b: function(a, b, dag, counts)

    def score(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        # Lower node first, so that both directions of a pair are bitwise equal.
        pairs = zip(
            np.minimum(first, second).tolist(), np.maximum(first, second).tolist(), strict=True
        )
        return np.array([self._similarity(self._names[a], self._names[b]) for a, b in pairs], float)

    def _build_dag(self, graph: Graph, common_root: bool) -> GODag:
        rows = np.split(graph.adjacency.indices, graph.adjacency.indptr[1:-1])
        root = [len(graph)] if common_root else []
        parents: list[list[int]] = [row.tolist() or root for row in rows] + [[]]
        stanzas = ["format-version: 1.2\n"]
        for name, indices in zip(self._names, parents, strict=True):
            edges = "".join(f"is_a: {self._names[parent]}\n" for parent in indices)
            stanzas.append(
                f"[Term]\nid: {name}\nname: term\nnamespace: biological_process\n{edges}"
            )
        with tempfile.TemporaryDirectory() as directory:
            path = Path(directory) / "graph.obo"
            path.write_text("\n".join(stanzas) + "\n")
            return GODag(str(path), prt=None)


def compare_engines(graph: Graph, pairs: int = 3000) -> list[dict[str, str | float]]:
    """Score ancestor pairs and uniform pairs with both engines. Raises GgnError if they differ."""
    rng, paths = np.random.default_rng(0), graph.path_lengths
    related = rng.choice(paths.nnz, min(pairs // 2, paths.nnz), replace=False)
    uniform = rng.integers(len(graph), size=(2, pairs - len(related)))
    sample = np.hstack([[expand_row_indices(paths)[related], paths.indices[related]], uniform])
    rows: list[dict[str, str | float]] = []
    for measure in MEASURES:
        scores, seconds = [], []
        for engine in (FormulaScorer(graph, measure), GoatoolsScorer(graph, measure)):
            engine.score(*sample[:, :1].copy())  # compiles
            start = time.perf_counter()
            scores.append(engine.score(*sample))
            seconds.append(time.perf_counter() - start)
        difference = float(np.abs(scores[0] - scores[1]).max())
        if not difference <= _TOLERANCE:
            raise GgnError(f"goatools and the formulas differ by {difference:g} for {measure}")
        speed_up = round(seconds[1] / seconds[0], 1)
        rows.append(
            {"method": measure, "pairs": pairs, "difference": difference, "speed_up": speed_up}
        )
    return rows
