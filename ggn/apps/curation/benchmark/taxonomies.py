"""Placing new terms in MeSH and SemEval-Food, on the splits and answers of arXiv 2505.19838.

Settings are selected on the validation terms, by benchmarks/definitions.py.
"""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import networkx as nx
import numpy as np

from ggn.apps.curation.benchmark.entries import TAXONOMY_FILES
from ggn.apps.curation.texts import TermTexts
from ggn.benchmark.tasks.steps import PrepareContext
from ggn.core.errors import GgnError
from ggn.core.io.files import StrPath, add_path_to_errors
from ggn.ontology.graph import Graph, build_graph
from ggn.ontology.labels import NodeLabels, to_string_array
from ggn.ontology.readers.matrix import write_matrix

# The (parent, child) edges that close MeSH's only cycles.
_CYCLE_EDGES = {("glycoproteins", "proteins"), ("bloodproteins", "proteins")}


class HeldOutTerms(NamedTuple):
    ids: list[str]
    texts: TermTexts
    parents: list[set[str]]  # the lowest ancestors in the seed, or "" for none
    is_leaf: np.ndarray  # whether no term of the seed lies below


class Taxonomy:
    """`paths` follow TAXONOMY_FILES. The seed is the terms outside the two held-out splits."""

    def __init__(self, paths: Sequence[StrPath]) -> None:
        files = dict(zip(TAXONOMY_FILES, paths, strict=True))
        self.names = dict(_read_rows(files["terms"], 2))
        ids, descriptions = list(self.names), _read_rows(files["desc"], 2)
        with add_path_to_errors(files["desc"]):
            if len(descriptions) != len(ids):
                raise GgnError("does not have a line for each term")
        # Each description starts with "NAME is".
        definitions = (text.partition(" is ")[2].strip() for _, text in descriptions)
        self._definitions = dict(zip(ids, definitions, strict=True))
        self._network = nx.DiGraph()
        self._network.add_nodes_from(ids)
        edges = set(_read_rows(files["taxo"], 2)) - _CYCLE_EDGES
        self._network.add_edges_from((child, parent) for parent, child in edges)
        self._splits = {
            split: [ids[int(line)] for (line,) in _read_rows(files[f"terms.{split}"], 1)]
            for split in ("validation", "test")
        }
        self._seed_ids = set(ids).difference(*self._splits.values())

    @cached_property
    def seed_graph(self) -> Graph:
        """A removed term's parents are joined to its children, unless another path leads there."""
        ids = sorted(self._seed_ids)
        edges = [(child, parent) for child in ids for parent in self._find_seed_parents(child)]
        labels = NodeLabels(to_string_array(self.names[key] for key in ids))
        return build_graph(ids, edges, definitions=self._definitions, labels=labels)

    def get_held_out_terms(self, split: str) -> HeldOutTerms:
        ids = self._splits[split]
        columns = ([texts[key] for key in ids] for texts in (self.names, self._definitions))
        parents = [self._find_seed_parents(key) or {""} for key in ids]
        is_leaf = [self._seed_ids.isdisjoint(nx.ancestors(self._network, key)) for key in ids]
        return HeldOutTerms(ids, TermTexts.from_lists(*columns), parents, np.array(is_leaf))

    def read_predictions(self, path: StrPath) -> list[tuple[str, str]]:
        """Return a published system's parent and child for each test term. "" stands for none."""
        by_name = {_normalize_name(name): key for key, name in self.names.items()} | {"": ""}
        rows = _read_rows(path, 3)[1:]
        with add_path_to_errors(path):
            try:
                id_rows = [[by_name[_normalize_name(name)] for name in row] for row in rows]
                positions = {query: (parent, child) for query, parent, child in id_rows}
                return [positions[key] for key in self._splits["test"]]
            except KeyError as error:
                raise GgnError(f"does not match the taxonomy at {error}") from None

    def _find_nearest_seed_terms(self, term: str) -> set[str]:
        parents = self._network[term]
        return set().union(
            *({x} if x in self._seed_ids else self._find_nearest_seed_terms(x) for x in parents)
        )

    def _find_seed_parents(self, term: str) -> set[str]:
        nearest = self._find_nearest_seed_terms(term)
        return nearest.difference(*(nx.descendants(self._network, x) for x in nearest))


def _read_rows(path: StrPath, columns: int) -> list[Any]:
    """Quotes and commas are split of the text, so `open_table` cannot read these files."""
    with add_path_to_errors(path):
        lines = Path(path).read_text(encoding="utf-8").removesuffix("\n").split("\n")
        rows = [tuple(line.split("\t")) for line in lines]
        if any(len(row) != columns for row in rows):
            raise GgnError(f"needs {columns} cells on each line")
    return rows


def _normalize_name(name: str) -> str:
    return name.replace(",", "").replace(" ", "")


def compare_parents(parents: Sequence[str], new: HeldOutTerms) -> list[bool]:
    return [x in expected for x, expected in zip(parents, new.parents, strict=True)]


def compute_leaf_f1(positions: Sequence[tuple[str, str]], new: HeldOutTerms) -> float:
    """The published measure: each leaf has one position, with no child, under each parent."""
    leaves = np.flatnonzero(new.is_leaf).tolist()
    hit_count = sum(positions[k][0] in new.parents[k] and not positions[k][1] for k in leaves)
    return 2 * hit_count / (len(leaves) + sum(len(new.parents[k]) for k in leaves))


def prepare_training_graph(job: PrepareContext) -> None:
    graph = Taxonomy(job.sources).seed_graph
    write_matrix(graph, job.output, with_paths=True, with_definitions=True)
