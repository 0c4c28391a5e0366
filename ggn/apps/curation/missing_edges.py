"""The most probable missing edges of a whole graph."""

from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits
from tqdm import tqdm

from ggn.apps.curation.model import Suggester
from ggn.apps.curation.settings import MAX_THREADS
from ggn.ontology.graph import Graph

_PARENTS_PER_TERM = 5


class ScoredEdges(NamedTuple):
    children: np.ndarray
    parents: np.ndarray
    scores: np.ndarray

    def select_rows(self, rows: np.ndarray | slice) -> "ScoredEdges":
        return ScoredEdges._make(column[rows] for column in self)


def rank_missing_edges(model: Suggester, threads: int, progress: bool) -> ScoredEdges:
    """Return each term's best new parents, in descending order of probability."""
    nodes, signals = np.arange(len(model.ids)), model.signals

    def rank_block(block: slice) -> list[np.ndarray]:
        ranking = model.rank_parents(signals.build_queries(nodes[block]), "open")
        return [matrix[:, :_PARENTS_PER_TERM].ravel() for matrix in ranking]

    blocks = signals.split_blocks(len(nodes))
    with threadpool_limits(1), ThreadPoolExecutor(min(threads, MAX_THREADS)) as pool:
        results = tqdm(pool.map(rank_block, blocks), "ranking", len(blocks), disable=not progress)
        parents, probabilities = map(np.concatenate, zip(*results, strict=True))
    edges = ScoredEdges(np.repeat(nodes, _PARENTS_PER_TERM), parents, probabilities)
    edges = edges.select_rows(parents >= 0)
    return edges.select_rows(np.argsort(-edges.scores, kind="stable"))


def select_compatible_edges(graph: Graph, edges: ScoredEdges, count: int) -> ScoredEdges:
    """Greedily select `count` edges that together create no cycle and no redundant edge."""
    import networkx as nx

    network, rows = nx.from_scipy_sparse_array(graph.adjacency, create_using=nx.DiGraph), []
    for row, (child, parent) in enumerate(zip(edges.children, edges.parents, strict=True)):
        if not nx.has_path(network, parent, child) and not nx.has_path(network, child, parent):
            network.add_edge(child, parent)
            rows.append(row)
            if len(rows) == count:
                break
    return edges.select_rows(np.array(rows, np.int64))
