"""Registry entries. The rules import this, so it needs only the standard library."""

from pathlib import Path

from ggn.apps.genes.benchmark.entries import GENE_MODULES
from ggn.baselines.module_groups import qualify_modules
from ggn.benchmark.tasks.registry import PUBLIC_GRAPHS, Task
from ggn.benchmark.workflow.fits import create_measure_selector
from ggn.benchmark.workflow.outputs import BEYOND_THE_PAPER, Output, RowFilter

CASES = "data/hpo/cases-with-papers.tsv"  # bundled, unless the `data` directory has its own
BUNDLED_CASES = Path(__file__).parent / "data/cases-with-papers.tsv.gz"
PHENOBRAIN_RESULTS = Path(__file__).parent / "data/phenobrain.csv"
HPO_FILES = (
    PUBLIC_GRAPHS["hpo"][0],
    "data/hpo/phenotype-2025-01-16.hpoa",
    "data/hpo/genes_to_phenotype-2025-01-16.txt",
)
PHENOBRAIN_FILES = tuple(
    f"data/phenobrain/{name}.json"
    for name in ("Public_Test_set", "hpo_slice_dict", "dis2hpo_reduce", "rd_dict")
)
_MODULES = qualify_modules(
    "apps", "diagnosis diagnosis.benchmark.cases diagnosis.benchmark.baselines"
)

TASKS = {
    "patients": Task(
        directory="patients",
        score="score:score_patients",
        truth=lambda graph, data: [CASES, *HPO_FILES] if graph == "hpo" else [*PHENOBRAIN_FILES],
        bundled_files={CASES: BUNDLED_CASES},
        modules=GENE_MODULES + _MODULES,
    )
}
TABLES = {
    "patients": Output(
        "table:build_patients_table",
        create_measure_selector("patients", ["hpo", "phenobrain"]),
        BEYOND_THE_PAPER,
        "Where each method ranks the true diagnosis of a published case.",
        [
            RowFilter(
                "patients", method={"coverage"}, graph={"new"}, measure={"mean_reciprocal_rank"}
            )
        ],
        go="never",
        data_files=[PHENOBRAIN_RESULTS],
    )
}
