import io

import numpy as np
import pandas as pd
import pytest
from helpers import get_edge_set, make_anatomy, write_obo

import ggn
from ggn.apps.curation.doubtful import EdgeSupport


def test_wrong_edges_get_high_scores(cli, tmp_path):
    terms = make_anatomy() | {"eye wall": ["eye", "vein"], "lung duct": ["lung", "duct", "ear"]}
    path = write_obo(tmp_path / "a.obo", terms)
    output = cli("suggest", path, "--doubtful", "--top", 1000).stdout
    rows, graph = pd.read_csv(io.StringIO(output), sep="\t"), ggn.read_graph(path)
    assert set(zip(rows["query"], rows["parent"], strict=True)) == get_edge_set(graph)
    assert rows["rank"].tolist() == list(range(1, len(rows) + 1))
    assert "probability" not in rows and rows["score"].is_monotonic_decreasing
    assert set(rows["relation"]) == {"is_a"}
    rows = rows.set_index(["query_name", "parent_name"])
    assert rows.index[0] == ("lung duct", "ear")
    assert (
        rows["score"]["eye wall", "vein"]
        > rows["score"].median()
        > rows["score"]["eye wall", "eye"]
    )
    assert (
        rows["evidence"].iloc[0]
        == "no other edge drops and adds the same words; the query has 3 parents"
    )


@pytest.mark.parametrize("edges", [[], [("oak", "tree")], [("1", "2"), ("1", "3"), ("2", "3")]])
def test_tiny_graphs(edges):
    rows = ggn.suggest(ggn.Graph.from_edges(edges, ["4"]), doubtful=True)
    assert len(rows) == len(edges) and rows["score"].between(0, 1).all()
    redundant = [x for x in rows["evidence"] if "also above the query through '2'" in x]
    assert len(redundant) == (len(edges) == 3)


def test_parent_votes_match_counts_over_sets():
    rng = np.random.default_rng(0)
    graph = ggn.Graph.from_edges(
        (k, x) for k in range(6, 40) for x in rng.choice(6, 1 + k % 3, False)
    )
    support = EdgeSupport(graph)
    edges = graph.ids[np.column_stack([support.children, support.parents])].tolist()
    expected = []
    for child, parent in edges:
        siblings = set(graph.children(parent)) - {child}
        families = [set(graph.children(x)) for x in graph.parents(child) if x != parent]
        expected.append(np.mean([len(x & siblings) / len(x) for x in families] or [0]))
    assert any(expected)
    np.testing.assert_allclose(support.measures["parent_votes"], expected, atol=1e-6)
