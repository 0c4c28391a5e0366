"""Both recipes beside what a torch user would write, measured in one run."""

import json
import os
import statistics
import sys
import tempfile
import time
from functools import cache
from pathlib import Path
from unittest.mock import patch

import numpy as np
from common import (
    TINY,
    create_parser,
    get_benchmark_graph,
    measure_matmul_rate,
    print_header,
    print_row,
    read_epoch_seconds,
    run_python,
    select_size,
)

import ggn
from ggn.benchmark.report.paper import read_authors_losses

MODELS = select_size((("cc", 4), ("mf", 4), ("bp", 3)), (("cc", 4),))
BATCH, EPOCHS, DIM = 128, 1000, 10


def time_torch_step(nodes: int, rank: int, steps: int = 3) -> float:
    """128 nodes against all, by torch.distributions, with the cheapest part of the loss."""
    import torch
    from torch.distributions import LowRankMultivariateNormal, kl_divergence

    parts = torch.randn(nodes, DIM), torch.randn(nodes, DIM, rank), torch.ones(nodes, DIM)
    mean, factor, diag = (part.requires_grad_() for part in parts)
    optimizer, seconds = torch.optim.Adam([mean, factor, diag]), []
    for _ in range(steps + 1):
        start_time, batch = time.perf_counter(), torch.randperm(nodes)[:BATCH, None]
        clamped = diag.clamp(min=0.01)
        rows = LowRankMultivariateNormal(mean[batch], factor[batch], clamped[batch])
        energy = kl_divergence(LowRankMultivariateNormal(mean, factor, clamped), rows)
        optimizer.zero_grad()
        torch.exp(-energy).sum(1).mean().backward()
        optimizer.step()
        seconds.append(time.perf_counter() - start_time)
    return statistics.median(seconds[1:])


@cache
def time_torch_step_in_subprocess(nodes: int, rank: int) -> float:
    """In its own process, or its memory would count towards that of the later ones."""
    return float(run_python(__file__, "--baseline", nodes, rank)[2])


def run_training(graph: object, model: Path, *options: object) -> tuple[float, float]:
    """Seconds and peak megabytes of the whole command."""
    return run_python(
        "-m", "ggn", "train", graph, "-o", model, "--quiet", "--device", "cpu", *options
    )[:2]


def time_start_up(directory: Path) -> float:
    """What the command takes for one epoch on one edge, with an empty cache and a filled one."""
    edge = directory / "edge.tsv"
    edge.write_text("a\tb\n")
    if not TINY:
        os.environ["NUMBA_CACHE_DIR"] = str(directory / "cache")
    cold, *warm = (
        run_training(edge, directory / "edge.npz", "--epochs", 1)[0]
        for _ in range(select_size(4, 2))
    )
    print(f"Start-up: {min(warm):.1f} s. Compilation, once: {cold - min(warm):.1f} s.")
    return min(warm)


def print_speed_ups(data: Path | None, model: Path) -> None:
    start_up = time_start_up(model.parent)
    print_header(
        *("Model", "Baseline step", "Command", "less start-up", "Loss (authors')"),
        *("Speed-up to that loss", "less start-up"),
    )
    for name, rank in MODELS:
        graph = get_benchmark_graph(name, data)
        nodes = len(ggn.read_graph(graph))
        step = time_torch_step_in_subprocess(nodes, rank)
        command_seconds = statistics.median(
            run_training(graph, model, "--rank", rank)[0] for _ in range(select_size(3, 1))
        )
        loss = json.loads(
            run_python("-m", "ggn", "evaluate", graph, model, "--json", "--quiet")[2]
        )["loss"]
        theirs, seconds = (
            read_authors_losses()[name, f"rank{rank}", DIM],
            (command_seconds, command_seconds - start_up),
        )
        print_row(
            *(f"{name.upper()} rank {rank}", f"{step:.2f} s", *(f"{x:.1f} s" for x in seconds)),
            f"{loss:.3f} ({theirs:.3f})" + ("" if loss <= theirs else " NOT REACHED"),
            *(f"{step * -(-nodes // BATCH) * EPOCHS / x:,.0f}×" for x in seconds),
        )


def time_paper_step(graph: str, nodes: int, rank: int, model: Path) -> float:
    steps = -(-nodes // BATCH)
    run_training(graph, model, "--rank", rank, "--recipe", "paper", "--epochs", 1 + 700 // steps)
    return statistics.median(read_epoch_seconds(model)) / steps


def print_step_times(data: Path | None, model: Path) -> None:
    print_header("Model", "Baseline step", "Our step", "Speed-up")
    for name, rank in MODELS:
        graph = get_benchmark_graph(name, data)
        nodes = len(ggn.read_graph(graph))
        theirs, ours = (
            time_torch_step_in_subprocess(nodes, rank),
            time_paper_step(graph, nodes, rank, model),
        )
        print_row(
            *(f"{name.upper()} rank {rank}", f"{theirs:.2f} s", f"{ours * 1e3:.1f} ms"),
            f"{theirs / ours:,.0f}×",
        )


def measure_best_blas_rate() -> float:
    """On a CPU that it does not know, OpenBLAS takes slow kernels, which would raise the bound."""
    rates = [measure_matmul_rate()]
    if np._core._multiarray_umath.__cpu_features__.get("AVX512_SKX"):
        with patch.dict(os.environ, OPENBLAS_CORETYPE="SkylakeX"):
            rates.append(float(run_python(__file__, "--rate", *select_size([], ["--tiny"]))[2]))
    return max(rates)


def print_lower_bounds(data: Path | None, model: Path) -> None:
    """A step's three matrix products alone would take the floor. Training itself uses no BLAS."""
    rate = measure_best_blas_rate()
    print(f"\nThe BLAS at its best: {rate / 1e9:.0f} GFLOP/s.")
    print_header("Model", "Our step", "Floor", "Ours / floor")
    for name, rank in MODELS:
        graph = get_benchmark_graph(name, data)
        nodes = len(ggn.read_graph(graph))
        ours = time_paper_step(graph, nodes, rank, model)
        lower_bound = 3 * 2 * BATCH * nodes * (DIM * (DIM + 3) // 2 + 2) / rate
        times = (f"{seconds * 1e3:.1f} ms" for seconds in (ours, lower_bound))
        print_row(f"{name.upper()} rank {rank}", *times, f"{ours / lower_bound:.1f}")


def print_covariance_times(data: Path | None, model: Path) -> None:
    graph, dims = get_benchmark_graph("cc", data), select_size((10, 25, 50), (10,))
    print_header("CC, seconds of epochs", *(f"d = {dim}" for dim in dims))
    for label, *options in (("diagonal", "--covariance", "diagonal"), ("rank 1", "--rank", 1)):
        cells = []
        for dim in dims:
            run_training(graph, model, "--dim", dim, *options)
            cells.append(f"{sum(read_epoch_seconds(model)):.1f}")
        print_row(label, *cells)


def print_peak_memory(data: Path | None, model: Path) -> None:
    graph = get_benchmark_graph("bp", data)
    print_header("BP rank 4", "Peak memory")
    for recipe, epochs in (("paper", 1), ("fast", 20)):
        megabytes = run_training(graph, model, "--recipe", recipe, "--epochs", epochs)[1]
        print_row(f"{recipe} recipe", f"{megabytes:.0f} MB")
    print_row(
        "evaluation", f"{run_python('-m', 'ggn', 'evaluate', graph, model, '--quiet')[1]:.0f} MB"
    )


def print_command_times(data: Path | None, model: Path) -> None:
    """Each beside the import that it cannot do without."""
    graph = get_benchmark_graph("bp")
    term = ggn.read_graph(graph).ids[0]
    run_training(graph, model, "--epochs", 1)
    print_header("Command", "Time", "Python and its main import")
    for dependency, *command in (
        ("click", "--help"),
        ("numpy", "nearest", model, term),
        ("numpy", "search", graph, "cell membrne"),
    ):
        calls = ("-m", "ggn", *command), ("-c", f"import {dependency}")
        times = (
            statistics.median(run_python(*call)[0] for _ in range(select_size(7, 1)))
            for call in calls
        )
        print_row(command[0], *(f"{seconds:.2f} s" for seconds in times))


TABLES = {
    "same_recipe": print_step_times,
    "floor": print_lower_bounds,
    "ratios": print_speed_ups,
    "commands": print_command_times,
    "forms": print_covariance_times,
    "memory": print_peak_memory,
}


def main() -> None:
    arguments = create_parser(__doc__)
    arguments.add_argument("--baseline", type=int, nargs=2, metavar=("NODES", "RANK"))
    arguments.add_argument("--rate", action="store_true", help="only print that of the BLAS")
    arguments.add_argument("tables", nargs="*", help=f"of {', '.join(TABLES)} (default: all)")
    options = arguments.parse_args()
    if options.baseline or options.rate:
        print(measure_matmul_rate() if options.rate else time_torch_step(*options.baseline))
        sys.exit()
    with tempfile.TemporaryDirectory() as directory:
        for name in options.tables or TABLES:
            TABLES[name](options.data, Path(directory) / "model.npz")


if __name__ == "__main__":
    main()
