"""Downloading a file from the first of its mirrors that serves the expected content."""

from collections.abc import Sequence
from pathlib import Path

import pooch
import requests

from ggn.core.errors import GgnError
from ggn.core.io.checksums import find_content_error, validate_existing_download
from ggn.core.io.files import StrPath
from ggn.core.version import VERSION

_CONNECT_TIMEOUT_SECONDS, _READ_TIMEOUT_SECONDS = 10, 60


class DownloadError(GgnError):
    """No mirror served the expected file."""


class _PermanentError(Exception):
    """A retry would get the same response. pooch retries only ValueError and network errors."""


def download_file(
    urls: Sequence[str],
    path: StrPath,
    checksum: str | None = None,
    attempts: int = 3,
    hint: str = "",
) -> None:
    """`checksum` is sha256:HEX or git-blob:HEX.

    An existing file is validated and never modified. A failed download leaves no file.
    """
    path = Path(path)
    if path.exists():
        validate_existing_download(path, checksum)
        return
    # Some GO hosts refuse Python's default user agent.
    fetch = pooch.HTTPDownloader(
        headers={"User-Agent": f"ggn/{VERSION}"},
        timeout=(_CONNECT_TIMEOUT_SECONDS, _READ_TIMEOUT_SECONDS),
    )

    def fetch_and_validate(url: str, temporary: str, source: pooch.Pooch) -> None:
        Path(temporary).unlink()  # pooch creates it with mode 600
        try:
            fetch(url, temporary, source)
        except requests.HTTPError as error:
            status = error.response.status_code
            error_type = ValueError if status >= 500 or status in (408, 429) else _PermanentError
            raise error_type(f"HTTP {status} {error.response.reason}") from None
        if content_error := find_content_error(Path(temporary), path.suffix, checksum):
            raise _PermanentError(content_error)

    failures = ""
    for url in urls:
        source = pooch.Pooch(path.parent, "", {path.name: None}, {path.name: url}, attempts - 1)
        try:
            source.fetch(path.name, downloader=fetch_and_validate)
            return
        except requests.RequestException as error:
            failures += (
                f"  {url}: no response, or the connection was cut ({type(error).__name__})\n"
            )
        except (ValueError, _PermanentError) as error:
            failures += f"  {url}: {error}\n"
    raise DownloadError(f"the download failed:\n{failures}{hint}")
