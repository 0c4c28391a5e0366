"""The results of each prediction task on each graph, as estimates and tidy rows."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ggn.benchmark.report.inputs import ReportInputs, ScoreRecord, get_graph_label, group_records
from ggn.benchmark.report.leaderboard import MRR, Leaderboard
from ggn.embeddings.metrics.intervals import Estimate, estimate_calibration_error, estimate_means
from ggn.embeddings.metrics.ranks import RANK_MEASURES

CALIBRATION = "calibration_error"
_KIND_BY_FAMILY = {"ggn": "Ours", "baseline": "The paper's baselines", "file": "Your own"}


def format_method_label(entry: Mapping[str, Any]) -> str:
    if entry["family"] == "ggn":
        return "gGN, " + entry["label"].lower().removesuffix(" (ours)")
    return entry["label"]


@dataclass
class MethodResult:
    method: str
    entry: Mapping[str, Any]  # fields of the method's registry entry
    records: list[ScoreRecord]  # one for each seed
    estimates: dict[str, Estimate] = field(default_factory=dict)

    @property
    def label(self) -> str:
        return format_method_label(self.entry)

    @property
    def kind(self) -> str:
        return _KIND_BY_FAMILY.get(self.entry["family"], self.entry["origin"][0])

    @property
    def input_kind(self) -> str:
        if self.entry["family"] == "file":
            return "not stated"
        return "names" if self.entry["names"] else "edges"

    def concatenate_seeds(self, key: str) -> np.ndarray:
        return np.concatenate([record[key] for record in self.records])


class TaskResult:
    """One prediction task on one graph. Without a true edge, it has no estimates."""

    def __init__(self, task: str, graph: str, results: list[MethodResult]) -> None:
        self.task, self.graph, self.results = task, graph, results
        self.title = f"{task.replace('_', ' ').capitalize()}, {get_graph_label(graph)}"
        self.edge_count = len(results[0].concatenate_seeds("ranks"))
        self.query_count = len(set(results[0].concatenate_seeds("queries")))
        if self.edge_count:
            _add_estimates(results)
            results.sort(key=lambda result: -result.estimates[MRR].mean)

    def build_leaderboard(self, measures: Iterable[str], baselines: Collection[str]) -> Leaderboard:
        """Display the MRR. Calibration errors are not compared, as only some methods have one."""
        board = Leaderboard(self.task, self.graph, self.title, {MRR: "MRR"})
        by_method, seed_count = {x.method: x for x in self.results}, len(self.results[0].records)
        counts = {"queries": self.query_count, "edges": self.edge_count, "seeds": seed_count}
        for name in measures:
            estimates = {x.method: x.estimates[name] for x in self.results if name in x.estimates}
            board.add_estimates(name, estimates, () if name == CALIBRATION else baselines, **counts)
        for row in board.rows:
            result = by_method[row["method"]]
            row.update(kind=result.kind, reads=result.input_kind, note=result.records[0]["note"])
            row["labels"]["Method"] = result.label
        return board

    def describe_calibration(self) -> list[str]:
        return [
            f"The first answer of {result.label} is right for "
            f"{result.concatenate_seeds('top_correct').mean():.0%} of the queries, and is given "
            f"{result.concatenate_seeds('top_probabilities').mean():.0%} on average. "
            f"Its expected calibration error: {result.estimates[CALIBRATION].mean:.3f}."
            for result in self.results
            if CALIBRATION in result.estimates
        ]


def collect_task_results(inputs: ReportInputs) -> list[TaskResult]:
    entries, tasks = inputs.methods, []
    for (task, graph), records in group_records(inputs.records, "task", "graph").items():
        by_method = group_records(records, "method").items()
        results = [MethodResult(method, entries[method], seeds) for method, seeds in by_method]
        tasks.append(TaskResult(task, graph, results))
    return tasks


def estimate_rank_measures(
    ranks: list[np.ndarray], queries: np.ndarray
) -> list[dict[str, Estimate]]:
    """Each method's measures, from the same resamples. `queries` has the query of each rank."""
    values = [compute(method_ranks) for method_ranks in ranks for compute in RANK_MEASURES.values()]
    estimates = iter(estimate_means(np.array(values, float), queries))
    return [{measure: next(estimates) for measure in RANK_MEASURES} for _ in ranks]


def _add_estimates(results: list[MethodResult]) -> None:
    """Pool the edges of all seeds. A node that is queried under several is resampled as one."""
    records = results[0].records
    queries = np.array([x["queries"][index] for x in records for index in x["query_indices"]])
    ranks = [result.concatenate_seeds("ranks") for result in results]
    for result, estimates in zip(results, estimate_rank_measures(ranks, queries), strict=True):
        result.estimates = estimates
        if "top_probabilities" in result.records[0]:
            columns = map(result.concatenate_seeds, ("top_probabilities", "top_correct", "queries"))
            estimates[CALIBRATION] = estimate_calibration_error(*columns)
