"""Trains the map with the parents objective. The heads differ only in their scores."""

from typing import Any

import numpy as np

from ggn.apps.curation.encoder import SentenceEncoder
from ggn.apps.curation.methods.text_map.heads import WIDTH, create_head
from ggn.apps.curation.methods.text_map.model import TextMap, TextVectorizer
from ggn.apps.curation.texts import TermTexts, get_term_texts
from ggn.gaussians.parents.inputs import build_feature_inputs
from ggn.gaussians.parents.softmax import BackwardFunction, ParentSoftmaxBackend, SoftmaxSettings
from ggn.gaussians.training_loop import run_epochs
from ggn.ontology.graph import Graph

# Selected with the head of points, on the validation terms of MeSH and SemEval-Food.
_WORD_INIT_SCALE, _VECTOR_INIT_SCALE = 0.2, 2.5
_VECTOR_RATE, _VECTOR_DROPOUT = 0.5, 0.15


def fit_text_map(
    graph: Graph, seed: int, device: str, encoder: str | None = None, **settings: Any
) -> TextMap:
    texts = get_term_texts(graph) or TermTexts.from_lists([""] * len(graph))
    texts = texts.add_vectors(SentenceEncoder(encoder), use_cache=True) if encoder else texts
    return train_text_map(graph, texts, seed, encoder, **settings)


def train_text_map(
    graph: Graph, texts: TermTexts, seed: int, encoder: str | None, **settings: Any
) -> TextMap:
    """`settings` are the keyword parameters of `_TextMapBackend`."""
    backend = _TextMapBackend(graph, texts, seed, **settings)
    run_epochs(backend, settings["epochs"], progress=False)
    meta = {"head": settings["head"], "form": settings["form"], "encoder": encoder}
    return TextMap(graph.ids, texts, backend.get_weights(), meta)


class _TextMapBackend(ParentSoftmaxBackend):
    """Adds a dense layer for the encoder's vectors. `gain` scales the outputs for the `head`."""

    def __init__(
        self,
        graph: Graph,
        texts: TermTexts,
        seed: int,
        head: str,
        form: Any,
        gain: float,
        **rest: Any,
    ) -> None:
        child_words, parent_words, self._vectors = TextVectorizer(texts).transform(texts)
        inputs = build_feature_inputs(graph, child_words, parent_words)
        super().__init__(graph, inputs, SoftmaxSettings(WIDTH // 2, **rest), seed)
        self._head, scales = create_head(head, form)
        self._gain, self._decay = np.float32(gain), rest["decay"]
        self._rng, words = np.random.default_rng([seed, 0, 1]), self.layer.weights[: -len(graph)]
        words[:] = self._rng.standard_normal(words.shape, np.float32)
        words *= _WORD_INIT_SCALE * scales
        # The dense layer starts from the principal axes, which preserve the texts' similarities.
        axes = np.linalg.eigh(self._vectors.T @ self._vectors)[1][:, ::-1][:, :WIDTH]
        axes = np.pad(axes, ((0, 0), (0, WIDTH - axes.shape[1])))
        self._initial = (_VECTOR_INIT_SCALE * scales * axes).astype(np.float32)
        self._offsets = np.zeros((2, *axes.shape), np.float32)  # for a child and for a parent
        self._squared_gradients = np.full((2, len(axes), 1), 1e-3, np.float32)

    def get_weights(self) -> list[np.ndarray]:
        child_layer, parent_layer = self._initial + self._offsets
        parents = self._inputs.parents @ self.layer.weights + self._vectors @ parent_layer
        return [self._gain * x for x in (self.layer.weights[: -len(parents)], child_layer, parents)]

    def compute_scores(
        self, children: np.ndarray, parents: np.ndarray, nodes: tuple[np.ndarray, np.ndarray]
    ) -> tuple[np.ndarray, BackwardFunction]:
        child_vectors, parent_vectors = (self._vectors[indices] for indices in nodes)
        child_vectors *= self._rng.random(child_vectors.shape, np.float32) > _VECTOR_DROPOUT
        child_vectors /= 1 - _VECTOR_DROPOUT
        child_layer, parent_layer = self._initial + self._offsets
        children = self._gain * (children + child_vectors @ child_layer)
        scores, backward = self._head(
            children, self._gain * (parents + parent_vectors @ parent_layer)
        )

        def update_dense_layer(grad_scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            grad_child, grad_parent = (self._gain * x for x in backward(grad_scores))
            gradient = np.stack([child_vectors.T @ grad_child, parent_vectors.T @ grad_parent])
            self._squared_gradients += np.square(gradient).mean(2, keepdims=True)
            rate = _VECTOR_RATE * self.learning_rate / np.sqrt(self._squared_gradients)
            self._offsets -= rate * (gradient + self._decay * self._offsets)
            return grad_child, grad_parent

        return scores, update_dense_layer
