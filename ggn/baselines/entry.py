"""The registry's entry for a method, and estimates of a method's cost."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ggn.gaussians.settings import get_default_epochs

BUDGETS = ("quick", "full", "paper")


class GraphSize(NamedTuple):
    node_count: int
    pair_count: int  # of a node and an ancestor


# Maps a graph's size and the settings to an upper bound on megabytes, and estimated CPU seconds.
CostFunction = Callable[[GraphSize, Mapping[str, Any]], tuple[float, float]]


def estimate_ggn_cost(size: GraphSize, settings: Mapping[str, Any]) -> tuple[float, float]:
    nodes, pairs = size
    parameter_count = settings["dim"] * (settings.get("rank", 0) + 2)
    epochs = settings["epochs"] or get_default_epochs(
        settings["recipe"], nodes, settings["objective"], "rank" in settings
    )
    pairs_per_epoch = nodes**2 / 3.5 if settings["recipe"] == "paper" else 2 * pairs + 50 * nodes
    megabytes = 1000 + (150 * pairs + 100 * nodes * parameter_count + 2000 * nodes) / 1e6
    return megabytes, epochs * pairs_per_epoch * (parameter_count + 40) * 2e-10


def build_linear_cost(quick: float, full: float, paper: float) -> CostFunction:
    """The arguments are the CPU seconds per 1,000 nodes under each budget."""

    def estimate_cost(size: GraphSize, settings: Mapping[str, Any]) -> tuple[float, float]:
        rate = (quick, full, paper)[BUDGETS.index(settings["budget"])] * settings["budget_scale"]
        return 1500 + 0.07 * size.node_count + 2e-4 * size.pair_count, rate * size.node_count / 1000

    return estimate_cost


@dataclass(frozen=True)
class Method:
    label: str
    # "module:function", called as function(graph, seed, device, **settings) and returning a model.
    # It also gets `threads` and `output` if it has parameters of those names.
    fit: str = ""
    # For each setting, its value, or a tuple of those under the quick, full and paper budget.
    settings: Mapping[str, Any] = field(default_factory=dict)
    effort: tuple[str, ...] = ()  # the settings that `budget_scale` multiplies
    fixed: Mapping[str, Any] = field(default_factory=dict)  # arguments that users cannot set
    # By setting, the key of config.yaml that overrides it when that key has a value.
    config_keys: Mapping[str, str] = field(default_factory=dict)
    # "baseline" (the paper's 17), "ggn", "predictor" (in every prediction task), "equal_size",
    # "variant" (only where a task names it), "poster" or "file".
    family: str = "baseline"
    reads: str = "ggn.ontology.readers.matrix:read_matrix"  # loads the training file
    modules: tuple[str, ...] = ()  # further modules and packages whose code determines its models
    cost: CostFunction = build_linear_cost(0.02, 0.02, 0.02)  # noqa: RUF009
    files: Mapping[str, str] = field(default_factory=dict)  # by data set, instead of a fit
    names: bool = False  # whether it reads the nodes' names as well as the edges
    seeded: bool = True
    gaussian: bool = False  # scores by divergence, so it is not symmetric and has entropies
    neural: bool = False  # trains in torch, on any device
    gpu_speedup: float = 1  # seconds on one CPU core over those on a GPU; not measured
    # Five times the full budget moves db_ancestors_rest by over 15% (benchmarks/README.md).
    budget_limited: bool = False
    origin: tuple[str, int | None, str | None] = ("", None, None)  # category, year, repository

    def get_settings(self, budget: str, scale: float = 1) -> dict[str, Any]:
        settings = {
            name: value[BUDGETS.index(budget)] if isinstance(value, tuple) else value
            for name, value in self.settings.items()
        }
        return settings | {name: math.ceil(settings[name] * scale) for name in self.effort}

    def get_fields(self, *names: str) -> dict[str, Any]:
        """For a rule's params. If jobs imported the registry, a new entry would make them stale."""
        return {name: getattr(self, name) for name in names}


def _estimate_predictor_cost(size: GraphSize, settings: Mapping[str, Any]) -> tuple[float, float]:
    nodes, pairs = size
    seconds_per_node = 1e-5 * settings.get("samples_per_node", 0) + 2e-5 * (settings["epochs"] or 0)
    return 1500 + 0.03 * nodes + 2e-4 * pairs, nodes * seconds_per_node


def build_predictor(
    label: str,
    category: str,
    fit: str,
    settings: Mapping[str, Any],
    family: str = "predictor",
    **fields: Any,
) -> Method:
    """Return the entry of a method that is not in the paper. `fields` are those of Method."""
    return Method(
        label,
        fit,
        settings=settings,
        effort=tuple(name for name in ("epochs", "samples_per_node") if name in settings),
        family=family,
        cost=_estimate_predictor_cost,
        origin=(category, None, None),
        **fields,
    )
