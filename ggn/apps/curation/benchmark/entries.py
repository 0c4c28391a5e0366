"""Registry entries. The rules import this, so it needs only the standard library."""

from ggn.apps.curation.methods.entries import ABLATIONS, CURATION_METHODS, GAUSSIAN_HEAD, HEADS
from ggn.baselines.module_groups import NAMES
from ggn.benchmark.tasks.registry import Task
from ggn.benchmark.workflow.fits import Fit, WorkflowConfig
from ggn.benchmark.workflow.outputs import (
    PREDICTION_CATEGORY,
    PREDICTION_MODULES,
    Output,
    RowFilter,
)
from ggn.benchmark.workflow.prediction_fits import list_prediction_fits, list_prediction_settings

TAXONOMIES = {"mesh": "MeSH", "semeval_food": "SemEval-Food"}
TAXONOMY_FILES = ("terms", "desc", "taxo", "terms.validation", "terms.test")
PUBLISHED_SYSTEMS = {"tacoprompt": "TacoPrompt", "temp": "TEMP", "qen": "QEN"}


def list_taxonomy_files(graph: str, _: str = "") -> list[str]:
    return [f"data/taxonomies/{graph}/{graph}.{suffix}" for suffix in TAXONOMY_FILES]


def _list_truth_files(graph: str, _: str) -> list[str]:
    predictions = [f"data/taxonomies/{graph}/{system}.triplets" for system in PUBLISHED_SYSTEMS]
    return list_taxonomy_files(graph) + predictions


def _list_ablation_fits(config: WorkflowConfig) -> list[Fit]:
    return [
        Fit(graph, name, seed=seed, task=task)
        for task, graph, seed_count in list_prediction_settings(config)
        if graph in (config["signal_graphs"] or config["graphs"])
        for name in ("suggest", *ABLATIONS)
        if CURATION_METHODS[name].names or task.endswith("edges")
        for seed in range(seed_count)
    ]


def _list_head_fits(config: WorkflowConfig) -> list[Fit]:
    """The heads are compared with `suggest`, and with the baseline that most often wins."""
    names = [*HEADS, "suggest", "name-votes"]
    settings = list_prediction_settings(config)
    return [fit for setting in settings for fit in list_prediction_fits(config, setting, names)]


def _list_taxonomy_fits(config: WorkflowConfig) -> list[Fit]:
    names = [*PUBLISHED_SYSTEMS, "suggest+no-definitions", "suggest", *HEADS]
    if config["suggest_encoder"]:
        names += [f"{name}+encoder" for name in ("suggest", *HEADS)]
    return [Fit(graph, name, task="taxonomies") for graph in TAXONOMIES for name in names]


TASKS = {
    "taxonomies": Task(
        directory="taxonomies",
        split="seed",
        prepares={"paths.npz": "taxonomies:prepare_training_graph"},
        score="score:score_first_parents",
        models=lambda graph, method, seed: (
            [] if method in PUBLISHED_SYSTEMS else [(f"{graph}+seed", method)]
        ),
        sources=list_taxonomy_files,
        truth=_list_truth_files,
        modules=CURATION_METHODS["suggest"].modules + HEADS[GAUSSIAN_HEAD].modules,
        training_modules=("ggn.apps.curation.texts", *NAMES),
    )
}
_FEATURED_METHODS = {"suggest", "suggest+encoder", f"{GAUSSIAN_HEAD}+encoder"}
TABLES = {
    "signals": Output(
        "tables:build_signals_table",
        _list_ablation_fits,
        PREDICTION_CATEGORY,
        "What each signal adds to ggn suggest.",
        [RowFilter("signals")],
        part="prediction",
        modules=PREDICTION_MODULES,
    ),
    "heads": Output(
        "tables:build_heads_table",
        _list_head_fits,
        PREDICTION_CATEGORY,
        "One map from text, with a head of Gaussians, of points or of boxes.",
        [RowFilter("heads", method=HEADS, measure={"mean_reciprocal_rank"})],
        modules=PREDICTION_MODULES,
    ),
    "taxonomies": Output(
        "tables:build_taxonomies_table",
        _list_taxonomy_fits,
        PREDICTION_CATEGORY,
        "How often a new term's first parent is right, beside published systems.",
        [RowFilter("taxonomies", method=_FEATURED_METHODS, against={"tacoprompt"})],
        go="never",
        modules=PREDICTION_MODULES,
    ),
}
