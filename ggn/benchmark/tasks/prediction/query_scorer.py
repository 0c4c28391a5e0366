"""Score a task's queries with any Scorer."""

from collections.abc import Callable

import numpy as np

from ggn.embeddings.metrics.ranks import RankingQueries
from ggn.embeddings.scorer import NameScorer, Scorer
from ggn.ontology.graph import Graph
from ggn.ontology.lexicon import FEATURE_KINDS, Lexicon
from ggn.ontology.names import get_names_or_blanks

NAME_NEIGHBOR_COUNT = 3

# From a slice of the queries to their scores for every node. Higher is better.
type QueryScorer = Callable[[slice], np.ndarray]


def create_query_scorer(scorer: Scorer, graph: Graph, queries: RankingQueries) -> QueryScorer:
    """A scorer that reads no names scores a name by the mean over the nodes with similar names."""
    sign = 1 if scorer.higher_is_closer else -1
    if not queries.is_by_name:
        return lambda block: sign * scorer.score_rows(queries.nodes[block])
    if isinstance(scorer, NameScorer):
        return lambda block: sign * scorer.score_names(queries.names[block].tolist())
    lexicon, count = Lexicon(get_names_or_blanks(graph)), min(NAME_NEIGHBOR_COUNT, len(graph))
    node_vectors = lexicon.node_features.to_unit_vectors(*FEATURE_KINDS).T.tocsr()

    def score_by_neighbors(block: slice) -> np.ndarray:
        features = lexicon.encode_names(queries.names[block].tolist())
        cosines = (features.to_unit_vectors(*FEATURE_KINDS) @ node_vectors).toarray()
        neighbors = np.argpartition(-cosines, count - 1, axis=1)[:, :count]
        return sign * np.mean([scorer.score_rows(nodes) for nodes in neighbors.T], axis=0)

    return score_by_neighbors
