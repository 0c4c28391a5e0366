"""`ggn.train`: validate the options, load the graph, and fit a model."""

import math
from collections.abc import Iterable
from typing import Literal

import numpy as np

from ggn.core.errors import GgnError, print_status
from ggn.core.io.files import StrPath
from ggn.core.io.outputs import ARRAY_SUFFIXES, validate_suffix
from ggn.core.term_lists import to_term_list
from ggn.core.validation import validate_choice, validate_device, validate_seed, validate_threads
from ggn.embeddings.inputs import validate_outputs
from ggn.embeddings.metrics.reconstruction import estimate_map_in_blocks
from ggn.gaussians import settings
from ggn.gaussians.checkpoint import get_checkpoint_path, get_history_path
from ggn.gaussians.embedding import GaussianEmbedding
from ggn.gaussians.fit import fit
from ggn.ontology.graph import Graph
from ggn.ontology.load import GraphSource, load_graph

_MIN_GOOD_MAP, _MAP_SAMPLE_SIZE = 0.95, 300


def train(
    graph: GraphSource,
    *,
    covariance: Literal["low-rank", "diagonal", "spherical"] | None = None,
    rank: int = 4,
    dim: int | None = None,
    recipe: Literal["fast", "paper"] = "fast",
    objective: str = "paper",
    names: bool = False,
    epochs: int | None = None,
    seed: int = 0,
    without: str | Iterable[str] = (),
    learning_rate: float | None = None,
    device: Literal["auto", "cpu", "cuda"] = "auto",
    threads: int | None = None,
    progress: bool = False,
    output: StrPath | None = None,
) -> GaussianEmbedding:
    """Embed every node of a graph as a Gaussian.

    Args:
        graph: a Graph, or anything that `read_graph` takes.
        covariance: the form of the covariance matrices: by default `low-rank`.
        rank: the number of columns in a low-rank model's factor.
        dim: the dimension of the Gaussians: by default 10.
        recipe: `fast` takes one step per epoch and samples the repulsion; `paper` takes the
            paper's batches of 128 nodes against all others.
        objective: the loss. With `margin`, a divergence below 8 means "is an ancestor of".
            `parents` ranks direct parents, and finds missing ones best. It has diagonal Gaussians,
            trains on one core, and has its own default dimension, epochs and learning rate.
        names: with `parents`, whether an encoder computes the Gaussians from the nodes' names.
            The model can then `embed` new names.
        epochs: by default 1,000 for `paper`, and 55 to 300 for `fast`, by the graph and model.
        seed: on the CPU, the same seed and thread count give the same bytes.
        without: components of the loss to disable: `entailment`, `ancestors`, `descendants`.
        learning_rate: Adam's learning rate. By default 0.001 for `paper`. For `fast` it is the
            peak of the schedule: by default 0.6, and less for a diagonal model with `dim` over 10.
        device: `auto` selects a GPU if torch finds one, and training there is estimated to be
            faster, including its start-up.
        threads: by default, every available core.
        progress: whether to show a progress bar, and then the quality, on standard error.
        output: where to save the model. A run with an output writes checkpoints beside it, and
            resumes from the last one if it was interrupted.
    """
    validate_device(device)
    threads = validate_threads(threads)
    if output is not None:
        validate_outputs([output, get_history_path(output), get_checkpoint_path(output)], [graph])
        validate_suffix(output, ARRAY_SUFFIXES)
    validate_choice("objective", objective, (*settings.OBJECTIVES, "parents"))
    validate_choice("recipe", recipe, settings.RECIPES)
    if covariance is not None:
        validate_choice("covariance", covariance, settings.COVARIANCES)
    if not isinstance(names, bool | np.bool_):
        raise GgnError(f"names must be True or False, got {type(names).__name__}")
    graph, without = load_graph(graph), [] if without is None else to_term_list(without)
    model: GaussianEmbedding
    if objective == "parents":
        if covariance not in (None, "diagonal") or recipe != "fast" or without or device == "cuda":
            raise GgnError(
                "the parents objective has diagonal Gaussians, one recipe and one component, "
                "and trains on the CPU"
            )
        from ggn.gaussians.parents.fit import train_parents

        options = {"dim": dim, "epochs": epochs, "learning_rate": learning_rate}
        model = train_parents(graph, names, options, validate_seed(seed), progress, output)
    elif names:
        raise GgnError("only the objective parents reads names")
    else:
        shape = covariance or "low-rank", rank, 10 if dim is None else dim
        validated = settings.build_settings(
            len(graph), *shape, recipe, objective, epochs, seed, without, learning_rate
        )
        model = fit(graph, validated, device, threads, progress, output)
    print_status(f"Wrote {output}", progress and output is not None)
    if progress:
        print_status(_describe_quality(graph, model), progress)
    return model


def _describe_quality(graph: Graph, model: GaussianEmbedding) -> str:
    score = estimate_map_in_blocks(graph, model.native_scorer.take, _MAP_SAMPLE_SIZE)
    if math.isnan(score):
        return "The graph has no edge to reconstruct."
    summary = (
        f"Reconstruction: map {score:.3f}, from up to {_MAP_SAMPLE_SIZE} nodes. "
        "At 1, each node ranks all its ancestors first."
    )
    used = model.meta["settings"]
    if score >= _MIN_GOOD_MAP:
        return summary
    if used["objective"] in ("paper", "parents"):
        return f"{summary}\nThis objective only pulls parents close, so it does not aim at 1."
    higher_rank = f"--rank {used['rank'] + 2}" if used["rank"] else "--covariance low-rank"
    hint = f"{higher_rank}, or --dim {used['dim'] + 6}, or --epochs {2 * used['epochs']}"
    return f"{summary}\nThat is poor. Try {hint}."
