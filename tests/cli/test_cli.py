import json
import subprocess
import sys

import pytest
import torch
from helpers import CASES, get_edge_set, make_random_dag, write_edges

import ggn

BASE = CASES / "00_base.obo"


def parse_strict_json(text):
    return json.loads(text, parse_constant=pytest.fail)


def test_info_train_evaluate(cli, tmp_path):
    assert parse_strict_json(cli("info", BASE, "--json").stdout)["ancestor_pairs"] == 3
    trained = cli("train", BASE, "-o", tmp_path / "new/m.npz", "--epochs", 40, "--rank", 1)
    assert trained.stdout == "" and "40/40" in trained.stderr
    measures = parse_strict_json(cli("evaluate", BASE, tmp_path / "new/m.npz", "--json").stdout)
    assert measures["loss"] > 0 and measures["db_ancestors_rest"] is None  # a chain has no rest
    assert "loss  " in cli("evaluate", BASE, tmp_path / "new/m.npz").stdout


def test_json_encodes_infinity_as_string(cli, tmp_path):
    (tmp_path / "v.txt").write_text("GO:9900001 1 0\nGO:9900002 1 1\nGO:9900003 0 1\n")
    measures = parse_strict_json(cli("evaluate", BASE, tmp_path / "v.txt", "--json").stdout)
    assert measures["db_ancestors_descendants"] == "inf"


def test_line_order_does_not_change_the_model(cli, tmp_path):
    path = write_edges(make_random_dag(40, 0), tmp_path / "a.tsv")
    (tmp_path / "b.tsv").write_text("\n".join(path.read_text().splitlines()[::-1]))
    for name in "ab":
        cli("train", tmp_path / f"{name}.tsv", "-o", tmp_path / f"{name}.npz", "--device", "cpu")
    assert (tmp_path / "a.npz").read_bytes() == (tmp_path / "b.npz").read_bytes()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["info", CASES / "12a_empty.obo"], "12a_empty.obo: holds no terms"),
        (["info", BASE, "--max-pairs", 2], "00_base.obo: the graph has more than 2 ancestor pairs"),
        (["info", CASES], "Is a directory"),
        (["evaluate", BASE, "absent.npz"], "absent.npz: No such file"),
        (
            ["evaluate", CASES / "19b_no_header.tsv", CASES / "format1.npz"],
            "format1.npz: the embedding lacks 4",
        ),
        (["train", BASE, "-o", CASES], "it is a directory"),
        (["train", BASE, "-o", BASE / "m.npz"], "not a writable directory"),
    ],
)
def test_bad_input_gives_one_line(cli, arguments, cause):
    result = cli(*arguments)
    assert result.exit_code == 1 and result.stdout == ""
    assert cause in result.stderr and result.stderr.count("\n") == 1


def test_the_graph_is_never_overwritten(cli, tmp_path):
    graph = make_random_dag(9, 0)
    path = write_edges(graph, tmp_path / "a.tsv")
    assert "this is an input" in cli("train", path, "-o", path).stderr
    assert get_edge_set(ggn.read_graph(path)) == get_edge_set(graph)


@pytest.mark.skipif(torch.cuda.is_available(), reason="needs a machine without a CUDA device")
def test_cuda_without_gpu_is_rejected(cli, tmp_path):
    result = cli("train", BASE, "-o", tmp_path / "m.npz", "--device", "cuda")
    assert result.exit_code == 1 and "device cuda was requested" in result.stderr


@pytest.mark.parametrize("arguments", [["--help"], ["info", BASE]])
def test_help_and_info_do_not_import_torch(arguments):
    command = [sys.executable, "-X", "importtime", "-m", "ggn", *arguments]
    imports = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert "click" in imports and "torch" not in imports
