"""A run: its settings, and the paths of its inputs and results."""

import os
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import Any

from ggn.baselines.registry import get_configured_methods
from ggn.benchmark.tasks.registry import PUBLIC_GRAPHS, TASKS
from ggn.benchmark.workflow.fits import Fit, WorkflowConfig
from ggn.benchmark.workflow.gpus import Hardware
from ggn.core.io.checksums import compute_checksum, validate_existing_download
from ggn.core.io.files import read_json
from ggn.embeddings.array_files import find_array_files
from ggn.ontology import go

DOWNLOAD_DIRECTORY = "results/downloads"


class WorkflowRun:
    """Paths are relative: a renamed input would make its jobs stale in a moved checkout."""

    def __init__(self, config: WorkflowConfig, hardware: Hardware) -> None:
        if hardware.gpu_count and config["paper_seeds_with_gpu"] is not None:
            config = {**config, "paper_seeds": config["paper_seeds_with_gpu"]}
        self.config, self.hardware, self.methods = config, hardware, get_configured_methods(config)
        self.directory = f"results/{config['run']}"
        self.graphs = config["graphs"] | config["prediction_graphs"]
        self.go_graphs = [name for name, source in config["graphs"].items() if source is None]
        self.go_obo, self.go_extract = self._get_go_paths("", go.BUNDLED_PATH)
        self.later_obo, self.later_extract = self._get_go_paths("later_", go.BUNDLED_LATER_PATH)
        # The default run records whether it got the paper's release.
        self.release_records = [self.get_path("release.json")] if config["may_fall_back"] else []
        self._user_files = {config["ontology"], config["later_ontology"], *config["later"].values()}
        self._user_files |= {source["path"] for source in self.graphs.values() if source}
        for options in config["file_options"].values():
            self._user_files |= {options["path"], options.get("ids")}

    def get_path(self, name: str) -> str:
        return f"{self.directory}/{name}"

    def get_recipe(self, fit: Fit) -> str:
        """Return "" unless `fit` is one of gGN's."""
        return (fit.recipe or TASKS[fit.task].recipe or self.config["recipe"]) if fit.dim else ""

    def _get_go_paths(self, prefix: str, bundled_path: Path) -> tuple[str, str]:
        """Return the OBO file and the extract that the keys with `prefix` select."""
        release, ontology = self.config[f"{prefix}release"], self.config[f"{prefix}ontology"]
        extract = self.get_path("go-later.json.xz" if prefix else "go.json.xz")
        if release == "bundled" and not ontology:
            extract = os.path.relpath(bundled_path)
        return ontology or f"{DOWNLOAD_DIRECTORY}/go-{release}.obo", extract

    def resolve_path(self, name: str) -> str:
        """Return the path of a file that a task names."""
        if not name.startswith("data/"):
            return self.go_extract if name == "go.json.xz" else self.get_path(name)
        file = name.removeprefix("data/")
        for suffix in ("", ".gz") if self.config["data"] else ():
            if (user_copy := Path(self.config["data"], file + suffix)).is_file():
                return str(user_copy)
        for task in TASKS.values():
            if name in task.bundled_files:
                return os.path.relpath(task.bundled_files[name])
        return f"{DOWNLOAD_DIRECTORY}/{file}"

    def get_graph_file(self, graph: str) -> str:
        source = self.graphs[graph]
        if "public" not in source:
            return source["path"]
        download, alternative = map(self.resolve_path, PUBLIC_GRAPHS[source["public"]])
        is_user_copy = Path(alternative).is_file() and not self._is_download(alternative)
        return alternative if is_user_copy else download

    def get_download_source(self, path: str) -> dict[str, Any]:
        """Return the arguments of `download_file`."""
        file, downloads = path.removeprefix(f"{DOWNLOAD_DIRECTORY}/"), self.config["downloads"]
        if file in downloads["files"]:
            source, default_urls = downloads["files"][file], []
            hint = f", save it as DIRECTORY/{file}, and add `--config data=DIRECTORY`."
        else:
            release = file.removeprefix("go-").removesuffix(".obo")
            source = downloads["releases"].get(release, {})
            default_urls = [downloads["archive"].replace("{release}", release)]
            prefix = "" if release == self.config["release"] else "later_"
            hint = (
                f" and add `--config {prefix}ontology=FILE`, "
                f"or use the bundled release with `--config {prefix}release=bundled`."
            )
        return {
            "urls": source.get("urls") or default_urls,
            "checksum": source.get("checksum"),
            "hint": f"Fetch the file yourself{hint}",
        }

    def is_external(self, path: str) -> bool:
        return not path.startswith(f"{self.directory}/")

    def filter_unmanaged(self, paths: Iterable[str]) -> list[str]:
        """Keep downloads, bundled files and the user's files, even those in the run's directory."""
        return [path for path in paths if self.is_external(path) or path in self._user_files]

    def hash_inputs(self, paths: Iterable[str]) -> list[str | None]:
        """Checksum the unmanaged files among `paths`, since their mtimes prove nothing.

        A pinned download has the same checksum before it exists and afterwards.
        """
        return [
            _hash_input(Path(path), self._get_pinned_checksum(path))
            for path in self.filter_unmanaged(paths)
        ]

    def validate_downloads(self, paths: Iterable[str]) -> None:
        for path in paths:
            if self._is_download(path) and Path(path).exists():
                validate_existing_download(Path(path), self._get_pinned_checksum(path))

    def read_release_warning(self) -> str:
        """Return the warning of a run that fell back to the bundled release, or ""."""
        warnings = [read_json(x)["notice"] for x in self.release_records if Path(x).exists()]
        hint = "To try the download again, add `--forcerun obtain_go`."
        return f"{warnings[0]} {hint}" if any(warnings) else ""

    def _is_download(self, path: str) -> bool:
        return path.startswith(f"{DOWNLOAD_DIRECTORY}/") and path not in self._user_files

    def _get_pinned_checksum(self, path: str) -> str | None:
        return self.get_download_source(path)["checksum"] if self._is_download(path) else None


def list_embedding_files(path: str) -> list[str]:
    return [str(file) for file in find_array_files(path).values()] or [path]


def _hash_input(path: Path, expected: str | None) -> str | None:
    if not path.is_file():
        return expected
    algorithm = (expected or "sha256").partition(":")[0]
    actual = _compute_cached_checksum(path, algorithm, path.stat().st_ctime_ns)
    return actual if expected in (None, actual) else f"{actual}, not {expected}"


@cache
def _compute_cached_checksum(path: Path, algorithm: str, change_time: int) -> str:
    return compute_checksum(path, algorithm)
