"""The figures of the Graph2Gauss poster."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from ggn.benchmark.report import style
from ggn.benchmark.report.claims import TRIPLET_FRACTION
from ggn.benchmark.report.inputs import CITATION_LABELS, ReportInputs
from ggn.benchmark.report.poster_claims import get_regression_auc, get_selected_auc

_MODEL_STYLE = {"color": style.BLUE, "marker": "o", "label": "Graph2Gauss"}
_BASELINE_STYLE = {
    "color": style.ORANGE,
    "linestyle": "--",
    "label": "The better logistic regression",
}
_SAMPLING_STYLES = {
    "anchored": {"color": style.BLUE, "label": "Node-anchored"},
    "scaled": {"color": style.GREEN, "linestyle": "-.", "label": "Node-anchored, scaled"},
    "uniform": {"color": style.RED, "linestyle": "--", "label": "Uniform"},
}


def draw_graph2gauss_efficiency(inputs: ReportInputs) -> Figure:
    figure, ((by_size, by_edges),) = style.create_panels(1, 2, 2.6, sharey=True)
    sizes, edges = (pd.DataFrame(inputs.select_records(experiment=x)) for x in ("size", "share"))
    by_size.plot(sizes["choice"], sizes["auc"], **_MODEL_STYLE)
    regression_auc = get_regression_auc(inputs.get_experiment("links_by_regression"))
    by_size.axhline(regression_auc, **_BASELINE_STYLE)
    by_size.set(xscale="log", xlabel="Dimensions", ylabel="Test AUC", title=_get_title(inputs))
    by_size.set_xticks(sizes["choice"], sizes["choice"])
    by_size.minorticks_off()
    by_edges.plot(edges["choice"], edges["auc"], **_MODEL_STYLE)
    by_edges.plot(edges["choice"], edges.apply(get_regression_auc, axis=1), **_BASELINE_STYLE)
    by_edges.set(xlabel="Edges for training (%)", title=_get_title(inputs))
    style.add_legend(figure)
    return figure


def draw_graph2gauss_sampling(inputs: ReportInputs) -> Figure:
    figure, ((aucs, variances),) = style.create_panels(1, 2, 2.6)
    for kind, options in _SAMPLING_STYLES.items():
        record = inputs.get_experiment("sampling", choice=kind)
        percent = 100 * record["share_per_step"] * np.arange(len(record["auc"]))
        aucs.plot(percent, record["auc"], **options)
    exact = get_selected_auc(inputs.get_experiment("sampling", choice="exact"))
    aucs.axhline(exact, color="black", linewidth=0.7, label="All triplets in every step")
    claimed = f"The poster's {TRIPLET_FRACTION:.1%}"
    aucs.axvline(100 * TRIPLET_FRACTION, color="grey", linestyle=":", label=claimed)
    aucs.set(xlabel="Triplets drawn (% of all)", ylabel="Test AUC", title=_get_title(inputs))
    aucs.set_ylim(exact - 0.1, min(1.0, exact + 0.02))
    record = inputs.get_experiment("gradients")
    for kind in ("scaled", "uniform"):
        variances.plot(
            list(map(str, record["step"])), record[kind], marker="o", **_SAMPLING_STYLES[kind]
        )
    variances.set(xlabel="Step", ylabel="Variance of the gradient", title=_get_title(inputs))
    style.set_log_scale(variances)
    style.add_legend(figure, columns=3)
    return figure


def draw_graph2gauss_diversity(inputs: ReportInputs) -> Figure:
    record = inputs.get_experiment("diversity")
    figure, ((axes,),) = style.create_panels(1, 1, 2.6)
    errors = np.array(record["sd"]) / np.sqrt(record["nodes"])
    axes.errorbar(
        record["diversity"], record["mean"], errors, color=style.BLUE, marker="o", capsize=2
    )
    groups = zip(record["diversity"], record["nodes"], strict=True)
    axes.set_xticks(record["diversity"], [f"{classes}\n{n:,} nodes" for classes, n in groups])
    axes.set(xlabel="Classes within three hops", ylabel="Mean variance")
    axes.set_title(f"{_get_title(inputs)}: Spearman's ρ = {record['spearman']:.2f}")
    return figure


def draw_graph2gauss_dimensions(inputs: ReportInputs) -> Figure:
    record = inputs.get_experiment("dimensions")
    figure, ((axes,),) = style.create_panels(1, 1, 2.8)
    variance, latent = np.array(record["variance"]), record["latent_dimension"]
    ordered = variance[:, variance[-1].argsort()]
    axes.plot(record["step"], ordered[:, latent:], color="#999999", lw=0.6, label="Uncertain")
    axes.plot(record["step"], ordered[:, :latent], color=style.BLUE, label="Below the widest gap")
    axes.set(xlabel="Epoch", ylabel="Mean variance of a dimension")
    axes.set_title(f"{_get_title(inputs)}: latent dimension {latent}, {record['classes']} classes")
    style.set_log_scale(axes)
    style.add_legend(figure)
    return figure


def draw_graph2gauss_pruning(inputs: ReportInputs) -> Figure:
    record = inputs.get_experiment("dimensions")
    figure, ((axes,),) = style.create_panels(1, 1, 2.6)
    aucs = record["auc_by_dim"][::-1]
    axes.plot(aucs, color=style.BLUE, marker="o", markersize=2.5)
    uncertain = len(aucs) - record["latent_dimension"]
    axes.axvline(uncertain, color="grey", linestyle=":", label="All uncertain dimensions are gone")
    axes.set(xlabel="Dimensions pruned, most uncertain first", ylabel="Test AUC")
    axes.set_title(_get_title(inputs))
    style.add_legend(figure)
    return figure


def draw_graph2gauss_view(inputs: ReportInputs) -> Figure:
    record = inputs.get_experiment("size")
    figure, ((axes,),) = style.create_panels(1, 1, 5)
    points, labels = np.array(record["points"]), np.array(record["labels"])
    classes = np.unique(labels)
    for number, name in enumerate(classes):
        options = {
            "color": style.PALETTE[number % len(style.PALETTE)],
            "marker": "os^vDPX"[number % 7],
        }
        axes.scatter(*points[labels == name].T, s=7, lw=0, label=f"Class {name}", **options)
    axes.set(xlabel="First mean", ylabel="Second mean", title=_get_title(inputs), aspect="equal")
    if len(classes) <= 20:
        style.add_legend(figure)
    return figure


def _get_title(inputs: ReportInputs) -> str:
    return CITATION_LABELS[inputs.records[0]["graph"]]
