"""Tables that could be misread: each is read correctly, or rejected with advice that works."""

import json
import re

import pytest
from helpers import CASES, get_edge_set

import ggn

ROUND4 = CASES / "round4"
TREES = {("oak", "tree"), ("pine", "tree"), ("tree", "plant")}
ONE_LEVEL = "no parent is ever a child"
SAME_COLUMN_HINT = "give their column to both options"


@pytest.fixture
def write_table(tmp_path):
    def write_text(text):
        (tmp_path / "table").write_text(text)
        return tmp_path / "table"

    return write_text


def get_size(source, **options):
    info = ggn.info(ggn.read_graph(source, **options))
    return info["nodes"], info["edges"], info["roots"]


def get_error(source, **options):
    with pytest.raises(ggn.GgnError) as error:
        ggn.read_graph(source, **options)
    return str(error.value)


def parse_column_options(message, occurrence=0):
    """Return the column options that `message` suggests, as keyword arguments."""
    child, parent = re.findall(r"--child-column (\d+) --parent-column (\d+)", message)[occurrence]
    return {"child_column": child, "parent_column": parent}


@pytest.mark.parametrize("name", ["100_closure_weight.csv", "100b_concept_ancestor.tsv"])
def test_transitive_closure_is_reduced(name, caplog):
    info = ggn.info(ROUND4 / name)
    assert (info["nodes"], info["edges"], info["roots"], info["diameter"]) == (13, 12, 1, 3)
    assert "is a transitive closure" in caplog.text


def test_incomplete_closure_is_reduced_and_keeps_its_relation(write_table):
    pairs = [(child, parent) for child in range(8) for parent in range(child)]
    pairs.remove((7, 0))
    graph = ggn.read_graph(write_table("".join(f"n{a} part_of n{b}\n" for a, b in pairs)))
    assert graph.edges() == [(f"n{k + 1}", "part_of", f"n{k}") for k in range(7)]


@pytest.mark.parametrize("text", ["b,a\nc,b\nc,a\n", "b,a\nc,b\nc,a\nd,c\nd,b\ne,d\ne,c\n"])
def test_a_few_redundant_edges_are_kept(write_table, text):
    assert get_size(write_table(text))[1] == text.count("\n")


def test_rf2_keeps_active_is_a_rows(write_table):
    path = ROUND4 / "101b_rf2_trimmed.csv"
    assert get_size(path) == (13, 12, 1)
    rows = [line.split(",") for line in path.read_text().splitlines()[1:]]
    text = "id\teffectiveTime\tactive\tsourceId\tdestinationId\trelationshipGroup\ttypeId\n"
    for k, (child, parent, relation, active) in enumerate(rows):
        text += f"{k}\t2020013{k % 2}\t{active}\t{child}\t{parent}\t{k % 3}\t{relation}\n"
    assert ggn.read_graph(write_table(text)).checksum == ggn.read_graph(path).checksum
    text += "0\t20210131\t0\t77000000\t77001009\t0\t116680003\n"
    assert "give a snapshot file" in get_error(write_table(text))


def test_numeric_relation_column():
    assert "--where '3=VALUE'" in get_error(path := ROUND4 / "102_train2id.txt")
    assert get_size(path, relations="0") == get_size(path, where={3: 0}) == (13, 12, 1)


@pytest.mark.parametrize(
    ("name", "column", "size", "term", "ancestors"),
    [
        ("104_atc_codes.csv", 1, (12, 11, 1), "Mint teas", ["X01A", "X01", "X"]),
        ("104_atc_codes.csv", "atc_code", (12, 11, 1), "X01AA", ["X01A", "X01", "X"]),
        ("104c_icd_no_header.csv", 1, (8, 6, 2), "Root rot, wet, late", ["Q910", "Q91"]),
        ("105_mtrees.bin", 2, (9, 7, 2), "Mugs", ["J90.300", "J90"]),
    ],
)
def test_code_tables(name, column, size, term, ancestors):
    message = get_error(ROUND4 / name)
    assert ONE_LEVEL in message and SAME_COLUMN_HINT in message
    options = {"child_column": column, "parent_column": column}
    assert get_size(ROUND4 / name, **options) == size
    assert ggn.read_graph(ROUND4 / name, **options).ancestors(term) == ancestors


@pytest.mark.parametrize(
    ("codes", "ancestors"),
    [
        ("1 1.1 10 1.10", ["1"]),
        ("E11 E11.6 E11.65", ["E11.6", "E11"]),
        ("11 111 11111", ["111", "11"]),
    ],
)
def test_code_prefixes(write_table, codes, ancestors):
    path = write_table("Code,Title\n" + "".join(f"{x},about {x}\n" for x in codes.split()))
    graph = ggn.read_graph(path, child_column="code", parent_column="code")
    assert graph.ancestors(codes.split()[-1]) == ancestors


@pytest.mark.parametrize("leaf_rows", ["", "7\n8\n14\n"])
def test_adjacency_list(write_table, leaf_rows):
    path = write_table((ROUND4 / "108b_binary.adjlist").read_text() + leaf_rows)
    assert "repeat an option for several" in get_error(path)
    assert get_size(path, parent_column=1, child_column=[2, 3]) == (15, 14, 1)


def test_several_parent_columns(write_table):
    path = write_table("id,parent,also\nb,a,\nc,a,\nd,b,c\ne,d,\n")
    assert "3 (also) is not used" in get_error(path)
    assert ggn.read_graph(path, parent_column=["parent", "also"]).parents("d") == ["b", "c"]


def test_numbered_child_columns(write_table):
    assert get_size(write_table("parent,child1,child2\na,b,c\nb,d,e\n")) == (5, 4, 1)


def test_arrows_between_chained_nodes_are_not_paths(write_table):
    path = write_table("plant --> tree\ntree --> oak\ntree --> pine\n")
    assert "upside down" in get_error(path)
    assert get_edge_set(ggn.read_graph(path, parent_first=True)) == TREES


def test_signed_weights_need_a_filter(write_table):
    path = write_table("child,parent,weight\nb,a,1\nc,a,-1\nd,b,1\n")
    assert "--where 'weight=VALUE'" in get_error(path)
    assert get_size(path, where={"weight": 1}) == (3, 2, 1)


def test_minus_one_is_no_parent(write_table):
    assert get_size(write_table("id,parent\n0,-1\n1,0\n2,-1\n3,2\n")) == (4, 2, 2)


def test_command_line_options(cli):
    result = cli("info", ROUND4 / "102_train2id.txt", "--where", "3=0", "--where", "3=1", "--json")
    assert json.loads(result.stdout)["edges"] == 14
    options = "--parent-column", 1, "--child-column", 2, "--child-column", 3, "--json"
    assert json.loads(cli("info", ROUND4 / "108b_binary.adjlist", *options).stdout)["edges"] == 14
    options = "--child-column", 1, "--parent-column", 1
    assert "\nX01AA\t" in cli("search", ROUND4 / "104_atc_codes.csv", "mint", *options).stdout


def test_parents_given_by_label(write_table):
    assert get_size(path := ROUND4 / "110_robot_export.csv") == (13, 13, 1)
    assert ggn.read_graph(path).parents("mallet") == ["TOY:0000002", "TOY:0000004"]
    assert get_size(write_table("ID,LABEL,SubClass Of\nX:1,a b,\nX:2,c,'a b'\n")) == (2, 1, 1)
    assert "'cup' is the name of 2" in get_error(write_table(f"{path.read_text()}TOY:9,cup,tool\n"))


def test_parent_first_triples():
    message = get_error(path := ROUND4 / "138_parent_first_triples.tsv")
    assert "upside down" in message and "--parent-first" in message
    assert "upside down" in get_error(path, relations="is_a")
    for options in ({"parent_first": True}, parse_column_options(message)):
        assert ggn.read_graph(path, **options).ancestors("poodle") == ["dog", "animal"]
    assert get_size(path, **parse_column_options(message, 1)) == (8, 7, 5)


def test_header_does_not_excuse_an_upside_down_table(write_table):
    path = write_table("child,parent\nplant,tree\ntree,oak\ntree,pine\n")
    assert get_edge_set(ggn.read_graph(path, **parse_column_options(get_error(path)))) == TREES


@pytest.mark.parametrize("header", ["", "child,parent\n", "source,target\n"])
def test_one_level_hierarchy(write_table, header):
    path = write_table(f"{header}oak,tree\npine,tree\nrose,shrub\n")
    message = get_error(path)
    assert ONE_LEVEL in message
    assert get_size(path, **parse_column_options(message)) == (5, 3, 2)


def test_star_needs_no_options(write_table):
    assert get_size(write_table("oak,tree\npine,tree\n")) == (3, 2, 1)


@pytest.mark.parametrize("header", ["small,big", "V1,V2"])
@pytest.mark.parametrize("suffix", ["", "1"])
def test_unknown_header(write_table, header, suffix):
    edges = {(child + suffix, parent + suffix) for child, parent in TREES}
    path = write_table("".join(f"{a},{b}\n" for a, b in [header.split(","), *sorted(edges)]))
    assert "by name if the table has a header" in get_error(path)
    child, parent = header.split(",")
    assert get_edge_set(ggn.read_graph(path, child_column=child, parent_column=parent)) == edges


def test_isolated_first_edge(write_table):
    path = write_table("rose,shrub\noak,tree\npine,tree\ntree,plant\n")
    assert "either a header or an edge" in get_error(path)
    assert get_size(path, child_column=1, parent_column=2) == (6, 4, 2)


@pytest.mark.parametrize("spelling", ["TREE", "tree.", "\uff54ree"])
def test_misspelled_parent(write_table, spelling):
    path = write_table(f"child,parent\noak,{spelling}\npine,tree\ntree,plant\n")
    message = get_error(path)
    assert f"'{spelling}' is spelled almost like a child" in message
    assert get_size(path, **parse_column_options(message)) == (5, 3, 2)


def test_parent_without_a_row(write_table):
    path = write_table("id,parent\n1,\n2,1\n3,#REF!\n")
    assert "these parents have no row: #REF!" in (message := get_error(path))
    assert get_size(path, **parse_column_options(message)) == (4, 2, 2)


@pytest.mark.parametrize("column", ["status", "kind", "edge class"])
def test_category_column_needs_a_filter(write_table, column):
    rows = "oak,tree,A\npine,tree,a\ntree,plant,B\noak,pine,C\npine,plant,C\n"
    path = write_table(f"child,parent,{column}\n{rows}")
    for options in ({}, {"child_column": "child", "parent_column": "parent"}):
        assert f"--where '{column}=VALUE'" in get_error(path, **options)
    assert get_edge_set(ggn.read_graph(path, where={column: ["a", "b"]})) == TREES
    assert "has 'A', 'B', 'C', 'a'" in get_error(path, where={column: "d"})
    assert "has no column 'x'" in get_error(path, where={"x": "a"})


def test_filter_on_an_empty_cell_and_on_a_rank(write_table):
    path = write_table("id,parent,retired\noak,tree,\nelm,tree,2020\npine,tree,\ntree,plant,\n")
    assert "3 (retired) is not used" in get_error(path)
    assert get_edge_set(ggn.read_graph(path, where={"retired": ""})) == TREES
    path = write_table("kingdom,phylum,class\nplant,tree,oak\nplant,tree,pine\nanimal,bird,owl\n")
    assert get_edge_set(ggn.read_graph(path, where={"kingdom": "plant"})) == TREES


def test_unknown_relations_under_a_header_need_a_selection(write_table):
    path = write_table("child,parent,relation\nb,a,is_a\nc,b,is_a\nc,d,disjoint_from\n")
    assert "--relations" in get_error(path)
    assert get_size(path, relations="is_a") == (3, 2, 1)


def test_table_options_are_rejected_for_an_ontology():
    assert "--where does not apply" in get_error(CASES / "00_base.obo", where={"a": 1})
