"""The records and settings from which a table or figure is built."""

import math
import statistics
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import zip_longest
from operator import itemgetter
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ggn.core.io.files import read_json

type ScoreRecord = dict[str, Any]

# At or below this AUROC, a method does not separate ancestors from unrelated nodes.
RANDOM_AUROC = 0.55
CITATION_LABELS = {
    x.lower().replace("-", "_"): x for x in ("Cora-ML", "Cora", "Citeseer", "DBLP", "Pubmed")
}
_GRAPH_LABELS = {x.lower(): x for x in ("BP", "CC", "MF", "HPO", "WordNet")}


@dataclass(frozen=True)
class ModelRuns:
    """One model on one graph, with a record for each seed."""

    graph: str
    method: str
    dim: int | None  # None unless the model is gGN's
    ablation: str
    recipe: str  # "" unless the model is gGN's
    entry: Mapping[str, Any]  # fields of the method's registry entry
    records: list[ScoreRecord]
    node_count: int

    @property
    def label(self) -> str:
        return self.entry["label"]

    @property
    def objective(self) -> str:
        return self.entry["fixed"].get("objective", "paper")

    @property
    def is_random(self) -> bool:
        return self.get_mean("auroc_ancestors_rest") <= RANDOM_AUROC

    def get_values(self, measure: str) -> np.ndarray:
        return np.array([record["measures"].get(measure, math.nan) for record in self.records])

    def get_mean(self, measure: str) -> float:
        return statistics.fmean(self.get_values(measure))

    def get_sd(self, measure: str) -> float:
        return compute_sample_sd(self.get_values(measure))


@dataclass
class ReportInputs:
    """The fields after `files` are the job's params, which get_report_settings selects."""

    files: Mapping[str, Any]  # the named inputs of the rule
    name: str = ""
    caption: str = ""
    fits: Sequence[Mapping[str, Any]] = ()  # the fields of the Fit behind each of files["records"]
    methods: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)  # registry fields
    dim: int | None = None
    recipe_overrides: Mapping[str, float] = field(default_factory=dict)
    budget: str = ""  # of the baselines, if any took part
    budget_scale: float = 1
    figure_caption: str = ""  # of files["figure"]

    @property
    def budget_label(self) -> str:
        return self.budget if self.budget_scale == 1 else f"{self.budget} × {self.budget_scale:g}"

    @cached_property
    def graphs(self) -> dict[str, dict[str, Any]]:
        """The statistics of each graph."""
        return {Path(path).stem: read_json(path) for path in self.files.get("graphs", [])}

    @cached_property
    def records(self) -> list[ScoreRecord]:
        """Each fit's fields, its scores and, if the output reads histories, its history."""
        columns = self.fits, self.files["records"], self.files.get("histories", [])
        return [
            {**fit, **read_json(record), "history": history and pd.read_csv(history, sep="\t")}
            for fit, record, history in zip_longest(*columns)
        ]

    @cached_property
    def runs(self) -> list[ModelRuns]:
        """Ordered by graph."""
        groups = group_records(self.records, "graph", "method", "dim", "ablation", "recipe")
        node_counts = {name: info["nodes"] for name, info in self.graphs.items()}
        return [
            ModelRuns(graph, method, dim, ablation, recipe, self.methods[method], records, nodes)
            for name, nodes in node_counts.items()
            for (graph, method, dim, ablation, recipe), records in groups.items()
            if graph == name
        ]

    @property
    def gaussian_runs(self) -> list[ModelRuns]:
        return [runs for runs in self.runs if runs.records[0]["gaussian"]]

    def select_records(self, **fields: object) -> list[ScoreRecord]:
        return [record for record in self.records if fields.items() <= record.items()]

    def select_runs(self, **fields: object) -> list[ModelRuns]:
        return [runs for runs in self.runs if fields.items() <= vars(runs).items()]

    def find_runs(self, graph: str, method: str, **fields: object) -> ModelRuns | None:
        """Unless `fields` names an ablation, the model has none."""
        fields = {"graph": graph, "method": method, "ablation": "none", **fields}
        return next(iter(self.select_runs(**fields)), None)

    def get_experiment(self, experiment: str, **fields: object) -> ScoreRecord:
        """Return the first matching record of the Graph2Gauss task."""
        return self.select_records(experiment=experiment, **fields)[0]

    def describe_files(self) -> str:
        """List the data files that the records name, each once."""
        files = (file for record in self.records for file in record["files"])
        names = dict.fromkeys(f"{file['name']} (SHA-256 {file['sha256'][:12]})" for file in files)
        return f"Data: {', '.join(names)}."


def group_records(records: Iterable[ScoreRecord], *keys: str) -> dict[Any, list[ScoreRecord]]:
    """Group by the values of `keys`, in order of first occurrence."""
    groups: dict[Any, list[ScoreRecord]] = {}
    for record in records:
        groups.setdefault(itemgetter(*keys)(record), []).append(record)
    return groups


def compute_sample_sd(values: np.ndarray) -> float:
    """Return NaN unless there are at least two values and all are finite."""
    is_defined = len(values) > 1 and np.isfinite(values).all()
    return statistics.stdev(values.tolist()) if is_defined else math.nan


def get_graph_label(graph: str) -> str:
    return _GRAPH_LABELS.get(graph, graph)
