"""Fresh Python environments."""

import shutil
import subprocess


def create_environment(directory, requirement, python_version):
    """Install `requirement` into a new venv with pip, and return the venv's bin directory."""
    python = shutil.which(f"python{python_version}")
    assert python, f"this test needs python{python_version} on PATH"
    # Outside the checkout, where pyenv would only offer the Python of .python-version.
    subprocess.run([python, "-m", "venv", directory], cwd=directory.parent, check=True)
    pip = [directory / "bin/pip", "install", "--quiet", "--no-compile"]
    subprocess.run([*pip, requirement], check=True)
    return directory / "bin"
