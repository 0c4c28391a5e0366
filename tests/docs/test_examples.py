"""The manual's commands and programs."""

import os
import re
import shlex
import subprocess
from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import ROOT
from manual import (
    PAGES,
    PUBLIC_FILES,
    copy_example_files,
    find_code_blocks,
    find_commands,
    read_page,
)
from matplotlib.image import imread
from workflow_helpers import WorkflowProject

import ggn

# A trained model's numbers differ a little between CPUs, and so do the reasons of `suggest`.
TRAINED_MODEL_COMMANDS = ("evaluate", "nearest", "suggest")


@pytest.fixture(scope="module")
def directory(tmp_path_factory):
    path, data = tmp_path_factory.mktemp("manual"), os.environ.get("GGN_DATA")
    copy_example_files(path, data and Path(data))
    return path


def parse_cells(line):
    return [float(x) if re.fullmatch(r"-?\d+\.\d+", x) else x for x in line.split()]


def approximate_cells(cells, **tolerance):
    return [x if isinstance(x, str) else pytest.approx(x, **tolerance) for x in cells]


def parse_leading_cells(line):
    """A row's words and numbers, up to the evidence of `suggest`."""
    return parse_cells(" ".join(line.split("\t")[:5] if line.count("\t") > 5 else [line]))


def find_output_paths(arguments):
    return [name for option, name in pairwise(arguments) if option in ("-o", "--plot", "--map")]


def assert_is_complete(path):
    if path.suffix == ".npz":
        assert len(ggn.load(path)) == len(ggn.read_graph("go:cc"))
    elif path.suffix == ".png":
        assert len(np.unique(imread(path).reshape(-1, 4), axis=0)) > 100  # colours
    elif path.suffix == ".html":
        assert path.read_text().count("<tr") > 2
    elif path.suffix == ".pdf":
        assert path.read_bytes().endswith(b"%%EOF\n")
    elif path.suffix == ".obo":
        assert path.read_text().count("[Term]")
    elif path.suffix == ".xlsx":
        assert all(
            len(sheet) > 1 for sheet in pd.read_excel(path, None, engine="calamine").values()
        )
    else:
        table = pd.read_csv(path, sep="\t")
        assert min(table.shape) > 1 and table.iloc[:, 0].notna().all()


@pytest.mark.parametrize("page", [page for page in PAGES if find_code_blocks(page, "python")])
def test_the_programs(directory, monkeypatch, page):
    monkeypatch.chdir(directory)
    for program in find_code_blocks(page, "python"):
        if not program.startswith("# ggn/"):
            assert "assert " in program
            exec(program, {})


@pytest.mark.parametrize("page", [page for page in PAGES if find_commands(page)])
def test_the_commands(cli, directory, monkeypatch, request, page):
    if any(word in PUBLIC_FILES for words, _ in find_commands(page) for word in words):
        request.getfixturevalue("data")
    monkeypatch.chdir(directory)
    for (program, *arguments), expected_lines in find_commands(page):
        if program == "cat":
            printed = Path(*arguments).read_text().splitlines()
        else:
            result = cli(*arguments)
            assert result.exit_code == 0, result.output
            printed = result.stdout.splitlines() or result.stderr.splitlines()[-1:]
            for name in find_output_paths(arguments):
                assert_is_complete(Path(name))
        if arguments[0] in TRAINED_MODEL_COMMANDS and expected_lines:
            assert len(printed) == len(expected_lines) or "…" in expected_lines
            rows = [parse_leading_cells(line) for line in printed]
            for line in set(expected_lines) - {"…"}:
                assert approximate_cells(parse_leading_cells(line), rel=0.15, abs=0.05) in rows
        elif expected_lines:
            expected = [approximate_cells(parse_cells(line), abs=1e-4) for line in expected_lines]
            assert list(map(parse_cells, printed)) == expected


def test_the_long_commands_can_be_planned(tmp_path):
    project = WorkflowProject(
        tmp_path, ontology=None, methods=["rank4"], baselines=["wang"], seeds=1
    )
    (tmp_path / "mine.txt").write_text("GO:0005634 1 2\n")
    lines = {
        line for page in PAGES for x in find_code_blocks(page, "sh") for line in x.splitlines()
    }
    calls = set()
    for program, *arguments in (shlex.split(line, comments=True) for line in lines):
        if program == "make":
            planned = subprocess.check_output(["make", "-n", *arguments], cwd=ROOT, text=True)
            calls.update(re.findall(r"snakemake --cores all (.*)", planned))
        else:
            # A test of its own runs in conda, which this machine may lack.
            calls.add(shlex.join(arguments).replace("--use-conda", ""))
    assert len(calls) > 8
    for call in calls:
        assert project.plan_jobs(*shlex.split(call))["table"], call


def test_the_four_extensions(tmp_path):
    methods = {"methods": ["diagonal", "rank1-hinge"], "baselines": ["projection"]}
    project = WorkflowProject(tmp_path, **methods)
    for block in find_code_blocks("docs/explanation/architecture.md", "python"):
        name, dictionary_name, appends, code = re.fullmatch(
            r"# (\S+\.py)(?:, in (\w+))?(, at the end)?\n(.*)", block, re.S
        ).groups()
        if dictionary_name:
            start = rf"^{dictionary_name}\b.* = {{\n"
            text = (tmp_path / name).read_text()
            end = re.search(start, text, re.M).end()
            code = text[:end] + code + text[end:]
        elif appends:
            code = (tmp_path / name).read_text() + code
        (tmp_path / name).write_text(code)
    project.run("table8", "table7", "one_parent")
    table = project.read_table("table8").groupby("method")["mean"].max()
    assert table.between(0, 9).all() and list(table.index) == [
        "diagonal",
        "projection",
        "rank1-hinge",
    ]
    assert "Rank 1, hinge (ours)" in (project.results / "tables/table8.md").read_text()
    assert project.read_table("table7")["settings"].tolist() == ["dim 50"]
    scores = project.read_table("one_parent").query("measure == 'mean_reciprocal_rank'")
    assert scores["method"].tolist() == ["rank4"]
    (path,) = project.results.glob("models/cc+tree/rank4*/seed0.npz")
    model = ggn.load(path)
    assert scores["mean"].item() == pytest.approx(
        compute_mean_reciprocal_rank(project.read_graph(), model), 1e-3
    )


def compute_mean_reciprocal_rank(graph, model):
    """Of the parents that a tree of first parents lacks, among the terms that are no ancestors."""
    tree = ggn.Graph.from_edges((x, min(graph.parents(x))) for x in graph if graph.parents(x))
    ranks = []
    for term in graph:
        negatives = set(graph) - {term, *graph.ancestors(term)}
        for parent in set(graph.parents(term)) - set(tree.ancestors(term)):
            ranks.append(1 + sum(model.kl(x, term) < model.kl(parent, term) for x in negatives))
    return np.mean(1 / np.array(ranks))


def test_links_between_pages():
    for page in [*PAGES, "CONTRIBUTING.md", "results/published/README.md"]:
        for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", read_page(page)):
            file = (ROOT / page).parent / target if target else ROOT / page
            assert file.exists(), (page, target)
            if anchor:
                headings = re.findall(r"^#+ (.*)", file.read_text().lower(), re.M)
                slugs = [re.sub(r"[^\w -]", "", x).replace(" ", "-") for x in headings]
                assert anchor in slugs, (page, anchor)
