"""The files in results/published are what `make published` makes."""

import json
import re
import shutil
import subprocess

import pandas as pd
import pytest
from helpers import ROOT

from ggn.apps.registry import register_applications
from ggn.benchmark.workflow.index import PART_RECORD, write_published_index
from ggn.benchmark.workflow.outputs import OUTPUTS, get_parts, list_outputs, list_published_files
from ggn.benchmark.workflow.publish import read_part_settings
from ggn.benchmark.workflow.verdicts import describe_verdict

register_applications()
PARTS = get_parts()
PUBLISHED = ROOT / "results/published"


def test_each_output_is_in_one_part():
    assert sorted(name for names in PARTS.values() for name in names) == sorted(OUTPUTS)


def test_make_runs_each_part_and_then_publishes_it():
    planned = subprocess.check_output(["make", "-n", "published"], cwd=ROOT, text=True)
    pattern = r"snakemake --cores all (.*) provenance .* profiles/parts/(\w+)\.yaml[^$]*?--part \2"
    targets_by_part = {part: targets.split() for targets, part in re.findall(pattern, planned)}
    assert set(targets_by_part) == set(PARTS)
    for part, targets in targets_by_part.items():
        assert set(PARTS[part]) <= {*targets, *(x for name in targets for x in list_outputs(name))}


def test_the_published_files_are_exactly_the_outputs():
    files = {file.relative_to(PUBLISHED) for file in PUBLISHED.glob("*/*")}
    assert files == {file for name in OUTPUTS for file in list_published_files(name)}
    assert set(PUBLISHED.glob("*.json")) == {PUBLISHED / PART_RECORD.format(part) for part in PARTS}


def test_the_index_is_current(tmp_path):
    copy = shutil.copytree(PUBLISHED, tmp_path / "published")
    write_published_index(copy)
    assert (copy / "README.md").read_text() == (PUBLISHED / "README.md").read_text()


def test_verdicts_count_the_tables_rows():
    rows = pd.read_csv(PUBLISHED / "tables/scorecard.tsv", sep="\t")
    for table in (1, 2, 5, 8):
        counts = rows[(rows["table"] == table) & (rows["family"] == "gGN")][
            "verdict"
        ].value_counts()
        match = re.search(
            "gGN's values against the paper's: ([^.]*)",
            describe_verdict(f"table{table}", PUBLISHED),
        )
        assert set(match[1].split(", ")) == {f"{verdict} ({n})" for verdict, n in counts.items()}
    assert not [name for name in OUTPUTS if "lacks the models" in describe_verdict(name, PUBLISHED)]


@pytest.mark.parametrize("part", PARTS)
def test_the_records_have_the_read_part_settings_their_parts(part):
    record = json.loads((PUBLISHED / PART_RECORD.format(part)).read_text())
    assert re.fullmatch("[0-9a-f]{40}", record["commit"])
    settings = read_part_settings(part)
    assert {key: record["config"].get(key) for key in settings} == settings
