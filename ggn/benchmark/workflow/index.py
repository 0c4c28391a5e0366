"""The index of every table and figure: a run's index.html, and results/published/README.md."""

from pathlib import Path
from typing import NamedTuple

from ggn.benchmark.workflow.outputs import OUTPUTS, TABLES, get_parts, list_published_files
from ggn.benchmark.workflow.verdicts import describe_verdict
from ggn.core.io.files import read_json, write_text
from ggn.core.io.pages import render_page

PART_RECORD = "provenance-{}.json"
_VERDICT_RULE = (
    "A value reproduces if it is within the tolerance that the scorecard states. A claim holds, "
    "and a method is clearly ahead, only if the 95% interval of the difference excludes zero."
)
_PAGE = """\
{% block style %}img { max-width: 45em } section { margin-bottom: 1.5em }{% endblock %}
{% block body %}
<p>{{ rule }}</p>
{% if warning %}<p><b>{{ warning }}</b></p>{% endif %}
{% for category, entries in categories.items() %}
<p>{{ category }}: {% for x in entries %}<a href="#{{ x.name }}">{{ x.name }}</a> {% endfor %}</p>
{% endfor %}
{% if has_record %}<p><a href="provenance.json">Settings, packages and machine</a></p>{% endif %}
{% for category, entries in categories.items() %}
<h2>{{ category }}</h2>
{% for x in entries %}
<section id="{{ x.name }}">
<h3><a href="{{ x.files[0] }}">{{ x.name }}</a></h3>
<p>{{ x.caption }}</p>
<p><b>{{ x.verdict }}</b></p>
{% if x.files[0].suffix == ".png" %}<img src="{{ x.files[0] }}" alt="{{ x.caption }}">{% endif %}
<p>{% for file in x.files %}<a href="{{ file }}">{{ file.suffix[1:] | upper }}</a> {% endfor %}</p>
</section>
{% endfor %}
{% endfor %}
{% endblock %}
"""


class IndexEntry(NamedTuple):
    name: str
    caption: str
    verdict: str
    files: list[Path]  # relative to the index


def write_run_index(directory: Path, warning: str = "") -> None:
    """The links are relative, so the page works offline and after a move of `directory`."""
    categories = _list_entries(directory, with_html=True)
    has_record = (directory / "provenance.json").exists()
    values = {"warning": warning, "categories": categories, "has_record": has_record}
    page = render_page(_PAGE, f"ggn: the run {directory.name}", rule=_VERDICT_RULE, **values)
    write_text(directory / "index.html", page)


def write_published_index(directory: Path) -> None:
    blocks = ["# Published results", "Each record has a run's settings, packages and machine."]
    blocks += [_format_parts(directory), _VERDICT_RULE]
    for category, entries in _list_entries(directory, with_html=False).items():
        blocks.append(f"## {category}")
        for name, caption, verdict, files in entries:
            links = ", ".join(f"[{file.suffix[1:].upper()}]({file})" for file in files)
            blocks += [f"**{name}.** {caption} {links}", verdict]
            blocks += [] if name in TABLES else [f"![{name}]({files[0]})"]
    write_text(directory / "README.md", "\n\n".join(blocks) + "\n")


def _list_entries(directory: Path, with_html: bool) -> dict[str, list[IndexEntry]]:
    """The outputs that exist in `directory`, by category."""
    entries: dict[str, list[IndexEntry]] = {}
    for name, output in OUTPUTS.items():
        files = [Path(f"tables/{name}.html")] if with_html and name in TABLES else []
        files += list_published_files(name)
        if (directory / files[0]).exists():
            entry = IndexEntry(name, output.caption, describe_verdict(name, directory), files)
            entries.setdefault(output.category, []).append(entry)
    return entries


def _format_parts(directory: Path) -> str:
    rows = ["| Outputs | Record | Commit | CPU |", "|---|---|---|---|"]
    for part, names in get_parts().items():
        if (directory / (file := PART_RECORD.format(part))).exists():
            record = read_json(directory / file)
            commit = record["commit"] or ""
            label = (commit[:7] or "Not recorded") + ", with changes" * commit.endswith("-dirty")
            cells = [", ".join(names), f"[{file}]({file})", label, record["machine"]["cpu_model"]]
            rows.append(f"| {' | '.join(cells)} |")
    return "\n".join(rows)
