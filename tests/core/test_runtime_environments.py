"""Unusable GPUs, changed torch settings and a read-only install, simulated with mocks."""

import errno
from contextlib import contextmanager

import numpy as np
import pytest
import torch
from helpers import make_chain, make_citation_network
from numba.core import caching

import ggn
from ggn.core import devices, jit
from ggn.gaussians.backends import selection
from ggn.gaussians.backends.torch.fast import FastTorchBackend


def create_failing_function(error):
    def raise_error(*arguments, **options):
        raise error

    return raise_error


def test_gpu_without_kernels_is_not_used(monkeypatch, caplog):
    error = RuntimeError("CUDA error: no kernel image is available\nCompile with ...")
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    monkeypatch.setattr(devices, "_has_cuda_driver", lambda: True)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch, "ones", create_failing_function(error))
    monkeypatch.setattr("ggn.gaussians.fit.is_faster_on_gpu", lambda *arguments: True)
    assert ggn.train(make_chain(5), epochs=2).meta["device"] == "cpu"
    assert "cannot use the GPU (CUDA error: no kernel image is available)" in caplog.text
    with pytest.raises(ggn.GgnError, match="no kernel image"):
        ggn.train(make_chain(5), device="cuda")


@pytest.mark.parametrize(
    "error",
    [
        torch.cuda.OutOfMemoryError("CUDA out of memory. Tried to allocate 2.00 GiB"),
        RuntimeError("CUDA error: CUBLAS_STATUS_ALLOC_FAILED when calling `cublasCreate(handle)`"),
    ],
)
def test_gpu_out_of_memory_gives_hint(monkeypatch, cli, tmp_path, error):
    monkeypatch.setattr(selection, "select_library", lambda *_: "torch")
    monkeypatch.setattr(FastTorchBackend, "run_epoch", create_failing_function(error))
    (tmp_path / "g.tsv").write_text("a\tb\n")
    result = cli("train", tmp_path / "g.tsv", "-o", tmp_path / "m.npz", "--quiet")
    assert result.exit_code and "ran out of memory. Use device cpu" in result.stderr


@contextmanager
def use_float64():
    torch.set_default_dtype(torch.float64)
    try:
        yield
        assert torch.get_default_dtype() == torch.float64
    finally:
        torch.set_default_dtype(torch.float32)


@contextmanager
def use_tf32():
    matmul = torch.backends.cuda.matmul
    before, matmul.fp32_precision = matmul.fp32_precision, "tf32"
    try:
        yield
        assert matmul.fp32_precision == "tf32"
    finally:
        matmul.fp32_precision = before


def train_with_torch():
    network = make_citation_network(30)
    encoder = ggn.train_graph2gauss(network.edges, network.attributes, epochs=2, device="cpu")
    models = [ggn.train(make_chain(6), recipe=r, epochs=2, device="cpu") for r in ("fast", "paper")]
    return [model.mean for model in (*models, encoder.embed(network.attributes, device="cpu"))]


def test_caller_torch_settings_do_not_change_result(monkeypatch):
    monkeypatch.setattr(selection, "select_library", lambda *_: "torch")  # as on a GPU
    expected = train_with_torch()
    states = (
        torch.no_grad(),
        torch.inference_mode(),
        use_float64(),
        use_tf32(),
        torch.autocast("cpu"),
    )
    for state in states:
        with state:
            grad_before, actual = torch.is_grad_enabled(), train_with_torch()
            assert torch.is_grad_enabled() == grad_before, state
        assert all(map(np.array_equal, actual, expected)), state


def test_a_read_only_install_compiles_without_a_cache(monkeypatch, caplog):
    denied = create_failing_function(PermissionError(errno.EROFS, "Read-only file system"))
    monkeypatch.setattr(caching._CacheLocator, "ensure_cache_path", denied)
    jit._warn_once.cache_clear()
    assert jit.compile_kernel(lambda x: x + 1)(1) == 2
    assert "NUMBA_CACHE_DIR" in caplog.text
