"""Bootstrap replicates of every measure, from nodes sampled with replacement.

A related pair is resampled with its descendant, and an unrelated pair with its first node.
"""

from collections.abc import Mapping

import numpy as np

from ggn.embeddings.metrics.groups import DAVIES_BOULDIN_GROUPS, GroupScores, get_correlation_inputs
from ggn.embeddings.metrics.intervals import (
    REPLICATE_COUNT,
    ReplicateMean,
    compute_replicate_pearson,
    sample_bootstrap_counts,
)
from ggn.embeddings.metrics.statistics import compute_percentile_ranks
from ggn.embeddings.scorer import DivergenceScorer, Scorer
from ggn.ontology.graph import Graph
from ggn.ontology.sparse import expand_row_indices


@np.errstate(divide="ignore", invalid="ignore")  # an undefined measure is NaN
def bootstrap_measures(
    graph: Graph, scorer: Scorer, groups: GroupScores, node_measures: Mapping[str, np.ndarray]
) -> dict[str, np.ndarray]:
    """`node_measures` is the result of `compute_node_measures`."""
    n = len(graph)
    counts = np.vstack([x.astype(np.uint8) for x in sample_bootstrap_counts(n, REPLICATE_COUNT)])

    def create_mean(nodes: np.ndarray) -> ReplicateMean:
        sizes = np.einsum("rn,n->r", counts, np.bincount(nodes, minlength=n))
        return lambda values: np.einsum("rn,n->r", counts, np.bincount(nodes, values, n)) / sizes

    def compute_node_mean(name: str) -> np.ndarray:
        defined = np.flatnonzero(~np.isnan(node_measures[name]))
        return create_mean(defined)(node_measures[name][defined])

    related_mean = create_mean(expand_row_indices(graph.path_lengths))
    unrelated_mean = create_mean(groups.rest_nodes)
    result, inputs = (
        {"map": compute_node_mean("map")},
        get_correlation_inputs(graph, scorer, groups),
    )
    if isinstance(scorer, DivergenceScorer):
        result["loss"] = compute_node_mean("related") + compute_node_mean("repulsion")
        for name in ("pearson_depth", "pearson_root_distance"):
            result[name] = compute_replicate_pearson(create_mean(np.arange(n)), *inputs[name])
    if not len(groups.ancestors) or not len(groups.rest):
        return result

    for name in ("pearson_ancestors", "pearson_descendants"):
        result[name] = compute_replicate_pearson(related_mean, *inputs[name])
    clusters = {
        "ancestors": _describe_cluster(related_mean, groups.ancestors),
        "descendants": _describe_cluster(related_mean, groups.descendants),
        "rest": _describe_cluster(unrelated_mean, groups.rest),
    }
    for name, group_names in DAVIES_BOULDIN_GROUPS.items():
        (center, spread), (other_center, other_spread) = (clusters[x] for x in group_names)
        result[name] = (spread + other_spread) / np.abs(center - other_center)

    # To first order, the two groups contribute to a replicate's AUROC independently.
    sign = 1 if scorer.higher_is_closer else -1
    ancestor_ranks = compute_percentile_ranks(sign * groups.ancestors, sign * groups.rest)
    rest_ranks = compute_percentile_ranks(-sign * groups.rest, -sign * groups.ancestors)
    auroc = related_mean(ancestor_ranks) + unrelated_mean(rest_ranks) - ancestor_ranks.mean()
    return result | {"auroc_ancestors_rest": auroc}


def _describe_cluster(mean: ReplicateMean, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each replicate's center, and its mean absolute deviation to first order."""
    centered = scores - scores.mean()
    shift = mean(centered)
    return scores.mean() + shift, mean(np.abs(centered)) - np.sign(centered).mean() * shift
