"""The settings of `blend`, searched on the choice halves alone.

Each setting is varied in turn from a first guess, and the best value is kept. The trials go to
measure_search.tsv. Needs the public data sets.
"""

import csv
import logging
import sys
from contextlib import nullcontext
from pathlib import Path

import numpy as np
from common import TINY, create_parser, select_size

from ggn.apps.annotations.read import read_annotations
from ggn.apps.genes.benchmark.entries import SPECIES
from ggn.apps.genes.benchmark.kgsim import read_pair_set
from ggn.apps.genes.benchmark.task import ProteinPairs
from ggn.apps.genes.options import GeneMeasure
from ggn.apps.genes.profiles import ProfileScorer, ProfileSettings
from ggn.ontology import go
from ggn.ontology.load import GraphPurpose, load_graph
from ggn.ontology.resolver import TermResolver

BLEND = {
    "decay": (0.3, 0.5, 0.7),
    "rarity": (0.25, 0.5, 1),
    "balance": (0, 0.25, 0.5),
    "saturation": (1, 3, 6),
    "best_match": (0, 0.3, 0.5, 0.7),
}
# A smaller gain is noise, and changes nothing.
MIN_IMPROVEMENT = 0.001


def run_coordinate_search(name, settings, space, compute_metrics):
    tried = {settings: compute_metrics(settings)}
    for key, values in list(space.items())[: select_size(None, 1)]:
        for candidate in [settings._replace(**{key: value}) for value in values]:
            if candidate not in tried:
                tried[candidate] = compute_metrics(candidate)
        best = max(tried, key=lambda each: np.mean(tried[each]))
        settings = (
            best if np.mean(tried[best]) > np.mean(tried[settings]) + MIN_IMPROVEMENT else settings
        )
    return [(name, each, values, each == settings) for each, values in tried.items()]


def search_blend(data):
    """Its values: AUC, Pearson and Spearman, for yeast and then for human."""
    resolver, sets = TermResolver(load_graph(f"go@{go.RELEASE}", GraphPurpose.ANNOTATE)), []
    for species, suffix in list(SPECIES.items())[: select_size(None, 1)]:
        annotations = read_annotations(data / f"kgsim/goa_{species}.gaf.gz", resolver)
        for kind in ("PPI", "MF"):
            pairs = ProteinPairs(
                read_pair_set(data / f"kgsim/{kind}_{suffix}.csv"), annotations, resolver
            )
            endpoints = pairs.endpoints[:, pairs.indices_by_split["choice"]]
            resnik = np.nan_to_num(
                pairs.measures.create_scorer(GeneMeasure("resnik")).score_pairs(*endpoints)
            )
            sets.append((pairs, endpoints, resnik))

    def compute_metrics(settings):
        values, fraction = [], settings.best_match
        for pairs, endpoints, resnik in sets:
            profile = ProfileScorer(pairs.measures.namespaces, settings)
            scores = (1 - fraction) * np.nan_to_num(profile.score_pairs(*endpoints))
            estimate = pairs.create_bootstrap("choice").estimate_measure
            values += [estimate(x, scores + fraction * resnik).mean for x in pairs.statistics]
        return values

    return run_coordinate_search(
        "blend", ProfileSettings(0.5, 0.5, 0.25, 3.0, 0.5), BLEND, compute_metrics
    )


def main():
    data = create_parser(__doc__, needs_data=True).parse_args().data
    logging.disable(logging.WARNING)
    record = Path(__file__).with_suffix(".tsv")
    with nullcontext(sys.stdout) if TINY else record.open("w") as stream:
        writer = csv.writer(stream, delimiter="\t", lineterminator="\n")
        writer.writerow(["measure", "settings", "mean", "values", "chosen"])
        for name, settings, values, is_selected in search_blend(data):
            formatted = " ".join(f"{value:.4f}" for value in values)
            writer.writerow(
                [name, settings, f"{np.mean(values):.4f}", formatted, "yes" * is_selected]
            )


if __name__ == "__main__":
    main()
