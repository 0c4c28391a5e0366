"""`suggest` on the bundled GO of 2020-10-09, compared with that of 2026-01-23."""

import pandas as pd
import pytest

import ggn
from ggn.apps.curation.newer_release import compare_with_newer_release


@pytest.fixture(scope="module")
def graph():
    return ggn.read_graph("go:cc")


def test_outdated_proposals_are_flagged(graph, caplog):
    expected = {
        ("GO:0000123", "GO:0000785"): "has this edge",
        ("histone acetyltransferase complex", "chromosome"): "implies this edge",
        ("GO:0000123", "GO:0000229"): "GO:0000229 is obsolete",
        ("GO:0000125", "GO:0005739"): "GO:0000125 is merged into GO:0000124",
        ("bI4 intron splicing complex", "GO:1902555"): "has this term as GO:0106391; has this edge",
        ("an unknown complex", "GO:0032991"): "",
        ("GO:0000123", "GO:0005739"): "",
    }
    assert compare_with_newer_release(graph, expected) == list(expected.values())
    assert "GO 2026-01-23 makes 5 of 7 rows outdated" in caplog.text


def test_rows_name_the_release_and_have_the_flag(graph, caplog):
    rows = ggn.suggest(graph, doubtful=True, top=400)
    assert "using GO 2020-10-09" in caplog.text
    newer = ggn.read_graph("go:cc@2026-01-23")
    live = rows[rows["query"].isin(newer.ids) & rows["parent"].isin(newer.ids)]
    expected = [x.parent not in newer.ancestors(x.query) for x in live.itertuples()]
    assert any(expected)
    assert (live["newer_release"] == "no longer has this edge").tolist() == expected

    assert "newer_release" not in ggn.suggest(newer, doubtful=True)
    assert "using GO 2026-01-23" in caplog.text


def test_an_export_is_checked_against_all_of_go(graph, caplog):
    row = {"query": "GO:0000123", "parent": "GO:0000785", "relation": "part_of", "accept": "yes"}
    template = ggn.suggest(graph, reviewed=pd.DataFrame([row]))
    assert template["part_of"].tolist() == ["SC BFO:0000050 some %", "GO:0000785"]
    assert "GO:0000123 -> GO:0000785 (has this edge)" in caplog.text
    with pytest.raises(ggn.GgnError, match=r"belongs to 'glycolytic process' \(GO:0006096\)"):
        ggn.suggest(graph, reviewed=[row | {"query": "Glycolytic process"}], first_id="GO:9000000")
