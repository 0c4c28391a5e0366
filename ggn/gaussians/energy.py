"""The energy E[i,j] = KL(N_j ‖ N_i) and the entropy, in float64.

E[i,j] is low when j is a parent of i. It is the inner product of the child's features u_i and the
parent's features v_j, with Λ = Σ⁻¹:

    E[i,j] = ½ Λ_i·(Σ_j + μ_jμ_jᵀ) − (Λ_iμ_i)·μ_j + ½ (μ_iᵀΛ_iμ_i + log|Σ_i| − d) − ½ log|Σ_j|

The dense layout stores the lower triangles of the two matrices in the first term. The Woodbury
layout needs only O(d) features: with Λ = D⁻¹ − AᵀA and Q = [μ, P]ᵀ, it stores their diagonals,
and the energy has the further term −½ ‖A_i Q_jᵀ‖².
"""

from __future__ import annotations

from functools import cached_property
from typing import NamedTuple

import numpy as np

from ggn.core.errors import GgnError
from ggn.core.jit import compile_kernel
from ggn.core.limits import MAX_PARAMETERS
from ggn.gaussians.parameters import Parameters, is_dense_cheaper

ROLES = ("child", "parent")
# Bounds a temporary array. NumPy also processes this many floats before numba has been imported.
_FLOATS_PER_BLOCK = 3_000_000
# The dense layout is used only while it has at most this many features per parameter.
_MAX_DENSE_RATIO = 4


class Factorization(NamedTuple):
    vectors: np.ndarray  # (n, r + 1, d): Q = [μ, P]ᵀ
    diag: np.ndarray  # (n, d)
    basis: np.ndarray  # (n, r, d + r): orthonormal rows that span the columns of [D^-½ P; I]
    log_det: np.ndarray  # (n,): log|Σ|

    def take(self, nodes: np.ndarray | slice) -> Factorization:
        return Factorization._make(array[nodes] for array in self)


class EnergyScorer:
    """Scores pairs of nodes by their energy. By default, `children` equals `parents`."""

    higher_is_closer = symmetric = False

    def __init__(self, parents: Parameters, children: Parameters | None = None) -> None:
        self._parameters, self._child_parameters = parents, children or parents
        _, dim, rank = parents.factor.shape
        self._is_dense = is_dense_cheaper(dim, rank) and dim / 2 <= _MAX_DENSE_RATIO * (rank + 2)

    def take(self, nodes: np.ndarray) -> EnergyScorer:
        """Return a scorer of only `nodes`, which does not factorize the other nodes."""
        parents, children = self._parameters, self._child_parameters
        selected = parents.take(nodes)
        return EnergyScorer(selected, selected if children is parents else children.take(nodes))

    def entropy(self) -> np.ndarray:
        dim = self._parameters.mean.shape[1]
        return 0.5 * (dim * (1 + np.log(2 * np.pi)) + self._parents.log_det)

    def score(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        """Return E[first[k], second[k]] for each k, without the cancellation of the features."""
        first, second = (np.ascontiguousarray(nodes, np.int64) for nodes in (first, second))
        parents, children = self._parameters, self._child_parameters
        n, dim, rank = parents.factor.shape
        if n * dim * (rank + 1) > _FLOATS_PER_BLOCK and 0 < len(first) < n / 2:
            # Few pairs of a large model: factorize only their nodes.
            pairs = np.arange(len(first))
            energies = EnergyScorer(parents.take(second), children.take(first)).score(pairs, pairs)
        elif len(first) * dim * (rank + 1) < _FLOATS_PER_BLOCK:
            energies = _score_pairs_numpy(self._children, self._parents, first, second)
        else:
            energies = _score_pairs_numba(self._children, self._parents, first, second)
        return np.where((first == second) & (children is parents), 0, energies.clip(0))

    def score_rows(self, nodes: np.ndarray, among: np.ndarray | slice = slice(None)) -> np.ndarray:
        """Return the matrix E[nodes, among]."""
        return self._score_children(self._children.take(nodes), among)

    def _score_children(self, children: Factorization, among: np.ndarray | slice) -> np.ndarray:
        energies = _compute_features(children, "child", self._is_dense) @ self._v[among].T
        if not self._is_dense:
            Q = self._parents.vectors[among]
            for a in np.sqrt(0.5) * _compute_correction(children).swapaxes(0, 1):
                for q in Q.swapaxes(0, 1):
                    cross_term = a @ q.T
                    energies -= np.square(cross_term, out=cross_term)
        return energies

    @cached_property
    def _origin(self) -> np.ndarray:
        # KL is invariant to translation, and the features cancel less if the means are centred.
        return np.median(self._parameters.mean, axis=0)

    @cached_property
    def _parents(self) -> Factorization:
        return factorize(self._parameters, self._origin)

    @cached_property
    def _children(self) -> Factorization:
        is_same = self._child_parameters is self._parameters
        return self._parents if is_same else factorize(self._child_parameters, self._origin)

    @cached_property
    def _v(self) -> np.ndarray:
        return _compute_features(self._parents, "parent", self._is_dense)


def factorize(parameters: Parameters, origin: np.ndarray | float = 0.0) -> Factorization:
    """Translate the means by −`origin`, and factorize the covariances.

    The QR decomposition of [D^-½ P; I] gives the Cholesky factor of I + PᵀD⁻¹P without forming
    that matrix, which rounding makes singular when P is very large.
    """
    mean, diag, factor = parameters
    n, d, r = factor.shape
    if r > d:  # d columns give the same PPᵀ, and keep the basis from growing with r²
        factor, r = np.linalg.qr(factor.mT.astype(np.float64), mode="r").mT, d
    vectors, basis = np.empty((n, r + 1, d)), np.empty((n, r, d + r))
    vectors[:, 0], vectors[:, 1:] = mean.astype(np.float64) - origin, factor.mT
    diag = np.ascontiguousarray(diag, np.float64)
    log_det = np.log(diag).sum(1)
    for block in _split_nodes(n, (r + 1) * (d + r)):
        basis[block, :, :d] = vectors[block, 1:] / np.sqrt(diag[block, None])
        basis[block, :, d:] = np.eye(r)
        Q, R = np.linalg.qr(basis[block].mT)
        basis[block] = Q.mT
        log_det[block] += 2 * np.log(np.abs(np.linalg.diagonal(R))).sum(1)
    return Factorization(vectors, diag, basis, log_det)


def compute_features(parameters: Parameters, role: str) -> np.ndarray:
    """Return u for the `role` "child" and v for "parent", such that E[i,j] = u[i] · v[j].

    A row depends only on its node. The layout is dense, or at rank 0 diagonal.
    """
    n, d, r = parameters.factor.shape
    if n * d * (d if r else 1) > MAX_PARAMETERS:
        raise GgnError(f"the features would be over {MAX_PARAMETERS:,} numbers; pass fewer terms")
    return _compute_features(factorize(parameters), role, is_dense=r > 0)


def _compute_features(nodes: Factorization, role: str, is_dense: bool) -> np.ndarray:
    n, d = nodes.diag.shape
    compute = _compute_u if role == "child" else _compute_v
    blocks = _split_nodes(n, d * d if is_dense else d * nodes.vectors.shape[1])
    return np.concatenate([compute(nodes.take(block), is_dense) for block in blocks])


def _split_nodes(n: int, floats_per_node: int) -> list[slice]:
    size = max(_FLOATS_PER_BLOCK // floats_per_node, 1)
    return [slice(start, start + size) for start in range(0, max(n, 1), size)]


def _compute_correction(nodes: Factorization) -> np.ndarray:
    """Return A, of shape (n, r, d), such that Λ = D⁻¹ − AᵀA."""
    return nodes.basis[:, :, : nodes.diag.shape[1]] / np.sqrt(nodes.diag[:, None])


def _compute_u(nodes: Factorization, is_dense: bool) -> np.ndarray:
    A, mean, inverse = _compute_correction(nodes), nodes.vectors[:, 0], 1 / nodes.diag
    n, r, d = A.shape
    if is_dense:
        row, column = np.tril_indices(d)
        precision = (row == column) * inverse[:, row] - (A.mT @ A)[:, row, column]
        quadratic = [np.where(row == column, 0.5, 1) * precision]
    else:
        quadratic = [0.5 * inverse, -0.5 * np.square(A).sum(1)] if r else [0.5 * inverse]
    precision_mean = inverse * mean - (A.mT @ (A @ mean[:, :, None]))[:, :, 0]
    constant = 0.5 * (nodes.log_det + (precision_mean * mean).sum(1) - d)
    return np.column_stack([*quadratic, -precision_mean, constant, np.ones(n)])


def _compute_v(nodes: Factorization, is_dense: bool) -> np.ndarray:
    Q, diag, basis, log_det = nodes
    if is_dense:
        row, column = np.tril_indices(diag.shape[1])
        quadratic = [(row == column) * diag[:, row] + (Q.mT @ Q)[:, row, column]]
    else:
        second_moment = diag + np.square(Q).sum(1)
        quadratic = [second_moment, diag] if basis.shape[1] else [second_moment]
    return np.column_stack([*quadratic, Q[:, 0], np.ones(len(Q)), -0.5 * log_det])


def _score_pairs_numpy(
    children: Factorization, parents: Factorization, first: np.ndarray, second: np.ndarray
) -> np.ndarray:
    """xᵀΛx is the squared distance of [D^-½ x; 0] from the basis, so no large terms cancel."""
    x, d = parents.vectors[second], parents.diag.shape[1]
    child = children.take(first[:1] if (first == first[:1]).all() else first)
    x[:, 0] -= child.vectors[:, 0]
    x /= np.sqrt(child.diag)[:, None]
    residual = (x @ child.basis[:, :, :d].mT) @ child.basis
    residual[:, :, :d] -= x
    precision = (1 - np.square(child.basis[:, :, :d]).sum(1)).clip(0) / child.diag  # diag(Λ)
    trace = np.square(residual).sum((1, 2)) + (precision * parents.diag[second]).sum(1)
    return 0.5 * (trace + child.log_det - parents.log_det[second] - d)


@compile_kernel
def _score_pairs_numba(
    children: Factorization, parents: Factorization, first: np.ndarray, second: np.ndarray
) -> np.ndarray:
    """`_score_pairs_numpy` in O(d) temporary memory."""
    basis, d, r = children.basis, children.diag.shape[1], children.basis.shape[1]
    energies = np.empty(len(first))
    scale, precision, x = np.empty(d), np.empty(d), np.empty(d + r)
    for pair in range(len(first)):
        i, j = first[pair], second[pair]
        if pair == 0 or i != first[pair - 1]:
            for k in range(d):
                scale[k], remainder = 1 / np.sqrt(children.diag[i, k]), 1.0
                for p in range(r):
                    remainder -= basis[i, p, k] ** 2
                precision[k] = max(remainder, 0.0) / children.diag[i, k]
        total = children.log_det[i] - parents.log_det[j] - d
        for k in range(d):
            total += precision[k] * parents.diag[j, k]
        for q in range(r + 1):
            for k in range(d):
                x[k] = scale[k] * (parents.vectors[j, q, k] - (q == 0) * children.vectors[i, 0, k])
            x[d:] = 0.0
            for p in range(r):
                projection = 0.0
                for k in range(d + r):
                    projection += basis[i, p, k] * x[k]
                for k in range(d + r):
                    x[k] -= projection * basis[i, p, k]
            for k in range(d + r):
                total += x[k] * x[k]
        energies[pair] = 0.5 * total
    return energies
