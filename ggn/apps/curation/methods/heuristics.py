"""Baselines without training. A model consists of a graph, its names and a rule."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import reduce
from operator import matmul
from typing import Any

import numpy as np
from scipy.sparse import csr_array, issparse

from ggn.apps.curation.encoder import SentenceEncoder
from ggn.core.errors import GgnError
from ggn.core.io.archive import Archive, pack_strings, unpack_strings, write_arrays
from ggn.core.io.files import StrPath
from ggn.embeddings.scorer import Scorer, score_pairs_by_rows
from ggn.ontology.graph import Graph
from ggn.ontology.lexicon import Lexicon
from ggn.ontology.names import get_names_or_blanks
from ggn.ontology.sparse import scale_rows
from ggn.ontology.validation import validate_ids, validate_same_nodes


@dataclass(eq=False, repr=False)
class Heuristic:
    graph: Graph
    names: list[str]
    rule: dict[str, Any]  # its name under the key "rule", and its settings
    sentence_vectors: np.ndarray | None = None
    meta: dict[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.ids = self.graph.ids

    def save(self, path: StrPath) -> None:
        arrays = {"ids": self.ids, "links": self.graph.adjacency.nonzero()}
        arrays |= {"texts": pack_strings(self.names), "rule": np.array(self.rule["rule"])}
        if self.sentence_vectors is not None:
            arrays["sentence_vectors"] = self.sentence_vectors
        write_arrays(path, arrays, {**self.meta, "kind": "heuristic", "rule": self.rule}, False)

    @classmethod
    def from_archive(cls, archive: Archive) -> Heuristic:
        meta, ids, names = archive.read_meta(), archive["ids"], unpack_strings(archive["texts"])
        if "rule" not in meta:
            raise GgnError("'meta' names no rule")
        graph = Graph(validate_ids(ids, len(ids)), *archive["links"])
        return cls(graph, names, meta["rule"], archive.get("sentence_vectors"), meta)

    def scorer(self, graph: Graph) -> Scorer:
        validate_same_nodes(graph, self.ids)
        parents, settings = self.graph.adjacency.astype(np.float64), dict(self.rule)
        if (rule := settings.pop("rule")) in _STEP_BUILDERS:
            return _PathScorer(_STEP_BUILDERS[rule](parents, **settings))
        if self.sentence_vectors is not None:
            encode = SentenceEncoder(settings.pop("encoder")).encode
            return _NameScorer(
                parents, self.sentence_vectors.astype(np.float32), encode, **settings
            )
        lexicon, kinds = Lexicon(self.names), settings.pop("features").split()

        def encode_names(names: Sequence[str]) -> csr_array:
            return lexicon.encode_names(names).to_unit_vectors(*kinds)

        vectors = lexicon.node_features.to_unit_vectors(*kinds).astype(np.float64)
        return _NameScorer(parents, vectors, encode_names, **settings)

    def count_parameters_per_node(self) -> int:
        return 0 if self.sentence_vectors is None else self.sentence_vectors.shape[1]


def _divide_by_degree(links: csr_array, exponent: float) -> csr_array:
    return scale_rows(csr_array(links), np.maximum(links.sum(1), 1) ** -exponent)


def _build_child_count_steps(parents: csr_array) -> list[csr_array]:
    return [csr_array(np.ones((parents.shape[0], 1))), csr_array(parents.sum(0)[None])]


def _build_co_parent_steps(parents: csr_array, hubs: float, siblings: float) -> list[csr_array]:
    """Up to a parent, down to its children, and up to their parents."""
    return [parents, _divide_by_degree(parents.T, hubs) @ _divide_by_degree(parents, siblings)]


def _build_undirected_steps(parents: csr_array, hubs: float) -> list[csr_array]:
    """Three steps in either direction, with the inner nodes weighted by degree ** −`hubs`."""
    links = csr_array(parents + parents.T)
    return [links, _divide_by_degree(links, hubs), _divide_by_degree(links, hubs)]


_STEP_BUILDERS: dict[str, Callable[..., list[csr_array]]] = {
    "children": _build_child_count_steps,
    "co-parents": _build_co_parent_steps,
    "three-steps": _build_undirected_steps,
}


class _PathScorer:
    """Scores a pair by the product of the matrices in `steps`."""

    higher_is_closer = ranks_parents = True

    def __init__(self, steps: list[csr_array]) -> None:
        self._steps, self.symmetric = steps, len(steps) == 3

    def score(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        return score_pairs_by_rows(self, first, second, self._steps[0].shape[0])

    def score_rows(self, nodes: np.ndarray) -> np.ndarray:
        return reduce(matmul, self._steps[1:], self._steps[0][nodes]).toarray()


@dataclass(eq=False, repr=False)
class _NameScorer:
    """The cosine of two names or, with `neighbours`, the nearest names' votes for their parents."""

    parents: csr_array
    vectors: np.ndarray | csr_array
    encode: Callable[[Sequence[str]], np.ndarray | csr_array]
    neighbours: int = 0
    power: float = 1  # a vote has the weight cosine ** power
    own: float = 0  # the weight of a voter's vote for itself

    higher_is_closer = True

    def __post_init__(self) -> None:
        self._transposed = csr_array(self.vectors.T) if issparse(self.vectors) else self.vectors.T
        self.symmetric, self.ranks_parents = not self.neighbours, bool(self.neighbours)

    def score(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        return score_pairs_by_rows(self, first, second, self.vectors.shape[0])

    def score_rows(self, nodes: np.ndarray) -> np.ndarray:
        return self._score_vectors(self.vectors[nodes], nodes)

    def score_names(self, names: Sequence[str]) -> np.ndarray:
        return self._score_vectors(self.encode(names))

    def _score_vectors(self, vectors: Any, nodes: np.ndarray | None = None) -> np.ndarray:
        cosines = vectors @ self._transposed
        cosines = cosines.toarray() if issparse(cosines) else cosines
        if not self.neighbours:
            return cosines
        if nodes is not None:
            cosines[np.arange(len(nodes)), nodes] = 0
        count = min(self.neighbours, cosines.shape[1])
        nearest = np.argpartition(-cosines, count - 1, axis=1)[:, :count]
        weights = np.take_along_axis(cosines, nearest, 1).clip(0).ravel() ** self.power
        indptr = np.arange(len(cosines) + 1) * count
        voters = csr_array((weights, nearest.ravel(), indptr), cosines.shape)
        return (voters @ self.parents + self.own * voters).toarray()


def fit_link_rule(graph: Graph, seed: int, device: str = "cpu", **rule: Any) -> Heuristic:
    return Heuristic(graph, [], rule)


def fit_name_rule(graph: Graph, seed: int, device: str = "cpu", **settings: Any) -> Heuristic:
    """The setting `encoder` selects sentence vectors, and `features` selects TF-IDF vectors."""
    names, encoder = get_names_or_blanks(graph), settings.get("encoder")
    vectors = SentenceEncoder(encoder).encode_cached(names) if encoder else None
    return Heuristic(graph, names, {"rule": "names", **settings}, vectors)
