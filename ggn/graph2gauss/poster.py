"""Graph2Gauss as the poster's experiments train it. Some record a trace in the model's meta."""

from typing import Any

import numpy as np
import torch

from ggn.core.torch_settings import configure_torch
from ggn.graph2gauss.fit import EncoderTrainer
from ggn.graph2gauss.model import Graph2Gauss
from ggn.graph2gauss.recipe import EncoderRecipe, build_inputs
from ggn.graph2gauss.training_set import TrainingSet

_GRADIENT_STEPS = (0, 10, 30, 100, 300)
_GRADIENT_SAMPLE_COUNT = 30
_STEPS_PER_RECORD = 10


@configure_torch(threads=1)
def fit_encoder(
    data: TrainingSet,
    seed: int,
    device: str,
    epochs: int,
    inputs: str = "attributes",
    dim: int = 64,
) -> Graph2Gauss:
    recipe = EncoderRecipe(dim, epochs=epochs)
    if data.steps is not None:
        recipe = EncoderRecipe(dim, epochs=data.steps, patience=None)
    trainer = _create_trainer(data, recipe, seed, device, inputs)
    return _run_trainer(trainer, data, {}, inductive=inputs == "attributes")


@configure_torch(threads=1)
def trace_sampling(
    data: TrainingSet, seed: int, device: str, epochs: int, kind: str
) -> Graph2Gauss:
    """Train by the loss `kind`; record the validation score and the queries' scores by step."""
    trainer = _create_trainer(data, EncoderRecipe(epochs=epochs), seed, device)
    counts, validation_scores, query_scores = trainer.rings.triplet_counts, [], []

    def record_scores(step: int) -> None:
        assert data.validation and data.queries is not None
        score_pairs = trainer.gaussians.score_pairs
        validation_scores.append(sum(data.validation.compute_metrics(score_pairs)))
        query_scores.append(score_pairs(data.queries))

    trainer.loss_name, trainer.callback = kind, record_scores
    fraction = 1.0 if kind == "exact" else float(np.count_nonzero(counts) / counts.sum())
    trace = {"share_per_step": fraction, "validation": validation_scores}
    model = _run_trainer(trainer, data, trace)
    model._extra_arrays = {"answers": np.array(query_scores)}
    return model


@configure_torch(threads=1)
def trace_gradients(data: TrainingSet, seed: int, device: str, epochs: int) -> Graph2Gauss:
    """Record the total variance of two unbiased estimators of the same gradient."""
    recipe = EncoderRecipe(epochs=min(epochs, _GRADIENT_STEPS[-1]), patience=None, scaled=True)
    trainer, rng = _create_trainer(data, recipe, seed, device), np.random.default_rng([seed, 2])
    trace: dict[str, list[float]] = {"step": [], "scaled": [], "uniform": []}

    def estimate_variance(loss_name: str) -> float:
        total, sum_of_squares, count = torch.zeros(()), 0.0, _GRADIENT_SAMPLE_COUNT
        for _ in range(count):
            _, parts = trainer.compute_gradients(loss_name, rng)
            gradient = torch.cat([part.flatten() for part in parts]).double()
            total, sum_of_squares = total + gradient, sum_of_squares + float(gradient @ gradient)
        return (sum_of_squares - float(total @ total) / count) / (count - 1)

    def record_variances(step: int) -> None:
        if step in _GRADIENT_STEPS:
            trace["step"].append(step)
            for loss_name in ("scaled", "uniform"):
                trace[loss_name].append(estimate_variance(loss_name))

    trainer.callback = record_variances
    return _run_trainer(trainer, data, trace)


@configure_torch(threads=1)
def trace_dimensions(data: TrainingSet, seed: int, device: str, epochs: int) -> Graph2Gauss:
    """Record each dimension's mean variance during a run without early stopping."""
    trainer = _create_trainer(data, EncoderRecipe(epochs=epochs, patience=None), seed, device)
    trace: dict[str, list] = {"step": [], "variance": []}

    def record_variances(step: int) -> None:
        if step % _STEPS_PER_RECORD == 0 or step == epochs:
            trace["step"].append(step)
            trace["variance"].append(trainer.gaussians.variance.mean(0).tolist())

    trainer.callback = record_variances
    return _run_trainer(trainer, data, trace)


def _create_trainer(
    data: TrainingSet, recipe: EncoderRecipe, seed: int, device: str, inputs: str = "attributes"
) -> EncoderTrainer:
    edges = data.network.edges
    attributes = build_inputs(data.network.attributes if inputs == "attributes" else inputs, edges)
    return EncoderTrainer(edges, attributes, recipe, seed, device, data.validation)


def _run_trainer(
    trainer: EncoderTrainer, data: TrainingSet, trace: dict[str, Any], inductive: bool = True
) -> Graph2Gauss:
    trainer.run()
    meta = {"recipe": trainer.recipe._asdict(), "trace": trace, "inductive": inductive}
    return trainer.create_model(data.network.ids, meta)
