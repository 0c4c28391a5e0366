"""A fitted map from texts to a head's outputs. It ranks parents by the head's score alone."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from scipy.sparse import csr_array, hstack

from ggn.apps.curation.encoder import SentenceEncoder
from ggn.apps.curation.features.semantic import compute_idf, to_tfidf
from ggn.apps.curation.features.words import build_bags
from ggn.apps.curation.methods.text_map.heads import WIDTH, create_head
from ggn.apps.curation.texts import TermTexts
from ggn.core.io.archive import Archive, write_arrays
from ggn.core.io.files import StrPath
from ggn.embeddings.scorer import score_pairs_by_rows
from ggn.gaussians.parents.model import compute_name_features
from ggn.ontology.graph import Graph
from ggn.ontology.lexicon import Lexicon
from ggn.ontology.validation import validate_same_nodes

# A child's outputs by word and by vector component, and each node's outputs as a parent.
_WEIGHT_NAMES = "by_word", "by_vector", "parents"


class TextVectorizer:
    """Definitions and names use the same columns, because a definition names its parent."""

    def __init__(self, texts: TermTexts) -> None:
        self._lexicon, self._has_definitions = Lexicon(texts.names), any(texts.definitions)
        self._stems, counts = np.unique(build_bags(texts)["text"].indices, return_counts=True)
        self._idf = compute_idf(counts, len(texts))
        self._mean = None if texts.vectors is None else texts.vectors.mean(0, dtype=np.float32)

    def transform(self, texts: TermTexts) -> tuple[csr_array, csr_array, np.ndarray]:
        """Return the word features as a child and as a parent, and the encoder's vectors."""
        child = parent = compute_name_features(self._lexicon.encode_names(texts.names))
        vectors = np.zeros((len(texts), 0), np.float32)
        if texts.vectors is not None and self._mean is not None:
            vectors = (texts.vectors - self._mean).reshape(len(texts), -1)
        if self._has_definitions:
            bags = build_bags(texts).values()
            name, text, opening = (to_tfidf(bag[:, self._stems], self._idf) for bag in bags)
            child = hstack([child, 0.5 * text + 0.7 * opening], "csr", np.float32)
            parent = hstack([parent, 0.5 * text + 0.7 * name], "csr", np.float32)
        return child, parent, vectors


class TextMap:
    higher_is_closer, ranks_parents, symmetric = True, True, False

    def __init__(
        self, ids: np.ndarray, texts: TermTexts, weights: list[np.ndarray], meta: Mapping[str, Any]
    ) -> None:
        self.ids, self._texts, self.meta = ids, texts, dict(meta)
        # Stored as float16, because the word weights take hundreds of MB.
        self._weights = [x.astype(np.float16).astype(np.float32) for x in weights]

    def score_rows(self, nodes: np.ndarray) -> np.ndarray:
        return self.score_texts(self._texts[np.asarray(nodes)])

    def score_names(self, names: Sequence[str]) -> np.ndarray:
        return self.score_texts(TermTexts.from_lists(names))

    def score_texts(self, texts: TermTexts) -> np.ndarray:
        if self.meta["encoder"] and texts.vectors is None:
            texts = texts.add_vectors(SentenceEncoder(self.meta["encoder"]))
        words, _, vectors = self._vectorizer.transform(texts)
        by_word, by_vector, parents = self._weights
        head, _ = create_head(self.meta["head"], self.meta["form"])
        return head(words @ by_word + vectors @ by_vector, parents)[0].astype(np.float64)

    def score(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        return score_pairs_by_rows(self, first, second, len(self.ids))

    @cached_property
    def _vectorizer(self) -> TextVectorizer:
        return TextVectorizer(self._texts)

    def save(self, path: StrPath) -> None:
        arrays = {"ids": self.ids, **self._texts.to_arrays("names")}
        arrays |= zip(_WEIGHT_NAMES, (x.astype(np.float16) for x in self._weights), strict=True)
        write_arrays(path, arrays, {**self.meta, "kind": "text map"}, compress=False)

    @classmethod
    def from_archive(cls, archive: Archive) -> TextMap:
        texts, weights = (
            TermTexts.from_archive(archive, "names"),
            [archive[x] for x in _WEIGHT_NAMES],
        )
        return cls(archive["ids"], texts, weights, archive.read_meta())

    def scorer(self, graph: Graph) -> TextMap:
        validate_same_nodes(graph, self.ids)
        return self

    def count_parameters_per_node(self) -> int:
        return WIDTH
