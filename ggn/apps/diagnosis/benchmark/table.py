"""`ggn match` on published cases, beside classic measures, other tools and PhenoBrain's figures."""

import numpy as np
import pandas as pd

from ggn.apps.diagnosis.benchmark.entries import PHENOBRAIN_RESULTS
from ggn.benchmark.report.inputs import ReportInputs, ScoreRecord
from ggn.benchmark.report.leaderboard import (
    MRR,
    Leaderboard,
    describe_intervals,
    render_leaderboards,
)
from ggn.benchmark.report.table import ReportTable
from ggn.embeddings.metrics.ranks import RANK_MEASURES

_OURS, _RESNIK = "coverage", "resnik (OMIM)"
_HITS = {f"hits_at_{k}": f"Top {k}" for k in (1, 3, 10)}
_HEADINGS = {MRR: "MRR", **_HITS}
_MEASURES = RANK_MEASURES | {"hits_at_3": lambda ranks: ranks <= 3}
_TITLES = {
    "new": "New cases: no annotation of the disease cites their paper",
    "phenobrain": "PhenoBrain's public cases, with its own knowledge base",
    "cited": "Cited cases: the annotations were made in part from their paper",
    "noisy": "New cases, with half as many unrelated terms again",
    "vaguer": "New cases, with each term replaced by a parent",
    "shortlist": "New cases, with the true gene among 100 random disease genes",
    "all_diseases": "New cases, with Orphanet's and DECIPHER's diseases competing too",
    "new_choice_half": "New cases of the choice half, to which the weights were fitted",
}
_NOTES = [
    "Diseases are split into two halves. The weights of coverage, and the settings of gaussians "
    "and hpo3, were chosen on the choice half. HPO's sets show the other half, unless they say "
    "otherwise. The fit also used PhenoBrain's knowledge base, but none of its cases. Terms that "
    "are no phenotypes are dropped for every method run here. The best rival is the best, on that "
    "set itself, of the classic measures and the other tools.",
    "A method with (OMIM) reads only OMIM's annotations. The others read the whole file, with "
    "diseases merged as ggn match merges them. Only coverage and gaussians use "
    "frequencies. A classic measure goes from the case's terms to the disease's, unless its name "
    "ends in -bma. gaussians is a Gaussian for each disease and patient, compared by KL.",
    "hpo3 runs itself, on fewer sets as it is slow. Phrank's own weights are summed by ggn, and "
    "Phrank's scores of each case's ten best diseases must agree.",
    f"{describe_intervals('diseases')} A tie takes the middle rank. A diagnosis that is not "
    "ranked counts as a miss.",
    "PhenoBrain's figures are from Table 2 of doi:10.1038/s41746-025-01452-1. It also used "
    "frequencies, which its public files lack. Its ranks are not published, so no difference from "
    "it has an interval.",
]


def build_patients_table(inputs: ReportInputs) -> ReportTable:
    by_set = {name: record for record in inputs.records for name in record["sets"]}
    leaderboards = [_build_leaderboard(name, by_set[name]) for name in _TITLES if name in by_set]
    hpo = by_set["new"]
    notes = [
        f"{hpo['cases'] - hpo['usable']:,} of the {hpo['cases']:,} cases are left out, as this "
        "release has no phenotype for their disease, or knows none of their terms.",
        *(f"{tool} is not installed, and was not run." for tool in hpo["not_run"]),
    ]
    origin = f"Release: {hpo['release']}. {inputs.describe_files()}"
    return render_leaderboards(leaderboards, notes + _NOTES, origin)


def _build_leaderboard(name: str, record: ScoreRecord) -> Leaderboard:
    diseases, ranks = record["sets"][name]["diseases"], record["sets"][name]["ranks"]
    ranks = {method: np.nan_to_num(np.array(x, float), nan=np.inf) for method, x in ranks.items()}
    baselines = [method for method in ranks if not method.startswith((_OURS, "gaussians"))]
    board = Leaderboard("patients", name, _TITLES[name], _HEADINGS)
    for measure in _HEADINGS:
        values = {method: _MEASURES[measure](x) for method, x in ranks.items()}
        board.add_means(measure, values, diseases, baselines)
    if name == "phenobrain":
        published = pd.read_csv(PHENOBRAIN_RESULTS).melt("method", list(_HITS))
        for method, measure, mean in published.to_numpy():
            board.add_value(f"{method} (published)", measure, mean, queries=len(diseases))
    candidate_count = record["all_candidates" if name == "all_diseases" else "candidates"]
    restriction = " or those of them that the genes leave" if name == "shortlist" else ""
    board.sentences = [
        f"{len(diseases):,} cases of {len(set(diseases)):,} diseases, ranked among "
        f"{candidate_count:,}{restriction}.",
        board.describe_difference(MRR, _OURS),
    ]
    best_baseline = next(row["method"] for row in board.rows if row["method"] in baselines)
    if _RESNIK in baselines and best_baseline != _RESNIK:
        board.sentences.append(board.describe_difference(MRR, _OURS, _RESNIK))
    return board
