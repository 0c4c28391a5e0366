"""Reading patients' features in the layouts that clinicians use, against the real HPO."""
# ruff: noqa: E501 (a file is easier to read on one line)

import pytest
from helpers import CASES

import ggn
from ggn.apps.annotations.queries import build_term_query, read_queries
from ggn.ontology.load import GraphPurpose, load_graph
from ggn.ontology.resolver import TermResolver

A, B, C, SEIZURE, SEVERE = "HP:0001166", "HP:0001083", "HP:0002616", "HP:0001250", "HP:0010864"
MARFAN = {A, B, C}
MICROCEPHALY, TALL, SUBLUXATION = "HP:0000252", "HP:0000098", "HP:0001132"


@pytest.fixture(scope="module")
def hpo(data):
    return TermResolver(load_graph(data / "hpo/hp-2025-01-16.obo.gz", GraphPurpose.ANNOTATE))


def to_term_sets(result):
    rows = zip(result.genes, result.links.tolil().rows, strict=True)
    return {gene: {result.resolver.ids[k] for k in terms} for gene, terms in rows}


def write_file(tmp_path, text):
    (tmp_path / "one.txt").write_text(text.replace("→", "\t"), encoding="utf-8")
    return tmp_path / "one.txt"


def get_absent_terms(queries):
    return {queries.resolver.ids[k] for k in queries.frequencies.terms}


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("75_phenopacket.yml", {"A": MARFAN}),
        ("78_names_synonyms.tsv", {"A": MARFAN, "B": {A, B}}),
        ("79_patient_grid.csv", {"A": MARFAN, "B": {SEIZURE, "HP:0001249", "HP:0000252"}}),
        ("80_status_excluded.tsv", {"A": MARFAN}),
        ("81_one_patient_export.tsv", {"81_one_patient_export": MARFAN}),
        ("81b_one_patient_ids.txt", {"81b_one_patient_ids": MARFAN}),
        ("83_patients_cp1252.csv", {"A": {A, B}}),
        ("84_multiline_note.csv", {"Case A": {A, "HP:0002650"}}),
    ],
)
def test_patient_files(hpo, name, expected):
    assert to_term_sets(read_queries(CASES / name, hpo)) == expected


def test_directory_reports_skipped_files(hpo, tmp_path, caplog):
    assert to_term_sets(read_queries(CASES / "75b_mixed_folder", hpo))["B"] == MARFAN
    assert len(read_queries(CASES / "75b_mixed_folder", hpo).genes) == 2
    (tmp_path / "a.yaml").write_bytes((CASES / "75_phenopacket.yml").read_bytes())
    (tmp_path / "b.txt").write_text(A)
    assert read_queries(tmp_path, hpo).genes == ["A"] and "skipped 1 file" in caplog.text


@pytest.mark.parametrize(
    ("header", "yes", "no"),
    [
        ("status", "present", "absent"),
        ("Present?", "Yes", "No"),
        ("observed", "TRUE", "FALSE"),
        ("present", "1", "0"),
        ("present", "x", ""),
        ("Phenotype status", "+", "-"),
        ("excluded", "no", "yes"),
        ("is_excluded", "", "true"),
        ("negated", "0", "1"),
        ("NOT", "", "yes"),
        ("qualifier", "", "NOT"),
        ("result", "present", "not present"),
        ("severity", "mild", "absent"),
        ("status", "observed", "not assessed"),
    ],
)
def test_an_absent_feature_does_not_count(hpo, tmp_path, header, yes, no):
    rows = [(A, yes), (SEIZURE, no), (B, yes), (C, yes)]
    for start, key in (("patient→", "P1→"), ("", "")):
        text = f"{start}hpo_id→{header}\n" + "".join(f"{key}{x}→{word}\n" for x, word in rows)
        result = to_term_sets(read_queries(write_file(tmp_path, text), hpo))
        assert list(result.values()) == [MARFAN], text


@pytest.mark.parametrize(
    "text",
    [
        f"{A}\n{B}\n{C}\n",
        f"{A}, {B}, {C}\n",
        f"{A} {B} {C}\n",
        f"Findings of 3 March\n\nHPO ID\n{A}\n{B}\n{C}\n",
        "Arachnodactyly\nEctopia lentis\nAortic root aneurysm\n",
        "Phenotype\nspider fingers\nLens dislocation\nHP:0002616\n",
        f"{A} Arachnodactyly\n{B} Ectopia lentis\n{C} Aortic root aneurysm\n",
        f"- Arachnodactyly ({A})\n- Ectopia lentis ({B})\n- Aortic root aneurysm ({C})\n",
        f"{A} ! Arachnodactyly\n{B} ! Ectopia lentis\n{C} ! Aortic root aneurysm\n",
        f"{A}\n{B}\nNOT {SEIZURE}\n{C}\n",
        f"P1→{A},{B},-{SEIZURE},{C}\n",
        f"id,name\n{A},Arachnodactyly\n{B},Ectopia lentis\n{C},Aortic root aneurysm\n",
        f"label→id\nher fingers→{A}\nlens→{B}\naorta→{C}\n",
        f"{A}→Arachnodactyly\n{B}→Lens dislocation\n{C}→Aortic root dilatation\n",
        f"HPO→Label→Onset\n{A}→Arachnodactyly→birth\n→Ectopia lentis→birth\n{C}→Aortic root aneurysm→adult\n",
        f",hpo_id\n0,{A}\n1,{B}\n2,{C}\n",
        f"{A}→present\n{B}→present\n{C}→present\n{SEIZURE}→absent\n",
        f"patient→terms\nP1→{A}; {B}; {C}; NOT {SEIZURE}\n",
        f"patient→terms\nP1→{A}; Ectopia lentis; {C}\n",
        f"patient→observed→excluded\nP1→{A},{B},{C}→{SEIZURE}\n",
        f"patient,age,Arachnodactyly,{B},HP.0002616,Seizure\nP1,7,yes,yes,yes,no\n",
        f"patient,gene,diagnosis,hpo,onset\nP1,FBN1,MFS,{A},Congenital onset\nP1,FBN1,MFS,{B},Adult onset\nP1,FBN1,MFS,{C},\n",
        f"patient→terms\nP1→['{A}', '{B}', '{C}']\n",
        f"family,patient,hpo\n1,1,{A}\n1,1,{B}\n1,1,{C}\n",
        f"+ {A}\n+ {B}\n- {SEIZURE}\n+ {C}\n",
        f"patient→hpo→consanguinity\nP1→{A}→no\nP1→{B}→no\nP1→{C}→no\n",
    ],
)
def test_single_patient_layouts(hpo, tmp_path, text):
    assert list(to_term_sets(read_queries(write_file(tmp_path, text), hpo)).values()) == [MARFAN]


def test_a_grid_with_a_term_in_each_row(hpo, tmp_path):
    text = (
        f"id,name,P1,P2\n{A},Arachnodactyly,+,-\n{SEIZURE},Seizure,-,+\n{B},Ectopia lentis,+,NA\n"
    )
    assert to_term_sets(read_queries(write_file(tmp_path, text), hpo)) == {
        "P1": {A, B},
        "P2": {SEIZURE},
    }


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (f"patient,hpo,confirmed\nP,{A},yes\nP,{B},no\n", "If it says whether a term is present"),
        (f"P,{A},yes\nP,{B},no\n", "column 3 contains yes and no"),
        (f"patient,hpo,affected\nP,{A},yes\nQ,{B},no\n", "contains yes and no"),
        (
            f"patient,hpo,outcome\nP,{A},present\nQ,{B},absent\nQ,{C},absent\n",
            "contains yes and no",
        ),
        (f"patient,hpo,status\nP,{A},present\nP,{B},suspected\n", "contains 'suspected'"),
        (f"{A}→long fingers\n{B}→left eye\n", "may identify queries, or describe"),
        (f"{A},{B}\n{C},{SEIZURE}\n", "one query or one on each line"),
        (f"{A},{B},patient\n1,0,P\n0,1\n", "line 3 lacks its id"),
        (f"patient,{A},{B}\nP,1,0\nQ,2,1\nR,1,1\n", "in a grid of yes and no"),
        (f"patient,{A},{B}\nP,mild,severe\nQ,left,mild\n", "'mild' in a grid of yes and no"),
        (
            "Seizure\nArachnodactili\nEctopia lentis\nScoliosis\nMiopia\n",
            "(?s)'Arachnodactyly'.*'Myopia'",
        ),
    ],
)
def test_ambiguous_table_is_rejected(hpo, tmp_path, text, cause):
    with pytest.raises(ggn.GgnError, match=cause):
        read_queries(write_file(tmp_path, text), hpo)


def test_names_with_commas(hpo, tmp_path):
    expected = [{SEVERE, SEIZURE}]
    for text in (
        "Intellectual disability, severe,Seizure",
        f"{SEIZURE}; intellectual disability, severe",
    ):
        assert list(to_term_sets(build_term_query([text], hpo)).values()) == expected
    for text in (
        "Intellectual disability, severe\nSeizure\n",
        "patient,term\nP,Intellectual disability, severe\nP,Seizure\n",
        'patient,terms\nP,"Seizure, Intellectual disability, severe"\n',
    ):
        assert (
            list(to_term_sets(read_queries(write_file(tmp_path, text), hpo)).values()) == expected
        )


def test_inheritance_is_no_phenotype(hpo, caplog):
    path, options = CASES / "88_inheritance.txt", {"ontology": hpo.graph}
    assert ggn.match(path, gene="EYE", **options)["name"][0] == "EYE2"
    with pytest.raises(ggn.GgnError, match="no phenotype"):
        ggn.match(path, terms="Autosomal recessive inheritance", **options)
    mixed = ggn.match(path, terms="Cataract,Autosomal dominant inheritance", **options)
    assert mixed["score"].equals(ggn.match(path, terms="Cataract", **options)["score"])
    with pytest.raises(ggn.GgnError, match="no gene has a term in any branch"):
        ggn.match(path, terms="Arachnodactyly", **options)


def test_messages_use_the_entity_noun(hpo, tmp_path, caplog):
    diseases = write_file(tmp_path, f"OMIM:1→{A}\nOMIM:2→HP:0000007\n")
    ggn.match(diseases, queries={"P": [A], "Q": []}, ontology=hpo.graph)
    assert "1 of 2 diseases" in caplog.text and "1 of 2 patients" in caplog.text
    assert "genes" not in caplog.text.replace(str(tmp_path), "")


def test_patient_ids_that_recur_across_families(hpo, tmp_path):
    path, expected = CASES / "round4/133_family_and_patient.csv", [{A, B}, {MICROCEPHALY, SEIZURE}]
    assert to_term_sets(read_queries(path, hpo)) == dict(
        zip(["F1/1", "F2/1"], expected, strict=True)
    )
    for name in ("Household", "Visit", "Sex"):
        with pytest.raises(ggn.GgnError, match=r"several values for one patient.*'family'.*'note'"):
            read_queries(write_file(tmp_path, path.read_text().replace("Family", name)), hpo)
    as_note = write_file(tmp_path, path.read_text().replace("Family", "note"))
    assert to_term_sets(read_queries(as_note, hpo)) == {"1": set.union(*expected)}


def test_negation_in_a_cell(hpo):
    queries = read_queries(CASES / "round4/134_negation_in_cell.csv", hpo)
    assert to_term_sets(queries) == {"Anna": {A}}
    assert get_absent_terms(queries) == {SEIZURE, MICROCEPHALY, B}


@pytest.mark.parametrize(
    "cell",
    [
        *(f"{SEIZURE}{x}" for x in (": no", " - denied", " (Seizure) [excluded]", " not present")),
        *(f"{x}{SEIZURE}" for x in ("no ", "Absent ", "-", "!")),
        *("no seizures", "Seizure (ruled out)", f"NOT Seizure ({SEIZURE})"),
    ],
)
def test_negation_markers(hpo, tmp_path, cell):
    layouts = f"{A}\n{cell}\n", f"patient→term\nP→{A}\nP→{cell}\n", f"P→{A} (present); {cell}\n"
    results = [read_queries(write_file(tmp_path, text), hpo) for text in layouts]
    for queries in [*results, build_term_query([A, cell], hpo)]:
        assert list(to_term_sets(queries).values()) == [{A}]
        assert get_absent_terms(queries) == {SEIZURE}


def test_mapping_from_terms_to_presence(hpo):
    terms = {"Arachnodactyly": True, "Seizure": False}
    for queries in (build_term_query(terms, hpo), read_queries({"P": terms}, hpo)):
        assert list(to_term_sets(queries).values()) == [{A}]
        assert get_absent_terms(queries) == {SEIZURE}
    with pytest.raises(ggn.GgnError, match="'Seizure' must be True or False, got 'mild'"):
        build_term_query({"Seizure": "mild"}, hpo)


def test_grid_with_unknown_names(hpo, tmp_path):
    path = CASES / "round4/135_grid_unknown_names.csv"
    with pytest.raises(
        ggn.GgnError, match=r"(?s)Aortic root dilation .*subluxaton.*'Lens subluxation'"
    ):
        read_queries(path, hpo)
    assert to_term_sets(read_queries(path, hpo, skip_unknown=True)) == {"P1": {A, TALL}, "P2": {B}}
    text = path.read_text().replace("dilation", "aneurysm").replace("subluxaton", "subluxation")
    assert to_term_sets(read_queries(write_file(tmp_path, text), hpo))["P1"] == {
        A,
        C,
        TALL,
        SUBLUXATION,
    }


@pytest.mark.parametrize(
    "layout",
    [
        "{x}\nArachnodactyly\nSeizure\n",
        "Arachnodactyly, Seizure, {x}\n",
        "{x}, Arachnodactyly, Seizure\n",
        "1. Arachnodactyly\n2. {x}\n3. Seizure\n",
        "patient,term\nP,{x}\nP,Arachnodactyly\nP,HP:0001250\n",
        "P→Arachnodactyly; {x}; Seizure\n",
        "patient,feature 1,feature 2,feature 3\nP,HP:0001166,Seizure,{x}\n",
        "patient,hpo,label\nP,HP:0001166,Arachnodactyly\nP,HP:0001250,Seizure\nP,,{x}\n",
        'patient,observed,excluded\nP,"Arachnodactyly,Seizure",{x}\n',
        "patient,sex,{x},Arachnodactyly,Seizure\nP,F,yes,yes,yes\n",
        "feature,P,Q\nArachnodactyly,+,?\n{x},+,-\nSeizure,+,?\n",
        '{{"phenotypicFeatures": [{{"type": {{"id": "HP:0001166"}}}}, {{"type": {{"id": "{x}"}}}}, '
        '{{"type": {{"id": "HP:0001250"}}}}]}}',
    ],
)
@pytest.mark.parametrize("feature", ["Miopia", "HP:9999999"])
def test_unknown_feature_is_rejected_in_any_layout(hpo, tmp_path, layout, feature, caplog):
    path = write_file(tmp_path, layout.format(x=feature))
    with pytest.raises(ggn.GgnError, match=f"has no id {feature} .*--skip-unknown terms"):
        read_queries(path, hpo)
    assert next(iter(to_term_sets(read_queries(path, hpo, True)).values())) == {A, SEIZURE}
    assert f"unknown terms are ignored: {feature}" in caplog.text


@pytest.mark.parametrize(
    ("text", "cause", "corrected"),
    [
        (f"P→{A}\nP→{B} (suspected)\n", "cannot parse", f"patient,term,note\nP,{A},\nP,{B},suspected\n"),
        (f"{A}\n{B} Seizure\n", "cannot parse", f"{A}\n{B} Ectopia lentis\n"),
        (f"{A}\n{B}\nExcluded:\n{SEIZURE}\n{C}\n", "cannot parse", f"{A}\n{B}\nNOT {SEIZURE}\nNOT {C}\n"),
        (f"P→{A}; {B}; absent: Seizure, Ataxia\n", "cannot parse", f"P→{A}; {B}; NOT Seizure, NOT Ataxia\n"),
        (f"Anna,Miopia\nBea,{A}\nCleo,{B}\n", "neither a known header", f"patient,term\nP,{A}\nP,{B}\n"),
        ("P1,Arachnodactyly,Ectopia lentiss\n", "may contain unknown features", "patient,term 1,term 2\nP,Arachnodactyly,Ectopia lentis\n"),
        (f"patient,hpo,other\nP,{A},Ectopia lentis\n", "unused feature 'Ectopia lentis'", f"patient,hpo,term 2\nP,{A},Ectopia lentis\n"),
        (
            f"patient,hpo,comment\nP,{A},\nP,{B},\nP,{SEIZURE},denied by parents\n",
            "may negate a feature",
            f"patient,hpo,comment,status\nP,{A},,present\nP,{B},,present\nP,{SEIZURE},denied by parents,absent\n",
        ),
        (
            f"patient,hpo,severity\nP,{A},mild\nP,{B},\nP,{SEIZURE},None\n",
            "may negate a feature",
            f"patient,hpo,severity,status\nP,{A},mild,present\nP,{B},,present\nP,{SEIZURE},None,absent\n",
        ),
        (f"family,id,{A},{B}\nF,1,1,1\nG,1,0,1\n", "repeats the id '1'", f"family,id,{A},{B}\nF,1,1,1\nG,2,0,1\n"),
    ],
)  # fmt: skip
def test_text_that_could_change_a_query_is_rejected(hpo, tmp_path, text, cause, corrected):
    with pytest.raises(ggn.GgnError, match=cause):
        read_queries(write_file(tmp_path, text), hpo, skip_unknown=True)
    queries = read_queries(write_file(tmp_path, corrected), hpo)
    assert next(iter(to_term_sets(queries).values())) == {A, B}
