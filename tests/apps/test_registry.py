"""The applications register themselves, and the core works without them."""

import pkgutil
import subprocess
import sys

import pytest
from helpers import ROOT

from ggn.apps.registry import register_applications
from ggn.benchmark.tasks.registry import TASKS
from ggn.benchmark.workflow.outputs import OUTPUTS, get_modules, get_output_functions


@pytest.fixture(autouse=True)
def registered():
    register_applications()


def test_registration_adds_the_applications_with_the_standard_library_alone():
    code = (
        "from ggn.benchmark.workflow.outputs import OUTPUTS\n"
        "core = set(OUTPUTS)\n"
        "from ggn.apps.registry import register_applications\n"
        "register_applications()\n"
        "print(*sorted(set(OUTPUTS) - core))"
    )
    output = subprocess.check_output([sys.executable, "-S", "-c", code], cwd=ROOT, text=True)
    assert output == "gene_sets genes heads patients signals summaries taxonomies\n"


def test_every_declared_function_module_and_file_exists():
    functions = [function for name in OUTPUTS for function in get_output_functions(name)]
    modules = {module for name in OUTPUTS for module in get_modules(name)}
    files = [file for output in OUTPUTS.values() for file in output.data_files]
    for task in TASKS.values():
        functions += [task.get_score_function(), *map(task.get_prepare_function, task.prepares)]
        modules.update(task.get_modules())
        files += task.bundled_files.values()
    assert all(callable(pkgutil.resolve_name(function)) for function in functions)
    assert all(pkgutil.resolve_name(module).__name__ == module for module in modules)
    assert all(file.is_file() for file in files)
