"""The splits of proteins and diseases: settings are chosen on one, and reported on the other."""

import hashlib

SPLITS = ("choice", "test")


def assign_split(name: str) -> str:
    """The split depends on `name` alone, so it is the same in every data set and for every seed."""
    return SPLITS[hashlib.sha256(name.encode()).digest()[0] % 2]
