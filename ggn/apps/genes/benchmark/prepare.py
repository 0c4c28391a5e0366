"""The graph that the Gaussian measures are fitted to: one namespace of GO."""

from ggn.benchmark.tasks.steps import PrepareContext
from ggn.ontology import go
from ggn.ontology.readers.extract import read_extract
from ggn.ontology.readers.matrix import write_matrix


def prepare_training_graph(context: PrepareContext) -> None:
    graph = read_extract(context.sources[0]).to_graph(
        go.NAMESPACES[context.graph], go.ANNOTATION_RELATIONS, condense=True
    )
    write_matrix(graph, context.output, with_paths=True)
