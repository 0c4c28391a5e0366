"""Every script of benchmarks/ runs at a tiny size: `make test-benchmarks`."""

import os
import re
import shutil
import subprocess
import sys

import pytest
from helpers import ROOT

pytestmark = pytest.mark.benchmarks
DIRECTORY = ROOT / "benchmarks"
SCRIPTS = sorted({path.stem for path in DIRECTORY.glob("*.py")} - {"common"})
# For the scripts that take arguments, calls that reach all their parts.
CALLS = {
    "doubtful": ["", "--tune"],
    "gene_set_search": ["", "--repeats"],
    "scale": ["10bp", "bp --suggest"],
}


@pytest.mark.parametrize(
    ("script", "arguments"), [(name, call) for name in SCRIPTS for call in CALLS.get(name, [""])]
)
def test_script_prints_results(script, arguments, data, tmp_path):
    if script == "gosemsim" and not shutil.which("Rscript"):
        pytest.skip("needs R with GOSemSim")
    trials = {path: path.read_bytes() for path in DIRECTORY.glob("*.tsv")}
    command = [sys.executable, DIRECTORY / f"{script}.py", *arguments.split(), "--tiny"]
    cache = tmp_path.parent / "shared-cache"
    environment = os.environ | {"GGN_DATA": str(data), "XDG_CACHE_HOME": str(cache)}
    output = subprocess.check_output(command, cwd=tmp_path, env=environment, text=True)
    assert re.search(r"\d\.\d", output), output
    assert not re.search(r"\bnan\b", output), output
    assert all(path.read_bytes() == content for path, content in trials.items())


def test_every_script_is_referenced():
    files = (
        *ROOT.glob("docs/*/*.md"),
        *ROOT.glob("ggn/**/*.py"),
        ROOT / "Makefile",
        DIRECTORY / "README.md",
    )
    text = "".join(path.read_text() for path in files)
    assert [name for name in SCRIPTS if f"benchmarks/{name}.py" not in text] == []
