"""The graphs and the baselines of a run: Tables 3 and 7."""

import math

import pandas as pd

from ggn.benchmark.report.inputs import ReportInputs, get_graph_label
from ggn.benchmark.report.paper import get_paper_statistic
from ggn.benchmark.report.table import ABSENT, ReportTable, TableBlock, format_number
from ggn.benchmark.report.tidy import DIFFERS

_STATISTICS = {
    "nodes": "Nodes",
    "edges": "Edges",
    "ancestor_pairs": "Ancestor pairs",
    "parents_mean": "Parents",
    "parents_max": "Most parents",
    "path_length_mean": "Shortest path length",
    "diameter": "Diameter",
    "ancestors_mean": "Ancestors",
    "ancestors_max": "Most ancestors",
    "clustering": "Clustering coefficient",
}
_COUNTS = ["nodes", "edges", "ancestor_pairs", "parents_max", "diameter", "ancestors_max"]
_MEASURES = [*_STATISTICS, "parents_sd", "path_length_sd", "ancestors_sd"]
_TABLE3_COLUMNS = ["graph", "method", "dim", "recipe", "ablation", "measure", "mean", "sd", "seeds"]


def build_table3(inputs: ReportInputs) -> ReportTable:
    frames, columns = [], [pd.Series(_STATISTICS, name="Statistic")]
    for graph, info in inputs.graphs.items():
        values = pd.Series({name: info[name] for name in _MEASURES}, dtype=float)
        paper = pd.Series({name: get_paper_statistic(graph, name) for name in _MEASURES})
        rows = {"graph": graph, "ablation": "none", "measure": _MEASURES, "mean": values}
        frames.append(pd.DataFrame(rows, columns=_TABLE3_COLUMNS).assign(paper=paper))
        cells = _format_column(get_graph_label(graph), values, 2)
        cells[[name for name in _COUNTS if abs(values[name] - paper[name]) > 0]] += f" {DIFFERS}"
        columns += [cells, _format_column("Paper", paper, 0)]
    notes = [
        "Means are over nodes or ancestor pairs, ± their standard deviation. "
        f"{DIFFERS} marks a count that is not the paper's."
    ]
    if "bp" in inputs.graphs:
        notes.append("The paper's clustering coefficient for BP is a slip: its graph has 4.01e-02.")
    tidy = pd.concat(frames, ignore_index=True)
    return ReportTable(tidy, [TableBlock("", pd.concat(columns, axis=1))], notes)


def _format_column(heading: str, values: pd.Series, digits: int) -> pd.Series:
    def format_cell(name: str) -> str:
        if name == "clustering":
            return ABSENT if math.isnan(values[name]) else f"{values[name]:.2e}"
        if name.endswith("_mean"):
            return format_number(values[name], values[name.replace("_mean", "_sd")], digits)
        return format_number(values[name], digits=0)

    return pd.Series({name: format_cell(name) for name in _STATISTICS}, name=heading)


def build_table7(inputs: ReportInputs) -> ReportTable:
    rows, lines = [], []
    for name, method in inputs.methods.items():
        settings = ", ".join(f"{key} {value}" for key, value in method["settings"].items())
        rows.append([name, *method["origin"], inputs.budget, settings])
        lines.append([cell or ABSENT for cell in (method["label"], *method["origin"], settings)])
    keys = ["method", "category", "year", "repository", "budget", "settings"]
    cells = pd.DataFrame(lines, columns=["Method", "Category", "Year", "Repository", "Settings"])
    note = "Every method is implemented here; the repositories are those that the paper cites."
    return ReportTable(pd.DataFrame(rows, columns=keys), [TableBlock("", cells)], [note])
