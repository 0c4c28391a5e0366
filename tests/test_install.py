"""The package in an empty environment, outside the checkout: `make test-install`."""

import json
import os
import subprocess
import sys

import pytest
from environments import create_environment
from helpers import CASES, ROOT
from manual import copy_example_files

pytestmark = pytest.mark.install
EXPECTED_OUTPUTS = {
    "similarity cc.npz nucleus nucleolus": "\nnucleus\tnucleolus\t",
    "nearest cc.npz nucleus --by ancestors": "intracellular membrane-bounded organelle",
    "plot cc.npz nucleus -o nucleus.pdf": "",
    "leaderboard go:cc cc.npz": "\tyours\t",
    "export cc.npz": "mean_1",
    "genes a.tsv -o scores.xlsx --json": '"pairs": 9',
    "match a.tsv --gene A": "A\t1\tB",
    "enrich a.tsv --genes g.txt --fdr 1 --plot dots.svg": "nucleolus",
    "summarise enrichment.tsv --map map.pdf": "representative",
    "search go:cc nucleous": "nucleolus",
    "suggest e.tsv --name a --top 1": "probability",
}


@pytest.fixture(scope="module")
def requirements(tmp_path_factory):
    directory = tmp_path_factory.mktemp("dist")
    subprocess.run([sys.executable, "-m", "build", "--outdir", directory, ROOT], check=True)
    (wheel,) = directory.glob("*.whl")
    return {"wheel": wheel, "git": f"git+{ROOT.as_uri()}"}


@pytest.fixture(scope="module")
def run(requirements, tmp_path_factory):
    """Each new environment compiles the kernels again, so only this one runs every command."""
    return create_runner(tmp_path_factory.mktemp("commands"), requirements["wheel"], "3.15")


def create_runner(directory, requirement, python_version):
    """Return a function that runs a program of a new environment, on inputs in `directory`."""
    programs = create_environment(directory / "venv", requirement, python_version)
    copy_example_files(directory)
    (directory / "a.tsv").write_text("A\tGO:0005634\nB\tGO:0005730\nC\tGO:0005739\n")
    (directory / "g.txt").write_text("B\n")
    edges = [f"{a} {b}\t{parent}\n" for a in "abcd" for b in "xyz" for parent in (a, b)]
    edges += [f"{parent}\troot\n" for parent in "abcdxyz"]
    (directory / "e.tsv").write_text("".join(edges))
    environment = os.environ | {"XDG_CACHE_HOME": str(directory / "cache"), "PYTHONPATH": ""}

    def call(program, *arguments, status=0):
        command = [programs / program, *arguments]
        done = subprocess.run(
            command, cwd=directory, env=environment, capture_output=True, text=True
        )
        assert done.returncode == status, done.stderr
        return done.stderr if status else done.stdout

    return call


def assert_complete_without_torch(run):
    installed = {x["name"].lower() for x in json.loads(run("pip", "list", "--format", "json"))}
    assert not [name for name in installed if name.startswith(("torch", "nvidia", "snakemake"))]
    installed_files = set(run("pip", "show", "--files", "ggn").split())
    tracked_files = subprocess.check_output(["git", "ls-files", "ggn"], cwd=ROOT, text=True)
    assert set(tracked_files.split()) - installed_files == set()
    assert "4196" in run("ggn", "info", "go:cc")


def test_the_wheel_on_the_latest_python(run):
    assert_complete_without_torch(run)


@pytest.mark.parametrize(
    ("source", "python_version"), [("wheel", "3.14"), ("git", "3.14"), ("git", "3.15")]
)
def test_the_other_installations(requirements, tmp_path, source, python_version):
    assert_complete_without_torch(create_runner(tmp_path, requirements[source], python_version))


@pytest.mark.parametrize("extra", ["workflow", "encoder"])
def test_an_unavailable_extra_names_the_python_that_it_needs(run, requirements, extra):
    message = run("pip", "install", f"{requirements['wheel']}[{extra}]", status=1)
    assert "needs.python3.14" in message.strip().splitlines()[-1]


def test_every_command_works(run):
    run("ggn", "train", "go:cc", "-o", "cc.npz")
    loss = json.loads(run("ggn", "evaluate", "go:cc", "cc.npz", "--json"))["loss"]
    assert loss < 2.3337  # the authors' embedding
    for command, expected in EXPECTED_OUTPUTS.items():
        assert expected in run("ggn", *command.split())


@pytest.mark.parametrize(
    "options", ["--recipe paper", "--objective margin", "--objective parents --names"]
)
def test_every_built_in_way_to_train_works(run, options):
    run("ggn", "train", "e.tsv", "-o", "e.npz", *options.split())
    rows = run("ggn", "nearest", "e.npz", "a x", "--by", "ancestors", "--top", "3").splitlines()
    assert {row.split("\t")[0] for row in rows[1:]} == {"a", "x", "root"}


def test_a_stored_encoder_opens(run):
    program = "from ggn import *; import sys; print(Graph2Gauss.load(sys.argv[1]))"
    assert "from 3 inputs" in run("python", "-c", program, CASES / "format1/encoder.npz")


def test_what_needs_torch_says_how_to_get_it(run):
    message = run("ggn", "train", "e.tsv", "-o", "e.npz", "--device", "cuda", status=1)
    assert "pip install torch" in message and len(message.splitlines()) == 1
