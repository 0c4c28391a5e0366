"""The measure `overlap`, which compares the terms of one enrichment result."""

from collections.abc import Sequence

import numpy as np
from scipy.sparse import csr_array, eye_array

from ggn.ontology.graph import Graph
from ggn.ontology.information_content import compute_ancestor_steps, compute_intrinsic_ic

# The weights of three cosines: of each term's descendants among the enriched terms, of all its
# descendants, and of its ancestors. benchmarks/summary_search.py chose them.
OVERLAP_WEIGHTS = (0.5, 0.25, 0.25)
_DECAY = 0.8


def compute_overlap(graph: Graph, terms: np.ndarray, weights: Sequence[float]) -> np.ndarray:
    # Annotations propagate to ancestors, so terms with the same descendants have the same genes.
    descendants = csr_array(graph.path_lengths[:, terms].T, dtype=bool)
    descendants += eye_array(len(graph), dtype=bool, format="csr")[terms]
    ancestors = compute_ancestor_steps(graph, terms)
    ic_weights = np.sqrt(compute_intrinsic_ic(graph)) + 1e-3
    ancestors.data = _DECAY ** (ancestors.data - 1) * ic_weights[ancestors.indices]
    total = weights[0] * _compute_cosines(descendants[:, terms])
    total += weights[1] * np.sqrt(_compute_cosines(descendants))
    total += weights[2] * _compute_cosines(ancestors)
    return total


def _compute_cosines(rows: csr_array) -> np.ndarray:
    rows = rows.astype(np.float32)
    products = (rows @ rows.T).toarray()
    norms = np.sqrt(products.diagonal())
    return products / norms / norms[:, None]
