"""Copy one part of results/published from a finished run. Each part is one run of the workflow."""

import shutil
import tempfile
from pathlib import Path

import pandas as pd
import yaml

from ggn.benchmark.workflow.index import PART_RECORD, write_published_index
from ggn.benchmark.workflow.outputs import OUTPUTS, TABLES, get_parts, list_published_files
from ggn.core.digest import ROOT
from ggn.core.errors import GgnError, format_truncated_list
from ggn.core.io.files import read_json

MAX_BYTES = 15_000_000


def read_part_settings(part: str) -> dict:
    """Return the config keys that `make published` sets for `part`."""
    files = ROOT / "profiles/publication.yaml", ROOT / f"profiles/parts/{part}.yaml"
    return yaml.safe_load(files[0].read_bytes()) | yaml.safe_load(files[1].read_bytes())


def publish_part(part: str, run: Path, target: Path) -> None:
    """Replace the files of `part` in `target`, and keep the others. An error changes nothing."""
    names = get_parts()[part]
    sources = {file: run / file for name in names for file in list_published_files(name)}
    sources[Path(PART_RECORD.format(part))] = run / "provenance.json"
    if missing := [file.relative_to(run) for file in sources.values() if not file.is_file()]:
        raise GgnError(f"{run} is not a finished run: it lacks {format_truncated_list(missing, 3)}")
    # After a change of `graphs`, a run rewrites its provenance long before its tables.
    graphs = set(read_json(run / "provenance.json")["graphs"])
    for name in names:
        if name in TABLES and OUTPUTS[name].target == "all" and not OUTPUTS[name].lists_baselines:
            column = pd.read_csv(run / f"tables/{name}.tsv", sep="\t", dtype=str)["graph"]
            if set(column) != graphs:
                raise GgnError(f"{run} is unfinished: {name} has other graphs than its provenance")

    with tempfile.TemporaryDirectory(dir=target.parent) as directory:
        staged = Path(directory, target.name)
        if target.exists():
            shutil.copytree(target, staged)
        for file, source in sources.items():
            (staged / file).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(source, staged / file)
        write_published_index(staged)
        if (size := sum(file.stat().st_size for file in staged.rglob("*.*"))) > MAX_BYTES:
            raise GgnError(f"{target} would take {size:,} bytes, and the limit is {MAX_BYTES:,}")
        shutil.rmtree(target, ignore_errors=True)
        staged.rename(target)
    print(f"Copied {len(sources)} files to {target}, which now holds {size / 1e6:.1f} MB.")
