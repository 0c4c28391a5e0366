"""Gene lists in tables: differential expression, backgrounds, protein groups and merged cells."""
# ruff: noqa: E501 (a table is easier to read on one line)

from functools import partial

import numpy as np
import pandas as pd
import pytest
from helpers import CASES
from scipy.stats import false_discovery_control, hypergeom

import ggn

ROUND = CASES / "round4"
PROTEINS, ANNOTATIONS = ROUND / "base_protein.tsv", ROUND / "base_annotations.csv"
GRAPH = ggn.read_graph([(term, "root") for term in "abcd"])
TERMS = {f"G{k}": "abcd"[min(k // 20, 3)] for k in range(200)}
# G0 to G9 are up and G20 to G27 down. G120 and later were not measured, and G119 not tested.
GENES = list(TERMS)[:120]
UP, DOWN, TESTED = GENES[:10], GENES[20:28], GENES[:119]
FOLDS = np.resize([0.01, -0.3, 0.2], 120)
FOLDS[:10], FOLDS[20:28] = [2] * 5 + [0.8] * 5, -1.5
P_VALUES = np.where(abs(FOLDS) > 0.5, 1e-6, np.linspace(0.02, 1, 120))
FDRS = np.append(false_discovery_control(P_VALUES[:119]), np.nan)
P_VALUES[-1] = np.nan
DESEQ = pd.DataFrame({"gene": GENES, "log2FoldChange": FOLDS, "pvalue": P_VALUES, "padj": FDRS})
DIRECTIONS = np.select([FOLDS > 0.5, FOLDS < -0.5], ["up", "down"], "NS")
REPAIR, TRANSLATION = "ATM,BRCA1,CHEK2,RAD51,TP53", "EEF2,EIF4E,RPL3,RPL5,RPS6"


def run_enrich(genes, background=None, **options):
    return ggn.enrich(TERMS, genes, background, ontology=GRAPH, fdr=1, **options)


def assert_lists(source, lists, expected_background=None, **options):
    expected = run_enrich(lists, expected_background)
    pd.testing.assert_frame_equal(run_enrich(source, **options), expected)


def get_list_genes(source, **options):
    """Return each list's genes: those of its largest term."""
    table = ggn.enrich(ANNOTATIONS, source, ontology=ROUND / "base_go.obo", fdr=1, **options)
    return table.sort_values("hits").groupby("list")["genes"].last().to_dict()


@pytest.mark.parametrize(
    "columns",
    [
        {"": GENES, "baseMean": 9.5, "log2FoldChange": FOLDS, "lfcSE": 0.2, "stat": 5 * FOLDS, "pvalue": P_VALUES, "padj": FDRS},
        {"genes": GENES, "logFC": FOLDS, "logCPM": FOLDS - 0.1, "PValue": P_VALUES, "FDR": FDRS},
        {"genes": GENES, "logFC": FOLDS, "logCPM": 3.5, "PValue": P_VALUES},
        {"ID": GENES, "logFC": FOLDS, "t": 5 * FOLDS, "P.Value": P_VALUES, "adj.P.Val": FDRS, "B": -FOLDS},
        {"p_val": P_VALUES, "avg_log2FC": FOLDS, "pct.1": 0.5, "p_val_adj": FDRS, "gene": GENES},
        {"symbol": GENES, "log2(fold_change)": FOLDS, "q_value": FDRS, "kind": ["x", "y"] * 60},
        {"symbol": GENES, "Fold Change": 2**FOLDS, "-log10(FDR)": -np.log10(FDRS)},
        {"symbol": GENES, "FC": np.sign(FOLDS) * 2 ** abs(FOLDS), "FDR": FDRS},
        {"symbol": GENES, "padj": FDRS, "change": DIRECTIONS},
        {"symbol": TESTED, "regulation": DIRECTIONS[:119]},
        {"symbol": TESTED, "logFC": FOLDS[:119], "significant": DIRECTIONS[:119] != "NS"},
    ],
)  # fmt: skip
def test_differential_expression_formats(tmp_path, columns):
    pd.DataFrame(columns).to_csv(tmp_path / "a.csv", index=False, na_rep="NA")
    assert_lists(tmp_path / "a.csv", {"up": UP, "down": DOWN}, TESTED)


@pytest.mark.parametrize(
    "options",
    [
        {"sep": ";", "decimal": ",", "index": False},
        {"sep": "\t", "index_label": False},
        {"sep": " ", "quoting": 1},
    ],
)
def test_differential_expression_dialects(tmp_path, options):
    DESEQ.to_csv(tmp_path / "a.txt", na_rep="NA", **options)
    assert_lists(tmp_path / "a.txt", {"up": UP, "down": DOWN}, TESTED)


def test_options_change_the_rule():
    assert_lists(DESEQ.set_index("gene"), {"up": UP, "down": DOWN}, TESTED)
    assert_lists(DESEQ, {"up": UP[:5], "down": DOWN}, TESTED, min_log_fold=1)
    assert_lists(DESEQ, {"genes": UP + DOWN}, TESTED, fold_column="none")
    assert_lists(DESEQ, {"genes": GENES}, p_column="none", fold_column="none")
    assert_lists(DESEQ, {"up": UP, "down": DOWN}, GENES[:50], background=GENES[:50])
    assert_lists(UP, UP, GENES, background=DESEQ)
    rows = DESEQ.query("pvalue < 0.2")
    lists = {"up": rows.query("log2FoldChange > 0"), "down": rows.query("log2FoldChange < 0")}
    lists = {name: rows["gene"].tolist() for name, rows in lists.items()}
    assert_lists(DESEQ, lists, TESTED, p_column="pvalue", gene_fdr=0.2)


@pytest.mark.parametrize("query", ["padj < 0.05", "pvalue < 0.3"])
def test_filtered_table_is_not_its_own_background(query):
    assert_lists(DESEQ.query(query), {"up": UP, "down": DOWN})


def test_each_contrast_has_its_own_background():
    second = DESEQ[:60].assign(log2FoldChange=-FOLDS[:60])
    parts = [
        run_enrich({"0, up": UP, "0, down": DOWN}, TESTED),
        run_enrich({"1, up": DOWN, "1, down": UP}, GENES[:60]),
    ]
    expected = pd.concat(parts, ignore_index=True)
    table = pd.concat([DESEQ.assign(group=0), second.assign(group=1)])
    pd.testing.assert_frame_equal(run_enrich(table), expected)
    pd.testing.assert_frame_equal(
        run_enrich({0: DESEQ, 1: second}).drop(columns="list"), expected.drop(columns="list")
    )
    with pytest.raises(ggn.GgnError, match="--list-column 5"):
        run_enrich(table.rename(columns={"group": "dose"}))
    actual = run_enrich(table.rename(columns={"group": "dose"}), list_column=5)
    pd.testing.assert_frame_equal(actual, expected)


@pytest.mark.parametrize(
    ("table", "hint", "options", "lists", "background"),
    [
        (DESEQ[:119].iloc[:, :2], "--min-log-fold 1", {"min_log_fold": 1}, {"up": UP[:5], "down": DOWN}, TESTED),
        (DESEQ.rename(columns={"log2FoldChange": "b"}), "--fold-column 2", {"fold_column": 2}, {"up": UP, "down": DOWN}, TESTED),
        (DESEQ.assign(padj_b=1), "--p-column", {"p_column": "padj"}, {"up": UP, "down": DOWN}, TESTED),
        (DESEQ.assign(neighbor=GENES[::-1]), "--id-column", {"id_column": 1}, {"up": UP, "down": DOWN}, TESTED),
        (pd.DataFrame({"gene": UP + DOWN, "strain": ["WT"] * 10 + ["KO"] * 8}), "--list-column 2", {"list_column": 2}, {"WT": UP, "KO": DOWN}, None),
        (pd.DataFrame({"gene": UP, "cluster": ["a", "a", *[""] * 8]}), "--list-column none", {"list_column": "none"}, {"genes": UP}, None),
    ],
)  # fmt: skip
def test_hint_of_each_refusal_gives_the_right_lists(table, hint, options, lists, background):
    with pytest.raises(ggn.GgnError, match=hint):
        run_enrich(table)
    assert_lists(table, lists, background, **options)


def test_table_without_significant_genes_has_no_terms(caplog):
    assert run_enrich(DESEQ, gene_fdr=1e-9).empty
    assert "up: 0 of 0 genes tested, selected by padj < 1e-09" in caplog.text


def test_deseq2_case(data, tmp_path):
    path = ROUND / "141_deseq2.csv.gz"
    annotations, output = data / "go/human-2026-03.tsv.gz", tmp_path / "a.xlsx"
    actual = ggn.enrich(annotations, path, ontology="go@2026-01-23", output=output)
    settings = dict(pd.read_excel(output, "methods", engine="openpyxl").to_numpy())
    assert "of 458 genes" in settings["list up"] and "of 512 genes" in settings["list down"]
    assert "padj < 0.05" in settings["methods"]
    tested = pd.read_csv(path, index_col=0).dropna()
    signs = np.sign(tested.query("padj < 0.05")["log2FoldChange"])
    lists = {"up": signs.index[signs > 0], "down": signs.index[signs < 0]}
    expected = ggn.enrich(annotations, lists, tested.index, ontology="go@2026-01-23")
    pd.testing.assert_frame_equal(actual, expected)


@pytest.mark.parametrize("layout", ["{}", "Protein IDs\n{}", "table"])
def test_protein_group_counts_once(tmp_path, layout):
    text = (ROUND / "121_protein_groups.txt").read_text()
    if layout == "table":
        layout, text = "Majority protein IDs\tIntensity\n{}", text.replace("\n", "\t9\n")
    (tmp_path / "genes.txt").write_text(layout.format(text))
    leading = ["Q9Z000", "Q9Z050", "Q9Z051", "Q9Z130", "Q9Z131", "Q9Z060", "Q9Z140"]
    actual, expected = (ggn.enrich(PROTEINS, x, fdr=1) for x in (tmp_path / "genes.txt", leading))
    pd.testing.assert_frame_equal(actual, expected)
    assert actual["fdr"].min() > 0.05


def test_group_is_represented_by_its_first_usable_member():
    assert_lists(["NOPE;G0;G1", "G2 /// G3"], ["G0", "G2"])


def test_background_column_case():
    actual = ggn.enrich(PROTEINS, ROUND / "122_fore_back.tsv")
    assert set(actual["list"]) == {"Foreground"}
    assert (
        actual["p"].min()
        == pytest.approx(hypergeom.sf(7, 60, 20, 10))
        == pytest.approx(0.0013948, 1e-4)
    )


def test_background_in_other_layouts(tmp_path):
    columns = {"genes": pd.Series(UP), "All detected genes": pd.Series(TESTED)}
    assert_lists(pd.DataFrame(columns), UP, TESTED)
    labels = ["hits"] * 10 + ["background"] * 109
    assert_lists(pd.DataFrame({"gene": TESTED, "list": labels}), {"hits": UP}, TESTED)
    with pd.ExcelWriter(tmp_path / "a.xlsx") as book:
        for name, genes in {"hits": UP, "Universe": TESTED}.items():
            pd.DataFrame({"gene": genes}).to_excel(book, sheet_name=name, index=False)
    assert_lists(tmp_path / "a.xlsx", {"hits": UP}, TESTED)


def test_titled_line_case():
    assert get_list_genes(ROUND / "130_titled_line.txt") == {"130_titled_line": REPAIR}
    table = ggn.enrich(ANNOTATIONS, ["ATM"], ROUND / "130_titled_line.txt", fdr=1)
    assert set(table["size"]) == {5}


def test_side_by_side_case():
    expected = {"Up": "ATM,BRCA1,TP53", "Down": "EEF2,RPL3,RPS6"}
    assert get_list_genes(ROUND / "131_side_by_side.csv") == expected
    frame = pd.read_csv(ROUND / "131_side_by_side.csv", header=1)
    assert get_list_genes(frame) == {"gene": expected["Up"], "gene.1": expected["Down"]}


def test_merged_cells_case():
    assert get_list_genes(ROUND / "132_merged_cells.xlsx") == {"Up": REPAIR, "Down": TRANSLATION}
    frame = pd.read_excel(ROUND / "132_merged_cells.xlsx", engine="openpyxl").replace(
        {"Up": "a", "Down": "b"}
    )
    assert get_list_genes(frame) == {"a": REPAIR, "b": TRANSLATION}


def test_entrez_ids_saved_as_floats_case(caplog):
    actual = ggn.enrich(ROUND / "123_entrez.gmt", ROUND / "123b_entrez_float.csv")
    assert actual["p"].min() == pytest.approx(9.17e-8, 1e-3)
    assert actual["genes"][0].startswith("900100,900101") and "another name" not in caplog.text


def test_two_accessions_case(data, caplog):
    annotations, genes = data / "kgsim/goa_human.gaf.gz", ROUND / "140_two_accessions.txt"
    actual = ggn.enrich(annotations, genes, ontology="go@2020-10-09", fdr=1).set_index("term")
    rows = pd.read_csv(
        annotations, sep="\t", comment="!", header=None, usecols=[1, 2, 3, 4], dtype=str
    )
    rows = rows[(rows[2] == "ALDOA") & ~rows[3].str.contains("NOT", na=False)]
    assert rows[1].nunique() == 2 and "ambiguous" not in caplog.text
    for _, terms in rows[rows[4].isin(actual.index)].groupby(1)[4]:
        assert (actual.loc[terms, "genes"].str.count("ALDOA") == 1).all() and len(terms)
    assert actual["hits"].max() == 9


@pytest.mark.parametrize("run", [partial(ggn.enrich, TERMS), ggn.summarise])
def test_list_of_namespaces_is_rejected(run):
    with pytest.raises(ggn.GgnError, match=r"namespace .*\['bp'\]"):
        run(["GO:0005829"], namespace=["bp"])


@pytest.mark.parametrize(
    "text",
    [
        "\n".join(["up", *UP, "", "down", *DOWN]),
        f"up: {', '.join(UP)}\ndown: {', '.join(DOWN)}",
        f"cluster,genes\nup,{';'.join(UP)}\ndown,{';'.join(DOWN)}",
    ],
)
def test_lists_under_headings_or_in_rows(tmp_path, text):
    (tmp_path / "a.txt").write_text(text)
    assert_lists(tmp_path / "a.txt", {"up": UP, "down": DOWN})


@pytest.mark.parametrize("flags", [("1", "0"), ("x", "")])
def test_unknown_flag_column_is_rejected(tmp_path, flags):
    table = pd.DataFrame({"gene": UP + DOWN, "hit": np.repeat(flags, [len(UP), len(DOWN)])})
    table.to_csv(tmp_path / "a.csv", index=False)
    with pytest.raises(ggn.GgnError, match=r"2 \(hit\).*--list-column none"):
        run_enrich(tmp_path / "a.csv")
    assert_lists(tmp_path / "a.csv", {"a": UP + DOWN}, list_column="none")
