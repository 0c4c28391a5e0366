"""The back end of each library and recipe. `settings.select_library` selects the library."""

import pkgutil
from contextlib import AbstractContextManager, nullcontext
from functools import cache

from ggn.core.devices import require_torch
from ggn.core.errors import logger
from ggn.gaussians.backends.base import GaussianBackend
from ggn.gaussians.parameters import Parameters
from ggn.gaussians.settings import TrainingSettings, select_library
from ggn.ontology.graph import Graph

_BACKENDS = {
    ("numba", "fast"): "numba.fast:FastNumbaBackend",
    ("numba", "paper"): "numba.paper:PaperNumbaBackend",
    ("torch", "fast"): "torch.fast:FastTorchBackend",
    ("torch", "paper"): "torch.paper:PaperTorchBackend",
    ("triton", "paper"): "triton.paper:PaperTritonBackend",
}


def configure_libraries(
    settings: TrainingSettings, device: str, threads: int
) -> AbstractContextManager:
    """Return the context in which to create and run a back end. numba does not import torch."""
    if select_library(settings, device) == "numba":
        return nullcontext()
    require_torch(f"the objective {settings.objective}")
    from ggn.core.torch_settings import configure_torch

    return configure_torch(threads)


def create_backend(
    graph: Graph, settings: TrainingSettings, initial: Parameters, device: str, threads: int
) -> GaussianBackend:
    library = select_library(settings, device)
    if library == "triton" and not _are_kernels_correct(graph, settings, device):
        library = "torch"
    backend = pkgutil.resolve_name(f"{__package__}.{_BACKENDS[library, settings.recipe]}")
    return backend(graph, settings, initial, threads if library == "numba" else device)


def _are_kernels_correct(graph: Graph, settings: TrainingSettings, device: str) -> bool:
    try:
        from ggn.gaussians.backends.triton.verification import verify_kernels

        verify_kernels(graph, settings, device)
    except Exception as error:  # a missing Triton or C compiler, an old GPU, or a wrong result
        reason = str(error).strip().splitlines() or [type(error).__name__]
        _warn_once(reason[-1])
        return False
    return True


@cache
def _warn_once(reason: str) -> None:
    logger.warning("the GPU kernels cannot be used (%s); training in torch instead", reason)
