"""Count the verdicts in the tidy rows that are an output's evidence. Needs no pandas."""

import csv
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from ggn.benchmark.workflow.outputs import OUTPUTS

type Rows = list[dict[str, str]]


def describe_verdict(name: str, directory: Path) -> str:
    if not (evidence := OUTPUTS[name].evidence):
        return "No verdict: we test no claim on it."
    (table,) = {selector.table for selector in evidence}
    if not (path := directory / f"tables/{table}.tsv").exists():
        return f"No verdict until the target {table} is made."
    with path.open(encoding="utf-8") as stream:
        rows = csv.DictReader(stream, delimiter="\t")
        selected = [row for row in rows if any(selector.matches(row) for selector in evidence)]
    sentences = [*_summarize_verdicts(selected), *_summarize_comparisons(selected)]
    return " ".join(sentences) or "No verdict: this run lacks the models that would give one."


def _summarize_verdicts(rows: Rows) -> Iterator[str]:
    claims = [row for row in rows if row.get("claim")]
    values = [row for row in rows if row.get("verdict") and not row.get("claim")]
    verdicts_by_subject = {
        "The authors' claims": [row["verdict"] for row in claims if row["verdict"]],
        "Claims that we tested with our own fast recipe only": [
            row["outcome"] for row in claims if not row["verdict"]
        ],
        "gGN's values against the paper's": [row["verdict"] for row in values if row["dim"]],
        "The baselines' values against the paper's": [
            row["verdict"] for row in values if not row["dim"]
        ],
    }
    for subject, verdicts in verdicts_by_subject.items():
        if counts := Counter(verdicts).most_common():
            yield f"{subject}: {', '.join(f'{verdict} ({n})' for verdict, n in counts)}."


def _summarize_comparisons(rows: Rows) -> Iterator[str]:
    """A difference counts only if its interval excludes zero."""
    paired = [row for row in rows if row.get("difference_low")]
    for method in dict.fromkeys(row["method"] for row in paired):
        comparisons = [row for row in paired if row["method"] == method]
        baselines = {row["against"] for row in comparisons}
        baseline = baselines.pop() if len(baselines) == 1 else "the best rival"
        win_count = sum(float(row["difference_low"]) > 0 for row in comparisons)
        loss_count = sum(float(row["difference_high"]) < 0 for row in comparisons)
        yield (
            f"Against {baseline}, {method} is clearly ahead in {win_count} of {len(comparisons)} "
            f"comparisons and clearly behind in {loss_count}."
        )
