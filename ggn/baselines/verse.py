"""VERSE: dot products fitted to personalized PageRank by noise-contrastive estimation.

Each sample has the original's distribution, but consecutive samples share rows, which then stay in
the CPU cache: a block of sources alternates, and negatives come from a small sliding pool. Both
follow random permutations of the nodes, so that every node is used equally often.
"""

import numpy as np

from ggn.baselines.sampling import (
    compile_sampler,
    generate_bits,
    generate_key,
    to_fraction,
    to_index,
)
from ggn.baselines.sgd import apply_steps
from ggn.embeddings.vectors import VectorEmbedding
from ggn.ontology.graph import Graph
from ggn.ontology.sparse import build_float_adjacency

_CONTINUE_PROBABILITY = 0.85
_NEGATIVE_COUNT = 3
_RATE = 0.0025
_SOURCES_PER_BLOCK = 64
_SAMPLES_PER_SOURCE = 32  # in one block
_POOL_SIZE = 16
_SAMPLES_PER_SHIFT = 8  # after which the pool slides by one node


def fit_verse(
    graph: Graph, seed: int, device: str, dim: int, samples_per_node: int, directed: bool
) -> VectorEmbedding:
    node_count, rng, edges = (
        len(graph),
        np.random.default_rng(seed),
        build_float_adjacency(graph, directed),
    )
    vectors = rng.random((node_count, dim), np.float32) - 0.5
    biases = np.log([node_count, *[node_count / _NEGATIVE_COUNT] * _NEGATIVE_COUNT], dtype="f4")
    links = edges.indptr.astype(np.uint32), edges.indices.astype(np.uint32)
    nodes = np.arange(node_count, dtype=np.uint32)
    shifts_per_source = _SAMPLES_PER_SOURCE // _SAMPLES_PER_SHIFT
    for remaining in range(samples_per_node, 0, -_SAMPLES_PER_SOURCE):
        sources, repeats = rng.permutation(nodes), min(remaining, _SAMPLES_PER_SOURCE)
        noise_count = node_count * shifts_per_source + _POOL_SIZE
        noise = rng.permutation(np.resize(rng.permutation(nodes), noise_count))
        for start in range(0, node_count, _SOURCES_PER_BLOCK):
            block = sources[start : start + _SOURCES_PER_BLOCK]
            samples = np.empty((len(block) * repeats, 2 + _NEGATIVE_COUNT), np.uint32)
            _fill_samples(
                samples, block, noise[start * shifts_per_source :], *links, generate_key(rng)
            )
            apply_steps(vectors, vectors, samples, biases, _RATE, True)
    return VectorEmbedding(graph.ids, vectors)


@compile_sampler
def _fill_samples(
    samples: np.ndarray,
    sources: np.ndarray,
    noise: np.ndarray,
    indptr: np.ndarray,
    indices: np.ndarray,
    key: np.uint64,
) -> None:
    """Fill each row with a source, the end of a walk from it, and negatives from the pool."""
    counter = 0
    for sample in range(len(samples)):
        node = samples[sample, 0] = sources[sample % len(sources)]
        while True:
            counter += 1
            bits, degree = generate_bits(key, counter), indptr[node + 1] - indptr[node]
            if not degree or to_fraction(bits) >= _CONTINUE_PROBABILITY:
                break
            node = indices[indptr[node] + to_index(bits, degree)]
        samples[sample, 1], pool = node, noise[sample // _SAMPLES_PER_SHIFT :]
        for k in range(_NEGATIVE_COUNT):
            counter += 1
            samples[sample, 2 + k] = pool[to_index(generate_bits(key, counter), _POOL_SIZE)]
