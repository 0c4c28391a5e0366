"""Every measure of a scorer on a graph. docs/explanation/method.md defines them."""

import math
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits
from tqdm import tqdm

from ggn.core.errors import logger
from ggn.core.jit import create_compiler
from ggn.embeddings.metrics import statistics
from ggn.embeddings.metrics.groups import DAVIES_BOULDIN_GROUPS, GroupScores, get_correlation_inputs
from ggn.embeddings.options import RATIO_EPSILON
from ggn.embeddings.scorer import DivergenceScorer, Scorer
from ggn.ontology.graph import Graph
from ggn.ontology.paths import RelatedPairIndex, build_related_pair_index

# All rows cost n² scores, so a larger graph is sampled.
MAX_EXACT_NODES = 100_000
DEFAULT_SAMPLE_SIZE = 5_000
_SCORES_PER_BLOCK = 4_000_000
_MIN_BLOCK_ROWS = 16
_CANDIDATES_PER_BLOCK = 4096
_MIN_EXPONENT = -40.0  # exp(−40) is 4e-18
_EXP_SERIES = tuple(1 / math.factorial(k) for k in range(11))
_CORRELATIONS = ("ancestors", "descendants", "depth", "root_distance")


def compute_measures(
    graph: Graph, scorer: Scorer, groups: GroupScores, node_measures: dict[str, np.ndarray]
) -> dict[str, float]:
    """A measure that is undefined for this graph or kind of model is NaN."""
    result = dict.fromkeys(["loss", *(f"pearson_{name}" for name in _CORRELATIONS)], math.nan)
    if isinstance(scorer, DivergenceScorer):
        repulsion = np.nanmean(node_measures["repulsion"])
        result["loss"] = float(node_measures["related"].mean() + repulsion)
    for name, (graph_values, model_values) in get_correlation_inputs(graph, scorer, groups).items():
        result[name] = statistics.compute_pearson(model_values, graph_values)
    for name, group_names in DAVIES_BOULDIN_GROUPS.items():
        result[name] = statistics.compute_davies_bouldin(*(getattr(groups, x) for x in group_names))
    sign = 1 if scorer.higher_is_closer else -1
    precisions = node_measures["map"][~np.isnan(node_measures["map"])]
    return result | {
        "auroc_ancestors_rest": statistics.compute_auroc(
            sign * groups.ancestors, sign * groups.rest
        ),
        "map": float(precisions.mean()) if len(precisions) else math.nan,
        "sampled_nodes": len(node_measures["scanned"]) % len(graph),  # 0 if all were scanned
    }


def compute_node_measures(
    graph: Graph,
    scorer: Scorer,
    groups: GroupScores,
    threads: int = 1,
    seed: int = 0,
    sample: int | None = None,
    progress: str | None = None,
) -> dict[str, np.ndarray]:
    """Return each node's average precision and two loss terms: NaN if undefined or not sampled."""
    n, nodes = len(graph), np.arange(len(graph))
    if (sample_size := sample or (DEFAULT_SAMPLE_SIZE if n > MAX_EXACT_NODES else n)) < n:
        nodes = np.sort(np.random.default_rng(seed).choice(n, sample_size, replace=False))
        logger.warning("loss and map are estimated from %d of the %d nodes", len(nodes), n)
    pairs, has_loss = build_related_pair_index(graph), isinstance(scorer, DivergenceScorer)
    sign = 1.0 if scorer.higher_is_closer else -1.0
    block_size = max(_MIN_BLOCK_ROWS, _SCORES_PER_BLOCK // n)
    precision, repulsion = np.full((2, n), np.nan)

    def scan_block(block: np.ndarray) -> None:
        scores = np.ascontiguousarray(scorer.score_rows(block), np.float64)
        index = pairs.start, pairs.split, pairs.node
        precision[block], repulsion[block] = _scan_rows(scores, sign, block, *index, has_loss)
        bar.update(len(block))

    # One thread for each block keeps every core busy between the matrix products too.
    first_block, *blocks = np.split(nodes, range(block_size, len(nodes), block_size))
    bar = tqdm(desc=progress, total=len(nodes), unit="node", disable=progress is None, delay=1)
    with bar, threadpool_limits(1), ThreadPoolExecutor(threads) as pool:
        scan_block(first_block)  # it compiles the kernels and fills the scorer's caches
        list(pool.map(scan_block, blocks))
    result = {"map": precision, "scanned": nodes}
    if has_loss:
        result |= {"repulsion": repulsion, "related": _compute_related_loss(pairs, groups)}
    return result


def estimate_map_in_blocks(
    graph: Graph, create_scorer: Callable[[np.ndarray], Scorer], sample_size: int
) -> float:
    """Estimate `map` from a fixed sample of the non-root nodes. NaN if there are none.

    `create_scorer` returns a scorer of only the given sorted nodes, so memory does not grow with n.
    """
    non_roots = np.flatnonzero(np.diff(graph.path_lengths.indptr))
    queries = np.random.default_rng(0).permutation(non_roots)[:sample_size]
    if not len(queries):
        return math.nan
    paths = graph.path_lengths[queries]
    ancestors = np.split(paths.indices, paths.indptr[1:-1])

    def score_candidates(candidates: np.ndarray) -> np.ndarray:
        scorer = create_scorer(nodes := np.union1d(queries, candidates))
        scores = scorer.score_rows(nodes.searchsorted(queries))[:, nodes.searchsorted(candidates)]
        return np.ascontiguousarray(scores if scorer.higher_is_closer else -scores)

    rows = zip(score_candidates(positives := np.unique(paths.indices)), ancestors, strict=True)
    thresholds = [np.sort(scores[positives.searchsorted(nodes)]) for scores, nodes in rows]
    false_positives = [np.zeros(len(nodes)) for nodes in ancestors]
    for block in np.array_split(np.arange(len(graph)), len(graph) // _CANDIDATES_PER_BLOCK + 1):
        for row, scores in enumerate(score_candidates(block)):
            scores[np.isin(block, [queries[row], *ancestors[row]])] = np.nan
            false_positives[row] += statistics.count_at_least(scores, thresholds[row])
    return float(np.mean(list(map(statistics.average_precisions, thresholds, false_positives))))


def _compute_related_loss(pairs: RelatedPairIndex, groups: GroupScores) -> np.ndarray:
    """Sum the paper's loss over each node's related pairs."""
    is_ancestor, nodes = pairs.get_ancestor_mask(), pairs.get_slot_nodes()
    length = pairs.length.astype(np.float64)
    farthest = pairs.farthest[nodes, (~is_ancestor).astype(np.int8)]
    energy = np.empty(len(is_ancestor))
    energy[is_ancestor] = groups.ancestors
    energy[pairs.mirror[is_ancestor]] = groups.descendants
    residual = length / length[farthest] - energy / (energy[farthest] + RATIO_EPSILON)
    terms = residual**2 + (length == 1) * np.where(is_ancestor, energy**2, np.exp(-energy))
    return np.bincount(nodes, terms, len(pairs.split))


@create_compiler([Path(statistics.__file__)])
def _scan_rows(
    scores: np.ndarray,
    sign: float,
    nodes: np.ndarray,
    start: np.ndarray,
    split: np.ndarray,
    related: np.ndarray,
    has_loss: bool,
) -> np.ndarray:
    """Return two rows: the average precision of the ancestors, and Σ exp(−E) of unrelated nodes."""
    result, negatives = np.zeros((2, len(nodes))), np.empty(scores.shape[1])
    for row, node in enumerate(nodes):
        np.multiply(scores[row], sign, negatives)
        ancestors = related[start[node] : split[node]]
        positives = negatives[ancestors]
        negatives[ancestors] = negatives[node] = np.nan
        result[0, row] = statistics.compute_average_precision(positives, negatives)
        if has_loss:
            negatives[related[split[node] : start[node + 1]]] = np.nan
            result[1, row] = _sum_exponentials(negatives)
    return result


@create_compiler([], fastmath={"reassoc", "contract"}, forceinline=True)
def _sum_exponentials(values: np.ndarray) -> float:
    """Accurate to twelve digits for `values` up to about 0. A NaN does not count.

    exp(x) is a series for x / 256, squared eight times. Unlike `math.exp`, LLVM vectorizes that.
    """
    total = 0.0
    for k in range(len(values)):
        is_significant = values[k] > _MIN_EXPONENT
        x, term = values[k] / 256 if is_significant else 0.0, 0.0
        for power in range(len(_EXP_SERIES) - 1, -1, -1):
            term = term * x + _EXP_SERIES[power]
        for _ in range(8):
            term *= term
        total += term if is_significant else 0.0
    return total
