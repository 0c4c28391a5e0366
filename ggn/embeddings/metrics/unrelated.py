"""Sampling the pairs in which neither node is an ancestor of the other."""

import numpy as np

from ggn.ontology.graph import Graph
from ggn.ontology.sparse import expand_row_indices, get_nth_unused

Pairs = tuple[np.ndarray, np.ndarray]

UNRELATED_SAMPLE_SIZE = 1_000_000


def sample_unrelated_pairs(graph: Graph, size: int, seed: int) -> Pairs:
    """Sample ordered pairs uniformly without replacement, or return all if there are fewer."""
    n = len(graph)
    rows = expand_row_indices(graph.path_lengths).astype(np.int64)
    columns = graph.path_lengths.indices.astype(np.int64)
    related = np.concatenate([rows * n + columns, columns * n + rows, np.arange(n) * (n + 1)])
    related.sort()
    count = n * n - len(related)
    sample = np.sort(np.random.default_rng(seed).choice(count, min(size, count), replace=False))
    # Unlike rejection sampling, this also works when nearly all pairs are related.
    return np.divmod(get_nth_unused(related, sample), n)
