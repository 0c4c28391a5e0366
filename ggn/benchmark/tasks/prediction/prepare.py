"""Write the files of the prediction tasks. The data set's split selects the task."""

import re
from pathlib import Path

import numpy as np

from ggn.benchmark.tasks.prediction.queries import find_missing_edges, find_missing_terms
from ggn.benchmark.tasks.prediction.releases import validate_releases
from ggn.benchmark.tasks.steps import PrepareContext
from ggn.core.io.files import StrPath, add_path_to_errors
from ggn.core.io.writer import write_rows
from ggn.embeddings.metrics.ranks import RankingQueries
from ggn.ontology.graph import Graph
from ggn.ontology.holdout import remove_random_leaves, remove_random_parents
from ggn.ontology.names import get_names_or_blanks
from ggn.ontology.readers.matrix import read_matrix, write_matrix

_HOLDOUTS = {"held": remove_random_parents, "leaves": remove_random_leaves}


def write_data_file(context: PrepareContext) -> None:
    """The name of `context.output` selects the content."""
    graph, path = read_matrix(context.sources[0]), context.output
    if holdout := re.fullmatch(r"(\D+)(\d+)", context.split):
        graph = _HOLDOUTS[holdout[1]](graph, int(holdout[2]))
    match Path(path).name:
        case "paths.npz":
            write_matrix(graph, path, with_paths=True)
        case "edges.tsv":
            write_edges(graph, path)
        case "names.tsv":
            write_names(graph, path)
        case "truth.npz":
            _find_queries(context, graph).save(path)
        case "queries.tsv":
            queries = _find_queries(context, graph)
            write_rows(path, ("query", "name"), zip(queries.ids, queries.names, strict=True))


def write_edges(graph: Graph, path: StrPath) -> None:
    """A root gets a row with an empty parent."""
    roots = graph.ids[np.diff(graph.adjacency.indptr) == 0]
    edges = graph.ids[np.transpose(graph.adjacency.nonzero())].tolist()
    write_rows(path, ("child", "parent"), [*edges, *((root, "") for root in roots)])


def write_names(graph: Graph, path: StrPath) -> None:
    write_rows(path, ("id", "name"), zip(graph.ids, get_names_or_blanks(graph), strict=True))


def _find_queries(context: PrepareContext, graph: Graph) -> RankingQueries:
    truth = read_matrix(context.sources[-1])
    if len(context.sources) > 1:
        with add_path_to_errors(f"the graph {context.graph}"):
            validate_releases(graph, truth)
    has_edge_queries = context.split.startswith(("held", "later"))
    return (find_missing_edges if has_edge_queries else find_missing_terms)(graph, truth)
