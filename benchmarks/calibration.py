"""Fit `suggest`'s probabilities to what GO's curators really did from 2019-01-27 to 2020-10-09.

For each query type, a logistic regression maps a first suggestion's log odds on corrupted graphs
to its probability of being correct. The fit is stored as REAL_EDIT_CALIBRATION.
"""

import logging

import numpy as np
from common import TINY, create_parser, get_benchmark_graph, print_header, print_row
from scipy.special import expit, logit
from sklearn.linear_model import LogisticRegression

import ggn
from ggn.apps.curation.settings import REAL_EDIT_CALIBRATION
from ggn.apps.curation.texts import TermTexts
from ggn.apps.registry import register_applications
from ggn.baselines.registry import METHODS
from ggn.baselines.run import fit_method
from ggn.benchmark.tasks.prediction.queries import find_missing_edges, find_missing_terms
from ggn.ontology import go
from ggn.ontology.holdout import remove_random_leaves, remove_random_parents
from ggn.ontology.readers.obo import read_obo

QUERY_COUNT = 6000  # terms of each graph, for `--all`


def iterate_release_pairs(data):
    if TINY:
        new_graph = ggn.read_graph(get_benchmark_graph("cc"))
        yield (
            "cc",
            remove_random_leaves(remove_random_parents(new_graph, seed=0), seed=0),
            new_graph,
        )
        return
    ontology = read_obo(data / "go/go-2019-01-27.obo.gz")
    for name, namespace in go.NAMESPACES.items():
        old_graph = ontology.to_graph(namespace, go.BENCHMARK_RELATIONS, condense=True)
        yield name, old_graph, ggn.read_graph(f"go:{name}")


def rank_first_suggestions(old_graph, new_graph):
    """Yield each query type, the uncalibrated log odds, and whether each suggestion is correct."""
    method = METHODS["suggest"]
    model = fit_method(vars(method), old_graph, method.get_settings("full"))

    def rank_first_parents(inputs, query_type):
        blocks = model.signals.split_blocks(len(inputs))
        results = (
            model.rank_parents(model.signals.build_queries(inputs[x]), query_type) for x in blocks
        )
        parents, probabilities = (np.concatenate(part)[:, 0] for part in zip(*results, strict=True))
        coefficient, intercept = REAL_EDIT_CALIBRATION[query_type]
        return (logit(probabilities.clip(1e-12, 1 - 1e-12)) - intercept) / coefficient, parents

    edges, terms = (
        find_missing_edges(old_graph, new_graph),
        find_missing_terms(old_graph, new_graph),
    )
    for query_type, queries, inputs in (
        ("lacking", edges, edges.nodes),
        ("new", terms, TermTexts.from_lists(terms.names.tolist())),
    ):
        odds, parents = rank_first_parents(inputs, query_type)
        yield query_type, odds, queries.positives[np.arange(len(odds)), parents]

    retained = np.flatnonzero(np.isin(old_graph.ids, new_graph.ids))
    nodes = np.random.default_rng(0).permutation(retained)[:QUERY_COUNT]
    odds, parents = rank_first_parents(nodes, "open")
    pairs = zip(old_graph.ids[nodes].tolist(), old_graph.ids[parents].tolist(), strict=True)
    yield "open", odds, np.array([parent in new_graph.ancestors(child) for child, parent in pairs])


if __name__ == "__main__":
    register_applications()
    data = create_parser(__doc__, needs_data=True).parse_args().data
    logging.disable(logging.WARNING)
    results = {query_type: {} for query_type in REAL_EDIT_CALIBRATION}
    for name, *graph_pair in iterate_release_pairs(data):
        for query_type, *pair in rank_first_suggestions(*graph_pair):
            results[query_type][name] = pair
    print_header("Premise", "Slope", "Shift", "Graph", "Queries", "Right", "Stated before", "After")
    for query_type, graphs in results.items():
        odds, is_correct = map(np.concatenate, zip(*graphs.values(), strict=True))
        if TINY:  # it may have labels of one class only
            odds, is_correct = np.append(odds, [0, 0]), np.append(is_correct, [False, True])
        fit = LogisticRegression(C=100).fit(odds[:, None], is_correct)
        coefficient, intercept = fit.coef_.item(), fit.intercept_.item()
        for name, (odds, is_correct) in graphs.items():
            means = (
                f"{x.mean():.3f}"
                for x in (is_correct, expit(odds), expit(coefficient * odds + intercept))
            )
            print_row(query_type, f"{coefficient:.2f}", f"{intercept:.2f}", name, len(odds), *means)
