"""`ggn.evaluate`."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from os import PathLike
from typing import Any

import pandas as pd

from ggn.core.errors import GgnError, format_truncated_list, logger
from ggn.core.io.files import StrPath
from ggn.core.io.input import InputFile
from ggn.core.io.table import TableSource
from ggn.core.term_lists import is_scalar
from ggn.core.validation import validate_integer, validate_seed, validate_threads
from ggn.embeddings import load
from ggn.embeddings.inputs import validate_outputs
from ggn.embeddings.metrics.groups import score_groups
from ggn.embeddings.metrics.reconstruction import compute_measures, compute_node_measures
from ggn.embeddings.scorer import Model, Scorer
from ggn.embeddings.vectors import VectorEmbedding
from ggn.ontology.graph import Graph
from ggn.ontology.load import GraphSource, load_graph

ModelSource = Model | StrPath
_PATH_LENGTH_MEASURES = ("pearson_ancestors", "pearson_descendants")


def evaluate(
    graph: GraphSource,
    embedding: ModelSource | Sequence[ModelSource] | Mapping[str, ModelSource],
    *,
    seed: int = 0,
    threads: int | None = None,
    geometry: str | None = None,
    ids: TableSource | None = None,
    sample: int | None = None,
    progress: bool = False,
) -> Any:
    """Compute the paper's loss and every measure of an embedding, matched to `graph` by id.

    `embedding` is a model, a path, or vectors by id in a dict or DataFrame. For a list of
    embeddings, or a mapping from names to them, the result is a DataFrame with a column for each,
    and the column `better` with each measure's direction. Keys may be IRIs, and unused keys are
    ignored. `ids` is a file or list with the id of each row, for vectors stored by row number.

    An undefined measure is NaN. `loss` and `map` are estimated from `sample` nodes: by default
    from all, or from 5,000 of a graph with over 100,000. `sampled_nodes` is 0 for all. `seed`
    determines the samples.

    `geometry` selects how vectors are compared: `cosine`, `euclidean`, `poincare`, `poincare:C`
    for curvature −C, `lorentz`, `order`, `box` or `gaussian`. By default it is detected and
    logged, and an inconclusive match is an error.
    """
    threads, seed = validate_threads(threads), validate_seed(seed)
    sample = None if sample is None else validate_integer("sample", sample, 1, 10**12)
    is_single = is_scalar(embedding) or load.is_model(embedding) or load.has_vectors(embedding)
    sources = {"": embedding} if is_single else _index_by_name(embedding)
    if not sources:
        raise GgnError("give at least one embedding")
    validate_outputs([], [graph, ids, *sources.values()])
    ids = InputFile.from_source(ids) if isinstance(ids, str | PathLike) else ids  # read it once
    graph = load_graph(graph)
    scorers, measures = _load_scorers(graph, sources, geometry, ids), {}
    for name, scorer in scorers.items():
        groups = score_groups(graph, scorer, seed)
        label = f"{name} (--sample is faster)" if sample is None else name
        node_measures = compute_node_measures(
            graph, scorer, groups, threads, seed, sample, label if progress else None
        )
        measures[name] = compute_measures(graph, scorer, groups, node_measures)
    if is_single:
        return measures[""]
    frame = pd.DataFrame(measures).rename_axis("measure")
    directions = [_describe_direction(name, scorers) for name in frame.index]
    frame.insert(len(measures), "better", directions, allow_duplicates=True)
    return frame


def _index_by_name(sources: Any) -> Mapping[str, ModelSource]:
    """The items of a list are named by their paths, or else by their positions."""
    if isinstance(sources, pd.Series) and sources.index.dtype.kind != "i":
        return sources.to_dict()
    if isinstance(sources, Mapping):
        return sources
    ordered = sorted(sources, key=str) if isinstance(sources, set) else sources
    return {
        str(source) if isinstance(source, str | PathLike) else f"model {position}": source
        for position, source in enumerate(ordered, start=1)
    }


def _load_scorers(
    graph: Graph, sources: Mapping[str, Any], geometry: str | None, ids: TableSource | None
) -> dict[str, Scorer]:
    """Load all before any is measured, so that an invalid last file wastes no time."""
    scorers = {}
    for name, source in sources.items():
        model = load.as_model(source, ids)
        model_geometry = (
            geometry if len(sources) == 1 or isinstance(model, VectorEmbedding) else None
        )
        with load.add_model_path_to_errors(source):
            scorers[name] = load.adapt_to_graph(model, graph, model_geometry).scorer(graph)
        zero_ids = format_truncated_list(graph.ids[getattr(scorers[name], "zero_mask", slice(0))])
        if zero_ids and "method" not in model.meta:
            logger.warning("the vector of %s is zero, so all its pairs tie", zero_ids)
        if model.meta.get("graph_checksum", graph.checksum) != graph.checksum:
            label = name or "the embedding"
            logger.warning("%s was trained on another graph, or on other relations", label)
    return scorers


def _describe_direction(measure: str, scorers: Mapping[str, Scorer]) -> str:
    """A distance should rise with the path length, and a similarity should fall."""
    if measure == "sampled_nodes":
        return ""
    if measure not in _PATH_LENGTH_MEASURES:
        return "lower" if measure == "loss" or measure.startswith("db_") else "higher"
    models_by_direction = defaultdict(list)
    for name, scorer in scorers.items():
        models_by_direction["lower" if scorer.higher_is_closer else "higher"].append(str(name))
    if len(models_by_direction) == 1:
        return next(iter(models_by_direction))
    return "; ".join(f"{key} for {', '.join(names)}" for key, names in models_by_direction.items())
