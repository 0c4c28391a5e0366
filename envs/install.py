"""Install the packages of ggn.yaml into .venv, without conda, and then ggn and its tools.

`make` runs this in a bootstrap environment that holds py-rattler, PyYAML and uv.
"""

import asyncio
import platform
import shutil
import subprocess
import sys
import venv
from pathlib import Path

import rattler
import yaml

ROOT = Path(__file__).resolve().parents[1]
PREFIX = ROOT / ".venv"
PYTHON = PREFIX / "bin/python"


async def install_conda_packages(channels: list[str], specs: list[str]) -> None:
    match_specs = [rattler.MatchSpec(spec) for spec in specs]  # parsed leniently, as by conda
    virtual_packages = rattler.VirtualPackage.detect()
    records = await rattler.solve(channels, match_specs, virtual_packages=virtual_packages)
    await rattler.install(records, PREFIX, show_progress=False)


def install_pypi_packages(requirements: list[str]) -> None:
    # Like pip, trust the system's certificates: that is where a company proxy's certificate is.
    command = [sys.executable, "-m", "uv", "pip", "install", "--system-certs", "--python", PYTHON]
    subprocess.run([*command, "--editable", ".[workflow,dev]", *requirements], cwd=ROOT, check=True)


def write_activation_scripts() -> None:
    """A conda prefix has no bin/activate, so write those of a venv."""
    builder = venv.EnvBuilder()
    builder.setup_scripts(builder.ensure_directories(str(PREFIX)))


def main() -> None:
    if (platform.system(), platform.machine()) == ("Darwin", "x86_64"):
        sys.exit(
            "PyPI has no current torch for Intel Macs. Use Linux, in a container if need be.\n"
            "On Apple silicon, this Python runs under Rosetta: make PYTHON=<an arm64 one>"
        )
    environment = yaml.safe_load((ROOT / "envs/ggn.yaml").read_text())
    *conda_specs, pip_section = environment["dependencies"]
    # A venv links to another Python, so it cannot be updated in place, as a conda prefix can.
    if (PREFIX / "pyvenv.cfg").exists():
        shutil.rmtree(PREFIX)
    asyncio.run(install_conda_packages(environment["channels"], conda_specs))
    write_activation_scripts()
    install_pypi_packages(pip_section["pip"])


if __name__ == "__main__":
    main()
