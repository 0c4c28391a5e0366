"""Loading a model from a file of any format, or from an in-memory container."""

import io
from collections.abc import Mapping
from contextlib import AbstractContextManager, nullcontext
from copy import copy
from os import PathLike
from tokenize import TokenError
from typing import Any

import numpy as np

from ggn.core.errors import GgnError, logger
from ggn.core.io.archive import Archive
from ggn.core.io.files import StrPath, add_path_to_errors
from ggn.core.io.input import InputFile
from ggn.core.io.table import TableSource
from ggn.core.term_lists import is_dataframe, is_scalar, to_term_list
from ggn.embeddings.array_files import find_array_files
from ggn.embeddings.base import BaseEmbedding, as_embedding
from ggn.embeddings.geometry import AUTO_GEOMETRY, apply_geometry
from ggn.embeddings.id_mapping import apply_id_map, match_node_ids
from ggn.embeddings.registry import detect_kind, get_model_class
from ggn.embeddings.scorer import Model
from ggn.embeddings.vector_table import create_vectors, read_dataframe, read_vector_table
from ggn.embeddings.vectors import VectorEmbedding
from ggn.ontology.graph import Graph
from ggn.ontology.load import GraphPurpose, GraphSource, load_graph
from ggn.ontology.validation import align_rows

_PICKLE_SUFFIXES = (".pkl", ".pickle", ".pt", ".pth", ".ckpt", ".kv")


def load_model(path: StrPath, geometry: str | None = None, ids: TableSource | None = None) -> Model:
    """`ids` is an id map, for a file whose keys are row numbers."""
    model = as_model(InputFile.from_source(path), ids)
    with add_path_to_errors(path):
        return apply_geometry(model, geometry) if geometry else model


def load_embedding(
    source: Any, graph: GraphSource | None, geometry: str | None, ids: TableSource | None = None
) -> BaseEmbedding:
    """Load a model for queries, with the labels and edges of `graph` unless that is None."""
    model = as_model(source, ids)
    with add_model_path_to_errors(source):
        embedding = as_embedding(apply_geometry(model, geometry or AUTO_GEOMETRY))
    if graph is not None:
        embedding = copy(embedding)
        embedding.copy_labels_from(load_graph(graph, GraphPurpose.CURATE))
    return embedding


def adapt_to_graph(
    model: Model, graph: Graph, geometry: str | None, later: Graph | None = None
) -> Model:
    """Match keys to nodes, and drop the unused keys before they can affect the geometry.

    Every node of `graph` is required. Those of `later` are kept if the model has them.
    """
    for target in filter(None, (graph, later)):
        model = match_node_ids(model, target)
    if isinstance(model, VectorEmbedding):
        rows = align_rows(graph, model.ids)
        if later is not None:
            rows = np.union1d(rows, np.flatnonzero(np.isin(model.ids, later.ids)))
        model = VectorEmbedding(model.ids[rows], model.vectors[rows], model.meta)
    return apply_geometry(model, geometry or AUTO_GEOMETRY)


def as_model(source: Any, ids: TableSource | None = None) -> Model:
    """Load a path or convert a container. Rows without keys are numbered from 0."""
    model: Any = getattr(source, "embedding", None)  # Graph2Gauss has one
    if not is_model(model):
        model = source if is_model(source) else _convert_source(source)
    if ids is not None:
        return apply_id_map(model, ids)
    is_foreign = isinstance(model, VectorEmbedding) and model is not source and not model.meta
    if is_foreign and all(key == str(index) for index, key in enumerate(model.ids)):
        name = source if isinstance(source, str | PathLike) else "the embedding"
        logger.warning("%s has only row numbers, so row i is node i; --ids maps them to ids", name)
    return model


def _convert_source(source: Any) -> Model:
    if isinstance(source, str | PathLike):
        return _read_model(InputFile.from_source(source))
    if is_dataframe(source):
        return read_dataframe(source)
    if not has_vectors(source):
        raise GgnError(
            "an embedding is a model, a path, or vectors by id in a dict or DataFrame, "
            f"got {type(source).__name__}"
        )
    rows = dict(source.items() if hasattr(source, "items") else enumerate(source))
    return create_vectors(to_term_list(list(rows)), list(rows.values()))


def add_model_path_to_errors(source: object) -> AbstractContextManager[None]:
    return add_path_to_errors(source) if isinstance(source, str | PathLike) else nullcontext()


def is_model(source: object) -> bool:
    return hasattr(type(source), "scorer")


def has_vectors(source: Any) -> bool:
    """Whether `source` contains rows of numbers, rather than several models."""
    if is_dataframe(source):
        return True
    if is_scalar(source) or not hasattr(source, "__len__") or is_model(source):
        return False
    first = next(iter(source.values() if isinstance(source, Mapping) else source), None)
    return isinstance(first, list | tuple) or getattr(first, "ndim", 0) == 1


def _read_model(source: InputFile) -> Model:
    if files := find_array_files(source):
        arrays = [_read_array(InputFile(file)) for file in files.values()]
        with add_path_to_errors(source):
            return get_model_class("gaussian")(np.arange(len(arrays[0])), *arrays)
    with add_path_to_errors(source):
        if source.suffix in _PICKLE_SUFFIXES:
            raise GgnError("is a pickle, which is never loaded; save the vectors as .npy or text")
        if source.suffix == ".json" and has_vectors(content := source.read_json()):
            return _convert_source(content)
        if source.suffix == ".npz" or (source.is_workbook and b".npy" in source.content[:999]):
            archive = Archive(source)
            return get_model_class(detect_kind(archive)).from_archive(archive)
        if source.suffix != ".npy" and not source.content.startswith(np.lib.format.MAGIC_PREFIX):
            return read_vector_table(source)
    vectors = _read_array(source)
    with add_path_to_errors(source):
        return VectorEmbedding(np.arange(len(vectors)), vectors)


def _read_array(source: InputFile) -> np.ndarray:
    with add_path_to_errors(source):
        stream = io.BytesIO(source.content)
        try:
            return np.atleast_1d(np.lib.format.read_array(stream, allow_pickle=False))
        except (ValueError, SyntaxError, TypeError, TokenError) as error:
            raise GgnError(f"not an .npy array without pickles ({error})") from None
