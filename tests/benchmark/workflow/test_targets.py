"""Single targets of the real workflow, under other settings than the default."""

import json
import os
import re
import signal
import time

import numpy as np
import pytest
from helpers import CASES, make_random_dag, make_random_parameters
from scipy import sparse
from workflow_helpers import WorkflowProject, mock_gpus

import ggn
from ggn.baselines.registry import BASELINES, METHODS
from ggn.benchmark.workflow.outputs import list_outputs

HELD_EDGES = "results/quick/graphs/cc+held0/edges.tsv"
PATHS = "results/quick/graphs/cc/paths.npz"


@pytest.fixture(scope="module")
def two_graphs(tmp_path_factory):
    """CC by both recipes, beside a bare matrix with arrays in the authors' layout."""
    directory = tmp_path_factory.mktemp("two_graphs")
    sparse.save_npz(directory / "my graph!.npz", make_random_dag(20, 0).adjacency)
    for name, part in zip(("mean", "diag", "covm"), make_random_parameters(20, 3, 1), strict=True):
        np.save(directory / f"m_{name}.npy", part)
    project = WorkflowProject(
        directory,
        graphs=["cc", "my graph!.npz"],
        embeddings={"theirs": {"my-graph": "m"}},
        methods=["rank1"],
        baselines=[],
        learning_rate=0.1,
        paper_seeds={"cc": 2},
        task_methods={"held_out": ["lin", "rank4"]},
    )
    project.run("recipes", "table5", HELD_EDGES)
    return project


def test_both_recipes_are_in_one_table(two_graphs):
    graph = two_graphs.read_graph()

    def compute_correlation(**options):
        model = ggn.train(graph, rank=1, epochs=30, device="cpu", **options)
        return ggn.evaluate(graph, model)["pearson_root_distance"]

    paper = np.mean([compute_correlation(recipe="paper", seed=seed) for seed in (0, 1)])
    for name in ("recipes", "table5"):
        rows = two_graphs.read_table(name).query(
            "graph == 'cc' and measure == 'pearson_root_distance'"
        )
        assert rows.set_index("recipe")["mean"].to_dict() == pytest.approx(
            {"fast": compute_correlation(learning_rate=0.1), "paper": paper}
        )


def test_a_matrix_graph_with_the_authors_arrays(two_graphs):
    table = two_graphs.read_table("table5").query("graph == 'my-graph'").set_index("method")
    files = two_graphs.directory / "my graph!.npz", two_graphs.directory / "m"
    expected = ggn.evaluate(*files)["pearson_root_distance"]
    assert table.loc["theirs", "mean"] == pytest.approx(expected) and table["paper"].isna().all()


def test_held_out_takes_any_method_and_only_a_file_that_was_fitted_on_its_edges(two_graphs):
    directory, options = two_graphs.directory, {"epochs": 30, "learning_rate": 0.1, "device": "cpu"}
    ggn.train(directory / HELD_EDGES, output=directory / "fair.npz", **options)
    ggn.train(directory / PATHS, output=directory / "unfair.npz", **options)
    # The table is of seed 0, so it does not wait for the job that fails.
    embeddings = "embeddings={fair: {cc+held0: fair.npz}, unfair: {cc+held1: unfair.npz}}"
    rejected = "results/quick/hidden_edges/cc/unfair/seed1.json"
    arguments = "held_out", rejected, "--keep-going", "--logger", "brief", "--config", embeddings
    output = two_graphs.run(*arguments, should_succeed=False)
    assert "Logfile results/quick/logs/score/hidden_edges/cc/unfair/seed1.log" in output
    assert "unfair.npz: was trained on the test edges" in output
    rows = two_graphs.read_table("held_out").query("graph == 'cc'")
    table = rows.pivot(index="measure", columns="method", values="mean")
    assert list(table) == ["fair", "lin", "rank4"] and (table["fair"] == table["rank4"]).all()


def test_an_entry_takes_the_options_that_a_rejection_advises(tmp_path):
    tree = [(f"n{child}", f"n{child // 2}") for child in range(2, 16)]
    rows = [f"{parent},1,{child}" for child, parent in tree] + ["n9,0,n1"]
    (tmp_path / "edges.csv").write_text("\n".join(["upper,active,lower", *rows]))
    rng = np.random.default_rng(0)
    ids, ball = rng.permutation([f"n{k}" for k in range(1, 16)]), rng.uniform(-0.5, 0.5, (15, 2))
    squared_norms = np.square(ball).sum(1, keepdims=True)
    np.save(tmp_path / "points.npy", np.hstack([1 + squared_norms, 2 * ball]) / (1 - squared_norms))
    (tmp_path / "ids.txt").write_text("\n".join(ids))
    columns = {"child_column": "lower", "parent_column": 1, "where": {"active": 1}}
    triples = {"name": "triples", "path": str(CASES / "round4/102_train2id.txt"), "where": {3: 0}}
    project = WorkflowProject(
        tmp_path,
        graphs=["edges.csv", {"name": "tree", "path": "edges.csv", **columns}, triples],
        embeddings={
            "mine": {"tree": {"path": "points.npy", "ids": "ids.txt", "geometry": "lorentz"}}
        },
    )
    record = "results/quick/measures/tree/mine/seed0.json"
    graphs = [f"results/quick/graphs/{name}/adjacency.npz" for name in ("edges", "triples")]
    output = project.run(record, *graphs, "--keep-going", should_succeed=False)
    assert "is a key of the file's entry: {path: FILE, child_column: VALUE}" in output
    assert ggn.read_graph(tmp_path / graphs[1]).adjacency.nnz == 12
    expected = ggn.evaluate(tree, dict(zip(ids, ball, strict=True)), geometry="poincare")
    measures = json.loads((tmp_path / record).read_text())["measures"]
    for name in ("map", "db_ancestors_rest"):
        assert measures[name] == pytest.approx(expected[name], rel=1e-4)
    (tmp_path / "ids.txt").write_text("\n".join(ids[::-1]))
    assert project.plan_jobs(record) == {"score": 1}


def test_the_paper_preset_runs_on_a_local_ontology(tmp_path):
    project = WorkflowProject(
        tmp_path, methods=["rank1"], baselines=["lin"], epochs=2, seeds=1, threads=2
    )
    project.run("table2", "--config", "preset=paper", "graphs=cc,mf", "run=quick")
    table = project.read_table("table2").set_index(["graph", "method"])
    assert list(table.index) == [(graph, x) for graph in ("cc", "mf") for x in ("lin", "rank1")]
    graph = project.read_graph("mf")
    model = ggn.train(graph, rank=1, epochs=2, recipe="paper", device="cpu")
    expected = ggn.evaluate(graph, model)["db_ancestors_descendants"]
    assert table.loc[("mf", "rank1"), "mean"] == pytest.approx(expected, rel=1e-4)


def test_the_sequence_ontology_is_one_config_entry(tmp_path, data):
    path = data / "obo/so.obo"
    project = WorkflowProject(tmp_path, graphs=[str(path)], methods=["rank1"], baselines=[])
    project.run("table1")
    table = project.read_table("table1")
    assert (table["graph"] == "so").all() and table["paper"].isna().all()
    expected = ggn.evaluate(path, project.results / "models/so/rank1-d10/seed0.npz")
    assert table["mean"].tolist() == pytest.approx([expected[x] for x in table["measure"]])


@pytest.fixture(scope="module")
def moved(tmp_path_factory):
    """A checkout that prepared the bundled CC, and was then moved."""
    directory = tmp_path_factory.mktemp("moved")
    baselines = ["lin", "graph2gauss"]
    project = WorkflowProject(directory / "here", ontology=None, device="auto", baselines=baselines)
    mock_gpus(project, "")
    project.run(PATHS, PATHS.replace("paths", "rest"))
    project.directory = project.directory.rename(directory / "there")
    return project


@pytest.fixture(scope="module")
def on_cpu(moved):
    mock_gpus(moved, "0", "raise RuntimeError('no kernel image')")
    return moved.plan_jobs("table1")


def test_a_checkout_that_has_moved_keeps_its_work(on_cpu):
    assert not on_cpu["split_go"] and not on_cpu["prepare"]


def test_a_target_runs_only_its_own_jobs(on_cpu):
    models = ["diagonal-d10", "graph2gauss", "rank1-d10", "rank2-d10", "rank4-margin-d10"]
    assert on_cpu.list_models() == on_cpu.list_measured_models() == [f"cc/{x}" for x in models]
    assert (on_cpu["table"], on_cpu["figure"]) == (1, 0)


def test_an_unusable_gpu_is_not_requested(on_cpu):
    assert "Every job runs on the CPU" in on_cpu.text and "no kernel image" in on_cpu.text
    assert "gpu=" not in on_cpu.text


def test_cuda_requests_a_gpu_for_every_method_that_can_use_one(moved, on_cpu):
    on_gpu = moved.plan_jobs("table2", "--config", "device=cuda")
    assert set(on_gpu.list_models()) - set(on_gpu.list_gpu_models()) == {"cc/lin"}
    max_memory = [
        max(map(int, re.findall(r"mem_mb=(\d+)", plan.text))) for plan in (on_cpu, on_gpu)
    ]
    assert max_memory[1] > 5000 > max_memory[0]


def mock_sinfo(project, output):
    script = project.directory / "bin/sinfo"
    script.parent.mkdir(exist_ok=True)
    script.write_text(f"#!/bin/sh\nprintf '{output}'\n")
    script.chmod(0o755)
    project.environment["PATH"] = f"{script.parent}{os.pathsep}{os.environ['PATH']}"


@pytest.mark.parametrize("options", [["--cores", "16"], ["--profile", "profiles/slurm"]])
def test_auto_requests_a_gpu_only_for_slow_fits(tmp_path, options):
    project = WorkflowProject(tmp_path)
    (tmp_path / "test.yaml").write_text("release: bundled")
    mock_gpus(project, "" if "--profile" in options else "0")
    mock_sinfo(project, "main* gpu:1\\n")
    plan = project.plan_jobs("table2", *options)
    paper_models = {name for name in plan.list_models() if name.endswith("-paper")}
    assert {name[:2] for name in paper_models} == {"bp", "cc", "mf"}
    gpu_models = set(plan.list_gpu_models())
    assert {name for name in paper_models if not name.startswith("cc/")} <= gpu_models
    assert all(METHODS[name[3:]].neural for name in gpu_models - paper_models)


@pytest.mark.parametrize(
    ("options", "has_gpu"), [([], False), (["--default-resources", "slurm_partition=gpu"], True)]
)
def test_auto_requests_a_gpu_only_from_a_partition_that_has_one(tmp_path, options, has_gpu):
    project = WorkflowProject(tmp_path)
    (tmp_path / "test.yaml").write_text("release: bundled")
    mock_sinfo(project, "main* (null)\\ngpu gpu:a100:4\\n")
    model = "results/full/models/bp/rank4-d10-paper/seed0.npz"
    plan = project.plan_jobs(model, "--profile", "profiles/slurm", *options)
    assert bool(plan.list_gpu_models()) == has_gpu


def test_as_many_jobs_get_a_gpu_at_once_as_there_are_gpus(tmp_path):
    project = WorkflowProject(tmp_path)
    mock_gpus(project, "0,1")
    rule = "rule nap:\n    output: touch('{n}.nap')\n    resources: gpu=1\n    shell: 'true'\n"
    with (tmp_path / "Snakefile").open("a") as snakefile:
        snakefile.write(f"\n{rule}")
    output = project.run("1.nap", "2.nap", "3.nap", "--cores", "3", "--verbose")
    assert re.findall(r"Execute (\d+) jobs", output) == ["2", "1"]
    # A shorter span would wake the scheduler more often.
    assert re.search(r"Submitting maximum \d+ job.* over 86400\b", output)


def test_a_run_in_conda_is_planned_again_if_its_torch_cannot_use_the_gpu(tmp_path):
    project = WorkflowProject(tmp_path, device="auto", paper_seeds_with_gpu=1, methods=["rank1"])
    mock_gpus(project, "0", "raise RuntimeError('no kernel image')")
    # As under --use-conda, where torch is only probed once the jobs' environment exists.
    rules = tmp_path / "rules/common.smk"
    source = rules.read_text().replace("IN_CONDA = ", "IN_CONDA = True or ")
    rules.write_text(source.replace('f"{fit_job.conda_env.address}/bin/python"', "sys.executable"))
    assert project.plan_jobs("recipes").list_models() == ["cc/rank1-d10", "cc/rank1-d10-paper"]
    assert "no kernel image" in project.run("recipes", "--until", "fit", in_subprocess=True)
    assert [path.name for path in project.results.glob("models/cc/*")] == ["rank1-d10"]


def test_one_job_fits_every_seed_as_single_jobs_would(tmp_path):
    project = WorkflowProject(tmp_path, seeds=2)
    model = "results/quick/models/cc/rank2-d10/seed1.npz"
    assert "(Rule: fit_2_seeds)" in project.run(model)
    ggn.train(
        project.read_graph(), rank=2, epochs=30, seed=1, device="cpu", output=tmp_path / "1.npz"
    )
    assert (tmp_path / model).read_bytes() == (tmp_path / "1.npz").read_bytes()
    assert not project.plan_jobs(model.replace("seed1", "seed0"), "--config", "seeds=1")


def test_the_bare_command_plans_the_whole_paper_with_the_longest_jobs_first(tmp_path):
    project = WorkflowProject(tmp_path)
    (tmp_path / "test.yaml").write_text("device: cpu")
    plan = project.plan_jobs()
    assert plan["obtain_go"] == 1 and plan["table"] + plan["figure"] == len(list_outputs("all"))
    fitted = set(plan.list_models())
    assert {f"{graph}/{name}" for graph in ("bp", "cc", "mf") for name in BASELINES} <= fitted
    assert {name[:2] for name in fitted if name.endswith("-paper")} == {"cc"}
    pattern = r"log: results/full/logs/fit/(\S+)/seed\w+.log\n(?:    .*\n)*?    priority: (\S+)"
    priority = {name: float(value) for name, value in re.findall(pattern, plan.text)}
    assert priority["bp/graph2gauss"] > priority["bp/rank4-d10"] > priority["cc/rank4-d10"]

    # What `make` sets is overridden by an explicit preset.
    project.environment["GGN_PRESET"] = "quick"
    assert "results/quick/" in project.plan_jobs("table3").text
    assert "results/paper/" in project.plan_jobs("table3", "--config", "preset=paper").text


def test_no_fit_is_given_a_truth(tmp_path):
    plan = WorkflowProject(tmp_path).plan_jobs("held_out", "genes", "graph2gauss")
    pattern = r"^rule fit:\n    input: (.*)\n    output: .*?/models/([^/]+)/"
    inputs = re.findall(pattern, plan.text, re.M)
    assert len(inputs) == plan["fit"] > 90 and plan["download"] == 9
    assert all(
        re.fullmatch(rf"results/quick/graphs/{re.escape(data)}/(paths|training).npz", path)
        and "+" in data
        for path, data in inputs
    )


def test_the_paper_preset_plans_offline(tmp_path):
    project = WorkflowProject(tmp_path)
    (tmp_path / "test.yaml").write_text("preset: paper")
    jobs = project.plan_jobs()
    # For each graph and seed: 7 models, 12 more in the sweep, 3 in Table 6, 18 ablated, 2 held out.
    # And 3 other geometries.
    assert (jobs["download"], jobs["fit"]) == (1, 9 * 45 + 3 * (6 + 3 * 13))


def test_an_unknown_key_stops_the_run(tmp_path):
    output = WorkflowProject(tmp_path).run("--config", "sedes=2", should_succeed=False)
    assert "unknown key 'sedes'; did you mean 'seeds'?" in output and "Traceback" not in output


def test_a_killed_workflow_finishes_with_the_same_model(tmp_path):
    project = WorkflowProject(tmp_path, epochs=3000)
    code = tmp_path / "ggn/gaussians/checkpoint.py"
    code.write_text(code.read_text().replace("INTERVAL = 10.0", "INTERVAL = 0.05"))
    target = "results/quick/models/cc/rank2-d10/seed0.npz"
    model, checkpoint = tmp_path / target, tmp_path / f"{target}.checkpoint"
    first = project.start(target)
    while not checkpoint.exists():
        assert first.is_alive()
        time.sleep(0.005)
    os.killpg(first.pid, signal.SIGSTOP)
    try:
        assert "already writing" in project.run(target, should_succeed=False)
    finally:
        os.killpg(first.pid, signal.SIGKILL)
        first.join()
    assert not model.exists()
    assert "resuming from" in project.run(target, "--logger", "brief", in_subprocess=True)
    ggn.train(
        project.read_graph(), rank=2, epochs=3000, device="cpu", output=tmp_path / "direct.npz"
    )
    assert model.read_bytes() == (tmp_path / "direct.npz").read_bytes()
    assert not checkpoint.exists()
