"""Labelled queries, made by corrupting copies of the input graph."""

import math
from collections.abc import Callable, Iterable
from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array

from ggn.apps.curation.candidates import CANDIDATE_COUNT, CandidateGenerator, QueryTerms
from ggn.apps.curation.features.sparse import CandidatePairs
from ggn.apps.curation.texts import TermTexts
from ggn.embeddings.metrics.ranks import build_boolean_matrix
from ggn.ontology.graph import Graph
from ggn.ontology.holdout import replace_edges
from ggn.ontology.sparse import expand_row_indices, sample_neighbors

type MapFunction = Callable[..., Iterable[Any]]  # `map`, or a thread pool's


class Corruption(IntEnum):
    HIDDEN = 0  # one of the node's parents is removed
    NEW = 1  # the node is removed, and only its texts remain
    LIFTED = 2  # a parent is replaced by a grandparent
    MOVED = 3  # a parent is replaced by its sibling
    NONE = 4


# The fraction of the eligible edges or nodes in one fold, and the maximum count over all folds.
_QUOTAS = {
    Corruption.HIDDEN: (0.14, 9000),
    Corruption.NEW: (0.09, 4500),
    Corruption.LIFTED: (0.025, 1200),
    Corruption.MOVED: (0.045, 2000),
    Corruption.NONE: (0.05, 1800),
}
_MAX_DESCENDANTS = 50  # of a removed node
_MAX_REMOVED_SUBTREE = 10
_DEFINITION_DROPOUT, _SYNONYM_DROPOUT = 0.2, 0.7  # of new terms, as a user may give only a name
_NODES_IN_ALL_FOLDS = 45_000
_MIN_FOLDS, _MAX_FOLDS = 2, 6
# Indexed by the bits of a float16. The lookup is twice as fast as NumPy's conversion.
_FLOAT32_TABLE = np.arange(2**16, dtype=np.uint16).view(np.float16).astype(np.float32)


class CorruptedFold(NamedTuple):
    graph: Graph
    original_nodes: np.ndarray  # by node, its index in the input graph
    terms: np.ndarray  # by query, its index in the input graph
    nodes: np.ndarray  # by query, its index in `graph`, or −1
    corruptions: np.ndarray
    positives: csr_array  # queries × nodes of `graph`
    ancestors: csr_array  # the true ancestors of existing nodes, which are not negatives


class TrainingSet(NamedTuple):
    """Arrays have a row for each query, and masks have a column for each of its candidates."""

    max_features: np.ndarray  # the maximum over each query's candidates
    is_candidate: np.ndarray  # false for padding
    is_positive: np.ndarray
    is_negative: np.ndarray
    corruptions: np.ndarray
    terms: np.ndarray
    features: list[np.ndarray]  # float16, and never concatenated, as they dominate memory
    feature_names: list[str]
    intact_weight: float = 1  # how many uncorrupted nodes each uncorrupted query represents

    def get_features(self, rows: np.ndarray, columns: np.ndarray | None = None) -> np.ndarray:
        features = [self.features[row] for row in rows]
        if columns is not None:
            features = [x[indices] for x, indices in zip(features, columns, strict=True)]
        return _FLOAT32_TABLE.take(np.array(features).view(np.uint16))


def choose_fold_count(graph: Graph) -> int:
    """One fold suffices if it can hide two thirds of the quota of edges."""
    degrees, (fraction, max_count) = np.diff(graph.adjacency.indptr), _QUOTAS[Corruption.HIDDEN]
    if fraction * degrees[degrees > 1].sum() > 2 / 3 * max_count:
        return 1
    return int(np.clip(round(_NODES_IN_ALL_FOLDS / len(graph)), _MIN_FOLDS, _MAX_FOLDS))


def build_fold(graph: Graph, seed: int, index: int, count: int, has_names: bool) -> CorruptedFold:
    """The `count` folds of a seed take consecutive slices of one shuffle, so few overlap."""
    n, edges, rng = len(graph), graph.adjacency, np.random.default_rng([seed, index, 1])
    child, parent, degree = expand_row_indices(edges), edges.indices.copy(), np.diff(edges.indptr)

    def sample_quota(is_eligible: np.ndarray, corruption: Corruption) -> np.ndarray:
        pool, (fraction, max_count) = np.flatnonzero(is_eligible), _QUOTAS[corruption]
        size = min(math.ceil(fraction * len(pool)), math.ceil(max_count / count))
        shuffled = np.random.default_rng([seed, corruption]).permutation(pool)
        return np.roll(shuffled, -index * size)[:size]

    corruptions = np.full(n, -1)
    corruptions[sample_quota(degree, Corruption.NONE)] = Corruption.NONE
    mask = np.ones(edges.nnz, bool)
    mask[sample_quota(degree[child] > 1, Corruption.HIDDEN)] = False
    orphans = np.flatnonzero((np.bincount(child[mask], minlength=n) == 0) & (degree > 0))
    mask[rng.integers(edges.indptr[orphans], edges.indptr[orphans + 1])] = True
    corruptions[child[~mask]] = Corruption.HIDDEN
    children, ancestor_counts = csr_array(edges.T), np.diff(graph.path_lengths.indptr)
    for kind in (Corruption.LIFTED, Corruption.MOVED):
        nodes = sample_quota(degree, kind)
        nodes = nodes[corruptions[nodes] < 0]
        edge = rng.integers(edges.indptr[nodes], edges.indptr[nodes + 1])
        edge = edge[degree[parent[edge]] > 0]
        target = sample_neighbors(edges, parent[edge], rng)
        target = sample_neighbors(children, target, rng) if kind == Corruption.MOVED else target
        # An edge to a node with fewer ancestors cannot close a cycle.
        valid = (ancestor_counts[target] < ancestor_counts[child[edge]]) & (target != parent[edge])
        parent[edge[valid]], corruptions[child[edge[valid]]] = target[valid], kind
    if has_names:
        descendants = csr_array(graph.path_lengths.T)
        sizes = np.diff(descendants.indptr)
        new = sample_quota((degree > 0) & (sizes <= _MAX_DESCENDANTS), Corruption.NEW)
        # New terms often arrive as a subtree, and then have no close neighbor in the graph.
        roots = new[(sizes[new] <= _MAX_REMOVED_SUBTREE) & (rng.random(len(new)) < 0.5)]
        corruptions[new] = corruptions[descendants[roots].indices] = Corruption.NEW
    is_removed = corruptions == Corruption.NEW
    links = _reattach_orphans(build_boolean_matrix(child[mask], parent[mask], (n, n)), is_removed)
    remaining = np.flatnonzero(~is_removed)
    children, parents = links[remaining][:, remaining].nonzero()
    corrupted = replace_edges(graph, children, parents, remaining)
    return _label_fold(graph, corrupted, remaining, corruptions)


def _reattach_orphans(links: csr_array, is_removed: np.ndarray) -> csr_array:
    """A node whose parents are all removed inherits their parents."""
    has_parents = ~is_removed & (np.diff(links.indptr) > 0)
    while (is_orphan := has_parents & (links @ (~is_removed).astype(int) == 0)).any():
        dangling = csr_array(links.multiply(is_orphan[:, None]))
        links = csr_array((links > dangling) + dangling @ links)
        links.eliminate_zeros()
        has_parents &= np.diff(links.indptr) > 0
    return links


def _label_fold(
    graph: Graph, corrupted: Graph, remaining: np.ndarray, corruptions: np.ndarray
) -> CorruptedFold:
    indices = np.full(len(graph), -1)
    indices[remaining] = np.arange(len(remaining))
    has_parent = graph.adjacency @ (indices >= 0).astype(int) > 0
    terms = np.flatnonzero((corruptions >= 0) & has_parent)
    nodes, exists = indices[terms], (indices[terms] >= 0)[:, None]
    implied = corrupted.path_lengths[nodes.clip(0)].astype(bool).multiply(exists)
    positives = csr_array(graph.adjacency[terms][:, remaining].astype(bool) > implied)
    ancestors = csr_array(graph.path_lengths[terms][:, remaining].astype(bool).multiply(exists))
    kinds = np.where(np.diff(positives.indptr) > 0, corruptions[terms], Corruption.NONE)
    return CorruptedFold(corrupted, remaining, terms, nodes, kinds, positives, ancestors)


def build_examples(
    fold: CorruptedFold, signals: CandidateGenerator, texts: TermTexts | None, map_: MapFunction
) -> TrainingSet:
    """`signals` are those of the fold's graph, and `texts` those of the input graph."""
    existing, new = np.flatnonzero(fold.nodes >= 0), np.flatnonzero(fold.nodes < 0)
    new_terms = texts[fold.terms[new]] if texts else TermTexts.from_lists([])
    noise = np.random.default_rng(fold.terms[new]).random((2, len(new)))
    new_terms = new_terms.mask_texts(noise[0] < _DEFINITION_DROPOUT, noise[1] < _SYNONYM_DROPOUT)
    names = signals.generate_candidates(signals.build_queries(np.arange(1))).feature_names
    nodes = np.zeros((len(fold.terms), CANDIDATE_COUNT), np.int32)
    maxima = np.zeros((len(nodes), len(names)), np.float32)
    features = [np.empty(0)] * len(nodes)

    def process_block(block: tuple[np.ndarray, QueryTerms]) -> None:
        rows, candidates = block[0], signals.generate_candidates(signals.build_queries(block[1]))
        nodes[rows], maxima[rows] = candidates.nodes, candidates.features.max(1)
        for row, values in zip(rows, candidates.features.astype(np.float16, "C"), strict=True):
            features[row] = values

    groups = (existing, fold.nodes[existing]), (new, new_terms)
    blocks = [
        (rows[x], terms[x]) for rows, terms in groups for x in signals.split_blocks(len(rows))
    ]
    list(map_(process_block, blocks))
    is_candidate, pairs = nodes >= 0, CandidatePairs(nodes.clip(0))
    is_positive = is_candidate & (pairs.get(fold.positives) > 0)
    is_negative = is_candidate & ~is_positive & (pairs.get(fold.ancestors) == 0)
    masks = is_candidate, is_positive, is_negative
    return TrainingSet(maxima, *masks, fold.corruptions, fold.terms, features, names)


def concatenate_folds(folds: list[TrainingSet], node_count: int) -> TrainingSet:
    *arrays, features, names, _ = zip(*folds, strict=True)
    rows = [row for fold_features in features for row in fold_features]
    examples = TrainingSet._make([*map(np.concatenate, arrays), rows, names[0], 1])
    sampled_count = int((examples.corruptions == Corruption.NONE).sum())
    intact_count = node_count * len(folds) - (len(rows) - sampled_count)
    return examples._replace(intact_weight=intact_count / max(sampled_count, 1))
