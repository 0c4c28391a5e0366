"""The Triton back end beyond its gradients: compiling, the first-use check, and checkpoints."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from helpers import DEVICES, ROOT, TRITON_DEVICES, make_chain, make_random_dag

import ggn
from ggn.gaussians.backends import selection
from ggn.gaussians.backends.torch.paper import PaperTorchBackend
from ggn.gaussians.cost import is_faster_on_gpu
from ggn.gaussians.fit import initialize_parameters
from ggn.gaussians.settings import build_settings

paper = pytest.importorskip("ggn.gaussians.backends.triton.paper")

GRAPH = make_random_dag(5, 0, roots=2)
SETTINGS = build_settings(len(GRAPH), rank=1, dim=3, recipe="paper")
START = initialize_parameters(len(GRAPH), SETTINGS)
# The most that one block may use, by compute capability: an A100's and an H100's.
SHARED_MEMORY_BYTES = {80: 163 * 1024, 90: 227 * 1024}


def test_triton_kernels_compile_and_fit_shared_memory():
    environment = {key: value for key, value in os.environ.items() if key != "TRITON_INTERPRET"}
    environment["PYTHONPATH"] = os.pathsep.join([str(ROOT), *sys.path])
    command = [sys.executable, Path(__file__).with_name("compile_triton_kernels.py")]
    compiled = json.loads(subprocess.check_output(command, env=environment))
    for capability, limit in SHARED_MEMORY_BYTES.items():
        usage = [(name, size) for target, name, size in compiled if target == capability]
        assert len(dict(usage)) == 6
        assert all(size <= limit for _, size in usage), usage


@pytest.fixture
def create_backend(monkeypatch):
    """Select Triton on the CPU too, as on a GPU."""
    monkeypatch.setattr(selection, "select_library", lambda settings, device: "triton")
    selection._warn_once.cache_clear()
    return lambda device: selection.create_backend(GRAPH, SETTINGS, START, device, 1)


@pytest.mark.parametrize("device", TRITON_DEVICES)
def test_triton_is_used_if_it_agrees_with_torch(create_backend, caplog, device):
    assert isinstance(create_backend(device), paper.PaperTritonBackend)
    assert not caplog.text


@pytest.mark.parametrize("device", TRITON_DEVICES)
@pytest.mark.parametrize(
    ("kernel", "buffer", "factor", "cause"),
    [
        ("sum_tiles", "node_losses", 1.01, "loss"),
        ("accumulate_pairs", "grad_v", 1.05, "gradient"),
        ("backpropagate_rows", "grad_rows", np.nan, "gradient"),
        ("prepare_rows", "adam_steps", 1.2, "update"),
    ],
)
def test_triton_gives_way_to_torch_if_it_disagrees(
    create_backend, monkeypatch, caplog, device, kernel, buffer, factor, cause
):
    launch = paper.PaperTritonBackend._launch

    def launch_and_corrupt(self, launched, *arguments, **options):
        launch(self, launched, *arguments, **options)
        if launched.__name__ == kernel:
            self._arguments[buffer] *= factor

    monkeypatch.setattr(paper.PaperTritonBackend, "_launch", launch_and_corrupt)
    assert isinstance(create_backend(device), PaperTorchBackend)
    assert f"disagree with torch in the {cause}" in caplog.text


def test_triton_gives_way_to_torch_with_one_warning_if_it_cannot_compile(
    create_backend, monkeypatch, caplog
):
    def fail(*arguments, **options):
        raise RuntimeError("at 3:4\nout of resource: shared memory")

    monkeypatch.setattr(paper.PaperTritonBackend, "_launch", fail)
    assert all(isinstance(create_backend("cpu"), PaperTorchBackend) for _ in range(2))
    assert caplog.messages == [
        "the GPU kernels cannot be used (out of resource: shared memory); training in torch instead"
    ]


@pytest.mark.parametrize("device", TRITON_DEVICES)
def test_triton_checkpoints_resume_exactly_and_in_torch(device):
    graph = GRAPH if device == "cpu" else make_random_dag(3000, 0)
    arguments = graph, SETTINGS, initialize_parameters(len(graph), SETTINGS), device
    backend = paper.PaperTritonBackend(*arguments)
    backend.run_epoch(0)
    resumed, in_torch = paper.PaperTritonBackend(*arguments), PaperTorchBackend(*arguments)
    for other in (resumed, in_torch):
        other.set_state(backend.get_state())
    assert (
        backend.run_epoch(1)
        == resumed.run_epoch(1)
        == pytest.approx(in_torch.run_epoch(1), rel=1e-4)
    )
    np.testing.assert_array_equal(resumed.get_state()["state"], backend.get_state()["state"])
    np.testing.assert_allclose(
        in_torch.get_parameters().mean, backend.get_parameters().mean, atol=1e-3
    )


@pytest.mark.parametrize("device", DEVICES[1:])
@pytest.mark.parametrize(
    "graph", [ggn.Graph.from_edges([], ["a"]), make_chain(2), make_chain(300)], ids=len
)
@pytest.mark.parametrize("objective", ["paper", "margin"])
def test_triton_trains_extreme_graphs_as_the_cpu_does(caplog, device, graph, objective):
    options = {"recipe": "paper", "objective": objective, "epochs": 5}
    gpu, cpu = (ggn.train(graph, device=name, **options) for name in (device, "cpu"))
    assert gpu.history.epochs[-1][0] == pytest.approx(cpu.history.epochs[-1][0], rel=1e-3)
    assert "kernels" not in caplog.text


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"recipe": "paper"}, "triton"),
        ({"recipe": "paper", "objective": "margin", "dim": 50}, "triton"),
        ({"recipe": "paper", "dim": 100}, "torch"),
        ({"recipe": "fast"}, "torch"),
    ],
)
def test_triton_is_selected_for_the_paper_recipe_on_a_gpu(options, expected):
    assert selection.select_library(build_settings(100, **options), "cuda") == expected


def test_auto_selects_a_gpu_only_where_it_is_faster():
    bp, toy = (28_890, 683_596), (20, 50)
    assert is_faster_on_gpu(build_settings(bp[0], recipe="paper"), *bp, threads=16)
    assert not is_faster_on_gpu(build_settings(toy[0], recipe="paper"), *toy)
    assert not is_faster_on_gpu(build_settings(bp[0]), *bp)
