"""Each job hashes all the code that can determine its result, and little else."""

from functools import cache

import grimp
from helpers import ROOT
from workflow_helpers import RESULT_NEUTRAL

from ggn.baselines.registry import METHODS
from ggn.benchmark.tasks.registry import TASKS
from ggn.benchmark.workflow import outputs, source_code
from ggn.benchmark.workflow.source_code import PARSERS, find_module_files, find_sources


@cache
def build_import_graph():
    return grimp.build_graph("ggn", exclude_type_checking_imports=True, cache_dir=None)


def get_module_name(path):
    return ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__")


@cache
def list_exempt_modules():
    """A job without external inputs imports the parsers, but does not call them."""
    modules = [*PARSERS, *(f"ggn.{name}" for name in RESULT_NEUTRAL)]
    names = {get_module_name(path) for module in modules for path in find_module_files(module)}
    has_other_uses = "go", "terms", "readers.extract"
    return names - {f"ggn.ontology.{name}" for name in has_other_uses}


def find_unhashed_imports(script, modules):
    sources = find_sources(script, modules)
    if absent := [str(path.relative_to(ROOT)) for path in sources if not path.exists()]:
        return absent
    graph, exempt = build_import_graph(), list_exempt_modules()
    hashed = {get_module_name(path) for path in sources} & graph.modules
    # Registry entries reach a job as params.
    exempt = exempt | {name for name in graph.modules if name.endswith((".entries", ".registry"))}
    queue, missing = list(hashed - exempt), set()
    while queue:
        imported = graph.find_modules_directly_imported_by(queue.pop()) - hashed - exempt - missing
        missing |= imported
        queue += imported
    return sorted(missing)


def list_jobs():
    """By the declaration to correct, the script and the modules of a job."""
    jobs = {path.stem: (path.stem, []) for path in ROOT.glob("scripts/*.py")}
    for name in ("download", "provenance", "publish"):  # by checksum, by all of ggn, and no job
        del jobs[name]
    for name, method in METHODS.items():
        jobs[f"METHODS[{name}].modules"] = "fit", source_code.list_method_modules(method)
    for name, task in TASKS.items():
        jobs[f"TASKS[{name}].modules"] = "score", task.get_modules()
        for file in list(task.prepares)[:1]:
            modules = source_code.list_prepare_modules(task, file)
            jobs[f"TASKS[{name}].training_modules"] = "prepare", modules
    for name in outputs.OUTPUTS:
        jobs[f"OUTPUTS[{name}].modules"] = "draw", outputs.get_modules(name)
    return jobs


def test_every_import_of_a_job_is_hashed_or_result_neutral():
    missing = {name: find_unhashed_imports(*job) for name, job in list_jobs().items()}
    assert not "\n".join(f"{name} lacks {modules}" for name, modules in missing.items() if modules)
