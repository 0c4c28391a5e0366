"""An output's verdict counts the rows that are its evidence."""

import csv

from helpers import ROOT

from ggn.benchmark.report.claims import Claim
from ggn.benchmark.workflow.outputs import OUTPUTS
from ggn.benchmark.workflow.verdicts import describe_verdict


def test_values_of_table_6_do_not_count_for_table_1(tmp_path):
    (tmp_path / "tables").mkdir()
    (tmp_path / "tables/scorecard.tsv").write_text(
        "claim\ttable\tdim\tmeasure\tverdict\n"
        "\t1\t10\tpearson_depth\treproduces\n"
        "\t6\t30\tpearson_depth\tdiffers\n"
    )
    for name in ("table1", "figure9"):
        assert (
            describe_verdict(name, tmp_path) == "gGN's values against the paper's: reproduces (1)."
        )


def test_each_published_claim_is_exactly_one_declared_claim():
    claims = {x for output in OUTPUTS.values() for x in output.evidence if isinstance(x, Claim)}
    for table in ("scorecard", "graph2gauss_claims"):
        with (ROOT / f"results/published/tables/{table}.tsv").open() as stream:
            rows = [row for row in csv.DictReader(stream, delimiter="\t") if row["claim"]]
        assert {sum(claim.matches(row) for claim in claims) for row in rows} == {1}
