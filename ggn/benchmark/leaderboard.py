"""`ggn leaderboard`: a user's embedding, scored as the workflow would, among the published rows."""

from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ggn.baselines.registry import METHODS
from ggn.benchmark.report.leaderboard import MRR
from ggn.benchmark.report.task_results import estimate_rank_measures, format_method_label
from ggn.benchmark.tasks.prediction.prepare import write_edges, write_names
from ggn.benchmark.tasks.prediction.queries import find_missing_edges, find_missing_terms
from ggn.benchmark.tasks.prediction.score import rank_queries
from ggn.core.errors import GgnError, print_status
from ggn.core.io.files import StrPath
from ggn.core.io.table import TableSource
from ggn.core.io.writer import write_rows
from ggn.core.validation import validate_choice
from ggn.embeddings.inputs import validate_outputs, validate_table_output
from ggn.embeddings.load import adapt_to_graph, add_model_path_to_errors, as_model
from ggn.embeddings.metrics.intervals import Interval
from ggn.embeddings.metrics.ranks import RankingQueries
from ggn.embeddings.scorer import Model
from ggn.ontology import go
from ggn.ontology.graph import Graph
from ggn.ontology.holdout import remove_random_parents
from ggn.ontology.load import read_graph

# `make published` copies it here, as a wheel has no results directory.
_PUBLISHED_PATH = Path(__file__).parent / "report/data/prediction.tsv"
_REDUCED_FILE = "fewer_edges.tsv, which --files writes"
_COLUMNS = ["task", "place", "method", "mrr", "low", "high", "hits_at_1", "hits_at_10", "label"]
USER_LABEL = "Your embedding"


def leaderboard(
    graph: str,
    embedding: Any = None,
    *,
    hidden: Any = None,
    geometry: str | None = None,
    ids: TableSource | None = None,
    name: str = "yours",
    files: StrPath | None = None,
    output: StrPath | None = None,
    progress: bool = False,
) -> pd.DataFrame:
    """Rank your embedding among the published methods at predicting parents that it never saw.

    `graph` is "go:bp", "go:cc" or "go:mf". `embedding` was trained on that graph, and is scored on
    the edges and terms that GO added later. `hidden` was trained on `fewer_edges.tsv`, and is
    scored on the edges that this file lacks. Both are as `evaluate` takes them, with `geometry`
    and `ids`. `files` is a directory to write that file to, with `edges.tsv` and `names.tsv`.
    `output` is a file for the table, and `progress` prints your result in each task.

    `mrr` is the mean reciprocal rank of the true parents, with a 95% interval from `low` to
    `high`. Without an embedding, the result has only the published rows.
    """
    graph = str(graph).lower()
    validate_choice("the graph", graph, tuple(f"go:{part}" for part in go.NAMESPACES))
    validate_table_output(output, [embedding, hidden, ids])
    if hidden is not None and _is_same_source(embedding, hidden):
        raise GgnError(f"the hidden edges need a separate embedding, trained on {_REDUCED_FILE}")
    # Both are loaded first, so that an invalid second file fails early.
    model, hidden_model = (x if x is None else as_model(x, ids) for x in (embedding, hidden))
    full = read_graph(graph)
    reduced = full if hidden is None and files is None else remove_random_parents(full, 0)
    if files is not None:
        paths = [Path(files, f"{stem}.tsv") for stem in ("edges", "fewer_edges", "names")]
        validate_outputs(paths, [embedding, hidden, ids])
        write_edges(full, paths[0])
        write_edges(reduced, paths[1])
        write_names(full, paths[2])
    scores = {}
    if hidden_model is not None:
        with add_model_path_to_errors(hidden):
            hidden_model = adapt_to_graph(hidden_model, reduced, geometry)
            queries = find_missing_edges(reduced, full)
            scores["hidden_edges"] = _score_queries(hidden_model, reduced, queries, _REDUCED_FILE)
    if model is not None:
        truth = read_graph(f"{graph}@{go.LATER_RELEASE}")
        with add_model_path_to_errors(embedding):
            model = adapt_to_graph(model, full, geometry, truth)
            edges, terms = find_missing_edges(full, truth), find_missing_terms(full, truth)
            scores["later_edges"] = _score_queries(model, full, edges, graph)
            scores["new_terms"] = _score_queries(model, full, terms, graph)
    table = _merge_with_published(graph.removeprefix("go:"), name, scores)
    if output is not None and (output != "-" or scores or files is None):
        write_rows(output, _COLUMNS, table.round(4).itertuples(index=False))
    for row in table[table["label"] == USER_LABEL].to_dict("records"):
        mrr, count = Interval(row["mrr"], row["low"], row["high"]), sum(table.task == row["task"])
        print_status(f"{row['task']}: MRR {mrr:.3f}, place {row['place']} of {count}", progress)
    return table


def _is_same_source(first: Any, second: Any) -> bool:
    are_paths = isinstance(first, str | PathLike) and isinstance(second, str | PathLike)
    return Path(first).resolve() == Path(second).resolve() if are_paths else first is second


def _score_queries(model: Model, graph: Graph, queries: RankingQueries, graph_path: str) -> dict:
    ranks = np.array(rank_queries(model, graph, queries, graph_path)["ranks"])
    (estimates,) = estimate_rank_measures([ranks], queries.ids[queries.positives.nonzero()[0]])
    _, low, high = estimates[MRR].interval
    return {"low": low, "high": high, **{key: x.mean for key, x in estimates.items()}}


def _merge_with_published(graph: str, name: str, scores_by_task: dict[str, dict]) -> pd.DataFrame:
    tidy = pd.read_csv(_PUBLISHED_PATH, sep="\t").query("graph == @graph")
    means = tidy.pivot(index=["task", "method"], columns="measure", values="mean").reset_index()
    table = tidy[tidy["measure"] == MRR].merge(means, on=["task", "method"])
    table["label"] = [format_method_label(vars(METHODS[method])) for method in table["method"]]
    if scores_by_task:
        rows = pd.DataFrame([{"task": task, **scores} for task, scores in scores_by_task.items()])
        table = table[table["task"].isin(rows["task"])]
        table = pd.concat([table, rows.assign(method=name, label=USER_LABEL)])
    table = table.sort_values(["task", MRR], ascending=[True, False], ignore_index=True)
    ranks = table[MRR].round(6).groupby(table["task"]).rank("min", ascending=False)
    return table.assign(mrr=table[MRR], place=ranks.astype(int))[_COLUMNS]
