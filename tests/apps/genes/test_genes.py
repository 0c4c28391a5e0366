"""Gene similarity against dense formulas, and the formats of its inputs."""

import gzip
import json
import shutil
from itertools import product
from pathlib import Path
from unittest.mock import Mock

import numpy as np
import pandas as pd
import pytest
from helpers import CASES, ROOT, make_random_parameters, select_most_specific, to_go_id
from scipy.sparse import csr_array
from workflow_helpers import build_tiny_obo

import ggn
from ggn.apps.annotations import matrix
from ggn.apps.genes import annotation_options, scoring, term_matching, term_measures
from ggn.apps.genes.options import COMBINATIONS, MEASURES
from ggn.baselines.goatools_engine import GoatoolsScorer
from ggn.core import digest
from ggn.gaussians import fit
from ggn.gaussians.cache import get_cached_embedding
from ggn.ontology.go import NAMESPACES
from ggn.ontology.labels import NodeLabels, to_string_array

BASE, STALE = CASES / "00_base.obo", CASES / "01_obsolete.obo"
SETS = {"PA": [to_go_id(3), to_go_id(2)], "PB": [to_go_id(2)], "007": [to_go_id(1), to_go_id(3)]}


def score_annotations(annotations, pairs=None, ontology=BASE, **options):
    return ggn.gene_similarity(
        annotations, pairs, ontology=ontology, **{"measure": "wang"} | options
    )


def assert_same(actual, expected):
    assert actual.genes == expected.genes
    np.testing.assert_array_equal(actual.scores, expected.scores)


@pytest.fixture(scope="module")
def example(tmp_path_factory):
    path = tmp_path_factory.mktemp("genes") / "tiny.obo"
    path.write_text(build_tiny_obo())
    graph, rng = ggn.read_graph(path), np.random.default_rng(0)
    genes = {f"g{k:02}": list(rng.choice(graph.ids, k % 7, replace=False)) for k in range(21)}
    parameters = make_random_parameters(len(graph), 3, 1, spread=1)
    for part in parameters:
        part[1:10] = part[0]  # ties
    model = ggn.GaussianEmbedding(graph.ids, *parameters)
    model.labels = graph.labels
    return path, genes, model


def compute_term_similarities(measure, graph, model, genes):
    ids, nodes = graph.ids.tolist(), np.arange(len(graph))
    if measure == "resnik":
        flat = GoatoolsScorer(graph, measure).score(
            np.repeat(nodes, len(ids)), np.tile(nodes, len(ids))
        )
        return flat.reshape(len(ids), -1)
    if measure == "kl":
        return np.array([model.similarity(a, ids) for a in ids])
    distance = np.array([model.kl(a, ids) + model.kl(ids, a) for a in ids]).round(9)
    sets = [[ids.index(t) for t in terms if t in ids] for terms in genes.values()]
    closest = np.array(
        [distance[:, terms].min(1) for terms in [*filter(None, sets), *nodes[:, None]]]
    )
    fraction = (closest.T[:, :, None] <= distance[:, None, :]).mean(1)
    return np.log(fraction) / np.log(1 / len(closest))


@pytest.mark.parametrize("measure", ["ggn", "kl", "resnik"])
def test_against_dense_formulas(example, monkeypatch, measure):
    path, genes, model = example
    for name in ("_MIN_BLOCK_ROWS", "_SCORES_PER_BLOCK", "_JOIN_BLOCK_ROWS"):
        monkeypatch.setattr(term_matching, name, 4)
    blocks = {pair: [] for pair in product(genes, repeat=2)}
    specific_terms = {
        gene: select_most_specific(ggn.read_graph(path), terms) for gene, terms in genes.items()
    }
    for namespace in NAMESPACES.values():
        graph = ggn.read_graph(path, namespace=namespace)
        dense = compute_term_similarities(measure, graph, model, specific_terms)
        for pair, matrices in blocks.items():
            a, b = (np.isin(graph.ids, specific_terms[gene]) for gene in pair)
            if a.any() and b.any():
                matrices.append((dense[a][:, b], dense[b][:, a]))
    formulas = {
        "bma": lambda matrices: np.mean([np.r_[x.max(1), y.max(1)].mean() for x, y in matrices]),
        "max": lambda matrices: max(max(x.max(), y.max()) for x, y in matrices),
        "mean": lambda matrices: np.mean([(x.mean() + y.mean()) / 2 for x, y in matrices]),
    }
    for combine, threads in zip(COMBINATIONS, (1, 2, 3), strict=True):
        expected = [
            formulas[combine](matrices) if matrices else np.nan for matrices in blocks.values()
        ]
        options = {"measure": measure, "combine": combine, "threads": threads, "ontology": path}
        options["embeddings"] = () if measure == "resnik" else model
        options["ic"] = "intrinsic" if measure == "resnik" else None
        np.testing.assert_allclose(
            score_annotations(genes, **options).scores.ravel(), expected, atol=1e-6
        )
        np.testing.assert_allclose(
            score_annotations(genes, blocks, **options).scores, expected, atol=1e-9
        )
        subset = score_annotations(genes, list(blocks)[130:134], **options).scores
        np.testing.assert_allclose(subset, expected[130:134], atol=1e-9)


def test_best_match_average_does_not_collapse_to_the_maximum():
    similarities = np.array([[1, 0.2, 0.8], [0.2, 1, 0], [0.8, 0, 1]])
    scores = term_matching.NamespaceScorer(
        csr_array([[1, 0, 0], [0, 1, 1]]), similarities.__getitem__, None
    )
    assert term_matching.TermMatchScorer([scores]).score_all_pairs(np.arange(2))[
        0, 1
    ] == pytest.approx(0.6)


def test_the_background_is_a_sample_of_a_large_ontology(monkeypatch):
    monkeypatch.setattr(term_measures, "BACKGROUND_TERM_COUNT", 3)
    line = ggn.GaussianEmbedding(range(5), np.arange(5)[:, None], np.ones((5, 1)))
    # Around term 1 lie the gene a, then 0 and 2 of the background, then b, then 4.
    actual = ggn.gene_similarity({"a": "1", "b": "3"}, embeddings=line).scores
    np.testing.assert_allclose(
        actual, [[1, 1 - np.log(4) / np.log(5)], [1 - np.log(4) / np.log(5), 1]], rtol=1e-6
    )


@pytest.mark.parametrize(
    ("case", "ontology", "extra", "counts"),
    [
        ("15a_not.gaf", BASE, ["PC"], {"negated": 2, "repeated": 1}),
        ("15b_not.gaf.gz", BASE, ["PC"], {"negated": 2, "repeated": 1}),
        ("16a_no_header.gaf", BASE, [], {}),
        ("17_stale_terms.gaf", STALE, ["PC", "PD"], {"remapped": 1, "unknown": 1, "obsolete": 1}),
    ],
)
@pytest.mark.parametrize("measure", ["ggn", "lin"])
def test_cases(cli, tmp_path, case, ontology, extra, counts, measure):
    options = "--ontology", ontology, "--measure", measure, "--report", tmp_path / "report.tsv"
    result = cli("genes", CASES / case, *options, "-o", tmp_path / "out.tsv", "--json")
    square = pd.read_csv(tmp_path / "out.tsv", sep="\t", index_col="gene")
    assert square.index.tolist() == square.columns.tolist() == ["PA", "PB", *extra]
    expected = score_annotations({"PA": [to_go_id(3)], "PB": [to_go_id(2)]}, measure=measure).scores
    np.testing.assert_allclose(square.iloc[:2, :2], expected, atol=1e-6)
    assert square.loc[extra].isna().all(axis=None) and square[extra].isna().all(axis=None)
    summary = json.loads(result.stdout)
    assert summary == summary | counts | {"used": 2, "genes_without_terms": len(extra)}
    report = pd.read_csv(tmp_path / "report.tsv", sep="\t")["outcome"].value_counts().to_dict()
    assert report == {name: n for name, n in counts.items() if name != "repeated"}


def format_gaf(*rows, separator="\t"):
    format_lines = (
        ["DB", gene, symbol, qualifier, term, "R:1", code, "", "P", '"5 end', synonyms, *"xxxxxx"]
        for gene, symbol, qualifier, term, code, synonyms in rows
    )
    text = "".join(separator.join(line) + "\n" for line in format_lines)
    return text if separator == "\t" else text.replace('"5 end', f'"a{separator} b"')


ROWS = [(gene, "", "", term, "IDA", "") for gene, terms in SETS.items() for term in terms]
LONG = [(gene, term) for gene, _, _, term, _, _ in ROWS]


def format_lines(layout, head=""):
    return head + "".join(layout.format(*pair, k=k) + "\n" for k, pair in enumerate(LONG))


def format_wide(between, within):
    return "".join(f"{gene}{between}{within.join(terms)}\n" for gene, terms in SETS.items())


@pytest.mark.parametrize(
    "text",
    [
        "!gaf-version: 2.1\n" + format_gaf(*ROWS, ("PB", "", "NOT", to_go_id(3), "IDA", "")),
        "\ufeff!gaf-version: 2.2\r\n\r\n" + format_gaf(*ROWS).replace("\n", "\r\n"),
        '"!gaf-version: 2.2",,,\n' + format_gaf(*ROWS, separator=","),
        "My genes\nDB\tID\tSymbol\tQualifier\tGO ID\tRef\tEvidence\n"
        + format_gaf(*ROWS).replace("IDA", "ida"),
        format_gaf(*ROWS, ("PB", "", "", to_go_id(1), "ND", "")),
        *(format_lines(f"{{}}{separator}{{}}") for separator in "\t,; "),
        format_lines("{1},{0}"),
        format_lines("{},{}", "```csv\n") + "```\n",
        format_lines("{1};{0}", "Export of May;\n;\nGO term;Gene\n"),
        format_lines('"{}","{}"', '"gene_id","go_id"\n').replace("GO:", "go:"),
        format_lines("{k},{},{}", ",gene,term\n"),
        format_lines('"{k}" "{}" "{}"', '"gene" "term"\n'),
        format_lines("{k},{},{}", ",thing,go\n"),
        format_lines("9606\t{}\t{}\tIDA\t-", "#tax_id\tGeneID\tGO_ID\tEvidence\tQualifier\n")
        + f"9606\tPB\t{to_go_id(3)}\tIDA\tNOT involved_in\n",
        format_lines("{}\t{}\tenables") + f"PB\t{to_go_id(3)}\tNOT|enables\n",
        format_lines("{}\t{}\tbaking", "Gene stable ID\tGO term accession\tGO term name\n")
        + "PB\t\t\n",
        *(format_wide("\t", within) for within in (";", ", ", "|", "\t", " ")),
        *(format_wide(separator, separator) for separator in ", "),
        "Entry\tGene Ontology (GO)\n" + format_wide("\tsome, name [", "]; other ["),
    ],
)
def test_annotation_formats(tmp_path, text):
    (tmp_path / "a.txt").write_text(text, encoding="utf-8", newline="")
    assert_same(score_annotations(tmp_path / "a.txt"), score_annotations(SETS))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ("!gaf-version: 2.2\n", "does not have the columns of GAF"),
        ("!gpa-version: 1.1\nDB\tPA\tenables\tGO:9900002\n", "the columns of GPAD"),
        ("PA\tHP:0000001\n", "no row contains a term of the ontology"),
        (f"{to_go_id(1)}\n{to_go_id(2)}\n", "needs a column of genes"),
        (format_gaf(*ROWS) + "DB\tPA\tpa\n", "line 6 has only 3"),
        (f"PA,{to_go_id(1)}\n,{to_go_id(2)}\n", "line 2 lacks its id"),
        (format_gaf(("PA", "", "", to_go_id(7), "IDA", "")), "no annotation is usable.*GO:9900007"),
    ],
)
def test_bad_annotations(tmp_path, text, message):
    (tmp_path / "a.txt").write_text(text)
    with pytest.raises(ggn.GgnError, match=f"a.txt: .*{message}"):
        score_annotations(tmp_path / "a.txt")


def test_evidence_filters(tmp_path):
    path = tmp_path / "a.gaf"
    path.write_text(
        format_gaf(
            *ROWS, ("PB", "", "", to_go_id(3), "IEA", ""), ("PB", "", "", to_go_id(1), "ND", "")
        )
    )
    for options in (
        {"exclude_evidence": "iea"},
        {"evidence": "experimental"},
        {"evidence": ["IDA"]},
    ):
        assert_same(score_annotations(path, **options), score_annotations(SETS))
    assert_same(
        score_annotations(path, evidence="IDA, ND"),
        score_annotations(SETS | {"PB": [to_go_id(2), to_go_id(1)]}),
    )
    with pytest.raises(ggn.GgnError, match="'IAE' is not an evidence code"):
        score_annotations(path, exclude_evidence="IAE")
    with pytest.raises(ggn.GgnError, match="has no evidence codes"):
        score_annotations(SETS, exclude_evidence="IEA")


@pytest.mark.parametrize(
    "text",
    [
        "g1\tg2\nQ1\tQ2\nPA\tPB\n007\tPA\n",
        "Q1\tQ2\nPA\tPB\n007\tPA\n",
        "gene_a,gene_b,label\nQ1,Q2,1\nPA,PB,0\n\n007,PA,1\n",
        "\ufeffPairs;;\r\n;;\r\nUniprot ID1;Uniprot ID2;x\r\nQ1;Q2;0,5\r\nPA;PB;1\r\n007;PA;1\r\n",
        "Pairs of May\nQ1 Q2\nPA  PB\n007 PA\n",
        ",geneA,geneB\n0,Q1,Q2\n1,PA,PB\n2,007,PA\n",
        '"V1" "V2"\n"1" "Q1" "Q2"\n"2" "PA" "PB"\n"3" "007" "PA"\n',
        "# pairs\n,Q1,Q2\n,PA,PB\n,007,PA\n",
    ],
)
def test_pair_list_formats(tmp_path, text):
    (tmp_path / "p.gz").write_bytes(gzip.compress(text.encode()))
    actual = score_annotations(SETS, tmp_path / "p.gz")
    assert actual.pairs == [("Q1", "Q2"), ("PA", "PB"), ("007", "PA")]
    assert np.isnan(actual.scores).tolist() == [True, False, False]


def test_genes_are_found_by_symbol_and_synonym(tmp_path, caplog):
    rows = (
        ("PA", "abc1", "", to_go_id(3), "IDA", "Y1|both|PB"),
        ("PB", "xyz", "", to_go_id(2), "IDA", "both"),
    )
    (tmp_path / "a.gaf").write_text(format_gaf(*rows))
    actual = score_annotations(
        tmp_path / "a.gaf", [(name, "PB") for name in ("PA", "ABC1", "Y1", "DB:PA", "both")]
    )
    assert len(set(actual.scores[:4])) == 1 and actual.scores[0] < 1 and np.isnan(actual.scores[4])
    assert "both (PA or PB)" in caplog.text and "ABC1 (PA)" in caplog.text
    with pytest.raises(ggn.GgnError, match="none of its genes"):
        score_annotations(tmp_path / "a.gaf", [("Q1", "Q2")])


def test_embeddings_are_trained_once(example, tmp_path, cache, monkeypatch, caplog):
    path, genes, _ = example
    first = score_annotations(genes, ontology=path, measure="ggn")
    files = sorted(cache.rglob("*.val"))
    assert len(files) == 3
    files[0].write_bytes(b"damaged")
    assert_same(score_annotations(genes, ontology=path, measure="ggn"), first)
    assert "recomputing the entry" in caplog.text
    monkeypatch.setattr(fit, "fit", pytest.fail)
    assert_same(score_annotations(genes, ontology=path, measure="ggn"), first)
    copies = [shutil.copy(x, tmp_path / f"{x.stem}.npz") for x in cache.rglob("*.val")]
    models = sorted(copies, key=lambda copy: ggn.load(copy).labels.namespace[0])
    assert_same(ggn.gene_similarity(genes, embeddings=models), first)


def test_the_cache_follows_the_graph_and_its_namespaces_but_not_the_version(cache, monkeypatch):
    def count_entries_after(edges, namespaces):
        graph = ggn.Graph.from_edges(map(tuple, edges))
        graph.labels = NodeLabels(namespace=to_string_array(namespaces))
        get_cached_embedding(graph, "", "cpu", 1, progress=False)
        return len(list(cache.rglob("*.val")))

    assert count_entries_after(["ab", "cd"], "xxxx") == 1
    monkeypatch.setattr(ggn, "__version__", "9.9")
    assert count_entries_after(["ab", "cd"], "xxxx") == 1
    assert count_entries_after(["ab", "dc"], "xxxx") == 2
    assert count_entries_after(["ab", "cd"], "xxyy") == 3


def test_the_cache_follows_the_training_code(tmp_path, cache, monkeypatch):
    shutil.copytree(ROOT / "ggn", tmp_path / "ggn", ignore=shutil.ignore_patterns("*.nb?", "*.xz"))
    monkeypatch.setattr(digest, "ROOT", tmp_path)
    training_loop = tmp_path / Path(fit.__file__).relative_to(ROOT)

    def count_entries_after(added):
        training_loop.write_text(training_loop.read_text() + added)
        clear_digest_caches()
        score_annotations(SETS, measure="ggn")
        return len(list(cache.rglob("*.val")))

    def clear_digest_caches():
        """As a new process would."""
        for function in vars(digest).values():
            getattr(function, "cache_clear", lambda: None)()

    try:
        assert list(map(count_entries_after, ["", "", "EDITED = True\n"])) == [1, 1, 2]
    finally:
        clear_digest_caches()


def test_too_many_genes_are_refused_before_training(monkeypatch, cache):
    monkeypatch.setattr(scoring, "MAX_GENES_IN_SQUARE", 2)
    with pytest.raises(ggn.GgnError, match="list the pairs"):
        score_annotations(SETS, measure="ggn")
    assert not cache.exists()


@pytest.mark.parametrize("measure", MEASURES)
def test_an_isolated_term_scores(measure):
    actual = score_annotations(
        {"a": to_go_id(4), "b": to_go_id(3)}, ontology=CASES / "21_isolated.obo", measure=measure
    ).scores
    assert 0 <= actual[0, 1] == actual[1, 0] < actual[0, 0] <= 1


def test_resnik_follows_the_published_scores(data):
    """Those were made with other code and an older GO."""
    published = pd.read_csv(data / "kgsim/PPI_SC3.csv", sep=";")
    files = data / "kgsim/goa_yeast.gaf.gz", data / "kgsim/PPI_SC3.csv"
    actual = ggn.gene_similarity(*files, measure="resnik")
    assert published["BMA Seco"].corr(pd.Series(actual.scores)) > 0.85
    assert actual.summary["annotations"] == 90_456 and actual.summary["genes"] == 6_048


def test_vectors_and_embeddings_parse_the_annotations_once(example, tmp_path, monkeypatch):
    path, genes, model = example
    pd.Series(genes).explode().dropna().to_csv(source := tmp_path / "a.csv", header=False)
    expected_scores = ggn.genes(source, ontology=path, embeddings=model)
    expected_vectors = ggn.genes(source, ontology=path, vectors=True).dropna()
    read_annotations = Mock(wraps=matrix.read_annotations)
    for module in (matrix, annotation_options):
        monkeypatch.setattr(module, "read_annotations", read_annotations)
    outputs = {"output": tmp_path / "s.tsv", "vectors": tmp_path / "v.npz"}
    scores = ggn.genes(source, ontology=path, embeddings=model, **outputs)
    assert read_annotations.call_count == 1
    pd.testing.assert_frame_equal(scores, expected_scores)
    np.testing.assert_array_equal(ggn.load(outputs["vectors"]).vectors, expected_vectors)


def test_symbol_with_two_accessions_has_the_terms_of_both(tmp_path):
    rows = [("P00001", "A", 3), ("P00002", "A", 6), ("P00003", "B", 3), ("P00004", "C", 4)]
    lines = ((gene, symbol, "", to_go_id(term), "IDA", "") for gene, symbol, term in rows)
    (tmp_path / "a.gaf").write_text(format_gaf(*lines))
    merged = {"A": [to_go_id(3), to_go_id(6)], "B": [to_go_id(3)], "C": [to_go_id(4)]}
    options = {"ontology": CASES / "30_functions.obo", "genes": ["A", "B", "C"]}
    for vectors in (False, True):
        actual, expected = (
            ggn.genes(x, vectors=vectors, **options) for x in (tmp_path / "a.gaf", merged)
        )
        pd.testing.assert_frame_equal(actual, expected)
