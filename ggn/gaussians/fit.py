"""One training run of the paper's model: initialization, back end, epochs and result."""

from dataclasses import asdict
from typing import Any

import numpy as np

from ggn.core.devices import resolve_device
from ggn.core.digest import hash_library, hash_values
from ggn.core.io.files import StrPath
from ggn.gaussians import training_loop
from ggn.gaussians.backends.selection import configure_libraries, create_backend
from ggn.gaussians.checkpoint import Checkpoint, TrainingHistory
from ggn.gaussians.cost import is_faster_on_gpu
from ggn.gaussians.embedding import GaussianEmbedding
from ggn.gaussians.parameters import Parameters, is_dense_cheaper
from ggn.gaussians.pretraining import extract_top_subgraph, propagate_parameters
from ggn.gaussians.settings import TrainingSettings, build_settings, has_pretraining, select_library
from ggn.ontology.graph import Graph

_MIN_NODES_FOR_PROGRESS = 10_000  # of a pretraining stage


def fit(
    graph: Graph,
    settings: TrainingSettings,
    device: str = "cpu",
    threads: int = 1,
    progress: bool = False,
    output: StrPath | None = None,
) -> GaussianEmbedding:
    """Train a model. With an `output`, save it there, and write checkpoints until then."""
    n, dim, rank = len(graph), settings.dim, settings.rank
    feature_count = dim * (dim + 3) // 2 if is_dense_cheaper(dim, rank) else 0
    size = n * max(dim * (rank + 2), feature_count)
    training_loop.validate_model_size(size, "parameters or features", "dim or rank")
    if device == "auto" and not is_faster_on_gpu(settings, n, graph.path_lengths.nnz, threads):
        device = "cpu"
    device, checkpoint = resolve_device(device), None
    if output is not None:
        # Only torch's results depend on the thread count.
        hardware = device, threads if select_library(settings, device) == "torch" else None
        run_hash = hash_values(graph.checksum, str(settings), hash_library(), hardware)
        checkpoint = Checkpoint(output, run_hash)

    with configure_libraries(settings, device, threads):
        parameters, history = _optimize(graph, settings, device, threads, progress, checkpoint)
    if not all(np.isfinite(array).all() for array in parameters):
        training_loop.raise_divergence("model", settings.epochs, checkpoint)

    recorded = {**asdict(settings), "components": list(settings.components)}
    meta = {"kind": "gaussian", "settings": recorded, "device": device, "seed": settings.seed}
    model = GaussianEmbedding(graph.ids, *parameters, meta=meta)
    training_loop.finalize_model(model, graph, history, checkpoint)
    return model


def fit_variant(
    graph: Graph, seed: int, device: str, threads: int, output: str | None, **options: Any
) -> GaussianEmbedding:
    """`fit` with the signature of the method registry. `options` go to `build_settings`."""
    settings = build_settings(len(graph), seed=seed, **options)
    return fit(graph, settings, device, threads, output=output)


def _optimize(
    graph: Graph,
    settings: TrainingSettings,
    device: str,
    threads: int,
    progress: bool,
    checkpoint: Checkpoint | None = None,
) -> tuple[Parameters, TrainingHistory]:
    n, can_resume = len(graph), checkpoint and checkpoint.can_resume
    if settings.recipe == "fast" and has_pretraining(n, settings.rank > 0) and not can_resume:
        nodes, subgraph = extract_top_subgraph(graph)
        has_progress = progress and len(subgraph) > _MIN_NODES_FOR_PROGRESS
        pretrained, history = _optimize(subgraph, settings, device, threads, has_progress)
        initial = initialize_parameters(n, settings, seed_offset=n)
        propagate_parameters(graph, nodes, pretrained, initial)
        pretraining_seconds = history.sum_seconds()
        del subgraph, pretrained
    else:
        initial, pretraining_seconds = initialize_parameters(n, settings), (0, 0)
    backend = create_backend(graph, settings, initial, device, threads)
    del initial  # the back end has a copy, and a large model should not be in memory twice
    epochs = settings.epochs
    history = training_loop.run_epochs(backend, epochs, progress, checkpoint, pretraining_seconds)
    return backend.get_parameters(), history


def initialize_parameters(n: int, settings: TrainingSettings, seed_offset: int = 0) -> Parameters:
    """The paper's initialization of `n` nodes: μ and P from N(0, 1), and D = 1.

    A smaller scale reaches the same loss, but loses the correlation of entropy with depth.
    """
    rng, shape = np.random.default_rng(settings.seed + seed_offset), (n, settings.dim)
    mean = rng.standard_normal(shape, np.float32)
    factor = rng.standard_normal((*shape, settings.rank), np.float32)
    return Parameters(mean, np.ones(shape, np.float32), factor)
