"""The tables of `ggn enrich` and `ggn summarise`."""

import numpy as np

from ggn.benchmark.report.inputs import ReportInputs, ScoreRecord
from ggn.benchmark.report.leaderboard import Leaderboard, describe_intervals, render_leaderboards
from ggn.benchmark.report.table import ReportTable
from ggn.core.errors import format_truncated_list

_CONDITIONS = {
    "default": "The defaults: all namespaces, and a false discovery rate of 5%",
    "removed": "With 30% of the annotations removed at random",
    "no_cut_off": "Without a cut-off (--fdr 1)",
    "processes": "Processes only, without a cut-off (--namespace bp --fdr 1)",
}
_MEASURES = {  # by kind of list
    "single": "first_is_true",
    "mixed": "true_among_five",
    "simulated": "true_among_five_simulated",
    "random": "random_has_result",
}
_GENE_SET_HEADINGS = {
    "first_is_true": "One set",
    "true_among_five": "Three sets",
    "true_among_five_simulated": "Simulated",
}
_SUMMARY_HEADINGS = {
    "jaccard_with_representative": "With the representative",
    "jaccard_within_groups": "Within groups",
}
_GENE_SET_NOTES = [
    "One set: a GO process's genes of 2023, half of them replaced at random; the share of lists "
    "whose first term is that process. Three sets: three such lists joined; the share of their "
    "processes among the first five terms. Simulated: the same for four terms of any namespace "
    "with 20 to 500 genes, with 10% to 50% of each one's genes, and 0.5 to 3 times as many random "
    "ones. A list without a significant term counts as wrong.",
    "These are the first 500 sets, less those whose term has no genes today. Settings were chosen "
    "on the last 500. The collection counts a process's regulators among its genes. That favours "
    "enrich, which lets a process explain them, and the rivals that end in -regulates, whose "
    "test carries annotations up regulates too. enrich-no-regulators does neither.",
    "p-values is the plain order. greedy takes the smallest p on the genes that earlier terms "
    "leave. overlap is ggn summarise without genes. mgsa is model-based gene set analysis, on the "
    "best 200 terms of up to 1,000 genes. webgestalt is WebGestaltR's weighted set cover or its "
    "affinity propagation. The last three ran only with a cut-off, on the significant terms.",
    f"{describe_intervals('lists')} Each measure has its best rival.",
]
_SUMMARY_NOTES = [
    "A study is the interaction partners of one protein. Its terms are those that a "
    "hypergeometric test finds at a false discovery rate of 5%, with annotations carried up is_a "
    "and part_of. Values are the Jaccard index of the study's genes that two terms have, which no "
    "measure sees. Every measure makes the same numbers of groups: one for every "
    "{group_sizes} terms, and the values are averaged.",
    "The studies are split by their protein. overlap's weights and each measure's linkage were "
    "chosen on one half, and the other is shown. A name with a suffix has the other linkage. "
    "Studies of the two halves may share up to half their genes.",
    f"{describe_intervals('studies')} No list of differentially expressed genes was tried, nor "
    "REVIGO or rrvgo themselves.",
]


def build_gene_sets_table(inputs: ReportInputs) -> ReportTable:
    (record,) = inputs.records
    leaderboards = [_build_gene_set_leaderboard(*item) for item in record["values"].items()]
    tools = "".join(f" {version}." for version in record["versions"].values() if version)
    origin = f"Release: {record['release']}. {inputs.describe_files()}{tools}"
    return render_leaderboards(leaderboards, [*_GENE_SET_NOTES, record["note"]], origin)


def _build_gene_set_leaderboard(condition: str, values_by_kind: ScoreRecord) -> Leaderboard:
    board = Leaderboard("gene_sets", condition, _CONDITIONS[condition], _GENE_SET_HEADINGS)
    for kind, values in values_by_kind.items():
        measure, list_count = _MEASURES[kind], len(values["enrich"])
        baselines = [method for method in values if not method.startswith("enrich")]
        rows = board.add_means(measure, values, range(list_count), baselines)
        if heading := _GENE_SET_HEADINGS.get(measure):
            sentence = (
                f"{heading}, {list_count} lists: {board.describe_difference(measure, 'enrich')}"
            )
        else:
            sentence = f"Wholly random lists with any result: {board.format_value(rows[0])}."
        board.sentences.append(sentence)
    return board


def build_summaries_table(inputs: ReportInputs) -> ReportTable:
    group_sizes = format_truncated_list(inputs.records[0]["terms_per_group"])
    leaderboards, notes = [], [note.format(group_sizes=group_sizes) for note in _SUMMARY_NOTES]
    for record in inputs.records:
        if len(set(record["halves"])) == 2:
            leaderboards.append(_build_summary_leaderboard(record))
        else:
            species = record["graph"].capitalize()
            notes.append(f"{species}: a half has no study with enough enriched terms.")
    origin = f"Release: {inputs.records[0]['release']}. {inputs.describe_files()}"
    return render_leaderboards(leaderboards, notes, origin)


def _build_summary_leaderboard(record: ScoreRecord) -> Leaderboard:
    is_test, species = np.array(record["halves"]) == "test", record["graph"]
    baselines = [method for method in record["values"] if not method.startswith("overlap")]
    term_count = np.median(np.array(record["terms"])[is_test])
    board = Leaderboard("summaries", species, species.capitalize(), _SUMMARY_HEADINGS)
    board.sentences.append(f"{is_test.sum()} studies, with a median of {term_count:.0f} terms.")
    for index, (measure, heading) in enumerate(_SUMMARY_HEADINGS.items()):
        values = {method: np.array(x)[:, index] for method, x in record["values"].items()}
        test_values = {method: x[is_test] for method, x in values.items()}
        for row in board.add_means(measure, test_values, np.flatnonzero(is_test), baselines):
            row["choice_half"] = values[row["method"]][~is_test].mean()
        board.sentences.append(f"{heading}, {board.describe_difference(measure, 'overlap')}")
    return board
