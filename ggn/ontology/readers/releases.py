"""Ontologies by name: go:cc, go@2026-01-23, go:bp@latest and obo:hp."""

import os
import re
import shutil
import time
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from ggn.core.errors import GgnError, logger
from ggn.core.io.cache import get_cache_directory
from ggn.core.io.files import StrPath, add_path_to_errors, write_atomically
from ggn.ontology import go
from ggn.ontology.readers.extract import read_extract
from ggn.ontology.readers.obo import read_obo
from ggn.ontology.terms import Ontology

_FOUNDRY_URL = "http://purl.obolibrary.org/obo"
_MAX_AGE_DAYS = 30


class OntologyRelease(NamedTuple):
    name: str
    namespace: str | None
    url_path: str  # relative to the OBO Foundry's URL
    is_latest: bool  # if so, a downloaded copy expires
    bundled_path: Path | None = None

    @property
    def cache_path(self) -> Path:
        return get_cache_directory() / "ontologies" / self.url_path.replace("/", "-")

    def find_local_file(self) -> Path | None:
        """Return the file that `read_release` would read without a download."""
        if self.bundled_path or not os.path.isfile(self.cache_path):  # noqa: PTH113 (never raises)
            return self.bundled_path
        age_days = (time.time() - self.cache_path.stat().st_mtime) / 86_400
        return None if self.is_latest and age_days > _MAX_AGE_DAYS else self.cache_path


def is_release_name(source: StrPath) -> bool:
    text = str(source).lower()
    return text.startswith("go:" if os.path.lexists(source) else ("go:", "go@", "obo:"))


def parse_release_name(source: StrPath) -> OntologyRelease:
    text = str(source).lower()
    if text.startswith("obo:"):
        if not re.fullmatch(r"[a-z][a-z0-9_-]{0,60}", text[4:]):
            raise GgnError("after obo: comes an OBO Foundry ontology's short name, as in obo:hp")
        url_path = "go/go-basic.obo" if text == "obo:go" else f"{text[4:]}.obo"
        return OntologyRelease(str(source), None, url_path, is_latest=True)
    if not (match := re.fullmatch(r"go(?::(bp|cc|mf))?(?:@(latest|\d{4}-\d\d-\d\d))?", text)):
        raise GgnError(
            "the bundled graphs are go:bp, go:cc and go:mf. Add @2026-01-23, another date or "
            "@latest for a later release; go@RELEASE is all three"
        )
    namespace, date = go.expand_namespace(match[1]), match[2] or go.RELEASE
    url_path = "go/go-basic.obo" if date == "latest" else f"go/releases/{date}/go-basic.obo"
    bundled_path = go.BUNDLED_RELEASES.get(date)
    return OntologyRelease(str(source), namespace, url_path, date == "latest", bundled_path)


def read_release(release: OntologyRelease) -> Ontology:
    if release.bundled_path:
        return read_extract(release.bundled_path)
    ontology = _read_or_download(release)
    logger.warning("%s is the release %s", release.name, ontology.release or "without a version")
    return ontology


def _read_or_download(release: OntologyRelease) -> Ontology:
    if path := release.find_local_file():
        try:
            with add_path_to_errors(path):
                return read_obo(path)
        except GgnError as error:
            logger.warning("%s; downloading it again", error)
    try:
        return _download_release(release)
    except GgnError as error:
        if path or not os.path.isfile(release.cache_path):  # noqa: PTH113
            raise
        logger.warning("%s\nUsing the copy that is over %d days old.", error, _MAX_AGE_DAYS)
        return read_obo(release.cache_path)


def _download_release(release: OntologyRelease) -> Ontology:
    """Replace the cached copy only if the download parses."""
    from ggn.core.io.download import download_file

    url = f"{os.environ.get('GGN_OBO_MIRROR', _FOUNDRY_URL).rstrip('/')}/{release.url_path}"
    logger.warning("downloading %s", url)
    with TemporaryDirectory() as directory:
        path = Path(directory, release.cache_path.name)
        download_file([url], path, hint="Fetch the OBO file yourself, and give its path.")
        with add_path_to_errors(url):
            ontology = read_obo(path)
        try:
            with write_atomically(release.cache_path) as temporary:
                shutil.copyfile(path, temporary)
        except GgnError as error:
            logger.warning("%s, so the download will not be kept", error)
    return ontology
