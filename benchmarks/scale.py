"""Whole commands from CC to a million nodes, beside the machine's lower bounds."""

import json
import os
import statistics
import tempfile
from pathlib import Path

import numpy as np
from common import (
    TINY,
    create_parser,
    get_benchmark_graph,
    measure_matmul_rate,
    measure_memory_bandwidth,
    print_header,
    print_row,
    read_epoch_seconds,
    run_python,
)
from scipy import sparse

import ggn
from ggn.gaussians.schedule import FastSchedule
from ggn.gaussians.settings import build_settings

SAMPLE = 5000  # nodes, for evaluation
# Of a rank-4 model at d = 10: floats in a node's parameters, and in a row of its features.
PARAMETERS, FEATURES = 60, 67


def build_synthetic_graph(copies: int = 10) -> sparse.coo_array:
    """Copies of BP under one root, in random order, with 1% of the leaves linked across."""
    rng, bp = np.random.default_rng(0), ggn.read_graph(get_benchmark_graph("bp")).adjacency
    size, copied = bp.shape[0], sparse.block_diag([bp] * copies, format="coo")
    n = size * copies
    roots, leaves = np.flatnonzero(copied.sum(1) == 0), np.flatnonzero(copied.sum(0) == 0)
    linked = rng.choice(leaves, len(leaves) // 100, replace=False)
    inner = rng.choice(np.setdiff1d(np.arange(n), leaves), len(linked))
    children = np.concatenate([copied.row, roots, linked])
    parents = np.concatenate([copied.col, np.full(copies, n), inner])
    return _shuffle_nodes(children, parents, n + 1, rng)


def _shuffle_nodes(
    children: np.ndarray, parents: np.ndarray, n: int, rng: np.random.Generator
) -> sparse.coo_array:
    name = rng.permutation(n)
    return sparse.coo_array((np.ones(len(children)), (name[children], name[parents])), (n, n))


def run_ggn(*arguments: object) -> tuple[float, float, str]:
    return run_python("-m", "ggn", *arguments, "--quiet")


def format_cost(seconds: float, megabytes: float, _: str = "") -> str:
    return f"{seconds:,.1f} s, {megabytes:,.0f} MB"


def measure_training(graphs: dict[str, object], model: Path) -> None:
    """An epoch's floor is its products at the BLAS's rate, or one pass over its state."""
    arithmetic, bandwidth = measure_matmul_rate(), measure_memory_bandwidth()
    print(f"{arithmetic / 1e9:.0f} GFLOP/s in the BLAS, {bandwidth / 1e9:.0f} GB/s from memory")
    print_header(
        *("Graph", "Nodes", "Ancestor pairs", "Training", "Epoch", "Arithmetic", "Memory"),
        *("Evaluation", "Its arithmetic", "map"),
    )
    for label, source in graphs.items():
        trained = run_ggn("train", source, "-o", model, "--objective", "margin", "--device", "cpu")
        evaluated = run_ggn("evaluate", source, model, "--sample", SAMPLE, "--json")
        nodes, pairs, sample_count = json.loads(run_python(__file__, "--size", source)[2])
        # An energy is one product of two rows, and its gradient two more.
        operations = (2 * pairs + sample_count * nodes) * 3 * 2 * FEATURES
        # Parameters, Adam's two moments and four tables of features are read and written.
        traffic = nodes * (3 * PARAMETERS + 4 * FEATURES) * 4 * 2
        floors = operations / arithmetic, traffic / bandwidth
        epoch = statistics.median(read_epoch_seconds(model))
        products = 2 * FEATURES * nodes * min(nodes, SAMPLE) / (arithmetic / 2)  # in float64
        print_row(
            *(label, f"{nodes:,}", f"{pairs:,}", format_cost(*trained)),
            *(f"{seconds * 1e3:,.1f} ms" for seconds in (epoch, *floors)),
            *(
                format_cost(*evaluated),
                f"{products:.2f} s",
                f"{json.loads(evaluated[2])['map']:.3f}",
            ),
        )


def get_graph_size(source: str) -> list[int]:
    graph = ggn.read_graph(source)
    schedule = FastSchedule.from_graph(graph, build_settings(len(graph)))
    return [len(graph), graph.path_lengths.nnz, schedule.get_sample_count(schedule.epochs // 2)]


def measure_suggestions(graphs: dict[str, object]) -> None:
    print_header("Graph", "suggest, first call", "Later call")
    for label, source in graphs.items():
        call = "suggest", source, "--term", 7, "--threads", 1
        print_row(label, *(format_cost(*run_ggn(*call)) for _ in range(2)))


def main() -> None:
    arguments = create_parser(__doc__)
    arguments.add_argument("graphs", nargs="*", help="of cc, mf, bp, wordnet, 10bp and ncbi")
    arguments.add_argument("--suggest", action="store_true", help="time that, on bp and 10bp")
    arguments.add_argument("--size", help="in a process of its own, so that this one stays small")
    options = arguments.parse_args()
    if options.size:
        return print(get_graph_size(options.size))
    with tempfile.TemporaryDirectory() as name:
        directory, os.environ["XDG_CACHE_HOME"] = Path(name), name
        graphs: dict[str, object] = {name: get_benchmark_graph(name) for name in ("cc", "mf")}
        for label, copies in (("bp", 1), ("10bp", 10)):
            graphs[label] = directory / f"{label}.npz"
            sparse.save_npz(graphs[label], build_synthetic_graph(copies))
        if options.suggest:
            return measure_suggestions(
                {label: graphs[label] for label in options.graphs or ("bp", "10bp")}
            )
        if options.data and not TINY:
            graphs["wordnet"] = options.data / "wordnet/wordnet30-noun-hypernyms.tsv.gz"
            graphs["ncbi"] = options.data / "taxonomy/nodes.dmp.gz"
        measure_training(
            {label: graphs[label] for label in options.graphs or graphs}, directory / "m.npz"
        )


if __name__ == "__main__":
    main()
