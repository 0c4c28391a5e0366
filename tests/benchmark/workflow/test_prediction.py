"""The target `prediction`, on two releases of a small ontology of a user's own."""

import pandas as pd
import pytest
from helpers import ORGANS, make_anatomy, to_anatomy_id, write_obo
from workflow_helpers import WorkflowProject

NEW = ["eye vein", "ear duct", "lung wall", "skin nerve"]
ADDED = [(f"{organ} valve", "valve") for organ in ORGANS[:3]] + [("heart muscle", "heart")]
METHODS = ["suggest", "parents-names", "box", "co-parents", "lin"]


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    """The second graph is a tree that is too small to give any query."""
    directory = tmp_path_factory.mktemp("prediction")
    write_obo(directory / "old.obo", make_anatomy(NEW, ADDED))
    write_obo(directory / "new.obo", make_anatomy(), "2024-01-01")
    (directory / "tree.tsv").write_text("1\t0\n2\t0\n3\t1\n")
    project = WorkflowProject(
        directory,
        graphs=[{"name": "body", "path": "old.obo", "later": "new.obo"}, "tree.tsv"],
        budget_scale=1,
        baselines=["lin"],
        task_methods={
            "hidden_edges": ["children", "rank4"],
            "hidden_leaves": ["name-votes"],
            "new_terms": ["suggest", "lin"],
            "prediction": METHODS,
        },
        leave_out={"tree": ["rank4"]},
        prediction_seeds={"body": 2},
    )
    project.run("prediction")
    return project


def test_the_table_and_the_page(project):
    table = project.read_table("prediction")
    values = table.query("measure != 'calibration_error'")
    assert values[["mean", "low", "high", "difference_low", "difference_high"]].notna().all().all()
    assert ((values["low"] <= values["mean"]) & (values["mean"] <= values["high"])).all()
    mrr = table.query("measure == 'mean_reciprocal_rank'").set_index(["task", "method"])
    assert set(mrr.loc["later_edges"].index) == set(METHODS)
    assert mrr.loc[("later_edges", "suggest"), ["mean", "edges"]].tolist() == [1, len(ADDED)]
    assert mrr.loc[("new_terms", "suggest"), ["mean", "queries"]].tolist() == [1, len(NEW)]
    assert mrr.loc[("hidden_edges", "rank4"), "seeds"] == 2
    text = project.read_text("tables/prediction.md")
    assert "Lin ‡" in text and text.count("true edges of") == 3
    page = project.read_text("prediction.html")
    assert "data:image/png" in page and page.count("<table") == 3


def test_a_graph_that_gives_no_queries(project):
    text = project.read_text("tables/prediction.md")
    assert "Hidden edges, tree: the graph gives" in text and "Hidden leaves, tree: the" in text


def test_a_users_own_method_needs_no_code(project):
    directory = project.results / "graphs/body+new"
    queries, names = (pd.read_csv(directory / f"{x}.tsv", sep="\t") for x in ("queries", "names"))
    assert sorted(queries["name"]) == sorted(NEW) and not set(NEW) & set(names["name"])
    assert not any(key in (directory / "edges.tsv").read_text() for key in queries["query"])

    rows = [f"{key},{to_anatomy_id(name.split()[0])},0.9" for key, name in queries.to_numpy()]
    (project.directory / "ranked.csv").write_text("\n".join(["Query,Candidate,Score", *rows]))
    points = (f"{key} 0.{k:02} 0.1" for k, key in enumerate(names["id"]))
    (project.directory / "ball.txt").write_text("\n".join(points))
    files = "{body+later: ball.txt, body+new: ball.txt}"
    project.run(
        *("results/quick/tables/prediction.tsv", "prediction_files"),
        *("--config", "rankings={first-word: {body+new: ranked.csv}}"),
        *(
            f"embeddings={{poincare: {files}, angles: {files}}}",
            "geometry={poincare: Poincare, angles: cosine}",
        ),
    )
    table = project.read_table("prediction").query("measure == 'mean_reciprocal_rank'")
    table = table.set_index(["task", "method"]).sort_index()
    # One parent is first, and the other ties with all that were not ranked.
    unranked = (len(names) - 2) / 2 + 1
    assert table.loc[("new_terms", "first-word"), "mean"] == pytest.approx((1 + 1 / unranked) / 2)
    later_rows = table.loc["later_edges"]
    assert later_rows.loc["poincare", "mean"] != later_rows.loc["angles", "mean"]
    assert later_rows.loc[["poincare", "angles"], "note"].isna().all()


def test_no_model_depends_on_the_later_release(project):
    def read_models():
        return {path: path.read_bytes() for path in project.results.glob("models/body/*/*.npz")}

    before, truth = read_models(), make_anatomy()
    truth["eye vein"], truth["heart muscle"] = ["ear"], ["muscle", "skin"]
    write_obo(project.directory / "new.obo", truth, "2019-01-01")
    plan = project.plan_jobs("prediction")
    assert plan["score"] and not plan["fit"]

    targets = [path.relative_to(project.directory) for path in before]
    targets.append("results/quick/graphs/body+later/truth.npz")
    output = project.run(*targets, "--forceall", "--keep-going", should_succeed=False)
    assert "wrong order: the earlier is of 2020-01-01" in output and "Traceback" not in output
    assert output.count("(Rule: fit)") == len(before) == len(METHODS) and read_models() == before


def test_the_heads_are_compared_with_the_gaussian_head(tmp_path):
    path = write_obo(tmp_path / "body.obo", make_anatomy())
    project = WorkflowProject(tmp_path, graphs=[{"name": "body", "path": str(path)}])
    project.run("heads", "--config", "leave_out={body: [suggest, text-boxes]}")
    rows = project.read_table("heads").query("measure == 'mean_reciprocal_rank'")
    assert set(rows["task"]) == {"hidden_edges", "hidden_leaves"}
    for _, group in rows.set_index("method").groupby("task"):
        others = group.drop("text-gaussians")
        assert sorted(others.index) == ["name-votes", "text-points"]
        expected = others["mean"] - group["mean"]["text-gaussians"]
        assert others["difference"].tolist() == pytest.approx(expected.tolist(), abs=1e-5)


def test_the_job_counts_of_the_presets(tmp_path):
    project = WorkflowProject(tmp_path)
    (tmp_path / "test.yaml").write_text("preset: quick")
    plan = project.plan_jobs("prediction")
    assert (plan["download"], plan["fit"], plan["score"]) == (0, 2 * 30, 3 * 30)
    (tmp_path / "test.yaml").write_text("{preset: full, leave_out: {wordnet: [verse]}}")
    plan = project.plan_jobs("prediction")
    assert (
        "hpo+held0/verse" in plan.list_models() and "wordnet+held0/verse" not in plan.list_models()
    )
    assert (plan["download"], plan["obtain_go"]) == (2, 1)
