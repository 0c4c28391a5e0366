"""The tidy row of a model and a measure, with its comparison to the paper, and its cells."""

import math
from collections.abc import Iterable, Sequence

from ggn.benchmark.report.inputs import RANDOM_AUROC, ModelRuns, get_graph_label
from ggn.benchmark.report.paper import PaperKey, PaperValue, get_paper_value
from ggn.benchmark.report.significance import estimate_interval
from ggn.benchmark.report.table import Row, format_number

DIFFERS = "≠"
JUDGED_TABLES = (1, 2, 5, 6, 8)
TOLERANCE = (
    "the larger of twice the paper's spread and 0.03 for a correlation, or of 0.15 and 15% for an "
    "index"
)
FEATURES = ("pearson_descendants", "pearson_ancestors", "pearson_depth")
HEADINGS = {
    "pearson_descendants": "Descendants",
    "pearson_ancestors": "Ancestors",
    "pearson_depth": "Depth",
    "pearson_root_distance": "Root distance",
    "db_ancestors_descendants": "Ancestors vs descendants",
    "db_descendants_rest": "Descendants vs rest",
    "db_ancestors_rest": "Ancestors vs rest",
    "auroc_ancestors_rest": "AUROC",
    "loss": "Loss",
    "mean_reciprocal_rank": "Mean reciprocal rank",
    "hits_at_10": "In the first 10",
    "median_rank": "Median rank",
    "auroc_lost_parents": "AUROC",
    "lost_parents": "Lost parents",
    "fit_seconds": "Fit time (s)",
    "peak_memory_mb": "Peak memory (MB)",
    "parameters_per_node": "Parameters per node",
}
_MEASURES_BY_DIGITS = {  # all others have two decimal digits
    0: ("peak_memory_mb", "parameters_per_node", "median_rank", "lost_parents"),
    1: ("fit_seconds",),
    3: ("auroc_ancestors_rest", "auroc_lost_parents", "map", "mean_reciprocal_rank"),
}


def get_tolerance(measure: str, paper: PaperValue) -> float:
    if measure.startswith("pearson"):
        return max(0.03, 2 * paper.sd) if math.isfinite(paper.sd) else 0.03
    return max(0.15, 0.15 * paper.mean)


def compare_with_paper(runs: ModelRuns, measure: str, paper: PaperValue) -> str:
    """Return the verdict on the mean of `measure`, regardless of the recipe."""
    mean, is_symmetric = runs.get_mean(measure), runs.records[0]["symmetric"]
    if mean == paper.mean:
        return "reproduces"
    if math.isnan(mean) or (is_symmetric and measure == "db_ancestors_descendants"):
        return "not comparable"
    if runs.is_random and measure.startswith("db_"):
        return "at chance"
    return "reproduces" if abs(mean - paper.mean) <= get_tolerance(measure, paper) else "differs"


def build_row(runs: ModelRuns, measure: str) -> Row:
    key = PaperKey(runs.graph, runs.method, runs.dim, measure)
    paper = get_paper_value(key) if runs.ablation == "none" else PaperValue()
    verdict = compare_with_paper(runs, measure, paper) if paper.table in JUDGED_TABLES else ""
    interval, is_limited = estimate_interval(runs, measure), runs.entry["budget_limited"]
    notes = ["budget-limited" * is_limited, "ours" * (runs.objective != "paper")]
    notes += ["at or below chance" * runs.is_random, runs.records[0]["note"]]
    queries = {query for record in runs.records for query in record.get("queries", ())}
    return {
        **{name: vars(runs)[name] for name in ("graph", "method", "dim", "recipe", "ablation")},
        "measure": measure,
        "mean": interval.mean,
        "sd": runs.get_sd(measure),
        "seeds": len(runs.records),
        "paper": paper.mean,
        "paper_sd": paper.sd,
        "note": "; ".join(filter(None, notes)),
        "differs": {"reproduces": "no", "differs": "yes"}.get(verdict, ""),
        # The fast recipe is not the paper's, so its values give no verdict on the paper.
        "verdict": "" if runs.recipe == "fast" else verdict,
        "task": runs.records[0]["task"],
        "low": interval.low,
        "high": interval.high,
        "queries": len(queries) if "queries" in runs.records[0] else runs.node_count,
        "labels": {"Method": runs.label + " †" * is_limited + " ‡" * runs.is_random},
    }


def format_mean(row: Row) -> str:
    digits = next((n for n, names in _MEASURES_BY_DIGITS.items() if row["measure"] in names), 2)
    sd = math.nan if row["measure"] == "parameters_per_node" else row["sd"]
    return format_number(row["mean"], sd, digits)


def format_flagged_mean(row: Row) -> str:
    return format_mean(row) + f" {DIFFERS}" * (row["differs"] == "yes")


def format_paper_value(row: Row) -> str:
    digits = 1 if row["measure"].startswith("db_") else 2
    return format_number(row["paper"], row["paper_sd"], digits)


def describe_differences(rows: Iterable[Row]) -> str:
    """Return the footnote on DIFFERS, or "" if no row has that flag."""
    if all(row["differs"] != "yes" for row in rows):
        return ""
    return (
        f"{DIFFERS} Differs from the paper's value by more than {TOLERANCE}. In a row by the fast "
        "recipe, which is our own, neither a mark nor its absence is a verdict on the paper."
    )


def describe_models(models: Sequence[ModelRuns]) -> list[str]:
    """Return the footnotes on seeds, dimensions, flags and scoring warnings."""
    counts = " or ".join(map(str, sorted({len(runs.records) for runs in models})))
    dims = ", ".join(map(str, sorted({runs.dim for runs in models if runs.dim})))
    spread = "" if counts == "1" else " (mean ± standard deviation)"
    notes = [f"Seeds: {counts}{spread}. gGN's dimension: {dims}."]
    if any(runs.entry["budget_limited"] for runs in models):
        notes.append(
            "† Budget-limited: five times the full budget moves the index of ancestors against "
            "the rest by more than 15% on CC or MF."
        )
    if any(runs.is_random for runs in models):
        notes.append(
            f"‡ At or below chance: its AUROC for ancestors against the rest is {RANDOM_AUROC} or "
            "less. Its indices divide by almost zero, or reward the wrong order."
        )
    for name in sorted({runs.objective for runs in models} - {"paper"}):
        notes.append(
            f"Ours: the {name} objective is not in the paper, nor in the tests of its claims."
        )
    warnings = ((runs, runs.records[0]["note"]) for runs in models)
    return notes + [f"{x.label} on {get_graph_label(x.graph)}: {w}." for x, w in warnings if w]
