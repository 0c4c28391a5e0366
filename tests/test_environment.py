"""envs/ggn.yaml, pyproject.toml and .python-version state consistent versions."""

import re
import tomllib

import yaml
from helpers import ROOT
from packaging.requirements import Requirement

# The workflow compares ggn with these, and imports them only where they are installed.
COMPARED_TOOLS = {"genesets", "hpo3", "phrank"}


def read_pinned_versions():
    environment = yaml.safe_load((ROOT / "envs/ggn.yaml").read_text())
    *conda_specs, pip_section = environment["dependencies"]
    matches = (re.fullmatch(r"(.+?)==?([\d.]+)", spec) for spec in conda_specs + pip_section["pip"])
    return dict(match.groups() for match in matches if match)


def test_the_environment_pins_exactly_what_jobs_require():
    versions = read_pinned_versions()
    python_version = versions.pop("python")
    assert (ROOT / ".python-version").read_text().strip() == python_version

    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    extras = project["optional-dependencies"]
    lines = project["dependencies"] + extras["torch"] + extras["workflow"] + extras["encoder"]
    requirements = [
        requirement
        for requirement in map(Requirement, lines)
        if not requirement.name.startswith(("ggn", "snakemake"))  # the host provides these
        and (
            not requirement.marker
            or requirement.marker.evaluate({"python_version": python_version})
        )
    ]
    assert {requirement.name for requirement in requirements} == versions.keys() - COMPARED_TOOLS
    for requirement in requirements:
        assert versions[requirement.name] in requirement.specifier, requirement.name
