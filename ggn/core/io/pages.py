"""The base template of every page: one offline file, whose security policy blocks all requests.

A table inside `<div class="scroll">` keeps its `<thead>`, its cells of class `label` and the
`<span>` of each section heading visible while it is scrolled.
"""

from collections.abc import Iterator

# Templates are strings and not files, so that an edit makes the workflow write its pages again.
_PAGE = """\
<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; form-action 'none'; \
base-uri 'none'; img-src 'self' data: file:; style-src 'unsafe-inline'; script-src 'unsafe-inline'">
<link rel="icon" href="data:,">
<title>{{ title }}</title>
<style>
body { font: 15px/1.4 sans-serif; margin: 2em; color: #222 }
p, figcaption { max-width: 55em }
figure { margin: 1em 0 }
img { width: 100%; max-width: 65em }
table { border-collapse: collapse }
td, th { padding: .25em .8em; text-align: left; vertical-align: top; border-bottom: 1px solid #ccc }
h1, h2, p { overflow-wrap: anywhere }
.scroll { overflow: auto; max-height: 90vh }
.scroll table { border-collapse: separate; border-spacing: 0 }
.scroll thead { position: sticky; top: 0; z-index: 2; background: white }
.scroll .label { position: sticky; left: 0; z-index: 1; background: white }
.scroll .label { min-width: min(9em, 30vw); max-width: 35vw; overflow-wrap: anywhere }
.scroll [colspan] > span { position: sticky; left: .8em; display: inline-block; max-width: 75vw }
@media (max-width: 600px) { body { margin: .8em } }
@media print { .scroll { overflow: visible; max-height: none } }
{% block style %}{% endblock %}
</style>
<h1>{{ title }}</h1>
{% block body %}{% endblock %}
</html>
"""


def render_page(template: str, title: str, **values: object) -> str:
    return "".join(generate_page(template, title, **values))


def generate_page(template: str, title: str, **values: object) -> Iterator[str]:
    """`template` fills the blocks `body` and `style`. All `values` are HTML-escaped."""
    from jinja2 import DictLoader, Environment, StrictUndefined

    pages = Environment(
        loader=DictLoader({"page": _PAGE}),
        autoescape=True,
        trim_blocks=True,
        keep_trailing_newline=True,
        undefined=StrictUndefined,
    )
    return pages.from_string('{% extends "page" %}' + template).generate(title=title, **values)
