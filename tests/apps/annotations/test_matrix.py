"""Reading gene annotations into a matrix, against the bundled GO."""

import gzip
import io
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from helpers import CASES, to_go_id

import ggn
from ggn.apps.annotations import matrix
from ggn.apps.annotations.read import read_annotations
from ggn.apps.annotations.records import GeneNames
from ggn.ontology.load import GraphPurpose, load_graph
from ggn.ontology.resolver import TermResolver

CYTOSOL, MITOCHONDRION, REPAIR = "GO:0005829", "GO:0005739", "GO:0006281"
APOPTOSIS = "format-version: 1.2\n" + "".join(
    f"\n[Term]\nid: {term}\nnamespace: biological_process\n{edges}\n"
    for term, edges in {
        "GO:0008150": "",
        "GO:0006915": "is_a: GO:0008150",
        "GO:0097194": "is_a: GO:0008150\nrelationship: part_of GO:0006915",
        "GO:0043066": "is_a: GO:0008150\nrelationship: negatively_regulates GO:0006915",
        REPAIR: "is_a: GO:0008150",
        "GO:0006096": "is_a: GO:0008150",
    }.items()
)


@pytest.fixture(scope="module")
def go():
    return TermResolver(load_graph("go@2020-10-09", GraphPurpose.ANNOTATE))


def to_term_sets(result):
    rows = zip(result.genes, result.links.tolil().rows, strict=True)
    return {gene: {result.resolver.ids[k] for k in terms} for gene, terms in rows}


def write_file(tmp_path, text):
    (tmp_path / "one.txt").write_text(text.replace("→", "\t"), encoding="utf-8")
    return tmp_path / "one.txt"


@pytest.mark.parametrize(
    "text",
    [
        f"{CYTOSOL}→A1,B2,C3\n{REPAIR}→A1\n",
        f"term→genes\n{CYTOSOL}→A1, B2, C3\n{REPAIR}→A1\n",
        f"GO ID→Name→Genes\n{CYTOSOL}→cytosol→A1;B2;C3\n{REPAIR}→DNA repair→A1\n",
        f"{CYTOSOL}→cytosol→A1|B2|C3\n{REPAIR}→DNA repair→A1\n",
        f"ID,geneID\n{CYTOSOL},A1/B2/C3\n{REPAIR},A1\n",
        f"{CYTOSOL}→A1 B2 C3\n{REPAIR}→A1\n",
        f"{CYTOSOL}→A1→B2→C3\n{REPAIR}→A1\n",
        f"{CYTOSOL} A1 B2 C3\n{REPAIR} A1\n",
        f"term,genes\n{CYTOSOL},A1,B2,C3\n{REPAIR},A1\n",
        f"term,gene1,gene2,gene3\n{CYTOSOL},A1,B2,C3\n{REPAIR},A1,,\n",
        f"{CYTOSOL}: A1, B2, C3\n{REPAIR}: A1,\n",
        "cytosol→A1,B2,C3\nDNA repair→A1\n",
        "GOCC_CYTOSOL→na→A1→B2→C3\nGOBP_DNA_REPAIR→na→A1\n",
        "gene→term\nA1→cytosol\nA1→dna repair\nB2→GO:0005829\nC3→Cytosol\n",
        f"{REPAIR},{CYTOSOL},gene\n1.0,1.0,A1\n0.0,1.0,B2\n,1.0,C3\n",
        f",gene,{CYTOSOL},{REPAIR}\n0,A1,x,x\n1,B2,x,\n2,C3,x,\n",
        f"gene,{CYTOSOL},{REPAIR}\nA1,1,1\nB2,1,0\nC3,1,0\n",
    ],
)
def test_gene_set_layouts(go, tmp_path, text):
    expected = {"A1": {CYTOSOL, REPAIR}, "B2": {CYTOSOL}, "C3": {CYTOSOL}}
    assert to_term_sets(matrix.read_annotation_matrix(write_file(tmp_path, text), go)) == expected


def test_term_names_with_the_default_ontology(tmp_path):
    by_name = ggn.genes(write_file(tmp_path, "A→cytosol\nB→mitochondria\nC→DNA repair\n"))
    assert by_name.equals(ggn.genes({"A": CYTOSOL, "B": MITOCHONDRION, "C": REPAIR}))


def test_versions_of_ids(go):
    result = ggn.genes(CASES / "82_ensembl.tsv", genes=CASES / "82_ensembl_versions.txt")
    np.testing.assert_array_equal(result, ggn.genes(CASES / "82_ensembl.tsv"))
    assert result.shape == (3, 3) and result.notna().all(axis=None)
    versioned = {"ENSG01.4": [CYTOSOL], "ENSG02.1": [MITOCHONDRION]}
    assert (
        ggn.genes(versioned, genes=["ENSG01", "ENSG02.9"], ontology=go.graph).notna().all(axis=None)
    )


def test_root_annotation_is_dropped(caplog):
    result = ggn.genes(CASES / "86_root_only.tsv")
    assert result.loc[["U1", "U2"]].isna().all(axis=None) and result.loc["K1", "K2"] > 0
    assert "2 of 5 genes have no usable term" in caplog.text


def test_implied_ancestors_do_not_change_scores(go):
    rng, terms = np.random.default_rng(0), go.graph.ids
    direct = {f"g{k}": rng.choice(terms, 4).tolist() for k in range(30)}
    propagated = {
        k: terms + [x for t in terms for x in go.graph.ancestors(t)] for k, terms in direct.items()
    }
    for options in ({}, {"measure": "lin", "combine": "max"}):
        scores = (ggn.genes(x, ontology=go.graph, **options) for x in (direct, propagated))
        pd.testing.assert_frame_equal(*scores)


def test_species_are_not_pooled(go, tmp_path):
    path = CASES / "87_gene2go_two_species.tsv"
    with pytest.raises(ggn.GgnError, match=r"3702 \(8 rows\), 9606 \(3 rows\).*--taxon"):
        ggn.genes(path, ontology=go.graph)
    assert ggn.genes(path, ontology=go.graph, taxon=9606).index.tolist() == ["1", "2", "3"]
    assert len(ggn.genes(path, ontology=go.graph, taxon="all")) == 11
    with pytest.raises(ggn.GgnError, match="no rows of the species 960;"):
        ggn.genes(path, ontology=go.graph, taxon=960)
    gaf = "DB→{}→s→→GO:0005829→R:1→IDA→→C→→→protein→{}→20200101→DB\n"
    host = gaf.format("P1", "taxon:9606") + gaf.format("P2", "taxon:9606|taxon:1280")
    assert read_annotations(write_file(tmp_path, host), go).genes == ["P1", "P2"]
    named = f"gene,term,species\nA,{CYTOSOL},Homo sapiens\nA,{REPAIR},Mus musculus\n"
    for text in (host + gaf.format("P3", "taxon:10090"), named):
        with pytest.raises(ggn.GgnError, match="several species"):
            read_annotations(write_file(tmp_path, text), go)


@pytest.mark.parametrize("source", ["go@2020-10-09", "go:bp", "a graph", "a file"])
def test_annotations_do_not_propagate_over_regulates(tmp_path, source):
    if source == "a file":
        source = tmp_path / "go.obo"
        source.write_text(APOPTOSIS)
    ontology = ggn.read_graph("go:bp") if source == "a graph" else source
    near = ggn.genes(CASES / "89_regulates.tsv", ontology=ontology, measure="lin")["APOPTOSIS"]
    assert near["EXECUTOR"] > near["INHIBITOR"] == 0


def test_human_apoptosis_gene_count(data):
    result = matrix.read_annotation_matrix(data / "kgsim/goa_human.gaf.gz", None)
    graph = result.resolver.graph
    is_descendant = np.isin(graph.ids, ["GO:0006915", *graph.descendants("GO:0006915")])
    assert np.count_nonzero(result.links @ is_descendant) == 901


def test_specific_evidence_ids(go):
    result = read_annotations(CASES / "90_eco.gpad", go)
    assert [code for _, _, code, _ in result.rows] == ["IDA", "IDA", "IEA"]


def test_in_memory_sources(go):
    sets = {"A": [CYTOSOL, REPAIR], "B": [MITOCHONDRION], "C": [np.nan]}
    frame = pd.DataFrame(
        [(k, x) for k, terms in sets.items() for x in terms], columns=["gene", "term"]
    )
    expected = ggn.genes(sets, ontology=go.graph)
    assert expected["C"].isna().all()
    for source in (
        frame,
        frame.set_index("gene"),
        frame.set_index("gene")["term"],
        frame.groupby("gene")["term"].agg(list),
        frame.groupby("gene")["term"].agg(list).reset_index(),
        frame.to_numpy().tolist(),
        frame.to_dict("records"),
    ):
        pd.testing.assert_frame_equal(ggn.genes(source, ontology=go.graph), expected)
    for pairs in (pd.DataFrame({"gene_a": ["A"], "gene_b": ["B"]}), np.array([["A", "B"]])):
        assert ggn.genes(frame, pairs, ontology=go.graph)["score"][0] == pytest.approx(
            expected.loc["A", "B"]
        )
    for query in ({"queries": frame[:2]}, {"queries": sets["A"]}, {"terms": frame["term"][:2]}):
        assert ggn.match(frame, ontology=go.graph, **query)["gene"][0] == "A"


def test_annotations_from_a_pipe():
    path, ontology = CASES / "30_functions_clean.tsv", CASES / "30_functions.obo"
    command = [sys.executable, "-m", "ggn", "match", "-", "--ontology", ontology, "--gene", "PA"]
    piped = subprocess.run(command, input=gzip.compress(path.read_bytes()), capture_output=True)
    expected = ggn.match(path, ontology=ontology, gene="PA")["score"]
    np.testing.assert_allclose(pd.read_table(io.BytesIO(piped.stdout))["score"], expected, 1e-5)


def test_obsolete_term_invalidates_the_cache(tmp_path, monkeypatch):
    monkeypatch.setattr(matrix, "_MIN_CACHED_BYTES", 0)
    ontology, base = tmp_path / "o.obo", (CASES / "00_base.obo").read_text()
    path, counts = write_file(tmp_path, f"A→{to_go_id(2)}\nA→{to_go_id(9)}\n"), []
    for text in (base, f"{base}\n[Term]\nid: {to_go_id(9)}\nis_obsolete: true\n"):
        ontology.write_text(text)
        summary = ggn.gene_similarity(path, ontology=ontology).summary
        counts.append((summary["unknown"], summary["obsolete"]))
    assert counts == [(1, 0), (0, 1)]


def test_integer_ids_saved_as_floats():
    for annotated, requested in (("900100", "900100.0"), ("900100.0", "900100")):
        names = GeneNames([annotated, "9001000", "900100.5"], {}, {})
        assert names.find_genes(requested) == [annotated]


def test_accessions_of_one_gene_are_merged(go, tmp_path):
    row = "UniProtKB→{}→{}→→{}→R:1→IDA→→C→→→protein→taxon:9606→20200101→DB\n"
    rows = [("P04075", "ALDOA", CYTOSOL), ("H3BQN4", "ALDOA", REPAIR), ("P00001", "X", REPAIR)]
    rows += [("AT1G1", "PAP1", MITOCHONDRION), ("AT2G2", "PAP1", MITOCHONDRION)]
    path = write_file(tmp_path, "".join(row.format(*cells) for cells in rows))
    merged = matrix.read_annotation_matrix(path, go).merge_accessions()
    assert to_term_sets(merged)["H3BQN4"] == {CYTOSOL, REPAIR} and len(merged.genes) == 4
    for name in ("ALDOA", "P04075", "UniProtKB:P04075"):
        assert merged.names.find_genes(name) == ["H3BQN4"]
    options = {"ontology": go.graph, "measure": "lin", "combine": "max"}
    result = ggn.match(path, gene="ALDOA", **options)
    assert (result["name"][0], result["score"][0]) == ("X", 1) and "ALDOA" not in {*result["name"]}
    with pytest.raises(ggn.GgnError, match="PAP1 is ambiguous; give one of AT1G1, AT2G2"):
        ggn.match(path, gene="PAP1", **options)
