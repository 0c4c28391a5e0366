"""Sparse products that are evaluated for a few columns of each row.

SciPy would compute full rows, which takes two to six times as long.
"""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array, eye_array

from ggn.core.jit import compile_kernel
from ggn.ontology.sparse import expand_row_indices

_LANE_COUNT = 256  # exceeds every `count` that is passed to `select_top`

_CsrParts = tuple[np.ndarray, np.ndarray, np.ndarray]  # indptr, indices and data


class CandidatePairs(NamedTuple):
    """The pairs (i, nodes[i, k]) of a query and a candidate. Results have the shape of `nodes`."""

    nodes: np.ndarray

    def dot(self, left: csr_array, right: csr_array) -> np.ndarray:
        """Return (left @ right.T)[i, nodes[i, k]]."""
        return _compute_dots(_get_parts(left), _get_parts(right), self.nodes, left.shape[1])

    def get(self, matrix: csr_array | np.ndarray) -> np.ndarray:
        """Return matrix[i, nodes[i, k]]."""
        if isinstance(matrix, np.ndarray):
            return np.take_along_axis(matrix, self.nodes, 1)
        return self.dot(matrix, eye_array(matrix.shape[1], format="csr"))


def to_float32(matrix: csr_array) -> csr_array:
    """Convert to CSR with float32 values and int32 indices."""
    matrix = csr_array(matrix)
    indptr, indices = (np.asarray(x, np.int32) for x in (matrix.indptr, matrix.indices))
    return csr_array((np.asarray(matrix.data, np.float32), indices, indptr), matrix.shape)


def to_binary(matrix: csr_array) -> csr_array:
    matrix = to_float32(matrix)
    matrix.data = np.ones_like(matrix.data)
    return matrix


def replace_values(matrix: csr_array, values: np.ndarray) -> csr_array:
    """The indices are copied, because SciPy may sort those of either matrix in place."""
    parts = values.astype(np.float32), matrix.indices.copy(), matrix.indptr
    return csr_array(parts, matrix.shape)


def count_entries(matrix: csr_array) -> np.ndarray:
    """Return the number of stored entries in each row."""
    return np.diff(matrix.indptr).astype(np.float32)


def get_columns(matrix: csr_array, row: int) -> np.ndarray:
    return matrix.indices[matrix.indptr[row] : matrix.indptr[row + 1]]


def multiply_dense(left: csr_array, right: csr_array, use_max: bool = False) -> np.ndarray:
    """Return left @ right as a dense array. With `use_max`, a maximum replaces each sum."""
    result = np.zeros((left.shape[0], right.shape[1]), np.float32)
    _multiply_rows(_get_parts(left), _get_parts(right), use_max, result)
    return result


def select_top(matrix: csr_array | np.ndarray, count: int, excluded: csr_array) -> csr_array:
    """Keep each row's `count` largest positive entries outside `excluded`, largest first."""
    height, width = matrix.shape
    if isinstance(matrix, np.ndarray):
        matrix = np.asarray(matrix, np.float32)
        indptr = np.arange(height + 1, dtype=np.uint64) * np.uint64(width)
        parts = indptr, np.empty(0, np.uint32), matrix.ravel()
        thresholds = _estimate_thresholds(matrix, count, excluded)
    else:
        parts, thresholds = _get_parts(matrix), np.zeros(height, np.float32)
    columns, values = _select_top_entries(parts, _get_parts(excluded), thresholds, count, width)
    mask = values > 0
    indptr = np.concatenate([[0], np.cumsum(mask.sum(1))]).astype(np.int32)
    return csr_array((values[mask], columns[mask], indptr), matrix.shape)


def _estimate_thresholds(matrix: np.ndarray, count: int, excluded: csr_array) -> np.ndarray:
    """Return for each row a value that at least `count` allowed entries exceed, or 0.

    Without it, most of the time goes to inserting entries that larger ones then evict.
    """
    height, depth = len(matrix), matrix.shape[1] // _LANE_COUNT
    lanes = matrix[:, : depth * _LANE_COUNT].reshape(height, depth, _LANE_COUNT).max(1, initial=0)
    lanes[expand_row_indices(excluded), excluded.indices % _LANE_COUNT] = 0
    return np.nextafter(np.partition(lanes, -count)[:, -count], np.float32(0))


def _get_parts(matrix: csr_array) -> _CsrParts:
    """Fixed dtypes compile each kernel once, and unsigned indices skip numba's wraparound test."""
    indptr, indices = (np.asarray(x, np.int32) for x in (matrix.indptr, matrix.indices))
    return indptr.astype(np.uint64), indices.view(np.uint32), np.asarray(matrix.data, np.float32)


@compile_kernel
def _compute_dots(left: _CsrParts, right: _CsrParts, nodes: np.ndarray, width: int) -> np.ndarray:
    indptr, indices, values = left
    right_indptr, right_indices, right_values = right
    result, row = np.zeros(nodes.shape, np.float32), np.zeros(width, np.float32)
    for i in range(len(nodes)):
        if indptr[i] == indptr[i + 1]:
            continue
        for entry in range(indptr[i], indptr[i + 1]):
            row[indices[entry]] += values[entry]
        for k in range(nodes.shape[1]):
            total = np.float32(0)
            for entry in range(right_indptr[nodes[i, k]], right_indptr[nodes[i, k] + 1]):
                total += row[right_indices[entry]] * right_values[entry]
            result[i, k] = total
        for entry in range(indptr[i], indptr[i + 1]):
            row[indices[entry]] = 0
    return result


@compile_kernel
def _multiply_rows(left: _CsrParts, right: _CsrParts, use_max: bool, result: np.ndarray) -> None:
    indptr, indices, values = left
    right_indptr, right_indices, right_values = right
    for i in range(len(result)):
        for entry in range(indptr[i], indptr[i + 1]):
            value, k = values[entry], indices[entry]
            for right_entry in range(right_indptr[k], right_indptr[k + 1]):
                j, product = right_indices[right_entry], value * right_values[right_entry]
                result[i, j] = max(result[i, j], product) if use_max else result[i, j] + product


@compile_kernel
def _select_top_entries(
    matrix: _CsrParts, excluded: _CsrParts, thresholds: np.ndarray, count: int, width: int
) -> tuple[np.ndarray, np.ndarray]:
    """Insertion sort of the entries above each row's threshold. Empty indices mean dense rows."""
    indptr, indices, values = matrix
    excluded_indptr, excluded_indices, _ = excluded
    columns = np.zeros((len(thresholds), count), np.int32)
    top, excluding_row = np.zeros(columns.shape, np.float32), np.full(width, -1, np.int32)
    for i, threshold in enumerate(thresholds):
        excluding_row[excluded_indices[excluded_indptr[i] : excluded_indptr[i + 1]]] = i
        for entry in range(indptr[i], indptr[i + 1]):
            value = values[entry]
            if value > threshold:
                j = indices[entry] if len(indices) else np.uint32(entry - indptr[i])
                if excluding_row[j] != i:
                    k = count - 1
                    while k > 0 and top[i, k - 1] < value:
                        columns[i, k], top[i, k] = columns[i, k - 1], top[i, k - 1]
                        k -= 1
                    columns[i, k], top[i, k] = j, value
                    threshold = max(threshold, top[i, count - 1])
    return columns, top
