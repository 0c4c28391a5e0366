"""The import graph between files, with type-checking and function-level imports."""

import re
import subprocess
import sys
from graphlib import TopologicalSorter
from pathlib import Path

import grimp
import pytest

import ggn

PACKAGE = Path(ggn.__file__).parent


def test_no_files_import_each_other():
    graph = grimp.build_graph("ggn", cache_dir=None)
    imports = {name: graph.find_modules_directly_imported_by(name) for name in graph.modules}
    order = list(TopologicalSorter(imports).static_order())  # a CycleError lists the cycle
    assert order.index("ggn.core.errors") < order.index("ggn") < order.index("ggn.cli")


def test_nothing_below_the_applications_names_them():
    below = (
        x
        for x in PACKAGE.glob("*/**/*.py")
        if x.relative_to(PACKAGE).parts[0] not in ("apps", "cli")
    )
    assert [x for x in below if re.search(r"ggn[./]apps", x.read_text("utf-8"))] == []


@pytest.mark.parametrize(
    "kind",
    ["vectors", "shapes", "gaussian", "parents", "classic", "suggester", "heuristic", "text map"],
)
def test_a_kind_of_model_resolves_to_its_class(kind):
    from ggn.embeddings.registry import get_model_class

    assert all(hasattr(get_model_class(kind), name) for name in ("from_archive", "save", "scorer"))


def test_importing_ggn_registers_every_kind_with_the_standard_library_only():
    code = "import ggn.embeddings.registry as kinds; print(len(kinds._CLASS_PATHS))"
    command = [sys.executable, "-S", "-c", code]  # without site-packages
    assert subprocess.check_output(command, cwd=PACKAGE.parent, text=True) == "8\n"
