"""The results that the manual quotes are the published ones."""

import re
from itertools import product

import pandas as pd
from helpers import ROOT
from manual import read_page

README, MRR = read_page("README.md"), "mean_reciprocal_rank"
PREDICTION = "docs/explanation/prediction.md"


def read_published_table(name):
    return pd.read_csv(ROOT / f"results/published/tables/{name}.tsv", sep="\t")


def format_value(row):
    return f"{row.mean:.3f} [{row.low:.3f}, {row.high:.3f}]"


def format_difference(row):
    return f"{row.difference:+.3f} [{row.difference_low:+.3f}, {row.difference_high:+.3f}]"


def collect_cells(*tables):
    """Every value with its interval and its lead, as the manual writes them."""
    rows = (row for name in tables for row in read_published_table(name).itertuples())
    return {(format_value(row), format_difference(row)) for row in rows}


def test_the_headline_results():
    def get_comparison(table, query):
        (match,) = read_published_table(table).query(query).itertuples()
        return (
            match.mean,
            match.mean - match.difference,
            match.difference_low,
            match.difference_high,
        )

    leaves = "method == 'suggest' and measure == 'hits_at_1_leaves' and against == 'tacoprompt'"
    top = read_published_table("patients").query("graph == 'phenobrain' and measure == 'hits_at_3'")
    ours, theirs = (top.set_index("method").loc[x] for x in ("coverage", "PhenoBrain (published)"))
    expected = [
        get_comparison("taxonomies", f"graph == 'mesh' and {leaves}"),
        get_comparison("taxonomies", f"graph == 'semeval_food' and {leaves}"),
        (ours["mean"], theirs["mean"], ours["low"] - theirs["mean"], ours["high"] - theirs["mean"]),
        get_comparison(
            "patients", f"graph == 'new' and method == 'coverage' and measure == '{MRR}'"
        ),
        get_comparison(
            "gene_sets",
            "graph == 'default' and method == 'enrich' and measure == 'true_among_five'",
        ),
        get_comparison("genes", "graph == 'PPI_HS3' and method == 'blend' and measure == 'auc'"),
        get_comparison("genes", "graph == 'PPI_SC3' and method == 'blend' and measure == 'auc'"),
    ]
    quoted_rows = parse_table("| Benchmark |", "README.md")
    for (mean, other, low, high), quoted in zip(expected, quoted_rows, strict=True):
        side = "not clearly " * bool(low <= 0 <= high) + ("ahead" if mean > other else "behind")
        assert [quoted[1], quoted[2][:5], quoted[3]] == [f"{mean:.3f}", f"{other:.3f}", side]


def test_genes_patients_and_summaries():
    page = read_page("docs/explanation/similarity.md")
    published_cells = {
        cell for pair in collect_cells("genes", "patients", "summaries") for cell in pair
    }
    published_cells |= {cell for pair in collect_cells("gene_sets") for cell in pair}
    quoted = re.findall(r"[-+]?0\.\d+ \[.*?\]", page)
    notes = read_page("results/published/tables/patients.md").replace("\\", "")
    assert len(quoted) > 25 and all(cell in published_cells or cell in notes for cell in quoted)
    genes = read_published_table("genes").dropna(subset="low").sort_values(["graph", "measure"])
    blend, gaussians = (genes[genes["method"] == x].itertuples() for x in ("blend", "ggn"))
    for row, other in zip(blend, gaussians, strict=True):
        assert (
            f"| {format_value(row)} | {format_difference(row)} | {format_difference(other)} |"
            in page
        )


def test_patients():
    page, rows = "docs/explanation/similarity.md", read_published_table("patients")
    ours = rows.query("method == 'coverage' and measure == 'mean_reciprocal_rank'")
    sets = ["new", "all_diseases", "noisy", "vaguer", "shortlist", "cited"]
    expected = [
        [format_value(x), format_difference(x)]
        for x in ours.set_index("graph").loc[sets].itertuples()
    ]
    assert [row[1:3] for row in parse_table("| Mean reciprocal rank |", page)] == expected
    hits = rows.query("graph == 'phenobrain' and measure != 'mean_reciprocal_rank'")
    methods = "coverage", "resnik", "PhenoBrain", "The best"
    for method, quoted in zip(methods, parse_table("| | Top 1 |", page), strict=True):
        method_rows = hits[hits["method"].str.fullmatch(f"{method}( .*)?")].itertuples()
        assert quoted[1:] == [format_value(x).removesuffix(" [nan, nan]") for x in method_rows]


def test_the_verdicts():
    values = read_published_table("recipes").dropna(subset="verdict")
    values["same"] = values["verdict"] == "reproduces"
    page = read_page("docs/explanation/reproduction.md")
    for graph, rows in values.groupby("graph"):
        assert f"| {graph.upper()} | {len(rows)} | {rows['same'].sum()} |" in page
    assert set(values["recipe"]) == {"paper"}
    assert f"{len(values)} values, [{values['same'].sum()} reproduce]" in README


def test_the_baselines_of_table_8():
    rows = read_published_table("table8").query("recipe.isna()").dropna(subset="verdict")
    count = rows["verdict"].value_counts()
    better = len(rows.query("verdict == 'differs' and mean < paper"))
    page = read_page("docs/explanation/reproduction.md")
    assert (
        f"{count['reproduces']} of their {len(rows)} values reproduce, {count['differs']} differ, "
        f"and {count['at chance']} are at chance" in page
    )
    assert f"the better value in {better} of the {count['differs']}" in page


def group_by_task(table, measure=MRR):
    """The methods of each task and graph, the best first."""
    rows = read_published_table(table).query("measure == @measure")
    return {
        key: group.set_index("method").sort_values("mean", ascending=False)
        for key, group in rows.groupby(["task", "graph"], sort=False)
    }


def parse_table(header, page):
    lines = read_page(page).split(header)[1].split("\n\n")[0].splitlines()[2:]
    return [[cell.strip() for cell in line.split("|")[1:-1]] for line in lines]


def test_prediction():
    tables = group_by_task("prediction")
    for rows, quoted in zip(
        tables.values(), parse_table("| MRR | `suggest`", PREDICTION), strict=True
    ):
        means = rows["mean"]
        assert rows.loc["suggest", "difference_low"] > 0
        expected = means["suggest"], means[rows["kind"] != "Ours"].max(), means.get("rank4")
        quoted_rows = [cell.partition(",")[0] for cell in quoted[1:]]
        assert quoted_rows == ["" if pd.isna(mean) else f"{mean:.2f}" for mean in expected]
    assert f"in all {len(tables)}" in read_page(PREDICTION)


def test_taxonomies():
    rows = read_published_table("taxonomies").drop_duplicates(["graph", "method", "measure"])
    means = rows.set_index(["method", "graph", "measure"])["mean"]
    methods = "qen temp tacoprompt suggest+no-definitions suggest suggest+encoder text-gaussians"
    sets = list(product(("mesh", "semeval_food"), ("hits_at_1_leaves", "hits_at_1_terms")))
    expected = [[f"{means[method, *key]:.3f}" for key in sets] for method in methods.split()]
    assert [row[1:] for row in parse_table("| | MeSH", PREDICTION)] == expected


def test_calibration():
    errors = group_by_task("prediction", "calibration_error").values()
    quoted = [x for row in parse_table("| Calibration error |", PREDICTION) for x in row[1:] if x]
    assert quoted == [f"{error.loc['suggest', 'mean']:.3f}" for error in errors]


def test_signals():
    rows = read_published_table("signals").query("method == 'suggest+no-gaussians'")
    losses = sorted(-rows["difference"])
    assert f"falls by {losses[0]:.2f} to {losses[-1]:.2f}" in read_page(PREDICTION)


def test_heads():
    rows = read_published_table("heads").query("measure == @MRR")
    for head, quoted in zip(("points", "boxes"), parse_table("| Of 13", PREDICTION), strict=True):
        method_rows = rows[rows["method"] == f"text-{head}"]
        ahead, behind = (
            (method_rows["difference_high"] < 0).sum(),
            (method_rows["difference_low"] > 0).sum(),
        )
        assert quoted[1:] == [str(x) for x in (ahead, len(method_rows) - ahead - behind, behind)]
