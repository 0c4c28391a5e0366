"""The prediction tasks' table, with the winner of each in words."""

from collections.abc import Iterator
from dataclasses import replace

from ggn.benchmark.report import leaderboard
from ggn.benchmark.report.inputs import ReportInputs, get_graph_label
from ggn.benchmark.report.leaderboard import MRR, Leaderboard
from ggn.benchmark.report.table import ReportTable
from ggn.benchmark.report.task_results import MethodResult, TaskResult, collect_task_results
from ggn.benchmark.tasks.prediction.query_scorer import NAME_NEIGHBOR_COUNT
from ggn.embeddings.metrics.intervals import Interval

_HEADINGS = {MRR: "MRR", "hits_at_1": "Hits at 1", "hits_at_10": "Hits at 10"}
_TASK_NOTES = {
    "hidden_edges": "Hidden edges: a tenth of the edges of nodes with several parents were taken "
    "out before the fit, and those that no other path replaces are asked for.",
    "later_edges": "Later edges: direct parents that the later release gives to a term of the "
    "earlier one, and that were not its ancestors there.",
    "new_terms": "New terms: the direct parents of a term that the later release adds, from its "
    "name alone.",
    "hidden_leaves": "Hidden leaves: a tenth of the leaves, at most 2,000, were taken out before "
    "the fit, and are placed from their names. Methods that read no names do not take part, "
    "unless the config names them.",
}
RANKING_NOTE = (
    "Each true parent is ranked among all nodes of the method's training graph, but for the "
    "query, its other true parents and, for a term of that graph, its ancestors. A tie takes the "
    "middle rank. Values are means over true edges; MRR is the mean reciprocal rank."
)
_FOOTNOTES = {
    "†": "† Pretrained on text that may hold the later release, and the hidden edges.",
    "‡": f"‡ Reads no names, so a name gets its mean scores for the {NAME_NEIGHBOR_COUNT} terms "
    "with the nearest names.",
}


def build_prediction(inputs: ReportInputs) -> ReportTable:
    all_tasks = collect_task_results(inputs)
    tasks = [task for task in all_tasks if task.edge_count]
    notes = [_TASK_NOTES[name] for name in dict.fromkeys(task.task for task in tasks)]
    notes += [
        f"{x.title}: the graph gives this task no query." for x in all_tasks if not x.edge_count
    ]
    intervals = leaderboard.describe_intervals("queries")
    notes += [RANKING_NOTE, f"{intervals} The TSV has the differences in hits too."]
    labels = "".join(_format_label(result) for task in tasks for result in task.results)
    notes += [text for symbol, text in _FOOTNOTES.items() if symbol in labels]
    for task in tasks:
        expected = {x.label for other in tasks if other.task == task.task for x in other.results}
        if absent := expected - {result.label for result in task.results}:
            notes.append(f"{task.title}, not run: {'; '.join(sorted(absent))}.")
        warnings = ((result.label, result.records[0]["note"]) for result in task.results)
        notes += [f"{task.title}, {label}: {note}." for label, note in warnings if note]
    boards = list(map(_build_leaderboard, tasks))
    return leaderboard.render_leaderboards(boards, notes, describe_releases(inputs, all_tasks))


def describe_releases(inputs: ReportInputs, tasks: list[TaskResult]) -> str:
    # The task of later edges states both releases, so it takes precedence.
    temporal = [task for task in tasks if task.task == "later_edges"]
    releases = {task.graph: task.results[0].records[0]["releases"] for task in tasks + temporal}
    phrases = (
        f"{get_graph_label(graph)} {' to '.join(x or 'not stated' for x in dict.fromkeys(both))}"
        for graph, both in releases.items()
    )
    text = f"Releases: {'; '.join(phrases)}."
    if inputs.budget:
        text += (
            " The paper's baselines and gGN keep the paper's settings, with the budget "
            f"{inputs.budget_label}. The others' were chosen on GO's CC of 2019."
        )
    return text


def _build_leaderboard(task: TaskResult) -> Leaderboard:
    labels = {x.method: {"Method": _format_label(x), "Reads": x.input_kind} for x in task.results}
    board = task.build_leaderboard([*_HEADINGS, "calibration_error"], baselines=labels)
    for row in board.rows:
        row["labels"] = labels[row["method"]]
    sentences = list(_describe_task(task))
    return replace(board, headings=_HEADINGS, baseline_label="the best other", sentences=sentences)


def _format_label(result: MethodResult) -> str:
    uses_neighbors = result.records[0].get("uses_neighbors", False)
    return result.label + " †" * (result.kind == "Pretrained") + " ‡" * uses_neighbors


def _compute_gain(first: MethodResult, second: MethodResult) -> Interval:
    return (first.estimates[MRR] - second.estimates[MRR]).interval


def _describe_winner(first: MethodResult, second: MethodResult) -> str:
    if (gain := _compute_gain(first, second)).low > 0:
        return f"{first.label} wins, by {gain:+.3f} over {second.label}."
    return f"{first.label} is first, with no clear lead over {second.label}: {gain:+.3f}."


def _describe_task(task: TaskResult) -> Iterator[str]:
    results, methods = task.results, [result.method for result in task.results]
    yield f"{task.edge_count:,} true edges of {task.query_count:,} queries."
    if not results[0].records[0]["named"]:
        yield "The graph has no names, so methods that need them are at chance."
    if len(results) > 1:
        yield _describe_winner(*results[:2])
    ours = next((result for result in results if result.kind == "Ours"), None)
    baseline = next((result for result in results if result.kind != "Ours"), None)
    if ours and baseline and {ours.method, baseline.method} != set(methods[:2]):
        gain = f"{_compute_gain(ours, baseline):+.3f}"
        yield f"Our best, {ours.label}, stands at {gain} against the best rival, {baseline.label}."
    without_names = [result for result in results if result.input_kind == "edges"]
    if 1 < len(without_names) < len(results):
        yield f"Among the methods that read no names, {_describe_winner(*without_names[:2])}"
    if baseline and "rank4" in methods:
        index = methods.index("rank4")
        yield (
            f"The paper's rank 4 is number {index + 1} of {len(results)}, at "
            f"{_compute_gain(results[index], baseline):+.3f} against the best rival."
        )
    yield from task.describe_calibration()
