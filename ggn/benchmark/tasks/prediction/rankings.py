"""Read a user's ranked candidates: rows of a query, a candidate, and a rank or a score."""

from collections import defaultdict

import numpy as np

from ggn.benchmark.tasks.prediction.query_scorer import QueryScorer
from ggn.core.errors import GgnError, format_count, format_truncated_list, logger
from ggn.core.io.columns import get_cell, is_number, parse_numbers
from ggn.core.io.files import StrPath, add_path_to_errors
from ggn.core.io.schema import Records, Schema, match_table
from ggn.core.io.table import Table, open_table
from ggn.embeddings.metrics.ranks import RankingQueries
from ggn.ontology.graph import Graph
from ggn.ontology.vocabulary import Vocabulary

_RANKINGS = Schema(
    required={
        "query": "query(id)? child(id)? term(id)? source(id)? id",
        "candidate": "candidate(id)? parent(id)? prediction(id)? target(id)?",
    },
    optional={"score": "rank score probability similarity distance"},
)
_LOWER_IS_BETTER = ("rank", "distance")


def read_rankings(path: StrPath, graph: Graph, queries: RankingQueries) -> QueryScorer:
    """A candidate that the file does not list gets the score -inf."""
    with add_path_to_errors(path):
        scores_by_query = _read_scores(open_table(path), graph, queries)

    def score_queries(block: slice) -> np.ndarray:
        scores = np.full((block.stop - block.start, len(graph)), -np.inf)
        for row, by_node in zip(scores, scores_by_query[block], strict=True):
            row[list(by_node)] = list(by_node.values())
        return scores

    return score_queries


def _read_scores(table: Table, graph: Graph, queries: RankingQueries) -> list[dict[int, float]]:
    """For each query, the best score of each of its candidate nodes."""
    vocabulary, indices_by_key = Vocabulary(graph.ids, graph.labels), defaultdict(set)
    # `ggn suggest --names` identifies a query by its name, which several queries may share.
    for keys in (queries.ids, queries.names if queries.is_by_name else ()):
        for index, key in enumerate(keys):
            indices_by_key[_normalize_key(key)].add(index)
    records = _read_records(table, vocabulary)
    columns = [k for k in map(records.get_index, ("query", "candidate", "score")) if k is not None]
    sign = -1 if records.get_name(columns[-1]) in _LOWER_IS_BETTER else 1
    scores: list[dict[int, float]] = [{} for _ in queries.ids]
    unknown_ids = set()
    for line, cells in records.rows:
        if len(cells) <= max(columns):
            raise GgnError(f"line {line} has fewer columns than the first")
        key, candidate, *value = (cells[column] for column in columns)
        score = sign * parse_numbers(line, value)[0] if value else -line
        if (node := vocabulary.find_by_id(candidate)) is None:
            unknown_ids.add(candidate)
            continue
        for index in indices_by_key.get(_normalize_key(key), ()):
            scores[index][node] = max(score, scores[index].get(node, score))
    if not (answered_count := sum(map(bool, scores))):
        raise GgnError(f"ranks no node of the graph for any query, such as {queries.ids[0]}")
    if unknown_ids:
        count = format_count(len(unknown_ids), "candidate")
        logger.warning("the graph lacks %s: %s", count, format_truncated_list(sorted(unknown_ids)))
    if answered_count < len(scores):
        logger.warning("the file answers %s of the %s queries", answered_count, len(scores))
    return scores


def _normalize_key(text: str) -> str:
    return " ".join(text.split()).casefold()


def _read_records(table: Table, vocabulary: Vocabulary) -> Records:
    """Without a header, the columns are the query and the candidate."""

    def is_data(cells: list[str]) -> bool:
        node = vocabulary.find_by_id(get_cell(cells, 1))
        return node is not None and not _RANKINGS.match_header(cells)

    records = match_table(table, _RANKINGS, is_data)
    records.indices = records.indices or {"query": [0], "candidate": [1]}
    # A number under another name could be a rank or a score.
    last_index = max(records.indices["query"] + records.indices["candidate"])
    last_cells = (cell for column in records.columns[last_index + 1 :] for cell in column[-1:])
    if not records.columns or ("score" not in records.indices and any(map(is_number, last_cells))):
        raise GgnError(
            "needs a header that names its columns query, candidate, and either rank (1 is best) "
            "or score (higher is better)"
        )
    return records
