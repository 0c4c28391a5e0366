"""A failure of the kernel cache costs time, and never changes a result."""

import errno
import runpy

import numpy as np
import pytest
from numba.core import caching, errors

from ggn.core import digest, jit

CALLEE = "from ggn.core.jit import compile_kernel\n@compile_kernel\ndef scale(x): return {} * x\n"
CALLER = """
import runpy
from pathlib import Path
from ggn.core.jit import create_compiler
source = Path(__file__).with_name("callee.py")
scale = runpy.run_path(source, run_name="builtins")["scale"]
@create_compiler([source])
def accumulate(total, x):
    total[0] += scale(x)
    if x < 0:
        raise ValueError("x is negative")
    return total[0]
"""


@pytest.fixture
def load_kernel(tmp_path, monkeypatch):
    """Each call defines the kernels anew, as a new process would."""
    monkeypatch.setattr("numba.config.CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setattr(jit, "_cached_kernels", set())
    (tmp_path / "caller.py").write_text(CALLER)
    (tmp_path / "callee.py").write_text(CALLEE.format(2))

    def load():
        jit._warn_once.cache_clear()
        digest._hash_file.cache_clear()
        return runpy.run_path(tmp_path / "caller.py", run_name="builtins")["accumulate"]

    return load


def test_an_edit_of_a_callee_recompiles_its_caller(load_kernel, tmp_path):
    assert load_kernel()(np.zeros(1), 1) == 2
    (tmp_path / "callee.py").write_text(CALLEE.format(30))
    assert load_kernel()(np.zeros(1), 1) == 30


@pytest.mark.parametrize("pattern", ["*.nbi", "*.nbc"])
def test_corrupted_cache_is_replaced(load_kernel, tmp_path, caplog, pattern):
    load_kernel()(np.zeros(1), 1)
    for path in tmp_path.rglob(pattern):
        path.write_bytes(b"corrupted")
    assert load_kernel()(np.zeros(1), 1) == 2 and "compiling it again" in caplog.text
    caplog.clear()
    assert load_kernel()(np.zeros(1), 1) == 2 and not caplog.text


def test_a_full_disk_is_reported(load_kernel, monkeypatch, caplog):
    def raise_error(*arguments):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(caching.IndexDataCacheFile, "save", raise_error)
    assert load_kernel()(np.zeros(1), 1) == 2 and "cannot be written" in caplog.text


def test_kernel_errors_are_raised_once(load_kernel, caplog):
    kernel, total = load_kernel(), np.zeros(1)
    with pytest.raises(ValueError, match="negative"):
        kernel(total, -1)
    with pytest.raises(errors.TypingError):
        kernel(1.0, 1)
    assert total[0] == -2 and not caplog.text
