"""Holding out edges and nodes. An array of pairs has two rows: sources and targets."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array, triu

from ggn.core.errors import GgnError
from ggn.embeddings.metrics.statistics import compute_auroc, compute_average_precision
from ggn.ontology.sparse import build_edge_matrix, get_nth_unused


class EdgeExamples(NamedTuple):
    edges: np.ndarray
    non_edges: np.ndarray

    def compute_metrics(self, score: Callable[[np.ndarray], np.ndarray]) -> tuple[float, float]:
        """Return AUC and average precision. `score` maps pairs to values, high for edges."""
        scores = score(self.edges), score(self.non_edges)
        return compute_auroc(*scores), compute_average_precision(*scores)


class EdgeSplit(NamedTuple):
    training: csr_array
    validation: EdgeExamples
    test: EdgeExamples


def create_split_rng(seed: int) -> np.random.Generator:
    """A separate stream, so that splits are independent of the sampled triplets."""
    return np.random.default_rng([seed, 1])


def split_edges(
    edges: csr_array, validation: float, test: float, rng: np.random.Generator, cover: bool = True
) -> EdgeSplit:
    """Hold out the fractions `validation` and `test` of `edges`, with as many non-edges.

    With `cover`, every node that has an edge keeps one for training.
    """
    node_count = edges.shape[0]
    pairs, symmetric = _list_edges(edges)
    pairs = pairs[:, rng.permutation(pairs.shape[1])]
    # Rounded before it is truncated, as 0.85 × 20 must give 17.
    training_count = int(round((1 - validation - test) * pairs.shape[1], 6))
    if cover:
        in_cover = _find_edge_cover(pairs, np.bincount(edges.indices, minlength=node_count))
        if in_cover.sum() > training_count:
            raise GgnError(
                f"a training edge for every node takes {in_cover.sum():,} of the {len(in_cover):,} "
                "edges, which leaves too few to hold out; lower `validation`, or set it to 0"
            )
        pairs = pairs[:, np.argsort(~in_cover, kind="stable")]
    training, held_out = np.hsplit(pairs, [training_count])
    count = held_out.shape[1]
    non_edges = sample_non_edges(edges, count, rng, symmetric)
    validation_count = int(round(count * validation / (validation + test), 6)) if count else 0
    examples = (
        EdgeExamples(*(_add_reversed(group[:, part], symmetric) for group in (held_out, non_edges)))
        for part in (slice(validation_count), slice(validation_count, None))
    )
    return EdgeSplit(build_edge_matrix(_add_reversed(training, symmetric), node_count), *examples)


def sample_non_edges(
    edges: csr_array, count: int, rng: np.random.Generator, symmetric: bool = False
) -> np.ndarray:
    """Sample `count` distinct pairs i ≠ j without an edge, uniformly; i < j if `symmetric`."""
    n = edges.shape[0]
    sources, targets = edges.nonzero()
    excluded = np.sort(np.append(sources.astype(np.int64) * n + targets, np.arange(n) * (n + 1)))
    # Of 2 × count ordered pairs, at least count remain after merging (i, j) with (j, i).
    population, sample_size = n * n - len(excluded), 2 * count if symmetric else count
    if sample_size > population:
        raise GgnError("the graph has too few non-edges to hold any out; set `validation` to 0")
    cells = get_nth_unused(excluded, rng.choice(population, sample_size, replace=False))
    pairs = np.array(np.divmod(cells, n))
    if symmetric:
        pairs.sort(axis=0)
        pairs = pairs[:, np.sort(np.unique(pairs[0] * n + pairs[1], return_index=True)[1])]
    return pairs[:, :count]


def hold_out_nodes(
    edges: csr_array, fraction: float, rng: np.random.Generator
) -> tuple[np.ndarray, EdgeExamples]:
    """Hold out `fraction` of the nodes, and those that this leaves without an edge.

    Returns the other nodes, and the held-out nodes' edges with as many of their non-edges.
    """
    n, (pairs, symmetric) = edges.shape[0], _list_edges(edges)
    is_hidden = np.zeros(n, bool)
    is_hidden[rng.choice(n, int(fraction * n), replace=False)] = True
    is_hidden |= np.bincount(pairs[:, ~is_hidden[pairs].any(0)].ravel(), minlength=n) == 0
    degrees, links = np.bincount(pairs.ravel(), minlength=n), csr_array(edges + edges.T)
    non_edges = [np.empty((2, 0), np.int64)]
    for node in np.flatnonzero(is_hidden):
        excluded = np.append(links.indices[links.indptr[node] : links.indptr[node + 1]], node)
        population = n - len(excluded)
        ranks = rng.choice(population, min(degrees[node], population), replace=False)
        targets = get_nth_unused(np.sort(excluded), ranks)
        non_edges.append(np.array([np.full(len(targets), node), targets]))
    groups = pairs[:, is_hidden[pairs].any(0)], np.hstack(non_edges)
    return np.flatnonzero(~is_hidden), EdgeExamples(*(_add_reversed(x, symmetric) for x in groups))


def _list_edges(edges: csr_array) -> tuple[np.ndarray, bool]:
    """Return the pairs, and whether `edges` is symmetric. If so, only pairs i < j are listed."""
    symmetric = (edges != edges.T).nnz == 0
    distinct = triu(edges, format="csr") if symmetric else edges
    return np.array(distinct.nonzero(), np.int64), symmetric


def _add_reversed(pairs: np.ndarray, symmetric: bool) -> np.ndarray:
    return np.hstack([pairs, pairs[::-1]]) if symmetric else pairs


def _find_edge_cover(pairs: np.ndarray, in_degrees: np.ndarray) -> np.ndarray:
    """Return the mask of a greedy edge cover: the edges of leaves, then a matching, then any."""
    in_cover = (np.bincount(pairs.ravel())[pairs] == 1).any(0)
    covered = set(pairs[:, in_cover].ravel().tolist())
    order = np.argsort(in_degrees[pairs[1]], kind="stable")
    for min_new_endpoints in (2, 1):
        for edge, (source, target) in zip(order.tolist(), pairs.T[order].tolist(), strict=True):
            if (source not in covered) + (target not in covered) >= min_new_endpoints:
                in_cover[edge] = True
                covered.update((source, target))
    return in_cover
