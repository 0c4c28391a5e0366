"""The test against goatools and SciPy, the groups against a dense formula, and list formats."""

import datetime
from itertools import islice, zip_longest

import numpy as np
import pandas as pd
import pytest
from helpers import ROOT, make_random_dag
from scipy.sparse import csr_array
from scipy.special import xlogy
from scipy.stats import betabinom, false_discovery_control, hypergeom

import ggn
from ggn.apps.enrichment.hypergeometric import compute_log_fdr, compute_log_p
from ggn.apps.enrichment.representatives import (
    DEFAULT_SETTINGS,
    CandidateTerms,
    compute_evidence,
    select_representatives,
)

GRAPH = make_random_dag(40, 0)
_RNG = np.random.default_rng(0)
TERMS = {f"G{k}": list(_RNG.choice(GRAPH.ids[10:], 2)) for k in range(300)}
UP, DOWN = ([x for x in TERMS if term in TERMS[x]][:12] for term in GRAPH.ids[-2:])
DOWN = DOWN[:9]
COLUMNS = (
    "list term name namespace hits size fold p fdr genes group representative representative_name"
)


def run_enrich(genes, annotations=TERMS, **options):
    return ggn.enrich(annotations, genes, ontology=GRAPH, **options)


@pytest.mark.parametrize("population", [1, 7, 60, 20_000])
def test_p_values_match_scipy(population):
    rng = np.random.default_rng(population)
    for draws in {0, population, *rng.integers(population + 1, size=3) // [1, 5, 50]}:
        sizes = rng.integers(1, population + 1, 30)
        hits = rng.integers((sizes + draws - population).clip(0), sizes.clip(0, draws) + 1)
        actual = compute_log_p(hits, sizes, draws, population)
        expected = hypergeom.sf(hits - 1, population, sizes, draws)
        np.testing.assert_allclose(np.exp(actual), expected, 1e-9, 1e-300)
        np.testing.assert_allclose(
            np.exp(compute_log_fdr(actual)), false_discovery_control(expected), 1e-9, 1e-300
        )


def test_p_value_that_underflows_a_float():
    (actual,) = compute_log_p(np.array([900]), np.array([1000]), 1000, 20_000)
    assert actual == pytest.approx(hypergeom.logsf(899, 20_000, 1000, 1000)) and actual < -1000


@pytest.mark.parametrize("background", [None, [*UP, *list(TERMS)[::2]]])
def test_results_match_goatools(tmp_path, background):
    from goatools.go_enrichment import GOEnrichmentStudy
    from goatools.obo_parser import GODag

    ids = {term: f"GO:{9900001 + k}" for k, term in enumerate(GRAPH)}
    lines = ["format-version: 1.2\ndata-version: 1\n"]
    for term, key in ids.items():
        lines.append(f"\n[Term]\nid: {key}\nname: {term}\nnamespace: biological_process\n")
        for k, parent in enumerate(GRAPH.parents(term)):
            lines.append(f"{'relationship: part_of' if k else 'is_a:'} {ids[parent]}\n")
    (obo := tmp_path / "go.obo").write_text("".join(lines))
    terms = {x: {ids[t] for t in members if GRAPH.parents(t)} for x, members in TERMS.items()}
    actual = ggn.enrich(terms, UP, background, ontology=obo, fdr=1).set_index("term")
    dag = GODag(str(obo), optional_attrs={"relationship"}, prt=None)
    options = {"relationships": {"part_of"}, "methods": ["fdr_bh"], "alternative": "greater"}
    study = GOEnrichmentStudy({x for x in background or terms if terms[x]}, terms, dag, **options)
    expected = [x for x in study.run_study(UP, prt=None) if x.study_count]
    assert len(expected) == len(actual) > 10
    for x in expected:
        row = actual.loc[x.GO]
        fold = x.study_count / x.study_n / (x.pop_count / x.pop_n)
        assert [row.p, row.fdr, row.fold] == pytest.approx(
            [x.p_uncorrected, x.p_fdr_bh, fold], 1e-9, 0
        )
        assert (row.hits, row["size"]) == (x.study_count, x.pop_count)
        assert row.genes.split(",") == sorted(x.study_items)


def test_evidence_adds_a_beta_binomial():
    hits, sizes = np.array([1, 4, 9]), np.array([1, 50, 12])
    expected = 7 + betabinom.logpmf(hits, sizes, 2.5, 1)
    np.testing.assert_allclose(compute_evidence(np.full(3, -7), hits, sizes, 2.5), expected)


@pytest.mark.parametrize("seed", range(5))
def test_lazy_selection_equals_greedy_selection(seed):
    rng = np.random.default_rng(seed)
    term_genes = (rng.random((60, 25)) < rng.random((60, 1)) / 2) | np.eye(60, 25, dtype=bool)
    term_genes[25:, 0], namespaces = True, rng.integers(2, size=60)
    terms = CandidateTerms(
        csr_array(term_genes), rng.uniform(1, 4, 60) * term_genes.sum(1), namespaces
    )
    hits, weights, expected = term_genes.sum(1), terms.weights, []
    fractions = term_genes * (1 - np.exp(-weights / hits / DEFAULT_SETTINGS.scale))[:, None]
    jaccard = (shared := 1 * term_genes @ term_genes.T) / (hits + hits[:, None] - shared)
    jaccard *= np.exp(weights / hits - (weights / hits)[:, None]).clip(0, 1)

    def compute_gains(selected):
        rest = 1 - term_genes @ fractions[selected].max(0, initial=0) / hits
        return (rest * weights + hits * xlogy(rest, rest)).clip(0)

    while True:
        members = [[x for x in expected if namespaces[x] == space] for space in namespaces]
        min_gains = np.minimum(DEFAULT_SETTINGS.min_gain, weights / 2)
        eligible = [
            k
            for k in range(60)
            if (jaccard[k, members[k]] < 0.5).all() and compute_gains(members[k])[k] >= min_gains[k]
        ]
        if not eligible or not compute_gains(expected)[eligible].any():
            break
        expected.append(max(eligible, key=compute_gains(expected).__getitem__))
    assert len(expected) > 3
    assert [k for k, _ in islice(select_representatives(terms, 0.5), len(expected))] == expected


def test_groups_count_from_one_in_each_list():
    actual = run_enrich({"up": UP, "down": DOWN})
    assert " ".join(actual) == COLUMNS and (actual["fdr"] <= 0.05).all()
    for (_, rows), term in zip(actual.groupby("list", sort=False), GRAPH.ids[-2:], strict=True):
        assert rows["group"].unique().tolist() == list(range(1, rows["group"].max() + 1))
        assert (rows.groupby("group")["term"].transform("first") == rows["representative"]).all()
        assert rows["term"].iloc[0] == term
    assert (run_enrich(UP, threshold=1).pipe(lambda x: x["term"] == x["representative"])).all()
    assert run_enrich(UP, threshold=0)["group"].max() == 1


def test_a_process_explains_its_regulators_but_is_not_tested_on_them(tmp_path):
    terms = {"a": "", "b": "", "c": "", "d": "relationship: regulates X:b\n"}
    stanzas = (f"[Term]\nid: X:{x}\nis_a: X:root\n{relation}\n" for x, relation in terms.items())
    (obo := tmp_path / "x.obo").write_text("[Term]\nid: X:root\n\n" + "".join(stanzas))
    annotations = {f"G{k}": "X:" + ("b" if k < 8 else "d" if k < 20 else "c") for k in range(400)}
    actual = ggn.enrich(annotations, [f"G{k}" for k in range(4, 14)], ontology=obo)
    assert actual[["term", "hits", "size", "group"]].to_numpy().tolist() == [
        ["X:b", 4, 8, 1],
        ["X:d", 6, 12, 1],
    ]
    assert actual["p"][0] > actual["p"][1]


def test_interferon_group_survives_other_signals(data):
    up = (ROOT / "docs/examples/up.txt").read_text().split()
    inflamed = "IL6 IL1B IL1A TNF CXCL1 CXCL2 CXCL3 CXCL8 CCL2 CCL3 CCL4 CCL5 CCL20 NFKB1 NFKBIA"
    annotations = data / "go/human-2026-03.tsv.gz"
    noise = pd.read_csv(annotations, sep="\t")["gene"].drop_duplicates()[::100].tolist()
    lists = {"alone": up, "mixed": [*up, *inflamed.split(), *noise]}
    actual = ggn.enrich(annotations, lists, ontology="go@2026-01-23")
    rows = actual[actual["name"] == "type I interferon-mediated signaling pathway"]
    assert len(rows) == 2 and rows["representative_name"].str.contains("interferon").all()
    assert rows["group"].max() <= 10


def test_narrow_term_is_not_merged_into_its_parent():
    graph = ggn.read_graph([("narrow", "broad"), ("broad", "root"), ("rest", "root")])
    annotations = {
        f"G{k}": "narrow" if k < 60 else "broad" if k < 200 else "rest" for k in range(9000)
    }
    actual = ggn.enrich(annotations, [f"G{k}" for k in range(34, 76)], ontology=graph)
    assert actual[["term", "hits", "group"]].to_numpy().tolist() == [
        ["broad", 42, 1],
        ["narrow", 26, 2],
    ]


def format_columns(*columns, separator="\t"):
    return pd.DataFrame(zip_longest(*columns)).to_csv(sep=separator, header=False, index=False)


LONG = [*((x, "up") for x in UP), *((x, "down") for x in DOWN)]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.gmt", "\t".join(["up", "", *UP]) + "\n" + "\t".join(["down", "a, b", *DOWN])),
        ("a.tsv", format_columns(["up", *UP], ["down", *DOWN])),
        (
            "a.csv",
            "My lists;\n;\n" + format_columns(["up", *UP], ["down", *DOWN], separator=";").lower(),
        ),
        ("a.csv", format_columns(["up", "#N/A", *UP], ["down", *DOWN], separator=",")),
        ("a.csv", "Gene,logFC,Direction\n" + "".join(f"{x},1.5,{y}\n" for x, y in LONG)),
        ("a.txt", "cluster gene\n" + "".join(f"r{x} {y} {x}\n" for x, y in LONG)),
        ("a.tsv", format_columns(["up", "NOPE", *UP], ["down", "1-Mar", *DOWN])),
        ("a.tsv", "".join(f"{x}\t{y}\n" for x, y in LONG)),
        ("a.xlsx", None),
    ],
)
def test_two_lists_in_one_file(tmp_path, name, text):
    if text:
        (tmp_path / name).write_text(text)
    else:
        with pd.ExcelWriter(tmp_path / name) as book:
            for sheet, genes in {"up": UP, "down": DOWN}.items():
                pd.DataFrame({"Symbol": genes}).to_excel(book, sheet_name=sheet, index=False)
    pd.testing.assert_frame_equal(run_enrich(tmp_path / name), run_enrich({"up": UP, "down": DOWN}))


@pytest.mark.parametrize(
    "text",
    [
        "\n".join(UP),
        ", ".join(UP),
        "Up\n" + "\n\n".join(UP + UP).lower(),
        "".join(f"{x}\t2.5\n" for x in UP),
        "id,symbol,score\n" + "".join(f"{k},{x},2\n" for k, x in enumerate(UP)),
    ],
)
def test_one_list(tmp_path, caplog, text):
    (tmp_path / "up.txt").write_text(text)
    pd.testing.assert_frame_equal(run_enrich(tmp_path / "up.txt"), run_enrich({"up": UP}))
    assert "not found" not in caplog.text


def test_unused_and_renamed_genes_are_reported(tmp_path, caplog):
    rows = (
        f"DB\tP{x}\t{x}\tenables\t{term}\tR\tIDA\t\tF\t\told{x}|both\tprotein\ttaxon:1\t20200101\tDB\n"
        for x, members in TERMS.items()
        for term in members
    )
    (gaf := tmp_path / "a.gaf").write_text("!gaf-version: 2.2\n" + "".join(rows))
    unusable = ["#N/A", "NOPE", "1-Mar", "Sep-02", datetime.date(2026, 9, 7), 46082, "both"]
    genes = [*unusable, f"P{UP[0]}", f"old{UP[1]}", *UP[2:], DOWN[0]]
    pd.DataFrame(genes).to_csv(tmp_path / "up.csv", header=False, index=False)
    background = [x for x in TERMS if x != DOWN[0]]
    actual = run_enrich(tmp_path / "up.csv", gaf, background=background, format="gaf")
    assert actual["p"].tolist() == run_enrich(UP, background=background)["p"].tolist()
    for message in (
        "2 genes not found in the annotations: #N/A, NOPE",
        "as MARCH1 becomes 1-Mar: 1-Mar, Sep-02, 2026-09-07, 46082",
        "1 gene ambiguous: both",
        f"1 gene not in the background: {DOWN[0]}",
        f"used: old{UP[1]} ({UP[1]})",
    ):
        assert message in caplog.text


@pytest.mark.parametrize(
    ("genes", "options", "message"),
    [
        (["NOPE"], {}, "none of its genes can be tested.*NOPE"),
        ([], {}, "empty"),
        (pd.DataFrame([UP[:6], UP[6:]]), {}, "several genes on a line"),
        (UP, {"background": ["NOPE"]}, "none of the background's genes"),
        (UP, {"min_log_fold": -1}, "min_log_fold must be a number"),
        (UP, {"gene_fdr": "0.1"}, "gene_fdr must be a number in"),
        (None, {}, "empty"),
        (UP, {"fdr": 5}, "fdr must be a number in"),
        (UP, {"output": "a.pdf"}, "--plot draws"),
        (UP, {"plot": "a.jpg"}, "must end in"),
        (["absent.txt"], {}, "absent.txt: No such file"),
    ],
)
def test_invalid_arguments(genes, options, message):
    with pytest.raises(ggn.GgnError, match=message):
        run_enrich(genes, **options)


def test_cli(cli, tmp_path, caplog, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pd.DataFrame(GRAPH.edges())[[0, 2]].to_csv("g.csv", header=["child", "parent"], index=False)
    pd.Series(TERMS).explode().to_csv("a.csv", header=False)
    (tmp_path / "up.txt").write_text("\n".join(UP))
    (tmp_path / "flat.txt").write_text(DOWN[0])
    arguments = "enrich", "a.csv", "--ontology", "g.csv", "--genes", "flat.txt"
    lines = cli(*arguments, "--genes", "up.txt").stdout.splitlines()
    assert lines[0].split() == COLUMNS.split() and len(lines) == 1 + len(run_enrich(UP))
    assert "the background is the 300 annotated genes" in caplog.text
    assert "flat: 1 of 1 gene tested; no significant term" in caplog.text
    for name in ("a.xlsx", "a.html"):
        assert cli(*arguments, "-o", name, "--plot", "a.svg", "--map", "a.png").exit_code == 0
    assert "No term is significant" in (tmp_path / "a.svg").read_text()
    assert "is an input" in cli(*arguments, "-o", "flat.txt").stderr
