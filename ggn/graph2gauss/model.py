"""A trained encoder. It loads and saves without torch."""

from collections.abc import Mapping, Sequence
from itertools import count, pairwise
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from ggn.core.devices import require_torch, resolve_device
from ggn.core.errors import GgnError
from ggn.core.io.archive import Archive, write_arrays
from ggn.core.io.files import StrPath, add_path_to_errors
from ggn.core.validation import validate_device
from ggn.gaussians.embedding import GaussianEmbedding
from ggn.ontology.network import validate_matrix
from ggn.ontology.validation import validate_array

_ROWS_PER_CHUNK = 50_000


class Graph2Gauss:
    """An encoder from a node's attributes to its Gaussian.

    Get one from `ggn.train_graph2gauss` or `Graph2Gauss.load`; the constructor is private.

    Attributes:
        embedding: the Gaussians of the training nodes.
        meta: the training settings.
    """

    def __init__(self, embedding: GaussianEmbedding, parameters: Sequence[np.ndarray]) -> None:
        self.embedding, self.meta, self._parameters = embedding, embedding.meta, parameters
        self._input_count = len(parameters[0])
        self._extra_arrays: Mapping[str, np.ndarray] = {}  # saved, but not loaded

    def __repr__(self) -> str:
        dim = self.embedding.mean.shape[1]
        return f"<Graph2Gauss from {self._input_count:,} inputs to dim {dim}>"

    def embed(
        self,
        attributes: Any,
        ids: ArrayLike | None = None,
        *,
        device: Literal["auto", "cpu", "cuda"] = "auto",
    ) -> GaussianEmbedding:
        """Return the Gaussians of any nodes, seen or unseen, from a row of `attributes` for each.

        Without `ids`, the rows are named "0", "1", ….
        """
        validate_device(device)
        if not self.meta.get("inductive"):
            raise GgnError("this encoder was trained without attributes; use its `embedding`")
        matrix = validate_matrix("the attributes", attributes)
        if matrix.shape[1] != self._input_count or not matrix.shape[0]:
            raise GgnError(
                f"the attributes need rows of {self._input_count:,} columns, got {matrix.shape}"
            )
        require_torch("Graph2Gauss")
        import torch

        from ggn.core.torch_settings import configure_torch
        from ggn.graph2gauss.encoder import Encoder

        torch_device = resolve_device(device)
        with configure_torch(torch.get_num_threads()):
            parameters = [torch.tensor(x, device=torch_device).float() for x in self._parameters]
            chunks = [
                Encoder(parameters, matrix[start : start + _ROWS_PER_CHUNK]).forward().to_arrays()
                for start in range(0, matrix.shape[0], _ROWS_PER_CHUNK)
            ]
        mean, variance = map(np.concatenate, zip(*chunks, strict=True))
        node_ids = np.arange(len(mean)) if ids is None else ids
        return GaussianEmbedding(node_ids, mean, variance, meta=self.meta)

    def save(self, path: StrPath) -> None:
        """Write an .npz file. `ggn.load` opens it too, as the embedding."""
        arrays = {**self.embedding.to_arrays(), **self._extra_arrays}
        for k in range(len(self._parameters) // 2):
            arrays[f"weight_{k}"], arrays[f"bias_{k}"] = self._parameters[2 * k : 2 * k + 2]
        write_arrays(path, arrays, {**self.meta, "kind": "graph2gauss"}, compress=False)

    @classmethod
    def load(cls, path: StrPath) -> "Graph2Gauss":
        """Read a file that `save` wrote."""
        with add_path_to_errors(path):
            archive = Archive(path)
            layer_count = next(k for k in count() if f"weight_{k}" not in archive)
            if layer_count < 3:
                raise GgnError("contains no Graph2Gauss encoder")
            embedding = GaussianEmbedding.from_archive(archive)
            parameters = [
                validate_array(name, archive[name], axis_count)
                for k in range(layer_count)
                for name, axis_count in ((f"weight_{k}", 2), (f"bias_{k}", 1))
            ]
            weights, biases = parameters[::2], parameters[1::2]
            hidden = [len(bias) for bias in biases[:-2]]
            shapes = get_layer_shapes(len(weights[0]), hidden, embedding.mean.shape[1])
            for k, shape in enumerate(shapes):
                if (weights[k].shape, biases[k].shape) != (shape, shape[1:]):
                    raise GgnError(f"layer {k} does not have the expected shape {shape}")
            return cls(embedding, parameters)


def get_layer_shapes(input_count: int, hidden: Sequence[int], dim: int) -> list[tuple[int, int]]:
    """The weights' shapes: of the hidden layers, the mean's layer and the variance's layer."""
    return [*pairwise([input_count, *hidden]), (hidden[-1], dim), (hidden[-1], dim)]
