"""Collect methods' results as tidy rows, and render any such rows as a leaderboard."""

import math
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain
from operator import itemgetter
from typing import Any

import numpy as np
import pandas as pd

from ggn.benchmark.report.table import ABSENT, ReportTable, Row, TableBlock, format_number
from ggn.embeddings.metrics.intervals import RESAMPLE_COUNT, Estimate, Interval, estimate_means

MRR = "mean_reciprocal_rank"
_VERBS = {"holds": "leads", "fails": "trails", "undecided": "is not clearly apart from"}
_DIFFERENCE_COLUMNS = ("difference", "difference_low", "difference_high")


def format_estimate(row: Row) -> str:
    if "low" in row:
        return f"{Interval(row['mean'], row['low'], row['high']):.3f}"
    return format_number(row["mean"], digits=3)


@dataclass
class Leaderboard:
    """The tidy rows of one task on one graph. The TSV has all; `headings` selects the displayed.

    A row's "labels" are the leading cells of its line, by heading, or empty to hide the row. Rows
    of one method with equal labels share a line.
    """

    task: str
    graph: str
    title: str
    headings: Mapping[str, str]  # by measure
    rows: list[Row] = field(default_factory=list)
    sentences: list[str] = field(default_factory=list)  # shown below the lines
    # Names the reference of the first measure's differences. None gives each baseline a column.
    baseline_label: str | None = "the best rival"
    format_value: Callable[[Row], str] = format_estimate
    # By heading, further cells that follow each measure's value. An empty one is omitted.
    annotations: Mapping[str, Callable[[Row], str]] = field(default_factory=dict)
    _estimates: dict[str, Mapping[str, Estimate]] = field(default_factory=dict)  # by measure

    def add_value(self, method: str, measure: str, mean: float, **columns: Any) -> Row:
        key = {"task": self.task, "graph": self.graph, "method": method, "measure": measure}
        self.rows.append({**key, "mean": mean, **columns, "labels": {"Method": method}})
        return self.rows[-1]

    def add_estimates(
        self,
        measure: str,
        estimates: Mapping[str, Estimate],
        baselines: Collection[str],
        **columns: Any,
    ) -> list[Row]:
        """Add a row for each method, best first, compared with the best other baseline."""
        self._estimates[measure] = estimates
        values = pd.Series({method: estimate.mean for method, estimate in estimates.items()})
        ranked, rows = values.sort_values(ascending=False, kind="stable").index, []
        for method in ranked:
            baseline = next((x for x in ranked if x in baselines and x != method), None)
            difference = (estimates[method] - estimates[baseline]).interval if baseline else None
            estimate = estimates[method].interval._asdict()
            comparison = build_comparison_columns(baseline, difference)
            rows.append(self.add_value(method, measure, **estimate, **columns, **comparison))
        return rows

    def add_means(
        self, measure: str, values: Mapping[str, Any], units: Any, baselines: Collection[str]
    ) -> list[Row]:
        """From each method's value for each query. Queries with equal `units` resample together."""
        means = estimate_means(np.array([*values.values()], float), units)
        estimates = dict(zip(values, means, strict=True))
        return self.add_estimates(measure, estimates, baselines, queries=len(units))

    def set_labels(self, labels: Mapping[str, str]) -> None:
        """Show only the methods in `labels`, under those labels."""
        for row in self.rows:
            row["labels"] = {"Method": labels[row["method"]]} if row["method"] in labels else {}

    def describe_difference(self, measure: str, method: str, baseline: str | None = None) -> str:
        """State the verdict on `method` against `baseline`, by default its best baseline."""
        row = next(x for x in self.rows if (x["measure"], x["method"]) == (measure, method))
        if not (reference := baseline or row["against"]):
            return ""
        estimates = self._estimates[measure]
        difference = (estimates[method] - estimates[reference]).interval
        verb = _VERBS[difference.get_verdict()]
        return f"{method} {verb} {baseline or f'the best rival, {reference}'}: {difference:+.3f}."

    def render_block(self) -> TableBlock:
        rows = [row for row in self.rows if row["labels"] and row["measure"] in self.headings]
        labels = {row["method"]: row["labels"]["Method"] for row in rows}
        # A column is a sort key and a heading. Labels come first, and annotations follow their
        # measure's value and differences.
        lines: dict[tuple, dict[tuple[float, str], str]] = {}
        for row in rows:
            index = list(self.headings).index(row["measure"])
            line = lines.setdefault((row["method"], *row["labels"].values()), {})
            line |= {(-1, heading): text for heading, text in row["labels"].items()}
            line[index, self.headings[row["measure"]]] = self.format_value(row)
            annotations = ((heading, get(row)) for heading, get in self.annotations.items())
            line |= {(index + 0.5, heading): text for heading, text in annotations if text}
            if index == 0 and row.get("against"):
                difference = Interval(*(row[column] for column in _DIFFERENCE_COLUMNS))
                line[0, f"Against {self.baseline_label or labels[row['against']]}"] = (
                    f"{difference:+.3f}"
                )
        columns = sorted(dict.fromkeys(chain(*lines.values())), key=itemgetter(0))
        cells = [[line.get(column, ABSENT) for column in columns] for line in lines.values()]
        frame = pd.DataFrame(cells, columns=[heading for _, heading in columns])
        return TableBlock(self.title, frame, " ".join(self.sentences))


def render_leaderboards(
    boards: Sequence[Leaderboard], notes: Sequence[str], origin: str = ""
) -> ReportTable:
    tidy = [row for board in boards for row in board.rows]
    return ReportTable(
        tidy, [board.render_block() for board in boards if board.rows], notes, origin
    )


def build_comparison_columns(baseline: str | None, difference: Interval | None) -> Row:
    values = difference or (math.nan,) * 3
    return {"against": baseline, **dict(zip(_DIFFERENCE_COLUMNS, values, strict=True))}


def describe_intervals(units: str) -> str:
    return (
        f"Brackets are 95% intervals from {RESAMPLE_COUNT:,} resamples of the {units}, and "
        "differences are paired. They are not corrected for the number of comparisons, and do not "
        "cover another fit of the same method."
    )
