"""Registry entries. The rules import this, so it needs only the standard library."""

from itertools import product

from ggn.baselines.module_groups import LIBRARY, qualify_modules
from ggn.benchmark.tasks.registry import Task
from ggn.benchmark.workflow.fits import Fit, WorkflowConfig, get_method_dim, list_user_fits
from ggn.benchmark.workflow.outputs import BEYOND_THE_PAPER, Output, RowFilter
from ggn.ontology.go import NAMESPACES

SPECIES = {"yeast": "SC3", "human": "HS3"}  # with the suffix of kgsim's files
GENE_MODULES = LIBRARY + qualify_modules(
    "apps", "annotations genes genes.benchmark.splits genes.benchmark.kgsim"
)


def list_kgsim_files(species: str, *pair_sets: str) -> list[str]:
    files = [f"goa_{species}.gaf.gz", *(f"{name}_{SPECIES[species]}.csv" for name in pair_sets)]
    return ["go.json.xz", *(f"data/kgsim/{name}" for name in files)]


def _list_fits(config: WorkflowConfig) -> list[Fit]:
    """The model that `ggn genes` trains is always the first."""
    names = dict.fromkeys([*TASKS["genes"].methods, *config["task_methods"].get("genes", [])])
    fits = [
        Fit(x, name, get_method_dim(name, 10), task="genes") for x, name in product(SPECIES, names)
    ]
    return fits + list_user_fits(config, SPECIES, "genes")


TASKS = {
    "genes": Task(
        directory="genes",
        split="genes",
        prepares={"paths.npz": "prepare:prepare_training_graph"},
        score="task:score_measures",
        models=lambda graph, method, seed: [(f"{part}+genes", method) for part in NAMESPACES],
        sources=lambda graph, split: ["go.json.xz"],
        truth=lambda graph, data: list_kgsim_files(graph, "PPI", "MF"),
        methods=("rank4",),
        allows_predictors=False,
        recipe="fast",
        modules=GENE_MODULES,
        training_modules=qualify_modules("ontology", "go terms readers.extract"),
    )
}
TABLES = {
    "genes": Output(
        "table:build_genes_table",
        _list_fits,
        BEYOND_THE_PAPER,
        "How well gene similarity tells interactions and shared protein families.",
        [RowFilter("genes", method={"blend", "ggn"}, measure={"auc", "pearson"})],
        part="similarity",
        go="always",
    )
}
