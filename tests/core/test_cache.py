import numpy as np
import pytest

from ggn.core.io.archive import write_arrays
from ggn.core.io.cache import load_or_compute


@pytest.mark.parametrize(
    "corrupt",
    [
        lambda content: b"not a database" * 100,
        lambda content: content[: len(content) // 2],
        lambda content: content[:4096] + b"\xff" * (len(content) - 4096),
        lambda content: content.replace(b"store_time", b"store_tune"),
        lambda content: content.replace(b"least-recently", b"\xffeast-recently"),
        lambda content: b"",
    ],
)
def test_corrupted_database_is_replaced(cache, corrupt):
    calls = []

    def compute():
        calls.append(1)
        return np.arange(3)

    def load():
        return load_or_compute(
            "key", compute, lambda x: x["x"], lambda x, path: write_arrays(path, {"x": x}, {})
        ).tolist()

    load()
    (database,) = cache.rglob("cache.db")
    database.write_bytes(corrupt(database.read_bytes()))
    assert load() == load() == load() == [0, 1, 2]
    assert len(calls) <= 2
