"""Load the model that a score job evaluates."""

from ggn.benchmark.tasks.steps import ScoreContext
from ggn.core.io.files import add_path_to_errors
from ggn.embeddings.load import adapt_to_graph, load_model
from ggn.embeddings.scorer import Model
from ggn.ontology.graph import Graph


def load_scored_model(context: ScoreContext, graph: Graph, extra: Graph | None = None) -> Model:
    """Load the first of `context.models`. A user's file is interpreted as `ggn evaluate` does.

    It must have every node of `graph`, and may have those of `extra`.
    """
    path = context.models[0]
    model = load_model(path, ids=context.id_maps.get(path))
    with add_path_to_errors(path):
        return adapt_to_graph(model, graph, context.geometry, extra) if context.geometry else model
