"""A fit job: one method on one training file, for one or more seeds, and what each fit cost."""

import logging
import pkgutil
import time
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from ggn.baselines.run import fit_method
from ggn.benchmark.workflow.gpus import acquire_gpu
from ggn.benchmark.workflow.job import get_peak_megabytes
from ggn.core.devices import resolve_device
from ggn.core.io.files import write_json
from ggn.gaussians.checkpoint import TrainingHistory
from ggn.ontology.graph import Graph


def fit_models(
    method: Mapping[str, Any],
    settings: Mapping[str, Any],
    training_file: str,
    model_files: Iterable[str],
    device: str,
    threads: int,
) -> None:
    """Each of `model_files` is named seedN.npz. Its cost and history are written beside it."""
    if device != "cpu":
        acquire_gpu()
    device = resolve_device(device)
    # Importing and compiling are no part of the fit time.
    pkgutil.resolve_name(method["fit"])
    if method["warm_up"] is not None:
        logging.disable(logging.WARNING)
        fit_method(method, Graph.from_edges([("a", "b"), ("c", "b")]), method["warm_up"])
        logging.disable(logging.NOTSET)
    for path in map(Path, model_files):
        # Read for each seed, as a graph caches results that the first fit would pay for alone.
        training = pkgutil.resolve_name(method["reads"])(training_file)
        seed = int(path.stem.removeprefix("seed"))
        wall, cpu = time.perf_counter(), time.process_time()
        model = fit_method(method, training, settings, seed, device, threads, str(path))
        wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
        if history := getattr(model, "history", None):  # which covers earlier attempts too
            wall, cpu = history.sum_seconds()
        # CPU time does not depend on other processes, but omits the work of a GPU.
        seconds = cpu if device == "cpu" else wall
        cost = {"device": device, "fit_seconds": seconds, "peak_memory_mb": get_peak_megabytes()}
        write_json(path.with_suffix(".cost.json"), cost)
        if not path.exists():
            model.save(path)
        (history or TrainingHistory("")).save(path.with_suffix(".history.tsv"))
        del model  # or it would count towards the next seed's peak memory
