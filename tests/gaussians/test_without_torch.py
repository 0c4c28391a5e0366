"""The light install, in a process that cannot find torch."""

import json
import subprocess
import sys

import numpy as np
import pytest
from helpers import ROOT, make_anatomy, make_citation_network, write_obo

import ggn

OPTIONS_BY_MODEL = {
    "fast": [],
    "paper": ["--recipe", "paper"],
    "margin": ["--objective", "margin"],
    "margin-paper": ["--objective", "margin", "--recipe", "paper"],
    "parents": ["--objective", "parents"],
    "names": ["--objective", "parents", "--names"],
}
INSTALL_HINT = "torch is not installed (run `pip install torch`)"
PROGRAM = """
import json, logging.handlers, sys
from importlib.machinery import PathFinder

class WithoutTorch(PathFinder):
    @classmethod
    def find_spec(cls, name, path=None, target=None):
        return None if name == "torch" else super().find_spec(name, path, target)

sys.meta_path[sys.meta_path.index(PathFinder)] = WithoutTorch

from ggn import *
from ggn.cli import main
from ggn.core import devices
from ggn.gaussians import fit, settings

directory, trained, results = sys.argv[1], json.loads(sys.argv[2]), {}
graph, encoder = f"{directory}/body.obo", Graph2Gauss.load(f"{directory}/encoder.npz")
for name, options in trained.items():
    arguments = ["train", graph, "-o", f"{directory}/{name}.npz", "--epochs", "3", *options]
    main(arguments, standalone_mode=False)
encoder.save(f"{directory}/again.npz")
results["loaded"] = load(f"{directory}/encoder.npz").mean.tolist()

settings.OBJECTIVES += ("hinge",)
for name, attempt in {
    "cuda": lambda: train(graph, device="cuda"),
    "objective": lambda: train(graph, objective="hinge"),
    "graph2gauss": lambda: train_graph2gauss(graph),
    "to_torch": lambda: load(f"{directory}/fast.npz").to_torch(),
    "embed": lambda: encoder.embed([[0.0] * 30]),
}.items():
    try:
        attempt()
    except GgnError as error:
        results[name] = str(error)

devices._has_cuda_driver, log = lambda: True, logging.handlers.BufferingHandler(99)
logging.getLogger("ggn").addHandler(log)
train("go:cc", epochs=1)  # for which `auto` does not look for a GPU
results["hints_by_default"] = len(log.buffer)
fit.is_faster_on_gpu = lambda *arguments: True
results["device"] = train(graph, epochs=1).meta["device"]
results["hints"] = [record.getMessage() for record in log.buffer]
print(json.dumps(results))
"""


@pytest.fixture(scope="module")
def light(tmp_path_factory):
    """The directory that the process wrote to, and the results that it printed."""
    directory, network = tmp_path_factory.mktemp("light"), make_citation_network(30)
    write_obo(directory / "body.obo", make_anatomy())
    encoder = ggn.train_graph2gauss(network.edges, network.attributes, dim=2, hidden=4, epochs=2)
    encoder.save(directory / "encoder.npz")
    command = [sys.executable, "-c", PROGRAM, directory, json.dumps(OPTIONS_BY_MODEL)]
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
        return directory, json.loads(subprocess.check_output(command, cwd=ROOT))


@pytest.mark.parametrize("name", OPTIONS_BY_MODEL)
def test_every_built_in_objective_gives_the_same_model(light, cli, tmp_path, name):
    directory, output = light[0], tmp_path / "m.npz"
    cli(
        "train",
        directory / "body.obo",
        "-o",
        output,
        "--epochs",
        3,
        "--device=cpu",
        *OPTIONS_BY_MODEL[name],
    )
    assert output.read_bytes() == (directory / f"{name}.npz").read_bytes()


@pytest.mark.parametrize("attempt", ["cuda", "objective", "graph2gauss", "embed", "to_torch"])
def test_features_that_need_torch_give_the_install_command(light, attempt):
    assert light[1][attempt].endswith(INSTALL_HINT)


def test_an_unusable_gpu_is_skipped_with_one_hint(light):
    assert light[1]["hints_by_default"] == 0
    (hint,) = light[1]["hints"]
    assert light[1]["device"] == "cpu" and INSTALL_HINT in hint and "\n" not in hint


def test_a_saved_graph2gauss_round_trips(light):
    directory, results = light
    with np.load(directory / "again.npz") as again, np.load(directory / "encoder.npz") as first:
        np.testing.assert_equal(dict(again), dict(first))
    np.testing.assert_array_equal(results["loaded"], ggn.load(directory / "encoder.npz").mean)
