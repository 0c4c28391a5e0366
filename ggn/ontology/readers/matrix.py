"""Graphs as .npz files: SciPy's format, the workflow's (which adds ids), and the cache's."""

from __future__ import annotations

import numpy as np
import scipy

from ggn.core.errors import GgnError
from ggn.core.io.archive import Archive, pack_strings, unpack_strings, write_arrays
from ggn.core.io.files import StrPath
from ggn.core.limits import MAX_INDEXABLE_PAIRS, MAX_NODES
from ggn.ontology.graph import Graph, TypedEdges
from ggn.ontology.labels import NodeLabels

_CSR_ARRAYS = ("data", "indices", "indptr")
_SCIPY_ARRAYS = ("format", *_CSR_ARRAYS, "row", "col", "coords", "offsets", "_is_array")


def read_matrix(
    path: StrPath, max_pairs: int = MAX_INDEXABLE_PAIRS, condense: bool = False
) -> Graph:
    """Entries equal to 1 are edges, so the adjacency matrix and S give the same graph."""
    matrix = read_square_matrix(archive := Archive(path))
    entries, meta = matrix.tocoo(), archive.read_meta()
    entries.sum_duplicates()
    is_edge = entries.data == 1
    if entries.nnz and not is_edge.any():
        raise GgnError("no entry equals 1, and only those are edges")
    edges = entries.row[is_edge], entries.col[is_edge]
    if meta.get("kind") not in ("adjacency", "path lengths"):
        ids = np.arange(matrix.shape[0]).astype(str)
        return Graph(ids, *edges, max_pairs=max_pairs, condense=condense)
    ids, labels = archive["ids"], NodeLabels.from_archive(archive, matrix.shape[0])
    graph = Graph(ids, *edges, max_pairs=max_pairs, labels=labels, release=meta["release"])
    if meta["kind"] == "path lengths" and matrix.nnz <= max_pairs:
        graph.path_lengths = scipy.sparse.csr_array(matrix)
    if "definitions" in archive:
        graph.definitions = _read_definitions(graph, archive)
    return graph


def write_matrix(
    graph: Graph, path: StrPath, with_paths: bool, with_definitions: bool = False
) -> None:
    matrix = graph.path_lengths if with_paths else graph.adjacency
    arrays = {name: getattr(matrix, name) for name in (*_CSR_ARRAYS, "shape")}
    if with_definitions:
        arrays["definitions"] = _pack_definitions(graph)
    arrays |= {"format": b"csr", "ids": graph.ids, **graph.labels.to_arrays()}
    kind = "path lengths" if with_paths else "adjacency"
    write_arrays(path, arrays, {"kind": kind, "release": graph.release})


def read_square_matrix(archive: Archive) -> scipy.sparse.sparray:
    if "format" not in archive:
        raise GgnError("not a sparse matrix as scipy.sparse.save_npz writes one")
    shape = tuple(archive["shape"].tolist())
    if len(shape) != 2 or shape[0] != shape[1]:
        raise GgnError(f"the matrix must be square, and has shape {shape}")
    if shape[0] > MAX_NODES:
        raise GgnError(f"the matrix has {shape[0]:,} rows; the limit is {MAX_NODES:,}")
    for name in _SCIPY_ARRAYS:
        archive.get(name)  # verifies its checksum, which SciPy does not always do
    try:
        with archive.open() as stream:
            matrix = scipy.sparse.load_npz(stream)
        if hasattr(matrix, "check_format"):
            matrix.check_format()
    except (ValueError, KeyError, NotImplementedError) as error:
        raise GgnError(f"not a valid sparse matrix ({error})") from None
    return matrix


def write_cached_graph(graph: Graph, path: StrPath) -> None:
    """Store all of `graph`, uncompressed because every command reads it."""
    endpoints, relations, is_user_selected = graph.typed_edges
    arrays = {name: getattr(graph.path_lengths, name) for name in _CSR_ARRAYS}
    arrays |= {"ids": graph.ids, "definitions": _pack_definitions(graph)}
    arrays |= {f"links_{index}": x for index, x in enumerate(endpoints.values())}
    meta = {name: getattr(graph, name) for name in ("release", "max_pairs", "relation_ids")}
    meta["typed_edges"] = list(endpoints), sorted(relations), is_user_selected
    write_arrays(path, arrays | graph.labels.to_arrays(packed=True), meta, compress=False)


def read_cached_graph(archive: Archive) -> Graph:
    ids, meta = archive["ids"], archive.read_meta()
    paths = scipy.sparse.csr_array(tuple(archive[x] for x in _CSR_ARRAYS), (len(ids), len(ids)))
    labels = NodeLabels.from_archive(archive, len(ids))
    graph = Graph.from_path_lengths(ids, paths, labels, meta["release"], meta["max_pairs"])
    relations, edge_relations, is_user_selected = meta["typed_edges"]
    endpoints = {relation: archive[f"links_{index}"] for index, relation in enumerate(relations)}
    graph.typed_edges = TypedEdges(endpoints, frozenset(edge_relations), is_user_selected)
    graph.definitions, graph.relation_ids = _read_definitions(graph, archive), meta["relation_ids"]
    return graph


def _pack_definitions(graph: Graph) -> np.ndarray:
    return pack_strings([graph.definitions.get(key, "") for key in graph])


def _read_definitions(graph: Graph, archive: Archive) -> dict[str, str]:
    if len(texts := unpack_strings(archive["definitions"])) != len(graph):
        raise GgnError("'definitions' does not have one entry for each id")
    return {key: text for key, text in zip(graph, texts, strict=True) if text}
