"""Temporary configuration of torch's global state for training."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

import torch

from ggn.core.errors import GgnError


@contextmanager
def configure_torch(threads: int) -> Iterator[None]:
    """Enable autograd and full float32 precision, and restore the caller's settings on exit."""
    with ExitStack() as stack:
        stack.callback(torch.set_num_threads, torch.get_num_threads())
        stack.callback(torch.set_default_dtype, torch.get_default_dtype())
        torch.set_num_threads(threads)
        torch.set_default_dtype(torch.float32)
        _disable_tf32(stack)
        stack.enter_context(torch.inference_mode(False))
        stack.enter_context(torch.enable_grad())
        for device_type in ("cpu", "cuda") if torch.cuda.is_available() else ("cpu",):
            stack.enter_context(torch.autocast(device_type, enabled=False))
        try:
            yield
        except RuntimeError as error:
            # torch's allocator and CUDA report "out of memory", and cuBLAS "ALLOC_FAILED".
            if "out of memory" not in str(error) and "ALLOC_FAILED" not in str(error):
                raise
            raise GgnError(
                "the GPU ran out of memory. Use device cpu, lower dim or rank, or stop the other "
                "processes that `nvidia-smi` lists"
            ) from error


def _disable_tf32(stack: ExitStack) -> None:
    """The terms of an energy cancel, so TF32 leaves too few significant digits."""
    backends: Any = torch.backends
    for matmul in (backends.cuda.matmul, backends.mkldnn.matmul):
        stack.callback(setattr, matmul, "fp32_precision", matmul.fp32_precision)
    with suppress(RuntimeError):  # raised if the caller has set `fp32_precision` instead
        stack.callback(torch.set_float32_matmul_precision, torch.get_float32_matmul_precision())
    torch.set_float32_matmul_precision("highest")
