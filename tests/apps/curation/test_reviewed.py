"""Reviewed rows, as OBO stanzas and as a template for ROBOT."""

import csv
import io
import re
from pathlib import Path

import obonet
import pandas as pd
import pytest
from goatools.obo_parser import GODag
from helpers import CASES

import ggn

ONTOLOGY = """format-version: 1.2
default-namespace: plants
ontology: t

[Term]
id: T:01
name: plant

[Term]
id: T:02
name: oak tree
is_a: T:01

[Term]
id: T:03
name: oak leaf
relationship: part_of T:02

[Term]
id: T:04
name: leaf
is_a: T:01

[Term]
id: T:06
name: gone
is_obsolete: true
"""
ROWS = """query,parent,parent_name,relation,accept,definition
T:03,T:04,leaf,is_a,yes,
T:03,T:01,plant,is_a,no,
acorn,T:04,leaf,is_a,,The nut of an oak.
acorn,T:02,oak tree,part of,x,
acorn,T:01,,is_a,Y,
acorn cup,acorn,,part_of,1,
"""
EDGES = {
    ("T:03", "T:04", "is_a"),
    ("T:05", "T:02", "part_of"),
    ("T:05", "T:01", "is_a"),
    ("T:07", "T:05", "part_of"),
}


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "t.obo").write_text(ONTOLOGY)
    (tmp_path / "rows.csv").write_text(ROWS)


def export(rows="rows.csv", output=None, first_id="T:05"):
    return ggn.suggest("t.obo", reviewed=rows, first_id=first_id, output=output)


def unescape_text(text):
    """obonet leaves this to its caller."""
    return re.sub(r"\\(.)", r"\1", text)


def test_another_parser_reads_the_stanzas(cli, tmp_path):
    result = cli("suggest", "t.obo", "--reviewed", "rows.csv", "--first-id", "T:05", "-o", "n.obo")
    assert result.exit_code == 0, result.output
    appended = ONTOLOGY + (tmp_path / "n.obo").read_text()
    before, after = (obonet.read_obo(io.StringIO(text)) for text in (ONTOLOGY, appended))
    assert set(after.edges) == set(before.edges) | EDGES
    tags = {tag: after.nodes["T:05"][tag] for tag in ("name", "namespace", "def")}
    assert tags == {"name": "acorn", "namespace": "plants", "def": '"The nut of an oak." []'}
    assert after.nodes["T:07"]["namespace"] == "plants"
    (tmp_path / "appended.obo").write_text(appended)
    ours = ggn.read_graph("appended.obo", relations="is_a,part_of").edges()
    assert {(child, parent, relation) for child, relation, parent in ours} == set(after.edges)


def test_the_template(cli):
    printed = cli("suggest", "t.obo", "--reviewed", "rows.csv", "--first-id", "T:05").stdout
    header, rules, *rows = csv.reader(io.StringIO(printed), delimiter="\t")
    cells = [{rule: x for rule, x in zip(rules, row, strict=True) if rule and x} for row in rows]
    new, part_of = {"A oboInOwl:hasOBONamespace": "plants"}, "SC 'part of' some %"
    assert cells == [
        {"ID": "T:03", "SC %": "T:04"},
        {"ID": "T:05", "LABEL": "acorn", "A IAO:0000115": "The nut of an oak.", part_of: "T:02"}
        | new,
        {"ID": "T:05", "SC %": "T:01"},
        {"ID": "T:07", "LABEL": "acorn cup", part_of: "T:05"} | new,
    ]
    assert export(pd.read_csv("rows.csv")).equals(pd.DataFrame([rules, *rows], columns=header))


@pytest.mark.parametrize(
    "text",
    ['a ! b {c="d"}', 'the "5\' end" \\n \\', "=1+1", "β\n\n[Term]\nid: T:9\ris_a: T:01\u2028x"],
)
def test_text_stays_text(tmp_path, text, caplog):
    rows = {"query": [text, "twig"], "parent": ["T:01", text], "relation": "is_a", "accept": True}
    rows, collapsed = pd.DataFrame(rows | {"definition": text}), " ".join(text.split())
    export(rows, "n.obo")
    with (tmp_path / "n.obo").open(encoding="utf-8") as stream:
        reference = obonet.read_obo(io.StringIO(f"ontology: t\n{stream.read()}"))
    assert set(reference.edges) == {("T:05", "T:01", "is_a"), ("T:07", "T:05", "is_a")}
    assert unescape_text(reference.nodes["T:05"]["name"]) == collapsed
    assert unescape_text(reference.nodes["T:05"]["def"]) == f'"{collapsed}" []'
    ours = ggn.read_graph("n.obo")
    assert ours.names["T:05"] == ours.definitions["T:05"] == collapsed

    export(rows, "n.csv")
    label, is_formula = pd.read_csv("n.csv")["label"][1], text.startswith("=")
    assert label == "'" * is_formula + collapsed and ("spreadsheet" in caplog.text) == is_formula


def test_a_new_terms_texts_reach_its_stanza_and_template():
    new = {
        "name": ["oak root", "leaf"],
        "definition": ["A root.", "Flat."],
        "synonyms": ["a|b", ""],
    }
    rows = ggn.suggest("t.obo", names=pd.DataFrame(new), top=1).assign(accept="yes")
    assert rows["definition"].tolist() == ["A root.", ""]
    template = export(rows, "n.obo").set_index("label")
    assert template.loc["oak root", ["definition", "synonyms"]].tolist() == ["A root.", "a|b"]
    term = obonet.read_obo(io.StringIO(ONTOLOGY + Path("n.obo").read_text())).nodes["T:05"]
    assert [term["def"], *term["synonym"]] == ['"A root." []', '"a" EXACT []', '"b" EXACT []']


@pytest.mark.parametrize("suffix", [".tsv", ".xlsx"])
def test_the_commands_own_rows_come_back(cli, suffix, caplog):
    source, path = CASES / "96_three_terms.obo", f"rows{suffix}"
    assert cli("suggest", source, "--name", "-lows a", "--top", 1, "-o", path).exit_code == 0
    assert "no row is accepted" in cli("suggest", source, "--reviewed", path).stderr
    caplog.clear()
    if suffix == ".xlsx":
        rows = pd.read_excel(path, engine="calamine")
    else:
        rows = pd.read_csv(path, sep="\t")
    rows.assign(accept="yes", id="N:1").to_csv("back.csv", index=False)
    result = ggn.suggest(source, reviewed="back.csv").iloc[1]
    assert result[["id", "label", "is_a"]].tolist() == ["N:1", "-lows a", rows["parent"][0]]
    assert "likely duplicates: '-lows a' of" in caplog.text


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("accept", "verdict", "columns query, parent and accept"),
        ("is_a,no", "is_a,maybe", "line 3: 'maybe' is no verdict"),
        ("T:03,T:04,leaf", "T:03,T:01,leaf", "line 2: parent is T:01, but parent_name is 'leaf'"),
        ("T:03,T:04,leaf", "T:03,T:06,", "line 2: the parent is no term: T:06 .it is obsolete"),
        ("T:03,T:04", "T:99,T:04", "line 2: the query is no term: T:99"),
        ("part of", "has_part", "line 5: the relation must be one of is_a, part_of"),
        ("T:03,T:01,plant,is_a,no", "T:01,T:03,,is_a,yes", "cycle: T:03 -> T:04 -> T:01 -> T:03"),
        ("Y,", "Y,A nut.", "line 6: 'acorn' has another definition"),
        ("yes,", "yes,A leaf.", "line 2: only a new term takes 'definition'"),
        ("an oak.", "an oak, or so.", "line 4 has more cells"),
        ("definition", "id", "cannot represent the id 'The nut of an oak.'"),
    ],
)
def test_invalid_rows_are_rejected(cli, tmp_path, old, new, cause):
    (tmp_path / "rows.csv").write_text(ROWS.replace(old, new))
    result = cli("suggest", "t.obo", "--reviewed", "rows.csv", "--first-id", "T:05", "-o", "n.obo")
    assert result.exit_code and re.search(f"rows.csv: .*{cause}", result.stderr), result.stderr
    assert not (tmp_path / "n.obo").exists()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"first_id": None}, "'acorn', 'acorn cup' would be new"),
        ({"first_id": "five"}, "must be like"),
        ({"output": "t.obo"}, "is an input"),
        ({"output": "n.owl"}, "end its name in .obo"),
        ({"rows": [{"query": "nut", "parent": "T:01", "accept": 1, "id": "T:06"}]}, "has or had"),
        (
            {"rows": [{"query": "T:02", "parent": "T:01", "relation": "is_a", "accept": 1}]},
            "nothing to add; the graph has these edges already",
        ),
    ],
)
def test_invalid_options_are_rejected(options, cause):
    with pytest.raises(ggn.GgnError, match=cause):
        export(**options)


def accept_edges(*edges, **columns):
    rows = pd.DataFrame(edges, columns=["query", "relation", "parent"])
    return rows.assign(accept="yes", **columns)


def read_with_goatools(path):
    terms = GODag(str(path), optional_attrs={"relationship"}, prt=None)
    return {
        (key, parent.id, relation)
        for key, term in terms.items()
        for relation, parents in {"is_a": term.parents, **term.relationship}.items()
        for parent in parents
    }


@pytest.mark.parametrize("merge", [False, True])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_other_parsers_keep_old_and_new_edges(merge, newline):
    """T:02 gains an is_a and T:03 a part_of, which a second, partial stanza would overwrite."""
    source = ONTOLOGY + "\n[Typedef]\nid: part_of\nname: part of\n"
    Path("t.obo").write_text(source, newline=newline)
    edges = [("T:02", "is_a", "tree"), ("tree", "is_a", "T:01"), ("T:03", "part_of", "T:04")]
    ggn.suggest(
        "t.obo", reviewed=accept_edges(*edges), first_id="T:05", merge=merge, output="n.obo"
    )
    content = Path("n.obo").read_bytes()
    assert content.count(b"\n") == content.count(newline.encode())
    if merge:
        lines = iter(content.decode().splitlines())
        assert all(line in lines for line in source.splitlines())  # a subsequence
        assert content.count(b"id: T:02") == 1
    else:
        Path("n.obo").write_bytes(Path("t.obo").read_bytes() + content)
    added = {("T:02", "T:05", "is_a"), ("T:05", "T:01", "is_a"), ("T:03", "T:04", "part_of")}
    expected = set(obonet.read_obo("t.obo").edges) | added
    assert set(obonet.read_obo("n.obo").edges) == read_with_goatools("n.obo") == expected
    graph = ggn.read_graph("n.obo", relations="is_a,part_of")
    assert {(child, parent, relation) for child, relation, parent in graph.edges()} == expected


@pytest.mark.parametrize(("graph", "output"), [("go:cc", "n.obo"), ("t.obo", "n.tsv")])
def test_merge_needs_obo_files(graph, output):
    with pytest.raises(ggn.GgnError, match="needs an OBO file as the graph, and -o OUT"):
        ggn.suggest(graph, reviewed="rows.csv", merge=True, output=output)


@pytest.mark.parametrize(
    ("relation_id", "typed"),
    [("BFO:0000050", "part of"), ("BFO:0000050", "BFO:0000050"), ("RO:0002202", "RO:0002202")],
)
def test_relations_keep_the_ontologys_ids(relation_id, typed):
    typedef = f"\n[Typedef]\nid: {relation_id}\nname: some relation\n"
    Path("t.obo").write_text(ONTOLOGY.replace("part_of", relation_id) + typedef)
    template = export(accept_edges(("acorn", typed, "T:02")), "n.obo")
    assert f"SC {relation_id} some %" in template.iloc[0].tolist()
    assert f"relationship: {relation_id} T:02 ! oak tree" in Path("n.obo").read_text()


@pytest.mark.parametrize(
    ("name", "synonyms", "cause"),
    [
        ("Quercus", "", "'Quercus' belongs to 'oak tree' .T:02."),
        ("acorn", "nut|Oak_leaf", "'Oak_leaf' belongs to 'oak leaf'"),
        ("acorn", "quercus", "'quercus' belongs to 'oak tree'"),
        ("Twig", "", "'twig' belongs to 'Twig'"),
        ("acorn", "growth", "'growth' belongs to 'growth' .T:09."),
    ],
)
def test_existing_names_and_synonyms_are_rejected(cli, name, synonyms, cause):
    text = ONTOLOGY.replace("name: oak tree", 'name: oak tree\nsynonym: "quercus" RELATED []')
    Path("t.obo").write_text(text + "\n[Term]\nid: T:09\nname: growth\nnamespace: processes\n")

    def export_term(name, synonyms):
        edges = (name, "is_a", "T:01"), ("twig", "is_a", "T:01")
        rows = accept_edges(*edges, synonyms=[synonyms, ""])
        rows.to_csv("rows.csv", index=False)
        options = "--reviewed", "rows.csv", "--first-id", "T:10", "--namespace", "plants"
        return cli("suggest", "t.obo", *options)

    result = export_term(name, synonyms)
    assert result.exit_code and re.search(f"must be unique, but {cause}", result.stderr)
    assert "T:10\tacorn\t\tnut\tplants\tT:01" in export_term("acorn", "nut").stdout


@pytest.mark.parametrize(
    ("specific", "implied"),
    [
        ([("acorn", "is_a", "T:02")], ("acorn", "is_a", "T:01")),
        ([("vein", "part_of", "T:03")], ("vein", "part_of", "T:02")),
        ([("vein", "is_a", "T:03")], ("vein", "part_of", "T:02")),
        ([("T:03", "is_a", "blade"), ("blade", "is_a", "T:04")], ("T:03", "is_a", "T:01")),
    ],
)
def test_an_implied_parent_is_rejected(specific, implied):
    rows = accept_edges(*specific, implied)
    with pytest.raises(ggn.GgnError, match=r"implies '?{}'? {} {}; keep".format(*implied)):
        export(rows)
    rows.loc[len(specific), "accept"] = "no"
    assert len(export(rows)) == 1 + len(specific)


def test_the_only_relation_of_a_graph_is_transitive():
    Path("g.tsv").write_text("oak\t_hypernym\ttree\ntree\t_hypernym\tplant\n")
    with pytest.raises(ggn.GgnError, match="implies 'elm' hypernym plant"):
        rows = accept_edges(("elm", "", "tree"), ("elm", "", "plant"))
        ggn.suggest("g.tsv", reviewed=rows, first_id="T:1")
