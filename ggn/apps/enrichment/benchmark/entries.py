"""Registry entries. The rules import this, so it needs only the standard library."""

from ggn.apps.genes.benchmark.entries import GENE_MODULES, SPECIES, list_kgsim_files
from ggn.baselines.module_groups import qualify_modules
from ggn.benchmark.tasks.registry import Task
from ggn.benchmark.workflow.fits import create_measure_selector
from ggn.benchmark.workflow.outputs import BEYOND_THE_PAPER, Output, RowFilter

GENE_SET_FILES = ("genesets/1000_selected_go_contaminated.csv", "go/human-2026-03.tsv.gz")
_MODULES = GENE_MODULES + qualify_modules(
    "apps", "enrichment enrichment.benchmark.gene_set_baselines"
)

TASKS = {
    "summaries": Task(
        directory="summaries",
        score="summaries:score_summaries",
        truth=lambda graph, data: list_kgsim_files(graph, "PPI"),
        modules=_MODULES,
    ),
    "gene_sets": Task(
        directory="gene_sets",
        score="gene_sets:score_gene_sets",
        truth=lambda graph, data: [f"data/{name}" for name in GENE_SET_FILES],
        modules=_MODULES,
    ),
}
TABLES = {
    "summaries": Output(
        "tables:build_summaries_table",
        create_measure_selector("summaries", SPECIES),
        BEYOND_THE_PAPER,
        "How far the terms of a group were enriched by the same genes.",
        [RowFilter("summaries", method={"overlap"})],
        part="similarity",
        go="always",
    ),
    "gene_sets": Output(
        "tables:build_gene_sets_table",
        create_measure_selector("gene_sets", ["human"]),
        BEYOND_THE_PAPER,
        "How often the groups of ggn enrich name the terms that a list came from.",
        [RowFilter("gene_sets", method={"enrich"})],
        go="never",
    ),
}
