"""Test the paper's claims on a run's records."""

import math
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import pairwise, product
from typing import NamedTuple

from ggn.benchmark.report import claims
from ggn.benchmark.report.claims import Claim
from ggn.benchmark.report.inputs import ModelRuns, ReportInputs
from ggn.benchmark.report.significance import ALPHA, estimate_gain
from ggn.benchmark.report.table import format_number
from ggn.benchmark.report.tidy import FEATURES
from ggn.embeddings.metrics.intervals import Interval

MIN_CORRELATION_DROP = 0.03
type ModelPairs = Sequence[tuple[ModelRuns | None, ModelRuns | None]]


class ClaimTest(NamedTuple):
    """One comparison of two models, of which a claim says that `first` is better."""

    measure: str
    outcome: str
    first: ModelRuns
    second: ModelRuns
    gain: Interval

    @property
    def evidence(self) -> str:
        shows_dim = self.first.dim and self.second.dim and self.first.dim != self.second.dim
        texts = []
        for runs in (self.first, self.second):
            label = f"{runs.label} at d = {runs.dim}" if shows_dim else runs.label
            label += f" without {runs.ablation}" * (runs.ablation != "none")
            texts.append(f"{label} {format_number(runs.get_mean(self.measure), digits=3)}")
        return " against ".join(texts)


def evaluate_claims(inputs: ReportInputs, graph: str, recipe: str) -> dict[Claim, ClaimTest | None]:
    """By claim, the comparison that decides it, or None if the run lacks its models by `recipe`."""
    find = partial(inputs.find_runs, graph, dim=inputs.dim, recipe=recipe)
    models = inputs.select_runs(graph=graph, dim=inputs.dim, ablation="none", recipe=recipe)
    low_rank = [x for x in models if "rank" in x.entry["fixed"] and x.objective == "paper"]
    low_rank.sort(key=lambda runs: runs.entry["fixed"]["rank"])
    loss_pairs: dict[Claim, ModelPairs] = {
        claims.LOW_RANK_BEATS_DIAGONAL: [(runs, find("diagonal")) for runs in low_rank],
        claims.LOSS_FALLS_WITH_RANK: list(pairwise(reversed(low_rank))),
        claims.RANK_BEATS_DIMENSION: [(find("rank1", dim=10), find("diagonal", dim=50))],
    }
    tests = {claim: _test_all_pairs(claim, pairs) for claim, pairs in loss_pairs.items()}
    for component, claim in claims.COMPONENT_IS_NEEDED.items():
        pairs = [(runs, x) for runs in low_rank if (x := find(runs.method, ablation=component))]
        # Only the highest rank is tested, so that more models do not raise the false positive rate.
        # Any one correlation suffices, so the three share the significance level.
        comparisons = _compare_pairs(FEATURES, pairs[-1:], MIN_CORRELATION_DROP)
        tests[claim] = max(comparisons, key=_rank_support, default=None)
    baselines = [x for x in inputs.select_runs(graph=graph) if x.entry["family"] == "baseline"]
    for claim in claims.BEATS_BASELINES.values():
        tests[claim] = _test_all_pairs(claim, list(product(low_rank[-1:], baselines)))
    return tests


def _test_all_pairs(claim: Claim, pairs: ModelPairs) -> ClaimTest | None:
    """Return the least favourable test. As all must hold, their number needs no correction."""
    return min(_compare_pairs([claim.measure], pairs, 0), key=_rank_support, default=None)


def _compare_pairs(measures: Sequence[str], pairs: ModelPairs, bound: float) -> Iterator[ClaimTest]:
    for measure, (first, second) in product(measures, pairs):
        if first and second:
            gain = estimate_gain(first, second, measure, ALPHA / len(measures))
            if not math.isnan(gain.mean):
                yield ClaimTest(measure, gain.get_verdict(bound), first, second, gain)


def _rank_support(test: ClaimTest) -> tuple[int, float]:
    return ("fails", "undecided", "holds").index(test.outcome), test.gain.mean
