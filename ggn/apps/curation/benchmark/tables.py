"""`ggn suggest` beside its ablations, the text heads and published systems."""

from collections.abc import Sequence

import numpy as np

from ggn.apps.curation.benchmark.entries import PUBLISHED_SYSTEMS, TAXONOMIES
from ggn.apps.curation.methods.entries import GAUSSIAN_HEAD
from ggn.benchmark.report.inputs import ReportInputs, ScoreRecord, group_records
from ggn.benchmark.report.leaderboard import (
    MRR,
    Leaderboard,
    describe_intervals,
    render_leaderboards,
)
from ggn.benchmark.report.table import ReportTable
from ggn.benchmark.report.tables.prediction import RANKING_NOTE, describe_releases
from ggn.benchmark.report.task_results import CALIBRATION, collect_task_results

_SIGNALS_NOTE = (
    "Each row is fitted anew, and a signal that is left out proposes no candidates either. "
    "Without names, the Gaussians of names, likeness, votes and analogy all go. "
    "Without links, the Gaussians of edges go too."
)
_HEADS_NOTE = (
    "The three heads share their inputs, their number of parameters, their loss and their "
    "number of tuning trials. Each places a term by its own score alone: the KL divergence, "
    "the likeness of two points, or the volume that two boxes share."
)
_TAXONOMY_NOTES = [
    "The splits and the published systems' answers are those of arXiv 2505.19838. A method learns "
    "from the taxonomy without its validation and test terms, and places each test term by its "
    "name and definition. A true parent is a lowest ancestor that the taxonomy kept, and a leaf "
    "has no kept term below it. No method is told which terms are leaves.",
    "The published systems are fine-tuned language models, which also predict a child. F1 is the "
    "paper's measure, in which a leaf that is given a child is wrong. ggn never gives one, which "
    "favours it there, so compare the first parents.",
    f"{describe_intervals('terms')} ggn's settings were chosen on the validation terms. Any "
    "pretrained model may have read these taxonomies.",
]


def build_signals_table(inputs: ReportInputs) -> ReportTable:
    return _compare_with_reference(inputs, "suggest", [MRR], _SIGNALS_NOTE)


def build_heads_table(inputs: ReportInputs) -> ReportTable:
    measures = [MRR, "hits_at_1", CALIBRATION]
    return _compare_with_reference(inputs, GAUSSIAN_HEAD, measures, _HEADS_NOTE)


def _compare_with_reference(
    inputs: ReportInputs, reference: str, measures: Sequence[str], note: str
) -> ReportTable:
    tasks, leaderboards = collect_task_results(inputs), []
    for task in (task for task in tasks if task.edge_count):
        board = task.build_leaderboard(measures, [reference])
        board.baseline_label, board.sentences = None, [f"{task.edge_count:,} true edges."]
        if CALIBRATION in measures:
            board.sentences += task.describe_calibration()
        if all(result.method != reference for result in task.results):
            board.sentences.append(f"{reference} was not run.")
        leaderboards.append(board)
    notes = [note, RANKING_NOTE, describe_intervals("queries")]
    return render_leaderboards(leaderboards, notes, describe_releases(inputs, tasks))


def build_taxonomies_table(inputs: ReportInputs) -> ReportTable:
    labels = PUBLISHED_SYSTEMS | {k: x["label"] for k, x in inputs.methods.items()}
    boards = [
        _build_taxonomy_leaderboard(graph, subset, records, labels)
        for graph, records in group_records(inputs.records, "graph").items()
        for subset in ("leaves", "terms")
    ]
    return render_leaderboards(boards, _TAXONOMY_NOTES, inputs.describe_files())


def _build_taxonomy_leaderboard(
    graph: str, subset: str, records: list[ScoreRecord], labels: dict[str, str]
) -> Leaderboard:
    """A row for each method against each other published system, with the best method first."""
    indices = np.flatnonzero(np.array(records[0]["leaves"]) | (subset == "terms"))
    measure, title = f"hits_at_1_{subset}", f"{TAXONOMIES[graph]}: {len(indices):,} test {subset}"
    board = Leaderboard(
        "taxonomies", graph, title, {measure: "First parent is right"}, baseline_label=None
    )
    is_correct = {record["method"]: np.array(record["right"])[indices] for record in records}
    for system in PUBLISHED_SYSTEMS:
        board.add_means(measure, is_correct, indices, [system])
    board.rows = sorted((x for x in board.rows if x["against"]), key=lambda x: -x["mean"])
    if subset == "leaves":
        f1 = {record["method"]: record["leaf_f1"] for record in records}
        board.rows = [row | {"leaf_f1": f1[row["method"]]} for row in board.rows]
        board.annotations = {"F1": lambda row: f"{row['leaf_f1']:.3f}"}
    board.set_labels(labels)
    return board
