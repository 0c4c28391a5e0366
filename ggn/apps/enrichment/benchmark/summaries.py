"""Evaluating whether the terms that `ggn summarise` groups were enriched by the same genes.

A study is the interaction partners of one hub protein.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from itertools import product
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array

from ggn.apps.annotations.matrix import AnnotationMatrix, read_annotation_matrix
from ggn.apps.enrichment import clustering
from ggn.apps.enrichment.hypergeometric import compute_log_fdr, compute_log_p
from ggn.apps.enrichment.options import LINKAGES
from ggn.apps.genes.benchmark.kgsim import read_pair_set
from ggn.apps.genes.benchmark.splits import SPLITS, assign_split
from ggn.apps.genes.profiles import propagate_with_decay
from ggn.benchmark.tasks.steps import ScoreContext
from ggn.core.io.files import StrPath, describe_file
from ggn.ontology import go
from ggn.ontology.graph import Graph
from ggn.ontology.readers.extract import read_extract
from ggn.ontology.resolver import TermResolver

STUDIES_PER_SPLIT, TERMS_PER_GROUP = 40, (4, 8, 16)
_MIN_NEIGHBORS, _MIN_TERM_SIZE, _MIN_TERM_COUNT, _FDR = 10, 5, 32, 0.05


class HubStudy(NamedTuple):
    split: str
    # By namespace: its graph, its terms by significance, and the Jaccard index of their genes.
    parts: list[tuple[Graph, np.ndarray, np.ndarray]]

    @property
    def term_count(self) -> int:
        return sum(len(terms) for _, terms, _ in self.parts)

    def measure_gene_overlap(self, compute_similarity: Callable, linkage: str) -> list[float]:
        """Return the mean Jaccard index with the representative, and of all pairs in a group."""
        similarities = (compute_similarity(graph, terms) for graph, terms, _ in self.parts)
        dendrograms, means = [clustering.build_dendrogram(x, linkage) for x in similarities], []
        for group_size in TERMS_PER_GROUP:
            cuts = clustering.cut_dendrograms(dendrograms, 0, self.term_count // group_size)
            with_representative, within_groups = [], []
            for targets, (_, _, jaccard) in zip(cuts, self.parts, strict=True):
                members = np.flatnonzero(targets != np.arange(len(targets)))
                with_representative.append(jaccard[members, targets[members]])
                within_groups.append(jaccard[np.triu(targets[:, None] == targets, 1)])
            means.append([np.concatenate(x).mean() for x in (with_representative, within_groups)])
        return np.mean(means, 0).tolist()


def build_studies(extract: StrPath, annotations: StrPath, pairs: StrPath) -> Iterator[HubStudy]:
    graph = read_extract(extract).to_graph(None, go.ANNOTATION_RELATIONS)
    matrix = read_annotation_matrix(annotations, TermResolver(graph))
    gene_terms = csr_array(propagate_with_decay(graph, matrix.links, 1), dtype=bool)
    sizes, population = gene_terms.sum(0), int(matrix.has_terms.sum())
    tested, namespaces = np.flatnonzero(sizes >= _MIN_TERM_SIZE), clustering.split_namespaces(graph)
    neighbors, used_genes, counts = (
        _read_neighbors(pairs, matrix),
        set[int](),
        dict.fromkeys(SPLITS, 0),
    )
    for hub in sorted(neighbors, key=lambda hub: (-len(neighbors[hub]), hub)):
        genes, split = neighbors[hub], assign_split(hub)
        is_repeat = 2 * len(genes & used_genes) > len(genes)  # as of the hubs of one complex
        if len(genes) < _MIN_NEIGHBORS or counts[split] == STUDIES_PER_SPLIT or is_repeat:
            continue
        used_genes |= genes
        hits = (study_terms := gene_terms[sorted(genes)]).sum(0)[tested]
        log_p = compute_log_p(hits, sizes[tested], len(genes), population) * (hits > 1)
        mask = compute_log_fdr(log_p) < np.log(_FDR)
        terms = tested[mask][clustering.sort_by_significance(graph, tested[mask], -log_p[mask])]
        if len(terms) >= _MIN_TERM_COUNT:
            counts[split] += 1
            parts = [
                (subgraph, np.searchsorted(nodes, subset), _compute_jaccard(study_terms[:, subset]))
                for nodes, subgraph in namespaces
                if len(subset := terms[np.isin(terms, nodes)])
            ]
            yield HubStudy(split, parts)


def _read_neighbors(path: StrPath, matrix: AnnotationMatrix) -> dict[str, set[int]]:
    """Return, by protein, the indices of the annotated proteins that it interacts with."""
    pair_set, neighbors = read_pair_set(path), defaultdict(set)
    indices, has_terms = matrix.names.index_by_gene, matrix.has_terms
    for pair, is_interaction in zip(pair_set.pairs, pair_set.columns["Interaction"], strict=True):
        for hub, neighbor in (pair, pair[::-1]):
            if is_interaction and neighbor in indices and has_terms[indices[neighbor]]:
                neighbors[hub].add(indices[neighbor])
    return neighbors


def _compute_jaccard(gene_terms: csr_array) -> np.ndarray:
    shared = (gene_terms.T.astype(np.float32) @ gene_terms).toarray()
    return shared / (shared.diagonal()[:, None] + shared.diagonal() - shared)


def score_summaries(context: ScoreContext) -> dict[str, Any]:
    studies, values = list(build_studies(*context.truth)), {}
    for measure, linkage in product(LINKAGES, ("complete", "average")):
        name = measure if linkage == LINKAGES[measure] else f"{measure}-{linkage}"
        compute_similarity = partial(clustering.compute_term_similarity, measure=measure)
        values[name] = [x.measure_gene_overlap(compute_similarity, linkage) for x in studies]
    return {
        "files": list(map(describe_file, context.truth[1:])),
        "values": values,
        "terms_per_group": TERMS_PER_GROUP,
        "release": read_extract(context.truth[0]).release,
        "halves": [study.split for study in studies],
        "terms": [study.term_count for study in studies],
    }
