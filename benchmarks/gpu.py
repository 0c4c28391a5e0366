"""Every GPU figure of the manual: steps, kernels, whole commands, exact losses and the workflow.

With --tiny, it runs on the CPU, and the kernels run in Triton's interpreter.
"""

import os
import statistics
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
import torch
from common import TINY, create_parser, print_header, print_row, run_python, select_size
from torch.distributions import LowRankMultivariateNormal, kl_divergence
from torch.profiler import ProfilerActivity, profile

import ggn
from ggn.gaussians.backends.torch.paper import PaperTorchBackend
from ggn.gaussians.cost import estimate_seconds
from ggn.gaussians.fit import initialize_parameters
from ggn.gaussians.settings import BATCH_SIZE, TrainingSettings, build_settings

DEVICE = select_size("cuda", "cpu")
SHAPES = select_size(
    [("spherical", 1, 10), ("diagonal", 1, 50), ("low-rank", 4, 10), ("low-rank", 1, 50)],
    [("diagonal", 1, 3)],
)
SEEDS = select_size((0, 1, 2), (0,))


def load_graph(name: str) -> ggn.Graph:
    if TINY:
        return ggn.Graph.from_edges((str(node), str(node // 2)) for node in range(1, 6))
    return ggn.read_graph(f"go:{name}")


def measure_seconds(function: Callable[[], object], repeats: int = 3) -> float:
    """The median after one warm-up call. `function` must wait for the device."""
    seconds = []
    for _ in range(select_size(repeats, 1) + 1):
        start = time.perf_counter()
        function()
        seconds.append(time.perf_counter() - start)
    return statistics.median(seconds[1:])


def create_triton_backend(graph: ggn.Graph, settings: TrainingSettings):
    from ggn.gaussians.backends.triton.paper import PaperTritonBackend

    return PaperTritonBackend(graph, settings, initialize_parameters(len(graph), settings), DEVICE)


def time_triton_step(graph: ggn.Graph, settings: TrainingSettings) -> float:
    backend = create_triton_backend(graph, settings)
    return measure_seconds(lambda: backend.run_epoch(0)) / -(-len(graph) // BATCH_SIZE)


def time_torch_step(graph: ggn.Graph, settings: TrainingSettings, compiles: bool = False) -> float:
    backend = PaperTorchBackend(
        graph, settings, initialize_parameters(len(graph), settings), DEVICE
    )
    if compiles:
        backend.compute_loss = torch.compile(backend.compute_loss, disable=TINY)
    nodes = np.random.default_rng(0).permutation(len(graph))[: 20 * BATCH_SIZE]
    return measure_seconds(lambda: backend.run_steps(nodes, 0)) / -(-len(nodes) // BATCH_SIZE)


def time_distributions_step(graph: ggn.Graph, settings: TrainingSettings) -> float:
    """What a torch user would write, with only the cheapest term of the loss."""
    start = initialize_parameters(len(graph), settings)
    mean, diag, factor = (torch.tensor(part, device=DEVICE, requires_grad=True) for part in start)
    optimizer = torch.optim.Adam([mean, diag, factor])

    def run_step() -> None:
        batch, variances = torch.randperm(len(graph))[:BATCH_SIZE, None], diag.clamp(min=0.01)
        rows = LowRankMultivariateNormal(mean[batch], factor[batch], variances[batch])
        energy = kl_divergence(LowRankMultivariateNormal(mean, factor, variances), rows)
        optimizer.zero_grad()
        loss = torch.exp(-energy).sum(1).mean()
        loss.backward()
        optimizer.step()
        loss.item()

    return measure_seconds(run_step)


def time_arithmetic(graph: ggn.Graph, settings: TrainingSettings) -> float:
    """A step's three matrix products, at the rate of a large float32 product."""
    size, dim = select_size(8192, 64), settings.dim
    matrix = torch.rand((size, size), device=DEVICE)
    rate = size**3 / measure_seconds(lambda: (matrix @ matrix)[0, 0].item())
    feature_count = (dim * (dim + 1) // 2 if settings.rank else dim) + dim + 2
    return 3 * BATCH_SIZE * len(graph) * feature_count / rate


def benchmark_steps() -> None:
    graph = load_graph("bp")
    settings = build_settings(len(graph), rank=3, recipe="paper")
    kernels = time_triton_step(graph, settings)
    print_header("A step on BP, rank 3, d = 10", "Time", "Over the kernels'")
    for name, seconds in {
        "`torch.distributions`": time_distributions_step(graph, settings),
        "Our torch path": time_torch_step(graph, settings),
        "The same under `torch.compile`": time_torch_step(graph, settings, compiles=True),
        "The kernels": kernels,
        "The arithmetic alone": time_arithmetic(graph, settings),
    }.items():
        print_row(name, f"{seconds * 1e6:,.0f} µs", f"{seconds / kernels:,.2f}")

    backend = create_triton_backend(graph, settings)
    backend.run_epoch(0)
    with profile(activities=[select_size(ProfilerActivity.CUDA, ProfilerActivity.CPU)]) as trace:
        backend.run_epoch(1)
    print_header("Kernel", "Time")
    for event in trace.key_averages():
        if event.count >= len(graph) / BATCH_SIZE:
            print_row(f"`{event.key}`", f"{event.device_time:.1f} µs")

    print_header("A step on BP", "Kernels", "Arithmetic", "Our torch path")
    for shape in SHAPES:
        settings = build_settings(len(graph), *shape, recipe="paper")
        timers = time_triton_step, time_arithmetic, time_torch_step
        cells = (f"{timer(graph, settings) * 1e6:,.0f} µs" for timer in timers)
        print_row(f"{settings.covariance}, rank {settings.rank}, d = {settings.dim}", *cells)


def train_by_command(name: str, device: str, seed: int) -> tuple[float, float]:
    """The seconds of a whole `ggn train --recipe paper --rank 3`, and the model's exact loss."""
    with tempfile.TemporaryDirectory() as directory:
        model = Path(directory, "model.npz")
        options = ["--recipe=paper", "--rank=3", f"--device={device}", f"--seed={seed}", "--quiet"]
        options += [
            f"--threads={max(1, (os.cpu_count() or 1) // 4)}",
            *select_size([], ["--epochs=1"]),
        ]
        seconds = run_python("-m", "ggn", "train", f"go:{name}", "-o", model, *options)[0]
        return seconds, ggn.evaluate(f"go:{name}", model)["loss"]


def benchmark_commands() -> None:
    """BP on a CPU would take too long, so the two devices are compared on CC."""
    ggn.train(load_graph("cc"), recipe="paper", rank=3, epochs=1, device=DEVICE)  # compiles
    print_header("`ggn train --recipe paper --rank 3`", "Time by seed", "Exact loss by seed")
    for name, device in select_size(
        [("bp", "cuda"), ("cc", "cuda"), ("cc", "cpu")], [("cc", "cpu")]
    ):
        with ThreadPoolExecutor(len(SEEDS) if device == "cpu" else 1) as pool:
            results = list(pool.map(partial(train_by_command, name, device), SEEDS))
        times = ", ".join(f"{seconds:.1f} s" for seconds, _ in results)
        print_row(f"{name.upper()}, {device}", times, ", ".join(f"{x:.4f}" for _, x in results))


def benchmark_fast_recipe() -> None:
    """The measurements behind `device=auto` for the fast recipe, which runs in torch on a GPU."""
    print_header("An epoch of the fast recipe", "Device", "Measured", "Estimated")
    rng = np.random.default_rng(0)
    children = np.arange(1, select_size(500_000, 9))
    tree = ggn.Graph(np.arange(len(children) + 1).astype(str), children, rng.integers(children))
    for name, graph in {"BP": load_graph("bp"), f"A tree of {len(tree):,} nodes": tree}.items():
        for device in (DEVICE, "cpu"):
            model = ggn.train(graph, epochs=4, device=device, threads=1)
            measured = statistics.median(row[1] for row in model.history.epochs[1:])
            size = len(graph), graph.path_lengths.nnz, device
            one, two = (
                estimate_seconds(build_settings(len(graph), epochs=n), *size) for n in (1, 2)
            )
            print_row(name, device, f"{measured:.3f} s", f"{two - one:.3f} s")


def benchmark_workflow() -> None:
    """`table1` by the default run's fast recipe, and on CC by the paper's."""
    snakefile = Path(__file__).parents[1] / "Snakefile"
    print_header("`snakemake table1`, one seed", "device=cpu", "device=auto")
    for name, config in {
        "Fast recipe, three graphs": ["paper_seeds={}"],
        "The paper's recipe, CC": ["recipe=paper", "graphs=[cc]"],
    }.items():
        cells = []
        for device in ("cpu", "auto"):
            with tempfile.TemporaryDirectory() as directory:
                options = [
                    "-s",
                    snakefile,
                    "-d",
                    directory,
                    "--cores=all",
                    "-q",
                    *select_size([], ["-n"]),
                ]
                options += ["--config", "release=bundled", "seeds=1", f"device={device}", *config]
                cells.append(f"{run_python('-m', 'snakemake', 'table1', *options)[0]:.0f} s")
        print_row(name, *cells)


SECTIONS = {
    "steps": benchmark_steps,
    "commands": benchmark_commands,
    "fast": benchmark_fast_recipe,
    "workflow": benchmark_workflow,
}


def main() -> None:
    arguments = create_parser(__doc__)
    arguments.add_argument("sections", nargs="*", help=f"of {', '.join(SECTIONS)} (default: all)")
    sections = arguments.parse_args().sections or SECTIONS
    if TINY:
        os.environ["TRITON_INTERPRET"] = "1"
    print("CPU" if TINY else torch.cuda.get_device_name(), "with torch", torch.__version__)
    for section in sections:
        SECTIONS[section]()


if __name__ == "__main__":
    main()
