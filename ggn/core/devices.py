"""Detection of CPU cores and GPUs, without importing torch where possible."""

import ctypes
import os
import sys
from importlib.util import find_spec

from ggn.core.errors import GgnError, logger

DEVICES = ("auto", "cpu", "cuda")
# The time to import torch, create a CUDA context and load the first kernels.
GPU_STARTUP_SECONDS = 10.0
# The extra `ggn[torch]` is equivalent, but its command depends on where ggn was installed from.
_TORCH_MISSING = "torch is not installed (run `pip install torch`)"


def count_available_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def require_torch(feature: str) -> None:
    if not find_spec("torch"):
        raise GgnError(f"{feature} cannot run, as {_TORCH_MISSING}")


def resolve_device(device: str) -> str:
    """Resolve `auto` to `cuda` if torch can use a GPU, and otherwise to `cpu`."""
    if device == "cpu" or (device == "auto" and not _has_cuda_driver()):
        return "cpu"
    error = find_gpu_error()
    if error is None:
        return "cuda"
    if device == "cuda":
        raise GgnError(f"device cuda was requested, but {error}")
    if os.environ.get("CUDA_VISIBLE_DEVICES") not in ("", "-1"):
        logger.warning("using the CPU, as %s; device cpu skips this check", error)
    return "cpu"


def find_gpu_error() -> str | None:
    """Return the reason why torch cannot use a GPU, or None if it can."""
    if not find_spec("torch"):
        return _TORCH_MISSING
    import torch

    name = f"torch {torch.__version__}"
    if not torch.cuda.is_available():
        return f"{name} {'found no GPU' if torch.version.cuda else 'was built without CUDA'}"
    try:
        # `is_available` is true even if this build has no kernels for the GPU's architecture.
        torch.ones(1, device="cuda").add(1).item()
    except RuntimeError as error:
        return f"{name} cannot use the GPU ({str(error).splitlines()[0]})"
    return None


def _has_cuda_driver() -> bool:
    """Avoid importing torch on a machine without a GPU, which takes as long as training on CC."""
    try:
        ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return False
    return True
