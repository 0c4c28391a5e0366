"""Poincaré (Nickel and Kiela 2017), order (Vendrov et al. 2016) and Gumbel boxes (Dasgupta et al.
2020). They share the sampler and the optimizer, so they differ only in their geometry.
"""

import numpy as np
from scipy.sparse import csr_array

from ggn.baselines.sampling import (
    build_alias_table,
    compile_sampler,
    fill_weighted_samples,
    generate_bits,
    generate_key,
    to_fraction,
    to_index,
)
from ggn.baselines.shape_steps import NEGATIVE_COUNT, apply_steps
from ggn.core.validation import validate_choice
from ggn.embeddings.shape_energy import BOX, POINCARE, SHAPE_GEOMETRIES
from ggn.embeddings.shapes import ShapeEmbedding
from ggn.ontology.graph import Graph
from ggn.ontology.sparse import expand_row_indices

_SAMPLES_PER_CHUNK = 20_000
_INITIAL_SQUARED_GRADIENT = 0.1
_FILTER_BITS = 256


def fit_shapes(
    graph: Graph,
    seed: int,
    device: str,
    geometry: str,
    parameters: int,
    samples_per_node: int,
    learning_rate: float,
    fade: float,
    near: float,
    knob: float = 0.0,
    loss: str = "softmax",
    paths: csr_array | None = None,
) -> ShapeEmbedding:
    """Train `parameters` values for each node.

    Args:
        fade: the factor by which a pair's sampling probability decays per step of its path.
        near: the fraction of negatives that a short random walk selects.
        knob: the boxes' temperature. In the ball, the weight of depth in the score only.
        loss: "softmax", or "own" for the loss of the geometry's paper.
        paths: the positive pairs and their path lengths; by default all ancestor pairs.
    """
    validate_choice("loss", loss, ("softmax", "own"))
    paths = graph.path_lengths if paths is None else paths
    rng, kind = np.random.default_rng(seed), SHAPE_GEOMETRIES.index(geometry)
    points = _initialize_points(kind, len(graph), parameters, rng)
    if not paths.nnz:
        return ShapeEmbedding(graph.ids, points, geometry, knob)
    state = points, np.full(len(graph), _INITIAL_SQUARED_GRADIENT), np.float32(knob)
    sampler = PairSampler(graph, paths, fade, near, corrupt_children=loss == "own")
    sample_count = samples_per_node * len(graph)
    scratch = np.empty((3, max(points.shape[1], 1 + NEGATIVE_COUNT)), np.float32)
    size = max(min(_SAMPLES_PER_CHUNK, sample_count // 50), 1)
    for start in range(0, sample_count, size):
        # The warm-up is Nickel and Kiela's burn-in: directions converge before the norms grow.
        factor = min(0.1 + 18 * start / sample_count, 1, 2 - 2 * start / sample_count)
        pairs, counts = sampler.sample_pairs(size, rng)
        rate = float(learning_rate * factor)
        apply_steps(kind, *state, loss == "softmax", pairs, counts, rate, scratch)
    return ShapeEmbedding(graph.ids, points, geometry, knob)


def _initialize_points(
    kind: int, node_count: int, parameters: int, rng: np.random.Generator
) -> np.ndarray:
    if kind == BOX:
        lower = rng.random((node_count, max(parameters // 2, 1)), np.float32)
        return np.hstack([lower, lower + 3 + rng.random(lower.shape, np.float32)])
    width = 2e-3 if kind == POINCARE else 0.2
    return (rng.random((node_count, parameters), np.float32) - 0.5) * width


class PairSampler:
    """Samples positive pairs of `paths`, and negatives that replace one of their endpoints.

    The replaced endpoint is the parent, or with `corrupt_children` each endpoint in turn.
    """

    def __init__(
        self,
        graph: Graph,
        paths: csr_array,
        decay: float,
        walk_fraction: float,
        corrupt_children: bool,
    ) -> None:
        self._walk_fraction, self._corrupt_children = float(walk_fraction), corrupt_children
        children, ancestors = expand_row_indices(paths), paths.indices
        self._positives = np.column_stack([children, ancestors]).astype(np.uint32)
        self._alias_table = build_alias_table(decay ** (paths.data - 1.0))
        self._links, self._paths = (
            (matrix.indptr.astype(np.uint32), matrix.indices.astype(np.uint32))
            for matrix in (csr_array(graph.adjacency + graph.adjacency.T), paths)
        )
        # A Bloom filter of each node's ancestors rules out most pairs without a search.
        filters = np.zeros((len(graph), _FILTER_BITS), bool)
        filters[children, ancestors % _FILTER_BITS] = True
        self._filters = np.packbits(filters, axis=1, bitorder="little")

    def sample_pairs(self, size: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """Return `pairs` and `counts` of `size` samples for `apply_steps`."""
        indices, counts = np.empty(size, np.uint32), np.empty(size, np.int64)
        fill_weighted_samples(indices, self._alias_table, generate_key(rng))
        pairs = np.zeros((size, 1 + NEGATIVE_COUNT, 2), np.uint32)
        pairs[:, 0] = self._positives[indices]
        nodes, queue = np.empty((2, size * NEGATIVE_COUNT), np.uint32)
        key, mode = generate_key(rng), self._corrupt_children
        _sample_replacements(pairs, self._walk_fraction, mode, *self._links, key, nodes, queue)
        _store_negatives(pairs, nodes, mode, *self._paths, self._filters, counts)
        return pairs, counts


@compile_sampler
def _sample_replacements(
    pairs: np.ndarray,
    walk_fraction: float,
    corrupt_children: bool,
    indptr: np.ndarray,
    neighbors: np.ndarray,
    key: np.uint64,
    nodes: np.ndarray,
    queue: np.ndarray,
) -> None:
    """Fill `nodes` with the ends of walks of 2, 3 or 4 steps from the retained endpoint.

    Beyond `walk_fraction`, half are sampled by degree and half uniformly. Selections are written
    as arithmetic, because random branches would be mispredicted.
    """
    count = np.uint64(0)
    for sample in range(len(pairs)):
        for k in range(NEGATIVE_COUNT):
            index = np.uint64(sample * NEGATIVE_COUNT + k)
            bits = generate_bits(key, index)
            retained, fraction = pairs[sample, 0, k & corrupt_children], to_fraction(bits)
            by_degree = neighbors[to_index(bits, len(neighbors))]
            uniform = to_index(bits, len(indptr) - 1)
            node = uniform + (by_degree - uniform) * np.uint64(fraction < (1 + walk_fraction) / 2)
            is_walk = np.uint64(fraction < walk_fraction)
            nodes[index], queue[count] = node + (retained - node) * is_walk, index
            count += is_walk
    for hop in range(1, 5):
        next_count = np.uint64(0)
        for k in range(np.int64(count)):
            walk, bits = queue[k], generate_bits(key, hop * len(nodes) + k)
            start, stop = indptr[nodes[walk]], indptr[nodes[walk] + np.uint64(1)]
            nodes[walk], queue[next_count] = neighbors[start + to_index(bits, stop - start)], walk
            next_count += np.uint64(hop < 2 + np.int64(walk % np.uint32(3)))
        count = next_count


@compile_sampler
def _store_negatives(
    pairs: np.ndarray,
    nodes: np.ndarray,
    corrupt_children: bool,
    indptr: np.ndarray,
    ancestors: np.ndarray,
    filters: np.ndarray,
    counts: np.ndarray,
) -> None:
    """Append each pair with a replacement from `nodes` to its sample, unless it is positive."""
    for sample in range(len(pairs)):
        child, parent, count = pairs[sample, 0, 0], pairs[sample, 0, 1], np.uint64(1)
        for k in range(NEGATIVE_COUNT):
            node = nodes[sample * NEGATIVE_COUNT + k]
            source, target = (node, parent) if k & corrupt_children else (child, node)
            is_positive, bit = source == target, target % np.uint32(_FILTER_BITS)
            if filters[source, bit >> np.uint32(3)] >> (bit & np.uint32(7)) & np.uint8(1):
                for entry in range(indptr[source], indptr[source + np.uint64(1)]):
                    is_positive |= ancestors[entry] == target
            pairs[sample, count, 0], pairs[sample, count, 1] = source, target
            count += np.uint64(not is_positive)
        counts[sample] = count
