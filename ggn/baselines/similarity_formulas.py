"""The five classic measures as sparse formulas over up(i), which is node i and its ancestors."""

import numpy as np
from scipy.sparse import csr_array

from ggn.core.jit import compile_kernel
from ggn.ontology.graph import Graph
from ggn.ontology.information_content import compute_ancestor_steps, compute_intrinsic_ic

# The weights of an is_a edge and of any other edge, as the measures' authors set them.
_EDGE_WEIGHTS = {"wang": (0.8, 0.6), "gogo": (0.4, 0.3)}
_GOGO_OFFSET = 0.67

type CsrArrays = tuple[np.ndarray, np.ndarray, np.ndarray]  # indptr, indices and data


class FormulaScorer:
    """The sum or maximum of W[i,t] + W[j,t] over up(i) ∩ up(j), divided by total(i) + total(j)."""

    higher_is_closer = symmetric = True

    def __init__(
        self,
        graph: Graph,
        measure: str,
        nodes: np.ndarray | None = None,
        content: np.ndarray | None = None,
        by_relation: bool = False,
    ) -> None:
        """With `nodes`, only these are scored, indexed by their position in `nodes`.

        `content` is each node's information content, by default the intrinsic one. Unless
        `by_relation`, every edge has the weight of is_a, as in the paper's tables.
        """
        weights = compute_ancestor_steps(graph, None if measure in _EDGE_WEIGHTS else nodes)
        content = compute_intrinsic_ic(graph) if content is None else content
        self._use_max = measure in ("resnik", "lin")
        if self._use_max:
            weights.data = content[weights.indices]
        elif measure == "aic":
            weights.data = 1 / (1 + np.exp(-1 / np.maximum(content, 1e-12)))[weights.indices]
        else:
            edges = graph.adjacency
            factors = np.where(_get_is_a_mask(graph) | (not by_relation), *_EDGE_WEIGHTS[measure])
            if measure == "gogo":
                factors += 1 / (_GOGO_OFFSET + np.bincount(edges.indices)[edges.indices])
            order = np.argsort(np.diff(weights.indptr))  # a parent has fewer ancestors
            weights.data = _compute_max_path_products(
                weights.indptr, weights.indices, edges.indptr, edges.indices, factors, order
            )
            weights = weights if nodes is None else weights[nodes]
        totals = {
            "resnik": np.ones(weights.shape[0]),
            "lin": content if nodes is None else content[nodes],
        }
        self._totals = totals[measure] if self._use_max else weights.sum(1)
        self._weights, self._transposed = _to_arrays(weights), _to_arrays(weights.T.tocsr())

    def score(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        pairs = np.asarray(first, np.int64), np.asarray(second, np.int64)
        return _score_pairs(self._weights, self._totals, self._use_max, *pairs)

    def score_rows(self, nodes: np.ndarray) -> np.ndarray:
        nodes = np.asarray(nodes)
        return _score_rows(self._weights, self._transposed, self._totals, self._use_max, nodes)


def _get_is_a_mask(graph: Graph) -> np.ndarray:
    """A value for each edge. If the graph has no relation is_a, all edges count as is_a."""
    edges = graph.adjacency
    if "is_a" not in graph.typed_edges.edge_relations:
        return np.ones(edges.nnz, bool)
    return (edges + graph.build_relation_adjacency(["is_a"])).data > 1


def _to_arrays(matrix: csr_array) -> CsrArrays:
    return matrix.indptr.astype(np.int64), matrix.indices.astype(np.uint32), matrix.data


@compile_kernel
def _compute_max_path_products(
    indptr: np.ndarray,
    ancestors: np.ndarray,
    parent_indptr: np.ndarray,
    parents: np.ndarray,
    factors: np.ndarray,
    topological_order: np.ndarray,
) -> np.ndarray:
    """For each entry (i, t) of `ancestors`, the largest product of `factors` on a path i → t."""
    weights, best = np.zeros(len(ancestors)), np.zeros(len(topological_order))
    for i in topological_order:
        best[i] = 1
        for edge in range(parent_indptr[i], parent_indptr[i + 1]):
            for entry in range(indptr[parents[edge]], indptr[parents[edge] + 1]):
                best[ancestors[entry]] = max(best[ancestors[entry]], factors[edge] * weights[entry])
        for entry in range(indptr[i], indptr[i + 1]):
            weights[entry], best[ancestors[entry]] = best[ancestors[entry]], 0
    return weights


@compile_kernel
def _normalize_score(score: float, total: float) -> float:
    # Only Lin's root against itself is 0/0. Rounding makes sums in a different order tie.
    return np.rint(score / total * 1e13) * 1e-13 if total > 0 else 1.0


@compile_kernel
def _score_pairs(
    matrix: CsrArrays, totals: np.ndarray, use_max: bool, first: np.ndarray, second: np.ndarray
) -> np.ndarray:
    (indptr, ancestors, weights), scores = matrix, np.empty(len(first))
    for pair in range(len(first)):
        i, j = first[pair], second[pair]
        a, b, score = indptr[i], indptr[j], 0.0
        while a < indptr[i + 1] and b < indptr[j + 1]:
            if ancestors[a] == ancestors[b]:
                weight = weights[a] + weights[b]
                score = max(score, weight) if use_max else score + weight
            a, b = a + (ancestors[a] <= ancestors[b]), b + (ancestors[b] <= ancestors[a])
        scores[pair] = _normalize_score(score, totals[i] + totals[j])
    return scores


@compile_kernel
def _score_rows(
    matrix: CsrArrays, transposed: CsrArrays, totals: np.ndarray, use_max: bool, nodes: np.ndarray
) -> np.ndarray:
    indptr, ancestors, weights = matrix
    descendant_indptr, descendants, descendant_weights = transposed
    result = np.zeros((len(nodes), len(totals)))
    for row, i in enumerate(nodes):
        scores = result[row]
        for a in range(indptr[i], indptr[i + 1]):
            for b in range(descendant_indptr[ancestors[a]], descendant_indptr[ancestors[a] + 1]):
                j, weight = descendants[b], weights[a] + descendant_weights[b]
                scores[j] = max(scores[j], weight) if use_max else scores[j] + weight
        for j in range(len(totals)):
            scores[j] = _normalize_score(scores[j], totals[i] + totals[j])
    return result
