"""A result is up to date only if it was made from the current inputs, by the current run."""

import os
import subprocess
import sys
import time

import pytest
from download_server import BODY, WRONG_BODIES, serve_downloads
from workflow_helpers import WorkflowProject

import ggn
from ggn.benchmark.workflow import fencing


def wait_until(condition):
    deadline = time.monotonic() + 300
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def replace_keeping_size_and_time(path, old, new):
    assert len(old) == len(new) and old in path.read_text()
    path.write_text(path.read_text().replace(old, new))
    os.utime(path, (1e9, 1e9))


def test_inputs_are_identified_by_content(tmp_path):
    (tmp_path / "edges.tsv").write_text("b\ta\nc\ta\nd\tb\ne\tb\n")
    (tmp_path / "mine.txt").write_text("5 2\na 1 0\nb 1 1\nc 0 1\nd 2 1\ne 1 3\n")
    embeddings = {"mine": {"edges": "mine.txt"}}
    project = WorkflowProject(tmp_path, graphs=["cc", "edges.tsv"], embeddings=embeddings)
    targets = ["results/quick/measures/edges/mine/seed0.json", "results/quick/go.json.xz"]
    project.run(*targets, "--max-checksum-file-size", "0")
    for name in ("edges.tsv", "mine.txt", "tiny.obo"):
        (tmp_path / name).touch()
    assert not project.plan_jobs(*targets)
    replace_keeping_size_and_time(tmp_path / "mine.txt", "e 1 3", "e 1 4")
    replace_keeping_size_and_time(tmp_path / "tiny.obo", "tiny/1", "tiny/2")
    assert project.plan_jobs(*targets) == {"score": 1, "extract_go": 1}
    replace_keeping_size_and_time(tmp_path / "edges.tsv", "e\tb", "e\tc")
    assert project.plan_jobs(*targets)["read_graph"] == 1


def test_a_replaced_unpinned_download_is_detected(tmp_path):
    path, target = tmp_path / "results/downloads/go-2030-01-01.obo", "results/quick/go.json.xz"
    with serve_downloads() as server:
        downloads = {"archive": f"{server.url}/ok"}
        project = WorkflowProject(
            tmp_path, ontology=None, release="2030-01-01", downloads=downloads
        )
        project.run(target)
    assert path.read_bytes() == BODY and not project.plan_jobs(target)
    path.write_bytes(WRONG_BODIES["text"])
    os.utime(path, (1e9, 1e9))
    assert "not in .obo format" in project.run(target, should_succeed=False)
    assert path.read_bytes() == WRONG_BODIES["text"]


def test_an_orphaned_job_exits_before_the_restarted_run_begins(tmp_path):
    project, target = WorkflowProject(tmp_path), "results/quick/models/cc/diagonal-d10/seed0.npz"
    project.run("results/quick/graphs/cc/paths.npz")
    # The first run's job would save its model as soon as the second run had saved one.
    script = tmp_path / "scripts/fit.py"
    source = script.read_text()
    script.write_text(
        "import os, pathlib, time\n"
        "from ggn.benchmark.workflow.job import run_job\n"
        "with run_job(snakemake.log[0]):\n"
        "    pathlib.Path('started').touch()\n"
        "    model = pathlib.Path(snakemake.output.models[0])\n"
        "    while not model.exists(): time.sleep(0.01)\n"
        "    model.write_text('stale')\n"
    )
    first_run = project.start(target)
    wait_until((tmp_path / "started").exists)
    first_run.kill()
    script.write_text(source)
    assert "Waiting for the jobs" in project.run(target, "--config", "epochs=7")
    assert ggn.load(tmp_path / target).meta["settings"]["epochs"] == 7


def test_a_job_that_starts_after_a_restart_does_nothing(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv(fencing.TOKEN_VARIABLE, "quick/new")
    fencing.acquire_run()
    job = (
        "from ggn.benchmark.workflow.job import run_job\n"
        "with run_job('log'): open('output', 'w').close()"
    )
    for token, is_current in (("quick/old", False), ("quick/new", True)):
        monkeypatch.setenv(fencing.TOKEN_VARIABLE, token)
        assert (subprocess.call([sys.executable, "-c", job]) == 0) == is_current
        assert (tmp_path / "output").exists() == is_current
    monkeypatch.setenv(fencing.TOKEN_VARIABLE, "quick/old")
    with pytest.raises(ggn.GgnError, match="restarted"):
        fencing.validate_token()


def test_a_job_cannot_import_the_packages_of_snakemakes_python(tmp_path):
    (tmp_path / "host").mkdir()
    (tmp_path / "host/host_only.py").touch()
    job = (
        "import sys; sys.path.append('host')\n"
        "from importlib.util import find_spec\n"
        "from ggn.benchmark.workflow.job import run_job\n"
        "assert find_spec('host_only')\n"
        "with run_job('log'): assert find_spec('numpy') and not find_spec('host_only')"
    )
    environment = {**os.environ, fencing.TOKEN_VARIABLE: "quick/new"}
    subprocess.run([sys.executable, "-c", job], cwd=tmp_path, env=environment, check=True)
