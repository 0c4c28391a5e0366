import gzip

import numpy as np
import obonet
import pytest
from helpers import CASES, get_edge_set, make_random_dag, to_go_id
from scipy import sparse

import ggn
from ggn.ontology.readers.obo import read_obo

TREES = {("oak", "tree"), ("pine", "tree"), ("tree", "plant")}


def to_go_edges(*pairs):
    return {(to_go_id(pair // 10), to_go_id(pair % 10)) for pair in pairs}


@pytest.mark.parametrize(
    ("name", "options", "nodes", "edges", "warning"),
    [
        *(
            (name, {}, 3, to_go_edges(21, 32), "")
            for name in (
                *("00_base.obo", "01_obsolete.obo", "02_alt_id.obo"),
                *("04a_comment_lines.obo", "04b_comment_after_id.obo", "05a_bad_xref.obo"),
                *("10a_utf8.obo", "10b_bom_crlf.obo", "11_gzip.obo.gz"),
            )
        ),
        ("03_qualifiers.obo", {"relations": "is_a,part_of"}, 3, to_go_edges(21, 32, 31), ""),
        ("03_qualifiers.obo", {}, 3, to_go_edges(21, 32), "leaves out 1 edge"),
        ("06a_has_part_cycle.obo", {}, 3, to_go_edges(21, 31), "leaves out 1 edge"),
        ("06a_has_part_cycle.obo", {"relations": "IS_A, part_of"}, 3, to_go_edges(21, 31, 32), ""),
        ("07_cross_namespace.obo", {"namespace": "biological_process"}, 2, to_go_edges(21), ""),
        ("07_cross_namespace.obo", {"namespace": "MF"}, 2, to_go_edges(43), ""),
        ("07_cross_namespace.obo", {"relations": "is_a,part_of"}, 4, to_go_edges(21, 43), "1 edge"),
        ("08_dangling_parent.obo", {}, 3, to_go_edges(21, 32), "EXT:0000042"),
        ("13_other_ontology.obo", {"namespace": "garden"}, 2, {("PLANT:2", "PLANT:1")}, ""),
        ("19a_header_weight.csv", {}, 4, TREES, "weights"),
        ("19b_no_header.tsv", {}, 4, TREES, ""),
        ("21_isolated.obo", {}, 4, to_go_edges(21, 32), ""),
        ("22_loop_duplicate.tsv", {}, 3, TREES - {("pine", "tree")}, "1 duplicate edge"),
        ("22_loop_duplicate.tsv", {}, 3, TREES - {("pine", "tree")}, "1 self-loop"),
    ],
)
def test_case_files(caplog, name, options, nodes, edges, warning):
    graph = ggn.read_graph(CASES / name, **options)
    assert (len(graph), get_edge_set(graph)) == (nodes, edges)
    assert warning in caplog.text if warning else not caplog.text


def test_ids_are_strings():
    graph = ggn.read_graph(CASES / "18_odd_ids.tsv")
    assert graph.ids.tolist() == ["007", "1e3", "7", "NA", "nan", "null", "root"]


def test_names_release_and_retired_ids():
    ontology = read_obo(CASES / "10b_bom_crlf.obo")
    assert ontology.terms[to_go_id(2)].name == "crème brûlée at 180 °C, ρ-test"
    assert read_obo(CASES / "04a_comment_lines.obo").release == "toy/2030-01-01"
    assert read_obo(CASES / "01_obsolete.obo").resolve_aliases() == {
        to_go_id(4): to_go_id(2),
        to_go_id(5): to_go_id(2),
    }
    assert read_obo(CASES / "02_alt_id.obo").resolve_aliases() == {
        to_go_id(8): to_go_id(2),
        to_go_id(9): to_go_id(2),
    }


def test_obo_equals_obonet(data):
    expected = obonet.read_obo(data / "obo/so.obo")
    graph = ggn.read_graph(data / "obo/so.obo", relations="is_a,part_of")
    edges = [
        (a, relation, b) for a, b, relation in expected.edges if relation in ("is_a", "part_of")
    ]
    assert graph.edges() == sorted(edges) and graph.names == dict(expected.nodes(data="name"))


def test_stanzas_with_one_id_are_one_term(tmp_path):
    text = "[Term]\nid: B\nname: old\nis_a: A\n[Term]\nid: A\n[Term]\nid: C\n"
    (tmp_path / "a.obo").write_text(text + "[Term]\nid: B\nname: new\nis_a: C\n")
    graph = ggn.read_graph(tmp_path / "a.obo")
    assert (graph.names["B"], graph.parents("B")) == ("new", ["A", "C"])


def test_obo_without_blank_lines_or_names(tmp_path):
    path = tmp_path / "terms.txt"
    path.write_text("[Term]\nid: B\n\nis_a: A!top\n[Term]\nID: A\n[Typedef]\nid: r\nis_a: s\n")
    assert get_edge_set(ggn.read_graph(path)) == {("B", "A")}


@pytest.mark.parametrize(
    "text",
    [
        "oak;tree\npine;tree\ntree;plant",
        "oak   tree\n pine\ttree \ntree plant\n",
        '\ufeff"Child","Parent"\r\n"oak", "tree"\r\n\r\n,\r\npine,tree\r\ntree,plant\r\n',
        "My trees, exported today\n\nchild_id\tparent_id\noak\ttree\npine\ttree\ntree\tplant\n",
        "Trees;;\n;;\noak;tree;0,5\npine;tree;1,5\ntree;plant;2\n",
        "parent,child\ntree,oak\ntree,pine\nplant,tree\n",
        ",child,parent\n0,oak,tree\n1,pine,tree\n2,tree,plant\n",
        "sep=;\n# a comment\nsource;target\noak;tree\npine;tree\nsource;target\ntree;plant\n",
        "id,parent\nplant,\noak,tree\npine,tree\ntree,plant\n",
        "oak,,tree\npine,,tree\ntree,,plant\n",
        ",oak,tree\n,pine,tree\n,tree,plant\n",
        "child relation parent\noak is_a tree\npine is_a tree\ntree is_a plant\n",
        "#parent\tchild\ntree\toak\ntree\tpine\nplant\ttree\n",
        "# child parent\noak tree\npine tree\ntree plant\n",
        "oak\ttree\rpine\ttree\rtree\tplant\r",
    ],
)
def test_edge_list_dialects(tmp_path, text):
    (tmp_path / "edges.CSV.GZ").write_bytes(gzip.compress(text.encode()))
    graph = ggn.read_graph(tmp_path / "edges.CSV.GZ")
    assert (len(graph), get_edge_set(graph)) == (4, TREES)


@pytest.mark.parametrize("header", ["", "source,target\n", "parent,child\n"])
def test_parent_first(tmp_path, header):
    (tmp_path / "edges").write_text(header + "tree,oak\ntree,pine\nplant,tree\n")
    assert get_edge_set(ggn.read_graph(tmp_path / "edges", parent_first=True)) == TREES


def test_nodes_named_like_a_header(tmp_path):
    (tmp_path / "edges").write_text("child\tparent\nparent\tred oak, tall\n")
    assert get_edge_set(ggn.read_graph(tmp_path / "edges")) == {
        ("child", "parent"),
        ("parent", "red oak, tall"),
    }


def test_likely_typos_are_reported(tmp_path, caplog):
    (tmp_path / "edges").write_text(
        "child,parent\noak,tree\nOak,tree\ntree,plant\nfern,\nTotal,3\n"
    )
    assert len(ggn.read_graph(tmp_path / "edges")) == 5
    assert "Oak and oak" in caplog.text and "no edge touches fern" in caplog.text
    assert "line 6 (Total) was skipped" in caplog.text


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.tsv", b"", "holds no edges"),
        ("a.tsv", b"child\tparent\n", "holds no edges"),
        ("a.tsv", b"a\tb\nc\nb\td\n", "line 2 needs a child and a parent"),
        ("a.txt", b"red oak tree\npine tree\n", "different numbers of words"),
        ("a.txt", b"oak is_a\npine is_a\n", "column of parents holds relations"),
        ("a.tsv", "дуб\tдерево\nЃ\tђ\n".encode("cp1251"), "save it as UTF-8"),
        ("a.csv", b'"red\noak,tree\npine,tree\n', "line 1 has an unclosed quote"),
        ("a.tsv", b"a" * 300 + b"\tb\n", "longer than 255"),
        ("a.tsv.gz", gzip.compress(b"a\tb\n" * 99, mtime=0)[:-9], "(truncated|cut short)"),
        ("a.obo", b"", "holds no terms"),
        ("a.obo", b"[Term]\nname: x\n", "line 1: a .Term. needs exactly one id"),
        ("a.obo", b"[Term]\nid: A\nrelationship: part_of\n", "line 3"),
        ("a.owl", b"<?xml", "not read"),
        ("a.txt", b"<!DOCTYPE html>\n<p>a b", "web page"),
        ("a.npz", b"a\tb\n", "not an .npz"),
    ],
)
def test_error_names_the_file_and_the_cause(tmp_path, name, content, cause):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(ggn.GgnError, match=f"{name}: .*{cause}"):
        ggn.read_graph(tmp_path / name)


@pytest.mark.parametrize(
    ("source", "options", "cause"),
    [
        ("go:xx", {}, "go:bp, go:cc and go:mf"),
        ("go:cc", {"relations": "eats"}, "no term has the relation eats"),
        ("missing.obo", {}, "No such file"),
        (CASES / "00_base.obo", {"namespace": "x"}, "its namespaces: biological_process"),
        (CASES / "00_base.obo", {"relations": "is"}, "no term has the relation is;"),
        (
            CASES / "06a_has_part_cycle.obo",
            {"relations": "part_of,has_part"},
            f"{to_go_id(2)} -> {to_go_id(3)}",
        ),
    ],
)
def test_bad_options(source, options, cause):
    with pytest.raises(ggn.GgnError, match=cause):
        ggn.read_graph(source, **options)


@pytest.mark.parametrize("form", ["csr", "csc", "coo"])
def test_a_matrix_keeps_its_row_order(tmp_path, form):
    graph = make_random_dag(25, 0)
    sparse.save_npz(tmp_path / "s.npz", graph.path_lengths.asformat(form))
    read = ggn.read_graph(tmp_path / "s.npz")
    assert read.ids.tolist() == [str(k) for k in range(25)]
    assert (read.adjacency != graph.adjacency).nnz == 0


@pytest.mark.parametrize(
    ("matrix", "cause"), [(np.ones((2, 3)), "must be square"), (np.eye(2) / 2, "no entry equals 1")]
)
def test_bad_matrices(tmp_path, matrix, cause):
    sparse.save_npz(tmp_path / "s.npz", sparse.csr_array(matrix))
    with pytest.raises(ggn.GgnError, match=cause):
        ggn.read_graph(tmp_path / "s.npz")
