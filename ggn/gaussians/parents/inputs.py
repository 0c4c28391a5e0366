"""The sparse inputs of the linear encoder."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array, eye_array, hstack

from ggn.gaussians.parents.model import compute_name_features
from ggn.ontology.graph import Graph
from ggn.ontology.lexicon import Lexicon
from ggn.ontology.sparse import normalize_rows_l2

_DECAY = 0.5  # of an ancestor's weight, per edge of its path
_MAX_PATH_LENGTH = 5
_MIN_CO_PARENT_WEIGHT = 0.1  # without it, a hub would add thousands of features to each edge


class EncoderInputs(NamedTuple):
    """The last n columns are one-hot for `parents`, which gives each parent a free residual."""

    children: csr_array  # by node
    parents: csr_array  # by node
    edges: csr_array  # by edge: the features of its child, without those that leak its parent


def build_name_inputs(graph: Graph, lexicon: Lexicon) -> EncoderInputs:
    features = compute_name_features(lexicon.node_features)
    return build_feature_inputs(graph, features, features)


def build_feature_inputs(graph: Graph, children: csr_array, parents: csr_array) -> EncoderInputs:
    # Train without the features that only one term has: the model would lack those of a new term.
    term_counts = np.bincount(csr_array(children + parents).indices, minlength=children.shape[1])
    common = csr_array(children.multiply(term_counts > 1))
    common.eliminate_zeros()
    return _append_residuals(children, parents, common[graph.adjacency.nonzero()[0]])


def build_edge_inputs(graph: Graph) -> EncoderInputs:
    """A child's features are its ancestors and its co-parents, the other parents of its children.

    A parent has only its residual.
    """
    edges = graph.adjacency.astype(np.float32)
    identity = eye_array(len(graph), dtype=np.float32, format="csr")
    paths = graph.path_lengths.astype(np.float32)
    paths.data = np.where(paths.data <= _MAX_PATH_LENGTH, _DECAY**paths.data, 0).astype(np.float32)
    ancestors, (child, parent) = paths + identity, edges.nonzero()
    co_parents = csr_array(edges.T @ edges)
    co_parents = normalize_rows_l2(csr_array(co_parents - co_parents.multiply(identity)))
    co_parents = _DECAY * csr_array(co_parents.multiply(co_parents > _MIN_CO_PARENT_WEIGHT))
    all_paths = normalize_rows_l2(edges @ ancestors)
    other_paths = normalize_rows_l2(csr_array(edges[child] - identity[parent]) @ ancestors)
    by_node = hstack([all_paths + _DECAY * identity, co_parents], format="csr")
    by_edge = hstack([other_paths + _DECAY * identity[child], co_parents[child]], format="csr")
    return _append_residuals(by_node, csr_array(by_node.shape), by_edge)


def _append_residuals(children: csr_array, parents: csr_array, edges: csr_array) -> EncoderInputs:
    n = children.shape[0]
    residuals = csr_array((n, n)), eye_array(n, format="csr"), csr_array((edges.shape[0], n))
    blocks = zip((children, parents, edges), residuals, strict=True)
    return EncoderInputs._make(hstack(pair, format="csr", dtype=np.float32) for pair in blocks)
