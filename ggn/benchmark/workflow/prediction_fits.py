"""Select the methods of each prediction task on each graph."""

from collections.abc import Iterable
from itertools import product
from typing import NamedTuple

from ggn.baselines.registry import METHODS, get_method_names
from ggn.benchmark.tasks.registry import PREDICTION, TASKS
from ggn.benchmark.workflow import fits
from ggn.benchmark.workflow.fits import Fit, WorkflowConfig


class PredictionSetting(NamedTuple):
    task: str
    graph: str
    seeds: int

    def list_data_sets(self) -> list[str]:
        return [TASKS[self.task].models(self.graph, "", seed)[0][0] for seed in range(self.seeds)]


def list_prediction_settings(config: WorkflowConfig) -> list[PredictionSetting]:
    """Hidden leaves replace the temporal tasks on a graph without a later release."""
    result = []
    for task, graph in product(PREDICTION, config["graphs"] | config["prediction_graphs"]):
        is_temporal = task in ("later_edges", "new_terms")
        if task == "hidden_edges" or is_temporal == (graph in config["later"]):
            seed_count = fits.get_seed_count(config["prediction_seeds"], graph)
            result.append(PredictionSetting(task, graph, 1 if is_temporal else seed_count))
    return result


def list_prediction_fits(
    config: WorkflowConfig, setting: PredictionSetting, names: Iterable[str]
) -> list[Fit]:
    task, graph, seed_count = setting
    return [
        Fit(graph, name, fits.get_method_dim(name, config["dim"]), seed=seed, task=task)
        for name, seed in product(names, range(seed_count))
        if name not in config["leave_out"].get(graph, ())
    ]


def select_all(config: WorkflowConfig) -> list[Fit]:
    result = []
    for setting in list_prediction_settings(config):
        result += list_prediction_fits(config, setting, _list_methods(config, setting.task))
        result += fits.list_user_fits(config, [setting.graph], setting.task, setting.seeds)
    return result


def _list_methods(config: WorkflowConfig, task: str) -> list[str]:
    defaults = [
        name
        for name in (*get_method_names("predictor"), "rank4", "rank4-margin", *config["baselines"])
        if (METHODS[name].names or task != "hidden_leaves")
        and all(config[key] for key in METHODS[name].config_keys.values())
    ]
    names = config["task_methods"].get(task, config["task_methods"].get("prediction", defaults))
    # A user's method takes precedence over a built-in method of the same name.
    return [name for name in names if name not in config["embeddings"] | config["rankings"]]
