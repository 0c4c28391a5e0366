"""Select the Graph2Gauss experiments that an output needs."""

from itertools import product

from ggn.baselines.registry import POSTER_INPUTS, POSTER_SAMPLINGS, POSTER_SIZES
from ggn.benchmark.workflow.fits import Fit, FitSelector, WorkflowConfig, combine, list_user_fits

_TASK = "graph2gauss"


def select_inductive(config: WorkflowConfig) -> list[Fit]:
    keys = product(config["citation_graphs"], (10, 25), range(config["citation_seeds"]))
    return [Fit(graph, f"inductive-{x}", seed=seed, task=_TASK) for graph, x, seed in keys]


def select_links(config: WorkflowConfig) -> list[Fit]:
    """Only the first graph gets every seed and the features A + I, which are slow on the others."""
    graphs, seed_count = config["citation_graphs"], config["citation_seeds"]
    experiments = "links_by_regression", *(f"links_and_classes-{x}" for x in POSTER_INPUTS)
    return [
        Fit(graph, experiment, seed=seed, task=_TASK)
        for graph, experiment, seed in product(graphs, experiments, range(seed_count))
        if graph == graphs[0] or (seed == 0 and not experiment.endswith("adjacency"))
    ] + list_user_fits(config, graphs, _TASK, seed_count, prefix="links-")


def _create_selector(*experiments: str) -> FitSelector:
    """The analyses run on the first graph only."""
    return lambda config: [Fit(config["citation_graphs"][0], x, task=_TASK) for x in experiments]


EFFICIENCY = _create_selector(
    *(f"size-{dim}" for dim in POSTER_SIZES),
    *(f"share-{percent}" for percent in (15, 30, 50, 70, 85)),
    "links_by_regression",
)
SAMPLING = _create_selector(*(f"sampling-{kind}" for kind in POSTER_SAMPLINGS), "gradients")
DIVERSITY, DIMENSIONS, VIEW = map(_create_selector, ("diversity", "dimensions", "size-2"))
CLAIMS = combine(select_inductive, select_links, EFFICIENCY, SAMPLING, DIVERSITY, DIMENSIONS)
