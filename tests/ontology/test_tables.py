"""Hierarchies as tables: paths, ranks, and edge lists that could be misread."""

import re

import pandas as pd
import pytest
from helpers import CASES, get_edge_set

import ggn

TREES = {("oak", "tree"), ("pine", "tree"), ("tree", "plant")}
PATHS = (
    ("Garden",),
    ("Garden", "Hand Tools"),
    ("Garden", "Hand Tools", "Spades"),
    ("Garden", "Hand Tools", "Rakes, Hoes"),
    ("Garden", "Seeds"),
    ("Kitchen",),
    ("Kitchen", "Pots & Pans"),
)
SHOP = {(path[-1], path[-2]) for path in PATHS if len(path) > 1}
HEADER, *TAXA = (x.split(",") for x in (CASES / "72_level_columns.csv").read_text().splitlines())
LIFE = {(row[k + 1], row[k]) for row in TAXA for k in range(3)}


@pytest.fixture
def read(tmp_path):
    def read_text(text, **options):
        lines = text if isinstance(text, str) else "".join(",".join(row) + "\n" for row in text)
        (tmp_path / "table").write_text(lines)
        return ggn.read_graph(tmp_path / "table", **options)

    return read_text


@pytest.mark.parametrize(
    ("name", "size"), [("71_product_paths.txt", [8, 6, 2]), ("72_level_columns.csv", [14, 12, 2])]
)
def test_case_files(name, size, caplog):
    info = ggn.info(CASES / name)
    assert [info[x] for x in ("nodes", "edges", "roots")] == size and not caplog.text


@pytest.mark.parametrize("top", ["", "path\n"])
@pytest.mark.parametrize("only_leaves", [False, True])
@pytest.mark.parametrize(
    "delimiter", [" > ", ">", "/", " / ", "\\", "|", "; ", "::", " » ", " -> ", "\t"]
)
def test_path_delimiters(read, delimiter, only_leaves, top):
    paths = [PATHS[k] for k in (2, 3, 4, 6)] if only_leaves else PATHS
    graph = read(top + "".join(delimiter.join(path) + "\n" for path in paths))
    assert (len(graph), get_edge_set(graph)) == (7, SHOP)


@pytest.mark.parametrize(
    ("header", "layout"),
    [
        ("# version 1\n", "{0} - {1}"),
        ("", "{0}   : {1}"),
        ("", "{0}\t{1}"),
        ("", '{0},"{1}"'),
        ("", "{0},{1}"),
        ("id,category\n", '{0},"{1}"'),
        ("Shop\n\nFull path;Category ID\n", "{1};{0}"),
    ],
)
def test_an_id_beside_the_path(read, header, layout):
    lines = (layout.format(k, " > ".join(path)) + "\n" for k, path in enumerate(PATHS, 10))
    graph = read(header + "".join(lines))
    assert graph.names == {str(k): path[-1] for k, path in enumerate(PATHS, 10)}
    assert {(graph.names[a], graph.names[b]) for a, b in get_edge_set(graph)} == SHOP


@pytest.mark.parametrize(
    "text",
    ["A > Other\nA > x\nB > Other > y\n", "level 1,level 2,level 3\nA,Other,\nA,x\nB,Other,y"],
)
def test_name_in_two_paths_is_two_nodes(read, text, caplog):
    graph = read(text)
    assert get_edge_set(graph) == {
        ("A > Other", "A"),
        ("x", "A"),
        ("B > Other", "B"),
        ("y", "B > Other"),
    }
    assert graph.names["A > Other"] == "Other" and "several paths" in caplog.text


@pytest.mark.parametrize(
    ("text", "edges"),
    [
        ("C01\nC01.1\nC01.1.1\n", {("C01.1", "C01"), ("C01.1.1", "C01.1")}),
        ("/usr/lib\n/usr/bin/\n", {("lib", "usr"), ("bin", "usr")}),
        ("A > b\u00a0c\nA\u00a0> b c > NA\n", {("b c", "A"), ("NA", "b c")}),
        ("A > TCP/IP\nA > b\n", {("TCP/IP", "A"), ("b", "A")}),
        ("1\tA\n2\tB\n3\tA > x\n3\tB > x\n", {("3", "1"), ("3", "2")}),
        (
            "OTU\tTaxon\tConfidence\nq\tk__A; p__B; c__\t0.9\nr\tk__A; p__B\t1\ns\tk__A; p__C\t1\n",
            {("p__B", "k__A"), ("p__C", "k__A")},
        ),
        # Edges between ids that look like paths.
        ("a/b\ta\na/c\ta\n", {("a/b", "a"), ("a/c", "a")}),
        ("a/b a\na/b/c a/b\n", {("a/b", "a"), ("a/b/c", "a/b")}),
        ("x/b,x/r\nx/c,x/b\nx/c,x/r\n", {("x/b", "x/r"), ("x/c", "x/b"), ("x/c", "x/r")}),
    ],
)
def test_path_detection(read, text, edges):
    assert get_edge_set(read(text)) == edges


@pytest.mark.parametrize(
    "rows",
    [
        TAXA,
        [["Life on Earth"], *TAXA],
        [["Life on Earth"], HEADER, *TAXA],
        [row[::-1] for row in (HEADER, *TAXA)],
        [[row[k] for k in (2, 0, 3, 1)] for row in (HEADER, *TAXA)],
        [["L1", "L2", "L3", "L4"], *TAXA],
        [["Department", "Aisle", "Category", "Subcategory"], *TAXA],
        [[*HEADER, "count"], *([*row, "3"] for row in TAXA)],
        [["Animalia"], ["Animalia", "Chordata"], *TAXA],
        [HEADER, ["Plantae", "", "", ""], ["Animalia", "Chordata", "NA", "NA"], *TAXA],
        [
            HEADER,
            TAXA[0],
            ["", "", "", "Rodentia"],
            ["", "", *TAXA[2][2:]],
            ["", *TAXA[3][1:]],
            TAXA[4],
        ],
    ],
)
def test_one_column_for_each_rank(read, rows):
    graph = read(rows)
    assert (len(graph), get_edge_set(graph)) == (14, LIFE)


@pytest.mark.parametrize(
    "text",
    [
        "kingdom,phylum,class\nplant,,tree\nplant,,shrub\n",
        "category,subcategory\nplant,tree\nplant,shrub\n",
        "subclass,class\ntree,plant\nshrub,plant\n",
    ],
)
def test_two_ranks(read, text):
    assert get_edge_set(read(text)) == {("tree", "plant"), ("shrub", "plant")}


def test_ranks_with_ids_and_in_an_outline(read):
    graph = read("1,plant,,\n2,plant,tree,\n3,plant,tree,oak\n4,plant,tree,pine\n")
    assert (
        get_edge_set(graph) == {("2", "1"), ("3", "2"), ("4", "2")} and graph.names["4"] == "pine"
    )
    assert get_edge_set(read("plant\n\ttree\n\t\toak\n\t\tpine\n")) == TREES


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ([["one", "two", "three", "four"], *TAXA], "line 1 is either its header or a lineage"),
        ("patient,hpo,note\nA,HP:1,left\nA,HP:2,right\n", "line 1 is either its header"),
        ([row[::-1] for row in TAXA], "(?s)no parent is ever a child.*'level 1'"),
        ([x[::-1] for x in (["Continent", "Country", "Area", "City"], *TAXA)], "'level 1'"),
        ([HEADER, *TAXA, ["", *TAXA[0][1:]]], "line 7 is blank in column 1 .Kingdom."),
        (
            [row[1:3] for row in (*TAXA, ["", "Chordata", "Reptilia"], ["", "Chordata", "x"])],
            "no parent is ever a child",
        ),
        ("plant,tree\ntree,oak\ntree,pine\ntree,elm\n", "upside down.*--parent-first"),
        ("tree has_part leaf\nleaf has_part vein\n", "has_part leads from a parent to its child"),
        ("plant > tree\ntree > oak\n", "> leads from a parent to its child"),
    ],
)
def test_ambiguous_tables_are_rejected(read, text, cause):
    with pytest.raises(ggn.GgnError, match=cause):
        read(text)


@pytest.mark.parametrize(
    "text",
    [
        "id,parent\nplant,NULL\ntree,plant\noak,tree\npine,tree\n",
        "id,name,parent\n1,plant,\n2,tree,plant\n3,oak,tree\n4,pine,tree\n",
        "term,id,parent_id\nA,plant,\nB,tree,plant\nC,oak,tree\nD,pine,tree\n",
        "parent_category,category\ntree,oak\ntree,pine\nplant,tree\n",
        "id,parent,source\noak,tree,wiki\npine,tree,book\ntree,plant,wiki\n",
        "source,parent\noak,tree\npine,tree\ntree,plant\n",
        "Id,Source,Target,Type,Weight\n1,oak,tree,D,1\n2,pine,tree,D,2\n3,tree,plant,D,1\n",
        "id,name,is_a\noak,Oak,tree\npine,Pine,tree\ntree,Tree,plant\n",
        "id,parent,kingdom,family\noak,tree,P,F\npine,tree,P,G\ntree,plant,P,H\n",
    ],
)
def test_edge_column_detection(read, text):
    graph = read(text)
    assert (len(graph), get_edge_set(graph)) == (4, TREES)


def test_parent_ids_written_as_floats(read, caplog):
    assert get_edge_set(read("id,parent\n1,\n2,1.0\n3,2.0\n")) == {("2", "1"), ("3", "2")}
    assert not caplog.text


def test_several_parents_in_a_cell(read):
    graph = read("id\tparents\nb\ta\nc\ta\nd\tb|c\ne\tb, d\n")
    assert (len(graph), graph.parents("d"), graph.parents("e")) == (5, ["b", "c"], ["b", "d"])


@pytest.mark.parametrize("words", [("yes", "no"), ("present", "absent"), ("1", "0"), ("x", "")])
@pytest.mark.parametrize(
    "text",
    [
        "child,parent,ok\noak,tree,{0}\npine,tree,{1}\ntree,plant,{0}\n",
        "oak,tree,{0}\npine,tree,{1}\ntree,plant,{0}\n",
        "relation,child,parent,ok\n,oak,tree,{0}\nis_a,pine,tree,{1}\n,tree,plant,{0}\n",
        "path,ok\nplant > tree > oak,{0}\nplant > tree > pine,{1}\n",
        "l1,l2,l3,ok\nplant,tree,oak,{0}\nplant,tree,pine,{1}\n",
    ],
)
def test_unused_boolean_column_needs_a_filter(read, text, words):
    with pytest.raises(ggn.GgnError, match="is not used") as error:
        read(text := text.format(*words))
    column = re.search(r"--where '(\w+)=VALUE'", str(error.value))[1]
    assert get_edge_set(read(text, where={column: "*"})) == TREES
    assert get_edge_set(read(text, where={column: words[0]})) == TREES - {("pine", "tree")}


@pytest.mark.parametrize(
    "source",
    [
        sorted(TREES),
        {"oak": "tree", "pine": ["tree"], "tree": {"plant"}, "plant": None},
        {"oak": "tree", "pine": "tree", "tree": "plant", "plant": float("nan")},
        pd.DataFrame([*TREES, ("plant", None)], columns=["child", "parent"]),
        pd.DataFrame([*TREES, ("plant", pd.NA)]),
        pd.DataFrame([*TREES, ("plant", None)], columns=["id", "parent"]).set_index("id"),
        pd.DataFrame({"parent": dict(TREES)}),
        pd.Series(dict(TREES)),
        pd.DataFrame({"order": "plant", "family": "tree", "genus": ["oak", "pine", None]}),
        ["plant > tree > oak", "plant > tree > pine"],
    ],
)
def test_edges_in_memory(source):
    assert get_edge_set(ggn.read_graph(source)) == TREES and ggn.info(source)["nodes"] == 4
    assert ggn.train(source, epochs=1).ids.tolist() == ["oak", "pine", "plant", "tree"]


def test_integer_ids_beside_a_missing_parent():
    frame = pd.DataFrame({"id": [1, 2, 3], "parent": [None, 1, 2]})
    assert get_edge_set(ggn.read_graph(frame)) == {("2", "1"), ("3", "2")}


def test_in_memory_header_is_not_guessed():
    with pytest.raises(ggn.GgnError, match="header that does not say"):
        ggn.read_graph(frame := pd.DataFrame(TREES, columns=["small", "big"]))
    assert get_edge_set(ggn.read_graph(frame, child_column="small", parent_column=2)) == TREES
    assert get_edge_set(ggn.read_graph(pd.DataFrame(TAXA[::-1], columns=list("wxyz")))) == LIFE
    assert get_edge_set(ggn.read_graph(pd.DataFrame({"x": map(" > ".join, PATHS)}))) == SHOP
    assert len(ggn.read_graph([("moss", "bryophyte"), *TREES])) == 6
    assert ggn.read_graph({"a": ["b", "c", "d"]}).parents("a") == ["b", "c", "d"]


@pytest.mark.parametrize("error", ["#N/A", "#REF!", '"#N/A"'])
def test_spreadsheet_error_is_not_a_comment(read, error):
    edges = "oak,tree\npine,tree\n# a comment\ntree,plant\n"
    noted = "".join(f"{error},{line}\n" for line in edges.splitlines() if "," in line)
    assert set(get_edge_set(read(f"note,child,parent\n{noted}"))) == TREES
    with pytest.raises(ggn.GgnError, match="line 6 has no child beside the parent 'tree'"):
        read(f"child,parent\n{edges}{error},tree\n")
