"""The Task seam and the core's tasks. The rules import this, so it needs only the standard library.

A task's `prepares` write a training file and the truth, a method is fitted to the training file,
and `score` turns the models into a JSON record. A higher package adds its tasks to TASKS.

A data set, GRAPH or GRAPH+SPLIT, is a directory under graphs/ and models/. Paths are relative to
the run's directory, except those under data/, which are downloads.
"""

import re
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import NamedTuple

from ggn.baselines.module_groups import GRAPH2GAUSS, GRAPH2GAUSS_SPLITS, NAMES, qualify_modules
from ggn.benchmark.tasks.graph2gauss import plan


def _list_graph_file(graph: str, _: str) -> list[str]:
    return [f"graphs/{graph}/paths.npz"]


class Task(NamedTuple):
    directory: str  # the directory of its records
    score: str  # "module:function", relative to `package`
    split: str = ""  # a pattern for the SPLIT of its data sets
    # By file, the function that writes it. The first is the training file, a fit's only input.
    prepares: Mapping[str, str] = {}
    # From a graph, a method and a seed to the data set and the method of each model that is scored.
    models: Callable[[str, str, int], list[tuple[str, str]]] = lambda graph, method, seed: []
    sources: Callable[[str, str], list[str]] = _list_graph_file  # from the graph and the split
    truth: Callable[[str, str], list[str]] = _list_graph_file  # from the graph and first data set
    methods: tuple[str, ...] = ()  # unless `task_methods` names others
    allows_predictors: bool = True  # whether `task_methods` may name a method of that family
    recipe: str | None = None  # of gGN, whatever the run's is
    # From a data set to another with the same training graph, whose fitted models serve it too.
    get_training_data: Callable[[str], str] = str
    bundled_files: Mapping[str, Path] = {}  # by path under data/, a file that replaces a download
    package: str = "ggn.benchmark.tasks"
    modules: tuple[str, ...] = ()  # further modules and packages that determine its results
    training_modules: tuple[str, ...] = ()  # those of the training file, on which each fit depends

    def get_prepare_function(self, file: str) -> str:
        return f"{self.package}.{self.prepares[file]}"

    def get_score_function(self) -> str:
        return f"{self.package}.{self.score}"

    def get_modules(self) -> list[str]:
        functions = self.get_score_function(), *map(self.get_prepare_function, self.prepares)
        modules = {function.partition(":")[0] for function in functions}
        return sorted({*modules, *self.modules, *self.training_modules})


# By graph, its download and an alternative file that the config's `data` directory may contain.
PUBLIC_GRAPHS = {
    "hpo": ("data/hpo/hp-2025-01-16.obo", "data/hpo/hp-2025-01-16.obo.gz"),
    "wordnet": ("data/wordnet/WNdb-3.0.tar.gz", "data/wordnet/wordnet30-noun-hypernyms.tsv.gz"),
}
PREDICTION = ("hidden_edges", "later_edges", "new_terms", "hidden_leaves")
_PREDICTION_FILES = ("paths.npz", "truth.npz", "edges.tsv", "names.tsv", "queries.tsv")


def _build_holdout_task(directory: str, split: str) -> Task:
    return Task(
        directory=directory,
        split=rf"{split}\d+",
        prepares=dict.fromkeys(_PREDICTION_FILES, "prediction.prepare:write_data_file"),
        score="prediction.score:score_model",
        models=lambda graph, method, seed: [(f"{graph}+{split}{seed}", method)],
        truth=lambda graph, data: [f"graphs/{data}/truth.npz"],
        modules=("ggn.benchmark.tasks.prediction",),
        training_modules=(
            *qualify_modules("benchmark.tasks.prediction", "queries releases"),
            *qualify_modules("ontology", "holdout vocabulary"),
            "ggn.embeddings.metrics.ranks",
            *NAMES,
        ),
    )


def _build_temporal_task(directory: str, split: str) -> Task:
    return _build_holdout_task(directory, split)._replace(
        split=split,
        models=lambda graph, method, seed: [(f"{graph}+{split}", method)],
        sources=lambda graph, split: [f"graphs/{graph}/{x}.npz" for x in ("paths", "later")],
        get_training_data=lambda data: data.partition("+")[0],
    )


TASKS = {
    "reconstruction": Task(
        directory="measures",
        prepares={"paths.npz": "path_matrix:write_paths", "rest.npz": "reconstruction:write_pairs"},
        score="reconstruction:score_model",
        models=lambda graph, method, seed: [(graph, method)],
        sources=lambda graph, split: [f"graphs/{graph}/adjacency.npz"],
        truth=lambda graph, data: [f"graphs/{graph}/{name}.npz" for name in ("paths", "rest")],
        modules=("ggn.embeddings.metrics",),
    ),
    "hidden_edges": _build_holdout_task("hidden_edges", "held"),
    # The same records, of a few methods.
    "held_out": _build_holdout_task("hidden_edges", "held")._replace(
        methods=("wang", "graph2gauss", "rank4", "rank4-margin")
    ),
    "hidden_leaves": _build_holdout_task("hidden_leaves", "leaves"),
    "later_edges": _build_temporal_task("later_edges", "later"),
    "new_terms": _build_temporal_task("new_terms", "new"),
    "graph2gauss": Task(
        directory="citation",
        split=r"(links|hidden|share|classes)-[\w-]+",
        prepares={f"{x}.npz": f"graph2gauss.prepare:write_{x}" for x in ("training", "truth")},
        score="graph2gauss.score:score_experiment",
        models=plan.list_models,
        sources=plan.list_sources,
        truth=lambda graph, data: [f"graphs/{data}/truth.npz", f"data/citation/{graph}.npz"],
        modules=GRAPH2GAUSS,
        training_modules=("ggn.benchmark.tasks.graph2gauss.plan", *GRAPH2GAUSS_SPLITS),
    ),
}


def find_task(data: str) -> Task | None:
    """Return the task whose `split` matches the data set `data`."""
    split = data.partition("+")[2]
    return next((task for task in TASKS.values() if re.fullmatch(task.split, split)), None)
