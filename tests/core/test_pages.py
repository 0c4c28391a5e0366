import pytest
from browser import assert_labels_stay_visible, open_page

from ggn.core.io.pages import render_page
from ggn.core.io.writer import write_rows

SECTIONS = """{% block body %}<div class="scroll"><table>
<tr><th colspan="41"><span>{{ "A long section heading " * 9 }}</span></th></tr>
<tr><th class="label">row</th>{% for k in range(40) %}<td>0.12345</td>{% endfor %}</tr>
</table></div>{% endblock %}"""


def test_values_are_escaped(tmp_path):
    text = "</title><script>document.title = 'ran'</script> {{ 1 + 1 }} & <b>β</b>"
    html = render_page("{% block body %}<p>{{ line }}</p>{% endblock %}", text, line=text)
    (tmp_path / "page.html").write_text(html, encoding="utf-8")
    with open_page(tmp_path / "page.html") as page:
        assert [page.title(), page.inner_text("h1"), page.inner_text("p")] == [text] * 3


@pytest.mark.parametrize("width", [390, 1300])
def test_scrolled_table_keeps_header_and_row_labels(tmp_path, width):
    rows = [[f"GO:{k:07}" + "_long" * k, *[0.12345] * 40] for k in range(60)]
    write_rows(tmp_path / "t.html", ["id", *(f"x{k}" for k in range(40))], rows)
    with open_page(tmp_path / "t.html", width=width) as page:
        assert_labels_stay_visible(page)
        assert page.eval_on_selector(".scroll", "x => x.scrollLeft > 0 && x.scrollTop > 0")


def test_scrolled_table_keeps_section_headings(tmp_path):
    (tmp_path / "t.html").write_text(render_page(SECTIONS, "title"), encoding="utf-8")
    with open_page(tmp_path / "t.html", width=390) as page:
        assert_labels_stay_visible(page)
        assert page.eval_on_selector(".scroll", "x => x.scrollLeft > 0")
