"""The default run's GO: the paper's release or, if its download fails, the bundled release."""

import shutil
from collections.abc import Mapping
from typing import Any

from ggn.core.errors import logger
from ggn.core.io.download import DownloadError, download_file
from ggn.core.io.files import add_path_to_errors, describe_file, write_atomically, write_json
from ggn.ontology import go
from ggn.ontology.readers.extract import write_extract
from ggn.ontology.readers.obo import read_obo

_FALLBACK_WARNING = (
    f"No address of the paper's release of GO ({go.PAPER_RELEASE}) answered with that file, so "
    f"this run uses the bundled one of three days later ({go.RELEASE}). Its CC is the paper's "
    "graph; its BP and MF differ slightly."
)


def extract_go(obo: str, output: str) -> None:
    with add_path_to_errors(obo):
        ontology = read_obo(obo)
    write_extract(ontology, output)


def obtain_go(download_arguments: Mapping[str, Any], output: str, record: str) -> None:
    """Write the extract to `output`, and the file's checksum and any warning to `record`."""
    obo = download_arguments["path"]
    try:
        download_file(**download_arguments)
    except DownloadError as failure:
        logger.info("%s", failure)
        logger.warning(_FALLBACK_WARNING)
        with write_atomically(output) as temporary:
            shutil.copyfile(go.BUNDLED_PATH, temporary)
        write_json(record, {"file": describe_file(go.BUNDLED_PATH), "notice": _FALLBACK_WARNING})
    else:
        extract_go(obo, output)
        write_json(record, {"file": describe_file(obo), "notice": ""})
