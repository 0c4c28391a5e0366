"""The settings of `summarise`, searched on the validation split alone. Needs the public data sets.

Weights and linkages are judged by the genes that a group's terms share, at equal numbers of
groups. Smaller groups always share more, so that cannot choose a threshold: a measure's is the one
whose groups come nearest in size to those of `overlap` at its own threshold.
The trials go to summary_search.tsv.
"""

import logging
import sys
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from common import TINY, create_parser, select_size

from ggn.apps.enrichment.benchmark.summaries import build_studies
from ggn.apps.enrichment.clustering import (
    build_dendrogram,
    compute_term_similarity,
    cut_dendrograms,
)
from ggn.apps.enrichment.options import LINKAGES, THRESHOLDS
from ggn.apps.genes.benchmark.entries import SPECIES
from ggn.apps.genes.overlap import OVERLAP_WEIGHTS
from ggn.ontology import go

WEIGHTS = [(1, 0, 0), (0, 1, 0), (0, 0, 1), (0.5, 0, 0.5), (0.5, 0.25, 0.25), (0.34, 0.33, 0.33)]
CANDIDATE_THRESHOLDS = np.arange(1, 13) / 20


def measure_overlap(studies, linkage, **options):
    result = np.mean(
        [
            study.measure_gene_overlap(partial(compute_term_similarity, **options), linkage)
            for study in studies
        ],
        0,
    )
    return {"with_representative": result[0], "within_groups": result[1], "mean": result.mean()}


def compute_group_sizes(forests, threshold):
    """Means over the studies."""
    result = []
    for trees in forests:
        cut = cut_dendrograms(trees, threshold, None)
        group_sizes = np.concatenate([np.unique(first, return_counts=True)[1] for first in cut])
        result.append((group_sizes.mean(), group_sizes.max() / group_sizes.sum()))
    return dict(zip(("terms_per_group", "largest_share"), np.mean(result, 0), strict=True))


def run_trials(studies):
    for weights in WEIGHTS:
        result = measure_overlap(studies, LINKAGES["overlap"], measure="overlap", weights=weights)
        yield "overlap", "weights", weights, weights == OVERLAP_WEIGHTS, result
    for measure, selected in LINKAGES.items():
        for linkage in ("complete", "average"):
            yield (
                measure,
                "linkage",
                linkage,
                linkage == selected,
                measure_overlap(studies, linkage, measure=measure),
            )
        forests = [
            [
                build_dendrogram(compute_term_similarity(graph, terms, measure), selected)
                for graph, terms, _ in study.parts
            ]
            for study in studies
        ]
        tried = [compute_group_sizes(forests, threshold) for threshold in CANDIDATE_THRESHOLDS]
        if measure == "overlap":
            reference_size = compute_group_sizes(forests, THRESHOLDS[measure])["terms_per_group"]
        best = min(tried, key=lambda result: abs(result["terms_per_group"] - reference_size))
        for threshold, result in zip(CANDIDATE_THRESHOLDS, tried, strict=True):
            yield measure, "threshold", threshold, result is best, result


def main():
    data = create_parser(__doc__, needs_data=True).parse_args().data / "kgsim"
    logging.disable(logging.WARNING)
    studies = [
        study
        for species, suffix in select_size(SPECIES, {"yeast": SPECIES["yeast"]}).items()
        for study in build_studies(
            go.BUNDLED_PATH, data / f"goa_{species}.gaf.gz", data / f"PPI_{suffix}.csv"
        )
        if study.split == "choice"
    ]
    table = pd.DataFrame(
        {
            "measure": measure,
            "setting": setting,
            "value": str(value),
            "chosen": "yes" * int(selected),
        }
        | result
        for measure, setting, value, selected, result in run_trials(
            select_size(studies, studies[:1])
        )
    )
    output = sys.stdout if TINY else Path(__file__).with_suffix(".tsv")
    table.to_csv(output, sep="\t", index=False, float_format="%.4f")


if __name__ == "__main__":
    main()
