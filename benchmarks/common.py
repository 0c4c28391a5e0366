"""What the benchmarks share.

With --tiny, a script runs all of its code on very small inputs, and writes no file of trials.
That shows that it still works; its results are then meaningless.
"""

import argparse
import atexit
import os
import shutil
import subprocess
import sys
import tempfile
import time
import timeit
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path

import numpy as np

import ggn

TINY = "--tiny" in sys.argv


def create_parser(description: str | None, needs_data: bool = False) -> argparse.ArgumentParser:
    arguments, data = argparse.ArgumentParser(description=description), os.environ.get("GGN_DATA")
    arguments.add_argument(
        "--data",
        type=Path,
        default=data or None,
        required=needs_data and not data,
        help="the directory of public data sets (default: $GGN_DATA)",
    )
    arguments.add_argument("--tiny", action="store_true", help="only check that the script runs")
    return arguments


def select_size(full, tiny):
    return tiny if TINY else full


def get_benchmark_graph(name: str, data: Path | None = None) -> str:
    """The authors' graph if `data` is set. The bundled one differs slightly for BP and MF."""
    return select_graph(data / f"ggn-authors/graphs/{name}!adj.npz" if data else f"go:{name}")


def select_graph(source: str | Path) -> str:
    return _write_tiny_graph() if TINY else str(source)


@cache
def _write_tiny_graph() -> str:
    """A file with 100 random terms of CC, and their ancestors."""
    graph, directory = ggn.read_graph("go:cc"), tempfile.mkdtemp()
    atexit.register(shutil.rmtree, directory)
    sample = np.random.default_rng(0).choice(graph.ids, 100).tolist()
    terms = sorted({*sample, *(ancestor for term in sample for ancestor in graph.ancestors(term))})
    with Path(directory, "tiny.obo").open("w") as stream:
        for term in terms:
            stream.write(f"\n[Term]\nid: {term}\nname: {graph.names[term]}\n")
            stream.writelines(f"is_a: {parent}\n" for parent in graph.parents(term))
    return stream.name


def run_python(*arguments: object) -> tuple[float, float, str]:
    """Run Python in a subprocess, and return its wall seconds, peak megabytes and output."""
    start_time = time.perf_counter()
    command = [sys.executable, *map(str, arguments)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        assert process.stdout
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise ggn.GgnError(f"failed: {' '.join(command)}")
    return time.perf_counter() - start_time, usage.ru_maxrss / 1024, output


def read_epoch_seconds(model: Path) -> list[float]:
    lines = model.with_suffix(".history.tsv").read_text().splitlines()
    return [float(line.split("\t")[3]) for line in lines[1:]]


def measure_matmul_rate() -> float:
    """Float32 operations per second in the BLAS, on all cores."""
    square = np.ones((2000, 2000), np.float32)
    return (
        2
        * len(square) ** 3
        / min(timeit.repeat(lambda: square @ square, number=1, repeat=select_size(20, 1)))
    )


def measure_memory_bandwidth() -> float:
    """Bytes per second that are read or written, in arrays too large for the caches."""
    parts = np.array_split(np.ones(2**25, np.float32), os.cpu_count() or 1)
    with ThreadPoolExecutor(len(parts)) as pool:
        times = timeit.repeat(lambda: list(pool.map(np.negative, parts, parts)), number=1, repeat=9)
    return 2 * sum(part.nbytes for part in parts) / min(times)


def print_header(*cells: str) -> None:
    print()
    print_row(*cells)
    print("|---" * len(cells) + "|")


def print_row(*cells: object) -> None:
    print(f"| {' | '.join(map(str, cells))} |", flush=True)
