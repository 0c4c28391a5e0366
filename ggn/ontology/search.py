"""`ggn.search`: fuzzy search for terms by name."""

from collections.abc import Iterable, Iterator
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd

from ggn.core.errors import GgnError, logger
from ggn.core.io.archive import Archive
from ggn.core.io.files import StrPath, add_path_to_errors
from ggn.core.io.input import InputFile
from ggn.core.io.outputs import TABLE_SUFFIXES, validate_output_paths, validate_suffix
from ggn.core.io.writer import write_rows
from ggn.core.limits import DEFAULT_MAX_PAIRS
from ggn.core.term_lists import NAME_COLUMNS, Terms, is_dataframe, is_scalar, to_term, to_term_list
from ggn.core.validation import validate_integer
from ggn.ontology.go import expand_namespace
from ggn.ontology.graph_input import GraphInput, GraphOptions
from ggn.ontology.labels import NodeLabels
from ggn.ontology.load import GraphSource, load_vocabulary
from ggn.ontology.readers.format_detection import detect_format
from ggn.ontology.readers.taxonomy import find_sidecar_files
from ggn.ontology.vocabulary import LabelledNodes, Vocabulary


def search(
    graph: GraphSource | LabelledNodes,
    text: Terms,
    top: int = 10,
    *,
    output: StrPath | None = None,
    namespace: str | None = None,
    relations: str | Iterable[str] | None = None,
    parent_first: bool = False,
    max_pairs: int = DEFAULT_MAX_PAIRS,
    condense: bool = False,
) -> pd.DataFrame:
    """The `top` terms whose name or synonym best matches `text`, despite case, order or typos.

    `graph` may also be an embedding that has names. The table is also written to `output`, and
    the other options are those of `read_graph`.
    The columns are id, name, namespace, score (1 for the same words) and synonym (if that is what
    matched). For several texts, a last column `query` gives the text of each row.
    """
    if isinstance(graph, str | PathLike):
        validate_output_paths([output], [graph, *find_sidecar_files(graph)])
    validate_suffix(output, TABLE_SUFFIXES)
    top = validate_integer("the number of terms", top, 1, 10**9)
    if not is_scalar(text):
        queries = dict.fromkeys(to_term_list(text, NAME_COLUMNS, skip_missing=True))
    elif (query := to_term(text) or "").strip():
        queries = {query: None}
    else:
        raise GgnError("give some words to search for")
    options = GraphOptions(namespace, relations, parent_first, max_pairs, condense)
    vocabulary = _load_search_vocabulary(graph, options)
    rows = [row for x in queries if x.strip() for row in _find_matches(vocabulary, x, top)]
    frame = pd.DataFrame(rows, columns=["id", "name", "namespace", "score", "synonym", "query"])
    frame = frame.drop(columns="query") if is_scalar(text) else frame
    if output is not None:
        write_rows(output, list(frame), frame.itertuples(index=False))
    return frame


def _find_matches(vocabulary: Vocabulary, query: str, top: int) -> Iterator[tuple]:
    hits = {hit.node: (hit.score, hit.text) for hit in vocabulary.search.find_names(query, top)}
    if (node := vocabulary.find_by_id(query)) is not None:
        hits.pop(node, None)
        hits = {node: (1.0, "")} | hits
    if not hits:
        logger.warning("no name is like '%s'", query)
    for node, (score, matched_text) in list(hits.items())[:top]:
        key, name = str(vocabulary.ids[node]), vocabulary.get_name(node)
        synonym = "" if matched_text in (name, key) else matched_text
        yield key, name, vocabulary.get_namespace(node), round(score, 3), synonym, query


def _load_search_vocabulary(source: Any, options: GraphOptions) -> Vocabulary:
    options = source.options if isinstance(source, GraphInput) else options
    if isinstance(source, str | PathLike):
        with add_path_to_errors(source := InputFile.from_source(source)):
            if detect_format(source) == "matrix" and "ids" in (archive := Archive(source)):
                ids = archive["ids"].astype(str)
                return _select_namespace(ids, NodeLabels.from_archive(archive, len(ids)), options)
    if hasattr(source, "ids") and not is_dataframe(source):
        return _select_namespace(source.ids, getattr(source, "labels", NodeLabels()), options)
    return load_vocabulary(source, **options._asdict())


def _select_namespace(ids: np.ndarray, labels: NodeLabels, options: GraphOptions) -> Vocabulary:
    """Of `options`, only the namespace applies to the terms of a model."""
    if (namespace := expand_namespace(options.namespace)) is None:
        return Vocabulary(ids, labels)
    if not len(rows := np.flatnonzero(labels.namespace == namespace)):
        raise GgnError(f"no term is in the namespace {namespace}")
    return Vocabulary(ids[rows], labels.select_nodes(rows))
