"""What both numba back ends share: the blocked parameter layout, the thread pool, and Adam."""

import sys
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types

from ggn.gaussians.backends.base import GaussianBackend
from ggn.gaussians.backends.numba import simd
from ggn.gaussians.backends.numba.loss import build_coefficients
from ggn.gaussians.backends.numba.nodes import FeatureLayout, build_layout
from ggn.gaussians.backends.numba.simd import View, inline, intrinsic, subroutine
from ggn.gaussians.parameters import Parameters
from ggn.gaussians.schedule import AdamStep
from ggn.gaussians.settings import MIN_VARIANCE, TrainingSettings
from ggn.ontology.graph import Graph
from ggn.ontology.paths import compute_depth_first_order
from ggn.ontology.sparse import expand_row_indices

_BLOCKS_PER_COPY = 1024  # bounds the temporary memory of a change of layout
_YIELD_FUNCTION = "SwitchToThread" if sys.platform == "win32" else "sched_yield"
# Arithmetic on denormal floats is a hundred times slower. This offset keeps Adam's moments normal,
# and is too small to change a parameter.
_GRADIENT_OFFSET = 1e-16


class NumbaBackend(GaussianBackend):
    """The kernels renumber node `_order[i]` as i, so that related nodes are close in memory."""

    _state: np.ndarray  # (3, blocks, parameters, lanes): the values, and Adam's two moments
    _scratch: Sequence[object]  # by thread

    def __init__(self, graph: Graph, settings: TrainingSettings, threads: int) -> None:
        self._settings, self._layout = settings, build_layout(settings)
        self._order = compute_depth_first_order(_build_spanning_tree(graph))
        self._coefficients = build_coefficients(graph, settings)
        self._pool = ThreadPoolExecutor(max(1, threads - 1))

    def get_parameters(self) -> Parameters:
        mean, diag, factor = self._unpack_blocks(self._state[0])
        return Parameters(mean, diag.clip(min=MIN_VARIANCE, out=diag), factor)

    def get_state(self) -> dict[str, np.ndarray]:
        return {"state": self._state}

    def _set_parameters(self, parameters: Parameters) -> None:
        """Lanes after the last node are padded with ones."""
        _, block_count, _, lanes = self._state.shape
        for first in range(0, block_count, _BLOCKS_PER_COPY):
            target = self._state[0, first : first + _BLOCKS_PER_COPY].transpose(0, 2, 1)
            nodes = self._order[first * lanes : (first + len(target)) * lanes]
            padded = np.ones((len(target) * lanes, target.shape[2]), np.float32)
            padded[: len(nodes)] = parameters.take(nodes).to_stacked().reshape(len(nodes), -1)
            target[:] = padded.reshape(target.shape)

    def _unpack_blocks(self, blocks: np.ndarray) -> Parameters:
        """Convert an array of shape (blocks, parameters, lanes) to the graph's node order."""
        (block_count, _, lanes), n, dim = blocks.shape, len(self._order), self._settings.dim
        shapes = (n, dim), (n, dim), (n, dim, self._settings.rank)
        result = Parameters(*(np.empty(shape, np.float32) for shape in shapes))
        for first in range(0, block_count, _BLOCKS_PER_COPY):
            nodes = self._order[first * lanes : (first + _BLOCKS_PER_COPY) * lanes]
            by_lane = blocks[first : first + _BLOCKS_PER_COPY].transpose(0, 2, 1)
            stacked = by_lane.reshape(-1, self._settings.rank + 2, dim)[: len(nodes)]
            for target, values in zip(result, Parameters.from_stacked(stacked), strict=True):
                target[nodes] = values
        return result

    def _launch(self, kernel: Callable[..., None], bounds: np.ndarray, *arguments: object) -> None:
        """Run `kernel` on every thread. The threads claim chunks through one atomic counter."""
        common = np.zeros(1, np.int64), bounds
        futures = [self._pool.submit(kernel, *common, x, *arguments) for x in self._scratch[1:]]
        kernel(*common, self._scratch[0], *arguments)
        for future in futures:
            future.result()


def _build_spanning_tree(graph: Graph) -> Graph:
    """Keep, of each node's parents, the one with the most ancestors."""
    edges, ancestor_counts = graph.adjacency, np.diff(graph.path_lengths.indptr)
    has_parent = np.diff(edges.indptr) > 0
    by_depth = np.lexsort((-ancestor_counts[edges.indices], expand_row_indices(edges)))
    parents = edges.indices[by_depth[edges.indptr[:-1][has_parent]]]
    return Graph(graph.ids, np.flatnonzero(has_parent), parents)


@intrinsic
def wait_until(typing: Any, counter: Any, count: Any) -> Any:
    """Yield the core to other threads until the atomic `counter` has reached `count`."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        data = context.make_array(counter)(context, builder, values[0]).data
        poll, pause, done = (builder.append_basic_block() for _ in range(3))
        builder.branch(poll)
        builder.position_at_end(poll)
        current = builder.load_atomic(data, "acquire", 8)
        builder.cbranch(builder.icmp_signed("<", current, values[1]), pause, done)
        builder.position_at_end(pause)
        simd.emit_call(builder, _YIELD_FUNCTION, ir.IntType(32))
        builder.branch(poll)
        builder.position_at_end(done)

    return types.void(counter, types.int64), generate


@subroutine
def apply_adam(
    layout: FeatureLayout, state: View, grad: View, grad_scale: float, step: AdamStep
) -> None:
    """`state` holds a block's parameters and two moments. A clamped variance has no gradient."""
    rate, beta1, beta2, correction, epsilon = step
    size = layout.parameter_count
    m, v = state + size, state + 2 * size
    for k in range(size - layout.dim, size):
        grad[k] *= simd.greater_equal(state[k], MIN_VARIANCE)
    for k in range(size):
        g = grad[k] * grad_scale + _GRADIENT_OFFSET
        mean, square = beta1 * m[k] + (1 - beta1) * g, beta2 * v[k] + (1 - beta2) * g * g
        m[k], v[k] = mean, square
        state[k] -= rate * mean / (simd.sqrt(square * correction) + epsilon)


@inline
def apply_nesterov_adam(
    layout: FeatureLayout, theta: View, grad: View, m: View, v: View, step: AdamStep
) -> None:
    """Update the parameters `theta`, and project the variances back to `MIN_VARIANCE`."""
    rate, beta1, beta2, correction, epsilon = step
    size = layout.parameter_count
    for k in range(size):
        for array in (theta, m, v):
            simd.prefetch_vector(array + (size + k))
        m[k] = beta1 * m[k] + (1 - beta1) * grad[k]
        v[k] = beta2 * v[k] + (1 - beta2) * grad[k] * grad[k]
        update = (beta1 * m[k] + (1 - beta1) * grad[k]) / (simd.sqrt(v[k] * correction) + epsilon)
        value = theta[k] - rate * update
        theta[k] = value if k < size - layout.dim else simd.maximum(value, MIN_VARIANCE)
