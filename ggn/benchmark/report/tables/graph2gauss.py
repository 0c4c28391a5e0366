"""The tables of the Graph2Gauss poster."""

import math
from collections.abc import Sequence
from functools import partial
from itertools import product

import pandas as pd

from ggn.benchmark.report.inputs import CITATION_LABELS, ReportInputs, ScoreRecord, group_records
from ggn.benchmark.report.leaderboard import Leaderboard, render_leaderboards
from ggn.benchmark.report.paper import read_poster_values
from ggn.benchmark.report.poster_claims import evaluate_poster_claims
from ggn.benchmark.report.significance import compute_welch_interval
from ggn.benchmark.report.table import ReportTable, Row, TableBlock, format_number

_TOLERANCE_POINTS = 2
# Each method's name and label, by the suffix of its scores' keys in a record.
_REGRESSIONS = {
    "_concatenated": ("logistic_regression", "Logistic regression, rows side by side"),
    "_product": ("logistic_regression_product", "Logistic regression, rows multiplied"),
}
_ENCODERS = {
    "attributes": ("graph2gauss", "Graph2Gauss"),
    "one-hot": ("graph2gauss_one_hot", "Graph2Gauss, no attributes"),
    "adjacency": ("graph2gauss_adjacency", "Graph2Gauss, A + I as attributes"),
}
_HEADINGS = {
    "auc": "AUC",
    "average_precision": "Average precision",
    "micro_f1": "Micro-F1",
    "macro_f1": "Macro-F1",
}


def build_graph2gauss_inductive(inputs: ReportInputs) -> ReportTable:
    headings = {f"auc_hidden{percent}": f"{percent}% hidden" for percent in (10, 25)}
    board = Leaderboard("graph2gauss", "", "", headings)
    board.format_value = partial(_format_mean, digits=2)
    board.annotations = {"Poster": lambda x: format_number(x["paper"]), "Verdict": _format_verdict}
    methods = _REGRESSIONS | {"": _ENCODERS["attributes"]}
    for graph, suffix, percent in product(CITATION_LABELS, methods, (10, 25)):
        records = inputs.select_records(experiment="inductive", graph=graph, choice=percent)
        method, label = methods[suffix]
        row = _build_row(graph, method, f"auc_hidden{percent}", records, f"auc{suffix}", scale=100)
        if math.isnan(difference := row["mean"] - row["paper"]):
            row["verdict"] = "" if records else "not run"
        else:
            row["verdict"] = "reproduces" if abs(difference) <= _TOLERANCE_POINTS else "differs"
        board.rows.append(row | {"labels": {"Graph": CITATION_LABELS[graph], "Method": label}})
    seeds = max(row["seeds"] for row in board.rows)
    notes = [
        f"AUC in percent, over {seeds} seeds (mean ± standard deviation). Hidden nodes are "
        f"embedded from their attributes alone. Within {_TOLERANCE_POINTS} points reproduces.",
        "The poster does not say how its regression joins two nodes' attributes, so both ways are "
        "shown.",
    ]
    return render_leaderboards([board], notes, _describe_origin(inputs))


def _format_mean(row: Row, digits: int = 3) -> str:
    return format_number(row["mean"], row["sd"], digits)


def _format_verdict(row: Row) -> str:
    is_different = row["verdict"] == "differs"
    return row["verdict"] + f" by {row['mean'] - row['paper']:+.1f}" * is_different


def build_graph2gauss_links(inputs: ReportInputs) -> ReportTable:
    note = (
        "85% of the edges train, 10% choose the epoch, and 5% are tested against as many non-edges."
    )
    return _build_table(inputs, ("auc", "average_precision"), note)


def build_graph2gauss_classification(inputs: ReportInputs) -> ReportTable:
    note = "Logistic regression on the means, with 10% of the labels; the mean of ten such splits."
    return _build_table(inputs, ("micro_f1", "macro_f1"), note)


def build_graph2gauss_claims(inputs: ReportInputs) -> ReportTable:
    columns = ["graph", "claim", "verdict", "note"]
    tidy = pd.DataFrame(evaluate_poster_claims(inputs), columns=columns)
    cells = tidy.set_axis(["Graph", "Claim", "Verdict", "Evidence"], axis=1)
    cells["Graph"] = cells["Graph"].map(CITATION_LABELS)
    note = (
        "The poster gives no procedures or thresholds for these claims; they are ours. Its rivals "
        "include other embeddings, and here the only rival is the better logistic regression. A "
        "claim holds or fails only by its 95% interval, over paired seeds or over nodes. With one "
        "seed it is only seen, or not seen."
    )
    return ReportTable(tidy, [TableBlock("", cells)], [note], _describe_origin(inputs))


def _build_table(inputs: ReportInputs, measures: Sequence[str], note: str) -> ReportTable:
    graphs = group_records(inputs.records, "graph")
    leaderboards = [_build_leaderboard(inputs, graph, measures) for graph in graphs]
    absent = [label for graph, label in CITATION_LABELS.items() if graph not in graphs]
    notes = [note, f"Not run: {', '.join(absent)}."] if absent else [note]
    return render_leaderboards(leaderboards, notes, _describe_origin(inputs))


def _build_leaderboard(inputs: ReportInputs, graph: str, measures: Sequence[str]) -> Leaderboard:
    select = partial(inputs.select_records, graph=graph)
    regressions = select(experiment="links_by_regression")
    methods = [(*names, suffix, regressions) for suffix, names in _REGRESSIONS.items()]
    for features, names in _ENCODERS.items():
        methods.append((*names, "", select(experiment="links_and_classes", choice=features)))
    for user, records in group_records(select(experiment="links"), "choice").items():
        methods.append((str(user), str(user), "", records))
    rows = [
        _build_row(graph, method, measure, records, measure + suffix)
        | {"labels": {"Method": label, "Seeds": len(records)}}
        for method, label, suffix, records in methods
        for measure in measures
        if records and measure + suffix in records[0]
    ]
    headings, title = {measure: _HEADINGS[measure] for measure in measures}, CITATION_LABELS[graph]
    return Leaderboard("graph2gauss", graph, title, headings, rows, format_value=_format_mean)


def _describe_origin(inputs: ReportInputs) -> str:
    recipe = next(record["recipe"] for record in inputs.records if record.get("recipe"))
    return (
        f"{inputs.describe_files()} Recipe: {recipe['dim']} dimensions, {recipe['hops']} hop, "
        f"at most {recipe['epochs']:,} epochs."
    )


def _build_row(
    graph: str, method: str, measure: str, records: list[ScoreRecord], key: str, scale: int = 1
) -> Row:
    values = pd.Series([scale * record[key] for record in records], dtype=float)
    recipe = records[0]["recipe"] if records and not key.endswith(tuple(_REGRESSIONS)) else None
    interval = compute_welch_interval(values.mean(skipna=False), values.to_numpy())
    count_key = "node_count" if measure.endswith("_f1") else "pair_count"
    return {
        "graph": graph,
        "method": method,
        "dim": recipe["dim"] if recipe else None,
        "recipe": "poster",
        "ablation": "none",
        "measure": measure,
        "mean": interval.mean,
        "sd": values.std(skipna=False),
        "seeds": len(values),
        "paper": read_poster_values().get((graph, method, measure), math.nan),
        "note": "" if records else "not run",
        "task": "graph2gauss",
        "low": interval.low,
        "high": interval.high,
        "queries": records[0][count_key] if records else None,
    }
