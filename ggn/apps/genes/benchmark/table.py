"""The table of `ggn genes`. Settings were chosen on one half of the data; the other is the test."""

import numpy as np

from ggn.benchmark.report.inputs import ReportInputs, ScoreRecord, group_records
from ggn.benchmark.report.leaderboard import Leaderboard, describe_intervals, render_leaderboards
from ggn.benchmark.report.table import ReportTable
from ggn.embeddings.metrics.intervals import Estimate

_HEADINGS = {
    "auc": "AUC for interaction",
    "pearson": "Pearson with Pfam similarity",
    "spearman": "Spearman with Pfam similarity",
}
_NOTES = [
    "Proteins are split into two halves, and a pair counts where both are in the same one. The "
    "settings of blend and profile were chosen on the choice half. ggn's were chosen on yeast "
    "pairs that lie in both halves, which favours it there. No measure reads a label.",
    f"{describe_intervals('proteins')} The best rival is the classic variant that does best on "
    "the test half itself.",
    "Each classic measure runs with both kinds of information content, with and without ggn's "
    "rarity transform, and with three combinations. Shown are its default and its best variant; "
    "the TSV has all. vectors is the cosine of what --vectors writes.",
    "For interactions, IPI annotations are dropped. The published scores were made with them, and "
    "from other releases, so they are no rivals. A pair without a score counts as 0. Many "
    "annotations of function are inferred from Pfam's own families, which helps every measure.",
]


def build_genes_table(inputs: ReportInputs) -> ReportTable:
    results = [row | {"species": x["graph"]} for x in inputs.records for row in x["rows"]]
    groups = group_records(results, "species", "set", "measure")
    leaderboards = [_build_leaderboard(group) for group in groups.values()]
    origin = f"Release: {inputs.records[0]['release']}. {inputs.describe_files()}"
    return render_leaderboards(leaderboards, _NOTES, origin)


def _build_leaderboard(results: list[ScoreRecord]) -> Leaderboard:
    first, by_method = results[0], {result["method"]: result for result in results}
    measure, choice_measure = first["measure"], f"{first['measure']}_choice_half"
    title = f"{first['species'].capitalize()} ({first['set']}): {_HEADINGS[measure]}"
    headings = {measure: "Test half", choice_measure: "Choice half"}
    board = Leaderboard("genes", first["set"], title, headings)
    estimates = {x["method"]: Estimate(x["mean"], np.array(x["resampled"])) for x in results}
    baselines = [x["method"] for x in results if x["kind"] == "classic"]
    published = {x["method"] for x in results if x["kind"] == "published"}
    rows = board.add_estimates(measure, estimates, baselines, queries=first["pairs"])
    for row in rows:
        result = by_method[row["method"]]
        # The TSV has the columns of the paper's tables too.
        recipe = "published" if row["method"] in published else "fast"
        columns = {"dim": None, "recipe": recipe, "ablation": "none", "sd": None, "seeds": 1}
        columns["paper"] = None
        row |= columns | {"note": f"{result['unscored']} of {result['pairs']} pairs have no score"}
        board.add_value(row["method"], choice_measure, result["choice"], **columns)
    methods = _select_default_and_best_variants([row["method"] for row in rows])
    board.set_labels({x: x + " (published)" * (x in published) for x in methods})
    board.sentences = [f"{first['pairs']:,} test pairs of {first['proteins']:,} proteins."]
    board.sentences += [board.describe_difference(measure, method) for method in ("blend", "ggn")]
    return board


def _select_default_and_best_variants(ranked: list[str]) -> list[str]:
    def get_family(method: str) -> str:
        name, _, model = method.partition(" ")
        return f"{name.partition('-')[0]} {model}".strip()

    best = {get_family(method): method for method in reversed(ranked)}
    return [method for method in ranked if method in (get_family(method), best[get_family(method)])]
