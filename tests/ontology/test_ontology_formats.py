"""Relations, synonyms and definitions, and the same graph from every form of a source."""

import gzip
import io
import json
import os
import sys

import networkx as nx
import obonet
import pandas as pd
import pytest
import rdflib
from helpers import CASES, get_edge_set

import ggn
from ggn.core.io.writer import write_rows
from ggn.ontology import load
from ggn.ontology.load import GraphPurpose, load_graph
from ggn.ontology.network import to_attributed_graph

PURL = "http://purl.obolibrary.org/obo/"
PREFIXES = f"""@prefix : <{PURL}> . @prefix owl: <{rdflib.OWL}> . @prefix rdfs: <{rdflib.RDFS}> .
@prefix o: <http://www.geneontology.org/formats/oboInOwl#> . @prefix skos: <{rdflib.SKOS}> .
"""
OBO = """format-version: 1.4

[Term]
id: X:1
name: top
def: "The \\"top\\" ! of\\nall." [a:b]
synonym: "summit" EXACT []
synonym: "apex" EXACT []
synonym: "hill" BROAD []

[Term]
id: X:2
is_a: X:1

[Term]
id: X:3
is_a: X:1
relationship: regulates X:2

[Term]
id: X:4
is_a: X:1
relationship: part_of X:2
"""
DEFINED = """
[Term]
id: X:5
intersection_of: X:3
intersection_of: BFO:0000050 X:2 ! a comment

[Term]
id: X:6
is_a: X:5
intersection_of: X:1
intersection_of: part_of X:2
"""
PART = "[ a owl:Restriction ; owl:onProperty :BFO_0000050 ; owl:someValuesFrom :X_2 ]"
TURTLE = f"""{PREFIXES}
:X_1 a owl:Class ; rdfs:label "top" ; :IAO_0000115 "The \\"top\\" ! of\\nall." ;
  o:hasExactSynonym "summit", "apex" ; o:hasBroadSynonym "hill" .
:X_2 rdfs:subClassOf :X_1 .
:X_3 rdfs:subClassOf :X_1, [ owl:onProperty :RO_0002211 ; owl:someValuesFrom :X_2 ] .
:X_4 rdfs:subClassOf :X_1, {PART} .
:X_5 owl:equivalentClass [ owl:intersectionOf ( :X_3 [ owl:intersectionOf ( {PART} ) ] ) ] .
:X_6 rdfs:subClassOf :X_5 ; owl:intersectionOf ( :X_1 {PART} ) .
"""
ASSERTED = [
    *(("X:2", "is_a", "X:1"), ("X:3", "is_a", "X:1"), ("X:3", "regulates", "X:2")),
    *(("X:4", "is_a", "X:1"), ("X:4", "part_of", "X:2")),
]
LINKS = [*ASSERTED, ("X:5", "is_a", "X:3"), ("X:5", "part_of", "X:2"), ("X:6", "is_a", "X:5")]


def to_iri(key):
    return PURL + {"part_of": "BFO_0000050", "regulates": "RO_0002211"}.get(
        key, key.replace(":", "_")
    )


def to_json():
    scopes = ("Exact", "summit"), ("Exact", "apex"), ("Broad", "hill")
    nodes = [{"id": to_iri(f"X:{k}"), "type": "CLASS"} for k in range(1, 7)]
    nodes[0]["lbl"] = "top"
    nodes[0]["meta"] = {
        "definition": {"val": 'The "top" ! of\nall.'},
        "synonyms": [{"pred": f"has{scope}Synonym", "val": text} for scope, text in scopes],
    }
    edges = [
        {
            "sub": to_iri(a),
            "pred": relation if relation == "is_a" else to_iri(relation),
            "obj": to_iri(b),
        }
        for a, relation, b in (*ASSERTED, LINKS[-1])
    ]
    part = [{"propertyId": to_iri("part_of"), "fillerId": to_iri("X:2")}, None]
    axioms = [
        {"definedClassId": to_iri(key), "genusIds": [to_iri(genus)], "restrictions": part}
        for key, genus in (("X:5", "X:3"), ("X:6", "X:1"))
    ]
    graph = {"nodes": nodes, "edges": edges, "logicalDefinitionAxioms": axioms}
    return json.dumps({"graphs": [graph]}, indent=1)


def to_rdf(syntax):
    return rdflib.Graph().parse(data=TURTLE, format="turtle").serialize(format=syntax)


FORMS = {
    **{"a.obo": OBO + DEFINED, "a.json": to_json(), "a.ttl": TURTLE},
    **{"a.owl": to_rdf("xml"), "a.nt": to_rdf("nt")},
}


def write_file(tmp_path, name, text):
    (tmp_path / name).write_text(text)
    return tmp_path / name


def filter_links(links, *relations):
    return [link for link in links if link[1] in relations]


def assert_has_texts(graph):
    assert graph.synonyms == {"X:1": ["apex", "summit", "hill"]}
    assert graph.definitions == {"X:1": 'The "top" ! of all.'}
    assert "X:2" in graph.children("summit")
    with pytest.raises(KeyError):
        graph.children("hill")


@pytest.mark.parametrize("name", FORMS)
def test_every_format_gives_the_same_graph_with_and_without_the_cache(
    tmp_path, monkeypatch, cache, name
):
    monkeypatch.setattr(load, "_MIN_CACHED_BYTES", 0)
    path = write_file(tmp_path, name, FORMS[name])
    for _ in range(2):
        graph = ggn.read_graph(path)
        assert_has_texts(graph)
        assert graph.edges() == filter_links(LINKS, "is_a")
        assert graph.relation_ids["part_of"] == ("part_of" if name == "a.obo" else "BFO:0000050")
        assert graph.select_relations(["is_a", "part_of", "regulates"]).edges() == LINKS
    assert len(list(cache.rglob("*.val"))) == 1


def test_obonet_graph_keeps_synonyms_and_definitions():
    assert_has_texts(ggn.read_graph(obonet.read_obo(io.StringIO(OBO.replace("!", "\\!")))))


@pytest.mark.parametrize("kind", ["obo", "obonet", "relation", "type", "bare"])
def test_annotations_use_is_a_and_part_of_by_default(tmp_path, kind):
    header = f"child,parent,{kind}\n" * (kind != "bare")
    table = header + "".join(f"{a},{b},{relation}\n" for a, relation, b in ASSERTED)
    source = write_file(tmp_path, "a", OBO if kind == "obo" else table)
    source = obonet.read_obo(io.StringIO(OBO)) if kind == "obonet" else source
    for graph_source in (source, ggn.read_graph(source)):
        assert load_graph(graph_source, GraphPurpose.ANNOTATE).edges() == filter_links(
            ASSERTED, "is_a", "part_of"
        )
    for selected in (["is_a"], ["is_a", "regulates"]):
        graph = ggn.read_graph(source, relations=selected)
        assert load_graph(graph, GraphPurpose.ANNOTATE).edges() == filter_links(ASSERTED, *selected)
        assert (
            load_graph(source, GraphPurpose.ANNOTATE, relations=selected).edges() == graph.edges()
        )


def test_annotation_relations_of_a_bundled_release():
    direct = load_graph("go:mf", GraphPurpose.ANNOTATE)
    assert {relation for _, relation, _ in direct.edges()} == {"is_a", "part_of"}
    assert load_graph(ggn.read_graph("go:mf"), GraphPurpose.ANNOTATE).checksum == direct.checksum
    selected = load_graph("go:mf", GraphPurpose.ANNOTATE, relations="is_a")
    assert selected.edges() == filter_links(direct.edges(), "is_a")


def test_default_relations_keep_a_term_whose_only_edge_is_dropped(tmp_path):
    path = write_file(tmp_path, "a", "child,parent,relation\nb,a,part of\nc,b,regulates\n")
    graph = load_graph(path, GraphPurpose.ANNOTATE)
    assert (len(graph), graph.edges()) == (3, [("b", "part_of", "a")])


def test_only_is_a_joins_the_namespaces_of_obonets_graph():
    path = CASES / "07_cross_namespace.obo"
    actual, expected = (load_graph(x, GraphPurpose.ANNOTATE) for x in (obonet.read_obo(path), path))
    assert actual.edges() == expected.edges() and len(actual.edges()) == 2


def test_nan_node_is_rejected():
    with pytest.raises(ggn.GgnError, match="missing value"):
        ggn.read_graph(nx.DiGraph([("a", "b"), ("b", float("nan"))]))


@pytest.mark.parametrize(
    ("name", "edges"),
    [
        ("93_defined.obo", {"21", "32"}),
        ("93b_defined.ttl", {"At", "Xt", "BA", "CA", "CX"}),
        ("94_skos.ttl", {"ba", "cb"}),
    ],
)
def test_logical_definitions_and_skos(name, edges):
    graph = ggn.read_graph(CASES / name)
    assert {a[-1] + b[-1] for a, b in get_edge_set(graph)} == edges
    assert ggn.info(graph)["roots"] == 1


@pytest.mark.parametrize("top", ["", ":s a owl:Ontology . skos:Concept a owl:Class ."])
def test_skos_thesaurus(tmp_path, top):
    text = f"""{PREFIXES} {top} :s a skos:ConceptScheme ; skos:hasTopConcept :X_1 .
    :X_1 a skos:Concept ; skos:narrower :X_2, :X_3 ; skos:inScheme :s ; skos:prefLabel "top"@en ;
      skos:altLabel "summit", "apex" ; skos:hiddenLabel "hill" ;
      skos:definition "Oben"@de, 'The "top" ! of all.'@en .
    :X_2 skos:broader :X_1 ; skos:related :X_3 . :X_5 a skos:Concept .
    :X_4 skos:broaderTransitive :X_3, :X_1 ; skos:exactMatch :Y_1 ."""
    graph = ggn.read_graph(path := write_file(tmp_path, "a.ttl", text))
    assert_has_texts(graph)
    assert (len(graph), get_edge_set(graph)) == (
        5,
        {("X:2", "X:1"), ("X:3", "X:1"), ("X:4", "X:3")},
    )
    assert ggn.read_graph(path, relations="broader").checksum == graph.checksum
    assert ("X:2", "X:3") in get_edge_set(ggn.read_graph(path, relations="broader,related"))


@pytest.mark.parametrize("name", ["a.owl", "a.txt"])
@pytest.mark.parametrize(
    ("text", "syntax"),
    [
        ((CASES / "73b_functional.ofn").read_text(), "functional syntax"),
        ("Ontology(\nSubClassOf(<urn:a> <urn:b>)\n)", "functional syntax"),
        ("Prefix: : <urn:x#>\n\nOntology: <urn:x>\nClass: A\n  SubClassOf: B\n", "Manchester"),
        ("Ontology: <urn:x>\nClass: <urn:a>\n", "Manchester"),
        (f'<?xml version="1.0"?>\n<Ontology xmlns:rdf="{rdflib.RDF}"></Ontology>', "OWL/XML"),
    ],
)
def test_unsupported_owl_syntax_is_named_in_the_error(tmp_path, name, text, syntax):
    with pytest.raises(ggn.GgnError, match=f"{syntax}.*robot convert"):
        ggn.read_graph(write_file(tmp_path, name, text))


@pytest.mark.parametrize("name", ["so.json.gz", "so.owl.gz"])
def test_the_sequence_ontology_in_every_form(data, name):
    actual, expected = (ggn.read_graph(data / "obo" / file) for file in (name, "so.obo"))
    assert (len(actual), actual.adjacency.nnz, actual.checksum) == (2404, 2509, expected.checksum)
    assert actual.names == expected.names
    assert (actual.release, actual.labels.get_aliases()) == (
        expected.release,
        expected.labels.get_aliases(),
    )
    actual, expected = (
        load_graph(actual, GraphPurpose.ANNOTATE),
        load_graph(expected, GraphPurpose.ANNOTATE),
    )
    assert actual.edges() == expected.edges() and len(actual.edges()) == 2694
    assert actual.synonyms == expected.synonyms and actual.definitions == expected.definitions


def read_edges(tmp_path, name, text):
    return ggn.read_graph(write_file(tmp_path, name, text), relations="is_a,part_of").edges()


@pytest.mark.parametrize("tag", ["relationship", "intersection_of"])
@pytest.mark.parametrize(
    ("qualifiers", "is_edge"),
    [
        ('cardinality="0"', False),
        ('source="a", maxCardinality="0"', False),
        ("cardinality=0", False),
        ('minCardinality="0"', False),
        ('all_only="true"', False),
        ('cardinality="2"', True),
        ('cardinality="10"', True),
    ],
)
def test_obo_cardinality(tmp_path, tag, qualifiers, is_edge):
    text = f"{OBO}[Term]\nid: X:5\nis_a: X:1\n{tag}: part_of X:3 {{{qualifiers}}} ! X\n"
    assert (("X:5", "part_of", "X:3") in read_edges(tmp_path, "a.obo", text)) == is_edge


@pytest.mark.parametrize(
    ("restriction", "is_edge"),
    [
        ("owl:qualifiedCardinality 0 ; owl:onClass :X_3", False),
        ("owl:maxQualifiedCardinality 0 ; owl:onClass :X_3", False),
        ("owl:minQualifiedCardinality 0 ; owl:onClass :X_3", False),
        ("owl:allValuesFrom [ owl:complementOf :X_3 ]", False),
        ("owl:qualifiedCardinality 2 ; owl:onClass :X_3", True),
    ],
)
def test_owl_cardinality(tmp_path, restriction, is_edge):
    text = f"{TURTLE} :X_7 rdfs:subClassOf [ owl:onProperty :BFO_0000050 ; {restriction} ] ."
    assert (("X:7", "part_of", "X:3") in read_edges(tmp_path, "a.ttl", text)) == is_edge


@pytest.mark.parametrize(("count", "is_edge"), [("0", False), ("2", True)])
def test_json_cardinality(tmp_path, count, is_edge):
    content = json.loads(FORMS["a.json"])
    value = {"pred": "http://www.geneontology.org/formats/oboInOwl#cardinality", "val": count}
    edge = {"sub": to_iri("X:4"), "pred": to_iri("part_of"), "obj": to_iri("X:3")}
    content["graphs"][0]["edges"].append(edge | {"meta": {"basicPropertyValues": [value]}})
    edges = read_edges(tmp_path, "a.json", json.dumps(content))
    assert (("X:4", "part_of", "X:3") in edges) == is_edge


def test_named_equivalent_class_is_merged():
    graph = ggn.read_graph(CASES / "round4/139_union.ttl")
    assert ggn.info(graph)["roots"] == 1
    assert graph.children("http://example.org/Hound") == ["http://example.org/Beagle"]
    assert graph.parents("http://example.org/Beagle") == ["http://example.org/Dog"]


def test_equivalent_terms_are_merged_in_obo_and_json(tmp_path):
    obo = f"{OBO}[Term]\nid: A:1\nname: twin\nequivalent_to: X:2\n[Term]\nid: X:7\nis_a: A:1\n"
    content = json.loads(FORMS["a.json"])["graphs"][0]
    content["nodes"] += [{"id": to_iri("A:1"), "lbl": "twin"}, {"id": to_iri("X:7")}]
    content["edges"].append({"sub": to_iri("X:7"), "pred": "is_a", "obj": to_iri("A:1")})
    content["equivalentNodesSets"] = [{"nodeIds": [to_iri("A:1"), to_iri("X:2")]}]
    for name, text in (("a.obo", obo), ("a.json", json.dumps(content))):
        graph = ggn.read_graph(write_file(tmp_path, name, text))
        assert graph.ancestors("X:7") == ["X:2", "X:1"]
        assert graph.children("twin") == graph.children("A:1") == ["X:7"]


PIPED = FORMS | {
    "a.tsv": "".join(f"é{k}\té{k // 2}\n" for k in range(1, 900)),
    "b.ttl": f"<urn:b> a <{rdflib.OWL.Class}> ;\n  <{rdflib.RDFS.subClassOf}> <urn:a> .\n",
    **{x.name: x.read_text() for x in map(CASES.joinpath, ["33_nodes.dmp", "34_triples.tsv"])},
    **{x.name: x.read_text() for x in CASES.glob("7[12]_*")},
}


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize("name", PIPED)
def test_pipe_gives_the_same_graph_as_a_file(tmp_path, monkeypatch, name, pack):
    path, content = write_file(tmp_path, name, PIPED[name]), pack(PIPED[name].encode())
    for read in (
        lambda x: ggn.read_graph(x).checksum,
        lambda x: str(to_attributed_graph(x).edges.nonzero()),
    ):
        read_fd, write_fd = os.pipe()
        os.write(write_fd, content)
        os.close(write_fd)
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(content)))
        assert read(f"/dev/fd/{read_fd}") == read("-") == read(path)
        os.close(read_fd)


@pytest.mark.parametrize("form", ["xlsx", "utf-16", "cp1252", "utf-8-sig"])
def test_workbooks_and_encodings(tmp_path, form):
    edges = {("crème", "œuf"), ("brûlée, €2", "crème"), ("7", "œuf")}
    frame, path = pd.DataFrame(edges, columns=["child", "parent"]), tmp_path / f"a.{form}"
    if form == "xlsx":
        write_rows(path, list(frame), [(int(a) if a == "7" else a, b) for a, b in edges])
    else:
        frame.to_csv(path, index=False, encoding=form)
    assert get_edge_set(ggn.read_graph(path)) == edges
