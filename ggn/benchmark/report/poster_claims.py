"""Test the Graph2Gauss poster's claims on a run's records."""

from collections.abc import Iterator
from statistics import fmean

import numpy as np

from ggn.benchmark.report import claims
from ggn.benchmark.report.inputs import ReportInputs, ScoreRecord, group_records
from ggn.benchmark.report.significance import ALPHA, compute_welch_interval

type Outcome = tuple[str, str, str]  # a key of POSTER_CLAIMS, the verdict and the evidence


def evaluate_poster_claims(inputs: ReportInputs) -> Iterator[tuple[str, str, str, str]]:
    """Yield the graph, statement, verdict and evidence of each test."""
    outcomes = [(x, _test_tasks(inputs, x)) for x in group_records(inputs.records, "graph")]
    outcomes.append((inputs.get_experiment("dimensions")["graph"], _test_analyses(inputs)))
    for graph, tests in outcomes:
        for key, verdict, evidence in tests:
            yield graph, claims.POSTER_CLAIMS[key].statement, verdict, evidence


def get_regression_auc(record: ScoreRecord) -> float:
    """The AUC of the better of the two logistic regressions."""
    return max(record["auc_concatenated"], record["auc_product"])


def get_selected_auc(record: ScoreRecord, max_triplet_fraction: float = np.inf) -> float:
    """The test AUC at the step with the best validation score within `max_triplet_fraction`."""
    is_eligible = np.arange(len(record["auc"])) * record["share_per_step"] <= max_triplet_fraction
    return record["auc"][np.argmax(record["validation"][: is_eligible.sum()])]


def _report_observation(key: str, is_observed: bool, evidence: str) -> Outcome:
    return key, "seen" if is_observed else "not seen", evidence


def _test_difference(
    key: str, first: np.ndarray, second: np.ndarray, bound: float, template: str
) -> Outcome:
    """Whether `second` - `first`, paired by seed, exceeds `bound`. `template` shows both means."""
    differences, evidence = second - first, template.format(fmean(first), fmean(second))
    if len(differences) == 1:
        return _report_observation(key, differences[0] > bound, evidence)
    difference = compute_welch_interval(fmean(differences), differences)
    return key, difference.get_verdict(bound), f"{evidence}; difference {difference:+.3f}"


def _test_tasks(inputs: ReportInputs, graph: str) -> Iterator[Outcome]:
    def get_scores(experiment: str, choice: object, measure: str = "auc") -> np.ndarray:
        records = inputs.select_records(experiment=experiment, graph=graph, choice=choice)
        return np.array([record[measure] for record in records])

    hidden_10, hidden_25 = get_scores("inductive", 10), get_scores("inductive", 25)
    regressions = (get_scores("inductive", 10, x) for x in ("auc_concatenated", "auc_product"))
    template = "AUC {1:.3f} against {0:.3f}"
    yield _test_difference("inductive", max(regressions, key=fmean), hidden_10, 0, template)
    template = "{:.3f} with 10% hidden, {:.3f} with 25%"
    yield _test_difference("hidden_nodes", hidden_10, hidden_25, -claims.SMALL_LOSS, template)
    template = "{:.3f} with attributes, {:.3f} without"
    for measure in ("auc", "micro_f1"):
        full = get_scores("links_and_classes", "attributes", measure)
        one_hot = get_scores("links_and_classes", "one-hot", measure)
        yield _test_difference(f"structure_{measure}", full, one_hot, -claims.SMALL_LOSS, template)


def _test_analyses(inputs: ReportInputs) -> Iterator[Outcome]:
    small = inputs.get_experiment("size", choice=claims.SMALL_DIM)
    regression = inputs.get_experiment("links_by_regression", graph=small["graph"])
    sparse = inputs.get_experiment("share", choice=claims.SPARSE_EDGE_PERCENT)
    for key, record, baseline in (("small_dim", small, regression), ("sparse", sparse, sparse)):
        auc, baseline_auc = record["auc"], get_regression_auc(baseline)
        evidence = f"{auc:.3f} against {baseline_auc:.3f}"
        yield _report_observation(key, auc - baseline_auc >= claims.LARGE_GAIN, evidence)

    record = inputs.get_experiment("sampling", choice="anchored")
    sampled = get_selected_auc(record, claims.TRIPLET_FRACTION)
    exact = get_selected_auc(inputs.get_experiment("sampling", choice="exact"))
    evidence = f"{sampled:.3f} against {exact:.3f}"
    yield _report_observation("triplets", exact - sampled < claims.NEGLIGIBLE_LOSS, evidence)

    record = inputs.get_experiment("gradients")
    ratios = np.divide(record["scaled"], record["uniform"])
    evidence = ", ".join(map("{:.2f} at step {}".format, ratios, record["step"]))
    yield _report_observation("gradients", ratios.max() < 1, f"ratio of variances: {evidence}")

    rho, p = (inputs.get_experiment("diversity")[key] for key in ("spearman", "p"))
    verdict = ("holds" if rho > 0 else "fails") if p < ALPHA else "undecided"
    yield "diversity", verdict, f"Spearman {rho:.2f}, p = {p:.1g}"

    record = inputs.get_experiment("dimensions")
    latent, class_count, aucs = record["latent_dimension"], record["classes"], record["auc_by_dim"]
    evidence = f"{latent} dimensions stay certain; {class_count} classes"
    yield _report_observation("latent_dim", abs(latent - class_count) <= 2, evidence)
    full, pruned = aucs[-1], aucs[latent - 1]
    evidence = f"{full:.3f} with all {len(aucs)}, {pruned:.3f} with {latent}"
    yield _report_observation("pruning", full - pruned < claims.NEGLIGIBLE_LOSS, evidence)
