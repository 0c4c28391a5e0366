import json
import math
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from helpers import make_random_dag
from scipy import stats

import ggn
from ggn.baselines.registry import METHODS
from ggn.benchmark.report.figures.violins import draw_figure7
from ggn.benchmark.report.inputs import ReportInputs
from ggn.benchmark.report.leaderboard import Leaderboard, render_leaderboards
from ggn.benchmark.report.paper import PaperValue
from ggn.benchmark.report.paper_claims import evaluate_claims
from ggn.benchmark.report.significance import estimate_gain
from ggn.benchmark.report.table import ReportTable, TableBlock, write_table
from ggn.benchmark.report.tables.measures import build_held_out, build_table5, build_table6
from ggn.benchmark.report.tables.prediction import build_prediction
from ggn.benchmark.report.tables.scorecard import build_recipes, build_scorecard
from ggn.benchmark.report.tidy import FEATURES, compare_with_paper
from ggn.benchmark.tasks.prediction import prepare
from ggn.benchmark.tasks.prediction.score import score_model
from ggn.benchmark.tasks.steps import PrepareContext, ScoreContext
from ggn.benchmark.workflow import fits
from ggn.embeddings.metrics.intervals import Estimate
from ggn.ontology.readers.matrix import write_matrix


def create_inputs(directory, records, release="r", **settings):
    (directory / "cc.json").write_text(json.dumps({"release": release, "nodes": 500}))
    paths = [directory / f"{index}.json" for index in range(len(records))]
    for path, record in zip(paths, records, strict=True):
        path.write_text(json.dumps(record))
    methods = {name: vars(method) for name, method in METHODS.items()}
    files = {"graphs": [directory / "cc.json"], "records": paths}
    return ReportInputs(files, "t", fits=records, methods=methods, **settings)


def create_record(method, dim=10, ablation="none", recipe="fast", noise=0.001, **measures):
    """`noise` is the standard error over nodes."""
    fit = {"graph": "cc", "method": method, "dim": dim, "ablation": ablation}
    fit["recipe"] = recipe if dim else ""
    rng = np.random.default_rng(list(f"{method}{ablation}".encode()))
    replicates = {name: (x + rng.normal(0, noise, 200)).tolist() for name, x in measures.items()}
    shape = {"gaussian": True, "symmetric": not dim}
    return {
        **fit,
        **shape,
        "task": "reconstruction",
        "note": "",
        "measures": measures,
        "replicates": replicates,
    }


@pytest.mark.parametrize(
    ("measure", "mean", "paper", "sd", "is_symmetric", "is_random", "expected"),
    [
        ("pearson_depth", 0.72, 0.70, 0.0, False, False, "reproduces"),
        ("pearson_depth", 0.66, 0.70, 0.01, False, False, "differs"),
        ("pearson_depth", 0.66, 0.70, 0.03, False, False, "reproduces"),
        ("pearson_depth", 0.80, 0.70, 0.03, False, False, "differs"),
        ("db_ancestors_rest", 0.54, 0.4, math.nan, True, False, "reproduces"),
        ("db_ancestors_rest", 11.4, 10, math.nan, True, False, "reproduces"),
        ("db_ancestors_rest", 11.4, 10, math.nan, True, True, "at chance"),
        ("db_ancestors_rest", 0.5, 2, math.nan, True, False, "differs"),
        ("db_ancestors_descendants", math.inf, 8.8, math.nan, True, False, "not comparable"),
        ("db_ancestors_descendants", math.inf, math.inf, math.nan, True, False, "reproduces"),
        ("db_ancestors_descendants", math.inf, 3.6, math.nan, False, False, "differs"),
    ],
)
def test_verdicts(tmp_path, measure, mean, paper, sd, is_symmetric, is_random, expected):
    measures = {measure: mean, "auroc_ancestors_rest": 0.5 if is_random else 0.9}
    record = create_record("lin", None, **measures) | {"symmetric": is_symmetric}
    (runs,) = create_inputs(tmp_path, [record]).runs
    assert compare_with_paper(runs, measure, PaperValue(1, paper, sd)) == expected


def test_claim_outcomes_follow_their_intervals(tmp_path):
    ours = {"pearson_depth": 0.7, "map": 0.5, "db_ancestors_rest": 0.4}
    records = [
        create_record("diagonal", loss=5),
        create_record("rank1", loss=2),
        create_record(
            "rank2", loss=2.1, **ours, auroc_ancestors_rest=0.99, db_ancestors_descendants=1
        ),
        create_record("rank2", ablation="entailment", pearson_depth=0.1),
        create_record("rank2", ablation="ancestors", pearson_depth=0.68),
        create_record("rank2", ablation="descendants", noise=0.1, pearson_depth=0.6),
        create_record(
            "gogo", None, map=0.6, db_ancestors_rest=0.5, db_ancestors_descendants=math.inf
        ),
        create_record("lin", None, map=0.1, auroc_ancestors_rest=0.8),
        create_record("aic", None, noise=0.2, auroc_ancestors_rest=0.7),
    ]
    tests = list(evaluate_claims(create_inputs(tmp_path, records, dim=10), "cc", "fast").values())
    assert [test.outcome if test else "not run" for test in tests] == [
        *("holds", "fails", "not run"),  # the losses
        *("holds", "fails", "undecided"),  # the components
        *("holds", "not run", "holds", "undecided", "fails"),  # the baselines
    ]
    assert tests[-1].evidence == "Rank 2 0.500 against GOGO 0.600"


def test_without_noise_over_nodes_the_interval_is_welchs(tmp_path):
    values = {"rank1": [0.5, 0.56, 0.61], "rank2": [0.41, 0.43, 0.44]}
    records = [create_record(name, noise=0, map=x) for name in values for x in values[name]]
    expected = stats.ttest_ind(*values.values(), equal_var=False).confidence_interval()
    assert estimate_gain(*create_inputs(tmp_path, records).runs, "map")[1:] == pytest.approx(
        expected
    )


def test_only_the_papers_recipe_gives_a_verdict_on_ggn(tmp_path):
    records = [
        create_record("rank1", pearson_root_distance=0.41, loss=2),
        create_record("rank1", recipe="paper", pearson_root_distance=0.59, loss=2.5),
        create_record("rank2", pearson_root_distance=0.57, loss=1),
        create_record("diagonal", pearson_root_distance=0.2, loss=5),
        create_record("diagonal", recipe="paper", pearson_root_distance=0.1, loss=2),
        create_record("lin", None, db_ancestors_rest=1.06, auroc_ancestors_rest=0.8),
        create_record("line", None, db_ancestors_rest=4.4, auroc_ancestors_rest=0.35),
    ]
    inputs = create_inputs(tmp_path, records, dim=10, budget="full")
    table = build_scorecard(inputs)
    values = table.tidy.query("kind == 'value'").dropna(subset="mean").set_index("method")
    assert values[["family", "recipe", "verdict"]].T.to_dict("list") == {
        "rank1": ["gGN", "paper", "reproduces"],
        "diagonal": ["gGN", "paper", "differs"],
        "lin": ["baseline", "", "differs"],
        "line": ["baseline", "", "at chance"],
    }
    assert values.loc["lin", "difference"] == pytest.approx(1.06 - 1.9)
    assert "differs by -0.84" in table.blocks[-2].cells["Verdict"].tolist()
    claims = table.tidy.query("kind == 'claim'")[["claim", "recipe", "outcome", "verdict"]]
    assert claims.to_numpy().tolist() == [
        ["low-rank beats diagonal in loss", "paper", "fails", "fails"],
        ["loss falls with rank", "fast", "holds", ""],
    ]
    on_ggn, on_claims, on_baselines = table.summary.split(". ")
    assert "recipe on CC, 1 of gGN's 14 values reproduces, 1 differs (1 in Table 5)" in on_ggn
    assert '"low-rank beats diagonal in loss" fails on CC' in on_claims
    assert "full budget, 0 of the baselines' 6 values reproduce, 1 differs" in on_baselines

    both = pd.DataFrame(build_recipes(create_inputs(tmp_path, records[:5])).tidy)
    both = both.query("measure == 'pearson_root_distance'")
    assert both["differs"].tolist() == ["yes", "no", "no", "yes", "yes"]
    assert both["verdict"].tolist() == ["", "reproduces", "", "", "differs"]


def test_a_run_by_the_fast_recipe_has_no_verdict_on_ggn(tmp_path):
    records = [
        create_record("rank1", loss=2, pearson_root_distance=0.58),
        create_record("diagonal", loss=5),
    ]
    table = build_scorecard(create_inputs(tmp_path, records, dim=10))
    assert table.summary.count(".") == 3 and "None of gGN's values has a verdict" in table.summary
    assert table.tidy["verdict"].tolist() == [""] and len(table.blocks) == 1


def test_a_table_names_each_rows_recipe_and_marks_what_differs(tmp_path):
    records = [
        create_record("rank1", pearson_root_distance=0.41),
        create_record("rank1", recipe="paper", pearson_root_distance=0.59),
    ]
    inputs = create_inputs(tmp_path, records, recipe_overrides={"epochs": 5})
    paths = {kind: tmp_path / f"t.{kind}" for kind in ("tsv", "md", "tex", "html")}
    write_table(build_table5, inputs, paths)
    text = paths["md"].read_text()
    assert "| Rank 1 | fast | 0.41 ≠ |" in text and "| Rank 1 | paper | 0.59 |" in text
    assert "Recipes: fast and paper. Not the recipe's own: epochs 5." in text
    assert r"0.41 $\neq$" in paths["tex"].read_text()


@pytest.mark.parametrize(("seeds", "stars"), [(3, 5), (2, 0)])
def test_table6_marks_significant_differences(tmp_path, seeds, stars):
    records = []
    for fit in fits.select_table6({"graphs": ["cc"], "seeds": seeds, "side_seeds": seeds}):
        measures = dict.fromkeys(FEATURES, 0.5 + fit.seed / 100)
        measures["pearson_depth"] += 0.2 * (fit.method == "rank1")
        records.append(create_record(fit.method, fit.dim, **measures))
    rows = build_table6(create_inputs(tmp_path, records)).blocks[0].cells.values
    assert [row[1] for row in rows for cell in row if "*" in str(cell)] == ["Rank 1"] * stars


def test_a_leaderboard_compares_each_method_with_the_best_other_baseline():
    shared, independent = np.random.default_rng(0).normal(0, 0.2, (2, 500))
    estimates = {
        "undefined": Estimate(math.nan, shared),
        "weak": Estimate(0.4, 0.4 + independent),
        "rival": Estimate(0.5, 0.5 + shared),
        "ours": Estimate(0.51, 0.51 + shared),
    }
    board = Leaderboard("task", "cc", "CC", {"mrr": "MRR"})
    rows = board.add_estimates("mrr", estimates, ["weak", "rival"], queries=7)
    assert [row["method"] for row in rows] == ["ours", "rival", "weak", "undefined"]
    assert [row["against"] for row in rows[:3]] == ["rival", "weak", "rival"]
    # The two intervals nearly coincide, and only the pairing separates the methods.
    expected = "ours leads the best rival, rival: +0.010 [+0.010, +0.010]."
    assert board.describe_difference("mrr", "ours") == expected
    assert board.describe_difference("mrr", "rival", "ours").startswith("rival trails ours: -0.010")
    assert "is not clearly apart from" in board.describe_difference("mrr", "weak")


def test_methods_with_the_same_label_keep_their_own_lines():
    board = Leaderboard("task", "cc", "CC", {"mrr": "MRR"})
    board.add_value("gogo", "mrr", 0.25)
    board.add_value("GOGO", "mrr", 0.5)
    board.set_labels({"gogo": "GOGO", "GOGO": "GOGO"})
    assert board.render_block().cells.to_numpy().tolist() == [["GOGO", "0.250"], ["GOGO", "0.500"]]


@pytest.mark.parametrize(
    ("label", "heading"), [("the best rival", "Against the best rival"), (None, "Against B")]
)
def test_a_leaderboard_shows_the_selected_rows_and_stores_all(label, heading):
    board = Leaderboard("task", "cc", "CC", {"mrr": "MRR", "f1": "F1"}, baseline_label=label)
    board.add_means("mrr", {"b": [0.25] * 4, "a": [1] * 4, "unlisted": [0] * 4}, range(4), ["b"])
    board.add_value("cited", "f1", 0.5)
    board.set_labels({"b": "B", "a": "A", "cited": "C"})
    table = render_leaderboards([board], [])
    assert [row["method"] for row in table.tidy] == ["a", "b", "unlisted", "cited"]
    assert list(table.blocks[0].cells.to_dict("list").items()) == [
        ("Method", ["A", "B", "C"]),
        ("MRR", ["1.000 [1.000, 1.000]", "0.250 [0.250, 0.250]", "–"]),
        (heading, ["+0.750 [+0.750, +0.750]", "–", "–"]),
        ("F1", ["–", "–", "0.500"]),
    ]


def test_a_measure_row_has_the_interval_over_seeds(tmp_path):
    values = [0.5, 0.56, 0.61]
    records = [create_record("rank1", noise=0, pearson_root_distance=x) for x in values]
    records.append(create_record("rank2", pearson_root_distance=0.5) | {"replicates": {}})
    three_seeds, one_seed = build_table5(create_inputs(tmp_path, records)).tidy
    expected = stats.ttest_1samp(values, 0).confidence_interval()
    assert (three_seeds["low"], three_seeds["high"]) == pytest.approx(expected)
    assert (three_seeds["task"], three_seeds["queries"]) == ("reconstruction", 500)
    assert math.isnan(one_seed["low"]) and math.isnan(one_seed["high"])


def test_held_out_and_prediction_show_the_same_records(tmp_path):
    names = "full", "model", "paths", "truth"
    full, model, training, truth = (str(tmp_path / f"{name}.npz") for name in names)
    graph = make_random_dag(200, 0)
    write_matrix(graph, full, with_paths=True)
    prepare.write_data_file(PrepareContext("held0", "cc", [full], training))
    prepare.write_data_file(PrepareContext("held0", "cc", [full], truth))
    ggn.VectorEmbedding(graph.ids, np.random.default_rng(0).random((200, 3))).save(model)
    result = create_record("line", None) | score_model(
        ScoreContext("line", [model], [training], [truth])
    )
    inputs = create_inputs(tmp_path, [result | {"task": "hidden_edges"}], budget="full")
    short, long = (
        pd.DataFrame(table(inputs).tidy).set_index("measure")
        for table in (build_held_out, build_prediction)
    )
    both = ["mean_reciprocal_rank", "hits_at_10"]
    assert short["mean"][both].tolist() == pytest.approx(long["mean"][both].tolist())
    assert short["mean"]["lost_parents"] == long["edges"].iloc[0] > 5


def test_long_panel_titles_do_not_overlap(tmp_path):
    empty = {"distributions": {"pearson_descendants": {"x": [], "width": 1}}}
    records = [
        create_record(f"rank{rank}-margin", pearson_descendants=-0.8) | empty
        for rank in (1, 2, 3) * 2
    ]
    figure = draw_figure7(create_inputs(tmp_path, records))
    figure.draw_without_rendering()
    titles = [axes.title.get_window_extent() for axes in figure.axes]
    assert all(left.x1 < right.x0 for left, right in pairwise(titles))
    assert titles[-1].x1 <= figure.bbox.x1


def test_user_text_is_escaped_in_every_format(tmp_path):
    text = r"=1|<b>\input{x}%"
    block = TableBlock(text, pd.DataFrame({text: [text]}), text)
    table = ReportTable([{"graph": "cc", "mean": -1.5}], [block], [text])
    paths = {kind: tmp_path / f"t.{kind}" for kind in ("tsv", "md", "tex", "html")}
    write_table(lambda _: table, create_inputs(tmp_path, [], release=text), paths)
    assert pd.read_csv(paths["tsv"], sep="\t").iloc[0].tolist() == ["cc", -1.5, f"'{text}"]
    assert r"| =1\|\<b\>\\input{x}% |" in paths["md"].read_text()
    assert r"\input" not in paths["tex"].read_text() and "<b>" not in paths["html"].read_text()

    inputs = create_inputs(tmp_path, [], caption=text, figure_caption=f'"{text}')
    inputs.files["figure"] = paths["md"]
    write_table(lambda _: table, inputs, {"html": paths["html"]})
    page = paths["html"].read_text()
    assert "<b>" not in page and r'alt="&#34;=1|&lt;b&gt;\input{x}%" src="data:image/png' in page
