"""Downloads, against a server on loopback."""

import hashlib
import subprocess
from types import SimpleNamespace

import pytest
from download_server import BODY, WRONG_BODIES, serve_downloads
from workflow_helpers import WorkflowProject

from ggn import GgnError
from ggn.core.io.download import download_file

SHA256 = f"sha256:{hashlib.sha256(BODY).hexdigest()}"


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setattr("pooch.core.time", SimpleNamespace(sleep=lambda seconds: None))
    with serve_downloads() as server:
        yield server


@pytest.mark.parametrize("kinds", [["ok"], ["302"], ["flaky"], ["404", "html", "ok"]])
def test_success(server, tmp_path, kinds):
    download_file([f"{server.url}/{kind}" for kind in kinds], tmp_path / "go.obo", SHA256)
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [BODY]
    (tmp_path / "plain").touch()
    assert (tmp_path / "go.obo").stat().st_mode == (tmp_path / "plain").stat().st_mode


def test_blob_checksum_matches_git(server, tmp_path):
    blob = subprocess.check_output(["git", "hash-object", "--stdin"], input=BODY).decode().strip()
    download_file([f"{server.url}/ok"], tmp_path / "go.obo", f"git-blob:{blob}")
    assert (tmp_path / "go.obo").read_bytes() == BODY


@pytest.mark.parametrize(
    ("kind", "checksum", "cause", "attempts"),
    [
        ("403", None, "HTTP 403", 1),
        ("404", None, "HTTP 404", 1),
        ("503", None, "HTTP 503", 3),
        ("cut", None, "connection was cut", 3),
        ("html", None, "HTML page", 1),
        ("json", None, "not in .obo format", 1),
        ("empty", None, "empty", 1),
        ("ok", "sha256:" + "0" * 64, "wrong checksum", 1),
    ],
)
def test_a_failure_names_its_cause_and_leaves_nothing(
    server, tmp_path, kind, checksum, cause, attempts
):
    with pytest.raises(GgnError, match=cause):
        download_file([f"{server.url}/{kind}"], tmp_path / "go.obo", checksum)
    assert not list(tmp_path.iterdir())
    assert server.asked[kind] == attempts


@pytest.mark.parametrize(
    ("kind", "checksum"), [("other", SHA256), ("html", None), ("text", None), ("empty", None)]
)
def test_an_existing_invalid_file_is_rejected_and_preserved(server, tmp_path, kind, checksum):
    path = tmp_path / "go.obo"
    path.write_bytes(WRONG_BODIES[kind])
    with pytest.raises(GgnError, match="not the expected download"):
        download_file([f"{server.url}/ok"], path, checksum)
    assert path.read_bytes() == WRONG_BODIES[kind] and not server.asked


def test_workflow_downloads_or_gives_hint(server, tmp_path):
    mirrors = {"urls": [f"{server.url}/404", f"{server.url}/ok"]}  # not the pinned file
    downloads = {"archive": server.url + "/ok/{release}", "releases": {"2020-10-06": mirrors}}
    project = WorkflowProject(tmp_path, ontology=None, downloads=downloads)
    output = project.run("table3", "--config", "release=2020-10-06", should_succeed=False)
    assert "wrong checksum" in output and "release=bundled" in output
    assert [file.name for file in (tmp_path / "results/downloads").iterdir()] == ["logs"]
    project.run("table3", "--config", "release=2030-01-01")
    nodes = project.read_table("table3").query("measure == 'nodes'")
    assert nodes[["mean", "paper"]].to_numpy().tolist() == [[30, 4196]]
