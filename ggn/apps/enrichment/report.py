"""The HTML report: the dot plot, and a table that expands from groups to terms to genes."""

import math
from decimal import Decimal

from ggn.apps.enrichment.result import EnrichmentResult
from ggn.core.errors import format_truncated_list
from ggn.core.io.pages import render_page

_TEMPLATE = r"""{% block style %}
svg { display: block; zoom: 1.25 } figure .scroll { max-height: none }
@media (max-width: 600px) { svg { zoom: .75 } } #count { white-space: nowrap }
button { all: unset; cursor: pointer; outline: revert } summary { cursor: pointer }
input { font: inherit; padding: .3em; width: 22em; max-width: 90% }
#groups { width: 100%; max-width: 75em } #groups .number { text-align: right }
#groups td:nth-child(n+4) { white-space: nowrap } .hit { background: yellow }
[aria-expanded]::before { content: "▸ " } [aria-expanded=true]::before { content: "▾ " }
[aria-sort=ascending]::after { content: " ↑" } [aria-sort=descending]::after { content: " ↓" }
#groups .term td { background: #f6f6f6; font-size: 14px } #groups .term .label { padding-left: 2em }
.genes { margin: .3em 0 } #metadata td, #metadata th { overflow-wrap: anywhere; min-width: 7em }
{% endblock %}
{% block body %}
<p>{{ result.methods }}</p>
<figure><div class="scroll">{{ figure | safe }}</div>
<figcaption>The first significant groups of each list, by their representatives. A list has a dot
wherever that term is significant in it.</figcaption></figure>
<h2>Groups</h2>
<p><input type="search" id="search" aria-label="Search" placeholder="Search terms, genes and lists"
autocomplete="off"> <span id="count" role="status"></span></p>
<div class="scroll"><table id="groups">
<thead><tr><th class="label"><button>Term</button></th>
{% for title in ["List", "Group", "Id", "Namespace", "Terms", "Genes", result.statistic] %}
<th class="{{ 'number' if loop.index == 2 or loop.index > 4 }}"><button>{{ title }}</button></th>
{% endfor %}</tr></thead>
{% macro numbers(term) %}<td class="number">{{ term.genes | length or "" }}</td>
<td class="number" data-key="{{ -term.neg_log10_p }}">{{ format_p(term.neg_log10_p) }}</td>
{% endmacro %}
{% for terms in result.list_groups() %}{% set first = terms[0] %}
<tbody><tr class="group"><td class="label"><button>{{ first.label }}</button></td>
<td class="list">{{ first.list_name }}</td> <td class="number">{{ first.group }}</td>
<td>{{ first.id }}</td> <td>{{ first.namespace | replace("_", " ") }}</td>
<td class="number">{{ terms | length }}</td> {{ numbers(first) }}</tr>
{% for term in terms %}<tr class="term" hidden><td class="label">
{% if term.genes %}<details><summary class="name">{{ term.label }}</summary>
<p class="genes">{{ term.genes | join(", ") }}</p></details><mark></mark>
{% else %}<div class="name">{{ term.label }}</div>{% endif %}</td>
<td colspan="2"></td> <td colspan="3" class="name">{{ term.id }}</td> {{ numbers(term) }}</tr>
{% endfor %}</tbody>
{% endfor %}</table></div>
<h2>Releases, settings and lists</h2>
<table id="metadata">{% for item, value in result.get_metadata().items() %}
<tr><th>{{ item }}</th><td>{{ value }}</td></tr>
{% endfor %}</table>
<script>
const table = document.getElementById("groups"), groups = [...table.tBodies];
const search = document.getElementById("search"), titles = [...table.tHead.rows[0].cells];
const select = selector => [...table.querySelectorAll(selector)];
const escapeText = text => text.replace(/[^\w\s]/g, "\\$&");
const buildItemPattern = items => `(?<=^|[,:] )(${items.map(escapeText).join("|")})(?=$|[,:] )`;

function expandGroup(group, isExpanded) {
  group.querySelector("button").setAttribute("aria-expanded", isExpanded);
  const isFiltered = group.querySelector(".term .hit");
  for (const term of group.querySelectorAll(".term"))
    term.hidden = !isExpanded || (isFiltered && !term.querySelector(".hit"));
}
// The first rule with a hit applies: a whole gene or list, the start of a word, or several genes.
function markHits(query) {
  const rules = [[".genes, .list", buildItemPattern([query])],
    [".name", `(?<![a-z])${escapeText(query)}`],
    [".genes", buildItemPattern(query.split(/[\s,;]+/))]];
  for (const [selector, source] of rules) {
    const pattern = new RegExp(source, "gi");
    for (const element of select(selector).filter(x => x.textContent.match(pattern))) {
      const mark = element.matches(".genes") ? element.parentNode.nextSibling : null;
      if (mark) mark.textContent = element.textContent.match(pattern).join(", ");
      (mark ?? element).classList.add("hit");
    }
    if (table.querySelector(".hit")) return;
  }
}
function applySearch() {
  const query = search.value.trim();
  for (const element of select("mark.hit")) element.textContent = "";
  for (const element of select(".hit")) element.classList.remove("hit");
  if (query) markHits(query);
  for (const group of groups) {
    group.hidden = query && !group.querySelector(".hit");
    expandGroup(group, Boolean(group.querySelector(".term .hit")));
  }
  const count = groups.filter(group => !group.hidden).length;
  document.getElementById("count").textContent = `${count} of ${groups.length} groups`;
  history.replaceState(search.value, "");
}
search.value = history.state ?? "";
search.oninput = applySearch;
applySearch();
for (const button of select(".group button"))
  button.onclick = () => expandGroup(button.closest("tbody"), button.ariaExpanded === "false");
titles.forEach((title, k) => title.onclick = () => {
  const sign = title.getAttribute("aria-sort") === "ascending" ? -1 : 1;
  titles.forEach(other => other.removeAttribute("aria-sort"));
  title.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
  const getKey = ({ rows: [{ cells }] }) => cells[k].dataset.key ?? cells[k].textContent;
  const parse = text => Number(text.replace("inf", "Infinity")) || 0;
  const compare = (a, b) => title.matches(".number") ? parse(a) - parse(b) : a.localeCompare(b);
  table.append(...[...groups].sort((a, b) => sign * compare(getKey(a), getKey(b))));
});
</script>
{% endblock %}
"""


def render_report(result: EnrichmentResult, figure: str) -> str:
    """`figure` is an SVG element."""
    lists = format_truncated_list(filter(None, result.lists), 4)
    title = f"Enriched terms: {lists}" if lists else "Enriched terms"
    return render_page(_TEMPLATE, title, figure=figure, result=result, format_p=_format_p_value)


def _format_p_value(neg_log10_p: float) -> str:
    """With Decimal, as the value can underflow a float."""
    p_value = Decimal(10) ** Decimal(-float(neg_log10_p))
    return "" if math.isnan(neg_log10_p) else format(p_value, ".2g" if neg_log10_p < 3 else ".1e")
