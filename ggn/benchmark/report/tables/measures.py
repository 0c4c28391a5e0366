"""Tables with a row for each method and a column for each measure."""

import math
import statistics
from collections.abc import Sequence
from itertools import groupby, pairwise, product

import pandas as pd

from ggn.benchmark.report import leaderboard, significance, tidy
from ggn.benchmark.report.inputs import ModelRuns, ReportInputs, compute_sample_sd, get_graph_label
from ggn.benchmark.report.leaderboard import Leaderboard, render_leaderboards
from ggn.benchmark.report.paper import TABLE6_PAIRS
from ggn.benchmark.report.table import ReportTable, TableBlock
from ggn.benchmark.report.tidy import FEATURES, HEADINGS, describe_models

_SIZE, _TIME = "parameters_per_node", "fit_seconds"
_QUALITY = ("map", "auroc_ancestors_rest")
_PAPER_ORDER = ("spherical", "diagonal", "rank1", "rank2", "rank3", "rank4")
_IN_SAMPLE = (
    "Measured on the graph that was trained on. Of the paper's 17 baselines, all but Graph2Gauss "
    "are symmetric, and cannot express direction."
)


def build_table1(inputs: ReportInputs) -> ReportTable:
    note = "Descendants and Ancestors correlate divergence with path length in each direction."
    return _build_paper_table(inputs.gaussian_runs, FEATURES, note)


def build_table2(inputs: ReportInputs) -> ReportTable:
    note = (
        "∞: a symmetric method gives both groups the same scores, so their means are equal and "
        "the paper's finite values cannot follow from its protocol."
    )
    return _build_paper_table(inputs.runs, ["db_ancestors_descendants"], note, _IN_SAMPLE)


def build_table4(inputs: ReportInputs) -> ReportTable:
    boards = []
    for graph in inputs.graphs:
        models = sorted(inputs.select_runs(graph=graph), key=lambda runs: runs.get_mean(_SIZE))
        (board,) = _build_leaderboards(models, [_TIME])
        board.headings = {_TIME: "Time (s)", "time_fold": "Fold"}
        board.annotations = {
            "Paper": lambda row: "" if row["measure"] == _TIME else tidy.format_paper_value(row)
        }
        for (simpler, runs), time_row in zip(pairwise(models), board.rows[1:], strict=True):
            ratios = runs.get_values(_TIME) / simpler.get_values(_TIME)
            row = tidy.build_row(runs, "time_fold")
            row |= significance.compute_welch_interval(statistics.fmean(ratios), ratios)._asdict()
            row |= {"sd": compute_sample_sd(ratios), "note": f"against {simpler.method}"}
            if (simpler.method, runs.method) not in pairwise(_PAPER_ORDER):
                row["paper"] = math.nan
            row["labels"] = time_row["labels"] = time_row["labels"] | {"Against": simpler.label}
            board.rows.append(row)
        boards.append(board)
    note = (
        "CPU seconds, or wall time on a GPU, without start-up and compilation. The paper timed "
        "code in which a pair's cost grows with the rank. Here only a node's cost does."
    )
    return render_leaderboards(boards, [*describe_models(inputs.runs), note])


def build_table5(inputs: ReportInputs) -> ReportTable:
    return _build_paper_table(inputs.gaussian_runs, ["pearson_root_distance"])


def build_table6(inputs: ReportInputs) -> ReportTable:
    models = {(runs.graph, runs.method, runs.dim): runs for runs in inputs.runs}
    rows = {(key, x): tidy.build_row(models[key], x) for key in models for x in (*FEATURES, _SIZE)}
    columns = ["Pair", "Model", "d", "Parameters"]
    columns += [name for measure in FEATURES for name in (HEADINGS[measure], "Paper")]
    lines: dict[str, list[list]] = {graph: [] for graph in inputs.graphs}
    for graph, (diagonal_dim, rank1_dim) in product(inputs.graphs, TABLE6_PAIRS):
        diagonal, rank1 = (graph, "diagonal", diagonal_dim), (graph, "rank1", rank1_dim)
        pair_kind = "equal" if 2 * diagonal_dim == 3 * rank1_dim else "paper's"
        for kind, key, other in ((pair_kind, diagonal, rank1), ("", rank1, diagonal)):
            cells = [kind, models[key].label, models[key].dim, tidy.format_mean(rows[key, _SIZE])]
            for measure in FEATURES:
                row = rows[key, measure]
                p = significance.compute_p_value(models[key], models[other], measure)
                wins = p < significance.ALPHA and row["mean"] > rows[other, measure]["mean"]
                cells += [tidy.format_flagged_mean(row) + " *" * wins, tidy.format_paper_value(row)]
                if not math.isnan(p):
                    test = f"p = {p:.2g} against {models[other].method} at d = {models[other].dim}"
                    row["note"] = "; ".join(filter(None, [row["note"], test]))
            lines[graph].append(cells)
    notes = [
        *describe_models(inputs.runs),
        "A diagonal model has 2d parameters per node and a rank-1 model 3d, so the paper's three "
        "pairs are not of equal size. The last two are.",
        "* Higher than the other model of the pair (two-sided Welch's t-test, p < "
        f"{significance.ALPHA}, uncorrected, with at least {significance.MIN_SEEDS} seeds each).",
        tidy.describe_differences(rows.values()),
    ]
    if inputs.runs[0].recipe == "fast":
        notes.append("The fast recipe shortens a diagonal model's steps as d grows; rank 1's stay.")
    frames = {get_graph_label(x): pd.DataFrame(lines[x], columns=columns) for x in lines}
    return ReportTable(list(rows.values()), [TableBlock(*item) for item in frames.items()], notes)


def build_table8(inputs: ReportInputs) -> ReportTable:
    measures = ["db_descendants_rest", "db_ancestors_rest"]
    note = "The paper prints descendants against the rest as A vs R, and ancestors as D vs R."
    return _build_paper_table(inputs.runs, measures, note, _IN_SAMPLE)


def build_ablation(inputs: ReportInputs) -> ReportTable:
    note = "Loss is the whole loss, including the component that training left out."
    return _build_table(inputs.runs, [*FEATURES, "loss"], note)


def build_comparison(inputs: ReportInputs) -> ReportTable:
    measures = ["auroc_ancestors_rest", "map", _TIME, "peak_memory_mb", _SIZE]
    note = (
        "AUROC: ancestors against unrelated pairs; a tie counts half. map: a node's ancestors "
        "against all other nodes, so its descendants count as rivals; a tie counts against the "
        "ancestor. Fit time is CPU time, or wall time on a GPU. Peak memory is that of the whole "
        "fitting process."
    )
    models = [runs for runs in inputs.runs if runs.entry["family"] != "equal_size"]
    geometries = [runs for runs in inputs.runs if runs.entry["family"] == "equal_size"]
    boards = _build_leaderboards(models, measures)
    for board in _build_leaderboards(geometries, measures):
        board.title += ": geometries that the paper lacks, of the size of rank 4"
        board.rows = [row | {"note": "not in the paper"} for row in board.rows]
        boards.append(board)
    return render_leaderboards(boards, [*describe_models(models), note, _IN_SAMPLE])


def build_equal_size(inputs: ReportInputs) -> ReportTable:
    note = (
        "Measured on the graph that was trained on. map is the mean average precision of a node's "
        "ancestors among all other nodes. Brackets are 95% intervals over nodes and any seeds. "
        "The other geometries' settings were chosen for map on GO's CC of 2019."
    )
    boards = [_rank_by_map(inputs.select_runs(graph=graph)) for graph in inputs.graphs]
    return render_leaderboards(boards, [note])


def _rank_by_map(models: list[ModelRuns]) -> Leaderboard:
    """Compare each of one graph's `models` with the best other, and list their costs."""
    first, second, *_ = ranked = sorted(models, key=lambda runs: -runs.get_mean("map"))
    (board,) = _build_leaderboards(ranked, [*_QUALITY, _SIZE, _TIME])
    for row, (runs, measure) in zip(board.rows, product(ranked, board.headings), strict=True):
        row["labels"] = {"Method": runs.label}
        if measure in _QUALITY:
            other = second if runs is first else first
            gain = significance.estimate_gain(runs, other, measure)
            row |= leaderboard.build_comparison_columns(other.method, gain)
    is_significant = board.rows[0]["difference_low"] > 0
    verdict = "wins" if is_significant else "is first, by a lead that is not clear of zero"
    board.baseline_label, board.sentences = "the best other", [f"{first.label} {verdict}."]
    board.format_value = lambda row: (
        leaderboard.format_estimate(row) if "against" in row else tidy.format_mean(row)
    )
    return board


def build_held_out(inputs: ReportInputs) -> ReportTable:
    """The records of the task `hidden_edges`, with the standard deviation over seeds."""
    rank_measures = ["mean_reciprocal_rank", "hits_at_10", "median_rank"]
    note = (
        "Before training, 10% of the edges of nodes with several parents were removed, anew for "
        "each seed. A parent is lost if no other path leads to it. It is ranked among all nodes "
        "that are no ancestors of its child in the whole graph; a tie counts half."
    )
    return _build_table(inputs.runs, [*rank_measures, "auroc_lost_parents", "lost_parents"], note)


def build_generic_table(inputs: ReportInputs) -> ReportTable:
    """Show every measure in the records, for a task without a table of its own."""
    measures = dict.fromkeys(name for record in inputs.records for name in record["measures"])
    return _build_table(inputs.runs, list(measures))


def _build_table(models: list[ModelRuns], measures: Sequence[str], *notes: str) -> ReportTable:
    boards = _build_leaderboards(models, measures)
    return render_leaderboards(boards, [*describe_models(models), *notes])


def _build_paper_table(
    models: list[ModelRuns], measures: Sequence[str], *notes: str
) -> ReportTable:
    """With the paper's value beside each mean."""
    boards = _build_leaderboards(models, measures)
    for board in boards:
        board.format_value = tidy.format_flagged_mean
        board.annotations = {"Paper": tidy.format_paper_value}
    flag_note = tidy.describe_differences(row for board in boards for row in board.rows)
    return render_leaderboards(boards, [*describe_models(models), flag_note, *notes])


def _build_leaderboards(models: list[ModelRuns], measures: Sequence[str]) -> list[Leaderboard]:
    """One for each graph. `models` are ordered by graph."""
    headings, boards = {measure: HEADINGS.get(measure, measure) for measure in measures}, []
    for graph, group in groupby(models, lambda runs: runs.graph):
        rows = [tidy.build_row(runs, measure) for runs in group for measure in measures]
        for row in rows:
            if any(runs.ablation != "none" for runs in models):
                row["labels"]["Without"] = row["ablation"]
            if any(runs.recipe for runs in models):
                row["labels"]["Recipe"] = row["recipe"]
        boards.append(Leaderboard(rows[0]["task"], graph, get_graph_label(graph), headings, rows))
        boards[-1].format_value = tidy.format_mean
    return boards
