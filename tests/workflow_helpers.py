import os
import re
import shutil
import subprocess
import sys
from collections import Counter, defaultdict

import numpy as np
import pandas as pd
import yaml
from helpers import ROOT
from workflow_launcher import launch_snakemake

import ggn
from ggn.apps.registry import register_applications
from ggn.baselines.registry import METHODS
from ggn.baselines.run import fit_method
from ggn.benchmark.tasks.graph2gauss import prepare
from ggn.benchmark.tasks.graph2gauss.score import score_experiment
from ggn.benchmark.tasks.registry import TASKS
from ggn.benchmark.tasks.steps import PrepareContext, ScoreContext
from ggn.graph2gauss.training_set import read_training_set
from ggn.ontology.go import NAMESPACES

register_applications()

# Validation, storage, devices and logging: editing these modules cannot change a valid result.
RESULT_NEUTRAL = [
    *(f"core.{x}" for x in ("devices", "digest", "errors", "jit", "limits")),
    *("core.argument_types", "core.validation", "core.version"),
    *(f"core.io.{x}" for x in ("archive", "cache", "files", "input", "outputs", "writer")),
    *(f"benchmark.workflow.{x}" for x in ("fencing", "gpus", "job", "locks")),
    *(f"embeddings.{x}" for x in ("registry", "queries", "query_tables")),
    *(f"gaussians.{x}" for x in ("backends.base", "checkpoint", "cost")),
    "__init__",
]
TINY_CONFIG = {
    "preset": "quick",
    "ontology": "tiny.obo",
    "methods": ["diagonal", "rank1", "rank2", "rank4-margin"],
    "ablation_methods": ["rank2"],
    "sweep_dims": [10, 50],
    "epochs": 30,
    "budget_scale": 0.005,
    "device": "cpu",
    "threads": 1,
}


def build_tiny_obo():
    rng, stanzas = np.random.default_rng(0), ["format-version: 1.2\ndata-version: tiny/1\n"]
    for part, namespace in enumerate(NAMESPACES.values(), start=1):
        for node in range(30):
            parents = set(rng.integers(node, size=2)) if node else []
            edges = "".join(f"is_a: GO:{part}{parent:06}\n" for parent in parents)
            stanzas.append(f"[Term]\nid: GO:{part}{node:06}\nnamespace: {namespace}\n{edges}")
    return "\n".join(stanzas)


class JobPlan(Counter):
    """The job count of each rule in a dry run. `fit` and `score` count models and records."""

    def __init__(self, text=""):
        super().__init__()
        self.text, self.outputs = text, defaultdict(list)
        pattern = r"^(?:local)?rule (\w+):\n(?:    input: .*\n)?(?:    output: (.*))?"
        for rule, outputs in re.findall(pattern, text, re.M):
            rule = re.sub(r"^(fit|score)_.*", r"\1", rule)
            files = re.findall(r"results/\w+/(\S+)/seed\d+\.(?:npz|json)", outputs)
            self.outputs[rule] += files
            self[rule] += len(files) or 1

    def list_models(self):
        """DATA/VARIANT, once for each seed."""
        return sorted(path.removeprefix("models/") for path in self.outputs["fit"])

    def list_measured_models(self):
        paths = (path.partition("/") for path in self.outputs["score"])
        return sorted(model for directory, _, model in paths if directory == "measures")

    def list_gpu_models(self):
        blocks = re.split(r"^(?=rule )", self.text, flags=re.M)
        return JobPlan("".join(block for block in blocks if "gpu=1" in block)).list_models()


class WorkflowProject:
    """A copy of the workflow that a test may edit, set up for a tiny ontology."""

    def __init__(self, directory, python=sys.executable, **config):
        self.directory, self.python = directory, python
        for name in ("ggn", "rules", "scripts", "envs", "profiles"):
            shutil.copytree(ROOT / name, directory / name, ignore=shutil.ignore_patterns("__pyc*"))
        # The checkout and all its copies share their compiled kernels.
        for package in (path.parent for path in ROOT.glob("ggn/**/__init__.py")):
            (package / "__pycache__").mkdir(exist_ok=True)
            (directory / package.relative_to(ROOT) / "__pycache__").symlink_to(
                package / "__pycache__"
            )
        for name in ("Snakefile", "config.yaml"):
            shutil.copy(ROOT / name, directory)
        (directory / "tiny.obo").write_text(build_tiny_obo())
        (directory / "test.yaml").write_text(yaml.safe_dump(TINY_CONFIG | config))
        self.results = directory / "results/quick"
        self.environment = {**os.environ, "PYTHONDONTWRITEBYTECODE": ""}

    def start(self, *arguments):
        """Start a run in the background, which prints to output.txt."""
        output = self.directory / "output.txt"
        return launch_snakemake(
            self._build_arguments(arguments), self.directory, self._build_environment(), output
        )

    def run(self, *arguments, should_succeed=True, in_subprocess=False):
        """Return the output. `in_subprocess` starts a new Python for Snakemake and each job."""
        output = self.directory / "output.txt"
        if in_subprocess or self.python != sys.executable:
            command = [self.python, "-m", "snakemake", *self._build_arguments(arguments)]
            with output.open("w") as stream:
                status = subprocess.call(
                    command,
                    cwd=self.directory,
                    env=self._build_environment(),
                    stdout=stream,
                    stderr=stream,
                )
        else:
            process = self.start(*arguments)
            process.join()
            status = process.exitcode
        text = output.read_text()
        assert (status == 0) == should_succeed, text[-6000:]
        return text

    def _build_arguments(self, arguments):
        return ["--configfile", "test.yaml", "--cores", "2", *map(str, arguments)]

    def _build_environment(self):
        paths = f"{self.directory}{os.pathsep}{self.directory / 'profiles/brief'}"
        return {**self.environment, "PYTHONPATH": paths}

    def plan_jobs(self, *arguments):
        return JobPlan(self.run("-n", *arguments))

    def read_graph(self, name="cc"):
        return ggn.read_graph(self.directory / "tiny.obo", namespace=NAMESPACES[name])

    def read_text(self, path):
        return (self.results / path).read_text()

    def read_table(self, name):
        return pd.read_csv(self.results / f"tables/{name}.tsv", sep="\t")


def run_poster_experiment(directory, graph, source, experiment, epochs, seed=0):
    """Run the jobs of `experiment` in this process, and return its record."""
    task = TASKS["graph2gauss"]

    def resolve_paths(paths):
        return [str(source if path.startswith("data/") else directory / path) for path in paths]

    def prepare_file(data, part):
        split, path = data.partition("+")[2], directory / f"graphs/{data}/{part}.npz"
        getattr(prepare, f"write_{part}")(
            PrepareContext(split, graph, resolve_paths(task.sources(graph, split)), path)
        )
        return path

    fits, models = task.models(graph, experiment, seed), []
    for data, name in fits:
        method, training = METHODS[name], read_training_set(prepare_file(data, "training"))
        models.append(directory / f"models/{data}/{name}/seed{seed}.npz")
        if not models[-1].exists():
            settings = {"epochs": epochs} if method.settings else {}
            fit_method(vars(method), training, settings, seed).save(models[-1])
    prepare_file(fits[0][0], "truth")
    return score_experiment(
        ScoreContext(experiment, models, [], resolve_paths(task.truth(graph, fits[0][0])))
    )


def mock_gpus(project, gpus, kernel="pass"):
    """Only for dry runs: the workflow's probe imports this in place of torch."""
    project.environment["CUDA_VISIBLE_DEVICES"] = gpus
    (project.directory / "torch.py").write_text(
        "from unittest.mock import Mock\n__version__, cuda = '9', Mock()\n"
        f"def ones(size, device):\n    {kernel}\n    return Mock()\n"
    )
