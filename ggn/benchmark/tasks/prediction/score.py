"""Score a model, or a user's rankings, against a prediction task's truth."""

from collections import defaultdict
from typing import Any

import numpy as np

from ggn.benchmark.tasks.models import load_scored_model
from ggn.benchmark.tasks.prediction.query_scorer import create_query_scorer
from ggn.benchmark.tasks.prediction.rankings import read_rankings
from ggn.benchmark.tasks.steps import ScoreContext
from ggn.core.errors import GgnError
from ggn.core.io.files import add_path_to_errors
from ggn.embeddings.metrics.ranks import RankingQueries, compute_ranks, summarise_ranks
from ggn.embeddings.scorer import CalibratedScorer, Model, NameScorer
from ggn.ontology.graph import Graph
from ggn.ontology.names import get_node_names
from ggn.ontology.readers.matrix import read_matrix
from ggn.ontology.sparse import expand_row_indices

_NO_EDGES = np.empty((2, 0), np.int32)


def score_model(context: ScoreContext) -> dict[str, Any]:
    graph, queries = read_matrix(context.training[0]), RankingQueries.load(context.truth[0])
    path = context.models[0]
    if not len(queries.ids):
        record: dict[str, Any] = {"ranks": []}
    elif context.geometry == "ranking":
        record = {"ranks": compute_ranks(queries, read_rankings(path, graph, queries)).tolist()}
    else:
        model = load_scored_model(context, graph, Graph(queries.ids, *_NO_EDGES))
        with add_path_to_errors(path):
            record = rank_queries(model, graph, queries, context.training[0])
    return record | {
        "queries": queries.ids.tolist(),
        "query_indices": expand_row_indices(queries.positives).tolist(),  # of each rank
        "releases": [graph.release, queries.release],
        "named": get_node_names(graph) is not None,
        "measures": summarise_ranks(queries, np.array(record["ranks"])),
    }


def rank_queries(model: Model, graph: Graph, queries: RankingQueries, graph_path: str) -> dict:
    """Return the ranks and, for a calibrated model, each query's top prediction."""
    if model.meta.get("graph_checksum") == queries.source:
        raise GgnError(f"was trained on the test edges; train it on {graph_path}")
    if queries.is_by_name and np.isin(queries.ids, model.ids).any():
        # The user has embedded the new terms too, so they are scored as further nodes.
        extended = Graph([*graph.ids, *queries.ids], *_NO_EDGES)
        node_queries = queries._replace(nodes=len(graph) + np.arange(len(queries.ids)))
        score_all = create_query_scorer(model.scorer(extended), extended, node_queries)
        return {"ranks": compute_ranks(queries, lambda x: score_all(x)[:, : len(graph)]).tolist()}
    scorer, record = model.scorer(graph), defaultdict[str, Any](list)
    score_queries = create_query_scorer(scorer, graph, queries)

    def score_and_record(block: slice) -> np.ndarray:
        scores = score_queries(block)
        if isinstance(scorer, CalibratedScorer):
            top = np.arange(len(scores)), scores.argmax(1)
            record["top_probabilities"] += scorer.to_probabilities(scores[top]).tolist()
            record["top_correct"] += queries.positives[block][top].tolist()
        return scores

    ranks = compute_ranks(queries, score_and_record).tolist()
    uses_neighbors = queries.is_by_name and not isinstance(scorer, NameScorer)
    return {**record, "ranks": ranks, "uses_neighbors": uses_neighbors}
