"""The default run's download of the paper's release, from a server on loopback."""

import hashlib
import json
import socket

import pytest
from download_server import BODY, WRONG_BODIES, serve_downloads
from workflow_helpers import WorkflowProject

WARNING = "No address of the paper's release of GO (2020-10-06) answered"
CHECKSUM = hashlib.sha256(BODY).hexdigest()


def create_default_project(directory, *urls, checksum=CHECKSUM, **config):
    release = {"urls": list(urls), "checksum": f"sha256:{checksum}"}
    downloads = {"attempts": 1, "releases": {"2020-10-06": release}}
    defaults = {"preset": None, "ontology": None, "graphs": ["cc"], "downloads": downloads}
    project = WorkflowProject(directory, **defaults, **config)
    project.results = directory / "results/full"
    return project


@pytest.fixture
def closed_url():
    """A URL at which nothing listens."""
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{unused.getsockname()[1]}/go.obo"


def test_the_second_url_serves_the_release(tmp_path, closed_url):
    with serve_downloads() as server:
        project = create_default_project(tmp_path, closed_url, f"{server.url}/ok")
        output = project.run("table3")
    table = project.read_text("tables/table3.md")
    assert "Release: tiny/1" in table and WARNING not in table + output
    assert (tmp_path / "results/downloads/go-2020-10-06.obo").read_bytes() == BODY
    assert json.loads(project.read_text("provenance.json"))["files"][0]["sha256"] == CHECKSUM


def test_a_failed_download_falls_back_with_a_warning(tmp_path, closed_url):
    with serve_downloads() as server:
        urls = [f"{server.url}/{kind}" for kind in ("404", *WRONG_BODIES)]
        project = create_default_project(tmp_path, closed_url, *urls)
        assert WARNING in project.run("table3", "--logger", "brief").splitlines()[-1]
        assert project.read_table("table3").set_index("measure")["mean"]["nodes"] == 4196
        assert not (tmp_path / "results/downloads/go-2020-10-06.obo").exists()
        # A later run repeats the warning, but not the request.
        before, _, after = project.run("table7").partition("rule table:")
        assert WARNING in before and WARNING in after
    assert server.asked == dict.fromkeys(("404", *WRONG_BODIES), 1)
    for name in ("table3.md", "table3.tex", "table7.md"):
        assert WARNING in project.read_text(f"tables/{name}")
    assert "2020-10-09" in json.loads(project.read_text("provenance.json"))["files"][0]["name"]


@pytest.mark.parametrize("release", [None, "2020-10-06"])
def test_an_existing_download_is_validated_and_preserved(tmp_path, closed_url, release):
    project = create_default_project(tmp_path, closed_url, release=release)
    path = tmp_path / "results/downloads/go-2020-10-06.obo"
    path.parent.mkdir(parents=True)
    path.write_bytes(WRONG_BODIES["other"])
    assert "wrong checksum" in project.run("results/full/go.json.xz", should_succeed=False)
    assert path.read_bytes() == WRONG_BODIES["other"]
    path.write_bytes(BODY)
    assert WARNING not in project.run("results/full/go.json.xz", "--forceall")
    assert path.read_bytes() == BODY


def test_a_named_release_is_never_replaced(tmp_path, closed_url):
    output = create_default_project(tmp_path, closed_url, release="2020-10-06").run(
        "table3", should_succeed=False
    )
    assert "the download failed" in output and WARNING not in output
