import json

import numpy as np
import pandas as pd
import pytest
from helpers import make_random_dag
from scipy.stats import multivariate_normal
from workflow_helpers import WorkflowProject

import ggn
from ggn.apps.diagnosis.benchmark import baselines, cases, score
from ggn.apps.diagnosis.benchmark.entries import BUNDLED_CASES
from ggn.apps.genes.annotation_options import AnnotationOptions
from ggn.apps.genes.benchmark.splits import assign_split
from ggn.benchmark.tasks.steps import ScoreContext

TOY = make_random_dag(60, 0)
ID = {key: f"HP:{9900000 + k}" for k, key in enumerate(TOY.ids.tolist())}
PARENTS = {ID[x]: [ID[y] for y in TOY.parents(x)] or ["HP:0000118"] for x in TOY}
PARENTS |= {"HP:0000118": ["HP:0000001"], "HP:0000001": []}
GRAPH = ggn.Graph.from_edges((x, y) for x, terms in PARENTS.items() for y in terms)
_RNG = np.random.default_rng(0)
DISEASES, PATIENTS = (
    {f"OMIM:{100 + k}": _RNG.choice(list(ID.values()), 4, False).tolist() for k in range(20)}
    for _ in range(2)
)
MATRIX = AnnotationOptions(GRAPH).load(DISEASES)


def test_a_tied_diagnosis_takes_the_middle_rank():
    scores = np.array([0.9, 0.5, 0.5, 0.5, np.nan, 0.1])
    outcomes = [0], [2], [5], [5, 0], [4], []
    assert [cases.compute_diagnosis_rank(scores, x) for x in outcomes] == [
        1,
        3,
        5,
        1,
        np.inf,
        np.inf,
    ]


def test_the_bundled_cases():
    patients = cases.read_cases(BUNDLED_CASES)
    assert len(patients) == 2573 and len({case.diagnoses[0] for case in patients}) == 400


def test_noise_is_unrelated_and_vaguer_terms_are_parents():
    patients = [cases.PatientCase(terms, [key]) for key, terms in PATIENTS.items()]
    noisy = cases.add_noise_terms(patients, MATRIX, np.random.default_rng(0))
    assert max(len(case.terms) for case in noisy) == 6
    for case in noisy:
        terms = GRAPH.ids[MATRIX.links[cases.get_diagnosis_rows(case, MATRIX)].indices].tolist()
        line = {
            x for term in terms for x in (term, *GRAPH.ancestors(term), *GRAPH.descendants(term))
        }
        assert case.terms[:4] == PATIENTS[case.diagnoses[0]] and line.isdisjoint(case.terms[4:])
    for case in cases.generalize_terms(patients, MATRIX, np.random.default_rng(0)):
        for before, after in zip(PATIENTS[case.diagnoses[0]], case.terms, strict=True):
            assert after in ({*PARENTS[before]} - {"HP:0000118"} or {before})


def test_gaussians_against_scipy():
    vectors = np.random.default_rng(0).normal(size=(len(GRAPH), 3))
    links = MATRIX.links.toarray()
    has = links @ (GRAPH.path_lengths.toarray() + np.eye(len(GRAPH))) > 0
    min_variance = 0.5 * vectors[MATRIX.links.indices].var(0)

    def fit_gaussian(row):
        weights = row * -np.log(has.mean(0).clip(1e-9))
        spread = np.cov(vectors.T, aweights=weights, ddof=0).diagonal()
        return multivariate_normal(np.average(vectors, 0, weights), spread + min_variance, seed=0)

    patient, others = fit_gaussian(links[0]), map(fit_gaussian, links)
    samples = patient.rvs(50_000)
    expected = [(other.logpdf(samples) - patient.logpdf(samples)).mean() for other in others]
    (result,) = baselines.build_gaussian_ranker(MATRIX, vectors, 0.5)(MATRIX.links[[0]])
    np.testing.assert_allclose(result, expected, rtol=0.03, atol=0.02)


def write_data(directory):
    """Cases of every other disease are cited, and one has a disease without annotations."""
    tables = {
        "hp-2025-01-16.obo": "format-version: 1.2\ndata-version: hp/releases/2030-01-01\n"
        + "".join(
            f"\n[Term]\nid: {x}\nname: term {x}\n" + "".join(f"is_a: {y} ! y\n" for y in terms)
            for x, terms in PARENTS.items()
        ),
        "phenotype-2025-01-16.hpoa": "database_id\tdisease_name\tqualifier\thpo_id\treference\t"
        "evidence\tonset\tfrequency\tsex\tmodifier\taspect\tbiocuration\n"
        "OMIM:9\tnone\t\tHP:0000118\tPMID:9\tPCS\t\t\t\t\tP\tx\n"
        + "".join(
            f"{x}\t{x}\t\t{y}\tPMID:9;PMID:{int(x[5:]) % 2}\tPCS\t\t1/2\t\t\tP\tx\n"
            for x, terms in DISEASES.items()
            for y in terms
        ),
        "genes_to_phenotype-2025-01-16.txt": "ncbi_gene_id\tgene_symbol\thpo_id\thpo_name\t"
        "frequency\tdisease_id\n"
        + "".join(f"{x[5:]}\tG{x[5:]}\t{terms[0]}\tx\t-\t{x}\n" for x, terms in DISEASES.items()),
        "cases-with-papers.tsv": "disease\tpaper\tgene\tobserved\texcluded\n"
        + "".join(
            f"{x}\tPMID:0\tG{x[5:]}\t{','.join(terms)}\t\n"
            for x, terms in (PATIENTS | {"OMIM:9": ["HP:9900009"]}).items()
        ),
    }
    theirs = {
        "Public_Test_set": [[terms, ["ORPHA:1", x]] for x, terms in PATIENTS.items()],
        "hpo_slice_dict": {x: {"IS_A": terms} for x, terms in PARENTS.items()},
        "dis2hpo_reduce": DISEASES | {"DECIPHER:1": ["HP:9900009"], "CCRD:1": ["HP:9900009"]},
        "rd_dict": {"RD:1": {"SOURCE_CODES": ["CCRD:1", "DECIPHER:1", "OMIM:100"]}},
    }
    files = {f"hpo/{name}": text for name, text in tables.items()}
    files |= {f"phenobrain/{name}.json": json.dumps(content) for name, content in theirs.items()}
    for name, text in files.items():
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).write_text(text)
    return [str(directory / name) for name in files]


def test_workflow_target_agrees_with_match(tmp_path):
    project, files = WorkflowProject(tmp_path, data="data"), write_data(tmp_path / "data")
    project.run("patients")
    table = project.read_table("patients").set_index(["graph", "method", "measure"])["mean"]
    for method, measure in {"coverage": None, "resnik (OMIM)": "resnik"}.items():
        result = ggn.match(files[1], ontology=files[0], queries=PATIENTS, top=99, measure=measure)
        result["rank"] = result["score"].round(6).groupby(result["query"]).rank(ascending=False)
        true = result.query("query == disease")
        is_test, is_new = (
            true["query"].map(assign_split) == "test",
            true["query"].str[-1].isin([*"13579"]),
        )
        for name, rows in {"new": is_test & is_new, "cited": is_test & ~is_new}.items():
            expected = (1 / true["rank"][rows]).mean()
            assert table[name, method, "mean_reciprocal_rank"] == pytest.approx(expected, 1e-4)
    assert {"phrank", "hpo3-resnik (OMIM)", "gaussians"} < set(
        table["new"].index.get_level_values(0)
    )
    assert table["phenobrain", "PhenoBrain (published)", "hits_at_3"] == 0.483
    text = (project.results / "tables/patients.md").read_text()
    assert "1 of the 21 cases are left out" in text and "20 diseases, ranked among 20." in text


def test_missing_tools_are_recorded(tmp_path, monkeypatch):
    monkeypatch.setattr(score, "find_spec", lambda module: None)
    *release, table = write_data(tmp_path)[:4]
    record = score.score_patients(ScoreContext("", [], [], [table, *release]))
    assert record["not_run"] == ["hpo3", "phrank"]
    assert not pd.Series(list(record["sets"]["new"]["ranks"])).str.contains("hpo3|phrank").any()
