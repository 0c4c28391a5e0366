"""Estimates of training time, from which `device=auto` selects a device.

The workflow's rules import this module, so it uses only the standard library.
"""

import math

from ggn.core.devices import GPU_STARTUP_SECONDS
from ggn.gaussians.settings import BATCH_SIZE, TrainingSettings, select_library

_TORCH_SLOWDOWN_ON_CPU = {"fast": 59, "paper": 8}  # against the numba kernels


def estimate_seconds(
    settings: TrainingSettings, node_count: int, pair_count: int, device: str, threads: int = 1
) -> float:
    """Wall time of a fit on `threads` CPU cores, or on a data-centre GPU including its start-up.

    `pair_count` is the number of (node, ancestor) pairs.
    """
    dim, rank, is_paper = settings.dim, settings.rank, settings.recipe == "paper"
    has_kernels = select_library(settings, device) != "torch"
    energy_count = node_count**2 / 3.5 if is_paper else 2 * pair_count + 50 * node_count
    epoch_work = energy_count * (dim * (rank + 2) + 40)
    if device == "cpu":
        slowdown = 1 if has_kernels else _TORCH_SLOWDOWN_ON_CPU[settings.recipe]
        return settings.epochs * epoch_work * 2e-10 * slowdown / threads
    if is_paper:
        feature_count = dim * (dim + 3) // 2 if rank else 2 * dim
        launch_seconds = 20e-6 if has_kernels else 5e-3
        step_seconds = launch_seconds + node_count * feature_count * 3e-11
        epoch_seconds = math.ceil(node_count / BATCH_SIZE) * step_seconds
    else:
        epoch_seconds = 0.1 + epoch_work * 3e-11
    return GPU_STARTUP_SECONDS + settings.epochs * epoch_seconds


def is_faster_on_gpu(
    settings: TrainingSettings, node_count: int, pair_count: int, threads: int = 1
) -> bool:
    size = settings, node_count, pair_count
    return estimate_seconds(*size, "cuda") < estimate_seconds(*size, "cpu", threads)
