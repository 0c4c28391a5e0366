"""Merge short fits and scores into fewer jobs, as each job spends a second on its imports.

Only jobs on GO's graphs are merged, which are known to be small. Each batch is a rule that takes
precedence over the general one. A cluster's profile groups jobs instead.
"""

import re
from collections import defaultdict
from itertools import batched
from typing import NamedTuple

from ggn.benchmark.tasks.registry import PREDICTION, TASKS
from ggn.benchmark.workflow.fits import Fit
from ggn.benchmark.workflow.outputs import OUTPUTS
from ggn.benchmark.workflow.run import WorkflowRun

_RECORDS_PER_JOB = 8


class FitRule(NamedTuple):
    name: str = "fit"
    seeds: tuple[str, ...] = ("{seed}",)
    log_name: str = "seed{seed}"
    data_pattern: str = ""  # precedes the pattern of the wildcard `data`


class ScoreRule(NamedTuple):
    name: str = "score"
    records: tuple[str, ...] = ("{directory}/{subject}/{variant}/seed{seed}",)
    log_name: str = records[0]


def find_short_fits(run: WorkflowRun) -> dict[Fit, list[str]]:
    """Map each fit that may be merged to the outputs that need it."""
    outputs_by_fit = defaultdict(list)
    if run.config["budget"] != "paper" and run.config["recipe"] != "paper":
        for name, output in OUTPUTS.items():
            for fit in dict.fromkeys(output.fits(run.config)):
                is_scored_per_model = TASKS[fit.task].directory in ("measures", *PREDICTION)
                if is_scored_per_model and fit.graph in run.go_graphs:
                    outputs_by_fit[fit].append(name)
    return {fit: x for fit, x in outputs_by_fit.items() if not run.methods[fit.method].files}


def list_fit_rules(short_fits: dict[Fit, list[str]]) -> list[FitRule]:
    """One job fits all seeds of a model, except by the paper's recipe."""
    seed_counts: dict[str, int] = {}
    for fit in short_fits:
        if fit.task == "reconstruction" and fit.seed and not fit.recipe:
            model = fit.stem.rpartition("/")[0]
            seed_counts[model] = max(seed_counts.get(model, 0), fit.seed + 1)
    rules = [FitRule()]
    for count in sorted(set(seed_counts.values())):
        models = "|".join(re.escape(model) for model, n in seed_counts.items() if n == count)
        seeds = tuple(map(str, range(count)))
        rules.append(FitRule(f"fit_{count}_seeds", seeds, "seeds", f"(?=(?:{models})/)"))
    return rules


def list_score_rules(short_fits: dict[Fit, list[str]]) -> list[ScoreRule]:
    """The same outputs need all records of a batch, so no target runs an unnecessary job."""
    outputs_by_record = defaultdict(set)
    for fit, outputs in short_fits.items():
        outputs_by_record[f"{TASKS[fit.task].directory}/{fit.stem}"].update(outputs)
    groups = defaultdict(list)
    for record, names in outputs_by_record.items():
        groups[*record.split("/")[:2], frozenset(names)].append(record)
    rules = [ScoreRule()]
    for (directory, graph, _), records in groups.items():
        for batch in batched(records, _RECORDS_PER_JOB):
            if len(batch) > 1:
                name = f"score_{graph}_{len(rules)}"
                rules.append(ScoreRule(name, batch, f"{directory}/{graph}/batch{len(rules)}"))
    return rules
