"""Fitting any method of the registry."""

import inspect
import pkgutil
from collections.abc import Mapping
from typing import Any

from threadpoolctl import threadpool_limits

from ggn.embeddings.scorer import Model


def fit_method(
    method: Mapping[str, Any],
    training: Any,
    settings: Mapping[str, Any],
    seed: int = 0,
    device: str = "cpu",
    threads: int = 1,
    output: str | None = None,
) -> Model:
    """`method` maps a Method's field names to values.

    A fit function that accepts `output` sets its model's meta and saves the model itself.
    """
    fit = pkgutil.resolve_name(method["fit"])
    optional = {"threads": threads, "output": output}
    extra = {name: optional[name] for name in optional.keys() & inspect.signature(fit).parameters}
    with threadpool_limits(threads):
        model = fit(training, seed, device, **method["fixed"], **settings, **extra)
    if "output" not in extra:
        provenance = {"method": method["label"], "settings": dict(settings), "seed": seed}
        model.meta.update(provenance, graph_checksum=training.checksum)
    return model
