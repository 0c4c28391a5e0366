"""`match` against dense formulas, and against what `genes` gives."""

import json

import numpy as np
import pandas as pd
import pytest
from gene_helpers import (
    ANNOTATED_GENES,
    GENES,
    GRAPH,
    INFORMATION_CONTENT,
    LINKS,
    PATH_LENGTHS,
    PROPAGATED_LINKS,
    score_genes,
)
from helpers import CASES, make_random_parameters, to_go_id
from workflow_helpers import build_tiny_obo

import ggn
from ggn.apps.genes.options import COMBINATIONS, MEASURES, TERM_MEASURES


def test_one_way_and_rarity_against_dense_formulas():
    resnik = ((PATH_LENGTHS > 0)[:, None] * (PATH_LENGTHS > 0) * INFORMATION_CONTENT).max(
        2
    ) / np.log(len(PROPAGATED_LINKS))
    best = (resnik[:, None] * LINKS).max(2)
    options = {"ontology": GRAPH, "terms": GRAPH.ids[[3, 17]], "top": 99, "measure": "resnik"}
    actual = ggn.match(GENES, **options).set_index("gene").loc[ANNOTATED_GENES, "score"]
    np.testing.assert_allclose(actual, best[[3, 17]].mean(0), atol=1e-9)
    all_rows = np.hstack([best, resnik])  # each term of so small a graph counts as a gene too
    rare = np.log((all_rows[:, None] >= best[:, :, None] - 1e-9).mean(2)) / -np.log(
        all_rows.shape[1]
    )
    actual = (
        ggn.match(GENES, rarity=True, **options).set_index("gene").loc[ANNOTATED_GENES, "score"]
    )
    np.testing.assert_allclose(actual, rare[[3, 17]].mean(0), atol=1e-9)


@pytest.mark.parametrize("measure", [None, *MEASURES])
def test_gene_query_matches_the_pairwise_matrix(measure):
    for combine in COMBINATIONS if measure in TERM_MEASURES else ["bma"]:
        options = {"measure": measure, "combine": combine}
        result = ggn.match(GENES, ontology=GRAPH, gene="g05", top=99, **options)
        assert set(result["gene"]) == set(ANNOTATED_GENES) - {"g05"}
        expected = score_genes(**options).loc["g05", result["gene"]]
        np.testing.assert_allclose(result["score"], expected, atol=1e-6)


@pytest.mark.parametrize("combine", COMBINATIONS)
def test_namespaces_combine_as_in_the_pairwise_matrix(tmp_path, combine):
    (tmp_path / "tiny.obo").write_text(build_tiny_obo())
    graph, rng = ggn.read_graph(tmp_path / "tiny.obo"), np.random.default_rng(0)
    genes = {f"g{k:02}": list(rng.choice(graph.ids, 1 + k % 4)) for k in range(20)}
    model = ggn.GaussianEmbedding(graph.ids, *make_random_parameters(len(graph), 3, 1))
    model.labels = graph.labels
    for options in ({"measure": "lin"}, {"measure": "kl", "embeddings": model}):
        options |= {"ontology": graph, "combine": combine}
        square = ggn.genes(genes, **options)
        result = ggn.match(genes, gene=square.dropna(how="all").index, top=99, **options)
        assert len(result) == square.notna().sum(axis=None) - np.isfinite(np.diag(square)).sum()
        expected = [square.loc[pair] for pair in zip(result["query"], result["gene"], strict=True)]
        np.testing.assert_allclose(result["score"], expected, atol=1e-6)


def test_command_line(cli):
    common = CASES / "30_functions_clean.tsv", "--ontology", CASES / "30_functions.obo"
    lines = cli(
        "match", *common, "--terms", f"sugar binding,{to_go_id(3)}", "-k", 2, "--explain"
    ).stdout
    assert [x.split("\t")[2] for x in lines.splitlines()] == ["gene", "PB", "PA"]
    assert "the nearest: PA" in cli("match", *common, "--gene", "PAA").stderr
    assert "sugar binding" in cli("match", *common, "--terms", "suger binding").stderr


def test_patients(tmp_path):
    packet = {"id": "p2", "phenotypicFeatures": [{"type": {"id": "HP:9900006"}}]}
    (tmp_path / "p.json").write_text(json.dumps(packet))
    (tmp_path / "p.csv").write_text(
        "patient,diagnosis,terms\np1,OMIM:9,HP:9900004\np2,,HP:9900006\n"
    )
    options = {"ontology": CASES / "30_phenotypes.obo", "top": 1}
    actual = ggn.match(CASES / "32_phenotype.hpoa", queries=tmp_path / "p.csv", **options)
    assert actual["name"].tolist() == ["Lens disease", "Thumb disease"]
    again = ggn.match(CASES / "32_phenotype.hpoa", queries=tmp_path / "p.json", **options)
    pd.testing.assert_frame_equal(again, actual[1:].reset_index(drop=True))
    with pytest.raises(ggn.GgnError, match="--ontology obo:hp"):
        ggn.match(CASES / "32_phenotype.hpoa", terms="HP:9900004", namespace="cc")
