"""`summarise`: another tool's enrichment results, with a group for each row."""

import logging
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

import pandas as pd

from ggn.apps.enrichment.grouping import GroupAssignment, group_entries, select_best_entries
from ggn.apps.enrichment.options import FDR, GENES_THRESHOLD, MEASURES, THRESHOLDS, TOP_GROUPS
from ggn.apps.enrichment.outputs import EnrichmentOutputs
from ggn.apps.enrichment.result import EnrichedTerm, EnrichmentResult
from ggn.apps.enrichment.result_sources import normalize_container, open_result_tables
from ggn.apps.enrichment.result_table import EmptyResultError, ResultEntry, ResultTable
from ggn.apps.enrichment.significance import apply_fdr
from ggn.apps.enrichment.sources import describe_source, get_named_sources
from ggn.apps.enrichment.term_resolution import create_term_predicate, resolve_terms
from ggn.core.errors import GgnError, format_truncated_list, logger, print_status
from ggn.core.io.columns import Column
from ggn.core.io.files import StrPath, add_path_to_errors
from ggn.core.io.writer import mark_verbatim
from ggn.core.limits import MAX_SUMMARISED_TERMS
from ggn.core.validation import validate_choice, validate_fraction, validate_integer
from ggn.core.version import VERSION
from ggn.ontology import load
from ggn.ontology.graph import Graph
from ggn.ontology.load import GraphPurpose, GraphSource


def summarise(
    results: Any,
    *,
    ontology: GraphSource | None = None,
    output: StrPath | None = None,
    plot: StrPath | None = None,
    map: StrPath | None = None,
    top: int = TOP_GROUPS,
    measure: str | None = None,
    threshold: float | None = None,
    groups: int | None = None,
    fdr: float | None = None,
    id_column: Column | None = None,
    p_column: Column | None = None,
    list_column: Column | None = None,
    namespace: str | None = None,
    progress: bool = False,
) -> pd.DataFrame:
    """Group the terms of another tool's enrichment results.

    It returns all rows and columns of the input, and group, representative and representative_name.

    Args:
        results: a tool's table, as a path or a DataFrame; a dict or Series from term to p-value;
            or a list of terms, the best first. A term is an id, name or exact synonym. For several
            gene lists, also a list of paths, or a dict from names to paths or DataFrames.
        ontology: a Graph, or anything that `read_graph` takes. By default, a bundled GO.
        output, plot, map, top: as for `enrich`.
        fdr: keep only the rows up to this false discovery rate. By default, the table keeps all
            rows, and the figures show those up to 0.05.
        namespace: the only namespace whose terms are grouped.
        threshold: from 0 to 1. Higher gives more groups.
        groups: instead of `threshold`, the number of groups of the resolved terms.
        measure: genes if the table lists them, or else overlap; or resnik, lin, wang, gogo or aic.
        id_column, p_column, list_column: by name or by number from 1, if detection is ambiguous.
            The last two may be "none".
    """
    validate_choice("measure", measure or MEASURES[0], MEASURES)
    if threshold is not None and groups is not None:
        raise GgnError("give a threshold or a number of groups, not both")
    threshold = None if threshold is None else validate_fraction("threshold", threshold)
    fdr = None if fdr is None else validate_fraction("fdr", fdr)
    groups = None if groups is None else validate_integer("groups", groups, 1, 10**9)
    outputs = EnrichmentOutputs(output, plot, map, top)
    outputs.validate_paths([ontology, *get_named_sources(results, "").values()])
    # With all its namespaces, so that the names of terms outside `namespace` are recognized.
    graph = None if ontology is None else load.load_graph(ontology, GraphPurpose.ANNOTATE)
    sources = open_result_tables(results := normalize_container(results))
    is_term, tables = create_term_predicate(graph), dict[str, ResultTable]()
    level = logging.WARNING if progress else logging.INFO
    for name, source in sources.items():
        with add_path_to_errors(source):
            try:
                table = ResultTable(source, is_term, id_column, p_column, list_column, fdr or FDR)
                logger.log(level, "%s has %s", source, table.description)
                apply_fdr(table, fdr, level)
                tables[name] = table
            except EmptyResultError as error:
                if len(sources) == 1:
                    raise
                logger.warning("%s: %s", source, error)
    with add_path_to_errors(format_truncated_list(sources.values())):
        measure = _choose_measure(list(tables.values()), measure)
        graph = _resolve_entries(list(tables.values()), graph, namespace, progress)
    threshold = THRESHOLDS.get(measure, GENES_THRESHOLD) if threshold is None else threshold
    entries = [entry for table in tables.values() for entry in table.entries]
    header, text_indices = _join_tables(tables, has_list_names=len(sources) > 1)
    has_p_values = all(table.has_p_values for table in tables.values())
    best_entries = select_best_entries(entries, graph, has_p_values)
    assignment = group_entries(best_entries, graph, measure, threshold, groups)

    columns = _build_group_columns(entries, assignment, graph)
    titles = [mark_verbatim(title) for title in _rename_columns(header, columns)]
    result = EnrichmentResult(graph, [*titles, *columns], [])
    for entry, *values in zip(entries, *columns.values(), strict=True):
        cells = (x if k in text_indices else mark_verbatim(x) for k, x in enumerate(entry.cells))
        result.rows.append([*cells, *values])
    is_adjusted = all(x.neg_log10_fdr >= 0 or not x.neg_log10_p > 0 for x in entries)
    result.statistic = "FDR" if is_adjusted and has_p_values else "p"
    _add_terms(result, entries, best_entries, assignment)
    result.lists += [name for name in sources if name not in tables]
    files = ", ".join(describe_source(source) for source in sources.values())
    selection = "" if fdr is None else f" with a false discovery rate of at most {fdr:g}"
    criterion = "their genes" if measure == "genes" else f"the similarity measure {measure}"
    result.methods = (
        f"The terms of {files}{selection} were grouped by {criterion} with ggn {VERSION}, "
        f"using {result.describe_ontology()}."
    )
    for name, table in tables.items():
        result.settings[f"{describe_source(table.table)} {name}".strip()] = table.description
    settings = {"threshold": None if groups else threshold, "groups": groups, "fdr": fdr}
    result.settings |= {"measure": measure} | {k: x for k, x in settings.items() if x is not None}
    outputs.write_result(result)
    print_status(f"{len(entries):,} rows in {max(columns['group']):,} groups", progress)

    if isinstance(results, pd.DataFrame):  # its cells keep their types
        first_line = 2 if sources[""].has_header else 1
        frame = results.iloc[[entry.line_number - first_line for entry in entries]]
    else:
        frame = pd.DataFrame([entry.cells for entry in entries], columns=header)
        for index in set(range(len(header))) - text_indices:
            with suppress(ValueError):
                frame.isetitem(index, pd.to_numeric(frame.iloc[:, index].replace(["", "NA"], None)))
    return frame.set_axis(_rename_columns(frame.columns, columns), axis=1).assign(**columns)


def _choose_measure(tables: list[ResultTable], measure: str | None) -> str:
    if not tables:
        raise GgnError("none has a row to group")
    has_genes = all(x.has_p_values and any(entry.genes for entry in x.entries) for x in tables)
    if measure == "genes" and not has_genes:
        raise GgnError("the measure genes needs p-values, and a column of each term's genes")
    return measure or ("genes" if has_genes else "overlap")


def _resolve_entries(
    tables: list[ResultTable], graph: Graph | None, namespace: str | None, progress: bool
) -> Graph:
    """Set the node of every entry. Return `graph`, or else the bundled GO with the most terms."""
    entries = [entry for table in tables for entry in table.entries]
    if len(terms := {entry.term for entry in entries} - {""}) > MAX_SUMMARISED_TERMS:
        raise GgnError(
            f"has {len(terms):,} terms, and at most {MAX_SUMMARISED_TERMS:,} are summarised; "
            "--fdr 0.05 keeps the significant ones"
        )
    if graph is None:
        release = load.select_bundled_release(list(filter(tables[0].is_term, terms)))
        graph = load.load_graph(release, GraphPurpose.ANNOTATE)
        load.log_release(release, progress)
    nodes = resolve_terms([entry.term for entry in entries], graph.vocabulary, namespace)
    for entry, node in zip(entries, nodes, strict=True):
        entry.node = node
    for table in tables:
        table.validate_unused_labels(graph.vocabulary.hierarchies[1].tolist())
    return graph


def _join_tables(
    tables: dict[str, ResultTable], has_list_names: bool
) -> tuple[list[str], set[int]]:
    """Align all entries to the union of the headers. Return it, and the columns that stay text."""
    index_by_key, text_indices = dict[tuple[str, int], int](), set[int]()
    keys_by_table = {}
    for name, table in tables.items():
        keys = [(title, table.header[:k].count(title)) for k, title in enumerate(table.header)]
        keys_by_table[name] = [index_by_key.setdefault(key, len(index_by_key)) for key in keys]
        text_indices.update(keys_by_table[name][index] for index in table.text_indices)
    for name, table in tables.items() if has_list_names else ():
        for entry in table.entries:
            cells, label = (
                dict(zip(keys_by_table[name], entry.cells, strict=True)),
                entry.list_label,
            )
            entry.cells = [cells.get(index, "") for index in index_by_key.values()]
            entry.gene_list = name, *entry.gene_list
            entry.list_label = name if label is None else label and f"{name}, {label}"
    return [title for title, _ in index_by_key], text_indices


def _describe_term(entry: ResultEntry, graph: Graph) -> tuple[str, str]:
    """Return its id and name. An id stays as written, so that it matches its row."""
    if (node := graph.vocabulary.resolve_index(entry.term)) is None:
        return entry.term, ""
    is_id = graph.vocabulary.is_known_id(entry.term)
    return entry.term if is_id else str(graph.ids[node]), graph.vocabulary.get_name(node)


def _build_group_columns(
    entries: list[ResultEntry], assignment: GroupAssignment, graph: Graph
) -> dict[str, list]:
    groups = (assignment[entry.key] for entry in entries)
    rows = [(number, *_describe_term(representative, graph)) for number, representative in groups]
    columns = pd.DataFrame(rows, columns=["group", "representative", "representative_name"])
    labels = [entry.list_label for entry in entries]
    return ({} if labels[0] is None else {"list": labels}) | columns.to_dict("list")


def _rename_columns(header: Iterable[Any], reserved: Iterable[str]) -> list[Any]:
    """Add the suffix _input to each column of `header` that has a `reserved` name."""
    header = list(header)
    for k in (k for k, name in enumerate(header) if name in reserved):
        while header[k] in (*reserved, *header[:k], *header[k + 1 :]):
            header[k] += "_input"
    return header


def _add_terms(
    result: EnrichmentResult,
    entries: list[ResultEntry],
    best_entries: list[ResultEntry],
    assignment: GroupAssignment,
) -> None:
    """A direction is part of a list's name only if that list has several."""
    direction_counts = Counter(x for x, _ in {(x.gene_list, x.direction) for x in entries})
    names = {}
    for entry in (x for x in entries if x.list_label != ""):
        labels = entry.partition if direction_counts[entry.gene_list] > 1 else entry.gene_list
        names[entry] = ", ".join(dict.fromkeys(labels))
    result.lists, graph = list(dict.fromkeys(names.values())), result.graph
    for entry in (x for x in best_entries if x.term and x in names):
        namespace = graph.vocabulary.get_namespace(entry.node) if entry.node >= 0 else ""
        term_id, name = _describe_term(entry, graph)
        group, representative = assignment[entry.key]
        value = entry.neg_log10_fdr if result.statistic == "FDR" else entry.neg_log10_p
        term = names[entry], term_id, name, namespace, entry.node
        values = group, entry is representative, value, list(entry.genes), entry.is_significant
        result.terms.append(EnrichedTerm(*term, *values))
