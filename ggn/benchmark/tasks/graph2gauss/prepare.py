"""Split a citation graph into a training set and test examples."""

import numpy as np

from ggn.benchmark.tasks.graph2gauss.plan import parse_split
from ggn.benchmark.tasks.steps import PrepareContext
from ggn.core.errors import GgnError
from ggn.core.io.archive import Archive, write_arrays
from ggn.graph2gauss.splits import EdgeExamples, create_split_rng, hold_out_nodes, split_edges
from ggn.graph2gauss.training_set import TrainingSet
from ggn.ontology.network import AttributedGraph, to_attributed_graph

_VALIDATION_FRACTION, _TEST_FRACTION = 0.10, 0.05


def write_training(context: PrepareContext) -> None:
    network = _read_network(context.sources[0])
    if not context.split.startswith("classes"):
        return split_network(network, context.split)[0].save(context.output)
    # Train on all edges, for as many steps as a run with validation selected. The training loss
    # cannot select them: it keeps falling long after the validation score peaks.
    steps = Archive(context.sources[1]).read_meta()["best_epoch"]
    unlabelled = AttributedGraph(network.ids, network.edges, network.attributes)
    TrainingSet(unlabelled, np.array(network.edges.nonzero()), steps=steps).save(context.output)


def write_truth(context: PrepareContext) -> None:
    _, test = split_network(_read_network(context.sources[0]), context.split)
    write_arrays(context.output, test._asdict(), {"kind": "truth"})


def split_network(network: AttributedGraph, split: str) -> tuple[TrainingSet, EdgeExamples]:
    kind, percent, seed = parse_split(split)
    rng, attributes = create_split_rng(seed), network.attributes
    assert attributes is not None
    if kind == "hidden":
        nodes, test = hold_out_nodes(network.edges, int(percent) / 100, rng)
        subgraph = network.edges[nodes][:, nodes]
        edges, validation, _ = split_edges(subgraph, _VALIDATION_FRACTION, 0, rng)
        training = AttributedGraph(network.ids[nodes], edges, attributes[nodes])
        return TrainingSet(training, np.array(subgraph.nonzero()), validation), test
    # A small fraction of the edges cannot cover every node, so then no cover is reserved.
    is_dense = kind != "share"
    fraction = _TEST_FRACTION if is_dense else 1 - _VALIDATION_FRACTION - int(percent) / 100
    edges, validation, test = split_edges(
        network.edges, _VALIDATION_FRACTION, fraction, rng, is_dense
    )
    training = AttributedGraph(network.ids, edges, attributes)
    queries = np.hstack(test)[:, get_query_order(test)]
    return TrainingSet(training, np.array(edges.nonzero()), validation, queries), test


def get_query_order(test: EdgeExamples) -> np.ndarray:
    """Sort by node, so that a query's index does not reveal whether it is an edge."""
    return np.lexsort(np.hstack(test))


def _read_network(path: str) -> AttributedGraph:
    network = to_attributed_graph(path)
    if network.attributes is None or network.labels is None:
        raise GgnError(f"{path}: the experiments need node attributes and labels")
    return network
