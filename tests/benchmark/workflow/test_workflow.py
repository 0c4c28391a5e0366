"""One full run of the real workflow, on a tiny ontology."""

import hashlib
import json
import os
import re
import shutil
import subprocess
from contextlib import contextmanager

import networkx as nx
import numpy as np
import obonet
import pandas as pd
import pytest
from browser import assert_labels_stay_visible, open_page
from helpers import ROOT
from matplotlib.image import imread
from workflow_helpers import RESULT_NEUTRAL, WorkflowProject, mock_gpus

import ggn
from ggn.baselines.registry import BASELINES
from ggn.benchmark.workflow.outputs import FIGURES as ALL_FIGURES
from ggn.benchmark.workflow.outputs import OUTPUTS, list_outputs
from ggn.benchmark.workflow.publish import publish_part

DEFAULT = list_outputs("all")
FIGURES = [name for name in DEFAULT if name in ALL_FIGURES]
TABLES = {name: OUTPUTS[name] for name in DEFAULT if name not in FIGURES}
MEASURE_TABLES = [name for name in TABLES if name != "table7"]
GGN_FITS = 20


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    directory = tmp_path_factory.mktemp("built")
    ids, rng = [f"GO:2{node:06}" for node in range(30)], np.random.default_rng(0)
    rows = [f"{name} {' '.join(map(str, rng.normal(size=3)))}" for name in [*ids, "<x>_&"]]
    (directory / "mine.txt").write_text("\n".join(["31 3", *rows]))
    ggn.GaussianEmbedding(ids, rng.normal(size=(30, 2)), rng.uniform(1, 2, (30, 2))).save(
        directory / "theirs.npz"
    )
    embeddings = {"my_vectors": {"cc": "mine.txt"}, "my_gaussians": {"cc": "theirs.npz"}}
    embeddings["my_vectors"]["cc+held0"] = "mine.txt"
    project = WorkflowProject(directory, embeddings=embeddings)
    project.output = project.run("--logger", "brief")
    return project


@pytest.fixture(scope="module")
def edges(built):
    """The tiny ontology's CC, from child to parent, as another library reads it."""
    full = nx.DiGraph(obonet.read_obo(built.directory / "tiny.obo"))
    return full.subgraph(node for node in full if node.startswith("GO:2"))


@contextmanager
def append_temporarily(paths, addition):
    before = {path: (path.read_text(), path.stat()) for path in paths}
    for path, (text, _) in before.items():
        path.write_text(text + addition)
    try:
        yield
    finally:
        for path, (text, times) in before.items():
            path.write_text(text)
            os.utime(path, ns=(times.st_atime_ns, times.st_mtime_ns))


@pytest.mark.parametrize("name", TABLES)
def test_the_formats_of_a_table_show_the_same_numbers(built, name):
    markdown = built.read_text(f"tables/{name}.md")
    assert "Release: tiny/1 (CC)." in markdown
    assert ("Recipe: fast." in markdown) == (name not in ("table3", "table7"))
    cells = "".join(line for line in markdown.splitlines() if line.startswith("|"))
    numbers = set(re.findall(r"\d+(?:\.\d+)?", cells))
    assert numbers
    for suffix in ("tex", "html"):
        assert numbers <= set(
            re.findall(r"\d+(?:\.\d+)?", built.read_text(f"tables/{name}.{suffix}"))
        )


@pytest.mark.parametrize("name", FIGURES)
def test_figures_are_in_colour_and_as_large_in_both_formats(built, name):
    pixels = imread(built.results / f"figures/{name}.png")[..., :3]
    assert (np.ptp(pixels, axis=2) > 0.3).mean() > 5e-4  # axes and text are grey
    pdf = (built.results / f"figures/{name}.pdf").read_bytes()
    width, height = map(float, re.search(rb"/MediaBox \[ 0 0 (\S+) (\S+) \]", pdf).groups())
    assert pixels.shape[:2] == pytest.approx((height * 200 / 72, width * 200 / 72), abs=1)


@pytest.mark.parametrize("name", MEASURE_TABLES)
def test_tables_are_tidy(built, name):
    columns = "graph method dim recipe ablation measure mean sd seeds paper"
    table = built.read_table(name)
    assert set(columns.split()) <= set(table.columns)
    assert name == "scorecard" or not table.duplicated(columns.split()[:6]).any()


def test_a_table_holds_what_evaluation_gives(built):
    graph = built.read_graph()
    expected = ggn.evaluate(graph, ggn.train(graph, rank=2, epochs=30, device="cpu"))
    rows = built.read_table("table1").query("method == 'rank2'").set_index("measure")
    assert rows["mean"].to_dict() == pytest.approx({name: expected[name] for name in rows.index})
    assert rows["paper"].tolist() == [0.78, 0.92, 0.76]
    for name in ("table2", "table5", "table8", "ablation"):
        rows = built.read_table(name).query("method == 'rank2' and ablation == 'none'")
        assert len(rows)
        assert rows["mean"].tolist() == pytest.approx([expected[x] for x in rows["measure"]])


def test_correlations_by_the_textbook_formulas(built, edges):
    model = ggn.load(built.directory / "theirs.npz")
    mean, variance = (dict(zip(model.ids, x, strict=True)) for x in (model.mean, model.diag))

    def compute_kl(p, q):
        ratio = variance[p] / variance[q]
        return (ratio + (mean[p] - mean[q]) ** 2 / variance[q] - 1 - np.log(ratio)).sum() / 2

    lengths = dict(nx.all_pairs_shortest_path_length(edges))
    paths = [(node, ancestor, n) for node in edges for ancestor, n in lengths[node].items() if n]
    entropy = {node: np.log(variance[node]).sum() for node in edges}
    pairs = {
        "pearson_ancestors": [(compute_kl(ancestor, node), n) for node, ancestor, n in paths],
        "pearson_descendants": [(compute_kl(node, ancestor), n) for node, ancestor, n in paths],
        "pearson_depth": [(entropy[node], len(lengths[node])) for node in edges],
        "pearson_root_distance": [(entropy[node], lengths[node]["GO:2000000"]) for node in edges],
    }
    rows = pd.concat(map(built.read_table, ("table1", "table5"))).query("method == 'my_gaussians'")
    expected = {name: np.corrcoef(np.transpose(both))[0, 1] for name, both in pairs.items()}
    assert rows.set_index("measure")["mean"].to_dict() == pytest.approx(expected, abs=1e-5)


def test_the_graphs_size(built, edges):
    sizes = built.read_table("table3").set_index("measure")["mean"]
    assert (sizes["nodes"], sizes["edges"]) == (30, edges.number_of_edges())
    assert "| Nodes | 30 ≠ | 4,196 |" in built.read_text("tables/table3.md")


def test_the_margin_objective_is_marked_and_left_out_of_claims(built):
    assert built.read_table("table2").set_index("method").loc["rank4-margin", "note"] == "ours"
    assert "Rank 4, margin (ours)" in built.read_text("tables/table1.md")
    for name in ("scorecard", "table4"):
        assert "margin" not in built.read_text(f"tables/{name}.tsv")
    methods = {"wang", "graph2gauss", "rank4", "rank4-margin", "my_vectors"}
    assert set(built.read_table("held_out")["method"]) == methods
    reduced = ggn.read_graph(built.results / "graphs/cc+held0/paths.npz")
    model = ggn.load(built.results / "models/cc+held0/rank4-margin-d10/seed0.npz")
    assert model.meta["settings"]["objective"] == "margin"
    assert model.meta["graph_checksum"] == reduced.checksum


def test_symmetric_methods_are_infinite_beside_the_papers_value(built):
    table = built.read_table("table2").set_index("method")
    assert set(BASELINES) <= set(table.index)
    assert np.isinf(table.loc[[name for name in BASELINES if name != "graph2gauss"], "mean"]).all()
    assert table.loc["wang", "paper"] == 11.8


def test_user_methods_get_their_rows(built):
    for name in ("table2", "table8", "comparison"):
        assert {"my_vectors", "my_gaussians"} <= set(built.read_table(name)["method"])
    for name in ("table1", "table5"):
        assert {m for m in built.read_table(name)["method"] if "my_" in m} == {"my_gaussians"}
    note = built.read_table("table2").set_index("method").loc["my_vectors", "note"]
    assert "has 1 id that the graph does not" in note and "<x>_&" in note
    assert "compared by cosine" in note
    assert "<x>" not in built.read_text("tables/table2.html")


def test_the_scorecard_has_what_was_run_and_nothing_else(built):
    scorecard = built.read_table("scorecard")
    paper = pd.read_csv(ROOT / "ggn/benchmark/report/data/paper_tables.csv")
    baselines = paper.query("graph == 'cc'").query("dim.isna()")
    assert scorecard.query("kind == 'value'")["paper"].tolist() == baselines["mean"].tolist()
    claims = scorecard.query("kind == 'claim'")
    assert len(claims) == 11 and claims["verdict"].isna().all()
    assert set(claims["outcome"]) <= {"holds", "fails", "undecided"}
    text = built.read_text("tables/scorecard.md")
    assert "not run" not in text and text.splitlines()[2].startswith("None of gGN's values")


def test_provenance(built):
    record = json.loads(built.read_text("provenance.json"))
    assert record["config"]["epochs"] == 30 and record["packages"]["numpy"] == np.__version__
    assert {file["name"]: file["sha256"] for file in record["files"]} == {
        name: hashlib.sha256((built.directory / name).read_bytes()).hexdigest()
        for name in ("tiny.obo", "mine.txt", "theirs.npz")
    }


def test_the_index_links_to_everything(built):
    images = [built.results / f"figures/{name}.png" for name in FIGURES]
    with open_page(built.results / "index.html", images) as page:
        links = page.eval_on_selector_all("section a", "x => x.map(a => a.getAttribute('href'))")
        assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
        for name in DEFAULT:
            assert OUTPUTS[name].caption in page.inner_text(f"#{name}")
            assert re.search("verdict|[Cc]laims|values", page.inner_text(f"#{name} b"))
    files = {f"{x.parent.name}/{x.name}" for x in built.results.glob("[tf][ai][bg]*/*")}
    assert set(links) == files


def test_a_wide_table_keeps_its_labels_on_a_narrow_screen(built):
    with open_page(built.results / "tables/comparison.html", width=390) as page:
        assert_labels_stay_visible(page)


def read_files(directory):
    return {
        file.relative_to(directory).as_posix(): file.read_bytes() for file in directory.rglob("*.*")
    }


@pytest.fixture
def published(built, tmp_path):
    """A copy of the run, and the directory that its two parts were published to."""
    run, target = shutil.copytree(built.results, tmp_path / "run"), tmp_path / "published"
    for part in ("paper", "recipes"):
        publish_part(part, run, target)
    return run, target


def test_publishing_copies_the_files_and_lists_them(published):
    run, target = published
    files = read_files(target)
    index = files.pop("README.md").decode()
    assert len(files) == 2 + 3 * len(TABLES) + 2 * len(FIGURES)
    assert all(f"]({file})" in index for file in files)
    assert all(OUTPUTS[name].caption in index for name in FIGURES)
    for file, content in files.items():
        assert (run / re.sub(r"provenance-\w+", "provenance", file)).read_bytes() == content


def test_publishing_a_part_keeps_the_others(published):
    run, target = published
    before = read_files(target)
    record = json.loads((run / "provenance.json").read_text()) | {"commit": "a" * 40 + "-dirty"}
    (run / "provenance.json").write_text(json.dumps(record))
    for name in ("recipes", "table1"):
        (run / f"tables/{name}.md").write_text("from a later run")
    publish_part("recipes", run, target)
    after = read_files(target)
    changed = {name for name in before | after if after.get(name) != before.get(name)}
    assert changed == {"tables/recipes.md", "provenance-recipes.json", "README.md"}
    rows = dict(re.findall(r"^\| (.*?) \| \[(.*)", after["README.md"].decode(), re.M))
    assert "(provenance-recipes.json) | aaaaaaa, with changes |" in rows.pop("recipes")
    ((others, cells),) = rows.items()
    assert {*others.split(", "), "recipes"} == set(DEFAULT) and "(provenance-paper.json)" in cells


def test_a_rejected_part_changes_nothing(published, monkeypatch):
    run, target = published
    before = read_files(target)
    monkeypatch.setattr("ggn.benchmark.workflow.publish.MAX_BYTES", 100_000)
    with pytest.raises(ggn.GgnError, match="the limit is 100,000"):
        publish_part("recipes", run, target)
    (run / "provenance.json").write_text('{"graphs": {"cc": {}, "mf": {}}}')
    with pytest.raises(ggn.GgnError, match="other graphs"):
        publish_part("paper", run, target)
    (run / "figures/figure3.png").unlink()
    with pytest.raises(ggn.GgnError, match="lacks figures/figure3"):
        publish_part("paper", run, target)
    with pytest.raises(ggn.GgnError, match="lacks tables/genes"):
        publish_part("similarity", run, target)
    assert read_files(target) == before


def test_report_is_one_offline_file(built):
    built.run("--report", "report.html")
    page = (built.directory / "report.html").read_text()
    assert all(f"{name}.png" in page for name in FIGURES)
    assert all(output.category in page for output in TABLES.values())
    assert not re.search(r"<(script|link)[^>]+(src|href)=[\"']https?:", page)


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_latex_compiles_alone_and_as_input(built, tmp_path):
    files = sorted((built.results / "tables").glob("*.tex"))
    inputs = "".join(rf"\input{{{file}}}" for file in files) + r"\ref{tab:ggn-table1}"
    (tmp_path / "all.tex").write_text(
        rf"\documentclass{{article}}\usepackage{{longtable}}\begin{{document}}{inputs}\end{{document}}"
    )
    for file in [*files, tmp_path / "all.tex"]:
        command = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", file]
        result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        assert (tmp_path / f"{file.stem}.pdf").exists(), result.stdout[-2000:]
    labels = re.findall(r"newlabel\{tab:ggn-([\w-]+)\}", (tmp_path / "all.aux").read_text())
    assert len(set(labels)) == len(labels)
    assert {file.stem.replace("_", "-") for file in files} <= set(labels)


def test_the_brief_logger_prints_little_and_logs_everything(built):
    lines = built.output.splitlines()
    assert len(lines) < 80 and sum(" steps (" in line for line in lines) == 20
    ending = "".join(lines[-4:])
    assert "Open results/quick/index.html" in ending and "preset=full" in ending
    log = (built.directory / re.search(r"listed in (\S+)\.$", built.output, re.M)[1]).read_text()
    assert log.count("rule fit:") == len(list(built.results.glob("models/*/*/*.npz")))
    assert "rule fit:" not in built.output
    jobs = len(re.findall(r"^(?:local)?rule \w+:$", log, re.M))
    assert re.search(rf"This run has {jobs} jobs, and will take .* on 2 cores", built.output)


def test_every_file_whose_functions_ran_is_hashed_or_result_neutral(built):
    jobs = list(map(json.loads, (built.directory / "unhashed.jsonl").read_text().splitlines()))
    assert {"extract_go", "prepare", "fit", "score", "table", "figure"} <= dict(jobs).keys()
    unhashed = {
        (rule, path.removeprefix(f"{built.directory}/ggn/").removesuffix(".py").replace("/", "."))
        for rule, paths in jobs
        for path in paths
    }
    unhashed.discard(("fit", "core.io.table"))  # builds the warm-up graph, whose model is discarded
    assert not sorted((rule, name) for rule, name in unhashed if name not in RESULT_NEUTRAL)


def plan_after_editing(built, *paths):
    with append_temporarily([built.directory / "ggn" / path for path in paths], "\nassert True\n"):
        return built.plan_jobs()


def test_an_edit_of_a_method_or_the_style_reruns_only_what_depends_on_it(built):
    plan = plan_after_editing(
        built,
        "benchmark/report/style.py",
        "baselines/registry.py",
        "baselines/line.py",
        "gaussians/objectives/margin.py",
    )
    assert plan.list_models() == ["cc+held0/rank4-margin-d10", "cc/line", "cc/rank4-margin-d10"]
    assert (plan["prepare"], plan["figure"]) == (0, len(FIGURES))
    assert 0 < plan["table"] < len(TABLES) and plan["provenance"]


def test_an_edit_of_a_kernel_or_a_metric_refits_no_baseline(built):
    paths = "gaussians/backends/numba/nodes.py", "embeddings/metrics/groups.py"
    plan = plan_after_editing(built, *paths)
    assert plan["fit"] == GGN_FITS and all("-d" in name for name in plan.list_models())
    assert {f"cc/{name}" for name in BASELINES} <= set(plan.list_measured_models())


def test_a_setting_refits_only_what_depends_on_it(built):
    plan = built.plan_jobs("--config", "epochs=31", "baseline_settings={node2vec: {q: 0.5}}")
    baselines = [name for name in plan.list_models() if not re.search(r"-d\d+", name)]
    assert (baselines, plan["fit"]) == (["cc/node2vec"], GGN_FITS + 1)


def test_an_edit_of_the_parsers_or_an_application_affects_only_the_users_files(built):
    code = [*built.directory.glob("ggn/core/io/*.py"), *built.directory.glob("ggn/apps/**/*.py")]
    with append_temporarily(code, "\nassert True\n"):
        plan = built.plan_jobs()
    assert not plan["fit"] and plan.list_measured_models() == ["cc/my_gaussians", "cc/my_vectors"]


def test_newer_times_and_edited_rules_rerun_nothing(built):
    code = [*built.directory.glob("ggn/**/*.py"), *built.directory.glob("scripts/*.py")]
    with (
        append_temporarily(code, ""),
        append_temporarily(built.directory.glob("rules/*.smk"), "\n# A comment.\n"),
    ):
        assert "Nothing to be done" in built.run()


def test_a_gpu_refits_nothing(built, monkeypatch):
    monkeypatch.setattr(built, "environment", dict(built.environment))
    mock_gpus(built, "0")
    try:
        assert set(built.plan_jobs("--config", "device=cuda")) == {"provenance", "all"}
    finally:
        (built.directory / "torch.py").unlink()


def test_only_a_deleted_figure_is_redrawn(built):
    path = built.results / "figures/figure5.png"
    before = path.read_bytes()
    path.unlink()
    assert re.findall(r"^(?:local)?rule (\w+):$", built.run("figure5"), re.M) == [
        "figure",
        "figure5",
    ]
    assert path.read_bytes() == before
