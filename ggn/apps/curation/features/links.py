"""Signals from the edges around a query, and from a candidate's position in the graph."""

from collections.abc import Iterator

import numpy as np
from scipy.sparse import csr_array

from ggn.apps.curation.features import sparse
from ggn.apps.curation.features.queries import FeatureMap, LinkMatrices, Proposal, QueryBlock, log1p
from ggn.apps.curation.features.sparse import CandidatePairs, count_entries, to_float32
from ggn.ontology.sparse import normalize_rows_l1, normalize_rows_l2

_NEIGHBOR_COUNT = 24
# An ancestor with more descendants than both limits is uninformative and dominates the cost.
_MAX_SUBTREE_FRACTION, _MAX_SUBTREE_SIZE = 0.1, 500


def _compute_log_degrees(links: LinkMatrices) -> FeatureMap:
    names = "parents", "children", "ancestors", "descendants"
    return {name: log1p(count_entries(getattr(links, name))) for name in names}


class DegreeSignal:
    """Features of the query alone, and of the candidate alone."""

    def __init__(self, links: LinkMatrices) -> None:
        is_leaf, parent_counts = count_entries(links.children) == 0, count_entries(links.parents)
        self._node_features = _compute_log_degrees(links) | {
            "leaf": is_leaf,
            "its children's parents": log1p(normalize_rows_l1(links.children) @ parent_counts),
            "its leaves": log1p(links.children @ is_leaf),
        }

    def propose(self, queries: QueryBlock) -> Iterator[Proposal]:
        def compute_features(pairs: CandidatePairs) -> FeatureMap:
            degrees = _compute_log_degrees(queries.links)
            features = {f"query's {name}": values[:, None] for name, values in degrees.items()}
            features["new"] = np.array(queries.nodes is None)
            return features | {name: x[pairs.nodes] for name, x in self._node_features.items()}

        scores = np.tile(1 + self._node_features["children"], (queries.excluded.shape[0], 1))
        yield Proposal([scores], compute_features)


class PathSignal:
    """Short paths from a query to a candidate, and their common ancestors."""

    def __init__(self, links: LinkMatrices) -> None:
        self._links, subtree_sizes = links, count_entries(links.descendants) + 1
        self._mean_parent = normalize_rows_l1(links.parents)
        self._mean_child = normalize_rows_l1(links.children)
        self._co_parents = to_float32(self._mean_child @ links.parents)

        information = np.log((len(subtree_sizes) + 1) / subtree_sizes)
        closure = to_float32(links.ancestors + links.identity)
        self._ancestor_information = sparse.replace_values(closure, information[closure.indices])
        self._total_information = self._ancestor_information.sum(1).clip(1e-6)

        max_size = max(_MAX_SUBTREE_FRACTION * len(subtree_sizes), _MAX_SUBTREE_SIZE)
        profiles = links.ancestors.copy()
        profiles.data[:] = (information * (subtree_sizes <= max_size))[profiles.indices]
        profiles.eliminate_zeros()
        self._profiles = normalize_rows_l2(profiles)
        self._nodes_by_ancestor = to_float32(self._profiles.T)
        self._child_profiles = normalize_rows_l2(to_float32(links.children @ self._profiles))

    def propose(self, queries: QueryBlock) -> Iterator[Proposal]:
        links, query = self._links, queries.links
        profile = query.identity @ self._profiles
        cosines = sparse.multiply_dense(profile, self._nodes_by_ancestor)
        neighbors = sparse.select_top(cosines, _NEIGHBOR_COUNT, queries.excluded)
        children, descendants = map(normalize_rows_l1, (query.children, query.descendants))
        siblings = query.parents @ self._mean_child
        child_parents = children @ links.parents
        grandparents = query.parents @ links.parents
        paths: dict[str, csr_array | np.ndarray] = {
            "co-parents": query.parents @ self._co_parents,
            "children's parents": child_parents,
            "descendants' parents": descendants @ links.parents,
            "children's grandparents": child_parents @ self._mean_parent,
            "uncles": grandparents @ self._mean_child,
            "siblings": siblings,
            "nephews": sparse.multiply_dense(siblings, self._mean_child),
            "votes by ancestors": normalize_rows_l1(neighbors.power(4)) @ links.parents,
        }

        def compute_features(pairs: CandidatePairs) -> FeatureMap:
            common_ancestors = pairs.dot(query.ancestors, links.ancestors)
            implied_parents = pairs.dot(query.parents, links.ancestors)
            common_children = pairs.dot(query.children, links.children)
            child_counts = count_entries(links.children)[pairs.nodes].clip(1)
            ancestor_counts = count_entries(links.ancestors)[pairs.nodes]
            best_co_parent = sparse.multiply_dense(query.parents, self._co_parents, use_max=True)
            common_information = pairs.dot(query.ancestors, self._ancestor_information)
            information = self._total_information[pairs.nodes]
            return {name: log1p(pairs.get(values), 100) for name, values in paths.items()} | {
                "best co-parent": np.sqrt(pairs.get(best_co_parent)),
                "co-ancestors": log1p(pairs.get(paths["co-parents"] @ links.ancestors), 10),
                "ancestors' co-parents": log1p(pairs.get(profile @ self._co_parents), 100),
                "shared children": log1p(common_children),
                "its children shared": common_children / child_counts,
                "children below": pairs.get(children @ links.ancestors),
                "descendants below": pairs.get(descendants @ links.ancestors),
                "shared parents": log1p(pairs.dot(query.parents, links.parents)),
                "squares": log1p(pairs.dot(grandparents, links.parents)),
                "its parents known": pairs.dot(query.ancestors, self._mean_parent),
                "its parents above": log1p(pairs.dot(query.ancestors, links.parents)),
                "ancestors gained": log1p(ancestor_counts - common_ancestors),
                "ancestors shared": _divide_by_degree(common_ancestors, query.ancestors),
                "information known": common_information / information,
                "information gained": log1p((information - common_information).clip(0)),
                "parents implied": log1p(implied_parents),
                "all parents implied": _divide_by_degree(implied_parents, query.parents),
                "ancestors' cosine": pairs.dot(profile, self._profiles),
                "children's ancestors' cosine": pairs.dot(profile, self._child_profiles),
            }

        yield Proposal(list(paths.values()), compute_features)


def _divide_by_degree(counts: np.ndarray, query_links: csr_array) -> np.ndarray:
    return counts / count_entries(query_links)[:, None].clip(1)
