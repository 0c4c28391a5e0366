"""Every input of every command may be a pipe, and gives the same output as a file."""

import inspect
import os
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner
from helpers import make_anatomy, write_edges, write_obo

import ggn
from ggn.cli import main

GENES = "genes annotations.tsv --ontology graph.obo -o out.tsv"
MATCH = "match annotations.tsv --ontology graph.obo -o out.tsv"
COMMANDS = [
    "info graph.obo",
    "info edges.tsv",
    "info matrix.npz",
    "train graph.obo -o out.npz --epochs 2 --device cpu",
    "evaluate graph.obo model.npz vectors.tsv",
    "evaluate matrix.npz array.npy",
    "similarity model.npz --pairs term_pairs.tsv --graph graph.obo",
    "nearest vectors.tsv eye --graph graph.obo",
    "plot model.npz eye -o out.svg --graph graph.obo",
    "export model.npz",
    "search graph.obo eye",
    "search model.npz eye",
    f"{GENES} --genes genes.txt --vectors out.npz --report out.csv",
    f"{GENES} --genes genes.txt --vectors out.npz --embedding model.npz",
    f"{GENES} --pairs gene_pairs.tsv",
    f"{MATCH} --queries queries.tsv",
    f"{MATCH} --gene g1 --embedding model.npz",
    f"{MATCH} --terms eye --disease-genes disease_genes.tsv --shortlist shortlist.txt",
    "enrich annotations.tsv --ontology graph.obo --genes genes.txt --background all.txt --fdr 1",
    "summarise results.tsv --ontology graph.obo",
    "suggest graph.obo --terms terms.txt --encoder none",
    "suggest graph.obo --names names.txt --encoder none",
    "suggest graph.obo --reviewed reviewed.tsv",
]
INPUT_SUFFIXES = (".obo", ".tsv", ".txt", ".npz", ".npy")
CASES = [
    (command, name)
    for command in COMMANDS
    for name in command.split()
    if name.endswith(INPUT_SUFFIXES) and not name.startswith("out.")
]


@pytest.fixture(scope="module")
def input_directory(tmp_path_factory):
    from scipy.sparse import save_npz

    directory = tmp_path_factory.mktemp("inputs")
    graph = ggn.read_graph(write_obo(directory / "graph.obo", make_anatomy()))
    ids, rng = graph.ids.tolist(), np.random.default_rng(0)
    write_edges(graph, directory / "edges.tsv")
    save_npz(directory / "matrix.npz", graph.adjacency)
    ggn.train(graph, epochs=2, device="cpu").save(directory / "model.npz")
    np.save(directory / "array.npy", vectors := rng.normal(size=(len(ids), 3)))
    tables = {
        "vectors.tsv": [(key, *vector) for key, vector in zip(ids, vectors, strict=True)],
        "annotations.tsv": [(f"g{k % 12}", key) for k, key in enumerate(ids)],
        "queries.tsv": [("query", ids[5]), ("query", ids[9])],
        "term_pairs.tsv": [ids[1:3], ids[3:5]],
        "gene_pairs.tsv": [("g1", "g2"), ("g3", "g4")],
        "genes.txt": [[f"g{k}"] for k in range(4)],
        "all.txt": [[f"g{k}"] for k in range(10)],
        "disease_genes.tsv": [("gene_symbol", "disease_id"), ("ABC1", "g1"), ("XYZ2", "g2")],
        "shortlist.txt": [["ABC1"]],
        "results.tsv": [("id", "pvalue"), (ids[3], 0.01), (ids[7], 0.02)],
        "terms.txt": [[ids[8]], [ids[9]]],
        "names.txt": [["left eye vein"]],
        "reviewed.tsv": [("query", "parent", "accept"), (ids[-1], ids[1], "yes")],
    }
    for name, rows in tables.items():
        (directory / name).write_text("".join("\t".join(map(str, row)) + "\n" for row in rows))
    return directory


def run_command(arguments, stdin=None):
    """Standard output, and the content of each output file, which is then removed."""
    result = CliRunner().invoke(main, arguments, input=stdin, catch_exceptions=False)
    assert result.exit_code == 0, result.stderr
    outputs = {"-": result.stdout}
    for path in sorted(Path().glob("out.???")):
        outputs[path.name] = path.read_bytes()
        path.unlink()
    return outputs


@pytest.mark.parametrize(("command", "name"), CASES)
def test_a_pipe_gives_the_output_of_a_file(input_directory, monkeypatch, command, name):
    monkeypatch.chdir(input_directory)
    expected, content = run_command(command.split()), Path(name).read_bytes()
    read_end, write_end = os.pipe()
    with os.fdopen(write_end, "wb") as stream:
        stream.write(content)  # it fits into the pipe's buffer
    with os.fdopen(read_end, "rb"):
        for pipe in ("-", f"/dev/fd/{read_end}"):
            actual = run_command(command.replace(f" {name}", f" {pipe}").split(), content)
            assert remove_labels(actual, Path(pipe).name) == remove_labels(
                expected, Path(name).stem
            )


def remove_labels(outputs, stem):
    """`evaluate` names its inputs by path, and `enrich` a list by its file's stem."""
    lines = (x for x in outputs["-"].splitlines() if not x.startswith(("measure ", "pearson_")))
    return outputs | {"-": [line.lstrip("'").removeprefix(f"{stem}\t").split() for line in lines]}


def test_the_leaderboard_reads_an_embedding_from_standard_input(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    ids = ggn.read_graph("go:cc").ids
    ggn.VectorEmbedding(ids, np.random.default_rng(0).normal(size=(len(ids), 3))).save("v.npz")
    expected = run_command(["leaderboard", "go:cc", "v.npz"])
    assert "yours" in expected["-"]
    assert run_command(["leaderboard", "go:cc", "-"], Path("v.npz").read_bytes()) == expected


def test_two_inputs_cannot_share_standard_input(cli):
    result = cli("genes", "-", "--pairs", "-", "-o", "-")
    assert result.exit_code == 1 and "only one input can be '-'" in result.stderr


def test_public_functions_list_all_their_parameters():
    functions = filter(inspect.isfunction, (getattr(ggn, name) for name in ggn.__all__))
    assert [x.__name__ for x in functions if "**" in str(inspect.signature(x))] == []


@pytest.mark.parametrize(
    ("command", "title", "items"),
    [
        (
            f"{MATCH} --terms eye --disease-genes disease_genes.tsv --shortlist -",
            "Genes",
            ["ABC1", "XYZ2"],
        ),
        (f"{GENES} --genes -", "Genes", ["g1", "g2", "g3"]),
        ("suggest graph.obo --encoder none --terms -", "Terms", ["eye vein", "lung vein"]),
    ],
)
def test_titled_line_gives_the_output_of_separate_lines(
    input_directory, monkeypatch, command, title, items
):
    monkeypatch.chdir(input_directory)
    expected = run_command(command.split(), "\n".join(items))
    assert run_command(command.split(), f"{title}\n{', '.join(items)}\n") == expected
    assert run_command(command.split(), items[0]) != expected
