"""`ggn.suggest`: loads a graph and a query, and returns a DataFrame."""

import os
from collections.abc import Iterable, Sequence
from copy import copy
from typing import Any

import pandas as pd

from ggn.apps.curation.export import build_template, write_obo, write_template
from ggn.apps.curation.new_terms import read_new_terms, to_new_terms
from ggn.apps.curation.newer_release import compare_with_newer_release, get_bundled_release
from ggn.apps.curation.reviewed import read_reviewed
from ggn.apps.curation.suggestions import Suggestion, SuggestionEngine
from ggn.apps.curation.texts import TermTexts
from ggn.core.errors import GgnError, logger
from ggn.core.io.files import StrPath, get_suffix
from ggn.core.io.input import InputFile
from ggn.core.io.item_list import read_terms
from ggn.core.io.outputs import TABLE_SUFFIXES, validate_suffix
from ggn.core.io.table import Table, TableSource, open_table
from ggn.core.io.writer import write_rows
from ggn.core.limits import DEFAULT_MAX_PAIRS
from ggn.core.term_lists import ID_COLUMNS, NAME_COLUMNS, Terms, to_term, to_term_list
from ggn.embeddings.inputs import validate_outputs
from ggn.ontology import go
from ggn.ontology.graph import Graph
from ggn.ontology.graph_input import GraphInput, GraphOptions
from ggn.ontology.load import GraphPurpose, GraphSource, load_graph, load_vocabulary
from ggn.ontology.readers.format_detection import detect_format
from ggn.ontology.vocabulary import Vocabulary


def suggest(
    graph: GraphSource,
    *,
    term: str | None = None,
    terms: Terms | StrPath | None = None,
    name: str | None = None,
    names: Terms | StrPath | None = None,
    definition: str | Sequence[str] | None = None,
    all: bool = False,
    doubtful: bool = False,
    reviewed: TableSource | None = None,
    first_id: str | None = None,
    merge: bool = False,
    output: StrPath | None = None,
    top: int = 10,
    encoder: StrPath | None = None,
    seed: int = 0,
    threads: int | None = None,
    progress: bool = False,
    namespace: str | None = None,
    relations: str | Iterable[str] | None = None,
    parent_first: bool = False,
    max_pairs: int = DEFAULT_MAX_PAIRS,
    condense: bool = False,
) -> pd.DataFrame:
    """Suggest parents that a graph lacks, or rank its doubtful edges. Give one kind of query.

    The first call on a graph fits a model, and stores it in the user's cache directory.

    Args:
        graph: a Graph, or anything that `read_graph` takes.
        term, terms: ids or exact names of terms that may lack a parent.
        name, names: the names of terms that are not in the graph yet. Either may come in any
            container, or as a table's column `id` or `name`. Missing values are skipped.
            A table of names may have the columns `definition` and `synonyms` (separated by |).
            `terms` and `names` may also be a `Path` to a file.
        definition: of the one `name`, or a list with one for each.
        all: whether to rank the missing edges of the ontology graph.
        doubtful: whether to rank the graph's own edges, the least supported first.
        reviewed: rows of an earlier call, or their file, with yes under `accept`.
        first_id: with `reviewed`, the id of the first new term. The others count up from it.
        merge: with `reviewed`, whether `output` is the whole OBO file with the edges added.
        output: where to write the table or, with `reviewed`, an .obo file of stanzas.
        top: how many suggestions for each query or, with `all` and `doubtful`, in all.
        encoder: a sentence encoder's directory, its name on the Hugging Face hub, or "none". By
            default, Xenova/all-MiniLM-L6-v2 if it is downloaded and the extra is installed.
        seed: the same seed gives the same rows, with any number of `threads`.
        progress: whether to show a progress bar on standard error.
        namespace, relations, parent_first, max_pairs, condense: as for `read_graph`.

    Returns:
        query, rank, parent, parent_name, probability, evidence, query_name, relation,
        parent_definition, duplicate_of, duplicate_name, an empty accept, and a new term's
        definition and synonyms. With `doubtful`, score replaces probability. On GO 2020-10-09,
        newer_release says what GO 2026-01-23 has changed about a row.
        With `reviewed`, the accepted edges as a template for ROBOT.
    """
    queries = [x for x in (term, terms, name, names) if x is not None]
    if len(queries) + bool(all) + bool(doubtful) + (reviewed is not None) != 1:
        raise GgnError("give exactly one of term, terms, name, names, all, doubtful and reviewed")
    if reviewed is None and (first_id is not None or merge):
        raise GgnError("first_id (--first-id) and merge go with reviewed")
    query_paths = (x for x in queries if isinstance(x, os.PathLike))
    validate_outputs([output], [graph, reviewed, *query_paths])
    validate_suffix(output, TABLE_SUFFIXES if reviewed is None else (".obo", ".tsv", ".csv"))
    new_terms = _load_new_terms(name, names, definition)
    source = InputFile.from_source(graph) if isinstance(graph, str | os.PathLike) else graph
    options = GraphOptions(namespace, relations, parent_first, max_pairs, condense)
    graph = load_graph(source, GraphPurpose.CURATE, **options._asdict())
    if (release := get_bundled_release(graph)) == go.RELEASE:
        logger.warning(
            "using GO %s; go@%s is the newest bundled release", release, go.LATER_RELEASE
        )
    elif release:
        logger.warning("using GO %s", release)
    if reviewed is not None:
        table = open_table(reviewed, "the reviewed rows")
        return _export_reviewed(table, graph, source, options, first_id, merge, output)
    encoder = None if encoder is None else os.fspath(encoder)
    engine = SuggestionEngine(graph, top, seed, threads, progress, encoder)
    if new_terms is not None:
        rows = engine.suggest_for_names(new_terms)
    elif isinstance(terms, os.PathLike):
        rows = engine.suggest_for_terms(read_terms(terms, graph.vocabulary.is_term))
    elif queries:
        rows = engine.suggest_for_terms(to_term_list(queries[0], ID_COLUMNS, skip_missing=True))
    else:
        rows = engine.suggest_missing_edges() if all else engine.rank_doubtful_edges()
    frame = pd.DataFrame(rows, columns=Suggestion._fields)
    if doubtful:
        frame = frame.rename(columns={"probability": "score"})
    if release == go.RELEASE:
        edges = ((row.query, row.parent) for row in rows)
        frame["newer_release"] = compare_with_newer_release(graph, edges, not doubtful)
    if output is not None:
        write_rows(output, list(frame), frame.itertuples(index=False))
    return frame


def _export_reviewed(
    table: Table,
    graph: Graph,
    source: GraphSource,
    options: GraphOptions,
    first_id: str | None,
    merge: bool,
    output: StrPath | None,
) -> pd.DataFrame:
    obo_file = source if isinstance(source, InputFile) and detect_format(source) == "obo" else None
    is_obo_output = output is not None and get_suffix(output) == ".obo"
    if merge and not (obo_file and is_obo_output):
        raise GgnError("merge (--merge) needs an OBO file as the graph, and -o OUT.obo")
    release = get_bundled_release(graph)
    all_terms = _load_all_terms(
        f"go@{release}" if release and not obo_file else source, graph, options
    )
    edges = read_reviewed(table, graph, all_terms, first_id)
    if release == go.RELEASE:
        labels = [[x.name if x.is_new else x.id for x in (a, b)] for a, _, b in edges]
        compare_with_newer_release(graph, labels)
    template = build_template(edges, graph)
    if output is not None and is_obo_output:
        write_obo(output, edges, graph, obo_file, merge)
    elif output is not None:
        write_template(output, template)
    return pd.DataFrame(template[1:], columns=template[0])


def _load_all_terms(source: GraphSource, graph: Graph, options: GraphOptions) -> Vocabulary:
    """Return the terms of every namespace of `source`, of which `graph` may have only one."""
    if not graph.labels.context.get("elsewhere"):
        return graph.vocabulary
    if isinstance(source, GraphInput):
        source = copy(source)
        source.options = source.options._replace(namespace=None)
    return load_vocabulary(source, **options._replace(namespace=None)._asdict())


def _load_new_terms(name: Any, names: Any, definition: Any) -> TermTexts | None:
    if definition is not None:
        definitions = definition if isinstance(definition, list | tuple) else [definition]
        if name is None or len(definitions) != len(name := to_term_list(name, NAME_COLUMNS)):
            raise GgnError(
                "definition goes with name (one --definition for each --name); "
                "give names as a table with that column"
            )
        return TermTexts.from_lists(name, [to_term(text) or "" for text in definitions])
    if isinstance(names, os.PathLike):
        return read_new_terms(names)
    if isinstance(names, str) and os.path.isfile(names):  # noqa: PTH113 (a name may be too long)
        raise GgnError(f"{names} is a file; pass it as a Path, or one name as `name`")
    source = names if name is None else name
    return None if source is None else to_new_terms(source)
