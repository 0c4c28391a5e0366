"""The training file of reconstruction. Every fit depends on this module, so it has no metric."""

from ggn.benchmark.tasks.steps import PrepareContext
from ggn.ontology.readers.matrix import read_matrix, write_matrix


def write_paths(context: PrepareContext) -> None:
    write_matrix(read_matrix(context.sources[0]), context.output, with_paths=True)
