"""The settings of `enrich` and of its baselines, searched on the last 500 gene sets alone.

Each trial changes one setting. A baseline takes its best by the mean of the three kinds of list.
So does `enrich` for `coverage` and `regulators`. Its other settings move the score little, and were
chosen by reading the groups of real lists: a `scale` of 1 scores 0.01 higher, but leaves the
interferon terms of docs/examples/up.txt in the group of a broader term.
The trials go to gene_set_search.tsv. --repeats instead measures how often two of the first five
terms for three mixed sets are redundant.
"""

import logging
import sys
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from common import TINY, create_parser, print_header, print_row, select_size
from scipy.spatial.distance import pdist

from ggn.apps.enrichment.benchmark import gene_set_baselines as baselines
from ggn.apps.enrichment.benchmark import gene_sets
from ggn.apps.enrichment.benchmark.entries import GENE_SET_FILES
from ggn.ontology import go

RARE_TERMS = {"term_prob": 0.001, "term_count": 1000}
TRIALS = {
    "enrich": (
        gene_sets.select_by_evidence,
        [{}]
        + [{"coverage": x} for x in (0, 1, 3)]
        + [{"regulators": x} for x in (0, 0.25, 0.75)]
        + [{"scale": x} for x in (1, 1.5, 3)]
        + [{"min_gain": x} for x in (1, 4)]
        + [{"threshold": x} for x in (0.3, 0.4, 0.7, 1)],
    ),
    "p-values": (baselines.select_by_p_value, [{}]),
    "greedy": (baselines.select_by_greedy_cover, [{"shrinks": x} for x in (True, False)]),
    "overlap": (baselines.select_by_overlap, [{}]),
    "mgsa": (
        baselines.select_by_mgsa,
        [{"max_terms": x, "max_size": y} for x, y in ((50, 1000), (200, 1000), (200, 500))]
        + [RARE_TERMS, {"samples_per_term": 500}, {"samples_per_term": 500} | RARE_TERMS],
    ),
    "webgestalt": (
        baselines.select_by_webgestalt,
        [
            {"algorithm": algorithm, "max_terms": x}
            for algorithm in ("cover", "affinity")
            for x in (10, 30, 100)
        ],
    ),
}


def measure_redundancy(graph, condition, queries):
    methods = {
        "enrich": (gene_sets.select_by_evidence, graph),
        "enrich --threshold 1": (partial(gene_sets.select_by_evidence, threshold=1), graph),
    }
    if baselines.get_tool_versions()["mgsa"]:
        regulated = graph.select_relations([*go.ANNOTATION_RELATIONS, *go.REGULATES])
        mgsa = partial(baselines.select_by_mgsa, samples_per_term=500, **RARE_TERMS)
        methods["mgsa-regulates"] = mgsa, regulated
    print_header("Method", "True terms found", "Lists where two terms share 90% of their genes")
    for name, (select_terms, method_graph) in methods.items():
        background, tested = condition.test_queries(method_graph, {"mixed": queries})
        selections = select_terms(background, tested["mixed"])
        pairs = zip(tested["mixed"], selections, strict=True)
        genes = (
            background.gene_terms[result.list_genes][:, terms].toarray().T
            for result, terms in pairs
        )
        redundant_fraction = np.mean([(pdist(x, "jaccard") <= 0.1).any() for x in genes])
        print_row(
            name,
            f"{np.mean(gene_sets.compute_recalls(queries, selections)):.3f}",
            f"{redundant_fraction:.2f}",
        )


def main():
    arguments = create_parser(__doc__, needs_data=True)
    arguments.add_argument("--repeats", action="store_true")
    options = arguments.parse_args()
    logging.disable(logging.WARNING)
    sets, annotations = (options.data / name for name in GENE_SET_FILES)
    graph, corpus = gene_sets.read_human_annotations(annotations)
    queries = gene_sets.read_queries(sets, "choice", corpus)
    queries = {
        kind: select_size(items, items[:2]) for kind, items in queries.items() if kind != "random"
    }
    condition = gene_sets.build_conditions(graph, corpus.links)["default"]
    if options.repeats:
        measure_redundancy(graph, condition, queries["mixed"])
        return
    background, tested = condition.test_queries(graph, queries)
    rows, versions = [], baselines.get_tool_versions()
    for method, (select_terms, trials) in TRIALS.items():
        for settings in select_size(trials, trials[:1]) if versions.get(method, "ours") else ():
            result = {
                kind: np.mean(
                    gene_sets.compute_recalls(
                        queries[kind], select_terms(background, x, **settings)
                    )
                )
                for kind, x in tested.items()
            }
            changed = ", ".join(f"{key}={value}" for key, value in settings.items()) or "defaults"
            rows.append(
                {
                    "method": method,
                    "settings": changed,
                    **result,
                    "mean": np.mean([*result.values()]),
                }
            )
            print(rows[-1], file=sys.stderr)
    output = sys.stdout if TINY else Path(__file__).with_suffix(".tsv")
    pd.DataFrame(rows).to_csv(output, sep="\t", index=False, float_format="%.4f")


if __name__ == "__main__":
    main()
