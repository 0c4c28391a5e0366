"""Checksums and format checks of downloaded files. Needs only the standard library."""

import hashlib
import re
from pathlib import Path

from ggn.core.errors import GgnError

# By suffix, a pattern that every file of that format contains.
_SIGNATURES = {
    ".obo": rb"(?m)^\[Term\]",
    ".gz": rb"\A\x1f\x8b",
    ".npz": rb"\APK",
    ".hpoa": rb"\tHP:\d",
    ".txt": rb"\t",
}


def compute_checksum(path: Path, algorithm: str = "sha256") -> str:
    """Return sha256:HEX or git-blob:HEX, the checksum that a repository lists for a file."""
    if algorithm == "git-blob":
        hasher = hashlib.sha1(b"blob %d\0" % path.stat().st_size)
    else:
        hasher = hashlib.sha256()
    with path.open("rb") as stream:
        return f"{algorithm}:{hashlib.file_digest(stream, lambda: hasher).hexdigest()}"


def find_content_error(path: Path, suffix: str, checksum: str | None) -> str | None:
    """Describe why `path` is not the expected file. Without `checksum`, check only its format."""
    actual = checksum and compute_checksum(path, checksum.partition(":")[0])
    if checksum and actual == checksum:
        return None
    content = path.read_bytes()
    if not content:
        return "the file is empty"
    if content[:1000].decode("utf-8-sig", "replace").lstrip().startswith("<"):
        return "the content is an HTML page, not the file"
    if checksum:
        return f"wrong checksum: {actual}, not {checksum}"
    if not re.search(_SIGNATURES.get(suffix, b""), content):
        return f"the content is not in {suffix} format"
    return None


def validate_existing_download(path: Path, checksum: str | None) -> None:
    """The file may be the user's only copy, so an invalid one is reported and never replaced."""
    if error := find_content_error(path, path.suffix, checksum):
        raise GgnError(
            f"{path} is not the expected download ({error}). Move or delete it to download it "
            "again. To use your own file, set `ontology`, `later_ontology` or `data`."
        )
