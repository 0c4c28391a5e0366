"""Training the encoder in torch, on any device."""

import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from scipy.sparse import csr_array
from torch import Tensor

from ggn.core.errors import logger
from ggn.core.torch_settings import configure_torch
from ggn.gaussians.embedding import GaussianEmbedding
from ggn.gaussians.training_loop import Backend, run_epochs, validate_model_size
from ggn.graph2gauss.adam import apply_adam_step, create_adam_state
from ggn.graph2gauss.encoder import ROWS_PER_BLOCK, Encoder, initialize_parameters
from ggn.graph2gauss.energy import Gaussians
from ggn.graph2gauss.model import Graph2Gauss, get_layer_shapes
from ggn.graph2gauss.ranking import LOSSES
from ggn.graph2gauss.recipe import EncoderRecipe, build_inputs
from ggn.graph2gauss.rings import HopRings
from ggn.graph2gauss.splits import EdgeExamples
from ggn.ontology.graph import Graph
from ggn.ontology.sparse import build_float_adjacency


class EncoderTrainer(Backend):
    """One Adam step per epoch, until the score has not improved for `recipe.patience` epochs.

    Gradients depend on `edges` and `attributes` alone; `validation` only selects the epoch.

    Attributes:
        loss_name: a key of LOSSES.
        callback: called with the step's index before each step, and after the last.
    """

    def __init__(
        self,
        edges: csr_array,
        attributes: csr_array,
        recipe: EncoderRecipe,
        seed: int,
        device: str = "cpu",
        validation: EdgeExamples | None = None,
    ) -> None:
        shapes = get_layer_shapes(attributes.shape[1], recipe.hidden, recipe.dim)
        weight_count = sum(map(math.prod, shapes))
        triplet_width = math.comb(recipe.hops + 1, 2) * recipe.dim
        activation_count = edges.shape[0] * max(sum(recipe.hidden), triplet_width)
        hint = "hidden, dim or hops"
        validate_model_size(max(weight_count, activation_count), "weights or activations", hint)

        self.loss_name = "scaled" if recipe.scaled else "anchored"
        self.callback: Callable[[int], None] = lambda step: None
        self.recipe, self._validation = recipe, validation
        self.rings, self._rng = HopRings(edges, recipe.hops), np.random.default_rng(seed)
        self._best_parameters = [x.to(device) for x in initialize_parameters(shapes, seed)]
        self._best_score, self.best_step = -math.inf, 0
        states = [create_adam_state(parameter) for parameter in self._best_parameters]
        self._parameters = [state[0] for state in states]
        self._adam_states = [*states[0].split(ROWS_PER_BLOCK[device], dim=1), *states[1:]]
        self._encoder = Encoder(self._parameters, attributes)
        self.gaussians = self._encoder.gaussians  # of the current step; after `run`, of the best
        self._gradients = Gaussians(*(table.clone() for table in self.gaussians))

    def run(self, progress: bool = False) -> None:
        if self.rings.triplet_counts.any():
            # The pass after the last step only scores that step.
            run_epochs(self, self.recipe.epochs + 1, progress)
        else:
            logger.warning("no node has both a neighbor and a farther node; training is skipped")
        _copy_tensors(self._best_parameters, self._parameters)
        self._encoder.forward()

    def compute_gradients(
        self, loss_name: str, rng: np.random.Generator
    ) -> tuple[float, Iterator[Tensor]]:
        """Return the loss, and lazily the gradients, which are valid until the next call."""
        for table in self._gradients:
            table.zero_()
        loss = LOSSES[loss_name](self.gaussians, self._gradients, self.rings, rng)
        return loss, self._encoder.backward(self._gradients)

    def run_epoch(self, index: int) -> float:
        self._encoder.forward()
        self.callback(index)
        loss, gradients = self.compute_gradients(self.loss_name, self._rng)
        if not math.isfinite(loss):
            return loss  # run_epochs raises the error
        validation = self._validation
        score = sum(validation.compute_metrics(self.gaussians.score_pairs)) if validation else -loss

        patience, is_last = self.recipe.patience, index == self.recipe.epochs
        if is_last if patience is None else score > self._best_score:
            self._best_score, self.best_step = score, index
            _copy_tensors(self._parameters, self._best_parameters)
        if patience is not None and index - self.best_step >= patience:
            self.stops_early = True
        elif not is_last:
            for state, gradient in zip(self._adam_states, gradients, strict=True):
                apply_adam_step(state, gradient, index, self.recipe.learning_rate)
        elif patience is not None:
            logger.warning("Graph2Gauss ran all %d epochs without stopping early", index)
        return loss

    def create_model(self, ids: np.ndarray, meta: dict[str, Any]) -> Graph2Gauss:
        meta = {**meta, "best_epoch": self.best_step}
        embedding = GaussianEmbedding(ids, *self.gaussians.to_arrays(), meta=meta)
        return Graph2Gauss(embedding, [x.numpy(force=True) for x in self._best_parameters])


def _copy_tensors(sources: list[Tensor], destinations: list[Tensor]) -> None:
    for source, destination in zip(sources, destinations, strict=True):
        destination.copy_(source)


@configure_torch(threads=1)
def fit_graph2gauss(
    graph: Graph, seed: int, device: str, one_hot: bool, **settings: Any
) -> GaussianEmbedding:
    """The benchmark's baseline, without validation edges. `settings` are EncoderRecipe's fields."""
    edges = build_float_adjacency(graph, directed=True)
    inputs = build_inputs("one-hot" if one_hot else "adjacency", edges)
    trainer = EncoderTrainer(edges, inputs, EncoderRecipe(**settings), seed, device)
    trainer.run()
    meta = {"best_epoch": trainer.best_step + 1}
    return GaussianEmbedding(graph.ids, *trainer.gaussians.to_arrays(), meta=meta)
