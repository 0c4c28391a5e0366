"""Random annotations, and the dense matrices from which the tests compute gene measures."""

import numpy as np
from helpers import make_random_dag, select_most_specific

import ggn

GRAPH = make_random_dag(40, 0)
_RNG = np.random.default_rng(0)
GENES = {f"g{k:02}": list(_RNG.choice(GRAPH.ids, k % 6, replace=False)) for k in range(25)}
ANNOTATED_GENES = [gene for gene, terms in GENES.items() if select_most_specific(GRAPH, terms)]
# From each term to its ancestors. The diagonal is positive but negligible.
PATH_LENGTHS = GRAPH.path_lengths.toarray() + np.eye(len(GRAPH)) * 1e-30
LINKS = np.array(
    [np.isin(GRAPH.ids, select_most_specific(GRAPH, GENES[x])) for x in ANNOTATED_GENES], float
)
PROPAGATED_LINKS = LINKS @ PATH_LENGTHS > 0
INFORMATION_CONTENT = -np.log(PROPAGATED_LINKS.sum(0).clip(1) / len(PROPAGATED_LINKS))


def score_genes(**options):
    return ggn.genes(GENES, ontology=GRAPH, **options)
