import os
from pathlib import Path

import platformdirs
import pytest
from click.testing import CliRunner

from ggn.cli import main


@pytest.fixture(scope="session")
def data():
    """The directory of public data sets that CONTRIBUTING.md describes."""
    if not os.environ.get("GGN_DATA"):
        pytest.skip("needs public data sets: point GGN_DATA at their directory")
    return Path(os.environ["GGN_DATA"]).resolve()


@pytest.fixture(scope="session", autouse=True)
def shared_cache(tmp_path_factory):
    """Isolate the user's cache. All tests share it, so that each ontology is parsed once."""
    directory = tmp_path_factory.getbasetemp()
    if "PYTEST_XDIST_WORKER" in os.environ:
        directory = directory.parent
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(platformdirs, "user_cache_path", lambda name: directory / "cache/ggn")
        patch.setenv(
            "XDG_CACHE_HOME", str(directory / "cache")
        )  # for the processes that tests start
        yield


@pytest.fixture
def cache(tmp_path, monkeypatch):
    """An empty cache, for a test of its entries."""
    directory = tmp_path.with_name(f"{tmp_path.name}-cache")
    monkeypatch.setattr(platformdirs, "user_cache_path", lambda name: directory)
    return directory


@pytest.fixture
def cli():
    def run_cli(*arguments):
        return CliRunner().invoke(main, [str(a) for a in arguments], catch_exceptions=False)

    return run_cli
