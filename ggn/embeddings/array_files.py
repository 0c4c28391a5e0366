"""The gGN authors' file layout. The rules import this, so it needs only the standard library."""

import os
import re
from pathlib import Path


def find_array_files(path: str | os.PathLike[str]) -> dict[str, Path]:
    """Return NAME_{mean,diag,covm}.npy, if `path` is NAME or one of them. covm is optional."""
    is_file = os.path.isfile  # it does not raise for a name that is too long
    stem = re.sub(r"_(mean|diag|covm)\.npy$", "", str(path))
    files = {part: Path(f"{stem}_{part}.npy") for part in ("mean", "diag", "covm")}
    if stem == str(path) and (is_file(path) or not is_file(files["mean"])):
        return {}
    return {part: file for part, file in files.items() if part != "covm" or is_file(file)}
