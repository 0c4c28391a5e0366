"""The workflow in conda: `make test-conda`."""

import json
import shutil

import pytest
from download_server import serve_downloads
from environments import create_environment
from helpers import ROOT
from workflow_helpers import WorkflowProject


@pytest.mark.conda
def test_the_workflow_runs_in_conda(tmp_path, tmp_path_factory):
    assert shutil.which("conda"), "this needs conda 24.7.1 or newer on PATH"
    # The host has another Python than the jobs, and no package that would hide a missing one.
    programs = create_environment(tmp_path_factory.mktemp("host") / "venv", "snakemake", "3.15")
    python = programs / "python"
    baselines = ["resnik", "svd-anc", "deepwalk", "graph2gauss"]
    with serve_downloads() as server:
        config = {"ontology": None, "release": "2030-01-01", "methods": ["rank1"]}
        downloads = {"archive": f"{server.url}/ok"}
        project = WorkflowProject(
            tmp_path, python, baselines=baselines, downloads=downloads, **config
        )
        project.run("table2", "figure2", "--use-conda", "--conda-prefix", ROOT / ".conda/envs")
    assert project.read_table("table2")["method"].tolist() == [*baselines, "rank1"]
    packages = json.loads((project.results / "provenance.json").read_text())["packages"]
    assert packages["gensim"] == "4.4.0"  # which the host's Python cannot have
