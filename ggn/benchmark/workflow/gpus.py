"""Find the GPUs that a run can use, and choose the jobs that get one."""

import os
import shutil
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

from ggn.benchmark.workflow.locks import try_lock
from ggn.core.digest import ROOT
from ggn.core.errors import logger

# A cluster's jobs read the Snakefile again, and must make the same plan.
GPU_COUNT_VARIABLE = "GGN_GPU_COUNT"
_PROBE = "from ggn.core.devices import find_gpu_error; print(find_gpu_error() or '')"
_MAX_QUEUE_LENGTH = 4


@dataclass(frozen=True)
class Hardware:
    device: str  # auto, cpu or cuda
    gpu_count: int  # usable ones
    core_count: int | None  # None on a cluster

    def should_use_gpu(self, cpu_seconds: float, gpu_seconds: float) -> bool:
        """Under `auto`, a job must finish sooner even after waiting for others like it."""
        if self.device != "auto" or not self.gpu_count:
            return self.device == "cuda"
        queue_length = (self.core_count or _MAX_QUEUE_LENGTH) / self.gpu_count
        return gpu_seconds * min(max(queue_length, 1), _MAX_QUEUE_LENGTH) < cpu_seconds


def detect_hardware(
    device: str, core_count: int | None, slurm_partition: str | None, python: str | None
) -> Hardware:
    """`python` runs the jobs. It is None if their environment may not exist yet."""
    if device != "auto":
        gpu_count = int(device == "cuda")
    elif GPU_COUNT_VARIABLE in os.environ:
        gpu_count = int(os.environ[GPU_COUNT_VARIABLE])
    elif core_count is None:
        gpu_count = int(_has_slurm_gpus(slurm_partition))
    else:
        gpu_count = len(list_visible_gpus())
        if gpu_count and python and not can_use_gpu(python):
            gpu_count = 0
    os.environ[GPU_COUNT_VARIABLE] = str(gpu_count)
    return Hardware(device, gpu_count, core_count)


def can_use_gpu(python: str) -> bool:
    # In a subprocess, or this one would hold GPU memory for the whole run.
    probe = subprocess.run([python, "-c", _PROBE], cwd=ROOT, capture_output=True, text=True)
    if problem := "torch crashed on the GPU" if probe.returncode else probe.stdout.strip():
        logger.warning(
            "Every job runs on the CPU, as %s. docs/how-to/clusters.md says which torch an older "
            "GPU needs, and device=cpu skips this check.",
            problem,
        )
    return not problem


def restart_without_gpus() -> None:
    """Replace this process, whose plan has fits that would take hours on the CPU."""
    os.execve(sys.executable, sys.orig_argv, {**os.environ, GPU_COUNT_VARIABLE: "0"})


def list_visible_gpus() -> list[str]:
    if "CUDA_VISIBLE_DEVICES" in os.environ:
        gpus = os.environ["CUDA_VISIBLE_DEVICES"].replace(",", " ").split()
        return [gpu for gpu in gpus if gpu != "-1"]
    return _read_output_lines("nvidia-smi", "--query-gpu=uuid", "--format=csv,noheader")


def acquire_gpu(lock_directory: Path = Path(".snakemake/gpus")) -> None:
    """Lock a free GPU and set CUDA_VISIBLE_DEVICES. Call before CUDA is initialized."""
    gpus = list_visible_gpus()
    # With one GPU, the `gpu` resource or the cluster's scheduler keeps jobs apart.
    while len(gpus) > 1:
        for gpu in gpus:
            if try_lock(lock_directory / f"{os.uname().nodename}-{gpu.replace('/', '-')}"):
                os.environ["CUDA_VISIBLE_DEVICES"] = gpu
                return
        time.sleep(1)


def _has_slurm_gpus(partition: str | None) -> bool:
    """Without `partition`, check the default one, which sinfo marks with *."""
    rows = (line.split() for line in _read_output_lines("sinfo", "--noheader", "--format=%P %G"))
    return any(
        name.rstrip("*") == partition if partition else name.endswith("*")
        for name, resources in rows
        if "gpu:" in resources
    )


def _read_output_lines(*command: str) -> list[str]:
    if not shutil.which(command[0]):
        return []
    process = subprocess.run(command, capture_output=True, text=True)
    return [] if process.returncode else process.stdout.splitlines()
