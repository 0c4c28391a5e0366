"""Select the fits that an output needs. Outputs that need the same fit share its files."""

import re
from collections.abc import Callable, Iterable, Mapping
from itertools import chain, product
from typing import Any, NamedTuple

from ggn.baselines.registry import BASELINES, METHODS
from ggn.benchmark.report.paper import TABLE6_PAIRS
from ggn.benchmark.tasks.registry import PREDICTION, TASKS
from ggn.gaussians.settings import COMPONENTS, OBJECTIVES

WorkflowConfig = Mapping[str, Any]

_GGN_VARIANT = (
    rf"((?:spherical|diagonal|rank\d+)(?:-(?:{'|'.join(OBJECTIVES)}))?)-d(\d+)"
    r"(?:-no-(\w+))?(?:-(paper))?"
)


class Fit(NamedTuple):
    graph: str
    method: str
    dim: int | None = None  # None unless the model is gGN's
    ablation: str = "none"
    seed: int = 0
    task: str = "reconstruction"
    recipe: str | None = None  # None for the run's

    @property
    def stem(self) -> str:
        variant = self.method if self.dim is None else f"{self.method}-d{self.dim}"
        ablated = "" if self.ablation == "none" else f"-no-{self.ablation}"
        recipe = f"-{self.recipe}" if self.recipe else ""
        return f"{self.graph}/{variant}{ablated}{recipe}/seed{self.seed}"

    @classmethod
    def from_variant(cls, graph: str, variant: str) -> "Fit":
        if match := re.fullmatch(_GGN_VARIANT, variant):
            return cls(graph, match[1], int(match[2]), match[3] or "none", recipe=match[4])
        return cls(graph, variant)


type FitSelector = Callable[[WorkflowConfig], list[Fit]]


def combine(*selectors: FitSelector) -> FitSelector:
    return lambda config: list(dict.fromkeys(fit for get in selectors for fit in get(config)))


def select_ggn(config: WorkflowConfig) -> list[Fit]:
    keys = product(config["graphs"], config["methods"], range(config["seeds"]))
    return [Fit(graph, method, config["dim"], seed=seed) for graph, method, seed in keys]


def select_paper_objective(config: WorkflowConfig) -> list[Fit]:
    """Losses and times are comparable only within one objective."""
    return [fit for fit in select_ggn(config) if METHODS[fit.method].fixed["objective"] == "paper"]


def select_paper_recipe(config: WorkflowConfig) -> list[Fit]:
    """The paper's models by its own recipe, in a run whose recipe is the fast one."""
    return [
        fit._replace(seed=seed, recipe="paper")
        for fit in select_paper_objective(config)
        if fit.seed == 0 and config["recipe"] == "fast"
        for seed in range(get_seed_count(config["paper_seeds"], fit.graph, default=0))
    ]


def select_baselines(config: WorkflowConfig) -> list[Fit]:
    return _list_side_fits(config, product(config["baselines"]))


def _select_gaussian_baselines(config: WorkflowConfig) -> list[Fit]:
    return [fit for fit in select_baselines(config) if METHODS[fit.method].gaussian]


def select_geometries(config: WorkflowConfig) -> list[Fit]:
    return _list_side_fits(config, [(f"{name}+equal",) for name in config["equal_size"]])


def select_rank4(config: WorkflowConfig) -> list[Fit]:
    return _list_side_fits(config, product(("rank4", "rank4-margin"), [config["dim"]]))


def select_sweep(config: WorkflowConfig) -> list[Fit]:
    methods = "spherical", "diagonal", "rank1"
    return _list_side_fits(config, product(methods, sorted(config["sweep_dims"])))


def select_table6(config: WorkflowConfig) -> list[Fit]:
    pairs = (zip(("diagonal", "rank1"), dims, strict=True) for dims in TABLE6_PAIRS)
    return _list_side_fits(config, dict.fromkeys(chain(*pairs)))


def select_ablations(config: WorkflowConfig) -> list[Fit]:
    models = product(config["ablation_methods"], [config["dim"]], ("none", *COMPONENTS))
    return _list_side_fits(config, models)


def create_task_selector(task: str) -> FitSelector:
    """Select the methods of `task`, or those that `task_methods` names, and the user's."""

    def select_fits(config: WorkflowConfig) -> list[Fit]:
        disabled = set(BASELINES) - set(config["baselines"])
        defaults = [name for name in TASKS[task].methods if name not in disabled]
        names = config["task_methods"].get(task, defaults)
        models = [(name, get_method_dim(name, config["dim"])) for name in names]
        user_fits = list_user_fits(config, config["graphs"], task, config["seeds"])
        return _list_side_fits(config, models, task) + user_fits

    return select_fits


def create_measure_selector(task: str, subjects: Iterable[str]) -> FitSelector:
    """For a task without models, in which one job scores every measure."""
    return lambda config: [Fit(subject, "measures", task=task) for subject in subjects]


def list_user_fits(
    config: WorkflowConfig,
    graphs: Iterable[str] | None = None,
    task: str = "reconstruction",
    seeds: int = 1,
    prefix: str = "",
) -> list[Fit]:
    """A user's method is included wherever it has the files. `graphs` defaults to the run's."""
    entries = config["embeddings"] | (config["rankings"] if task in PREDICTION else {})
    return [
        Fit(graph, prefix + name, seed=seed, task=task)
        for graph, name, seed in product(graphs or config["graphs"], entries, range(seeds))
        if all(data in entries[name] for data, _ in TASKS[task].models(graph, prefix + name, seed))
    ]


def get_method_dim(method: str, dim: int) -> int | None:
    return dim if METHODS[method].family == "ggn" else None


def get_seed_count(setting: int | dict[str, int], graph: str, default: int = 1) -> int:
    return setting.get(graph, default) if isinstance(setting, dict) else setting


def _list_side_fits(
    config: WorkflowConfig, models: Iterable[tuple], task: str = "reconstruction"
) -> list[Fit]:
    """Each of `models` is (method[, dim[, ablation]]), and gets `side_seeds` seeds.

    A deterministic method gets one, except in other tasks, whose data depend on the seed.
    """
    return [
        Fit(graph, *model)._replace(seed=seed, task=task)
        for graph, model in product(config["graphs"], models)
        for seed in range(min(get_seed_count(config["side_seeds"], graph), config["seeds"]))
        if seed == 0 or METHODS[model[0]].seeded or task != "reconstruction"
    ]


# Whether a user's embedding is Gaussian is known only after it has been read.
GAUSSIANS = combine(select_ggn, _select_gaussian_baselines, list_user_fits)
ALL_METHODS = combine(select_baselines, select_ggn, list_user_fits)
SCORECARD = combine(ALL_METHODS, select_paper_recipe, select_sweep, select_table6, select_ablations)
