"""The scores of the three groups of ordered pairs: ancestors, descendants and the rest."""

from typing import NamedTuple

import numpy as np

from ggn.embeddings.metrics.unrelated import UNRELATED_SAMPLE_SIZE, Pairs, sample_unrelated_pairs
from ggn.embeddings.scorer import DivergenceScorer, Scorer
from ggn.ontology.graph import Graph
from ggn.ontology.paths import compute_root_distances
from ggn.ontology.sparse import expand_row_indices

# The two groups that each Davies–Bouldin index compares.
DAVIES_BOULDIN_GROUPS = {
    "db_ancestors_descendants": ("ancestors", "descendants"),
    "db_descendants_rest": ("descendants", "rest"),
    "db_ancestors_rest": ("ancestors", "rest"),
}


class GroupScores(NamedTuple):
    """`ancestors` and `descendants` follow the stored entries of `Graph.path_lengths`."""

    ancestors: np.ndarray
    descendants: np.ndarray
    rest: np.ndarray
    rest_nodes: np.ndarray  # the first node of each unrelated pair


def score_groups(
    graph: Graph, scorer: Scorer, seed: int = 0, unrelated: Pairs | None = None
) -> GroupScores:
    """`unrelated` is a precomputed result of `sample_unrelated_pairs`."""
    descendants, ancestors = expand_row_indices(graph.path_lengths), graph.path_lengths.indices
    unrelated = unrelated or sample_unrelated_pairs(graph, UNRELATED_SAMPLE_SIZE, seed)
    upward = scorer.score(descendants, ancestors)
    downward = upward if scorer.symmetric else scorer.score(ancestors, descendants)
    return GroupScores(upward, downward, scorer.score(*unrelated), unrelated[0])


def get_correlation_inputs(
    graph: Graph, scorer: Scorer, groups: GroupScores
) -> dict[str, tuple[np.ndarray, np.ndarray]]:
    """Return the graph's values and the model's, for each Pearson measure that `scorer` defines."""
    lengths = graph.path_lengths
    inputs = {
        "pearson_ancestors": (lengths.data, groups.ancestors),
        "pearson_descendants": (lengths.data, groups.descendants),
    }
    if isinstance(scorer, DivergenceScorer):
        inputs["pearson_depth"] = np.diff(lengths.indptr), scorer.entropy()
        inputs["pearson_root_distance"] = compute_root_distances(lengths), scorer.entropy()
    return inputs
