"""The baselines that select a list's first terms. benchmarks/gene_set_search.py tuned them."""

import shutil
import subprocess
from collections.abc import Callable
from importlib import metadata, util
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from ggn.apps.enrichment.background import Background, SignificantTerms
from ggn.apps.enrichment.clustering import cluster_term_lists
from ggn.apps.enrichment.hypergeometric import compute_log_p
from ggn.apps.enrichment.options import THRESHOLDS

TOP_COUNT = 5
type Selections = list[np.ndarray]  # the first terms of each list
type TermSelector = Callable[[Background, list[SignificantTerms]], Selections]
_WEBGESTALT_SCRIPT = """
arguments <- commandArgs(TRUE)
rows <- read.delim(arguments[1], header = FALSE, colClasses = "character")
for (terms in split(rows, as.integer(rows$V1))) {
    genes <- setNames(strsplit(terms$V4, " "), terms$V2)
    score <- as.numeric(terms$V3)
    capture.output(selected <- if (nrow(terms) < 2) terms$V2 else if (arguments[2] == "cover") {
        WebGestaltR::weightedSetCover(genes, 1 / score, 5, 1)$topSets
    } else {
        intersect(terms$V2, WebGestaltR::affinityPropagation(genes, score)$representatives)
    })
    cat(terms$V1[1], selected, "\\n")
}
"""


def get_tool_versions() -> dict[str, str]:
    """The version of a tool that is not installed is empty."""
    versions = {"mgsa": "", "webgestalt": ""}
    if util.find_spec("genesets"):
        versions["mgsa"] = f"genesets {metadata.version('genesets')}"
    if shutil.which("Rscript"):
        command = ["Rscript", "-e", 'cat("WebGestaltR", format(packageVersion("WebGestaltR")))']
        versions["webgestalt"] = subprocess.run(command, capture_output=True, text=True).stdout
    return versions


def select_by_p_value(background: Background, tests: list[SignificantTerms]) -> Selections:
    return [test.terms[:TOP_COUNT] for test in tests]


def select_by_greedy_cover(
    background: Background, tests: list[SignificantTerms], shrinks: bool = True
) -> Selections:
    """Select the smallest p on the uncovered genes. With `shrinks`, of the background too."""
    term_genes, selections = background.gene_terms.T.tocsr(), []
    for test in tests:
        uncovered, sizes = background.gene_mask.astype(int), background.sizes[test.terms]
        selected: list[int] = []
        while len(selected) < TOP_COUNT and (hits := test.genes @ uncovered[test.list_genes]).any():
            population = int(uncovered.sum()) if shrinks else background.gene_count
            log_p = compute_log_p(hits, sizes, uncovered[test.list_genes].sum(), population)
            selected.append(test.terms[log_p.argmin()])
            genes = term_genes[selected[-1:]].indices
            if shrinks:
                sizes = sizes - (uncovered[genes] @ background.gene_terms[genes])[test.terms]
            uncovered[genes] = 0
        selections.append(np.array(selected, int))
    return selections


def select_by_overlap(background: Background, tests: list[SignificantTerms]) -> Selections:
    """Select the representatives that `summarise` gives a table without genes."""
    lists = [test.terms for test in tests]
    groups = cluster_term_lists(background.graph, lists, "overlap", THRESHOLDS["overlap"], None)
    return [terms[np.unique(x)[:TOP_COUNT]] for terms, x in zip(lists, groups, strict=True)]


def select_by_mgsa(
    background: Background,
    tests: list[SignificantTerms],
    max_terms: int = 200,
    max_size: int = 1000,
    **options: Any,
) -> Selections:
    """Select by MGSA's posterior, among the best `max_terms` terms of up to `max_size` genes."""
    import genesets

    term_genes, selections = background.gene_terms.T.tocsr(), []
    gene_names = np.arange(len(background.gene_mask)).astype(str).astype(object)
    for test in tests:
        terms = test.terms[background.sizes[test.terms] <= max_size][:max_terms]
        if len(terms) > 1:
            names, (rows, genes) = terms.astype(str).astype(object), term_genes[terms].nonzero()
            children, ancestors = background.graph.path_lengths[terms][:, terms].nonzero()
            links = list(zip(gene_names[genes], names[rows], strict=True))
            edges = list(zip(names[children], names[ancestors], strict=True))
            study = gene_names[test.list_genes].tolist()
            population = gene_names[background.gene_mask].tolist()
            result = genesets.mgsa(links, study, population, edges, **options)
            terms = np.array([int(term["id"]) for term in result["terms"][:TOP_COUNT]])
        selections.append(terms)
    return selections


def select_by_webgestalt(
    background: Background,
    tests: list[SignificantTerms],
    algorithm: str = "cover",
    max_terms: int = 100,
) -> Selections:
    """`algorithm` is weighted set cover, or affinity propagation with exemplars by p-value."""
    with TemporaryDirectory() as directory:
        with (path := Path(directory, "terms.tsv")).open("w") as stream:
            for index, test in enumerate(tests):
                for k, term in enumerate(test.terms[:max_terms]):
                    genes = " ".join(map(str, test.genes[k : k + 1].indices))
                    print(index, term, -test.log_p[k] / np.log(10), genes, sep="\t", file=stream)
        (script := Path(directory, "select.R")).write_text(_WEBGESTALT_SCRIPT)
        command = ["Rscript", str(script), str(path), algorithm]
        output = subprocess.check_output(command, text=True) if path.stat().st_size else ""
    selected = {int(index): terms for index, *terms in map(str.split, output.splitlines())}
    return [np.array(selected.get(index, [])[:TOP_COUNT], int) for index in range(len(tests))]
