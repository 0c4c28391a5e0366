"""The workbook, the report and the two figures."""

import gzip
import shutil
import subprocess
from functools import partial
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from browser import assert_labels_stay_visible, open_page
from matplotlib import font_manager
from matplotlib.backends.backend_agg import FigureCanvasAgg
from openpyxl import load_workbook
from scipy.spatial.distance import pdist, squareform

import ggn
from ggn.apps.enrichment.dot_plot import draw_dot_plot
from ggn.apps.enrichment.map_plot import draw_group_map
from ggn.apps.enrichment.result import EnrichedTerm, EnrichmentResult

MARKUP = "<b>$x$ & y</b>"
NAMES = {"a": MARKUP, "a1": "first kind", "b": "second process", "c": "all the rest"}
GENES = ["MARCH1", "SEPT2", "=A1", "7157", *(f"G{k}" for k in range(4, 300))]
TERMS = {
    x: "X:" + ("a1" if k < 6 else "a" if k < 8 else "b" if k < 30 else "c")
    for k, x in enumerate(GENES)
}
LISTS = {"up": [*GENES[:8], *GENES[10:18], "NOPE"], "down": GENES[8:29]}
LONG_NAME = "regulation of $x$ metabolic process " * 3
# Even terms are siblings, and so are odd terms.
GRAPH = ggn.read_graph(
    [*((f"n{k}", f"parent{k % 2}") for k in range(24)), ("parent0", "root"), ("parent1", "root")]
)


@pytest.fixture
def enrich(tmp_path):
    stanzas = (
        f"[Term]\nid: X:{x}\nname: {name}\nis_a: X:{x[:-1] or 'root'}\n\n"
        for x, name in NAMES.items()
    )
    text = "data-version: releases/2020-01-02\n\n[Term]\nid: X:root\n\n" + "".join(stanzas)
    (tmp_path / "x.obo").write_text(text)
    return lambda lists=LISTS, **x: ggn.enrich(TERMS, lists, ontology=tmp_path / "x.obo", **x)


def test_workbook(enrich, tmp_path):
    table = enrich(output=tmp_path / "a.xlsx")
    groups, terms, methods = pd.read_excel(tmp_path / "a.xlsx", None, engine="openpyxl").values()
    columns = table.columns.drop("namespace")
    pd.testing.assert_frame_equal(terms[columns], table[columns], atol=0)
    assert groups[["list", "group", "terms"]].to_numpy().tolist() == [
        ["up", 1, 2],
        ["up", 2, 1],
        ["down", 1, 1],
    ]
    assert set(groups["genes"][0].split(",")) == set(GENES[:8])
    metadata = dict(methods.to_numpy())
    assert "(release 2020-01-02)" in metadata["methods"] and "300 annotated" in metadata["methods"]
    assert metadata["list up, not found in the annotations"] == "NOPE"


@pytest.mark.parametrize("gene", GENES[:4])
def test_a_gene_stays_text(enrich, tmp_path, gene):
    table = enrich([gene], fdr=1, output=tmp_path / "a.xlsx")
    table.loc[0, "genes"] += ",other"
    ggn.summarise(table, ontology=tmp_path / "x.obo", id_column=2, output=tmp_path / "b.xlsx")
    for name in ("a.xlsx", "b.xlsx"):
        cell = load_workbook(tmp_path / name)["terms"]["J3"]
        assert (cell.value, cell.data_type) == (gene, "s")


def test_report_is_compressed_by_suffix(enrich, tmp_path):
    enrich(output=tmp_path / "a.html.gz")
    assert b"second process" in gzip.decompress((tmp_path / "a.html.gz").read_bytes())


def get_visible_texts(page, selector):
    return page.locator(f"{selector}:visible").all_inner_texts()


@pytest.mark.parametrize("width", [1300, 390])
def test_report(enrich, tmp_path, width):
    enrich(output=tmp_path / "a.html")
    with open_page(tmp_path / "a.html", width=width) as page:
        get_texts = partial(get_visible_texts, page)
        assert MARKUP in page.locator("svg text").all_text_contents()
        assert get_texts(".group button") == [MARKUP, "second process", "second process"]
        assert not get_texts(".term")
        page.click(".group button")
        assert get_texts("summary") == [MARKUP, "first kind"] and not get_texts(".genes")
        page.click("summary >> text=first kind")
        assert get_texts(".genes") == [", ".join(sorted(GENES[:6]))]
        for lists in (["down", "up", "up"], ["up", "up", "down"]):
            page.click("th >> text=FDR")
            assert get_texts(".list") == lists
        assert_labels_stay_visible(page)

        for query, hits, group_count in [
            ("G1", [], 0),  # G10 is another gene
            ("g7", ["G7"], 1),
            ("G28, march1", ["MARCH1", "MARCH1", "G28"], 2),
            ("down", ["down"], 1),
            ("dow", [], 0),
            ("first k", ["first kind"], 1),
            ("X:a1", ["X:a1"], 1),
            ("$x$ &", [MARKUP], 1),
        ]:
            page.fill("#search", query)
            assert get_texts(".hit") == hits and get_texts("#count") == [
                f"{group_count} of 3 groups"
            ]
        page.fill("#search", "g7")
        for expected in ([], [MARKUP]):
            page.click(".group:visible button")
            assert get_texts("summary") == expected
        page.goto("about:blank")
        page.go_back()
        assert page.input_value("#search") == "g7" and get_texts(".hit") == ["G7"]
        assert get_texts("summary") == [MARKUP]


def test_figure_text_is_editable(enrich, tmp_path):
    enrich(plot=tmp_path / "a.svg", map=tmp_path / "a.PDF", top=1)
    for text in ("&lt;b&gt;$x$ &amp; y&lt;/b&gt;", "second process", "up", "Genes", "−log10 FDR"):
        assert f">{text}<" in (tmp_path / "a.svg").read_text()
    if not shutil.which("pdftotext"):
        pytest.skip("needs pdftotext")
    assert f"{MARKUP} (2)" in subprocess.check_output(
        ["pdftotext", tmp_path / "a.PDF", "-"], text=True
    )


@pytest.mark.filterwarnings("error")
def test_other_scripts_get_a_font_or_one_message(enrich, tmp_path, caplog, monkeypatch):
    # matplotlib's own STIX has this letter, and its default font does not.
    monkeypatch.setattr(
        font_manager, "findSystemFonts", lambda: [font_manager.findfont("STIXGeneral")]
    )
    enrich({"ᶁ": GENES[:8]}, plot=tmp_path / "a.pdf")
    assert b"STIX" in (tmp_path / "a.pdf").read_bytes() and not caplog.text
    enrich({"上调": GENES[:8]}, plot=tmp_path / "a.png")
    assert len(caplog.records) == 1 and "no installed font has 上, 调" in caplog.text


def assert_complete_and_disjoint(figure, texts, label, count):
    FigureCanvasAgg(figure).draw()
    assert sum(" ".join(x.get_text().split()).startswith(label.strip()) for x in texts) == count
    boxes = [text.get_window_extent() for text in texts]
    assert not any(a.overlaps(b) for a, b in combinations(boxes, 2))


def build_result(terms):
    """Each term is (list, id, name, −log10 FDR, number of genes), and is a group of its own."""
    result = EnrichmentResult(GRAPH, [], list(dict.fromkeys(term[0] for term in terms)))
    for group, (list_name, term_id, name, value, size) in enumerate(terms, 1):
        node = GRAPH.ids.tolist().index(term_id)
        result.terms.append(
            EnrichedTerm(list_name, term_id, name, "", node, group, True, value, ["G"] * size)
        )
    return result


def test_dot_positions_sizes_and_colours():
    dots = [("a", "n0", 9, 40), ("a", "n1", 2, 10), ("b", "n1", np.inf, 20), ("b", "n2", 2, 5)]
    result = build_result([(name, term, LONG_NAME, *values) for name, term, *values in dots])
    axes = draw_dot_plot(result, 10).axes[0]
    dots, y = axes.collections[0], axes.get_yticks()
    assert dots.get_offsets().tolist() == [[0, y[0]], [0, y[1]], [1, y[1]], [1, y[2]]]
    assert dots.get_sizes() / dots.get_sizes()[-1] == pytest.approx([8, 2, 4, 1])
    colours = dots.get_facecolors().tolist()
    assert colours[0] == colours[2] != colours[1] == colours[3]
    assert axes.get_legend().legend_handles[-1].get_sizes()[0] == dots.get_sizes()[2]
    assert_complete_and_disjoint(axes.figure, axes.get_yticklabels(), LONG_NAME, 3)


@pytest.mark.parametrize("max_value", [1.4, 3, 4.2, 9, 14, 37.5, 130, 2400])
def test_colour_bar_ticks_span_the_values_without_overlap(max_value):
    figure = draw_dot_plot(build_result([("a", "n0", "name", max_value, 5)]), 10)
    labels = figure.axes[1].get_yticklabels()
    assert_complete_and_disjoint(figure, labels, "0", 1)
    ticks = [float(label.get_text()) for label in labels]
    assert ticks == figure.axes[1].get_yticks().tolist()
    assert len(ticks) >= 3 and max_value <= ticks[-1] < max_value + 1


def test_similar_groups_lie_close_and_circles_do_not_overlap():
    result = build_result([("a", f"n{k}", "name", 30 - k, 1) for k in range(24)])
    result.terms += [x._replace(is_representative=False) for x in result.terms[::3] * 40]
    circles = draw_group_map(result).axes[0].patches[1:]
    distances = squareform(pdist([circle.center for circle in circles]))
    assert len(circles) == 24
    assert pdist([x.center for x in circles[::2]]).mean() < distances[::2, 1::2].mean() * 0.8
    for (i, a), (j, b) in combinations(enumerate(circles), 2):
        assert distances[i, j] > a.radius + b.radius


def test_map_labels_are_complete():
    terms = [("a", f"n{k}", LONG_NAME, 30 - k, 1) for k in range(24)]
    figure = draw_group_map(build_result([*terms, ("b", "n0", "short", 3, 1)]))
    assert_complete_and_disjoint(figure, figure.axes[0].texts, LONG_NAME, 24)
