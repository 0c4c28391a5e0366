"""Record the code, data, packages and machine behind a run's results."""

import platform
import re
import shutil
import subprocess
from collections.abc import Iterable
from importlib import metadata
from pathlib import Path

from ggn.core.devices import count_available_cores
from ggn.core.digest import ROOT
from ggn.core.io.files import describe_file, read_json
from ggn.core.version import VERSION

# The packages that can change a result or a figure.
_PACKAGES = {
    *("gensim", "goatools", "llvmlite", "matplotlib", "numba", "numpy"),
    *("pandas", "scikit-learn", "scipy", "seaborn", "torch"),
    *("genesets", "hpo3", "phrank", "onnxruntime", "tokenizers"),
}
_GRAPH_KEYS = ("release", "checksum", "nodes", "edges")
# Publishing one part changes these, which must not mark the next part's code as changed.
_RESULTS = (":!results", ":!ggn/benchmark/report/data/prediction.tsv")


def build_provenance(files: Iterable[str], graphs: Iterable[str], releases: Iterable[str]) -> dict:
    """`graphs` are files of statistics, and `releases` the records that obtain_go writes."""
    installed = {package.name.lower() for package in metadata.distributions()}
    return {
        "commit": _read_commit(),
        "ggn": VERSION,
        "files": [*(read_json(path)["file"] for path in releases), *map(describe_file, files)],
        "graphs": {Path(x).stem: {key: read_json(x)[key] for key in _GRAPH_KEYS} for x in graphs},
        "python": platform.python_version(),
        "packages": {name: metadata.version(name) for name in sorted(_PACKAGES & installed)},
        "machine": {
            "system": platform.system(),
            "cpu": platform.machine(),
            "cpu_model": _read_cpu_model(),
            "cores": count_available_cores(),
        },
    }


def _read_cpu_model() -> str:
    """A virtual machine's name for its CPU is vague, so the family and model numbers follow it."""
    cpuinfo = Path("/proc/cpuinfo")
    if not cpuinfo.exists():
        return platform.processor()
    fields = dict(re.findall(r"^(\w[\w ]*)\t*: (.*)$", cpuinfo.read_text(), re.M))
    numbers = [f"{key} {fields[key]}" for key in ("cpu family", "model") if key in fields]
    return ", ".join([fields.get("model name", platform.machine()), *numbers])


def _read_commit() -> str | None:
    if not (ROOT / ".git").exists() or not shutil.which("git"):
        return None
    changes = _run_git("status", "--porcelain", "--untracked-files=no", "--", *_RESULTS)
    return _run_git("rev-parse", "--verify", "--quiet", "HEAD") + ("-dirty" if changes else "")


def _run_git(*arguments: str) -> str:
    process = subprocess.run(["git", *arguments], cwd=ROOT, capture_output=True, text=True)
    return process.stdout.strip()
