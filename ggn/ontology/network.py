"""A directed graph that may have cycles, with node attributes and class labels."""

from dataclasses import dataclass, replace
from os import PathLike
from typing import Any

import numpy as np
from scipy.sparse import csr_array, issparse

from ggn.core.errors import GgnError, format_count, logger
from ggn.core.io.archive import Archive
from ggn.core.io.files import add_path_to_errors
from ggn.core.io.input import InputFile
from ggn.core.io.table import open_table
from ggn.ontology.graph import Graph, index_edges
from ggn.ontology.graph_input import GraphOptions
from ggn.ontology.load import read_graph
from ggn.ontology.readers.edge_list import read_edges
from ggn.ontology.readers.format_detection import detect_format
from ggn.ontology.readers.matrix import read_square_matrix
from ggn.ontology.readers.networkx_graph import get_node_ids, is_networkx
from ggn.ontology.readers.table_validation import warn_unused_columns
from ggn.ontology.sparse import build_edge_matrix
from ggn.ontology.validation import validate_ids


@dataclass(frozen=True)
class AttributedGraph:
    ids: np.ndarray
    edges: csr_array  # 1 at [source, target]; no self-loops
    attributes: csr_array | None = None
    labels: np.ndarray | None = None


def to_attributed_graph(graph: Any) -> AttributedGraph:
    """`graph` is a path, a Graph, a networkx graph or an adjacency matrix."""
    if isinstance(graph, str | PathLike):
        return _read_file(InputFile.from_source(graph))
    if isinstance(graph, Graph):
        return _from_matrix(graph.adjacency, graph.ids)
    if is_networkx(graph):
        pairs = {(str(a), str(b)) for a, b in graph.to_directed(as_view=True).edges()}
        return _from_pairs(get_node_ids(graph), pairs)
    return _from_matrix(graph)


def validate_matrix(name: str, values: Any) -> csr_array:
    """Return a sparse float32 copy of the sparse or dense matrix `values`."""
    matrix = values if issparse(values) else np.asarray(values, order="C")
    if matrix.dtype.kind not in "fiub" or matrix.ndim != 2 or not matrix.shape[1]:
        raise GgnError(f"{name} must be a matrix of numbers, with a row for each node")
    with np.errstate(over="ignore"):
        copy = csr_array(matrix.astype(np.float32))
    copy.sum_duplicates()
    copy.eliminate_zeros()
    if not np.isfinite(copy.data).all():
        raise GgnError(f"{name} must hold only finite values")
    return copy


def _from_matrix(values: Any, ids: Any = None) -> AttributedGraph:
    matrix = validate_matrix("the graph", values)
    if (node_count := matrix.shape[0]) != matrix.shape[1]:
        raise GgnError(f"the adjacency matrix must be square, and has shape {matrix.shape}")
    if (matrix.data != 1).any():
        logger.warning("weights are ignored: every entry that is not 0 is an edge")
    pairs = np.array(matrix.nonzero())
    if (is_loop := pairs[0] == pairs[1]).any():
        logger.warning("dropped %s", format_count(int(is_loop.sum()), "self-loop"))
    ids = validate_ids(np.arange(node_count) if ids is None else ids, node_count)
    return AttributedGraph(ids, build_edge_matrix(pairs[:, ~is_loop], node_count))


def _from_pairs(ids: list[str], pairs: set[tuple[str, str]]) -> AttributedGraph:
    return _from_matrix(build_edge_matrix(index_edges(ids, list(pairs)), len(ids)), ids)


def _read_file(source: InputFile) -> AttributedGraph:
    with add_path_to_errors(source):
        source_format = detect_format(source)
        if source_format == "table":
            edges = read_edges(open_table(source), GraphOptions())
            edges.records.warn_skipped_lines()
            warn_unused_columns(edges.records)
            return _from_pairs(sorted(edges.names), set(edges.pairs))
        if source_format == "matrix":
            if "adj_data" in (archive := Archive(source)):
                return _read_citation_graph(archive)
            return _from_matrix(read_square_matrix(archive), archive.get("ids"))
    return to_attributed_graph(read_graph(source))


def _read_citation_graph(archive: Archive) -> AttributedGraph:
    """Read the layout of the Graph2Gauss authors' files. Their pickled arrays are not loaded."""
    edges, labels = _read_csr(archive, "adj"), archive.get("labels")
    attributes = _read_csr(archive, "attr") if "attr_data" in archive else None
    for name, rows in (("attributes", attributes), ("labels", labels)):
        if rows is not None and rows.shape[:1] != edges.shape[:1]:
            raise GgnError(f"the {name} do not have one row for each node")
    return replace(_from_matrix(edges), attributes=attributes, labels=labels)


def _read_csr(archive: Archive, prefix: str) -> csr_array:
    *arrays, shape = (archive[f"{prefix}_{x}"] for x in ("data", "indices", "indptr", "shape"))
    try:
        matrix = csr_array(tuple(arrays), shape=tuple(shape))
        matrix.check_format()
    except (ValueError, TypeError) as error:
        raise GgnError(f"the {prefix}_ arrays are no sparse matrix ({error})") from None
    return validate_matrix(f"{prefix}_data", matrix)
