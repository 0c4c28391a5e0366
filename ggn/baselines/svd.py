"""SVD-anc and SVD-des: a truncated SVD of the reflexive ancestor relation, or of its transpose."""

import numpy as np
from scipy.sparse import sparray
from sklearn.utils.extmath import randomized_svd

from ggn.embeddings.vectors import VectorEmbedding
from ggn.ontology.graph import Graph
from ggn.ontology.information_content import compute_ancestor_steps


def factorize_closure(
    graph: Graph, seed: int, device: str, transpose: bool, dim: int, iterations: int
) -> VectorEmbedding:
    closure = compute_ancestor_steps(graph).sign().astype(np.float32)
    matrix = closure.T if transpose else closure
    return VectorEmbedding(graph.ids, compute_scaled_left_vectors(matrix, dim, iterations, seed))


def compute_scaled_left_vectors(
    matrix: np.ndarray | sparray, rank: int, iterations: int, seed: int
) -> np.ndarray:
    """UΣ of a randomized SVD with `iterations` power iterations, in at most `rank` columns."""
    left, values, _ = randomized_svd(matrix, rank, n_iter=iterations, random_state=seed)
    return left * values
