"""The settings that determine a trained model.

The workflow's rules import this module, so it must not import third-party packages.
"""

import pkgutil
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ggn.core import validation
from ggn.core.errors import GgnError
from ggn.core.limits import MAX_DIM, MAX_RANK

COVARIANCES = ("low-rank", "diagonal", "spherical")
RECIPES = ("fast", "paper")
_MODULES = pkgutil.iter_modules([str(Path(__file__).with_name("objectives"))])
OBJECTIVES = ("paper", *(module.name for module in _MODULES if module.name != "paper"))
COMPONENTS = ("entailment", "ancestors", "descendants")

MIN_VARIANCE = 0.01
MAX_EPOCHS = 10**7
BATCH_SIZE = 128  # of the paper's recipe
MIN_NODES_FOR_PRETRAINING = 3_000
# Without a factor, pretraining lowers the correlation of entropy with depth.
_MIN_NODES_FOR_DIAGONAL_PRETRAINING = 20_000
_LARGE_GRAPH_NODES = 200_000  # beyond it, time matters more than the last decrease of the loss

_OBJECTIVES_WITH_KERNELS = ("paper", "margin")
# Triton's tiles and compile times grow with both. Larger models train in torch.
_MAX_TRITON_DIM, _MAX_TRITON_RANK = 64, 8

# The defaults of the objective `parents`, selected by benchmarks/tuning.py.
_COMMON: dict[str, Any] = {"epochs": 10, "learning_rate": 0.07}
PARENTS_DEFAULTS = {"dim": 128, **_COMMON, "decay": 0.05, "dropout": 0.5}
PARENTS_NAME_DEFAULTS = {"dim": 64, **_COMMON, "decay": 0.15, "dropout": 0.4}


@dataclass(frozen=True)
class TrainingSettings:
    covariance: str
    rank: int  # 0 unless the covariance is low-rank
    dim: int
    recipe: str
    objective: str
    epochs: int
    seed: int
    components: tuple[str, ...]  # the enabled ones
    learning_rate: float | None = None  # None selects the recipe's default


def select_library(settings: TrainingSettings, device: str) -> str:
    """Return `numba`, `triton` or `torch`."""
    if settings.objective not in _OBJECTIVES_WITH_KERNELS:
        return "torch"
    if device == "cpu":
        return "numba"
    fits_kernels = settings.dim <= _MAX_TRITON_DIM and settings.rank <= _MAX_TRITON_RANK
    return "triton" if settings.recipe == "paper" and fits_kernels else "torch"


def has_pretraining(node_count: int, has_factor: bool) -> bool:
    """Whether the fast recipe first trains the top of the graph. See `pretraining`."""
    minimum = MIN_NODES_FOR_PRETRAINING if has_factor else _MIN_NODES_FOR_DIAGONAL_PRETRAINING
    return node_count >= minimum


def get_default_epochs(
    recipe: str, node_count: int, objective: str = "paper", has_factor: bool = True
) -> int:
    """A graph that is large enough for pretraining needs fewer epochs than a small one."""
    if recipe == "paper":
        return 1000
    if node_count < MIN_NODES_FOR_PRETRAINING:
        return 300
    if not has_factor:
        return 210 if has_pretraining(node_count, has_factor) else 5 * round(node_count**0.5 / 2.1)
    if objective != "paper" and node_count <= _LARGE_GRAPH_NODES:
        return 160
    return min(5 * round(node_count**0.5 / 5), 105)


def build_settings(
    node_count: int,
    covariance: str = "low-rank",
    rank: int = 4,
    dim: int = 10,
    recipe: str = "fast",
    objective: str = "paper",
    epochs: int | None = None,
    seed: int = 0,
    without: str | Iterable[str] = (),
    learning_rate: float | None = None,
) -> TrainingSettings:
    """Validate the options of `ggn.train`, and derive the defaults for `node_count` nodes."""
    validation.validate_choice("covariance", covariance, COVARIANCES)
    validation.validate_choice("recipe", recipe, RECIPES)
    validation.validate_choice("objective", objective, OBJECTIVES)
    disabled = [without] if isinstance(without, str) else list(without)
    for name in disabled:
        validation.validate_choice("a component of the loss", name, COMPONENTS)
    if not (components := tuple(name for name in COMPONENTS if name not in disabled)):
        raise GgnError("without must leave at least one component of the loss enabled")
    has_factor = covariance == "low-rank"
    rank = validation.validate_integer("rank", rank, 1, MAX_RANK) if has_factor else 0
    dim = validation.validate_integer("dim", dim, 1, MAX_DIM)
    if epochs is None:
        epochs = get_default_epochs(recipe, node_count, objective, has_factor)
    epochs = validation.validate_integer("epochs", epochs, 1, MAX_EPOCHS)
    seed = validation.validate_seed(seed)
    rate = None if learning_rate is None else validation.validate_learning_rate(learning_rate)
    return TrainingSettings(
        covariance, rank, dim, recipe, objective, epochs, seed, components, rate
    )
