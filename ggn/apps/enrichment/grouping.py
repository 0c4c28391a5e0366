"""Assigning the entries of another tool's results to groups."""

import math
from collections import defaultdict

import numpy as np
from scipy.sparse import csr_array

from ggn.apps.enrichment import representatives as by_genes
from ggn.apps.enrichment.clustering import cluster_term_lists, sort_by_significance
from ggn.apps.enrichment.result_table import ResultEntry
from ggn.core.errors import logger
from ggn.ontology.graph import Graph

# By `ResultEntry.key`: the number of its group, and the group's representative.
type GroupAssignment = dict[tuple, tuple[int, ResultEntry]]


def select_best_entries(
    entries: list[ResultEntry], graph: Graph, has_p_values: bool
) -> list[ResultEntry]:
    """Return the best entry of each key, in order. With p-values, row order has no influence."""
    if has_p_values:
        entries = sorted(entries, key=lambda x: (x.term, x.partition, x.cells))
        nodes = np.array([max(entry.node, 0) for entry in entries])
        p_values = np.nan_to_num([x.neg_log10_p for x in entries], nan=-1, posinf=np.inf)
        entries = [entries[k] for k in sort_by_significance(graph, nodes, p_values)]
    best_by_key: dict[tuple, ResultEntry] = {}
    for entry in entries:
        best_by_key.setdefault(entry.key, entry)
    return list(best_by_key.values())


def group_entries(
    entries: list[ResultEntry],
    graph: Graph,
    measure: str,
    threshold: float,
    group_count: int | None,
) -> GroupAssignment:
    """`entries` are from `select_best_entries`. One that cannot be compared is its own group."""
    nodes, indices_by_partition = np.array([entry.node for entry in entries]), defaultdict(list)
    for index, entry in enumerate(entries):
        if entry.node >= 0 and entry.list_label != "" and (entry.genes or measure != "genes"):
            indices_by_partition[entry.partition].append(index)
    partitions = [np.array(indices) for _, indices in sorted(indices_by_partition.items())]
    namespaces = graph.vocabulary.hierarchies[1][nodes]
    min_count = sum(len(set(namespaces[indices])) for indices in partitions)
    if group_count is not None and group_count < min_count:
        logger.warning("namespaces, lists and directions are not merged: %d groups", min_count)
    if measure == "genes":
        assignments, gains = _group_by_genes(
            entries, partitions, namespaces, threshold, group_count
        )
    else:
        term_lists, gains = [nodes[indices] for indices in partitions], np.zeros(len(entries))
        assignments = cluster_term_lists(graph, term_lists, measure, threshold, group_count)
    targets = np.arange(len(entries))
    for indices, assignment in zip(partitions, assignments, strict=True):
        targets[indices] = indices[assignment]
    numbers = {k: n for n, k in enumerate(sorted(np.unique(targets), key=lambda k: -gains[k]), 1)}
    return {x.key: (numbers[k], entries[k]) for x, k in zip(entries, targets, strict=True)}


def _group_by_genes(
    entries: list[ResultEntry],
    partitions: list[np.ndarray],
    namespaces: np.ndarray,
    threshold: float,
    group_count: int | None,
) -> tuple[list[np.ndarray], np.ndarray]:
    """Return the representatives within each partition, and the evidence that each entry adds."""
    p_values, hits, sizes = np.array([(x.neg_log10_p, len(x.genes), x.size) for x in entries]).T
    # A p-value of 0 has more evidence than the smallest other one, and more with more genes.
    gains = math.log(10) * np.nan_to_num(p_values, posinf=0)
    zero_gains = (gains.max() + 1) * (hits / max(hits[gains.argmax()], 1)).clip(1)
    gains = np.where(np.isinf(p_values), zero_gains, gains)
    candidates, selections = [], []
    for indices in partitions:
        _, genes = np.unique([x for k in indices for x in entries[k].genes], return_inverse=True)
        terms = np.repeat(np.arange(len(indices)), hits[indices].astype(int))
        term_genes, evidence = (
            csr_array((np.ones(len(genes), bool), (terms, genes))),
            gains[indices],
        )
        if (sizes >= hits)[indices].all():
            coverage = by_genes.DEFAULT_SETTINGS.coverage
            evidence = by_genes.compute_evidence(-evidence, hits[indices], sizes[indices], coverage)
        candidates.append(by_genes.CandidateTerms(term_genes, evidence, namespaces[indices]))
        gain_by_term = dict(
            by_genes.select_representatives(candidates[-1], 1 if group_count else threshold)
        )
        selections.append(np.array(list(gain_by_term)))
        gains[indices[selections[-1]]] = list(gain_by_term.values())
    if group_count and partitions:  # the best of all partitions, but one of each namespace
        ranked = [indices[x] for indices, x in zip(partitions, selections, strict=True)]
        firsts = np.concatenate([x[np.unique(namespaces[x], return_index=True)[1]] for x in ranked])
        others = sorted(np.setdiff1d(np.concatenate(ranked), firsts), key=lambda k: -gains[k])
        selected = [*firsts, *others[: max(group_count - len(firsts), 0)]]
        selections = [x[np.isin(y, selected)] for x, y in zip(selections, ranked, strict=True)]
    return list(map(by_genes.assign_representatives, candidates, selections)), gains
