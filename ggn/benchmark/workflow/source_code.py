"""The source files that determine each job's result. Their hash is one of the job's params.

They are the job's script, the modules that its method, task or output declares, and the shared
groups below. test_source_code.py checks that no import of these files is left out.
"""

from collections.abc import Iterable
from functools import cache
from pathlib import Path

from ggn.baselines.entry import Method
from ggn.baselines.module_groups import GAUSSIAN_MODEL, qualify_modules
from ggn.benchmark.tasks.registry import Task
from ggn.core.digest import ROOT, hash_files

_GRAPH = qualify_modules(
    "ontology", "graph closure labels vocabulary words paths sparse validation readers.matrix"
)
_MODEL = [*_GRAPH, *qualify_modules("embeddings", "scorer options base vectors")]
_LOADER = qualify_modules("embeddings", "load array_files geometry shapes shape_energy")
_GO_EXTRACT = [*_GRAPH, *qualify_modules("ontology", "go terms readers.extract")]
_OBO = [*_GO_EXTRACT, *qualify_modules("ontology", "predicates readers.obo readers.stanzas")]
# Only for jobs that read a user's file or a download, whose formats vary.
PARSERS = [
    *qualify_modules("core", "io term_lists"),
    *qualify_modules("ontology", "readers load graph_input predicates terms go data"),
    *qualify_modules("embeddings", "vector_table word2vec array_files inputs id_mapping"),
    "ggn.gaussians.table",
]
_MODULES_BY_SCRIPT: dict[str, Iterable[str]] = {
    "extract_go": [*_OBO, "ggn.benchmark.workflow.release"],
    "obtain_go": [*_OBO, "ggn.benchmark.workflow.release"],
    "split_go": _GO_EXTRACT,
    "read_graph": [*_GRAPH, *PARSERS, "ggn.benchmark.tasks.prediction.public"],
    "describe_graph": [*_GRAPH, *qualify_modules("ontology", "statistics load")],
    "compare_engines": [
        *_GRAPH,
        *qualify_modules("baselines", "goatools_engine similarity_formulas"),
        "ggn.ontology.information_content",
    ],
    "prepare": [*_GRAPH, "ggn.benchmark.tasks.steps"],
    "fit": [*_MODEL, "ggn.baselines.run", "ggn.benchmark.workflow.fit"],
    "score": [
        *_MODEL,
        *_LOADER,
        *qualify_modules("benchmark", "tasks.steps tasks.models workflow.score"),
    ],
    "draw": [
        *_MODEL,
        "ggn.embeddings.metrics",
        *qualify_modules("core.io", "cells delimited pages table"),
        *("ggn.ontology.go", "ggn.gaussians.settings"),
    ],
}


def list_method_modules(method: Method) -> list[str]:
    if method.files:  # a user's file, which may hold any kind of model
        return ["ggn.embeddings", *GAUSSIAN_MODEL]
    return [method.fit, method.reads, *method.modules]


def list_prepare_modules(task: Task, file: str) -> list[str]:
    """The training file has its own list, so that editing a metric refits no model."""
    if file == next(iter(task.prepares)):
        return [task.get_prepare_function(file), *task.training_modules]
    return task.get_modules()


def hash_sources(script: str, modules: Iterable[str] = ()) -> str:
    return _hash_cached(script, frozenset(modules))


def find_sources(script: str, modules: Iterable[str] = ()) -> set[Path]:
    """Each of `modules` is a dotted name, optionally with :function."""
    files = (find_module_files(module) for module in (*_MODULES_BY_SCRIPT[script], *modules))
    return {ROOT / f"scripts/{script}.py"}.union(*files)


@cache
def find_module_files(module: str) -> list[Path]:
    """A package stands for its code and data files, except an application's benchmark/."""
    path = ROOT.joinpath(*module.partition(":")[0].split("."))
    if not path.is_dir():
        return [path.with_suffix(".py")]
    return [
        file
        for file in path.rglob("[!.]*.*")
        if not {"benchmark", "__pycache__"} & set(file.relative_to(path).parts)
        and file.suffix != ".md"
    ]


@cache
def _hash_cached(script: str, modules: frozenset[str]) -> str:
    return hash_files(filter(Path.exists, find_sources(script, modules)))
