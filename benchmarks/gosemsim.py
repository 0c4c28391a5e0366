"""Our information content and measures beside the real GOSemSim's, on its own GO and annotations.

Needs Rscript with GOSemSim and org.Hs.eg.db (Debian: r-bioc-gosemsim r-bioc-org.hs.eg.db).
"""

import logging
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from common import print_header, print_row

import ggn
from ggn.apps.annotations.matrix import read_annotation_matrix
from ggn.baselines.similarity_formulas import FormulaScorer
from ggn.ontology.information_content import InformationContent, compute_ancestor_steps
from ggn.ontology.load import GraphPurpose, load_graph
from ggn.ontology.resolver import TermResolver


def compare_scores(directory: Path, namespace: str) -> dict[str, tuple[np.ndarray, np.ndarray]]:
    def read_output(name: str) -> pd.DataFrame:
        return pd.read_table(directory / f"{namespace}-{name}.tsv", dtype={"ENTREZID": str})

    edges, rows = read_output("edges").query("parent != 'all'"), read_output("annotations")
    graph = load_graph(edges, GraphPurpose.ANNOTATE)
    all_relations = load_graph(edges, relations=sorted(set(edges["relation"])))
    theirs = read_output("content").set_index("term")["content"].reindex(graph.ids).to_numpy()
    annotations = rows.groupby("ENTREZID")["GO"].agg(list).to_dict()
    content = InformationContent(
        graph, read_annotation_matrix(annotations, TermResolver(graph)).links
    )
    counts = rows["GO"].value_counts().reindex(graph.ids, fill_value=0).to_numpy()
    # GOSemSim counts every annotation row, and propagates it along every relation.
    by_rows = -np.log((counts @ (compute_ancestor_steps(all_relations) > 0)).clip(1) / len(rows))
    results = {
        "IC, ours": (content.values * content.max_value, theirs),
        "IC, counted its way": (by_rows, theirs),
    }
    index_by_term = {term: row for row, term in enumerate(graph)}
    row_count_scorer = FormulaScorer(all_relations, "lin", content=by_rows)

    def compute_best_match_average(one: str, other: str) -> float:
        first, second = (
            sorted({index_by_term[x] for x in annotations[gene]}) for gene in (one, other)
        )
        block = row_count_scorer.score_rows(np.array(first))[:, second]
        return float(np.r_[block.max(0), block.max(1)].mean())

    for measure in ("Wang", "Lin"):
        pairs = read_output(f"terms-{measure}").query("Var1 < Var2")
        endpoints = [pairs[end].map(index_by_term) for end in ("Var1", "Var2")]
        ours = FormulaScorer(graph, measure.lower(), content=content.values, by_relation=True)
        results[f"{measure}, terms"] = ours.score(*endpoints), pairs["score"].to_numpy()
        if measure == "Lin":
            results["Lin, terms, counted its way"] = (
                row_count_scorer.score(*endpoints),
                pairs["score"].to_numpy(),
            )
        pairs = read_output(f"genes-{measure}").query("Var1 < Var2")
        gene_pairs = pairs[["Var1", "Var2"]].to_numpy()
        scores = ggn.gene_similarity(
            annotations, gene_pairs, ontology=graph, measure=measure.lower()
        )
        results[f"{measure}, genes"] = scores.scores, pairs["score"].to_numpy()
    # Where a gene has one term, GOSemSim's score is not the average of the best matches.
    has_several_terms = np.array(
        [min(len({*annotations[str(x)]}) for x in pair) > 1 for pair in gene_pairs]
    )
    gene_pairs, pairs = gene_pairs[has_several_terms], pairs[has_several_terms]
    averages = np.array([compute_best_match_average(str(a), str(b)) for a, b in gene_pairs])
    return results | {
        "Lin, genes of several terms, counted its way": (averages, pairs["score"].to_numpy())
    }


def print_report(directory: Path) -> None:
    print_header("Namespace", "Compared", "Values", "Pearson", "Mean difference", "Largest")
    for namespace in ("BP", "CC", "MF"):
        for name, (ours, theirs) in compare_scores(directory, namespace).items():
            both = np.isfinite(ours + theirs)
            differences, agreement = (
                np.abs(ours - theirs)[both],
                np.corrcoef(ours[both], theirs[both]),
            )
            figures = (f"{x:.4f}" for x in (agreement[0, 1], differences.mean(), differences.max()))
            print_row(namespace, name, f"{both.sum():,}", *figures)


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    with tempfile.TemporaryDirectory() as name:
        subprocess.run(["Rscript", Path(__file__).with_suffix(".R"), name], check=True)
        print_report(Path(name))
