"""The paper's task: how well a model reconstructs its training graph."""

from typing import Any

import numpy as np

from ggn.benchmark.tasks.models import load_scored_model
from ggn.benchmark.tasks.steps import PrepareContext, ScoreContext
from ggn.core.io.archive import Archive, write_arrays
from ggn.core.io.files import add_path_to_errors
from ggn.embeddings.metrics.bootstrap import bootstrap_measures
from ggn.embeddings.metrics.distributions import compute_score_quantiles
from ggn.embeddings.metrics.groups import score_groups
from ggn.embeddings.metrics.reconstruction import compute_measures, compute_node_measures
from ggn.embeddings.metrics.unrelated import UNRELATED_SAMPLE_SIZE, sample_unrelated_pairs
from ggn.embeddings.scorer import DivergenceScorer
from ggn.ontology.readers.matrix import read_matrix


def write_pairs(context: PrepareContext) -> None:
    """Sample the unrelated pairs once, as that takes a third as long as scoring a small model."""
    pairs = sample_unrelated_pairs(read_matrix(context.sources[0]), UNRELATED_SAMPLE_SIZE, seed=0)
    write_arrays(context.output, {"pairs": np.array(pairs)}, {"kind": "pairs"}, compress=False)


def score_model(context: ScoreContext) -> dict[str, Any]:
    graph = read_matrix(context.truth[0])
    model = load_scored_model(context, graph)
    with add_path_to_errors(context.models[0]):
        scorer = model.scorer(graph)
    groups = score_groups(graph, scorer, unrelated=tuple(Archive(context.truth[1])["pairs"]))
    by_node = compute_node_measures(graph, scorer, groups)
    measures = compute_measures(graph, scorer, groups, by_node)
    replicates = bootstrap_measures(graph, scorer, groups, by_node)
    return {
        "gaussian": isinstance(scorer, DivergenceScorer),
        "symmetric": scorer.symmetric,
        "measures": {**measures, "parameters_per_node": model.count_parameters_per_node()},
        "replicates": {name: values.tolist() for name, values in replicates.items()},
        "distributions": compute_score_quantiles(graph, scorer, groups),
    }
