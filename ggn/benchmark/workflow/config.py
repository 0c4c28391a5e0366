"""Resolve and validate the workflow's config. Imports only Snakemake's own dependencies."""

import re
from collections.abc import Collection, Iterable, Mapping
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, ValidationError

from ggn.baselines.registry import BASELINES, METHODS, get_method_names
from ggn.benchmark.tasks.registry import PREDICTION, PUBLIC_GRAPHS, TASKS, find_task
from ggn.benchmark.workflow import schema
from ggn.benchmark.workflow.prediction_fits import list_prediction_settings
from ggn.core.errors import GgnError, format_truncated_list
from ggn.embeddings.array_files import find_array_files
from ggn.ontology.go import LATER_RELEASE, NAMESPACES, PAPER_RELEASE, RELEASE

_KEYS = schema.ConfigSchema.model_fields
# The section of a key, by the length of a short path or else by its first key.
_SECTIONS: dict[int | str, type[schema.ConfigSection]] = {
    1: schema.ConfigSchema,
    2: schema.DownloadSettings,
    "downloads": schema.DownloadSource,
    "embeddings": schema.EmbeddingFile,
}


def resolve_config(raw: Mapping[str, Any], default_preset: str = "full") -> dict[str, Any]:
    """Apply the preset and validate the result.

    `graphs` and `prediction_graphs` become mappings from a name to the options of its file, or to
    None for a namespace of GO. `later` maps a graph to its later release in the same way. The
    entries of `embeddings` become paths, and `file_options` has their options by METHOD/DATA.
    """
    # A null value means "not set", but must not hide a misspelt key.
    explicit = {key: value for key, value in raw.items() if value is not None or key not in _KEYS}
    presets = explicit.pop("presets", {})
    for name, keys in presets.items():
        for key in keys.keys() - _KEYS:
            raise GgnError(f"unknown key 'presets.{name}.{key}'{_format_hint(key, _KEYS)}")
    preset = str(explicit.get("preset", default_preset)).strip().lower()
    _validate_choices("preset", [preset], presets)
    values = {"run": preset, **presets[preset], **explicit, "preset": preset}
    if "paper_seeds" in explicit:  # an explicit value applies on any hardware
        values["paper_seeds_with_gpu"] = explicit.get("paper_seeds_with_gpu")
    try:
        config = schema.ConfigSchema.model_validate(values).model_dump()
    except ValidationError as error:
        raise GgnError(_describe_error(error)) from None
    if config["run"] in ("published", "downloads"):
        raise GgnError(f"run: the name '{config['run']}' is reserved")
    # Only the default run may fall back to the bundled release.
    is_default = preset == "full" and "release" not in explicit and not config["ontology"]
    config["may_fall_back"] = is_default and config["release"] == PAPER_RELEASE
    for key in ("ontology", "later_ontology", "data"):
        config[key] = config[key] and _resolve_path(key, config[key], is_directory=key == "data")
    _resolve_graphs(config)
    _validate_names(config)
    _resolve_baseline_settings(config["baseline_settings"])
    _resolve_user_files(config)
    return config


def _describe_error(errors: ValidationError) -> str:
    # Of a union's errors, that of the member with the value's type is the most informative.
    error = min(errors.errors(), key=lambda candidate: candidate["type"].endswith("_type"))
    # The location also names that member, which is meaningless to a user.
    keys = [str(key) for key in error["loc"] if not re.search(r"[a-z]File|\[", str(key))]
    if error["type"] != "extra_forbidden":
        return f"{'.'.join(keys)}: {error['msg'].removeprefix('Value error, ')}"
    section = _SECTIONS.get(keys[0] if len(keys) > 2 else len(keys), schema.GraphFile)
    return f"unknown key '{'.'.join(keys)}'{_format_hint(keys[-1], section.model_fields)}"


def _format_hint(value: str, choices: Collection[str]) -> str:
    if matches := get_close_matches(str(value).lower(), choices, 1):
        return f"; did you mean '{matches[0]}'?"
    return f"; known: {format_truncated_list(choices, 30)}"


def _validate_choices(key: str, values: Iterable[str], choices: Collection[str]) -> None:
    for value in values:
        if value not in choices:
            raise GgnError(f"{key}: '{value}' is unknown{_format_hint(value, choices)}")


def _resolve_path(key: str, path: str, is_directory: bool = False) -> str:
    file = Path(path).expanduser()
    if not (file.is_dir() if is_directory else file.is_file() or find_array_files(file)):
        raise GgnError(f"{key}: there is no {'directory' if is_directory else 'file'} '{path}'")
    if set("{}") & set(path):
        raise GgnError(f"{key}: Snakemake cannot use a path with braces: '{path}'")
    return str(file)


def _resolve_graphs(config: dict[str, Any]) -> None:
    release = RELEASE if config["release"] == "bundled" else config["release"]
    if not config["later_release"] and not config["ontology"] and release < LATER_RELEASE:
        config["later_release"] = "bundled"
    for key, public_graphs in (("graphs", {}), ("prediction_graphs", PUBLIC_GRAPHS)):
        entries, config[key] = config[key], {}
        for name, source in (_resolve_graph(entry, public_graphs) for entry in entries):
            if name in config[key]:
                raise GgnError(f"{key}: two graphs are named '{name}'")
            if key == "graphs" or name not in config["graphs"]:
                config[key][name] = source
    config["later"] = {}
    for name, source in (config["graphs"] | config["prediction_graphs"]).items():
        if source is None and (config["later_release"] or config["later_ontology"]):
            config["later"][name] = None
        elif source and "later" in source:
            config["later"][name] = _resolve_path(f"graphs.{name}.later", source.pop("later"))


def _resolve_graph(entry: str | dict, public_graphs: Mapping) -> tuple[str, dict | None]:
    if isinstance(entry, str):
        if (name := entry.lower().removeprefix("go:")) in NAMESPACES:
            return name, None
        if name in public_graphs:
            return name, {"path": public_graphs[name][0], "public": name}
        if not Path(entry).expanduser().is_file():
            raise GgnError(f"graphs: '{entry}' is not bp, cc, mf or a file")
        entry = {"path": entry}
    source = {key: value for key, value in entry.items() if value is not None}
    source["path"] = _resolve_path("graphs", source["path"])
    words = re.findall(r"[A-Za-z0-9]+", Path(source["path"]).name.partition(".")[0])
    return source.pop("name", "-".join(words) or "graph"), source


def _validate_names(config: dict[str, Any]) -> None:
    """Validate the methods, tasks and graphs that keys name. A built-in graph is always valid."""
    ggn, graphs = get_method_names("ggn"), [*config["graphs"], *config["prediction_graphs"]]
    seed_keys = "side_seeds", "paper_seeds", "paper_seeds_with_gpu"
    choices_by_key = {
        **dict.fromkeys(("methods", "ablation_methods"), ggn),
        **dict.fromkeys(seed_keys, (*config["graphs"], *NAMESPACES)),
        **dict.fromkeys(("prediction_seeds", "leave_out"), (*graphs, *NAMESPACES, *PUBLIC_GRAPHS)),
        "signal_graphs": graphs,
        "baselines": BASELINES,
        "baseline_settings": get_method_names("baseline", "predictor", "equal_size"),
        "task_methods": [*(x for x in TASKS if TASKS[x].methods), "prediction", *PREDICTION],
        "geometry": config["embeddings"],
    }
    for key, choices in choices_by_key.items():
        if isinstance(config[key], list | dict):
            _validate_choices(key, config[key], choices)
    for graph, names in config["leave_out"].items():
        _validate_choices(f"leave_out.{graph}", names, METHODS)
    for task, names in config["task_methods"].items():
        # A user's method is included wherever it has a file, whether or not it is listed.
        names[:] = [x.lower() for x in names if x not in config["embeddings"] | config["rankings"]]
        allows_predictors = task not in TASKS or TASKS[task].allows_predictors
        predictors = get_method_names("predictor") if allows_predictors else []
        _validate_choices(f"task_methods.{task}", names, [*BASELINES, *predictors, *ggn])


def _resolve_baseline_settings(settings_by_method: Mapping[str, dict[str, Any]]) -> None:
    """Convert each value to the type of its default."""
    for name, settings in settings_by_method.items():
        section, defaults = f"baseline_settings.{name}", METHODS[name].get_settings("full")
        _validate_choices(section, settings, defaults)
        for key, value in settings.items():
            kind: Any = schema.Integer if type(defaults[key]) is int else type(defaults[key])
            try:
                settings[key] = TypeAdapter(kind).validate_python(value)
            except ValidationError:
                raise GgnError(f"{section}.{key} must be like {defaults[key]!r}") from None


def _resolve_user_files(config: dict[str, Any]) -> None:
    for name in config["rankings"].keys() & config["embeddings"].keys():
        raise GgnError(f"rankings: '{name}' is also in embeddings; rename one of them")
    graphs = [*config["graphs"], *config["prediction_graphs"], *NAMESPACES]
    config["file_options"] = {}
    for name, files in (config["embeddings"] | config["rankings"]).items():
        key = f"{'rankings' if name in config['rankings'] else 'embeddings'}.{name}"
        if name in BASELINES or re.match(r"(spherical|diagonal|rank\d+)($|-)", name):
            raise GgnError(f"{key}: this name is reserved for a built-in method")
        for data, entry in files.items():
            (graph, _, split), task = data.partition("+"), find_task(data)
            _validate_choices(key, [graph], graphs + config["citation_graphs"] if split else graphs)
            if task is None or (name in config["rankings"] and "queries.tsv" not in task.prepares):
                raise GgnError(f"{key}: no task has a data set '{data}' for such a file")
            options = entry if isinstance(entry, dict) else {"path": entry}
            for option in ("path", "ids"):
                if options.get(option) and (graph in config["graphs"] or split):
                    options[option] = _resolve_path(f"{key}.{data}", options[option])
            files[data], config["file_options"][f"{name}/{data}"] = options["path"], options
        # A method needs a file for every seed of a task, or for none.
        for setting in list_prediction_settings(config):
            missing = [data for data in setting.list_data_sets() if data not in files]
            if 0 < len(missing) < setting.seeds:
                raise GgnError(f"{key}: prediction_seeds needs a file for {', '.join(missing)}")
