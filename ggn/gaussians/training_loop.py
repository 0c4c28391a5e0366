"""The training loop of every Gaussian objective, and of Graph2Gauss."""

import math
import time
from typing import NoReturn

from tqdm import tqdm

from ggn.core.errors import GgnError
from ggn.core.limits import MAX_PARAMETERS
from ggn.core.version import VERSION
from ggn.gaussians.backends.base import Backend
from ggn.gaussians.checkpoint import Checkpoint, TrainingHistory
from ggn.gaussians.embedding import GaussianEmbedding
from ggn.ontology.graph import Graph


def run_epochs(
    backend: Backend,
    epochs: int,
    progress: bool,
    checkpoint: Checkpoint | None = None,
    pretraining_seconds: tuple[float, float] = (0, 0),
) -> TrainingHistory:
    """`pretraining_seconds`, the wall and the CPU time, are added to those of the first epoch."""
    history = TrainingHistory(backend.loss_kind)
    if checkpoint:
        checkpoint.resume(backend, history)
    completed_count = len(history.epochs)
    with tqdm(total=epochs, initial=completed_count, unit="epoch", disable=not progress) as bar:
        for index in range(completed_count, epochs):
            extra_wall, extra_cpu = pretraining_seconds if index == 0 else (0, 0)
            wall, cpu = time.perf_counter() - extra_wall, time.process_time() - extra_cpu
            if not math.isfinite(loss := backend.run_epoch(index)):
                raise_divergence("loss", index + 1, checkpoint)
            history.epochs.append((loss, time.perf_counter() - wall, time.process_time() - cpu))
            bar.set_postfix_str(f"loss {loss:.4f}", refresh=False)
            bar.update()
            if backend.stops_early:
                break
            if checkpoint:
                checkpoint.save_if_due(backend, history)
    return history


def raise_divergence(quantity: str, epoch: int, checkpoint: Checkpoint | None) -> NoReturn:
    """Also delete the `checkpoint`, as a run that resumed from it would diverge again."""
    if checkpoint:
        checkpoint.path.unlink(missing_ok=True)
    raise GgnError(f"the {quantity} is not finite in epoch {epoch}; nothing was written")


def validate_model_size(count: int, unit: str, options: str) -> None:
    """The error message advises to lower `options`."""
    if count > MAX_PARAMETERS:
        size = f"the model would have {count:,} {unit}, and the limit is {MAX_PARAMETERS:,}"
        raise GgnError(f"{size}; lower {options}")


def finalize_model(
    model: GaussianEmbedding, graph: Graph, history: TrainingHistory, checkpoint: Checkpoint | None
) -> None:
    """Record the provenance. With a `checkpoint`, save the model and only then delete that."""
    model.attach_graph(graph)
    model.history = history
    model.meta.update(graph_checksum=graph.checksum, release=graph.release, ggn_version=VERSION)
    if checkpoint:
        model.save(checkpoint.output)
        checkpoint.path.unlink(missing_ok=True)
