"""NCBI's taxonomy, triples, RDF, Newick, and ontologies by name."""

import gzip
import json
import os

import pytest
from download_server import serve_downloads
from helpers import CASES, get_edge_set, to_go_id

import ggn
from ggn.ontology import load as graphs

TREES = {("oak", "tree"), ("pine", "tree"), ("tree", "plant")}
OBO = "http://purl.obolibrary.org/obo/"
OWL = f"""<?xml version="1.0"?>
<rdf:RDF xmlns:owl="http://www.w3.org/2002/07/owl#" xmlns:obo="{OBO}"
  xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#"
  xmlns:rdfs="http://www.w3.org/2000/01/rdf-schema#">
<owl:Class rdf:about="{OBO}X_1"><rdfs:label xml:lang="de">oben</rdfs:label>
  <rdfs:label>top</rdfs:label>
  <rdfs:subClassOf rdf:resource="http://www.w3.org/2002/07/owl#Thing"/></owl:Class>
<owl:Class rdf:about="{OBO}X_2"><rdfs:subClassOf rdf:resource="{OBO}X_1"/></owl:Class>
<owl:Class rdf:about="{OBO}X_3"><rdfs:subClassOf><owl:Restriction>
  <owl:onProperty rdf:resource="{OBO}BFO_0000050"/><owl:someValuesFrom rdf:resource="{OBO}X_2"/>
  </owl:Restriction></rdfs:subClassOf></owl:Class>
<owl:Class rdf:about="{OBO}X_4"><owl:deprecated>true</owl:deprecated>
  <obo:IAO_0100001>X:2</obo:IAO_0100001></owl:Class>
<owl:Class><owl:intersectionOf rdf:parseType="Collection"><rdf:Description rdf:about="{OBO}X_2"/>
  </owl:intersectionOf><rdfs:subClassOf rdf:resource="{OBO}X_3"/></owl:Class>
</rdf:RDF>"""


def read_text(tmp_path, name, text, **options):
    (tmp_path / name).write_text(text)
    return ggn.read_graph(tmp_path / name, **options)


def test_ncbi_taxonomy(tmp_path, caplog):
    graph = ggn.read_graph(CASES / "33_nodes.dmp")
    assert get_edge_set(graph) == {("20", "1"), ("300", "20"), ("4000", "300"), ("4001", "300")}
    assert len(graph) == 5 and not caplog.text
    names = "300\t|\toaks\t|\t\t|\tcommon name\t|\n300\t|\tQuercus\t|\t\t|\tscientific name\t|\n"
    (tmp_path / "names.dmp.gz").write_bytes(gzip.compress(names.encode()))
    (tmp_path / "merged.dmp").write_text("7\t|\t300\t|\n")
    named = read_text(tmp_path, "taxa.txt", (CASES / "33_nodes.dmp").read_text())
    assert ggn.search(named, "7")[["id", "name"]].to_numpy().tolist() == [["300", "Quercus"]]
    with pytest.raises(ggn.GgnError, match=r"give nodes\.dmp"):
        ggn.read_graph(tmp_path / "names.dmp.gz")


@pytest.mark.parametrize(
    ("header", "layout"),
    [
        ("", "{0}\t{1}\t{2}"),
        ("", "{0} {1} {2}"),
        ("subject,predicate,object\n", "{0},{1},{2}"),
        ("head;tail;relation\n", "{0};{2};{1}"),
        ("", "{0}\t{2}\t{1}"),
    ],
)
def test_triples(tmp_path, header, layout):
    triples = [line.split() for line in (CASES / "34_triples.tsv").read_text().splitlines()]
    text = header + "".join(layout.format(*triple) + "\n" for triple in triples)
    assert get_edge_set(read_text(tmp_path, "a.txt", text)) == TREES
    text += layout.format("oak", "_has_part", "acorn")
    with pytest.raises(ggn.GgnError, match=r"_has_part, _hypernym\..*--relations"):
        read_text(tmp_path, "a.txt", text)
    graph = read_text(tmp_path, "a.txt", text, relations="Hypernym")
    assert (len(graph), get_edge_set(graph)) == (4, TREES)


def test_triples_with_an_unknown_predicate(tmp_path):
    assert (
        get_edge_set(read_text(tmp_path, "a", "oak,up,tree\npine,up,tree\ntree,up,plant")) == TREES
    )


def test_edge_list_keeps_all_hierarchical_relations(tmp_path):
    text = "child,parent,relation\noak,tree,is_a\npine,tree,is_a\ntree,plant,part_of\n"
    assert get_edge_set(read_text(tmp_path, "a", text)) == TREES
    assert len(read_text(tmp_path, "a", text, relations="is_a")) == 3


def test_newick(tmp_path):
    graph = ggn.read_graph(CASES / "round4/107_tree.nwk")
    assert (len(graph), graph.adjacency.nnz) == (13, 12)
    assert graph.ancestors("saw") == ["blade", "tool", "object"]
    text = "[&R] (('red oak, tall':0.1,pine:2e-3)95/100:1,\n (rose,'it''s')[x]:0.5);\n"
    graph = read_text(tmp_path, "a.txt", text)
    assert graph.children("node3") == ["pine", "red oak, tall"]
    assert graph.ancestors("it's") == ["node6", "node7"]


def test_n_triples(tmp_path):
    text = "".join(f"<urn:{a}> <http://x.org/v#broader> <urn:{b}> .\n" for a, b in TREES)
    text += '# a comment\n<urn:oak> <http://www.w3.org/2000/01/rdf-schema#label> "the oak"@en .\n'
    graph = read_text(tmp_path, "a.txt", text)
    assert get_edge_set(graph) == {(f"urn:{a}", f"urn:{b}") for a, b in TREES}
    assert ggn.search(graph, "the oak")["id"][0] == "urn:oak"
    text += "<urn:oak> <http://x.org/v#eatenBy> <urn:deer> .\n"
    with pytest.raises(ggn.GgnError, match="broader, eatenBy"):
        read_text(tmp_path, "a.nt", text)
    assert (
        read_text(tmp_path, "a.nt", text, relations="http://x.org/v#broader").checksum
        == graph.checksum
    )


def test_owl(tmp_path, caplog):
    graph = read_text(tmp_path, "a.owl", OWL)
    assert (len(graph), get_edge_set(graph)) == (3, {("X:2", "X:1")})
    assert graph.labels.names[0] == "top" and graph.labels.get_aliases() == {"X:4": "X:2"}
    assert "left out 1 edge, true only" in caplog.text and "--relations is_a,part_of" in caplog.text
    assert ("X:3", "X:2") in get_edge_set(
        read_text(tmp_path, "a.txt", OWL, relations="is_a,part_of")
    )


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.json", "[1", "not valid JSON"),
        ("a.json", json.dumps({"graphs": [{"nodes": [{}]}]}), "not OBO Graphs"),
        ("a.json", "{}", "holds no terms"),
        ("a.owl", OWL[:900], "not valid RDF/XML"),
        ("a.owl", "Prefix(:=<urn:x>)\nOntology()", "functional syntax"),
        ("a.owl", "a b", "not RDF/XML"),
        ("a.nwk", "((a,b)c;", "unbalanced"),
        ("a.nwk", "(a,b)c;\n(b,a)c;", "repeats the labels a, b, c"),
        ("a.nt", "<urn:a> <urn:b>\n", "not valid N-Triples"),
        ("a.ttl", "@prefix : <urn:> .\n:a :b", "not valid Turtle"),
    ],
)
def test_bad_files(tmp_path, name, text, cause):
    with pytest.raises(ggn.GgnError, match=f"{name}: .*{cause}"):
        read_text(tmp_path, name, text)


def test_conditional_axioms_and_escapes(tmp_path, caplog):
    graph = ggn.read_graph(CASES / "35_conditional.obo")
    assert (len(graph), graph.adjacency.nnz) == (4, 3) and "left out 1 edge" in caplog.text
    text = '[Term]\nid: A\\:1\nname: 5\\\' \\{end\\}\\Wof \\! a {b} 100% {source="x"} ! remark\n'
    graph = read_text(tmp_path, "a.obo", text)
    assert (graph.ids[0], graph.labels.names[0]) == ("A:1", "5' {end} of ! a {b} 100%")


def test_omitted_relations_are_reported(caplog):
    assert ggn.read_graph(CASES / "03_qualifiers.obo").adjacency.nnz == 2
    assert "leaves out 1 edge; `--relations is_a,part_of` keeps them" in caplog.text
    assert (
        graphs.load_graph(CASES / "03_qualifiers.obo", graphs.GraphPurpose.CURATE).adjacency.nnz
        == 3
    )


def test_bundled_release_selection():
    assert ggn.read_graph("GO:cc@2026-01-23").release.endswith("2026-01-23")
    old, new = "GO:0005739", "GO:0160110"
    assert graphs.select_bundled_release([old], namespace="cc") == "go@2020-10-09"
    assert graphs.select_bundled_release([old, new], namespace="cc") == "go@2026-01-23"
    assert graphs.select_bundled_release([old, "GO:1"], namespace="cc") == "go@2020-10-09"


def test_cached_graph_repeats_result_and_warnings(monkeypatch, caplog, cache):
    monkeypatch.setattr(graphs, "_MIN_CACHED_BYTES", 0)
    first, second = (graphs.load_graph(CASES / "35_conditional.obo") for _ in range(2))
    assert ggn.info(first) == ggn.info(second) and caplog.text.count("left out 1 edge") == 2
    assert second.labels.names[0] == "cooking" and len(list(cache.rglob("*.val"))) == 1
    with pytest.raises(ggn.GgnError, match="max_pairs"):
        graphs.load_graph(CASES / "35_conditional.obo", max_pairs=0)


def test_downloads(monkeypatch, cache, caplog):
    with serve_downloads((CASES / "03_qualifiers.obo").read_bytes()) as server:
        monkeypatch.setenv("GGN_OBO_MIRROR", f"{server.url}/ok")
        for name in ("go@latest", "go:bp@latest", "obo:go"):
            assert (to_go_id(3), to_go_id(1)) in get_edge_set(ggn.read_graph(name))
        assert server.asked["ok"] == 1 and "is the release toy/2030-01-01" in caplog.text
        (copy,) = (cache / "ontologies").iterdir()
        os.utime(copy, (0, 0))
        server.body = b'{"error": "moved"}'
        assert len(ggn.read_graph("go@latest")) == 3 and "over 30 days old" in caplog.text
        with pytest.raises(ggn.GgnError, match=r"(?s)obo:hp: .*hp\.obo: .*not in .obo format"):
            ggn.read_graph("obo:hp")
        monkeypatch.setenv("GGN_OBO_MIRROR", f"{server.url}/404")
        with pytest.raises(ggn.GgnError, match="HTTP 404"):
            ggn.read_graph("go@2024-01-17")
        assert list((cache / "ontologies").iterdir()) == [copy]
    with pytest.raises(ggn.GgnError, match="short name"):
        ggn.read_graph("obo:../x")
