"""`ggn plot`: the Gaussians of some terms and their relatives, as ellipses in one plane."""

import textwrap
from typing import Any

import numpy as np
import pandas as pd

from ggn.core.errors import GgnError, logger
from ggn.core.io.figures import save_figure, validate_figure_path
from ggn.core.io.files import StrPath
from ggn.core.term_lists import Terms, to_term_list
from ggn.core.validation import validate_integer
from ggn.embeddings.inputs import validate_outputs
from ggn.embeddings.load import load_embedding
from ggn.gaussians.embedding import GaussianEmbedding
from ggn.ontology.load import GraphSource

_MAX_TERMS, _MAX_RELATIVES = 10, 5
_LINE_STYLES = {"ancestor": ":", "parent": "--", "term": "-", "child": "-."}


def plot(
    model: Any,
    terms: Terms,
    output: StrPath | None = None,
    *,
    relatives: int = 2,
    graph: GraphSource | None = None,
    geometry: str | None = None,
) -> pd.DataFrame:
    """Draw `terms` and their nearest relatives as ellipses, at one standard deviation.

    `relatives` is the number of ancestors to add, and of children. The plane is that of the first
    two principal components of the mixture of those Gaussians, and an ellipse is a Gaussian's exact
    marginal in it. `output` ends in .png, .pdf or .svg. `graph` supplies the names and edges that
    `model` lacks, and `geometry` is that of `evaluate`.

    Each row of the result is an ellipse: `id`, `name`, `relation`, its centre `x` and `y`, its
    `width`, `height` and `angle` in degrees, and `shown`, the fraction of its variance that lies
    in the plane. `attrs["shown"]` is that fraction for the mixture.
    """
    validate_figure_path(output)
    validate_outputs([output], [model, graph])
    relatives = validate_integer("relatives", relatives, 0, _MAX_RELATIVES)
    model = load_embedding(model, graph, geometry)
    if not isinstance(model, GaussianEmbedding):
        raise GgnError("the model holds no Gaussians; `ggn train` makes one that does")
    if model.ranks_parents:
        raise GgnError("the model has two Gaussians per term; train without --objective parents")
    if model.mean.shape[1] < 2:
        raise GgnError("the model has one dimension, and an ellipse needs two")
    relations = _select_relatives(model, terms, relatives)
    ellipses = _project_gaussians(model[list(relations)])
    ellipses.insert(2, "relation", list(relations.values()))
    if output is not None:
        save_figure(lambda: _draw_figure(ellipses), output)
    return ellipses


def _select_relatives(model: GaussianEmbedding, terms: Terms, max_count: int) -> dict[str, str]:
    """Return each id's relation to `terms`, ordered from the highest ancestor to the children."""
    relations = {model[term].id: "term" for term in to_term_list(terms)}
    if not 0 < len(relations) <= _MAX_TERMS:
        raise GgnError(f"give 1 to {_MAX_TERMS} terms, not {len(relations):,}")
    if (graph := model.graph) is None:
        if max_count:
            logger.warning("the model does not hold its graph; --graph adds the terms' relatives")
        return relations

    def list_adjacent(ids: list[str], is_up: bool) -> list[str]:
        """Take the parents or children of `ids` in round-robin order, so that each id has some."""
        get_adjacent = graph.parents if is_up else graph.children
        entries = sorted(
            (position, key if is_up else other, other)
            for key in filter(graph.__contains__, ids)
            for position, other in enumerate(x for x in get_adjacent(key) if x in model)
        )
        adjacent = dict.fromkeys(other for *_, other in entries)
        return [key for key in adjacent if key not in relations and key not in ancestors]

    level, ancestors = list(relations), dict[str, str]()
    while level := list_adjacent(level, is_up=True)[: max_count - len(ancestors)]:
        ancestors |= dict.fromkeys(level, "ancestor" if ancestors else "parent")
    children = list_adjacent(list(relations), is_up=False)[:max_count]
    return dict(reversed(ancestors.items())) | relations | dict.fromkeys(children, "child")


def _project_gaussians(model: GaussianEmbedding) -> pd.DataFrame:
    mean, diag, factor = (array.astype(np.float64) for array in model.parameters)
    mean -= mean.mean(0)
    columns = np.hstack([mean.T, *factor])
    eigenvalues, components = np.linalg.eigh(np.diag(diag.sum(0)) + columns @ columns.T)
    plane = components[:, :-3:-1]
    plane *= np.sign(plane[abs(plane).argmax(0), [0, 1]])  # LAPACK's signs differ between machines
    projected = plane.T @ factor
    variances, axes = np.linalg.eigh(plane.T * diag[:, None] @ plane + projected @ projected.mT)
    (x, y), (height, width) = (mean @ plane).T, 2 * np.sqrt(variances.clip(0)).T
    ellipses = pd.DataFrame({"id": model.ids, "name": [model[term].name for term in model.ids]})
    ellipses = ellipses.assign(x=x, y=y, width=width, height=height)
    ellipses["angle"] = np.degrees(np.arctan2(axes[:, 1, 1], axes[:, 0, 1])) % 180
    ellipses["shown"] = variances.sum(1) / (diag.sum(1) + np.square(factor).sum((1, 2)))
    ellipses.attrs["shown"] = float(eigenvalues[-2:].sum() / eigenvalues.sum())
    return ellipses


def format_caption(ellipses: pd.DataFrame) -> str:
    return f"The two dimensions show {ellipses.attrs['shown']:.0%} of these Gaussians' spread."


def _draw_figure(ellipses: pd.DataFrame) -> Any:
    from matplotlib import colormaps
    from matplotlib.figure import Figure
    from matplotlib.patches import Ellipse

    figure = Figure(figsize=(8, max(4, 0.3 * len(ellipses))), layout="constrained")
    axes = figure.add_subplot(aspect="equal", adjustable="datalim")
    colours = [*colormaps["tab10"](range(10)), *colormaps["tab20b"](range(0, 20, 2))]
    for k, (row, colour) in enumerate(zip(ellipses.itertuples(), colours, strict=False), start=1):
        is_term, centre = row.relation == "term", (row.x, row.y)
        label = f"{k}  {row.name or row.id}" + ("" if is_term else f" ({row.relation})")
        ellipse = Ellipse(centre, row.width, row.height, angle=row.angle, edgecolor=colour)
        ellipse.set(linestyle=_LINE_STYLES[row.relation], linewidth=2 if is_term else 1.2)
        ellipse.set(facecolor=(colour[:3], 0.15 * is_term), label=textwrap.fill(label, 44))
        axes.add_patch(ellipse)
        # Number the vertex that is farther from the origin, where the fewest outlines overlap.
        x, y = max(ellipse.get_patch_transform().transform([(1, 0), (-1, 0)]), key=np.linalg.norm)
        box = {"boxstyle": "circle,pad=0.2", "facecolor": "white", "edgecolor": colour}
        axes.text(x, y, str(k), ha="center", va="center", size=7, bbox=box)
    axes.autoscale()
    axes.set(xlabel="Principal component 1", ylabel="Principal component 2")
    axes.set_title(format_caption(ellipses), fontsize=9)
    figure.legend(loc="outside right center", frameon=False, fontsize=8, handlelength=3)
    return figure
