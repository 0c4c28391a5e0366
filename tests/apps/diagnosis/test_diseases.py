"""`match` on diseases: frequencies, merging, absent features, shortlists, and the report."""

import gzip
import itertools
import json
import re

import numpy as np
import pandas as pd
import pytest
from browser import assert_labels_stay_visible, open_page
from helpers import make_random_dag
from scipy.stats import entropy

import ggn
from ggn.apps.annotations.frequencies import parse_frequency
from ggn.apps.diagnosis import coverage
from ggn.apps.diagnosis.ranking import select_top

NAMES = "all", "eye", "lens", "cloudy lens", "hand", "short thumb", "long finger", "fit", "cough"
ID = {name: f"HP:990000{k}" for k, name in enumerate(NAMES)}
PARENTS = {"lens": "eye", "cloudy lens": "lens", "short thumb": "hand", "long finger": "hand"}
MARKUP = "<img src=x onerror=alert(1)> & {{ 1 + 1 }}"
HEADER = "database_id disease_name qualifier hpo_id evidence frequency aspect".split()  # noqa: SIM905
DISEASES = {
    ("OMIM:1", "Eye-hand syndrome, type 1"): {"cloudy lens": "9/10", "short thumb": "HP:0040283"},
    ("ORPHA:1", "EYE-HAND syndrome 1"): {"cloudy lens": "HP:0040281", "fit": ""},
    ("ORPHA:2", "Hand-eye syndrome 1"): {"eye": "", "short thumb": "NOT", "cough": "50%"},
    ("OMIM:3", MARKUP): {"short thumb": "3/3", "fit": "0/7"},
}
GENES = "ncbi_gene_id\tgene_symbol\tassociation_type\tdisease_id\n" + "".join(
    f"NCBIGene:{k}\t{symbol}\tMENDELIAN\t{disease}\n"
    for k, symbol, disease in [(1, "AAA", "OMIM:1"), (2, "BBB", "ORPHA:1"), (3, "CCC", "OMIM:3")]
)


@pytest.fixture
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "hp.obo").write_text(
        "".join(
            f"[Term]\nid: {ID[x]}\nname: {x}\n"
            + f"is_a: {ID[PARENTS.get(x, 'all')]}\n" * (x != "all")
            for x in NAMES
        )
    )
    rows = [
        (*disease, "NOT" * (x == "NOT"), ID[term], "PCS", x * (x != "NOT"), "P")
        for disease, terms in DISEASES.items()
        for term, x in terms.items()
    ]
    pd.DataFrame(rows, columns=HEADER).to_csv("d.hpoa", sep="\t", index=False)
    (tmp_path / "genes.txt").write_text(GENES)
    return tmp_path


def match(**options):
    options = {"terms": None if "queries" in options else "lens,short thumb"} | options
    return ggn.match("d.hpoa", ontology="hp.obo", **options).set_index("disease")


def format_term(name):
    return f"{ID[name]} ({name})"


@pytest.mark.parametrize("seed", range(3))
def test_coverage_against_a_dense_formula(seed, monkeypatch):
    monkeypatch.setattr(coverage, "_TERMS_PER_BLOCK", 3)
    monkeypatch.setattr(coverage, "_SCORES_PER_BLOCK", 25)
    graph, rng = make_random_dag(40, seed), np.random.default_rng(seed)
    steps = graph.path_lengths.toarray().astype(float)
    ancestors, parents = 1.0 * (steps > 0), 1.0 * (steps == 1)
    up, is_inner = ancestors + np.eye(40), ancestors.any(1)
    total = rng.integers(1, 9, (12, 40)) * (rng.random((12, 40)) < 0.2) * is_inner
    affected = np.ceil(total * rng.random(total.shape)).astype(int)
    rows = [
        (f"OMIM:{10 + d}", "", "", graph.ids[t], "PCS", f"{affected[d, t]}/{total[d, t]}", "P")
        for d, t in zip(*total.nonzero(), strict=True)
    ]
    leaves = np.flatnonzero(~ancestors.any(0) & is_inner)
    patients = {f"p{k}": rng.choice(leaves, k, replace=False) for k in range(1, 6)}
    queries = {name: graph.ids[terms].tolist() for name, terms in patients.items()}
    actual = ggn.match(pd.DataFrame(rows, columns=HEADER), ontology=graph, queries=queries, top=99)

    f = (total > 0) * (affected + 1) / (total + 2)
    has, near = 1 - (1 - f[:, :, None] * up).prod(1), f @ (up * 0.5**steps)
    common = ((has > 0).sum(0) + 0.5) / 12.5
    rarity, length = -np.log(common), np.log1p(f.sum(1)) - 2.7
    weighted = f * rarity**2 / (f * rarity**2).sum(1, keepdims=True)
    similarity = weighted / (f.sum(0) + 2) @ f.T * (1 - np.eye(12))
    evidence = {
        "listed": f > 0,
        "narrower": near,
        "implied": has,
        "broader": f / np.sqrt(common) @ ancestors.T,
        "sibling": near @ parents.T,
        "cousin": near * 12 / (near.sum(0) + 0.5) @ (ancestors * 0.5**steps).T,
        "together": similarity @ has * 12 / (has.sum(0) + 0.25),
    }
    weights = coverage.WEIGHTS
    total = sum(
        evidence[kind] * np.exp(a + b * (rarity - 4) + c * length[:, None])
        for kind, (a, b, c) in weights.evidence.items()
    )
    added = (rarity - (parents * rarity).max(1)).clip(0)
    for name, terms in patients.items():
        size, content = np.log(len(terms)) - 2, up[terms] * added
        overlap = np.log((content @ up[terms].sum(0) / (content.sum(1) + 1e-3)).clip(1))
        traits = {"constant": 1, "overlap": overlap, "features": size, "breadth": 0}
        counts = np.exp(sum(x * traits[key] for key, x in weights.features.items()))
        totals = {"shared": has @ content.max(0) / 10, "listed": np.log((f > 0).sum(1))}
        expected = np.log1p(total[:, terms]) @ counts
        expected += sum((a + b * size) * totals[key] for key, (a, b) in weights.totals.items())
        terms = actual[actual["query"] == name]
        assert terms["score"].is_monotonic_decreasing
        np.testing.assert_allclose(terms.sort_values("disease")["score"], expected, atol=1e-3)


def test_select_top_matches_a_full_sort():
    scores = np.random.default_rng(0).choice([0, 0.5, 1, np.nan], 30)
    expected = pd.Series(scores).dropna().sort_values(ascending=False, kind="stable").index
    assert all(select_top(scores, top).tolist() == list(expected[:top]) for top in range(1, 33))


def test_frequencies(files):
    cells = "3 / 4", "12,5%", "hp:0040282", "Very rare", "5/4", "0/0", "101%", "01-Feb", "-"
    assert list(map(parse_frequency, cells)) == ["3/4", "12.5%", "frequent", "very rare", *[""] * 5]
    before, text = match(terms="short thumb")["score"], (files / "d.hpoa").read_text()
    (files / "d.hpoa").write_text(text.replace("3/3", "03-Mar"))
    with pytest.raises(ggn.GgnError, match=r"invalid frequencies: 03-Mar\. Write each as 3/4"):
        match(terms="short thumb")
    (files / "d.hpoa").write_text(text.replace("3/3", ""))
    assert match(terms="short thumb")["score"]["OMIM:3"] < before["OMIM:3"]


def test_equivalent_diseases_are_merged(files):
    for measure in ("coverage", "resnik"):
        result = match(terms="fit", measure=measure)["same_as"]
        assert result.to_dict() == {"OMIM:1": "ORPHA:1", "ORPHA:2": "", "OMIM:3": ""}
        assert result.index[0] == "OMIM:1"  # by Orphanet's annotation
    assert set(match(terms=None, gene="ORPHA:1").index) == {"ORPHA:2", "OMIM:3"}
    text = (files / "d.hpoa").read_text()
    (files / "d.hpoa").write_text(text.replace("Hand-eye", "Eye-hand"))
    assert len(match()) == 4  # as two of Orphanet's have that name


def test_same_name_without_shared_terms_is_not_merged(files):
    text = (files / "d.hpoa").read_text()
    (files / "d.hpoa").write_text(
        text.replace(f"1\t\t{ID['cloudy lens']}\tPCS\tHP", f"1\t\t{ID['cough']}\tPCS\tHP")
    )
    assert match()["same_as"].tolist() == [""] * 4
    others = "".join(f"OMIM:{k}\tD{k}\t\t{ID['cloudy lens']}\tPCS\t\tP\n" for k in range(10, 14))
    (files / "d.hpoa").write_text(text + others)  # the only shared term is now common
    assert match()["same_as"].tolist() == [""] * 8


def test_real_diseases_and_modifier_genes(data):
    options = {"ontology": data / "hpo/hp-2025-01-16.obo.gz", "top": 3}
    annotations = data / "hpo/phenotype-2025-01-16.hpoa.gz"
    terms = "Palmoplantar keratoderma,Lung adenocarcinoma,Parakeratosis,Yellow nails"
    first = ggn.match(annotations, terms=terms, **options).iloc[0]
    assert (first["disease"], first["same_as"]) == ("ORPHA:166113", "")
    options |= {"disease_genes": data / "hpo/genes_to_phenotype-2025-01-16.txt.gz"}
    result = ggn.match(annotations, terms="Bronchiectasis,Cirrhosis", shortlist=["HFE"], **options)
    assert result["shortlisted"].tolist() == ["HFE", "HFE", "HFE (only in ORPHA:586)"]
    assert result["name"][2] == "Cystic fibrosis" and result["score"].idxmax() == 2


@pytest.mark.parametrize(
    ("association", "disease", "label"),
    [
        ("POLYGENIC", "OMIM:1", "DDD (polygenic)"),
        ("Modifying germline mutation in", "OMIM:1", "DDD (modifying germline mutation in)"),
        ("UNKNOWN", "ORPHA:1", "DDD (only in ORPHA:1)"),
        ("UNKNOWN", "OMIM:1", "DDD"),
        ("Disease-causing germline mutation(s) in", "ORPHA:1", "DDD"),
    ],
)
def test_disease_of_a_modifier_is_ranked_last(files, association, disease, label):
    rows = f"NCBIGene:4\tDDD\t{association}\t{disease}\nNCBIGene:4\tDDD\tMENDELIAN\tOMIM:3\n"
    (files / "genes.txt").write_text(GENES + rows)
    options = {"terms": "cloudy lens", "disease_genes": "genes.txt"}
    result = match(shortlist=["DDD"], **options)["shortlisted"]
    assert result.to_dict() == {"OMIM:1": label, "OMIM:3": "DDD"}
    assert result.index[0] == ("OMIM:1" if label == "DDD" else "OMIM:3")
    assert match(shortlist=["DDD", "AAA"], **options).index[0] == "OMIM:1"


def test_shortlist_on_one_line_below_a_title(files):
    (files / "mine.txt").write_text("Genes\nAAA, BBB, CCC\n")
    result = match(shortlist="mine.txt", disease_genes="genes.txt")["shortlisted"]
    assert result.to_dict() == {"OMIM:1": "AAA; BBB", "OMIM:3": "CCC"}


def test_false_marks_a_term_as_absent(files):
    result = match(terms={"lens": True, "fit": False}).drop(columns="query")
    assert result.equals(match(terms="lens", absent="fit").drop(columns="query"))


def test_every_feature_is_explained(files):
    result = match(absent="fit", explain=True)[["matched", "unmatched", "contradicted"]]
    lens, thumb, fit = format_term("lens"), format_term("short thumb"), f"NOT {format_term('fit')}"
    narrower = f"{lens} ~ narrower {format_term('cloudy lens')} [9/10, very frequent]"
    assert dict(zip(result.index, result.to_numpy().tolist(), strict=True)) == {
        "OMIM:1": [f"{narrower}; {thumb} [occasional]", "", fit],
        "ORPHA:2": [f"{lens} ~ broader {format_term('eye')}", fit, f"{thumb} [never]"],
        "OMIM:3": [f"{thumb} [3/3]; {fit} [0/7]", lens, ""],
    }


def test_a_sibling_matches_only_below_a_rare_parent(files):
    assert match(terms="long finger", explain=True)["matched"].eq("").all()
    with (files / "d.hpoa").open("a") as stream:
        stream.writelines(f"OMIM:{k}\tD{k}\t\t{ID['cough']}\tPCS\t\tP\n" for k in range(10, 40))
    result = match(terms="long finger", explain=True)["matched"]["OMIM:3"]
    assert result == f"{format_term('long finger')} ~ related {format_term('short thumb')} [3/3]"


@pytest.mark.parametrize("seed", range(3))
def test_suggestions_maximize_mutual_information(seed):
    rng = np.random.default_rng(seed)
    total = rng.integers(1, 30, (6, 12)) * (rng.random((6, 12)) < 0.5)
    total[:, 0] = 1
    graph = ggn.Graph.from_edges((f"HP:{99000 + t}", "HP:9") for t in range(12))
    rows = [
        (f"OMIM:{d}", "", "", f"HP:{99000 + t}", "PCS", f"{total[d, t]}/30", "P")
        for d, t in zip(*total.nonzero(), strict=True)
    ]
    options = {"ontology": graph, "terms": "HP:99000", "absent": "HP:99001", "explain": True}
    result = ggn.match(pd.DataFrame(rows, columns=HEADER), **options)
    yes = np.where(total, (total + 1) / 32, 0.02)[result["disease"].str[5:].astype(int)]

    def compute_information(terms):
        outcomes = itertools.product((0, 1), repeat=len(terms))
        joint = [np.where(x, yes[:, terms], 1 - yes[:, terms]).prod(1) for x in outcomes]
        joint = np.array(joint) / np.arange(1, 7)
        return entropy(joint.sum(0)) + entropy(joint.sum(1)) - entropy(joint.ravel())

    selected = []
    for _ in range(5):
        selected.append(
            max({*range(2, 12)} - {*selected}, key=lambda t: compute_information([*selected, t]))
        )
    for disease, cell in zip(result["disease"].str[5:].astype(int), result["ask"], strict=True):
        terms = [f"HP:{99000 + t} [{total[disease, t]}/30]" for t in selected if total[disease, t]]
        assert cell == "; ".join(terms)


LENS, SEIZURE = ID["lens"], ID["fit"]
PACKET = {
    "phenotypicFeatures": [{"type": {"id": LENS}}, {"type": {"id": SEIZURE}, "excluded": True}]
}


@pytest.mark.parametrize(
    "text",
    [
        json.dumps(PACKET),
        f"{LENS}\nNOT {SEIZURE}\n",
        f"patient,term,status\nP,{LENS},present\nP,{SEIZURE},absent\nP,{ID['cough']},unknown\n",
        f"patient,observed,excluded\nP,{LENS},{SEIZURE}\n",
        "Patient;Features;Absent features\nP;lens;fit\n",
        f"patient,{LENS},{SEIZURE},{ID['cough']}\nP,yes,no,\n",
        f"patient,{LENS},{SEIZURE},{ID['cough']}\nP,+,-,?\n",
    ],
)
def test_absent_features_are_shown_and_change_no_score(files, text):
    (files / "p.txt").write_text(text)
    result, typed = match(queries="p.txt"), match(terms="lens", absent="fit")
    assert result["contradicted"].tolist() == [f"NOT {format_term('fit')}", "", ""]
    assert result["contradicted"].equals(typed["contradicted"])
    assert result["score"].equals(match(terms="lens")["score"])


def test_an_absent_feature_that_a_present_one_implies(files, caplog):
    assert match(terms="lens", absent="eye")["contradicted"].eq("").all()
    assert f"a present one implies are ignored: {ID['eye']}" in caplog.text


@pytest.mark.parametrize(
    "text",
    [
        "bbb\nZZZ\n",
        "BBB, ZZZ",
        "Gene\nZZZ\nBBB\n",
        "2\n99\n",
        "chrom,position,gene\n3,1,ZZZ\n3,1,YYY;BBB\n",
    ],
)
def test_shortlist_layouts(files, text, caplog):
    (files / "mine.txt").write_text(text)
    all_rows, options = match(disease_genes="genes.txt"), {"disease_genes": "genes.txt"}
    assert all_rows["genes"].to_dict() == {"OMIM:1": "AAA; BBB", "ORPHA:2": "", "OMIM:3": "CCC"}
    with pytest.raises(
        ggn.GgnError, match=r"no disease is known for (ZZZ|99).*--skip-unknown genes"
    ):
        match(shortlist="mine.txt", **options)
    result = match(shortlist="mine.txt", skip_unknown="genes", **options)
    assert (
        result["shortlisted"].to_dict() == {"OMIM:1": "BBB"}
        and "no disease is known" in caplog.text
    )
    assert result["score"].item() == all_rows["score"]["OMIM:1"]
    assert match(shortlist=["CCC"], **options)["rank"].to_dict() == {"OMIM:3": 1}


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"shortlist": ["AAA"]}, "needs --disease-genes"),
        ({"disease_genes": "genes.txt", "shortlist": ["ZZZ"]}, "no disease is known for ZZZ$"),
        (
            {"disease_genes": "genes.txt", "shortlist": pd.DataFrame({"chr": [3], "gene": "Z"})},
            "no disease is known for Z$",
        ),
        ({"disease_genes": "d.hpoa"}, "needs the columns gene_symbol and disease_id"),
        ({"disease_genes": [("gene", "disease"), ("A", "OMIM:9")]}, "none of the annotated ids"),
        (
            {"disease_genes": "genes.txt", "shortlist": ["AAA", "BBBB"]},
            r"BBBB \(spelled like BBB\)",
        ),
        ({"skip_unknown": True}, "skip_unknown must be one of terms, genes"),
        ({"absent": {"fit": False}}, "absent must be a list"),
        ({"absent": "coughh"}, "the nearest names: 'cough'"),
        ({"absent": "fit", "terms": None, "gene": "OMIM:1"}, "not with --gene"),
        ({"absent": "fit", "queries": {"P": [LENS], "Q": [LENS]}}, "is for one patient"),
    ],
)
def test_invalid_options(files, options, cause):
    with pytest.raises(ggn.GgnError, match=cause):
        match(**options)


def test_html_report(files, cli):
    patients = {"patient": [MARKUP, "Q"], "observed": ["lens;short thumb", "cough"]}
    pd.DataFrame(patients | {"excluded": ["fit;long finger", ""]}).to_csv("p.csv", index=False)
    source = "d.hpoa", "--ontology", "hp.obo", "--queries", "p.csv", "--disease-genes", "genes.txt"
    for name, line in {
        "d.hpoa": "#version: 2030-01-02",
        "hp.obo": "data-version: hp/releases/2030-01-01",
    }.items():
        (files / name).write_text(f"{line}\n{(files / name).read_text()}")
    assert "this is an input" in cli("match", *source, "-o", "genes.txt").stderr
    assert cli("match", *source, "-o", "report.html").exit_code == 0
    assert cli("match", *source, "-o", "report.HTML.gz").exit_code == 0
    packed = (files / "report.HTML.gz").read_bytes()
    assert gzip.decompress(packed) == (files / "report.html").read_bytes()
    with open_page(files / "report.html", width=390) as page:
        assert_labels_stay_visible(page)
        assert page.inner_text(".sources") == (
            "Ontology: hp.obo (release 2030-01-01). Annotations: d.hpoa (release 2030-01-02). "
            "Genes: genes.txt."
        )
        get_marks = "cells => cells.map(x => x.innerText[0] + getComputedStyle(x).backgroundColor)"
        key = page.locator(".key b").evaluate_all(get_marks)
        marks = (
            page.locator("td:not(.label)")
            .filter(has_text=re.compile(r"\S"))
            .evaluate_all(get_marks)
        )
        assert set(marks) == set(key) and len({mark[0] for mark in key}) == 6
        assert page.locator("h2").all_inner_texts() == [MARKUP, "Q"]
        assert page.locator("img, script, a").count() == 0
        assert page.inner_text("body").count("not for diagnosis") == 1
        assert "listed for none of these: long finger." in page.inner_text("body")
        rows = page.locator("table").first.locator("tr").all()
        grid = [[" ".join(x.split()) for x in row.locator("> *").all_inner_texts()] for row in rows]
    columns = {
        x[0].split(" Score")[0][3:]: x[1:] for x in zip(*(x for x in grid if x[1:]), strict=True)
    }
    assert columns == {
        "": tuple(f"{x} {ID[x]}" for x in ("lens", "short thumb", "fit", "cough")),
        "Eye-hand syndrome, type 1 OMIM:1 ORPHA:1": (
            *("● 9/10, very frequent narrower: cloudy lens", "● occasional", "✕", ""),
        ),
        f"{MARKUP} OMIM:3": ("", "● 3/3", "✓ 0/7", ""),
        "Hand-eye syndrome 1 ORPHA:2": ("○ broader: eye", "✕ never", "", "◆ 50%"),
    }
    assert grid[0][1].endswith("AAA; BBB")
