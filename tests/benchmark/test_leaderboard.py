import io

import pandas as pd
import pytest
from helpers import ROOT

import ggn
from ggn.apps.curation.methods.entries import CURATION_METHODS
from ggn.baselines.run import fit_method


def test_the_bundled_rows_are_the_published_ones():
    bundled = ROOT / "ggn/benchmark/report/data/prediction.tsv"
    assert bundled.read_bytes() == (ROOT / "results/published/tables/prediction.tsv").read_bytes()


def test_a_published_method_gets_its_published_row(cli, tmp_path):
    assert cli("leaderboard", "go:cc", "--files", tmp_path).stdout == ""
    reduced = ggn.read_graph(tmp_path / "fewer_edges.tsv")
    assert set(reduced.edges()) < set(ggn.read_graph(tmp_path / "edges.tsv").edges())
    children = CURATION_METHODS["children"]
    for name in ("edges", "fewer_edges"):
        graph = ggn.read_graph(tmp_path / f"{name}.tsv")
        fit_method(vars(children), graph, children.settings).save(tmp_path / f"{name}.npz")
    result = cli(
        "leaderboard", "go:cc", tmp_path / "edges.npz", "--hidden", tmp_path / "fewer_edges.npz"
    )
    rows = pd.read_csv(io.StringIO(result.stdout), sep="\t").set_index(["method", "task"])
    assert len(rows.loc["yours"]) == 3 and "hidden_edges: MRR" in result.stderr
    pd.testing.assert_frame_equal(
        *(rows.loc[x].drop(columns="label") for x in ("yours", "children"))
    )


def test_a_model_trained_on_the_test_edges_is_rejected():
    with pytest.raises(
        ggn.GgnError, match=r"was trained on the test edges; train it on fewer_edges\.tsv"
    ):
        ggn.leaderboard("go:cc", hidden=ggn.train("go:cc", epochs=1))
    vectors = {"GO:0005634": [1, 2]}
    with pytest.raises(ggn.GgnError, match="a separate embedding"):
        ggn.leaderboard("go:cc", vectors, hidden=vectors)
    with pytest.raises(ggn.GgnError, match="go:bp"):
        ggn.leaderboard("go:cc@2026-01-23")
