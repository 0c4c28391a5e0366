"""The targets whose data is a download, on small synthetic files."""

import gzip
import hashlib

import numpy as np
import pandas as pd
import pytest
from download_server import BODY, serve_downloads
from helpers import make_citation_network, make_random_parameters, write_citation_network
from sklearn.metrics import roc_auc_score
from workflow_helpers import WorkflowProject, run_poster_experiment

import ggn
from ggn.apps.genes.benchmark.entries import SPECIES
from ggn.apps.genes.benchmark.kgsim import PUBLISHED_MEASURES
from ggn.apps.genes.benchmark.splits import assign_split
from ggn.benchmark.workflow import poster_fits
from ggn.benchmark.workflow.outputs import FIGURES, list_outputs
from ggn.core.io.files import describe_file, write_json
from ggn.ontology.go import NAMESPACES


def write_kgsim_data(project, rng):
    """Proteins of one family have the same terms, and interact."""
    directory = project.directory / "data/kgsim"
    directory.mkdir(parents=True)
    families = rng.choice(ggn.read_graph(project.directory / "tiny.obo").ids, (20, 20))
    rows = [f"P{k}\t{term}\tIDA\n" for k in range(240) for term in families[k % 20]]
    endpoints = rng.integers(241, size=(2, 12_000))
    labels = 1 * (endpoints[0] % 20 == endpoints[1] % 20)
    rows += [f"P{k}\t{rng.choice(families[0])}\tIPI\n" for k in range(240)]
    frame = pd.DataFrame({f"Uniprot ID{k + 1}": [f"P{x}" for x in endpoints[k]] for k in (0, 1)})
    frame[list(PUBLISHED_MEASURES)] = rng.random((len(frame), 4))
    frame = frame.assign(label=labels)[(labels == 1) | (frame.index < 300)]
    for species, suffix in SPECIES.items():
        (directory / f"goa_{species}.gaf.gz").write_bytes(gzip.compress("".join(rows).encode()))
        for name, column in (("PPI", "Interaction"), ("MF", "Sim(Pfam)")):
            named = frame.rename(columns={"label": column})
            named.to_csv(directory / f"{name}_{suffix}.csv", sep=";", index=False)
    return directory, frame.reset_index(drop=True)


def test_genes_and_summaries(tmp_path):
    mine = {"mine": {f"{x}+genes": f"{x}.npz" for x in NAMESPACES}}
    project = WorkflowProject(tmp_path, data="data", embeddings=mine)
    directory, frame = write_kgsim_data(project, np.random.default_rng(0))
    for part, namespace in NAMESPACES.items():
        ids = ggn.read_graph(tmp_path / "tiny.obo", namespace=namespace).ids
        ggn.GaussianEmbedding(ids, *make_random_parameters(30, 2, 1)).save(tmp_path / f"{part}.npz")
    project.run("genes", "summaries")

    actual = project.read_table("genes").set_index(["graph", "method", "measure"])
    first, second = frame["Uniprot ID1"], frame["Uniprot ID2"]
    test = (
        (first.map(assign_split) == "test")
        & (second.map(assign_split) == "test")
        & (first != second)
    )
    files = directory / "goa_yeast.gaf.gz", directory / "PPI_SC3.csv"
    for method, options in {
        "ggn": {"embeddings": list(project.results.glob("models/*+genes/rank4-d10/seed0.npz"))},
        "ggn (mine)": {"embeddings": list(tmp_path.glob("*.npz"))},
        "blend": {"measure": "blend"},
        "lin-rarity-mean": {
            "measure": "lin",
            "ic": "annotations",
            "rarity": True,
            "combine": "mean",
        },
    }.items():
        for name, dropped in (("PPI_SC3", "IPI"), ("MF_HS3", ())):
            common = {"ontology": tmp_path / "tiny.obo", "exclude_evidence": dropped}
            scores = np.nan_to_num(ggn.gene_similarity(*files, **common, **options).scores[test])
            truth = frame["label"][test]
            row = actual.loc[name, method, "auc" if dropped else "pearson"]
            expected = roc_auc_score(truth, scores) if dropped else np.corrcoef(truth, scores)[0, 1]
            assert row["low"] <= row["mean"] == pytest.approx(expected, abs=1e-6)
    expected = np.corrcoef(frame["GIC Seco"][test], frame["label"][test])[0, 1]
    assert actual.loc[("MF_SC3", "GIC Seco", "pearson"), "mean"] == pytest.approx(expected)
    assert "Yeast" in (project.results / "tables/summaries.md").read_text()


def test_graph2gauss(tmp_path):
    config = {
        "citation_graphs": ["cora_ml"],
        "citation_seeds": 1,
        "embeddings": {"mine": {"cora_ml+links-0": "mine.npz"}},
    }
    project, path = (
        WorkflowProject(tmp_path, data="data", **config),
        tmp_path / "data/citation/cora_ml.npz",
    )
    path.parent.mkdir(parents=True)
    network = make_citation_network(200)
    write_citation_network(network, path)
    ggn.VectorEmbedding(network.ids, np.eye(3)[network.labels]).save(tmp_path / "mine.npz")
    # Starting a job takes longer than it runs, so the workflow runs only a few experiments.
    selected = "inductive-10", "links_and_classes-one-hot", "links-mine"
    project.run(*(f"results/quick/citation/cora_ml/{name}/seed0.json" for name in selected))
    for fit in poster_fits.CLAIMS(config):
        if fit.method not in selected:
            record = run_poster_experiment(tmp_path / "direct", "cora_ml", path, fit.method, 10)
            write_json(project.results / f"citation/{fit.stem}.json", record)
    assert "rule fit:" not in project.run("graph2gauss")
    table = project.read_table("graph2gauss_inductive").set_index(["graph", "method", "measure"])
    row = table.loc["cora_ml", "graph2gauss", "auc_hidden10"]
    expected = run_poster_experiment(tmp_path / "direct", "cora_ml", path, "inductive-10", 10)[
        "auc"
    ]
    assert (row["mean"], row["paper"]) == (pytest.approx(100 * expected), 90.93)
    assert (table.loc[["cora", "pubmed"], "verdict"] == "not run").all()
    assert (
        project.read_table("graph2gauss_links").set_index(["method", "measure"])["mean"][
            "mine", "auc"
        ]
        > 0.7
    )
    # A single seed gives no interval.
    claims = project.read_table("graph2gauss_claims").query("~claim.str.contains('diversity')")
    assert set(claims["verdict"]) == {"seen", "not seen"}
    assert (
        describe_file(path)["sha256"][:12]
        in (project.results / "tables/graph2gauss_links.md").read_text()
    )
    project.run("graph2gauss", "--report", "report.html")
    page = (tmp_path / "report.html").read_text()
    assert all(
        f"{name}.{'png' if name in FIGURES else 'tsv'}" in page
        for name in list_outputs("graph2gauss")
    )


def test_data_sets_are_downloaded_and_checked(tmp_path):
    with serve_downloads() as server:
        urls, checksum = [f"{server.url}/ok"], f"sha256:{hashlib.sha256(BODY).hexdigest()}"
        files = {"citation/cora.npz": {"urls": urls}}
        files["citation/pubmed.npz"] = {"urls": urls, "checksum": checksum}
        project = WorkflowProject(tmp_path, downloads={"files": files})
        output = project.run(
            "-k", *(f"results/downloads/{name}" for name in files), should_succeed=False
        )
    assert "wrong checksum" in output and "data=DIRECTORY" in output
    assert [file.name for file in (tmp_path / "results/downloads/citation").iterdir()] == [
        "pubmed.npz"
    ]


def test_a_real_release_is_downloaded_and_split_despite_a_cycle(tmp_path, data):
    text = gzip.decompress((data / "go/go-2019-01-27.obo.gz").read_bytes()).decode()
    live = [term for term in text.split("\n[Term]\n")[1:] if "is_obsolete: true" not in term]
    nucleus, part = "\nid: GO:0005634\n", "relationship: part_of GO:0031981\n"  # its ids lumen
    with serve_downloads(text.replace(nucleus, nucleus + part).encode()) as server:
        project = WorkflowProject(
            tmp_path, ontology=None, downloads={"archive": f"{server.url}/ok"}
        )
        paths = {name: f"results/full/graphs/{name}/adjacency.npz" for name in NAMESPACES}
        output = project.run(*paths.values(), "--config", "preset=full", "release=2019-01-27")
    assert "merged 1 cycle: GO:0031981 into GO:0005634, GO:0044428 into GO:0005634\n" in output
    for name, namespace in NAMESPACES.items():
        terms = sum(f"\nnamespace: {namespace}\n" in term for term in live)
        assert len(ggn.read_graph(tmp_path / paths[name])) == terms - 2 * (name == "cc")
