"""The names, definitions and synonyms of terms, and their vectors from a sentence encoder."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from ggn.core.io.archive import Archive, pack_strings, unpack_strings
from ggn.ontology.graph import Graph
from ggn.ontology.names import get_node_names

if TYPE_CHECKING:
    from ggn.apps.curation.encoder import SentenceEncoder

_MIN_DEFINED_FRACTION = 0.05  # of a graph's terms, to learn from definitions
_OPENING_WORD_COUNT = 7  # the first words of a definition usually state its genus


@dataclass(frozen=True)
class TermTexts:
    """The texts of a graph's nodes, or of new terms. A missing text is an empty string."""

    names: list[str]
    definitions: list[str]
    synonyms: list[str]  # each term's, joined by newlines
    vectors: np.ndarray | None = None  # terms × (name, full text, opening) × dimensions

    @classmethod
    def from_lists(
        cls, names: Sequence[str], definitions: Sequence[str] = (), synonyms: Sequence[str] = ()
    ) -> TermTexts:
        blank = [""] * len(names)
        return cls(list(names), list(definitions) or blank, list(synonyms) or blank)

    @classmethod
    def from_archive(cls, archive: Archive, names_key: str) -> TermTexts:
        """The files of 0.2.0 contain only names."""
        keys = (key for key in (names_key, "definitions", "synonyms") if key in archive)
        texts = cls.from_lists(*(unpack_strings(archive[key]) for key in keys))
        return replace(texts, vectors=archive.get("vectors"))

    def to_arrays(self, names_key: str) -> dict[str, np.ndarray]:
        keys = names_key, "definitions", "synonyms"
        arrays = dict(zip(keys, map(pack_strings, self.columns), strict=True))
        return arrays if self.vectors is None else arrays | {"vectors": self.vectors}

    def __len__(self) -> int:
        return len(self.names)

    def __getitem__(self, rows: np.ndarray | slice) -> TermTexts:
        indices = np.arange(len(self))[rows].tolist()
        names, definitions, synonyms = ([column[k] for k in indices] for column in self.columns)
        vectors = None if self.vectors is None else self.vectors[rows]
        return TermTexts(names, definitions, synonyms, vectors)

    @property
    def columns(self) -> tuple[list[str], list[str], list[str]]:
        return self.names, self.definitions, self.synonyms

    def mask_texts(self, drop_definition: np.ndarray, drop_synonyms: np.ndarray) -> TermTexts:
        """Remove the definitions and the synonyms of the terms that the two masks select."""
        vectors = self.vectors
        if vectors is not None:
            vectors = np.where(drop_definition[:, None, None], vectors[:, :1], vectors)
        definitions = np.where(drop_definition, "", np.array(self.definitions, object)).tolist()
        synonyms = np.where(drop_synonyms, "", np.array(self.synonyms, object)).tolist()
        return TermTexts(self.names, definitions, synonyms, vectors)

    def add_vectors(
        self, encoder: SentenceEncoder, threads: int = 1, use_cache: bool = False
    ) -> TermTexts:
        """For a term without a definition, all three vectors are those of its name."""
        views = []
        for name, definition in zip(self.names, self.definitions, strict=True):
            opening = " ".join(definition.split()[:_OPENING_WORD_COUNT])
            views += [name, f"{name}: {definition}" if definition else name, opening or name]
        vectors = (encoder.encode_cached if use_cache else encoder.encode)(views, threads)
        return replace(self, vectors=vectors.reshape(len(self), 3, -1))


def get_term_texts(graph: Graph) -> TermTexts | None:
    """Return None if the graph has no names, and only names if it has too few definitions."""
    if (names := get_node_names(graph)) is None:
        return None
    if len(graph.definitions) < _MIN_DEFINED_FRACTION * len(graph):
        return TermTexts.from_lists(names)
    definitions, synonyms = [graph.definitions.get(key, "") for key in graph], graph.synonyms
    return TermTexts(names, definitions, ["\n".join(synonyms.get(key, ())) for key in graph])
