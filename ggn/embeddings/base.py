"""The base class of embeddings, which implements the queries about terms."""

from collections.abc import Sequence
from types import EllipsisType
from typing import Any, Literal, overload

import numpy as np

from ggn.core.errors import GgnError, UnknownTermError, format_count, format_truncated_list, logger
from ggn.core.term_lists import Terms, is_scalar, to_single_term, to_term_list, to_term_pairs
from ggn.core.validation import validate_choice, validate_integer
from ggn.embeddings.options import NEAREST_BY
from ggn.embeddings.queries import Comparison, Neighbour, tabulate_scores
from ggn.embeddings.scorer import Model, Scorer
from ggn.ontology.graph import Graph
from ggn.ontology.labels import NodeLabels, to_string_array
from ggn.ontology.vocabulary import LabelledNodes

NO_NAME_ENCODER_MESSAGE = "the model reads no names; train it with --objective parents --names"


class BaseEmbedding(LabelledNodes):
    """Methods that take ids also take exact names, and alternative and replaced ids."""

    meta: dict[str, Any]
    labels = NodeLabels()
    graph: Graph | None = None  # its nodes are matched by id, and may differ from `ids`

    @overload
    def similarity(self, a: str, b: str) -> float: ...  # type: ignore[overload-overlap]
    @overload
    def similarity(self, a: Terms, b: Terms = ...) -> np.ndarray: ...
    def similarity(self, a: Terms, b: Terms | EllipsisType = ...) -> float | np.ndarray:
        """For Gaussians exp(−KL/5), in the direction with the lower KL; for vectors the cosine.

        `a` and `b` are two terms, a term and a list, or two lists; or `a` alone is a list or table
        of pairs. Terms of separate namespaces cannot be compared.
        """
        rows = self.compare_pairs(to_term_pairs(a, b), lenient=False)
        return unwrap_if_scalar(np.array([row.similarity for row in rows]), a, b)

    def compare_pairs(self, pairs: Sequence[tuple[str, str]], lenient: bool) -> list[Comparison]:
        """A pair that cannot be compared is an error or, if `lenient`, NaN with a warning."""
        validate_has_similarity(self)
        vocabulary, scorer = self.vocabulary, self.native_scorer
        terms = (term for pair in pairs for term in pair)
        indices = vocabulary.get_row_indices(terms, lenient).reshape(-1, 2)
        is_valid, hierarchies = (indices >= 0).all(1), vocabulary.hierarchies[1][indices]
        report_error = logger.warning if lenient else _raise_error
        if len(crossing := np.flatnonzero(is_valid & (hierarchies[:, 0] != hierarchies[:, 1]))):
            example = zip(pairs[crossing[0]], indices[crossing[0]], strict=True)
            text = " and ".join(f"{x} is in {vocabulary.get_namespace(k)}" for x, k in example)
            pair_count = format_count(len(crossing), "pair")
            report_error(f"{text}; namespaces cannot be compared ({pair_count} like this)")
            is_valid[crossing] = False
        if (is_zero := self.zero_mask[indices] & is_valid[:, None]).any():
            report_error(_describe_zero_vectors(self.ids[indices[is_zero]]))
            is_valid &= ~is_zero.any(1)
        a, b = indices[is_valid].T
        table = np.full((len(pairs), 3), np.nan)
        table[is_valid] = tabulate_scores(scorer, scorer.score(b, a), scorer.score(a, b))
        return [Comparison(*pair, *row) for pair, row in zip(pairs, table.tolist(), strict=True)]

    def nearest(
        self,
        term: str,
        top: int = 10,
        *,
        by: Literal["similarity", "ancestors", "descendants"] = "similarity",
    ) -> list[Neighbour]:
        """The `top` closest terms in `term`'s namespace, or its likeliest ancestors or descendants.

        Each is a named tuple of id, name, similarity, kl_as_ancestor, kl_as_descendant and
        relation. `relation` is its relation to `term`, if the model has its graph. Then `by` ranks
        the known ancestors or descendants first, and the relatives in the other direction last.
        """
        validate_choice("by", by, NEAREST_BY)
        top, scorer = validate_integer("top", top, 1, 10**9), self.native_scorer
        if by != "ancestors":
            validate_has_similarity(self)
        if by != "similarity" and scorer.symmetric:
            raise GgnError(f"a symmetric score cannot rank {by}; use a model from `ggn train`")
        (query,) = self.vocabulary.get_row_indices([to_single_term(term)])
        if self.zero_mask[query]:
            raise GgnError(_describe_zero_vectors(self.ids[query]))
        hierarchy = self.vocabulary.hierarchies[1]
        candidates = np.flatnonzero((hierarchy == hierarchy[query]) & ~self.zero_mask)
        candidates = candidates[candidates != query]
        queries = np.full(len(candidates), query)
        up = scorer.score(queries, candidates)
        down = up if scorer.symmetric else scorer.score(candidates, queries)
        distances = np.array([up, down]) * (-1 if scorer.higher_is_closer else 1)
        distance = distances.min(0) if by == "similarity" else distances[int(by == "descendants")]
        relations = self._get_relations(query)[candidates]
        order = np.lexsort([distance, self._get_sort_tiers(relations, by)])[:top]
        table = tabulate_scores(scorer, up[order], down[order])
        if self.ranks_parents:
            table[:, 2] = np.nan
        neighbors = []
        for index, (kl_up, kl_down, similarity) in zip(order, table.tolist(), strict=True):
            node, relation = candidates[index], relations.item(index)
            key, name = self.ids.item(node), self.vocabulary.get_name(node)
            neighbors.append(Neighbour(key, name, similarity, kl_up, kl_down, relation))
        return neighbors

    def _get_relations(self, query: int) -> np.ndarray:
        """Return each row's relation to `query`. It is "unknown" if `graph` lacks either term."""
        if self.graph is None:
            return np.full(len(self), None)
        find_node = self.graph.vocabulary.find_by_id
        if (node := find_node(self.ids[query])) is None:
            return np.full(len(self), "unknown")
        nodes = [-1 if index is None else index for index in map(find_node, self.ids.tolist())]
        return np.append(self.graph.classify_relatives(node), "unknown")[nodes]

    def _get_sort_tiers(self, relations: np.ndarray, by: str) -> np.ndarray:
        """Return −1 for a relative in the direction `by`, 1 for one in the other, and else 0."""
        is_ancestor = (relations == "parent") | (relations == "ancestor")
        is_descendant = (relations == "child") | (relations == "descendant")
        if self.ranks_parents:  # it is queried for missing parents, which known ones would displace
            return is_descendant
        sign = {"similarity": 0, "ancestors": 1, "descendants": -1}[by]
        return sign * (is_descendant.astype(int) - is_ancestor)

    def parents_for(self, name: str, top: int = 10) -> list[Neighbour]:
        """Like `nearest` by ancestors, for a new `name`. Only `kl_as_ancestor` is set."""
        raise GgnError(NO_NAME_ENCODER_MESSAGE)

    def _get_row_indices(self, terms: Terms) -> np.ndarray:
        term_list = to_term_list(terms)
        try:
            return self.vocabulary.get_row_indices(term_list)
        except GgnError as error:
            raise UnknownTermError(str(error)) from None

    def attach_graph(self, graph: Graph) -> None:
        """Store the labels and edges of a graph whose nodes are `ids`, in the same order."""
        self.labels, self.graph = graph.labels, graph

    def copy_labels_from(self, graph: Graph) -> None:
        """Take names, namespaces, retired ids and edges from `graph`, matched by id."""
        source, labels = graph.vocabulary, graph.labels
        nodes = list(map(source.find_by_id, self.ids.tolist()))
        if all(node is None for node in nodes):
            raise GgnError("the graph has none of the model's ids")
        names = to_string_array("" if x is None else source.get_name(x) for x in nodes)
        spaces = to_string_array("" if x is None else source.get_namespace(x) for x in nodes)
        self.labels = NodeLabels(names, spaces, labels.alias_from, labels.alias_to, labels.context)
        self.graph = graph
        vars(self).pop("vocabulary", None)

    @property
    def native_scorer(self) -> Scorer:
        """A scorer in the order of `ids`."""
        raise NotImplementedError

    @property
    def zero_mask(self) -> np.ndarray:
        """The rows with a zero vector, which files contain for nodes that a method skipped."""
        return getattr(self.native_scorer, "zero_mask", np.zeros(len(self), bool))

    @property
    def ranks_parents(self) -> bool:
        """Whether the scores only rank the candidate parents of one term."""
        settings = self.meta.get("settings")
        return isinstance(settings, dict) and settings.get("objective") == "parents"


class _ModelAdapter(BaseEmbedding):
    """The queries for any other Model: shapes, a classic measure or a heuristic."""

    def __init__(self, model: Model) -> None:
        self.ids, self.meta, no_edges = model.ids, model.meta, np.empty(0, np.int32)
        graph = getattr(model, "graph", None)
        self._scorer = model.scorer(graph or Graph(model.ids, no_edges, no_edges))
        if graph:
            self.attach_graph(graph)

    @property
    def native_scorer(self) -> Scorer:
        return self._scorer

    @property
    def ranks_parents(self) -> bool:
        return getattr(self._scorer, "ranks_parents", False)


def as_embedding(model: Model) -> BaseEmbedding:
    return model if isinstance(model, BaseEmbedding) else _ModelAdapter(model)


def validate_has_similarity(model: BaseEmbedding) -> None:
    if model.ranks_parents:
        raise GgnError(
            "the model only ranks a term's candidate parents (`nearest --by ancestors`), and "
            "defines no similarity; use one from `ggn train` without --objective parents"
        )


def unwrap_if_scalar(values: np.ndarray, a: object, b: object) -> float | np.ndarray:
    return float(values[0]) if is_scalar(a) and is_scalar(b) and b is not ... else values


def _describe_zero_vectors(ids: np.ndarray) -> str:
    return f"the vector of {format_truncated_list(np.unique(ids))} is zero, so it has no cosine"


def _raise_error(message: str) -> None:
    raise GgnError(message)
