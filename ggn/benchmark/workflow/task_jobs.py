"""The inputs, params and resources of the jobs that prepare, fit and score."""

import math
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from ggn.baselines.entry import GraphSize
from ggn.benchmark.tasks.registry import PREDICTION, TASKS, Task, find_task
from ggn.benchmark.tasks.steps import ScoreContext
from ggn.benchmark.workflow import forecast, source_code
from ggn.benchmark.workflow.fits import Fit
from ggn.benchmark.workflow.run import WorkflowRun, list_embedding_files
from ggn.core.devices import GPU_STARTUP_SECONDS
from ggn.core.errors import GgnError
from ggn.gaussians.cost import estimate_seconds
from ggn.gaussians.settings import build_settings

_CUDA_HOST_MEGABYTES = 4000  # its libraries and context, whatever the model


class JobCost(NamedTuple):
    megabytes: float
    seconds: float

    def get_memory_limit(self, attempt: int) -> int:
        return attempt * math.ceil(self.megabytes)

    def get_time_limit(self, attempt: int) -> int:
        """In minutes, with a margin for a cluster node that is ten times slower."""
        return attempt * math.ceil(30 + self.seconds / 6)


class PreparePlan:
    def __init__(self, run: WorkflowRun, data: str, file: str) -> None:
        task, (graph, _, split) = _get_task(data), data.partition("+")
        self.inputs = [run.resolve_path(name) for name in task.sources(graph, split)]
        self.function = task.get_prepare_function(file)
        self.modules = source_code.list_prepare_modules(task, file)
        self.modules += _list_parsers(run, self.inputs)


class FitPlan:
    def __init__(self, run: WorkflowRun, data: str, variant: str, seed_count: int) -> None:
        fit = Fit.from_variant(data, variant)
        self._config, self._seed_count, self._size = run.config, seed_count, _get_size(run, data)
        self._hardware, self._method = run.hardware, run.methods[fit.method]
        self._is_ggn = self._method.family == "ggn"
        self.inputs = [_get_training_file(run, data)]
        self.settings = get_fit_settings(run, fit)
        self.threads = run.config["threads"] if self._is_ggn else 1
        self.modules = source_code.list_method_modules(self._method)

    @property
    def method_fields(self) -> dict[str, Any]:
        method = self._method
        warm_up = method.get_settings("quick", 1e-9) if method.family == "baseline" else None
        return {**method.get_fields("label", "fit", "fixed", "reads"), "warm_up": warm_up}

    def list_encoder_files(self) -> list[str]:
        """A setting from `config_keys` may name a local directory, whose content then counts."""
        directories = [Path(self.settings[name]) for name in self._method.config_keys]
        return sorted(str(path) for directory in directories for path in directory.rglob("*"))

    @cached_property
    def _cpu_cost(self) -> JobCost:
        settings = {**self._config, **self._method.fixed, **self.settings}
        megabytes, seconds = self._method.cost(self._size, settings)
        return JobCost(megabytes, self._seed_count * seconds / self.threads)

    @cached_property
    def _gpu_cost(self) -> JobCost:
        if self._is_ggn:
            settings = build_settings(self._size.node_count, **self._method.fixed, **self.settings)
            seconds = estimate_seconds(settings, *self._size, "cuda") - GPU_STARTUP_SECONDS
            seconds *= self._seed_count
        else:
            seconds = self._cpu_cost.seconds / self._method.gpu_speedup
        return JobCost(
            self._cpu_cost.megabytes + _CUDA_HOST_MEGABYTES, GPU_STARTUP_SECONDS + seconds
        )

    @property
    def uses_gpu(self) -> bool:
        if not (self._hardware.gpu_count and (self._is_ggn or self._method.neural)):
            return False
        return self._hardware.should_use_gpu(self._cpu_cost.seconds, self._gpu_cost.seconds)

    @property
    def cost(self) -> JobCost:
        return self._gpu_cost if self.uses_gpu else self._cpu_cost


class ScorePlan:
    """`records` are DIRECTORY/SUBJECT/VARIANT/seedN, the outputs' paths within the run."""

    def __init__(self, run: WorkflowRun, records: list[str]) -> None:
        self._run, self._records = run, records
        self.inputs: list[str] = []
        self.requests: list[dict[str, Any]] = []  # the arguments of `score.write_record`
        self.modules: list[str] = []
        for record in records:
            self._add_request(record)
        self.inputs = list(dict.fromkeys(self.inputs))
        self.modules += _list_parsers(run, self.inputs)

    def _add_request(self, record: str) -> None:
        run, (directory, subject, variant, seed) = self._run, record.split("/")
        task = next(task for task in TASKS.values() if task.directory == directory)
        fits = task.models(subject, variant, int(seed.removeprefix("seed")))
        models, costs, id_maps, geometry = [], [], {}, None
        self.modules += task.get_modules()
        for data, name in fits:
            method = run.methods[Fit.from_variant(data, name).method]
            self.modules += source_code.list_method_modules(method)
            if method.files:
                files = list_embedding_files(method.files[data])
                options = run.config["file_options"][f"{name}/{data}"]
                geometry = options.get("geometry") or _get_default_geometry(run, name)
                if options.get("ids"):
                    id_maps[files[0]] = options["ids"]
            else:
                stem = run.get_path(f"models/{task.get_training_data(data)}/{name}/{seed}")
                files = [f"{stem}.npz", f"{stem}.cost.json"]
                costs.append(files[1])
            models.append(files[0])
            self.inputs += files
        training = [_get_training_file(run, task.get_training_data(data)) for data, _ in fits]
        truth = list(map(run.resolve_path, task.truth(subject, fits[0][0] if fits else subject)))
        self.inputs += [*training, *truth, *id_maps.values()]
        # Snakemake tracks only params of built-in types.
        context = ScoreContext(variant, models, training, truth, geometry, id_maps)._asdict()
        function = task.get_score_function()
        self.requests.append({"function": function, "context": context, "cost_files": costs})

    @property
    def cost(self) -> JobCost:
        costs = [self._estimate_cost(*record.split("/")[:3]) for record in self._records]
        return JobCost(max(cost.megabytes for cost in costs), sum(cost.seconds for cost in costs))

    def _estimate_cost(self, directory: str, subject: str, variant: str) -> JobCost:
        if directory != TASKS["reconstruction"].directory:
            return JobCost(3000, 0.3 if directory in PREDICTION else 60)
        nodes, pairs = _get_size(self._run, subject)
        seconds = 0.3 + 8e-9 * nodes * (nodes if nodes <= 100_000 else 5_000)
        if self._run.config["budget"] == "paper" and variant in ("lin", "resnik"):
            seconds += 5e-4 * (pairs + 1e6)  # by goatools
        return JobCost(1000 + 0.015 * nodes + 2e-4 * pairs, seconds)


def get_fit_settings(run: WorkflowRun, fit: Fit) -> dict[str, Any]:
    config, method = run.config, run.methods[fit.method]
    if fit.dim is None:
        settings = method.get_settings(config["budget"], config["budget_scale"])
        settings |= {name: config[key] for name, key in method.config_keys.items() if config[key]}
        if method.family == "equal_size":  # rank 4 has six parameters for each dimension
            settings["parameters"] = 6 * config["dim"]
        return settings | config["baseline_settings"].get(fit.method, {})
    recipe = fit.recipe or _get_task(fit.graph).recipe or config["recipe"]
    return {
        "dim": fit.dim,
        "recipe": recipe,
        "epochs": config["epochs"],
        "without": [] if fit.ablation == "none" else [fit.ablation],
        # The two recipes' rates are hundreds of times apart, so one value cannot serve both.
        "learning_rate": config["learning_rate"] if recipe == config["recipe"] else None,
    }


def _get_default_geometry(run: WorkflowRun, name: str) -> str:
    return "ranking" if name in run.config["rankings"] else run.config["geometry"].get(name, "auto")


def _get_task(data: str) -> Task:
    if task := find_task(data):
        return task
    raise GgnError(f"no task has the data set '{data}'")


def _list_parsers(run: WorkflowRun, inputs: list[str]) -> list[str]:
    has_unknown_format = any(path != run.go_extract for path in run.filter_unmanaged(inputs))
    return source_code.PARSERS if has_unknown_format else []


def _get_training_file(run: WorkflowRun, data: str) -> str:
    return run.get_path(f"graphs/{data}/{next(iter(_get_task(data).prepares))}")


def _get_size(run: WorkflowRun, data: str) -> GraphSize:
    """A data set counts as its whole graph, whose size is estimated until that has been read."""
    graph = data.partition("+")[0]
    if Path(path := run.get_path(f"graphs/{graph}/paths.npz")).exists():
        return forecast.read_graph_size(path)
    source = run.graphs.get(graph) or {"path": run.config["ontology"]}
    return forecast.estimate_graph_size(graph, None if "public" in source else source["path"])
