"""A table, and its four formats: tidy TSV, and Markdown, LaTeX and HTML for reading."""

import base64
import math
import re
import unicodedata
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from ggn.benchmark.report.inputs import ReportInputs, get_graph_label
from ggn.core.io.cells import escape_cell
from ggn.core.io.files import read_json, write_text
from ggn.core.io.pages import render_page

type Row = dict[str, Any]

ABSENT = "–"


class TableBlock(NamedTuple):
    heading: str
    cells: pd.DataFrame
    note: str = ""

    def escape_cells(self, escape: Callable[[str], str]) -> pd.DataFrame:
        return self.cells.astype(object).map(str).map(escape).rename(columns=escape)


class ReportTable(NamedTuple):
    tidy: pd.DataFrame | list[Row]  # the rows of the TSV
    blocks: list[TableBlock]  # what the other formats show
    notes: Sequence[str] = ()
    origin: str = ""  # the source of the data, unless that is the run's graphs
    summary: str = ""  # a paragraph before the blocks


def format_number(mean: float, sd: float = math.nan, digits: int = 2) -> str:
    if not math.isfinite(mean):
        return ABSENT if math.isnan(mean) else "∞"
    return f"{mean:,.{digits}f}" + (f" ± {sd:,.{digits}f}" if math.isfinite(sd) else "")


def write_table(
    build: Callable[[ReportInputs], ReportTable], inputs: ReportInputs, paths: Mapping[str, str]
) -> None:
    """`paths` has a file for each format to write, by suffix."""
    table = build(inputs)
    warnings = [read_json(path)["notice"] for path in inputs.files.get("release", [])]
    notes = filter(None, [_describe_origin(table, inputs), *warnings, *table.notes])
    table = table._replace(notes=list(notes))
    renderers = {"tsv": _to_tsv, "md": _to_markdown, "tex": _to_latex, "html": _to_html}
    for suffix, path in paths.items():
        write_text(path, renderers[suffix](table, inputs))


def _format_title(inputs: ReportInputs) -> str:
    name = inputs.name.capitalize().replace("Table", "Table ").replace("gauss_", "Gauss, ")
    return f"{name.replace('_', ' ')}. {inputs.caption}"


def _describe_origin(table: ReportTable, inputs: ReportInputs) -> str:
    labels_by_release: dict[str, list[str]] = {}
    for graph, info in inputs.graphs.items():
        release = info["release"] or "not stated"
        labels_by_release.setdefault(release, []).append(get_graph_label(graph))
    releases = (f"{key} ({', '.join(labels)})" for key, labels in labels_by_release.items())
    sentences = [table.origin or f"Release: {'; '.join(releases)}."]
    if recipes := sorted({fit["recipe"] for fit in inputs.fits if fit.get("dim")}):
        sentences.append(f"{'Recipes' if len(recipes) > 1 else 'Recipe'}: {' and '.join(recipes)}.")
    if overrides := [f"{key} {value}" for key, value in inputs.recipe_overrides.items()]:
        sentences.append(f"Not the recipe's own: {', '.join(overrides)}.")
    if inputs.budget and not table.origin:
        sentences.append(f"Budget of the baselines: {inputs.budget_label}.")
    return " ".join(sentences)


def _to_tsv(table: ReportTable, inputs: ReportInputs) -> str:
    def format_cell(value: Any) -> str:
        if isinstance(value, str):
            return escape_cell(value)
        return "" if pd.isna(value) else f"{value:.8g}"

    tidy = pd.DataFrame(table.tidy, dtype=object).drop(columns="labels", errors="ignore")
    if tidy.empty:
        return "method\n"
    if inputs.graphs and "graph" in tidy:
        tidy["release"] = tidy["graph"].map({key: x["release"] for key, x in inputs.graphs.items()})
    return tidy.map(format_cell).to_csv(sep="\t", index=False, lineterminator="\n")


def _to_markdown(table: ReportTable, inputs: ReportInputs) -> str:
    def escape(text: str) -> str:
        # An underscore inside a word is not emphasis, and is easier to read unescaped.
        return re.sub(r"([\\`*\[\]<>|&~$#]|(?<!\w)_|_(?!\w))", r"\\\1", " ".join(text.split()))

    parts = [f"# {escape(_format_title(inputs))}", escape(table.summary)]
    for block in table.blocks:
        grid = block.escape_cells(escape).to_markdown(
            index=False, tablefmt="github", stralign=None, disable_numparse=True
        )
        parts += [block.heading and f"## {escape(block.heading)}", grid, escape(block.note)]
    return "\n\n".join(filter(None, [*parts, *map(escape, table.notes)])) + "\n"


_PAGE = """\
{% block body %}
{% if table.summary %}<p>{{ table.summary }}</p>{% endif %}
{% if png %}
<figure><img alt="{{ caption }}" src="data:image/png;base64,{{ png }}">
<figcaption>{{ caption }}</figcaption></figure>
{% endif %}
{% for block in table.blocks %}
<h2>{{ block.heading }}</h2>
<div class="scroll"><table>
<thead><tr>{% for name in block.cells.columns %}
<th{% if loop.first %} class="label"{% endif %}>{{ name }}</th>{% endfor %}</tr></thead>
{% for row in block.cells.values %}
<tr><td class="label">{{ row[0] }}</td>{% for cell in row[1:] %}<td>{{ cell }}</td>{% endfor %}</tr>
{% endfor %}
</table></div>
{% if block.note %}<p>{{ block.note }}</p>{% endif %}
{% endfor %}
{% for note in table.notes %}<p>{{ note }}</p>{% endfor %}
{% endblock %}
"""


def _to_html(table: ReportTable, inputs: ReportInputs) -> str:
    """An offline page, which embeds the input `figure` if there is one."""
    figure, title = inputs.files.get("figure"), _format_title(inputs)
    png = figure and base64.b64encode(Path(figure).read_bytes()).decode()
    return render_page(_PAGE, title, table=table, png=png, caption=inputs.figure_caption)


# pandas' LaTeX escaping omits <, > and |, and all non-ASCII characters.
_LATEX_ESCAPES = {
    **{character: "\\" + character for character in "&%$#_{}"},
    **{character: f"${character}$" for character in "<>|"},
    **{character: "{" + character + "}" for character in "[]*"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "/": r"/\allowbreak{}",
    "–": "--",
    "−": "$-$",
    "±": r"$\pm$",
    "≠": r"$\neq$",
    "∞": r"$\infty$",
    "×": r"$\times$",
    "†": r"\dag{}",
    "‡": r"\ddag{}",
}
# Outside a document, this preamble opens one, so the file both compiles alone and can be \input.
_LATEX_PREAMBLE = r"""\expandafter\ifx\csname @nodocument\endcsname\relax\def\ggnclose{}\else
\documentclass{article}\usepackage[margin=15mm]{geometry}\usepackage{longtable}
\def\ggnclose{\end{document}}\csname @firstofone\endcsname{\begin{document}}\fi
% Needs the package longtable. One chunk, so that one pass aligns the columns.
\setcounter{LTchunksize}{1000}
\begingroup\footnotesize\setlength{\tabcolsep}{4pt}\setlength{\parindent}{0pt}
\setlength{\LTleft}{0pt}\setlength{\LTcapwidth}{\linewidth}
\def\toprule{\hline}\def\midrule{\hline}\def\bottomrule{\hline}"""
_MAX_UNWRAPPED_LENGTH = 40


def _escape_latex(text: str) -> str:
    # Decomposing strips accents. A symbol with an escape is exempt, or ≠ would become =.
    text = " ".join(text.split())
    text = "".join(c if c in _LATEX_ESCAPES else unicodedata.normalize("NFKD", c) for c in text)
    characters = (c for c in text if not unicodedata.combining(c))
    return "".join(_LATEX_ESCAPES.get(c, c if " " <= c <= "~" else "?") for c in characters)


def _to_latex(table: ReportTable, inputs: ReportInputs) -> str:
    def format_paragraphs(*texts: str) -> list[str]:
        return [rf"{_escape_latex(text)}\par" for text in texts if text]

    parts = [_LATEX_PREAMBLE, *format_paragraphs(table.summary)]
    label = f"tab:ggn-{inputs.name.replace('_', '-')}"
    for number, block in enumerate(table.blocks, 1):
        columns = ([heading, *map(str, cells)] for heading, cells in block.cells.items())
        is_wrapped = [max(map(len, column)) > _MAX_UNWRAPPED_LENGTH for column in columns]
        wrapped_format = rf"p{{{0.6 / max(sum(is_wrapped), 2):.2f}\linewidth}}"
        styler = block.escape_cells(_escape_latex).style.hide()
        grid = styler.to_latex(
            column_format="".join(wrapped_format if flag else "l" for flag in is_wrapped),
            environment="longtable",
            hrules=True,
            caption=_escape_latex(": ".join(filter(None, [block.heading, inputs.caption]))),
            label=label if number == 1 else f"{label}-{number}",
        )
        parts += [grid, *format_paragraphs(block.note)]
    return "\n".join([*parts, *format_paragraphs(*table.notes), r"\endgroup\ggnclose", ""])
