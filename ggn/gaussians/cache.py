"""Embeddings with default settings, trained once and stored in the user's cache directory."""

from pathlib import Path

from ggn.core.io.archive import write_arrays
from ggn.core.io.cache import load_or_compute
from ggn.gaussians.embedding import GaussianEmbedding
from ggn.gaussians.settings import build_settings
from ggn.ontology.graph import Graph
from ggn.ontology.labels import NodeLabels


def get_cached_embedding(
    graph: Graph, name: str, device: str, threads: int, progress: bool
) -> GaussianEmbedding:
    """With `progress`, a cache miss is logged with the graph's `name`."""
    settings = build_settings(len(graph))

    def train_model() -> GaussianEmbedding:
        from ggn.gaussians.fit import fit

        return fit(graph, settings, device, threads, progress)

    key = graph.checksum, graph.vocabulary.hierarchies[1].tolist(), str(settings), device
    message = f"training {name or 'the ontology'}" * progress
    return load_or_compute(key, train_model, GaussianEmbedding.from_archive, _write_model, message)


def _write_model(model: GaussianEmbedding, path: Path) -> None:
    """Omit the names and retired ids, which take longer to read than all other arrays."""
    context = {"joined": model.labels.context.get("joined", {})}
    labels = NodeLabels(namespace=model.labels.namespace, context=context)
    write_arrays(path, model.to_arrays(labels), model.meta, compress=False)
