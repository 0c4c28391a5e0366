"""One training run of the objective `parents`."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from ggn.core.digest import hash_library, hash_values
from ggn.core.errors import GgnError
from ggn.core.io.files import StrPath
from ggn.core.limits import MAX_DIM
from ggn.core.validation import validate_integer, validate_learning_rate
from ggn.gaussians.checkpoint import Checkpoint
from ggn.gaussians.parents.inputs import build_edge_inputs, build_name_inputs
from ggn.gaussians.parents.model import NameEncoder, ParentChildEmbedding, decode_gaussians
from ggn.gaussians.parents.softmax import ParentSoftmaxBackend, SoftmaxSettings
from ggn.gaussians.settings import MAX_EPOCHS, PARENTS_DEFAULTS, PARENTS_NAME_DEFAULTS
from ggn.gaussians.training_loop import finalize_model, run_epochs, validate_model_size
from ggn.ontology.graph import Graph
from ggn.ontology.lexicon import Lexicon
from ggn.ontology.names import get_names_or_blanks, get_node_names


def train_parents(
    graph: Graph,
    use_names: bool,
    options: Mapping[str, Any],
    seed: int,
    progress: bool,
    output: StrPath | None,
) -> ParentChildEmbedding:
    """`fit` for `ggn.train`. `options` are fields of `SoftmaxSettings`, or None for the default."""
    names = get_node_names(graph) if use_names else None
    if use_names and names is None:
        raise GgnError("the graph has no names, and its ids are not words")
    overrides = {name: value for name, value in options.items() if value is not None}
    values: dict[str, Any] = (PARENTS_NAME_DEFAULTS if use_names else PARENTS_DEFAULTS) | overrides
    values["dim"] = validate_integer("dim", values["dim"], 1, MAX_DIM)
    values["epochs"] = validate_integer("epochs", values["epochs"], 1, MAX_EPOCHS)
    values["learning_rate"] = validate_learning_rate(values["learning_rate"])
    settings, checkpoint = SoftmaxSettings(**values), None
    if output is not None:
        run_hash = hash_values(graph.checksum, names, settings, seed, hash_library())
        checkpoint = Checkpoint(output, run_hash)
    with threadpool_limits(1):  # the products are small, and BLAS threads would change the bytes
        return fit(graph, Lexicon(names) if names else None, settings, seed, progress, checkpoint)


def fit_parents_method(
    graph: Graph, seed: int, device: str, names: bool, **settings: Any
) -> ParentChildEmbedding:
    """`fit` with the signature of the method registry."""
    lexicon = Lexicon(get_names_or_blanks(graph)) if names else None
    return fit(graph, lexicon, SoftmaxSettings(**settings), seed)


def fit(
    graph: Graph,
    lexicon: Lexicon | None,
    settings: SoftmaxSettings,
    seed: int,
    progress: bool = False,
    checkpoint: Checkpoint | None = None,
) -> ParentChildEmbedding:
    """Encode the nodes from their names in `lexicon` or, without one, from the edges."""
    inputs = build_name_inputs(graph, lexicon) if lexicon else build_edge_inputs(graph)
    validate_model_size(inputs.parents.shape[1] * 2 * settings.dim, "parameters", "dim")
    backend = ParentSoftmaxBackend(graph, inputs, settings, seed)
    with np.errstate(over="ignore", invalid="ignore"):  # run_epochs reports a non-finite loss
        history = run_epochs(backend, settings.epochs, progress, checkpoint)
    weights = backend.layer.weights
    model = ParentChildEmbedding(graph.ids, *decode_gaussians(inputs.parents @ weights))
    model.child_parameters = decode_gaussians(inputs.children @ weights)
    if lexicon:
        model.encoder = NameEncoder(lexicon.names, weights[: -len(graph)], lexicon)
    recorded = {"objective": "parents", "names": bool(lexicon), **settings._asdict()}
    model.meta.update(settings=recorded, seed=seed)
    finalize_model(model, graph, history, checkpoint)
    return model
