"""How `summarise` reads each kind of table."""
# ruff: noqa: E501 (a format's row is easier to read on one line)

import numpy as np
import pandas as pd
import pytest
from helpers import CASES, ROOT

import ggn
from ggn.apps.enrichment.options import LINKAGES, THRESHOLDS
from ggn.ontology.load import GraphPurpose, load_graph

CYCLE, MITOTIC, IMMUNE, INNATE = "GO:0007049", "GO:0000278", "GO:0006955", "GO:0045087"
NAMES = {
    CYCLE: "cell cycle",
    MITOTIC: "mitotic cell cycle",
    IMMUNE: "immune response",
    INNATE: "innate immune response",
}
P = {CYCLE: 0.01, MITOTIC: 1e-9, IMMUNE: 1e-5, INNATE: 0.002}
REPRESENTATIVES = [MITOTIC, MITOTIC, IMMUNE, IMMUNE]


@pytest.fixture(scope="module")
def go():
    return load_graph("go@2020-10-09", GraphPurpose.ANNOTATE)


@pytest.fixture
def summarise_text(go, tmp_path):
    def summarise(text, **options):
        (tmp_path / "r.txt").write_text(text.replace("|", "\t"))
        return ggn.summarise(tmp_path / "r.txt", **{"ontology": go} | options)

    return summarise


def format_table(header, layout, labels="...."):
    """In `layout`, `r` is a ratio that ranks the terms in reverse, and `m` a row's label."""
    rows = (
        layout.format(
            t=t, n=NAMES[t], N=NAMES[t].upper().replace(" ", "_"), p=p, l=-np.log10(p), r=-np.log10(p) / 10, m=m
        )
        for (t, p), m in zip(P.items(), labels, strict=True)
    )  # fmt: skip
    return "\n".join([header, *rows, ""])


def test_msigdb_names_resolve_and_signs_are_separate(caplog):
    actual = ggn.summarise(CASES / "61_fgsea_msigdb.tsv", threshold=0)
    assert actual["representative"].tolist() == [
        MITOTIC if x > 0 else INNATE for x in actual["NES"]
    ]
    assert "without a live term" not in caplog.text


def test_each_cluster_keeps_its_own_p_values(go):
    actual = ggn.summarise(CASES / "62_comparecluster.csv", ontology=go, threshold=0)
    assert actual["representative"].tolist() == [MITOTIC] * 3 + [INNATE] * 3


@pytest.mark.parametrize("case", ["66_string.tsv", "69_goatools.xlsx", "70_utf16.txt"])
def test_the_same_enrichment_in_any_form(go, case):
    actual = ggn.summarise(CASES / case, ontology=go, threshold=1)
    assert actual["group"].tolist() == [3, 1, 5, 4, 2, 7, 6, 8]


def test_a_row_goes_to_the_query_in_which_it_is_significant(go, caplog):
    actual = ggn.summarise(CASES / "91_gprofiler_queries.csv", ontology=go, threshold=0)
    assert actual["list"].tolist() == ["up", "down", "down"]
    assert actual["representative"].tolist() == ["GO:0006281", "GO:0006096", "GO:0006096"]


def test_panther_directions_are_separate(go):
    actual = ggn.summarise(CASES / "92_panther.txt", ontology=go, threshold=0)
    assert actual["group"].tolist() == [1, 2, 1]


@pytest.mark.parametrize(
    ("case", "first", "message"),
    [
        ("95_log_in_header.tsv", MITOTIC, ""),
        ("95b_marked_p.tsv", MITOTIC, "line 4 (#DIV/0!)"),
        ("95c_no_p.tsv", CYCLE, "no column has p-values"),
    ],
)
def test_first_representative(go, caplog, case, first, message):
    actual = ggn.summarise(CASES / case, ontology=go)
    assert set(actual.query("group == 1")["representative"]) == {first}
    assert message in caplog.text if message else not caplog.text


@pytest.mark.parametrize(
    ("header", "layout"),
    [
        ("NAME|GS<br> follow link to MSigDB|GS DETAILS|SIZE|ES|NES|NOM p-val|FDR q-val|FWER p-val|RANK AT MAX|", "GOBP_{N}|GOBP_{N}|Details ...|9|{r}|2|{p}|{r}|{r}|7|"),
        ("pathway,log2err,padj,ES", "GO_{N},{r},{p},{r}"),
        ("ONTOLOGY,ID,Description,GeneRatio,RichFactor,FoldEnrichment,zScore,pvalue,p.adjust,qvalue", "BP,{t},{n},1/9,{r},3,2,{p},1,1"),
        ("Term|Overlap|P-value|Adjusted P-value|Old P-value|Old Adjusted P-value|Odds Ratio|Genes", "{n} ({t})|2/9|{p}|1|0|0|3|A;B"),
        ("GO Term|Description|P-value|FDR q-value|Enrichment|N|B|n|b|Genes", "{t}|{n}|{p:.2E}|1|3|9|8|7|6|[A - a, B - b]"),
        ("Enrichment FDR,nGenes,Pathway Genes,Fold Enrichment,Pathway,URL", "{p},3,9,2.5,{n} ,http://amigo.geneontology.org/amigo/term/{t}"),
        ("GroupID|Category|Term|Description|LogP|Log(q-value)|InTerm_InList", "{r}_Member|GO Biological Processes|{t}|{n}|-{l}|0|3/9"),
        ("geneSet|description|size|overlap|expect|enrichmentRatio|pValue|FDR", "{t}|{n}|9|2|{r}|3|{p}|1"),
        ("TermID|Name|Value|LogSize|Frequency|Uniqueness|Dispensability", "{t}|{n}|-{l}|2.1|{r}|{r}|{r}"),
        ("category|over_represented_pvalue|under_represented_pvalue|term", "{t}|{p}|{r}|{n}"),
        ("Term|Ont|N|DE|P.DE", "{t}|{n}|BP|9|3|{p}"),
        ("Analysis Type:|Test\nGenes:|300\nGO biological process complete|log (300)|log phase (raw P-value)", "{n} ({t})|3|{p}"),
        ("id|Gene list|Biological process FDR|topology", "{t}|A,B{r}|{p}|{r}"),
        ("id|-log10(p)", "{t}|{l}"),
        ("id|negLog10Padj|size", "{t}|{l}|9"),
        ("id|Fisher", "{t}|{p}"),
        ("id|p", "{t}|p < {p} **"),
        ("id;p", "{t};≤{p:.9f}"),
        ("", "{n}|{p}"),
        ("", "{n},{p}"),
    ],
)  # fmt: skip
def test_p_value_column_of_each_tool(summarise_text, caplog, header, layout):
    actual = summarise_text(format_table(header, layout))
    assert actual["representative"].tolist() == REPRESENTATIVES and actual["group"].tolist() == [
        1,
        1,
        2,
        2,
    ]
    assert not caplog.text


@pytest.mark.parametrize(
    "title",
    ["GeneRatio", "RichFactor", "ES", "log2FC", "Fold Enrichment", "strength", "recall", "log2err", "% of genes"],
)  # fmt: skip
def test_ratio_or_effect_is_not_a_p_value(summarise_text, caplog, title):
    actual = summarise_text(format_table(f"id|{title}", "{t}|{p}"))
    assert actual["representative"].tolist() == [CYCLE, CYCLE, IMMUNE, IMMUNE]
    assert "no column has p-values" in caplog.text


@pytest.mark.parametrize(
    ("title", "one", "other"),
    [
        ("Cluster", 0, 1),
        ("query", "query_1", "query_2"),
        ("GeneList", "liver", "brain"),
        ("group", "liver", "brain"),
        ("anything", "Upregulated", "Downregulated"),
        ("anything", "Up in KO", "KO_down"),
        ("T cell cluster", "naive", "memory"),
        (".sign", "activated", "suppressed"),
        ("side", "top", "bottom"),
        ("normalizedEnrichmentScore", 1.5, -1.5),
        ("enrichmentScore", 0.5, "−0.5"),
        ("NES", 1.5, "(1.5)"),
        ("log2 fold enrichment", 0.5, -0.5),
        ("Fold Enrichment", 2, 0.5),
        ("Odds Ratio", "Inf", 0),
    ],
)
def test_lists_and_directions_are_never_pooled(summarise_text, title, one, other):
    actual = summarise_text(
        format_table(f"id|p|{title}", "{t}|{p}|{m}", [one, other, one, other]), threshold=0
    )
    assert actual["representative"].tolist() == [IMMUNE, MITOTIC] * 2


def test_repeated_terms_require_a_list_column(summarise_text, caplog):
    text = f"strain|id|p\na|{CYCLE}|1e-9\na|{MITOTIC}|0.01\nb|{CYCLE}|0.02\nb|{MITOTIC}|1e-5"
    with pytest.raises(
        ggn.GgnError, match=r"1 \(strain\) may distinguish several lists.*--list-column 1"
    ):
        summarise_text(text)
    assert summarise_text(text, list_column=1)["representative"].tolist() == [
        CYCLE,
        CYCLE,
        MITOTIC,
        MITOTIC,
    ]
    assert (
        set(summarise_text(text, list_column="none")["representative"]) == {CYCLE}
        and not caplog.text
    )
    summarise_text(text.replace("b|", "a|"))
    assert f"several p-values, of which the smallest counts: {MITOTIC}, {CYCLE}" in caplog.text


@pytest.mark.parametrize(
    ("header", "lists"),
    [
        ("p_value__a|p_value__b", ("a", "b")),
        ("a (raw P-value)|b (raw P-value)", ("a", "b")),
        ("p_up|FDR_down", ("up", "down")),
        ("P.Up|P.Down", ("up", "down")),
    ],
)
def test_a_row_comes_once_for_each_list_in_which_it_is_significant(summarise_text, header, lists):
    actual = summarise_text(
        f"id|{header}\n{CYCLE}|1e-9|0.01\n{MITOTIC}|0.9|1e-5\n{IMMUNE}|0.3|1", threshold=0
    )
    assert actual[["id", "list", "representative"]].to_numpy().tolist() == [
        [CYCLE, lists[0], CYCLE],
        [CYCLE, lists[1], MITOTIC],
        [MITOTIC, lists[1], MITOTIC],
        [IMMUNE, "", IMMUNE],
    ]


@pytest.mark.parametrize(
    ("header", "layout", "message"),
    [
        ("id|padj_liver|padj_brain", "{t}|{p}|{r}", r"2 \(padj_liver\), 3 \(padj_brain\)"),
        ("id|FDR|FDR", "{t}|{p}|{r}", r"2 \(FDR\), 3 \(FDR\)"),
        ("term pvalue", "{n} {p}", "separate the columns with tabs"),
        ("GO term pvalue", "{n} ({t}) {p}", "separate the columns with tabs"),
        ("id|mine", "{t}|{r}", r"2 \(mine\) may or may not be p-values"),
        ("id|p_values", "{t}|c({p}, 1)", "not one p-value"),
        ("id|pvalue", "{t}|{l}", "which is not a p-value"),
        ("id|pvalue", "|{p}", "no column contains terms"),
        ("ID|Description|pvalue", "hsa04110|{n}|{p}", "contains no id of the ontology"),
    ],
)
def test_ambiguous_tables_are_rejected(summarise_text, header, layout, message):
    with pytest.raises(ggn.GgnError, match=message):
        summarise_text(format_table(header, layout))


def test_unit_row_and_error_cell_are_data(summarise_text):
    actual = summarise_text(
        format_table("no|id|ES|p\n-|-|-|[-]", "{m}|{t}|{r}|{p}", ["#REF!", 2, 3, 4])
    )
    assert actual["representative"].tolist()[1:] == REPRESENTATIVES


def test_similar_list_names_are_reported(summarise_text, caplog):
    summarise_text(format_table("id|p|query", "{t}|{p}|{m}", ["liver", "Liver"] * 2))
    assert "Liver and liver" in caplog.text


@pytest.mark.parametrize("layout", ["{t}", "{n}", "{t} {n}", "{n} ({t})"])
def test_a_list_of_one_column(summarise_text, layout):
    actual = summarise_text(format_table("GO term", layout))
    assert list(actual)[:2] == ["GO term", "group"]
    assert actual["representative"].tolist() == [CYCLE, CYCLE, IMMUNE, IMMUNE]


def test_an_unused_column_of_yes_and_no_is_reported(summarise_text, caplog):
    summarise_text(format_table("id|p|significant", "{t}|{p}|{m}", ["TRUE", "FALSE"] * 2))
    assert "3 (significant) holds yes or no" in caplog.text


@pytest.mark.parametrize("ontology", [None, "go@2020-10-09"])
def test_unknown_names_are_reported_at_once(summarise_text, caplog, ontology):
    text = "cell cylce\nmitotic cell cycle\ncell-division cycle\nimune response\ntranscription, DNA-templated\n"
    actual = summarise_text(text, ontology=ontology)
    assert actual["representative"].tolist()[:3] == ["cell cylce", MITOTIC, MITOTIC]
    assert f"'cell cycle' {CYCLE}" in caplog.text and f"'immune response' {IMMUNE}" in caplog.text
    assert "2 rows without" in caplog.text


@pytest.mark.parametrize(
    "options", [["--namespace", "bp"], ["--ontology", "go:bp"], ["--ontology", "go@2020-10-09", "--namespace", "bp"]]
)  # fmt: skip
def test_other_namespace_is_not_reported_as_obsolete(cli, tmp_path, caplog, options):
    (tmp_path / "r.tsv").write_text(f"term\tp\n{CYCLE}\t0.1\nGO:0005634\t0.01\ncytosol\t0.02\n")
    assert cli("summarise", tmp_path / "r.tsv", *options).exit_code == 0
    assert "2 rows outside the namespace biological_process" in caplog.text
    assert "live" not in caplog.text and "unknown" not in caplog.text


@pytest.mark.parametrize("text", ["", '""\n', "ID|Description|pvalue\n", "# GO|NS|p_uncorrected\n", "Test Type:|FISHER\nGO process|a (raw P-value)\n"])  # fmt: skip
def test_an_enrichment_without_rows(summarise_text, text):
    with pytest.raises(ggn.GgnError, match="has no rows"):
        summarise_text(text)


@pytest.mark.parametrize("empty", [[], {}, pd.DataFrame(), pd.DataFrame(columns=["id", "p"])])
def test_empty_containers(go, empty):
    with pytest.raises(ggn.GgnError, match="has no rows"):
        ggn.summarise(empty, ontology=go)


@pytest.mark.parametrize(
    "results",
    [
        P,
        list(P.items()),
        pd.Series(P),
        -np.log10(pd.Series(P, name="-log10(p)")),
        pd.DataFrame({"p": P}),
        pd.DataFrame(P.items()),
        pd.DataFrame({"name": NAMES.values(), "p": P.values()}, index=[7, 7, 2, 1]),
        {"term": list(P), "p": list(P.values())},
        [{"term": term, "p": p} for term, p in P.items()],
    ],
)
def test_in_memory_containers(go, results):
    assert ggn.summarise(results, ontology=go)["representative"].tolist() == REPRESENTATIVES


@pytest.mark.parametrize("kind", [list, tuple, np.array, pd.Series, pd.DataFrame])
def test_missing_values_are_skipped(go, caplog, kind):
    actual = ggn.summarise(kind([MITOTIC, None, "cell cycle", np.nan, IMMUNE]), ontology=go)
    assert actual["representative"].tolist() == [MITOTIC, MITOTIC, IMMUNE] and not caplog.text


def test_a_dict_of_lists(go):
    actual = ggn.summarise({"a": [CYCLE, MITOTIC], "b": [MITOTIC, CYCLE]}, ontology=go)
    assert actual["representative"].tolist() == [CYCLE, CYCLE, MITOTIC, MITOTIC]


@pytest.mark.parametrize("measure", THRESHOLDS)
def test_no_measure_puts_most_terms_in_one_group(go, measure):
    actual = ggn.summarise(ROOT / "docs/examples/enrichment.tsv", ontology=go, measure=measure)
    sizes = actual["group"].value_counts()
    assert sizes.max() < len(actual) / 3 and 15 <= len(sizes) <= 45


def test_the_settings_are_those_that_the_search_chose():
    trials = pd.read_csv(ROOT / "benchmarks/summary_search.tsv", sep="\t")
    selected = trials.query("chosen == 'yes'").set_index(["setting", "measure"]).sort_index()
    assert selected.loc["threshold", "value"].astype(float).to_dict() == THRESHOLDS
    best = trials.query("setting == 'linkage'").sort_values("mean")
    assert dict(zip(best["measure"], best["value"], strict=True)) == LINKAGES
    assert best["measure"].iloc[-1] == next(iter(LINKAGES))


def test_tie_goes_to_the_more_specific_term(go):
    actual = ggn.summarise({IMMUNE: 0.01, INNATE: 0.01}, ontology=go)
    assert set(actual["representative"]) == {INNATE}


TIED = pd.DataFrame({"term": [*(f"n{k}" for k in range(24)), "lost", "gone"], "p": [0.01, 0.001, None] * 8 + [0.01] * 2, "query": [*"ab"] * 13})  # fmt: skip
TREE = ggn.read_graph([(f"n{k}", f"n{(k - 1) // 3}") for k in range(1, 40)])


@pytest.mark.parametrize("options", [{}, {"groups": 7}, {"measure": "lin"}])
def test_the_order_of_the_rows_does_not_matter(options):
    expected = ggn.summarise(TIED, ontology=TREE, **options)
    for seed in range(20):
        actual = ggn.summarise(TIED.sample(frac=1, random_state=seed), ontology=TREE, **options)
        pd.testing.assert_frame_equal(actual.sort_index(), expected)


def test_unknown_label_column_is_rejected_until_an_option_resolves_it():
    path = CASES / "round4/136_strain_column.tsv"
    with pytest.raises(ggn.GgnError, match=r"1 \(strain\).*--list-column 1.*--list-column none"):
        ggn.summarise(path)
    actual = ggn.summarise(path, list_column=1, threshold=0)
    assert actual["representative"].tolist() == ["GO:0006260"] * 2 + ["GO:0051607"] * 2
    assert ggn.summarise(path, list_column="none", threshold=0)["group"].max() == 1


@pytest.mark.parametrize("labels", [["F", "M"] * 2, ["TRUE", "FALSE"] * 2, ["day 1", "day 7"] * 2])
def test_other_label_columns_are_rejected(summarise_text, labels):
    text = format_table("id|p|mine", "{t}|{p}|{m}", labels)
    with pytest.raises(ggn.GgnError, match="--list-column 3"):
        summarise_text(text)
    actual = summarise_text(text, list_column=3, threshold=0)
    assert actual["representative"].tolist() == [IMMUNE, MITOTIC] * 2


def test_merged_list_cells_are_filled(summarise_text):
    text = format_table("cluster|id|p", "{m}|{t}|{p}", ["a", "", "b", ""])
    assert summarise_text(text, threshold=0)["representative"].tolist() == REPRESENTATIVES


def test_labels_of_namespaces_and_databases_are_not_lists(summarise_text):
    text = f"source|id|p\nBP|{CYCLE}|0.01\nBP|{MITOTIC}|1e-9\nCC|GO:0005634|0.01\n"
    actual = summarise_text(text + "KEGG|KEGG:04110|0.01\nBP|GO:0006281|0.01\nCC|GO:0005829|0.01")
    assert actual["representative"][0] == MITOTIC
