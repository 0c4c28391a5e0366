"""The output formats of enrichment tools, and the groups against SciPy."""
# ruff: noqa: E501 (a format's row is easier to read on one line)

import numpy as np
import pandas as pd
import pytest
from helpers import CASES, make_random_dag, to_go_id
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import squareform
from scipy.stats import false_discovery_control

import ggn
from ggn.apps.enrichment.clustering import compute_term_similarity
from ggn.baselines.goatools_engine import GoatoolsScorer

FUNCTIONS = CASES / "30_functions.obo"
TERMS = [(2, "0.01"), (6, "1e-05"), (3, "0.001"), (5, "0.02")]
REPRESENTATIVES = [to_go_id(3), to_go_id(6), to_go_id(3), to_go_id(6)]
GRAPH = make_random_dag(90, 1)
RESULTS = pd.DataFrame({"term": GRAPH.ids[::2], "p": np.random.default_rng(0).random(45) ** 9})


def write_results(tmp_path, header, layout, tail=""):
    lines = [
        header,
        *(layout.format(t=to_go_id(term), p=p, k=k) for k, (term, p) in enumerate(TERMS)),
        tail,
    ]
    (tmp_path / "r.txt").write_text("\n".join(lines).replace("|", "\t"))
    return tmp_path / "r.txt"


@pytest.mark.parametrize(
    ("header", "layout"),
    [
        ("# GO|NS|enrichment|name|ratio_in_study|p_uncorrected|p_fdr_bh", "..{t}|MF|e|x|1/2|{p}|1"),  # goatools
        ('"ID" "Description" "pvalue" "p.adjust" "geneID"', '"{t}" "{t}" "a b" {p} 1 "A/B"'),  # clusterProfiler
        ('"","ID","Description","pvalue","p.adjust"', '"{t}","{t}","a, b",{p},1'),  # clusterProfiler
        ("source,term_name,term_id,adjusted_p_value,negative_log10_of_adjusted_p_value,term_size,parents", "GO:MF,x,{t},{p},1,9,GO:9900001"),  # g:Profiler
        ("GO.ID|Term|Annotated|Significant|Expected|Rank in elim|weight01", "{t}|x|9|1|0.{k}|1|< {p}"),  # topGO
        ("Category|Term|Count|%|PValue|List Total|Bonferroni|FDR", "GOTERM_MF|{t}~x y|1|0.5|{p}|9|1|1"),  # DAVID
        ("% for REVIGO", "{t} {p}"),
        ("My results;;\n;;\nP-Value;Fold;GO term", "{p};-1,5;x ({t})"),
    ],
)  # fmt: skip
def test_tool_formats(cli, tmp_path, header, layout):
    path = write_results(tmp_path, header, layout)
    options = "--ontology", FUNCTIONS, "--threshold", 0.3, "-o", tmp_path / "out.tsv"
    assert cli("summarise", path, *options).exit_code == 0
    actual = pd.read_csv(tmp_path / "out.tsv", sep="\t", dtype=str)
    assert actual["representative"].tolist() == REPRESENTATIVES and actual[
        "group"
    ].tolist() == list("2121")
    assert actual["representative_name"][0] == "ion binding"
    assert "'" not in (tmp_path / "out.tsv").read_text()


def test_all_rows_are_returned(tmp_path, caplog):
    tail = f"KEGG:04110|1e-400|1\n{to_go_id(2)}|NA|1\nGO:0000000|1e-500|1\nsome pathway|0.5|1\n{to_go_id(4)}|0.5|-2"
    path = write_results(tmp_path, "id|p|group", "{t}|{p}|1", tail)
    actual = ggn.summarise(path, ontology=FUNCTIONS, groups=2)
    assert (
        actual["group"].tolist() == [4, 3, 4, 3, 2, 4, 1, 5, 4] and "3 rows without" in caplog.text
    )
    assert actual["group_input"].tolist() == [1] * 8 + [-2] and actual["p"][1] == 1e-5


def test_depleted_terms_are_grouped_separately(tmp_path):
    path = write_results(tmp_path, "GO|enrichment|p", "{t}|e|{p}", f"{to_go_id(4)}|p|1e-9")
    actual = ggn.summarise(path, ontology=FUNCTIONS, threshold=0)
    assert actual["representative"].tolist() == [to_go_id(6)] * 4 + [to_go_id(4)]


@pytest.mark.parametrize(
    ("header", "layout", "message", "choice"),
    [
        (
            "id|a|b",
            "{t}|0.{k}|{p}",
            r"2 \(a\), 3 \(b\); choose one with --p-column",
            {"p_column": "b"},
        ),
        ("a|b|p", "GO:9900001|{t}|{p}", "--id-column", {"id_column": 2}),
    ],
)
def test_ambiguous_column_needs_an_option(tmp_path, header, layout, message, choice):
    path = write_results(tmp_path, header, layout)
    with pytest.raises(ggn.GgnError, match=message):
        ggn.summarise(path, ontology=FUNCTIONS)
    actual = ggn.summarise(path, ontology=FUNCTIONS, groups=2, **choice)
    assert actual["representative"].tolist() == REPRESENTATIVES


def test_groups_match_scipy_on_goatools_scores():
    nodes = np.argsort(RESULTS["p"].to_numpy()) * 2
    lin = (
        GoatoolsScorer(GRAPH, "lin").score(np.repeat(nodes, 45), np.tile(nodes, 45)).reshape(45, 45)
    )
    tree = linkage(squareform(1 - lin, checks=False).round(6), "average")
    expected = fcluster(tree, 0.55, "distance")
    actual = ggn.summarise(RESULTS, ontology=GRAPH, measure="lin", threshold=0.45).sort_values("p")
    assert (
        len(set(zip(expected, actual["group"], strict=True)))
        == len(set(expected))
        == actual["group"].max()
    )
    assert (actual.groupby("group")["term"].transform("first") == actual["representative"]).all()


def test_overlap_against_a_dense_formula():
    terms, up = np.arange(0, 90, 2), GRAPH.path_lengths.toarray() + np.eye(90) > 0

    def compute_cosines(rows):
        return (unit := rows / np.linalg.norm(rows, axis=1, keepdims=True)) @ unit.T

    expected = compute_cosines(up[terms][:, terms].T) + 2 * np.sqrt(compute_cosines(up[:, terms].T))
    np.testing.assert_allclose(
        compute_term_similarity(GRAPH, terms, "overlap", (1, 2, 0)), expected, atol=1e-5
    )


def test_the_map_shows_each_group_with_its_size(cli, tmp_path):
    path, plot = write_results(tmp_path, "id|p", "{t}|{p}"), tmp_path / "map.svg"
    cli("summarise", path, "--ontology", FUNCTIONS, "--groups", 2, "--map", plot)
    for text in ("4 terms; 2 groups", "ion binding (2)", "kinase activity (2)"):
        assert text in plot.read_text()


def test_too_many_terms(monkeypatch):
    monkeypatch.setattr("ggn.apps.enrichment.summarise.MAX_SUMMARISED_TERMS", 9)
    with pytest.raises(ggn.GgnError, match=r"has 45 terms.*--fdr"):
        ggn.summarise(RESULTS, ontology=GRAPH)
    significant = RESULTS[false_discovery_control(RESULTS["p"]) <= 1e-6]
    actual = ggn.summarise(RESULTS, ontology=GRAPH, fdr=1e-6)
    assert len(significant) > 1 and actual.index.tolist() == significant.index.tolist()


def test_fdr_uses_the_adjusted_column(tmp_path, caplog):
    path = write_results(tmp_path, "id|p|Bonferroni|FDR", "{t}|{p}|1|0.0{k}")
    actual = ggn.summarise(path, ontology=FUNCTIONS, fdr=0.01)
    assert actual["id"].tolist() == [to_go_id(2), to_go_id(6)] and not caplog.text
    with pytest.raises(ggn.GgnError, match="no p-values"):
        ggn.summarise([to_go_id(2)], ontology=FUNCTIONS, fdr=0.05)


def test_several_files_are_lists(cli, tmp_path, caplog):
    tables = {
        "up": f"id,p\n{to_go_id(2)},1e-9\n{to_go_id(3)},0.01\n",
        "down": f"p;id;note\n0.01;{to_go_id(2)};a\n1e-4;{to_go_id(3)};b\n",
        "flat": "id,p\n",
    }
    paths = [tmp_path / f"{name}.csv" for name in tables]
    for path, text in zip(paths, tables.values(), strict=True):
        path.write_text(text)
    options = "--ontology", FUNCTIONS, "-o", tmp_path / "out.tsv", "--plot", tmp_path / "a.svg"
    assert cli("summarise", *paths, *options).exit_code == 0
    frames = {"up": pd.read_csv(paths[0]), "down": pd.read_csv(paths[1], sep=";")}
    for actual in (
        pd.read_csv(tmp_path / "out.tsv", sep="\t"),
        *(ggn.summarise(x, ontology=FUNCTIONS) for x in (paths, frames)),
    ):
        assert actual["list"].tolist() == ["up", "up", "down", "down"]
        assert actual["p"].tolist() == [1e-9, 0.01, 0.01, 1e-4] and actual["note"][3] == "b"
        assert actual["representative"].tolist() == [
            to_go_id(2),
            to_go_id(2),
            to_go_id(3),
            to_go_id(3),
        ]
    assert "flat.csv: has no rows" in caplog.text
    assert all(f">{name}<" in (tmp_path / "a.svg").read_text() for name in tables)


# Two siblings without a gene in common, and a term far from both that has the first one's genes.
BY_GENES = [(3, 1e-9, "A B C D"), (4, 1e-7, "E F G"), (6, 1e-8, "A B C D")]


@pytest.mark.parametrize(
    ("title", "layout", "separator"),
    [
        ("geneID", "{}", "/"),
        ("Genes", "{}", ";"),
        ("study_items", "{}", ", "),
        ("intersections", "['{}']", "', '"),
        ("leadingEdge", 'c("{}")', '", "'),
        ("Genes", "[{} - a, b]", " - a, b, "),
    ],
)
def test_gene_column_determines_the_groups(title, layout, separator):
    rows = [(to_go_id(t), p, layout.format(separator.join(x.split()))) for t, p, x in BY_GENES]
    frame = pd.DataFrame(rows, columns=["id", "p", title])
    assert ggn.summarise(frame, ontology=FUNCTIONS)["group"].tolist() == [1, 2, 1]
    assert ggn.summarise(frame, ontology=FUNCTIONS, measure="overlap")["group"][2] == 2
    for groups in (1, 2, 3):
        assert ggn.summarise(frame, ontology=FUNCTIONS, groups=groups)["group"].max() == groups


@pytest.mark.parametrize(
    ("title", "sizes"), [("BgRatio", ["900/9000", "8/9000"]), ("Overlap", ["5/900", "4/8"])]
)
def test_representative_has_the_most_evidence(title, sizes):
    table = {
        "id": [to_go_id(2), to_go_id(3)],
        "p": [1e-9, 2e-9],
        "genes": ["A,B,C,D,E", "A,B,C,D"],
        title: sizes,
    }
    assert set(ggn.summarise(table, ontology=FUNCTIONS)["representative"]) == {to_go_id(3)}


def test_p_value_of_zero_ranks_first():
    table = {"id": [to_go_id(2), to_go_id(6)], "p": [1e-300, 0], "genes": ["A,B", "A,B,C,D,E,F"]}
    assert ggn.summarise(table, ontology=FUNCTIONS)["group"][1] == 1


def test_fdr_adjusts_both_directions_of_a_list_together():
    table = {
        "id": [to_go_id(2), to_go_id(3), to_go_id(6)],
        "p": [0.001, 0.04, 0.9],
        "NES": [2, 1, -1],
    }
    assert ggn.summarise(table, ontology=FUNCTIONS, fdr=0.05)["id"].tolist() == [to_go_id(2)]


def test_count_column_is_not_read_as_genes():
    frame = pd.DataFrame({"id": [to_go_id(2), to_go_id(3)], "p": [0.01, 0.02], "Genes": [12, 5]})
    with pytest.raises(ggn.GgnError, match="a column of each term's genes"):
        ggn.summarise(frame, ontology=FUNCTIONS, measure="genes")


@pytest.mark.parametrize("text", ["#N/A|0.5\n{t}|0.01", "#N/A\n{t}", "id|p\n#N/A|0.5\n{t}|0.01"])
def test_spreadsheet_error_cell_is_a_row(tmp_path, text):
    (tmp_path / "r.txt").write_text(text.format(t=to_go_id(2)).replace("|", "\t"))
    actual = ggn.summarise(tmp_path / "r.txt", ontology=FUNCTIONS)
    assert actual["representative"].tolist() == ["#N/A", to_go_id(2)]


@pytest.mark.parametrize("option", ["plot", "map"])
@pytest.mark.parametrize(
    "columns",
    [
        {"p": [1e-5, 0.01, 0.02], "p.adjust": [0.001, 0.2, 0.3]},
        {"p": [1e-5, 0.04, 0.9]},  # the second has an FDR of 0.06
    ],
)
def test_figures_omit_terms_above_the_default_fdr(tmp_path, caplog, option, columns):
    table = {"id": list(map(to_go_id, [3, 6, 4])), **columns}
    options = {"ontology": FUNCTIONS, "threshold": 1, option: (path := tmp_path / "a.svg")}
    assert len(ggn.summarise(table, **options)) == 3
    assert "ion binding" in path.read_text() and "kinase activity" not in path.read_text()
    assert "omit 2 terms with an FDR above 0.05" in caplog.text
    ggn.summarise(table, fdr=1, **options)
    assert "kinase activity" in path.read_text() and "sugar binding" in path.read_text()


def test_terms_without_p_values_are_all_plotted(tmp_path):
    ggn.summarise([to_go_id(3), to_go_id(6)], ontology=FUNCTIONS, plot=tmp_path / "a.svg")
    assert "kinase activity" in (tmp_path / "a.svg").read_text()
