"""The fast recipe's initialization of a large graph from a model of its top quarter.

From a random initialization, subtrees remain interleaved. They separate easily in the small top
subgraph, and every other node is then initialized near its parents. More epochs on the subgraph
would lower the loss, but also the correlation of entropy with depth.
"""

import numpy as np
from scipy.sparse import csr_array

from ggn.core.jit import compile_kernel
from ggn.gaussians.parameters import Parameters
from ggn.ontology.graph import Graph
from ggn.ontology.labels import NodeLabels

_REDUCTION = 4  # the ratio of the nodes in the graph to those in the subgraph
_NOISE = 0.3  # of a new node around its parents, in standard deviations


def extract_top_subgraph(graph: Graph) -> tuple[np.ndarray, Graph]:
    """Return the nodes with the most descendants, which include their ancestors, as a graph too."""
    paths, n = graph.path_lengths, len(graph)
    shuffled = np.random.default_rng(0).permutation(n)  # breaks ties
    descendant_counts = np.bincount(paths.indices, minlength=n)[shuffled]
    nodes = np.sort(shuffled[np.argsort(-descendant_counts, kind="stable")[: n // _REDUCTION]])
    ids, paths = graph.ids[nodes], csr_array(paths[nodes][:, nodes])
    return nodes, Graph.from_path_lengths(ids, paths, NodeLabels(), None, graph.max_pairs)


def propagate_parameters(
    graph: Graph, nodes: np.ndarray, pretrained: Parameters, initial: Parameters
) -> None:
    """Update the random `initial` in place, from the `pretrained` parameters of `nodes`."""
    ancestor_counts = np.diff(graph.path_lengths.indptr)
    new_nodes = np.setdiff1d(np.flatnonzero(ancestor_counts), nodes, assume_unique=True)
    new_nodes = new_nodes[np.argsort(ancestor_counts[new_nodes], kind="stable")]  # parents first
    edges, weights = (graph.adjacency.indptr, graph.adjacency.indices), (ancestor_counts + 0.1) ** 2
    noise = _NOISE * float(np.sqrt(pretrained.diag.mean()))
    for array, values, scale in zip(initial, pretrained, (noise, 0.0, noise), strict=True):
        array[nodes] = values
        _add_parent_means(array.reshape(len(array), -1), scale, new_nodes, edges, weights)


@compile_kernel
def _add_parent_means(
    values: np.ndarray, scale: float, nodes: np.ndarray, edges: tuple, weights: np.ndarray
) -> None:
    """Set values[node] to scale·values[node] plus the mean of its parents by `weights`."""
    indptr, indices = edges
    for node in nodes:
        parents = indices[indptr[node] : indptr[node + 1]]
        total = weights[parents].sum()
        for k in range(values.shape[1]):
            values[node, k] *= scale
            for parent in parents:
                values[node, k] += weights[parent] / total * values[parent, k]
