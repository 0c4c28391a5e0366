"""The style of all figures. The palette is Okabe and Ito's, which is colour-blind safe."""

from collections.abc import Callable, Mapping
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator
from numpy.typing import ArrayLike

from ggn.benchmark.report.inputs import ReportInputs
from ggn.core.io.files import write_atomically

BLUE, SKY, GREEN = "#0072B2", "#56B4E9", "#009E73"
ORANGE, RED, PURPLE = "#E69F00", "#D55E00", "#CC79A7"
PALETTE = (BLUE, ORANGE, GREEN, RED, PURPLE, SKY, "black", "#999999")
GROUP_COLOURS = {"Ancestors": RED, "Descendants": BLUE, "Rest": "#BBBBBB"}
PAGE_WIDTH = 7.2  # inches

_RANK_STYLES = ((SKY, "-"), (GREEN, (0, (5, 1))), (BLUE, (0, (3, 1, 1, 1))), ("black", "-"))
_RC_PARAMS: dict[Any, Any] = {
    "font.size": 8,
    "axes.titlesize": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "lines.linewidth": 1.1,
    "lines.markersize": 4,
    "pdf.fonttype": 42,
    "savefig.dpi": 200,
    "text.parse_math": False,  # names from the config stay text
}


def get_line_style(method: str) -> dict[str, Any]:
    """Return a colour and a dash pattern, so that the models differ in greyscale too."""
    styles = {"spherical": (ORANGE, ":"), "diagonal": (RED, "--")}
    if method.startswith("rank") and method[4:].isdigit():
        colour, dashes = _RANK_STYLES[(int(method[4:]) - 1) % len(_RANK_STYLES)]
    else:
        colour, dashes = styles.get(method, (PURPLE, "-"))
    return {"color": colour, "linestyle": dashes}


def create_panels(
    rows: int, columns: int, height: float, **options: Any
) -> tuple[Figure, np.ndarray]:
    """Create a grid of axes that is at least PAGE_WIDTH wide. `height` is one row's, in inches."""
    size = max(PAGE_WIDTH, 1.7 * columns), rows * height + 0.5
    figure = Figure(figsize=size, layout="constrained")
    return figure, figure.subplots(rows, columns, squeeze=False, **options)


def plot_curves(axes: Axes, by_seed: ArrayLike, start: int = 0, **style: Any) -> None:
    """Plot the mean over seeds from epoch index `start` on, in a band from minimum to maximum.

    seaborn's lineplot draws the same, but takes a second for every 2,000 epochs.
    """
    values = np.array(by_seed)[:, start:]
    epochs = start + 1 + np.arange(values.shape[1])
    axes.plot(epochs, values.mean(0), **style)
    axes.fill_between(epochs, values.min(0), values.max(0), color=style["color"], alpha=0.2, lw=0)
    axes.set_xlabel("Epoch")


def set_log_scale(axes: Axes) -> None:
    """Make the y axis logarithmic, with tick labels in decimal notation."""
    axes.set_yscale("log")
    low, high = axes.get_ylim()
    by_span = ((300, (1,)), (8, (1, 2, 5)), (4.5, (1, 2, 3, 5, 7)))
    steps: Any = next((steps for span, steps in by_span if high > span * low), "all")
    axes.yaxis.set_major_locator(LogLocator(subs=steps))
    axes.yaxis.set_major_formatter("{x:g}")
    axes.yaxis.set_minor_formatter("")


def rotate_labels(axes: Axes) -> None:
    for label in axes.get_xticklabels():
        label.set(rotation=45, ha="right", rotation_mode="anchor")


def add_legend(figure: Figure, columns: int = 7) -> None:
    """Replace the panels' legends with one below the figure."""
    entries = {}
    for axes in figure.axes:
        for handle, label in zip(*axes.get_legend_handles_labels(), strict=True):
            entries[label] = handle
        if legend := axes.get_legend():  # seaborn gives each panel one
            legend.remove()
    figure.legend(entries.values(), entries.keys(), loc="outside lower center", ncols=columns)


def write_figure(
    draw: Callable[[ReportInputs], Figure], inputs: ReportInputs, paths: Mapping[str, str]
) -> None:
    with mpl.rc_context(_RC_PARAMS):
        figure = draw(inputs)
        for suffix, path in paths.items():
            with write_atomically(path) as temporary:
                metadata = {"CreationDate": None} if suffix == "pdf" else None
                figure.savefig(temporary, format=suffix, metadata=metadata)
