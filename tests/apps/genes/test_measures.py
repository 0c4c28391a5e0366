"""The measures with information content from annotations, distances and vectors."""

import gzip
import math
from itertools import product

import numpy as np
import pandas as pd
import pytest
from gene_helpers import (
    ANNOTATED_GENES,
    INFORMATION_CONTENT,
    LINKS,
    PATH_LENGTHS,
    PROPAGATED_LINKS,
    score_genes,
)
from helpers import CASES, to_go_id
from scipy.cluster.hierarchy import linkage
from scipy.spatial.distance import squareform

import ggn
from ggn.apps.annotations import matrix as corpus
from ggn.apps.genes import profiles
from ggn.apps.genes.options import MEASURES, TERM_MEASURES

FUNCTIONS = CASES / "30_functions.obo"


def test_against_go3():
    """The expected values are those of go3 2.0.0. Its Resnik is not scaled, and its JC is 1/d."""
    sets = {"PA": [3, 6, 4], "PB": [4], "PC": [7], "PD": [3], "PE": [2]}
    sets = {gene: list(map(to_go_id, terms)) for gene, terms in sets.items()}

    def score_pair(measure, pair=("PA", "PB")):
        options = {"ontology": FUNCTIONS, "measure": measure, "ic": "annotations"}
        return ggn.gene_similarity(sets, [pair], **options).scores[0]

    assert score_pair("resnik") * math.log(5) == pytest.approx(0.51393125376563)
    assert score_pair("lin") == pytest.approx(0.5608823006584924)
    assert score_pair("rel") == pytest.approx(0.3121764601316985)
    assert score_pair("simgic") == pytest.approx(0.24870584052679398)
    distance = (1 - score_pair("jc", ("PD", "PB"))) * math.log(5)
    assert 1 / (1 + distance) == pytest.approx(0.41905978419640516)


def test_the_measures_of_whole_genes_against_dense_formulas(monkeypatch):
    monkeypatch.setattr(profiles, "_BAND_ROWS", 3)
    monkeypatch.setattr(profiles, "_PAIRS_PER_BLOCK", 70)
    settings, shared = (
        profiles.ProfileSettings(),
        (PROPAGATED_LINKS * INFORMATION_CONTENT) @ PROPAGATED_LINKS.T,
    )
    simgic = shared / (shared.diagonal()[:, None] + shared.diagonal() - shared).clip(1e-12)
    vectors = np.log1p(LINKS @ np.where(PATH_LENGTHS > 0, settings.decay**PATH_LENGTHS, 0)) * (
        INFORMATION_CONTENT**settings.rarity + 1e-4
    )
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    cosine = vectors @ vectors.T
    profile = cosine * (1 + settings.saturation) / (1 + settings.saturation * cosine)
    resnik = score_genes(measure="resnik", ic="annotations", genes=ANNOTATED_GENES).to_numpy()
    blend = (1 - settings.best_match) * profile + settings.best_match * resnik
    for measure, expected in (("simgic", simgic), ("profile", profile), ("blend", blend)):
        np.testing.assert_allclose(
            score_genes(measure=measure, genes=ANNOTATED_GENES), expected, atol=1e-6
        )
        pair_scores = score_genes(measure=measure, pairs=list(product(ANNOTATED_GENES, repeat=2)))
        np.testing.assert_allclose(pair_scores["score"], expected.ravel(), atol=1e-6)
    dense = score_genes(vectors=True, genes=[*ANNOTATED_GENES, "g00"]).to_numpy()
    np.testing.assert_allclose(
        dense @ dense.T, np.pad(cosine, (0, 1), constant_values=np.nan), atol=1e-4
    )


@pytest.mark.parametrize("measure", MEASURES)
def test_lists_and_distances_agree_with_the_square(measure):
    options = {"measure": measure, "combine": "mean" if measure in TERM_MEASURES else "bma"}
    square = score_genes(**options)
    subset = ["g05", "nobody", "g00", "g02"]
    np.testing.assert_allclose(
        score_genes(genes=subset, **options), square.reindex(subset, columns=subset), atol=1e-6
    )
    distances = score_genes(distance=True, **options)
    np.testing.assert_array_equal(distances.isna(), square.isna())
    annotated = distances.loc[ANNOTATED_GENES, ANNOTATED_GENES].to_numpy()
    assert len(linkage(squareform(annotated), "average")) == len(ANNOTATED_GENES) - 1
    assert annotated.min() == 0 and annotated.max() <= 1
    pair_scores = score_genes(distance=True, pairs=[("g05", "g02"), ("g05", "g05")], **options)[
        "distance"
    ]
    np.testing.assert_allclose(pair_scores, [distances.loc["g05", "g02"], 0], atol=1e-6)


def test_explanations():
    options = {"ontology": FUNCTIONS, "measure": "lin", "explain": True}
    actual = ggn.genes(
        {
            "A": [to_go_id(3), to_go_id(6)],
            "B": [to_go_id(4), to_go_id(6)],
            "C": [to_go_id(7)],
            "D": [],
        },
        **options,
    )
    assert actual["percentile"][[0, 1, 3]].round(1).tolist() == [83.3, 33.3, 33.3]
    ion, sugar, kinase = map(to_go_id, [3, 4, 6])
    expected = f"{kinase} (kinase activity); {ion} (ion binding) ~ {sugar} (sugar binding)"
    assert actual["matched"][0] == expected
    assert actual["matched"][2] == "" and math.isnan(actual["percentile"][2])


def test_cli(cli, tmp_path):
    (tmp_path / "genes.txt").write_text("My list\nGene symbol\nPC\n\npa\nPC\n")
    common = CASES / "30_functions_clean.tsv", "--ontology", FUNCTIONS
    files = "-o", tmp_path / "d.npz", "--vectors", tmp_path / "v.npz"
    options = (
        "--genes",
        tmp_path / "genes.txt",
        "--measure",
        "lin",
        "--ic",
        "intrinsic",
        "--distance",
    )
    assert cli("genes", *common, *options, *files).exit_code == 0
    with np.load(tmp_path / "d.npz") as arrays:
        assert arrays["ids"].tolist() == ggn.load(tmp_path / "v.npz").ids.tolist() == ["PC", "pa"]
        assert squareform(arrays["scores"]) == pytest.approx([1 - 0.290283], abs=1e-6)


def test_annotations_are_cached_until_the_file_changes(tmp_path, monkeypatch):
    monkeypatch.setattr(corpus, "_MIN_CACHED_BYTES", 0)
    path = tmp_path / "a.gaf"
    path.write_bytes((CASES / "17_stale_terms.gaf").read_bytes())
    options = {"ontology": CASES / "01_obsolete.obo", "measure": "lin"}
    first = ggn.gene_similarity(path, **options)
    with monkeypatch.context() as patch:
        patch.setattr(corpus, "read_annotations", pytest.fail)
        second = ggn.gene_similarity(path, **options)
    np.testing.assert_equal(vars(first), vars(second))
    path.write_text(path.read_text().replace("PA", "PX"))
    assert "PX" in ggn.gene_similarity(path, **options).genes


def test_wang_weighs_part_of_as_goatools_does(data, tmp_path):
    from goatools.obo_parser import GODag
    from goatools.semsim.termwise.wang import SsWang

    (tmp_path / "go.obo").write_bytes(
        gzip.decompress((data / "go/go-basic-2020-10-09.obo.gz").read_bytes())
    )
    terms = np.random.default_rng(0).choice(ggn.read_graph("go:cc").ids, 30).tolist()
    dag = GODag(str(tmp_path / "go.obo"), optional_attrs={"relationship"}, prt=None)
    reference = SsWang(terms, dag, {"part_of"})
    ours = ggn.genes({x: [x] for x in terms}, ontology="go:cc", measure="wang", genes=terms)
    np.testing.assert_allclose(
        ours, [[reference.get_sim(a, b) for b in ours] for a in ours], atol=1e-6
    )


def test_default_measure():
    pd.testing.assert_frame_equal(score_genes(), score_genes(measure="blend"))
    pd.testing.assert_frame_equal(
        score_genes(combine="max"), score_genes(measure="resnik", combine="max")
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"measure": "coverage"}, "measure must be one of"),
        ({"combine": "one-way"}, "combine must be one of"),
        ({"measure": "blend", "rarity": True}, "takes no --combine or --rarity"),
        ({"measure": "wang", "ic": "annotations"}, "--ic is for"),
        ({"measure": "lin", "embeddings": CASES / "format1.npz"}, "uses the ontology alone"),
        ({"vectors": True, "measure": "lin"}, "vectors take no measure"),
        ({"vectors": True, "genes": ["g00"]}, "none of the listed genes has a usable term"),
    ],
)
def test_conflicting_options(options, message):
    with pytest.raises(ggn.GgnError, match=message):
        score_genes(**options)


def test_a_model_of_parents_is_refused():
    with pytest.raises(ggn.GgnError, match="defines no similarity"):
        ggn.genes({"A": ["a"]}, embeddings=CASES / "parents.npz")


@pytest.mark.parametrize("measure", ["blend", "profile", "simgic", "lin"])
@pytest.mark.parametrize("distance", [False, True])
def test_pair_without_a_common_namespace_is_nan(measure, distance):
    path = CASES / "round4/137_no_common_namespace.tsv"
    options = {"ontology": "go@2020-10-09", "measure": measure, "distance": distance}
    square = ggn.genes(path, **options)
    is_process = square.index == "C"
    np.testing.assert_array_equal(square.isna(), is_process[:, None] != is_process)
    result = ggn.gene_similarity(path, [("A", "C"), ("A", "B")], **options)
    np.testing.assert_allclose(result.scores, [np.nan, square.loc["A", "B"]], atol=1e-6)
    assert result.summary["pairs_without_score"] == 1
