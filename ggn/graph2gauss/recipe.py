"""The settings and the inputs of a training run."""

from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array, eye_array

from ggn.core.errors import GgnError
from ggn.core.validation import validate_choice
from ggn.ontology.network import validate_matrix


class EncoderRecipe(NamedTuple):
    dim: int = 64
    hops: int = 1
    hidden: tuple[int, ...] = (512,)
    epochs: int = 2000
    patience: int | None = 100  # None disables early stopping, and selects the last epoch
    scaled: bool = False
    learning_rate: float = 1e-3


def build_inputs(attributes: Any, edges: csr_array) -> csr_array:
    """Return the encoder's input. `attributes` is a matrix, "adjacency" or "one-hot"."""
    node_count = edges.shape[0]
    if isinstance(attributes, str):
        validate_choice("attributes, if not a matrix,", attributes, ("one-hot", "adjacency"))
        identity = eye_array(node_count)
        return csr_array(
            identity if attributes == "one-hot" else edges + identity, dtype=np.float32
        )
    matrix = validate_matrix("the attributes", attributes)
    if matrix.shape[0] != node_count:
        raise GgnError(
            f"the attributes have {matrix.shape[0]:,} rows, but the graph has {node_count:,} nodes"
        )
    return matrix
