"""Every table and figure of the core, each declared once. A higher package adds its own to TABLES.

The rules import this, so it needs only the standard library.
"""

from collections import ChainMap
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, NamedTuple

from ggn.baselines.module_groups import GGN_TRAINING, NAMES, qualify_modules
from ggn.benchmark.report import claims
from ggn.benchmark.report.claims import BEATS_BASELINES, POSTER_CLAIMS, Claim
from ggn.benchmark.workflow import fits, poster_fits, prediction_fits
from ggn.benchmark.workflow.fits import FitSelector, combine

_REPORT = "ggn.benchmark.report"
_REPORT_DIRECTORY = Path(claims.__file__).parent


class RowFilter:
    """Selects the rows of a table's TSV in which each named column has one of the given values."""

    def __init__(self, table: str, /, **values_by_column: Collection[str]) -> None:
        self.table, self.values_by_column = table, values_by_column

    def matches(self, row: Mapping[str, str]) -> bool:
        return all(row.get(column) in values for column, values in self.values_by_column.items())


class Output(NamedTuple):
    function: str  # "module:function" in `package`, or the module of build_NAME or draw_NAME
    fits: FitSelector
    category: str
    caption: str
    # The claims that it shows, and other rows that its verdict counts. All are of one table.
    evidence: Sequence[Claim | RowFilter] = ()
    target: str = "all"  # the others have data of their own, and need none of the run's graphs
    part: str = ""  # of results/published, if that is not named after the target
    go: Literal["graphs", "always", "never"] = "graphs"  # whether it depends on the GO release
    histories: bool = False  # whether it reads the training histories
    lists_baselines: bool = False  # whether it lists their settings, without fitting them
    package: str = ""  # by default, that of the core's tables or figures
    modules: tuple[str, ...] = ()  # further modules and packages that determine it
    data_files: Sequence[Path] = sorted(_REPORT_DIRECTORY.glob("data/*.csv"))


BEYOND_THE_PAPER, PREDICTION_CATEGORY = "Beyond the paper", "Prediction"
_SETTING, _LOSS, _FEATURES = "Data and methods", "Loss", "Graph features"
_SIMILARITY, _TIME, _POSTER = "Semantic similarity", "Training time", "graph2gauss"
_NO_FITS = combine()
# The methods whose results are the verdict on prediction. A higher package may add to them.
FEATURED_PREDICTORS = {"rank4"}
_PREDICTION_REPORT = "report.tables.prediction tasks.prediction.query_scorer"
PREDICTION_MODULES = qualify_modules("benchmark", _PREDICTION_REPORT) + NAMES
_TOY_MODULES = (*GGN_TRAINING, "ggn.gaussians.objectives.paper")


def _add_paper_recipe(selector: FitSelector) -> FitSelector:
    return combine(selector, fits.select_paper_recipe)


def _select_values(paper_table: int, **columns: Any) -> RowFilter:
    return RowFilter("scorecard", table={str(paper_table)}, **columns)


def _select_baseline_claims(*measures: str) -> list[Claim]:
    return [BEATS_BASELINES[measure] for measure in measures]


def _build_poster_output(selector: FitSelector, caption: str, *claim_keys: str) -> Output:
    evidence = [POSTER_CLAIMS[key] for key in claim_keys]
    return Output(_POSTER, selector, "Graph2Gauss", caption, evidence, _POSTER, go="never")


_COMPONENT_CLAIMS = list(claims.COMPONENT_IS_NEEDED.values())
_DIRECTION_CLAIMS = _select_baseline_claims("db_ancestors_descendants")
_SEPARATION_CLAIMS = _select_baseline_claims("db_descendants_rest", "db_ancestors_rest")
_FEATURED_ROWS = RowFilter(
    "prediction", method=FEATURED_PREDICTORS, measure={"mean_reciprocal_rank"}
)

# fmt: off
TABLES = {
    "scorecard": Output("scorecard", fits.SCORECARD, "Scorecard",
        "What reproduces of the paper's claims and values, and what does not.",
        [RowFilter("scorecard")]),
    "recipes": Output("scorecard", _add_paper_recipe(fits.select_paper_objective), "Scorecard",
        "gGN by the fast recipe and by the paper's, beside the paper's values.",
        [RowFilter("recipes", recipe={"paper"})], part="recipes"),
    "table1": Output("measures", _add_paper_recipe(fits.GAUSSIANS), _FEATURES,
        "Pearson correlation of divergence with path length, and of entropy with depth.",
        [_select_values(1)]),
    "table2": Output("measures", _add_paper_recipe(fits.ALL_METHODS), _SIMILARITY,
        "Davies–Bouldin index between ancestors and descendants. Lower is better.",
        [_select_values(2), *_DIRECTION_CLAIMS]),
    "table3": Output("setup", _NO_FITS, _SETTING,
        "The size and shape of the graphs."),
    "table4": Output("measures", fits.select_paper_objective, _TIME,
        "How many times as long each model takes to train as the next simpler one."),
    "table5": Output("measures", _add_paper_recipe(fits.GAUSSIANS), _FEATURES,
        "Pearson correlation of entropy with the path length to the root.", [_select_values(5)]),
    "table6": Output("measures", fits.select_table6, _FEATURES,
        "Diagonal against rank-1 models, with their true numbers of parameters."),
    "table7": Output("setup", _NO_FITS, _SETTING,
        "The baselines and the budgets that they ran with.", lists_baselines=True),
    "table8": Output("measures", _add_paper_recipe(fits.ALL_METHODS), _SIMILARITY,
        "Davies–Bouldin index of descendants and of ancestors against the rest. Lower is better.",
        [_select_values(8), *_SEPARATION_CLAIMS]),
    "ablation": Output("measures", fits.select_ablations, _FEATURES,
        "Pearson correlations with each component of the loss switched off in turn.",
        _COMPONENT_CLAIMS),
    "comparison": Output("measures", combine(fits.ALL_METHODS, fits.select_geometries),
        _SIMILARITY, "All methods on tasks that need no asymmetry, and what each costs.",
        _select_baseline_claims("auroc_ancestors_rest", "map")),
    "equal_size": Output("measures", combine(fits.select_rank4, fits.select_geometries),
        BEYOND_THE_PAPER,
        "Reconstruction by Gaussians and by other geometries, with as many parameters each."),
    "prediction": Output("prediction", prediction_fits.select_all, PREDICTION_CATEGORY,
        "How well each method finds parents that it was never shown.",
        [_FEATURED_ROWS], "prediction", modules=PREDICTION_MODULES),
    "held_out": Output("measures", fits.create_task_selector("held_out"), BEYOND_THE_PAPER,
        "How well each method finds parents that were hidden from it."),
    "graph2gauss_claims": _build_poster_output(poster_fits.CLAIMS,
        "The poster's claims, each with a verdict.", *POSTER_CLAIMS),
    "graph2gauss_inductive": _build_poster_output(poster_fits.select_inductive,
        "Link prediction for nodes that training never saw.", "inductive", "hidden_nodes"),
    "graph2gauss_links": _build_poster_output(poster_fits.select_links,
        "Link prediction, with and without attributes.", "structure_auc"),
    "graph2gauss_classification": _build_poster_output(poster_fits.select_links,
        "Node classification, with and without attributes.", "structure_micro_f1"),
}
FIGURES = {
    "figure1": Output("toys", _NO_FITS, _FEATURES,
        "Two-dimensional Gaussians of four toy graphs, at one standard deviation, and their "
        "entropies. These always train with the fast recipe.", modules=_TOY_MODULES),
    "figure2": Output("losses", fits.select_paper_objective, _LOSS,
        "Loss by epoch, and the exact final loss beside that of the authors' embeddings. The "
        "outer panels have a log scale, and bands span the seeds.",
        [claims.LOW_RANK_BEATS_DIAGONAL, claims.LOSS_FALLS_WITH_RANK], histories=True),
    "figure3": Output("losses", fits.select_sweep, _LOSS,
        "Loss by epoch, and the exact final loss, across dimensions, on a log scale. The fast "
        "recipe shortens a diagonal model's steps as d grows, which can raise its loss.",
        [claims.RANK_BEATS_DIMENSION], histories=True),
    "figure4": Output("ablation", fits.select_ablations, _FEATURES,
        "Correlations with and without each component of the loss. Below the line, it helps.",
        _COMPONENT_CLAIMS),
    "figure5": Output("times", fits.select_paper_objective, _TIME,
        "CPU time spent, by epoch, in a band that spans the seeds. On a GPU, wall time.",
        histories=True),
    "figure6": Output("times", fits.select_paper_objective, _TIME,
        "Training time against the size of the graph, with the standard deviation over seeds. "
        "The fast recipe gives spherical and diagonal models more epochs."),
    "figure7": Output("violins", fits.GAUSSIANS, _FEATURES,
        "Divergence against path length, for descendants, with a fitted line for each seed.",
        [_select_values(1, measure={"pearson_descendants"})]),
    "figure8": Output("violins", fits.GAUSSIANS, _FEATURES,
        "Divergence against path length, for ancestors, with a fitted line for each seed.",
        [_select_values(1, measure={"pearson_ancestors"})]),
    "figure9": Output("violins", fits.GAUSSIANS, _FEATURES,
        "Entropy against the number of ancestors, with a fitted line for each seed.",
        [_select_values(1, measure={"pearson_depth"})]),
    "figure10": Output("violins", fits.GAUSSIANS, _FEATURES,
        "Entropy against the path length to the root, with a fitted line for each seed.",
        [_select_values(5)]),
    "figure11": Output("toys", _NO_FITS, _SIMILARITY,
        "A node divides the others into ancestors, descendants and the rest.",
        modules=_TOY_MODULES),
    "figure12": Output("groups", fits.ALL_METHODS, _SIMILARITY,
        "Each method's scores in the three groups: quartiles, whiskers from 5% to 95%, and a dot "
        "for each seed's median. Divergences are shown as −log, so that up always means close. "
        "Each method has a scale of its own.",
        _DIRECTION_CLAIMS + _SEPARATION_CLAIMS),
    "leaderboard": Output("leaderboard", prediction_fits.select_all, PREDICTION_CATEGORY,
        "Mean reciprocal rank of the true parents, with 95% intervals. Higher is better.",
        [_FEATURED_ROWS], "prediction"),
    "graph2gauss_efficiency": _build_poster_output(poster_fits.EFFICIENCY,
        "Link prediction against the size of the embedding, and the share of training edges.",
        "small_dim", "sparse"),
    "graph2gauss_sampling": _build_poster_output(poster_fits.SAMPLING,
        "Node-anchored against uniform sampling, with as many triplets in each step. The scaled "
        "and the uniform estimate are of the same loss, so their variances can be compared. "
        "Those have a log scale.", "triplets", "gradients"),
    "graph2gauss_diversity": _build_poster_output(poster_fits.DIVERSITY,
        "Uncertainty against the diversity of a node's neighbourhood, with standard errors.",
        "diversity"),
    "graph2gauss_dimensions": _build_poster_output(poster_fits.DIMENSIONS,
        "Each dimension's variance over a run without early stopping, on a log scale.",
        "latent_dim"),
    "graph2gauss_pruning": _build_poster_output(poster_fits.DIMENSIONS,
        "Link prediction as that run's uncertain dimensions are pruned.", "pruning"),
    "graph2gauss_view": _build_poster_output(poster_fits.VIEW,
        "A two-dimensional embedding, coloured by the classes, which training never saw."),
}
# fmt: on

OUTPUTS = ChainMap(FIGURES, TABLES)  # a live view, which iterates over the tables first


def list_outputs(target: str) -> list[str]:
    return [name for name, output in OUTPUTS.items() if output.target == target]


def get_parts() -> dict[str, list[str]]:
    """By part of results/published, its outputs. Each part is one run of the workflow."""
    parts: dict[str, list[str]] = {}
    for name, output in OUTPUTS.items():
        default = "paper" if output.target == "all" else output.target
        parts.setdefault(output.part or default, []).append(name)
    return parts


def get_output_functions(name: str) -> list[str]:
    """Return the function that builds the output `name`, and the function that writes it."""
    output, kind = OUTPUTS[name], "figure" if name in FIGURES else "table"
    verb, writer = ("draw", "style") if name in FIGURES else ("build", "table")
    function = output.function if ":" in output.function else f"{output.function}:{verb}_{name}"
    package = output.package or f"{_REPORT}.{kind}s"
    return [f"{package}.{function}", f"{_REPORT}.{writer}:write_{kind}"]


def get_modules(name: str) -> list[str]:
    """The modules that determine an output: its own, and those that all outputs share."""
    shared = {path.stem for path in _REPORT_DIRECTORY.glob("*.py")} - {"__init__", "style"}
    modules = {function.partition(":")[0] for function in get_output_functions(name)}
    return sorted({*modules, *OUTPUTS[name].modules, *(f"{_REPORT}.{x}" for x in shared)})


def list_published_files(name: str) -> list[Path]:
    """Relative to a run's directory."""
    if name in TABLES:
        return [Path(f"tables/{name}.{suffix}") for suffix in ("tsv", "md", "tex")]
    return [Path(f"figures/{name}.{suffix}") for suffix in ("png", "pdf")]
