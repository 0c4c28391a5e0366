"""Formatting the results of `match` as table cells, or as a page of features by diseases."""

from typing import Any, NamedTuple

from ggn.apps.diagnosis.findings import (
    CONTRADICTED,
    MATCHED,
    STATES,
    UNMATCHED,
    FeatureFindings,
    Finding,
)
from ggn.core.io.pages import render_page
from ggn.ontology.resolver import TermResolver

_TEMPLATE = """
{% block style %}
td, th { padding: .3em .5em; border-left: 1px solid #ccc; font-size: 13px }
td, thead th { min-width: 7em; max-width: 11em; overflow-wrap: break-word }
small { display: block; color: #444; font-weight: normal; font-size: 11px }
.key { list-style: none; padding: 0 } .key li { margin: .3em 0 } .key b { padding: 0 .4em }
{% for style in styles.values() %}.{{ style.name }} { background: {{ style.color }} }{% endfor %}
@media print { * { print-color-adjust: exact } }
{% endblock %}
{% block body %}
<p>For research, not for diagnosis. Scores order one patient's candidates; they are not
probabilities, and absent features do not change them.</p>
<p class="sources">{{ sources }}</p>
<ul class="key">
{% for style in styles.values() %}
<li><b class="{{ style.name }}">{{ style.symbol }}</b> {{ style.description }}</li>
{% endfor %}
<li>An empty cell: the {{ noun }} is not annotated with the feature.</li>
<li>Beside a mark: the frequency in each source, such as 3/4 patients, or HPO's class: always, very
frequent (80–99%), frequent (30–79%), occasional (5–29%), very rare (1–4%) or never.</li>
<li>Below a mark: the {{ noun }}'s own term, if it is narrower, broader or related (a sibling).</li>
<li>Below a name: its ids, score and genes. A shortlisted gene with a note in parentheses is not
known to be causal; a disease with only such genes is ranked after the others.</li>
</ul>
{% for result in results %}
<h2>{{ result.query }}</h2>
<div class="scroll"><table>
<thead><tr><th class="label"></th>
{% for row in result.rows %}
<th scope="col">{{ row.rank }}. {{ row.name or row[noun] }}
<small>{{ row[noun] }} {{ row.same_as }}</small>
<small>Score {{ "%.2f" | format(row.score) }}</small>
<small>{{ row.shortlisted or row.genes }}</small></th>
{% endfor %}
</tr></thead>
{% for kind, heading in headings.items() %}
{% for feature in result.features if feature.kind == kind and not is_uninformative(feature) %}
{% if loop.first %}
<tr><th colspan="{{ 1 + result.rows | length }}"><span>{{ heading }}</span></th></tr>
{% endif %}
<tr><td class="label">{{ get_name(feature.term) }}<small>{{ ids[feature.term] }}</small></td>
{% for finding in feature.findings %}{% set style = get_style(kind, finding) %}
<td class="{{ style.name if style }}">{{ style.symbol if style }} {{ finding.frequency }}
<small>{{ finding.relation ~ ": " ~ get_name(finding.term) if finding.relation }}</small></td>
{% endfor %}
</tr>
{% endfor %}
{% endfor %}
</table></div>
{% for feature in result.features if is_uninformative(feature) %}
{{ "<p>Also absent, and listed for none of these: " | safe if loop.first -}}
{{ get_name(feature.term) }}{{ ".</p>" | safe if loop.last else ";" }}
{% endfor %}
{% endfor %}
{% endblock %}
"""
_HEADINGS = {"present": "Present", "absent": "Absent", "unasked": "Most useful to check next"}


class _CellStyle(NamedTuple):
    name: str  # the CSS class
    symbol: str
    color: str
    description: str


_STYLES = {
    style.name: style
    for style in (
        _CellStyle("exact", "●", "#b9dcf5", "Present, and annotated with it or a narrower term"),
        _CellStyle("near", "○", "#e4f1fb", "Present, and annotated with a broader or related term"),
        _CellStyle("conflict", "✕", "#fbc98e", "Contradicted: one has it, and the other lacks it"),
        _CellStyle("absent", "✓", "#eeeeee", "Absent, and annotated as absent"),
        _CellStyle("expected", "◆", "#e6e0f3", "Not checked yet, and annotated as present"),
        _CellStyle("unexpected", "◇", "#eeeeee", "Not checked yet, and annotated as absent"),
    )
}


class QueryResult(NamedTuple):
    query: str
    rows: list[dict[str, Any]]  # of the table, by column name
    features: list[FeatureFindings]


def format_findings(
    features: list[FeatureFindings], index: int, resolver: TermResolver
) -> dict[str, str]:
    """Return, by column, the cells of the disease at position `index` of the ranking."""
    cells: dict[str, list[str]] = {column: [] for column in (*STATES, "ask")}
    for kind, term, findings in features:
        finding = findings[index]
        text = "NOT " * (kind == "absent") + resolver.format_term(term)
        if finding.term is not None and finding.relation:
            text += f" ~ {finding.relation} {resolver.format_term(finding.term)}"
        text += f" [{finding.frequency}]" * bool(finding.frequency)
        if kind != "unasked" or finding.state != UNMATCHED:
            cells["ask" if kind == "unasked" else finding.state].append(text)
    return {column: "; ".join(texts) for column, texts in cells.items()}


def render_report(
    results: list[QueryResult], noun: str, resolver: TermResolver, sources: str
) -> str:
    """`sources` names the input files and their releases."""

    def get_name(term: int) -> str:
        return resolver.get_term_name(resolver.ids[term]) or resolver.ids[term]

    functions = {
        "get_name": get_name,
        "get_style": _get_style,
        "is_uninformative": _is_uninformative,
    }
    values = {"headings": _HEADINGS, "styles": _STYLES, "ids": resolver.ids, "sources": sources}
    return render_page(
        _TEMPLATE, f"Features by {noun}", results=results, noun=noun, **functions, **values
    )


def _is_uninformative(feature: FeatureFindings) -> bool:
    """A patient may lack many features that no ranked disease has. These get no row."""
    return feature.kind == "absent" and set(feature.findings) == {Finding(UNMATCHED)}


def _get_style(kind: str, finding: Finding) -> _CellStyle | None:
    if finding.state == CONTRADICTED:
        return _STYLES["unexpected" if kind == "unasked" else "conflict"]
    present = "near" if finding.relation in ("broader", "related") else "exact"
    name = {"present": present, "absent": "absent", "unasked": "expected"}[kind]
    return _STYLES[name] if finding.state == MATCHED else None
