"""The paper's claims and values beside ours. gGN gets verdicts only by the paper's recipe."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator

import pandas as pd

from ggn.benchmark.report import tidy
from ggn.benchmark.report.inputs import RANDOM_AUROC, ReportInputs, get_graph_label, group_records
from ggn.benchmark.report.paper import read_authors_losses, read_paper_values
from ggn.benchmark.report.paper_claims import MIN_CORRELATION_DROP, evaluate_claims
from ggn.benchmark.report.table import ReportTable, Row, TableBlock, format_number
from ggn.embeddings.metrics.groups import DAVIES_BOULDIN_GROUPS

_VERDICTS = ("reproduces", "differs", "at chance", "not comparable")
_RECIPES = {"fast": "Fast recipe", "paper": "Paper's recipe"}
_COLUMNS = (
    *("kind", "claim", "table", "graph", "method", "dim", "recipe", "ablation", "measure"),
    *("mean", "sd", "seeds", "paper", "paper_sd", "tolerance", "verdict", "note"),
    *("family", "difference", "low", "high", "outcome"),
)
_RULE = (
    f"A value reproduces if it is within {tidy.TOLERANCE}. Otherwise it differs, by ours less the "
    "paper's. Of gGN's values, only those by the paper's recipe get a verdict; the key paper_seeds "
    "says on which graphs that is run."
)
_NOTES = [
    "Every value is in-sample: it is measured on the graph that was trained on. And 16 of the "
    "paper's 17 baselines are symmetric, so they cannot express direction at all.",
    "A claim holds if the 95% interval of its lead is above zero, fails if it is below, and is "
    "otherwise undecided. The interval adds a paired bootstrap over nodes to the variance between "
    "seeds; with one seed it covers the nodes alone. An index is tested as its reciprocal. Of a "
    "claim's comparisons, the least favourable is shown.",
    f"A component is needed if one of three correlations falls by more than "
    f"{MIN_CORRELATION_DROP} without it, with the level shared among them. That claim, and the "
    "contest with the baselines, are decided by the highest rank that was run.",
    f"{_RULE} At chance: the method's AUROC for ancestors is {RANDOM_AUROC} or less, so its index "
    "divides by almost zero or rewards the wrong order. Not comparable: a symmetric method's index "
    "in Table 2 is infinite, and the paper prints a finite one.",
]
_FAST_CLAIMS = (
    "The fast recipe is our own, so these are no verdicts on the paper. It gives a diagonal model "
    "at d = 50 short steps, which leave its loss higher and so favour rank 1."
)


def build_scorecard(inputs: ReportInputs) -> ReportTable:
    claims, values = list(_generate_claim_rows(inputs)), list(_generate_value_rows(inputs))
    paper_claims, fast_claims = ([x for x in claims if x["recipe"] == y] for y in ("paper", "fast"))
    ggn, baselines = ([x for x in values if x["family"] == y] for y in ("gGN", "baseline"))
    blocks = [
        TableBlock("Claims, by the paper's recipe", _format_claims(paper_claims, "Verdict")),
        TableBlock("gGN's values", _count_verdicts(ggn)),
        TableBlock("The baselines' values", _count_verdicts(baselines)),
    ]
    for table, rows in sorted(group_records(values, "table").items()):
        blocks.append(TableBlock(f"Table {table}", pd.DataFrame(map(_format_value, rows))))
    heading = "Claims that were only tested with the fast recipe"
    blocks.append(TableBlock(heading, _format_claims(fast_claims, "Outcome"), _FAST_CLAIMS))
    summary = [_describe_ggn(ggn), _describe_claims(paper_claims)]
    summary.append(_describe_baselines(baselines, inputs.budget_label))
    frame = pd.DataFrame(claims + values, columns=_COLUMNS, dtype=object)
    return ReportTable(frame, [x for x in blocks if len(x.cells)], _NOTES, "", " ".join(summary))


def _describe_ggn(rows: list[Row]) -> str:
    if not rows:
        return "None of gGN's values has a verdict, as this run has none by the paper's recipe."
    return f"By the paper's recipe on {_join_graphs(rows)}, " + _describe_counts(rows, "gGN's")


def _describe_baselines(rows: list[Row], budget: str) -> str:
    if not rows:
        return "No baseline was run on a graph of the paper."
    return f"With our own code, at the {budget} budget, " + _describe_counts(rows, "the baselines'")


def _describe_counts(rows: list[Row], owner: str) -> str:
    match_count = sum(row["verdict"] == "reproduces" for row in rows)
    mismatches = Counter(row["table"] for row in rows if row["verdict"] == "differs")
    tables = ", ".join(f"{count} in Table {table}" for table, count in sorted(mismatches.items()))
    count = mismatches.total()
    parts = [f"{match_count} of {owner} {len(rows)} values reproduce{'s' * (match_count == 1)}"]
    parts.append(f"{count} differ{'s' * (count == 1)} ({tables})" if count else "none differs")
    if remainder := len(rows) - match_count - count:
        parts.append(f"{remainder} cannot be compared")
    return f"{_join_phrases(parts)}."


def _describe_claims(claims: list[Row]) -> str:
    if not claims:
        return "Nor has any of the paper's claims."
    by_verdict = group_records(claims, "verdict")
    count = len(by_verdict.get("holds", []))
    parts = [f"{count} of {len(claims)} tests of the paper's claims hold{'s' * (count == 1)}"]
    for verdict, verb in (("fails", "fails"), ("undecided", "is undecided")):
        for claim, rows in group_records(by_verdict.get(verdict, []), "description").items():
            parts.append(f'"{claim}" {verb} on {_join_graphs(rows)}')
    return f"By that recipe, {'; '.join(parts)}."


def _join_graphs(rows: list[Row]) -> str:
    return _join_phrases(map(get_graph_label, group_records(rows, "graph")))


def _join_phrases(phrases: Iterable[str]) -> str:
    *others, last = phrases
    return f"{', '.join(others)} and {last}" if others else last


def _generate_claim_rows(inputs: ReportInputs) -> Iterator[Row]:
    """Test each claim by the paper's recipe or, if the run lacks those models, the fast one."""
    for graph in inputs.graphs:
        paper, fast = (evaluate_claims(inputs, graph, recipe) for recipe in ("paper", "fast"))
        for claim in paper:
            if test := paper[claim] or fast[claim]:
                yield {
                    "kind": "claim",
                    "claim": claim.statement,
                    "graph": graph,
                    "measure": test.measure,
                    "recipe": test.first.recipe,
                    "outcome": test.outcome,
                    "verdict": test.outcome if paper[claim] else "",
                    "note": test.evidence,
                    "description": f"{claim.statement} {claim.qualifier}".strip(),
                    "gain": f"{test.gain:+.3f}",
                    **dict(zip(("difference", "low", "high"), test.gain, strict=True)),
                }


def _generate_value_rows(inputs: ReportInputs) -> Iterator[Row]:
    for (graph, method, dim, measure), paper in read_paper_values().items():
        runs = inputs.find_runs(graph, method, dim=dim, recipe="paper" if dim else "")
        if runs and paper.table in tidy.JUDGED_TABLES:
            row = _add_difference(tidy.build_row(runs, measure))
            del row["low"], row["high"]  # in this table, they bound a claim's difference
            yield row | {
                "kind": "value",
                "table": paper.table,
                "family": "gGN" if dim else "baseline",
                "tolerance": tidy.get_tolerance(measure, paper),
                "note": "budget-limited" * runs.entry["budget_limited"],
            }


def _add_difference(row: Row) -> Row:
    return row | {"difference": row["mean"] - row["paper"] if row["differs"] else math.nan}


def _count_verdicts(values: list[Row]) -> pd.DataFrame:
    return pd.DataFrame(
        {"Table": table, **{x: sum(row["verdict"] == x for row in rows) for x in _VERDICTS}}
        for table, rows in sorted(group_records(values, "table").items())
    )


def _format_claims(rows: list[Row], heading: str) -> pd.DataFrame:
    keys = ("claim", "measure", "outcome", "gain", "note")
    cells = ([get_graph_label(row["graph"]), *(row[key] for key in keys)] for row in rows)
    return pd.DataFrame(cells, columns=["Graph", "Claim", "Measure", heading, "Lead", "Evidence"])


def _format_value(row: Row) -> Row:
    return {
        "Graph": get_graph_label(row["graph"]),
        "Method": row["method"],
        "d": row["dim"] or "",
        "Recipe": row["recipe"],
        "Measure": row["measure"],
        "Ours": format_number(row["mean"], row["sd"]),
        "Paper": format_number(row["paper"], row["paper_sd"]),
        "Verdict": _format_verdict(row),
    }


def _format_verdict(row: Row) -> str:
    difference = f" by {row['difference']:+.2f}" if row["verdict"] == "differs" else ""
    return row["verdict"] + difference + (f" ({row['note']})" if row["note"] else "")


def build_recipes(inputs: ReportInputs) -> ReportTable:
    """gGN's rows of Tables 1, 2, 5 and 8 by both recipes."""
    rows, measures = [], (*tidy.FEATURES, "pearson_root_distance", *DAVIES_BOULDIN_GROUPS)
    for runs in inputs.runs:
        authors_loss = read_authors_losses().get((runs.graph, runs.method, runs.dim), math.nan)
        rows.append(tidy.build_row(runs, "loss") | {"paper": authors_loss})
        rows += [tidy.build_row(runs, measure) for measure in measures]
    rows = list(map(_add_difference, rows))
    totals = pd.DataFrame(
        {
            "Graph": get_graph_label(graph),
            "Recipe": _RECIPES[recipe],
            "Seeds": group[0]["seeds"],
            "Within the tolerance": sum(row["differs"] == "no" for row in group),
            "Outside it": sum(row["differs"] == "yes" for row in group),
        }
        for (graph, recipe), group in group_records(rows, "graph", "recipe").items()
    )
    blocks = [TableBlock("Totals", totals)]
    for graph, group in group_records(rows, "graph").items():
        values = group_records(group, "method", "measure").values()
        cells = pd.DataFrame(_format_recipes(inputs, value_rows) for value_rows in values)
        blocks.append(TableBlock(get_graph_label(graph), cells))
    notes = [
        "Mean ± standard deviation over seeds, on the graph that was trained on. Beside the loss "
        "stands that of the authors' published embedding.",
        f"{_RULE} {tidy.DIFFERS} marks a value outside that tolerance, by either recipe.",
    ]
    return ReportTable(rows, blocks, notes)


def _format_recipes(inputs: ReportInputs, rows: list[Row]) -> Row:
    """`rows` have one value by one or both recipes, with the paper's recipe last."""
    last, measure = rows[-1], rows[-1]["measure"]
    cells = {"Model": inputs.methods[last["method"]]["label"], "Measure": tidy.HEADINGS[measure]}
    if measure == "loss":
        cells |= {_RECIPES[x["recipe"]]: format_number(x["mean"], x["sd"], 3) for x in rows}
        cells["The paper"] = format_number(last["paper"], digits=3)
    else:
        cells |= {_RECIPES[row["recipe"]]: tidy.format_flagged_mean(row) for row in rows}
        cells["The paper"] = tidy.format_paper_value(last)
    return cells | {"Verdict": _format_verdict(last)} if last["recipe"] == "paper" else cells
