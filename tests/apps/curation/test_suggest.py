import io
import os
import subprocess
import sys

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from helpers import (
    CASES,
    ORGANS,
    get_edge_set,
    make_anatomy,
    make_random_dag,
    to_anatomy_id,
    write_edges,
    write_obo,
)

import ggn
from ggn.apps.curation import fit
from ggn.apps.curation.new_terms import read_new_terms
from ggn.apps.registry import register_applications
from ggn.baselines.registry import METHODS
from ggn.baselines.run import fit_method
from ggn.core.io.item_list import read_terms

register_applications()

LACKING = [("eye wall", "wall"), ("lung vein", "lung")]


@pytest.fixture
def body(tmp_path):
    return write_obo(tmp_path / "body.obo", make_anatomy(["ear duct"], LACKING))


@pytest.fixture
def fits(monkeypatch):
    """The graphs that `suggest` fits a model to, with one fold."""
    graphs, suggester = [], fit.fit_suggester

    def record_fit(graph, *arguments, **settings):
        graphs.append(graph)
        return suggester(graph, *arguments, **settings)

    monkeypatch.setattr(fit, "fit_suggester", record_fit)
    monkeypatch.setattr("ggn.apps.curation.training_set.choose_fold_count", lambda graph: 1)
    return graphs


def parse_table(result):
    assert result.exit_code == 0, result.output
    return pd.read_csv(io.StringIO(result.stdout), sep="\t", dtype={"query": str, "parent": str})


def test_the_three_query_types_and_the_cache(cli, body, monkeypatch, tmp_path, caplog):
    rows = parse_table(cli("suggest", body, "--term", "Eye Wall", "--top", 3))
    assert list(rows)[:6] == ["query", "rank", "parent", "parent_name", "probability", "evidence"]
    assert rows.iloc[0, :4].tolist() == [
        to_anatomy_id("eye wall"),
        1,
        to_anatomy_id("wall"),
        "wall",
    ]
    assert rows["probability"].is_monotonic_decreasing and rows["probability"][0] > 0.5
    assert "part of the query's" in rows["evidence"][0] and " is under " in rows["evidence"][0]

    with monkeypatch.context() as patch:
        patch.delattr(fit, "fit_suggester")
        new = ggn.suggest(body, names=["ear duct", "lung vein", "ear duct"], top=2)
        assert set(new["parent_name"][:2]) == {"ear", "duct"} and new["parent_name"][2] == "lung"
        assert new["query"].tolist() == ["ear duct"] * 2 + ["lung vein"] * 2
        missing = ggn.suggest(body, all=True, top=2)
        assert set(zip(missing["query_name"], missing["parent_name"], strict=True)) == set(LACKING)
        (tmp_path / "terms.txt").write_text(f"{to_anatomy_id('eye wall')}\nno such term\n")
        file_rows = parse_table(cli("suggest", body, "--terms", tmp_path / "terms.txt", "--top", 3))
        assert file_rows.equals(rows) and "no such term" in caplog.text


def test_a_corrupted_cache_gives_the_same_rows(cli, cache, fits):
    query = "suggest", CASES / "96_three_terms.obo", "--all"
    rows = parse_table(cli(*query))
    for file in cache.rglob("*.val"):
        file.write_bytes(file.read_bytes()[:100])
    assert parse_table(cli(*query, "--threads", 1)).equals(rows) and len(fits) == 2


def test_the_command_is_the_benchmarks_method(tmp_path):
    few = [f"{organ} {kind}" for organ in ("eye", "ear") for kind in ("wall", "vein", "duct")]
    terms = {name: [] for name in " ".join(few).split()} | {name: name.split() for name in few[:-1]}
    body = write_obo(tmp_path / "few.obo", terms)
    graph, method = ggn.read_graph(body), METHODS["suggest"]
    scores = fit_method(vars(method), graph, method.get_settings("full")).score_names(["ear duct"])
    rows = ggn.suggest(graph, name="ear duct", threads=2)
    assert rows["parent"].tolist() == graph.ids[np.argsort(-scores[0])[:10]].tolist()
    assert rows["probability"].tolist() == pytest.approx(np.sort(scores[0])[:-11:-1], rel=1e-3)


@pytest.mark.parametrize("seed", range(2))
def test_never_a_cycle_or_an_implied_edge(tmp_path, seed):
    graph = make_random_dag(40, seed, roots=2)
    path, network = write_edges(graph, tmp_path / "g.tsv"), nx.DiGraph(get_edge_set(graph))
    rows = ggn.suggest(path, terms=list(network), top=50)
    unrelated_pairs = {
        (a, b)
        for a in network
        for b in network
        if not (nx.has_path(network, a, b) or nx.has_path(network, b, a))
    }
    assert set(zip(rows["query"], rows["parent"], strict=True)) == unrelated_pairs
    assert rows["probability"].between(0, 1).all() and rows["evidence"].str.len().min() > 10
    for child, parent in ggn.suggest(path, all=True, top=100)[["query", "parent"]].to_numpy():
        assert not nx.has_path(network, child, parent) and not nx.has_path(network, parent, child)
        network.add_edge(child, parent)


@pytest.mark.parametrize("edges", [[], [("oak", "tree")], [("oak", "tree"), ("pine", "tree")]])
def test_graphs_too_small_to_learn_from(edges):
    graph = ggn.Graph.from_edges(edges, ["tree", "fern"])
    assert ggn.suggest(graph, name="old tree")["parent"][0] == "tree"
    assert 0 < ggn.suggest(graph, all=True)["probability"].max() < 0.5


def test_nothing_to_learn_from_gives_no_confident_suggestion(cli, caplog):
    for query in (["--term", "low a"], ["--name", "low c"], ["--all"]):
        rows = parse_table(cli("suggest", CASES / "96_three_terms.obo", *query))
        assert rows["probability"].max() < 0.5
    assert "too few cases" in caplog.text


def test_a_tree_shows_no_second_parent_to_learn_from():
    graph = ggn.Graph.from_edges((str(k), str(k // 3)) for k in range(1, 300))
    assert ggn.suggest(graph, terms=graph.ids)["probability"].max() < 0.25


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--term", "lugn wall"], "the nearest names: 'lung wall'"),
        (["--name", "?!"], "needs a word"),
        (["--all", "--term", "eye"], "give exactly one of"),
        (["--all", "--top", 0], "must be an integer"),
        (["--names", "absent.txt"], "absent.txt"),
    ],
)
def test_an_invalid_query_is_rejected_before_fitting(cli, body, cache, arguments, cause):
    result = cli("suggest", body, *arguments)
    assert result.exit_code and cause in result.stderr and not cache.exists()


def test_names_need_a_graph_with_names():
    with pytest.raises(ggn.GgnError, match="has no names"):
        ggn.suggest(make_random_dag(9, 0), name="oak")


TREES = """
[Term]
id: T:1
name: tree
namespace: plants

[Term]
id: T:2
name: oak tree
namespace: plants
is_a: T:1

[Term]
id: T:3
name: oak leaf
namespace: plants
relationship: part_of T:2

[Term]
id: T:4
name: oak
namespace: plants
"""


def test_the_cache_is_used_only_for_the_same_input(fits, tmp_path):
    def run_suggest(text=TREES, term="oak tree", **options):
        (tmp_path / "t.obo").write_text(text)
        before = len(fits)
        rows = ggn.suggest(tmp_path / "t.obo", term=term, **options)
        return len(fits) > before, set(rows["parent_name"])

    assert run_suggest() == (True, {"oak", "oak leaf"})
    assert run_suggest(top=5, threads=2) == (False, {"oak", "oak leaf"})
    assert run_suggest(relations="is_a,part_of") == (True, {"oak"})
    assert run_suggest(TREES.replace("leaf", "bark")) == (True, {"oak", "oak bark"})
    assert run_suggest(seed=1)[0]
    # The model reads neither synonyms nor namespaces, but the rows follow both.
    synonym = TREES.replace("is_a", 'synonym: "quercus" EXACT []\nis_a')
    assert run_suggest(synonym, "quercus") == (False, {"oak", "oak leaf"})
    separate = TREES.replace("oak\nnamespace: plants", "oak\nnamespace: woods")
    assert run_suggest(separate) == (False, {"oak leaf"})
    assert "T:4" not in ggn.suggest(tmp_path / "t.obo", all=True)["parent"].tolist()


def test_a_change_of_the_code_invalidates_the_cache(fits, cache, monkeypatch):
    graph = ggn.Graph.from_edges([("oak", "tree")], ["fern"])
    for source_hash, expected_fit_count in (("a", 1), ("a", 1), ("b", 2)):
        monkeypatch.setattr("ggn.core.io.cache.hash_library", lambda value=source_hash: value)
        ggn.suggest(graph, term="fern")
        assert len(fits) == expected_fit_count


def test_no_torch_is_needed(tmp_path):
    program = "import sys; sys.modules['torch'] = None; from ggn.cli import main; main()"
    command = sys.executable, "-c", program, "suggest", CASES / "96_three_terms.obo", "--all"
    environment = os.environ | {"XDG_CACHE_HOME": str(tmp_path)}
    assert "\t1\t" in subprocess.check_output(command, env=environment, text=True)


NAMES = ["1,3-glucan wall", "ear duct; left"]


@pytest.mark.parametrize(
    "text",
    [
        "1,3-glucan wall\near duct; left",
        '\ufeff# mine\r\n\r\n"1,3-glucan wall"\r\n,,\r\n  ear duct; left \r\n',
        "New terms\nName\n1,3-glucan wall\near duct; left\n",
        'Proposals\n\nid,Name,by\n1,"1,3-glucan wall",x\n2,ear duct; left,y\n',
        "term\tlabel\nX:1\t1,3-glucan wall\nX:2\tear duct; left\n",
    ],
)
def test_names_as_people_save_them(tmp_path, text):
    (tmp_path / "n.txt").write_text(text, encoding="utf-8")
    assert read_new_terms(tmp_path / "n.txt").names == NAMES


def test_a_yes_no_column_beside_the_names_is_rejected(tmp_path):
    path = tmp_path / "n.csv"
    path.write_text("name,include\noak,yes\nelm,no\nash,yes\n")
    with pytest.raises(ggn.GgnError, match="delete that column"):
        read_new_terms(path)
    path.write_text("name\noak\nash\n")
    assert read_new_terms(path).names == ["oak", "ash"]


@pytest.mark.parametrize(
    "text",
    ["X:1\nX:2", "My list\nGO ID\nX:1\n\nX:2\n", 'n,id\n1,"X:1"\n2,X:2\n', "X:1 ! eye\nX:2\tear\n"],
)
def test_terms_as_people_save_them(tmp_path, text):
    (tmp_path / "t.txt").write_text(text)
    assert read_terms(tmp_path / "t.txt", {"X:1", "X:2"}.__contains__) == ["X:1", "X:2"]


def test_search(cli, tmp_path):
    term = to_anatomy_id("kidney duct")
    synonym = f'[Term]\nid: {term}\nsynonym: "the \\"ureter\\" ! {{x}}" EXACT []\n'
    path = write_obo(tmp_path / "a.obo", make_anatomy(), extra=synonym)
    ggn.train(path, epochs=1, output=tmp_path / "m.npz")
    typed = [
        "stomach nerve",
        "NERVE, stomach",
        "stomahc nerv",
        "stmach nerves",
        to_anatomy_id("stomach nerve"),
    ]
    for source in (path, tmp_path / "m.npz"):
        assert {ggn.search(source, text)["name"][0] for text in typed} == {"stomach nerve"}
        first = parse_table(cli("search", source, "Ureter")).iloc[0]
        assert (first["name"], first["synonym"]) == ("kidney duct", 'the "ureter" ! {x}')
    assert set(ggn.search(path, "valve", top=11)["name"]) == {
        "valve",
        *(f"{x} valve" for x in ORGANS),
    }
    assert ggn.search(path, "qqqq").empty
    assert ggn.search("go:cc", "mitocondrial iner membrane")["id"][0] == "GO:0005743"


def test_a_term_may_be_given_by_its_name(cli, tmp_path):
    twins = "[Term]\nid: AN:1\nname: twin\n\n[Term]\nid: AN:2\nname: twin\n"
    model = tmp_path / "m.npz"
    ggn.train(write_obo(tmp_path / "a.obo", make_anatomy(), extra=twins), epochs=1, output=model)
    assert (
        cli("nearest", model, "Eye wall").stdout
        == cli("nearest", model, to_anatomy_id("eye wall")).stdout
    )
    (tmp_path / "pairs.csv").write_text("eye wall,eye\near,lung vein\n")
    assert (
        parse_table(cli("similarity", model, "--pairs", tmp_path / "pairs.csv"))[
            "similarity"
        ].count()
        == 2
    )
    assert "several: AN:1, AN:2" in cli("nearest", model, "twin").stderr
    assert "nearest names: 'eye wall'" in cli("similarity", model, "eye", "wall of eye").stderr
