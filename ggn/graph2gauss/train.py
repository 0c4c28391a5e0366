"""The public function that trains Graph2Gauss."""

from collections.abc import Sequence
from numbers import Real
from typing import Any, Literal

from ggn.core.devices import require_torch, resolve_device
from ggn.core.errors import GgnError
from ggn.core.limits import MAX_DIM, MAX_HOPS
from ggn.core.validation import validate_device, validate_integer, validate_seed, validate_threads
from ggn.core.version import VERSION
from ggn.graph2gauss.model import Graph2Gauss
from ggn.graph2gauss.recipe import EncoderRecipe, build_inputs
from ggn.graph2gauss.splits import create_split_rng, split_edges
from ggn.ontology.network import to_attributed_graph


def train_graph2gauss(
    graph: Any,
    attributes: Any = None,
    *,
    dim: int = 64,
    hops: int = 1,
    hidden: int | Sequence[int] = 512,
    validation: float = 0.1,
    epochs: int = 2000,
    patience: int | None = 100,
    scaled: bool = False,
    learning_rate: float = 1e-3,
    seed: int = 0,
    device: Literal["auto", "cpu", "cuda"] = "auto",
    threads: int | None = None,
    progress: bool = False,
) -> Graph2Gauss:
    """Learn an encoder that gives every node of a directed graph a diagonal Gaussian. Needs torch.

    Args:
        graph: a sparse or dense adjacency matrix, a networkx graph, a Graph, or the path of a
            graph or of an attributed .npz. Cycles are allowed.
        attributes: a sparse or dense matrix with a row for each node, in the graph's order; or
            `one-hot`; or `adjacency` for A + I. By default the file's, or else `one-hot`.
            Only a matrix lets the model embed new nodes.
        dim: the dimension of the Gaussians.
        hops: the largest distance at which nodes are ranked before all others. At most 20, with
            at most 50 million node pairs within it.
        hidden: the units of the hidden layer, or of each of several.
        validation: the fraction of edges held out to select the epoch. With 0, the loss selects it.
            Every node keeps a training edge, so a very sparse graph needs 0.
        epochs: the maximum number of steps.
        patience: stop after this many steps without improvement. None disables early stopping.
        scaled: whether to weight each sampled triplet by the sizes of its rings.
        learning_rate: Adam's step size.
        seed: on the CPU, the same seed and thread count give the same bytes.
        device: `auto` uses a GPU if there is one.
        threads: by default, every available core.
        progress: whether to show a progress bar on standard error.
    """
    require_torch("Graph2Gauss")
    from ggn.core.torch_settings import configure_torch
    from ggn.graph2gauss.fit import EncoderTrainer

    validate_device(device)
    widths = tuple(hidden) if isinstance(hidden, Sequence) else (hidden,)
    if not isinstance(validation, Real) or not 0 <= validation < 1:
        raise GgnError(f"validation must be a number in [0, 1), got {validation!r}")
    if not isinstance(learning_rate, Real) or not learning_rate > 0:
        raise GgnError(f"learning_rate must be a positive number, got {learning_rate!r}")
    recipe = EncoderRecipe(
        validate_integer("dim", dim, 1, MAX_DIM),
        validate_integer("hops", hops, 1, MAX_HOPS),
        tuple(validate_integer("hidden", width, 1, 2**16) for width in widths or [0]),
        validate_integer("epochs", epochs, 1, 10**7),
        None if patience is None else validate_integer("patience", patience, 1, 10**7),
        bool(scaled),
        float(learning_rate),
    )
    seed, threads = validate_seed(seed), validate_threads(threads)
    torch_device, network = resolve_device(device), to_attributed_graph(graph)
    if attributes is None:
        attributes = "one-hot" if network.attributes is None else network.attributes
    edges, held_out = network.edges, None
    if validation and edges.nnz:
        edges, held_out, _ = split_edges(edges, validation, 0, create_split_rng(seed))
    inputs = build_inputs(attributes, edges)
    with configure_torch(threads):
        trainer = EncoderTrainer(edges, inputs, recipe, seed, torch_device, held_out)
        trainer.run(progress)
    settings = {**recipe._asdict(), "hidden": list(recipe.hidden), "validation": float(validation)}
    meta = {
        "method": "Graph2Gauss",
        "settings": settings,
        "inductive": not isinstance(attributes, str),
        "validation_auc": held_out and held_out.compute_metrics(trainer.gaussians.score_pairs)[0],
        "seed": seed,
        "device": torch_device,
        "ggn_version": VERSION,
    }
    return trainer.create_model(network.ids, meta)
