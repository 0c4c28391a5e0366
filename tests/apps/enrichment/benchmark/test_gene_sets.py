import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_array

import ggn
from ggn.apps.annotations.matrix import read_annotation_matrix
from ggn.apps.enrichment.background import Background
from ggn.apps.enrichment.benchmark import gene_set_baselines, gene_sets
from ggn.apps.enrichment.benchmark.tables import build_gene_sets_table
from ggn.benchmark.report.inputs import ReportInputs
from ggn.benchmark.tasks.steps import ScoreContext
from ggn.core.io.files import write_json
from ggn.ontology.labels import NodeLabels
from ggn.ontology.resolver import TermResolver

# Ten families of 30 genes. A term has a family, and its one child two thirds of it.
EDGES = [(f"t{k}", "root") for k in range(10)] + [(f"t{k}part", f"t{k}") for k in range(10)]
GRAPH = ggn.read_graph(EDGES)
TERMS = {f"G{k:03}": f"t{k // 30}" + "part" * (k % 3 > 0) for k in range(300)}
LIST_GENES = np.r_[0:27, 30:42]


@pytest.mark.parametrize(
    ("method", "expected"),
    [("p-values", "t0 t0part"), *((x, "t0 t1") for x in ("enrich", "greedy", "overlap", "mgsa"))],
)
def test_each_method_on_two_signals(method, expected):
    if method == "mgsa":
        pytest.importorskip("genesets")
    background = Background(
        GRAPH, csr_array(read_annotation_matrix(TERMS, TermResolver(GRAPH)).links)
    )
    select = (gene_sets._FAST_METHODS | gene_sets._SLOW_METHODS)[method]
    first, none = select(
        background, [background.test_list(x, 0.05) for x in (LIST_GENES, LIST_GENES[:1])]
    )
    assert " ".join(GRAPH.ids[first[:2]]) == expected and not len(none)
    if method == "enrich":
        table = ggn.enrich(TERMS, [f"G{k:03}" for k in LIST_GENES], ontology=GRAPH)
        assert table["representative"].unique().tolist() == GRAPH.ids[first].tolist()


def test_the_first_half_is_scored_and_an_absent_tool_is_named(tmp_path, monkeypatch, caplog):
    graph = ggn.read_graph(EDGES)
    graph.labels = NodeLabels(namespace=np.full(len(graph), "biological_process"))
    matrix, genes = read_annotation_matrix(TERMS, TermResolver(graph)), list(TERMS)
    monkeypatch.setattr(gene_sets, "read_human_annotations", lambda path: (graph, matrix))
    monkeypatch.setattr(
        gene_set_baselines, "get_tool_versions", lambda: {"mgsa": "", "webgestalt": ""}
    )
    # The fourth set has another term's genes, the fifth no term, and all later ones are wrong.
    terms = ["t0", "t1", "t2", "t9", "gone", *["t0"] * 5]
    rows = [
        (x, " ".join(genes[30 * k :][:24]), " ".join(genes[k::30])) for k, x in enumerate(terms)
    ]
    pd.DataFrame(rows, columns=gene_sets._COLUMNS).to_csv(path := tmp_path / "sets.csv")
    record = gene_sets.score_gene_sets(ScoreContext("measures", [], [], [path, path]))
    assert "not run: mgsa, mgsa-regulates, webgestalt-affinity, webgestalt-cover" in caplog.text
    write_json(tmp_path / "record.json", record | {"note": ""})
    table = build_gene_sets_table(ReportInputs({"records": [tmp_path / "record.json"]}, fits=[{}]))
    actual = pd.DataFrame(table.tidy).query("graph == 'default' and method == 'enrich'")
    assert actual["mean"].tolist()[:2] == [0.75, 1] and actual["mean"].iloc[-1] == 0
    assert actual["queries"].tolist() == [4, 1, 1, 4]
