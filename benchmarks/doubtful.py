"""How well `ggn suggest --doubtful` finds wrong edges, compared with simple rules.

Planted: one edge in fifty gets a wrong parent. Removed: the edges of GO 2020-10-09 whose terms are
both live in 2026-01-23, where the parent is no longer an ancestor of the child.

--tune reports on the development data instead, on which the score's measures were selected:
GO 2019-01-27 against 2020-10-09, and edges planted in that release and in the Sequence Ontology.
"""

import logging
from typing import NamedTuple

import networkx as nx
import numpy as np
from common import TINY, create_parser, print_header, print_row, select_graph, select_size
from scipy.sparse import csr_array
from scipy.stats import rankdata

import ggn
from ggn.apps.curation.doubtful import EdgeSupport
from ggn.embeddings.metrics.intervals import estimate_means
from ggn.embeddings.metrics.statistics import compute_percentile_ranks
from ggn.ontology import go
from ggn.ontology.graph import Graph
from ggn.ontology.holdout import replace_edges
from ggn.ontology.lexicon import FEATURE_KINDS, Lexicon
from ggn.ontology.names import get_node_names
from ggn.ontology.readers.obo import read_obo
from ggn.ontology.sparse import EdgeSet, normalize_rows_l1

ERROR_RATE = 0.02
REVIEWED_FRACTION = 0.05  # of the edges, which a curator is assumed to read
ERROR_KINDS = ("any term", "a near term", "a similar name")
BUNDLED_RELATIONS = ("is_a", "part_of", "regulates", "positively_regulates", "negatively_regulates")


class LabelledEdges(NamedTuple):
    """The masks follow `graph.adjacency`. An edge of an obsoleted term is in neither."""

    graph: Graph
    is_error: np.ndarray
    is_correct: np.ndarray


def vectorize_names(graph):
    return Lexicon(get_node_names(graph)).node_features.to_unit_vectors(*FEATURE_KINDS)


def plant_errors(graph, seed):
    """Half of the planted edges replace a correct one."""
    rng, vectors = np.random.default_rng(seed), vectorize_names(graph)
    edges = np.transpose(graph.adjacency.nonzero()).tolist()
    network, errors = nx.DiGraph(edges), set()
    undirected, closure = network.to_undirected(), EdgeSet(graph.path_lengths)
    for child, parent in rng.permutation(edges).tolist():
        if len(errors) >= max(ERROR_RATE * len(edges), 2 * len(ERROR_KINDS)):
            break
        kind = ERROR_KINDS[len(errors) % len(ERROR_KINDS)]
        if kind == "any term":
            pool = graph.adjacency.indices
        elif kind == "a near term":
            pool = np.array(list(nx.single_source_shortest_path_length(undirected, parent, 2)))
        else:
            pool = np.argsort(-(vectors @ vectors[[child]].toarray()[0]), kind="stable")[:10]
        subtree = [child, *nx.ancestors(network, child)]  # edges point from child to parent
        pool = pool[~np.isin(pool, subtree) & ~closure.has_edges(np.full(len(pool), child), pool)]
        if len(pool) and not network.has_edge(child, target := int(rng.choice(pool))):
            if rng.random() < 0.5:
                network.remove_edge(child, parent)
            network.add_edge(child, target)
            errors.add((child, target))
    corrupted = replace_edges(graph, *np.transpose(list(network.edges)))
    pairs = np.transpose(corrupted.adjacency.nonzero()).tolist()
    is_error = np.array([tuple(pair) in errors for pair in pairs])
    return LabelledEdges(corrupted, is_error, ~is_error)


def label_removals(earlier, later):
    nodes = map(later.vocabulary.find_by_id, earlier.ids.tolist())
    indices = np.array([-1 if node is None else node for node in nodes])
    child, parent = indices[np.array(earlier.adjacency.nonzero())]
    is_live = (child >= 0) & (parent >= 0) & (child != parent)  # equal if they were merged
    is_implied = EdgeSet(later.path_lengths).has_edges(child.clip(0), parent.clip(0))
    return LabelledEdges(earlier, is_live & ~is_implied, is_live & is_implied)


def score_with_rules(graph):
    """Return by rule a score for each edge, which is higher if the edge is more doubtful."""
    up, (child, parent) = graph.adjacency.astype(np.float32), graph.adjacency.nonzero()
    names, down = vectorize_names(graph), csr_array(up.T)
    parent_counts, sibling_counts = np.diff(up.indptr)[child], np.diff(down.indptr)[parent] - 1
    child_names, mean_child = names[child], normalize_rows_l1(down)
    cosines = child_names.multiply((down @ names)[parent]).sum(1) - child_names.power(2).sum(1)
    # Paths child → other parent → its other child → parent.
    paths = (up @ (mean_child @ up))[child, parent] - (up @ mean_child.max(1).toarray())[child]
    paths -= sibling_counts / (sibling_counts + 1)
    scores = {
        "Unlike its parent's name": -child_names.multiply(names[parent]).sum(1),
        "Unlike its siblings' names": -cosines / sibling_counts.clip(1),
        "Few co-parents": np.where(parent_counts > 1, -paths / (parent_counts - 1).clip(1), -2),
        "Child has many parents": parent_counts,
        "Parent has few children": -sibling_counts,
        "Parent has many children": sibling_counts,
    }
    scores = {name: np.round(values, 5) for name, values in scores.items()}
    return scores | {"Both names together": sum(map(rankdata, list(scores.values())[:2]))}


def measure_errors(edges, scores):
    """By error: the fraction of correct edges that it outranks, and its probability of review."""
    errors, labelled = scores[edges.is_error], np.sort(scores[edges.is_error | edges.is_correct])
    low, high = np.searchsorted(labelled, errors), np.searchsorted(labelled, errors, side="right")
    recall = ((high - (1 - REVIEWED_FRACTION) * len(labelled)) / (high - low)).clip(0, 1)
    return compute_percentile_ranks(errors, scores[edges.is_correct]), recall


def print_report(label, edges):
    scores = {"`--doubtful`": EdgeSupport(edges.graph).compute_scores()}
    scores |= score_with_rules(edges.graph)
    # Curators move a parent's children together, so its edges are resampled together.
    parents = edges.graph.adjacency.nonzero()[1][edges.is_error]
    values = np.array([measure_errors(edges, x) for x in scores.values()])
    auroc, recall = (estimate_means(values[:, k], parents) for k in range(2))
    title = f"{label}: {len(parents):,} wrong of {(edges.is_error | edges.is_correct).sum():,}"
    recall_title = f"Found in the first {REVIEWED_FRACTION:.0%}"
    print_header(title, "AUROC", "Our lead", recall_title, "Our lead")
    for k, name in enumerate(scores):
        cells = []
        for x in (auroc, recall):
            cells += [f"{x[k].interval:.3f}", f"{(x[0] - x[k]).interval:+.3f}" if k else ""]
        print_row(name, *cells)


def load_releases(name, development_ontology):
    """Return the earlier and the later graph. At the tiny size they differ by planted edges."""
    graph = ggn.read_graph(select_graph(f"go:{name}"))
    if TINY:
        return plant_errors(graph, seed=2).graph, graph
    if development_ontology:
        return development_ontology.to_graph(go.NAMESPACES[name], BUNDLED_RELATIONS), graph
    return graph, ggn.read_graph(f"go:{name}@{go.LATER_RELEASE}")


def main():
    parser = create_parser(__doc__)
    parser.add_argument("graphs", nargs="*", default=select_size(["cc", "mf", "bp"], ["cc"]))
    parser.add_argument("--tune", action="store_true", help="needs --data")
    options = parser.parse_args()
    logging.disable(logging.WARNING)
    if options.tune and not options.data:
        parser.error("--tune needs --data")
    seed, ontology = 100 if options.tune else 1, None
    if options.tune and not TINY:
        ontology = read_obo(options.data / "go/go-2019-01-27.obo.gz")
    for name in options.graphs:
        earlier, later = load_releases(name, ontology)
        print_report(f"Planted, {name.upper()}", plant_errors(earlier, seed))
        print_report(f"Removed, {name.upper()}", label_removals(earlier, later))
    if options.data:
        label, path = ("SO", "obo/so.obo") if options.tune else ("HPO", "hpo/hp-2025-01-16.obo.gz")
        graph = ggn.read_graph(select_graph(options.data / path))
        print_report(f"Planted, {label}", plant_errors(graph, seed))


if __name__ == "__main__":
    main()
