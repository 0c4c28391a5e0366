"""The inputs and params of the jobs that write tables, figures and the provenance record."""

import os
from itertools import product
from pathlib import Path
from typing import Any

from ggn.benchmark.tasks.registry import TASKS
from ggn.benchmark.workflow.fits import Fit, select_baselines
from ggn.benchmark.workflow.index import write_run_index
from ggn.benchmark.workflow.outputs import OUTPUTS, TABLES, list_published_files
from ggn.benchmark.workflow.prediction_fits import list_prediction_settings
from ggn.benchmark.workflow.run import WorkflowRun, list_embedding_files
from ggn.benchmark.workflow.task_jobs import get_fit_settings


def list_report_inputs(run: WorkflowRun, name: str) -> dict[str, list[str]]:
    """Return ReportInputs.files of the output `name`."""
    output, fits = OUTPUTS[name], OUTPUTS[name].fits(run.config)
    graphs = run.config["graphs"] if output.target == "all" and (fits or name in TABLES) else {}
    engine_graphs = {x.graph for x in fits if graphs and "engine" in run.methods[x.method].settings}
    uses_go = output.go == "always" or (output.go == "graphs" and run.go_graphs)
    paths = {
        "records": [f"{TASKS[fit.task].directory}/{fit.stem}.json" for fit in fits],
        "histories": [f"models/{fit.stem}.history.tsv" for fit in fits if output.histories],
        "checks": [f"engines/{graph}.json" for graph in sorted(engine_graphs)],
        "graphs": [f"graphs/{graph}.json" for graph in graphs],
    }
    return {
        **{key: list(map(run.get_path, names)) for key, names in paths.items()},
        "release": run.release_records if name in TABLES and uses_go else [],
        "data": [os.path.relpath(path) for path in output.data_files],
    }


def get_report_settings(run: WorkflowRun, name: str) -> dict[str, Any]:
    """Return the other fields of ReportInputs: only those settings that affect the output."""
    config, output = run.config, OUTPUTS[name]
    fits = output.fits(config)
    described = select_baselines(config) if output.lists_baselines else fits
    methods = {x.method: _get_method_fields(run, x) for x in described if x.method in run.methods}
    settings: dict[str, Any] = {"name": name, "caption": output.caption, "methods": methods}
    settings["fits"] = [{**fit._asdict(), "recipe": run.get_recipe(fit)} for fit in fits]
    if any(fit.dim for fit in fits):
        overrides = {key: config[key] for key in ("epochs", "learning_rate") if config[key]}
        settings |= {"dim": config["dim"], "recipe_overrides": overrides}
    if any(fields["family"] == "baseline" for fields in methods.values()):
        settings |= {key: config[key] for key in ("budget", "budget_scale")}
    return settings


def _get_method_fields(run: WorkflowRun, fit: Fit) -> dict[str, Any]:
    method = run.methods[fit.method]
    return method.get_fields("label", "family", "fixed", "origin", "names") | {
        "settings": get_fit_settings(run, fit) if method.family == "baseline" else {},
        # The flag was measured at the full budget, so it holds for smaller ones too.
        "budget_limited": method.budget_limited and run.config["budget"] != "paper",
    }


def list_target_files(run: WorkflowRun, name: str) -> list[str]:
    files = [run.get_path(file.as_posix()) for file in list_published_files(name)]
    if name == "prediction":
        files += [*list_target_files(run, "leaderboard"), run.get_path("prediction.html")]
        files += list_prediction_files(run)
    return [*files, run.get_path("provenance.json")] if OUTPUTS[name].target == "all" else files


def list_prediction_files(run: WorkflowRun) -> list[str]:
    """The files from which a user's method makes its predictions."""
    return [
        run.get_path(f"graphs/{data}/{name}.tsv")
        for setting in list_prediction_settings(run.config)
        for data, name in product(setting.list_data_sets(), ("edges", "names", "queries"))
    ]


def list_provenance_files(run: WorkflowRun) -> list[str]:
    graphs, files = run.config["graphs"], []
    if run.go_graphs and not run.release_records:
        files.append(run.go_extract if run.is_external(run.go_extract) else run.go_obo)
    files += [source["path"] for source in graphs.values() if source]
    for name, paths in run.config["embeddings"].items():
        for data, path in paths.items():
            if data.partition("+")[0] in graphs:
                id_map = run.config["file_options"][f"{name}/{data}"].get("ids")
                files += filter(None, [*list_embedding_files(path), id_map])
    return files


def finish_run(run: WorkflowRun) -> str:
    """Write the run's index, and return the final message."""
    write_run_index(Path(run.directory), run.read_release_warning())
    message = f"\nOpen {run.directory}/index.html, which links to every table and figure.\n"
    if run.config["preset"] == "quick":
        message += "For the whole paper:  make ARGS='--config preset=full'\n"
    return message + run.read_release_warning()
