"""The entry point for graphs: it dispatches to a reader, selects relations, and caches."""

from collections.abc import Callable, Collection, Iterable, Mapping
from enum import Enum
from os import PathLike
from typing import TYPE_CHECKING, Any

from ggn.core.errors import GgnError, format_count, logger
from ggn.core.io.archive import Archive
from ggn.core.io.cache import load_or_compute
from ggn.core.io.files import add_path_to_errors
from ggn.core.io.input import InputFile
from ggn.core.io.table import TableSource, open_table
from ggn.core.limits import DEFAULT_MAX_PAIRS
from ggn.ontology import go
from ggn.ontology.graph import Graph
from ggn.ontology.graph_input import ColumnChoice, GraphInput, GraphOptions
from ggn.ontology.labels import NodeLabels
from ggn.ontology.predicates import resolve_relations, select_predicates
from ggn.ontology.readers import matrix, networkx_graph, releases
from ggn.ontology.readers.edge_list import read_edge_list
from ggn.ontology.readers.format_detection import ONTOLOGY_FORMATS, detect_format
from ggn.ontology.readers.newick import read_newick
from ggn.ontology.readers.obo import read_obo
from ggn.ontology.readers.obo_graphs import read_obo_graphs
from ggn.ontology.readers.taxonomy import read_taxonomy
from ggn.ontology.terms import Ontology
from ggn.ontology.vocabulary import Vocabulary

if TYPE_CHECKING:
    import networkx

type GraphSource = Graph | TableSource | networkx.DiGraph
_MIN_CACHED_BYTES = 200_000
_UNTYPED_READERS: dict[str, Callable[..., Graph]] = {
    "matrix": matrix.read_matrix,
    "taxonomy": read_taxonomy,
    "newick": read_newick,
}
_FORMATS_BY_OPTION: dict[str, tuple[str, ...]] = {
    "namespace": (*ONTOLOGY_FORMATS, "release", "networkx"),
    "relations": (*ONTOLOGY_FORMATS, "release", "networkx", "table"),
    "parent_first": ("networkx", "table"),
    **dict.fromkeys(["child_column", "parent_column", "where"], ("table",)),
}


class GraphPurpose(Enum):
    """Determines the default relations, which each value describes."""

    EMBED = "is_a, or the paper's relations for a GO that is given by name"
    CURATE = "is_a, or the paper's relations for any GO"
    ANNOTATE = "is_a and part_of"


def read_graph(
    source: GraphSource,
    *,
    namespace: str | None = None,
    relations: str | Iterable[str] | None = None,
    parent_first: bool = False,
    max_pairs: int = DEFAULT_MAX_PAIRS,
    condense: bool = False,
    child_column: ColumnChoice = None,
    parent_column: ColumnChoice = None,
    where: Mapping[Any, Any] | None = None,
) -> Graph:
    """Read an ontology by its name, or a file of any format that docs/reference/formats.md lists.

    Args:
        source: a name such as `go:cc`, `go@2026-01-23` or `obo:hp`; a path; a directed networkx
            graph; or edges in a DataFrame, a list of pairs, or a dict from child to parents.
        namespace: for an ontology, the only namespace to keep.
        relations: those that count as edges. The default is `is_a` for an ontology's file, the
            paper's for a GO given by name, and the only predicate of a file of triples.
        parent_first: for an edge list or a networkx graph, whether edges start at the parent.
        max_pairs: a graph with more ancestor pairs is refused.
        condense: whether to merge each cycle into one node, instead of refusing it.
        child_column, parent_column: for a table, a column's name or its number from 1, or a list
            of them. Give the same column to both for codes that start with their parent's code.
        where: for a table, the value or values that a row must have, by column, such as
            `{"active": 1}`. The value `"*"` keeps every row, and so ignores the column.
    """
    if not isinstance(relations, str | None):
        relations = list(relations)
    options = GraphOptions(
        namespace, relations, parent_first, max_pairs, condense, child_column, parent_column, where
    )
    return load_graph(source, **options._asdict())


def load_graph(
    source: GraphSource, purpose: GraphPurpose = GraphPurpose.EMBED, **options: Any
) -> Graph:
    """`options` are those of `read_graph`."""
    if not isinstance(source, Graph):
        return _load_source(source, purpose, GraphOptions(**options), matrix.read_cached_graph)
    _, relations, is_user_selected = source.typed_edges
    if purpose is GraphPurpose.ANNOTATE and "is_a" in relations and not is_user_selected:
        return source.select_relations(go.ANNOTATION_RELATIONS)
    return source


def load_vocabulary(
    source: GraphSource, purpose: GraphPurpose = GraphPurpose.CURATE, **options: Any
) -> Vocabulary:
    """Like `load_graph(...).vocabulary`, but skip the edges of a cached graph."""
    if isinstance(source, Graph):
        return source.vocabulary
    result = _load_source(source, purpose, GraphOptions(**options), _read_cached_vocabulary)
    return result if isinstance(result, Vocabulary) else result.vocabulary


def select_bundled_release(terms: Collection[str], **options: Any) -> str:
    """Return the name of the bundled GO that resolves more of `terms`; the earlier on a tie."""
    unresolved_counts: dict[str, int] = {}
    for name in (f"go@{release}" for release in go.BUNDLED_RELEASES):
        vocabulary = load_vocabulary(name, GraphPurpose.ANNOTATE, **options)
        unresolved_counts[name] = sum(not vocabulary.has_term(term) for term in terms)
        if not unresolved_counts[name]:
            break
    return min(unresolved_counts, key=unresolved_counts.__getitem__)


def log_release(name: str, is_shown: bool) -> None:
    log = logger.warning if is_shown else logger.info
    reason = "the bundled GO that knows the most of these terms"
    log("using %s, %s; --ontology names another", name, reason)


def _read_cached_vocabulary(archive: Archive) -> Vocabulary:
    ids = archive["ids"]
    return Vocabulary(ids, NodeLabels.from_archive(archive, len(ids)))


def _load_source(
    source: Any, purpose: GraphPurpose, options: GraphOptions, read_cached: Callable[[Archive], Any]
) -> Any:
    """Return the result of `read_cached` on a cache hit, and otherwise the parsed graph."""
    if isinstance(source, GraphInput):
        options = source.options._replace(namespace=options.namespace or source.options.namespace)
    if not isinstance(options.relations, str | None):
        options = options._replace(relations=sorted(options.relations))
    source_format, digest = "networkx", None
    if isinstance(source, str | PathLike):
        with add_path_to_errors(source := InputFile.from_source(source)):
            source_format = detect_format(source)
            digest = _get_cache_digest(source, source_format)
    elif not networkx_graph.is_networkx(source):
        source, source_format = open_table(source, "the graph"), "table"

    def parse_graph() -> Graph:
        with add_path_to_errors("the networkx graph" if source_format == "networkx" else source):
            graph = _parse_source(source, source_format, purpose, options)
            graph.path_lengths  # noqa: B018 (computed here so that an error names the file)
        graph.typed_edges = graph.typed_edges._replace(is_user_selected=bool(options.relations))
        return graph

    if digest is None:
        return parse_graph()
    key = [str(source), digest, purpose.name, options]
    return load_or_compute(key, parse_graph, read_cached, matrix.write_cached_graph)


def _get_cache_digest(source: InputFile, source_format: str) -> str | None:
    """Return None for a source that is not cached."""
    if source_format == "release":
        path = releases.parse_release_name(source).find_local_file()
        return InputFile(path).digest if path else None
    is_cached = source_format in ONTOLOGY_FORMATS and len(source.content) > _MIN_CACHED_BYTES
    return source.digest if is_cached else None


def _parse_source(
    source: Any, source_format: str, purpose: GraphPurpose, options: GraphOptions
) -> Graph:
    for name, formats in _FORMATS_BY_OPTION.items():
        if getattr(options, name) and source_format not in formats:
            raise GgnError(f"--{name.replace('_', '-')} does not apply to this format")
    limits: dict[str, Any] = {"max_pairs": options.max_pairs, "condense": options.condense}
    defaults: tuple[str, ...] = go.ANNOTATION_RELATIONS if purpose is GraphPurpose.ANNOTATE else ()
    if source_format == "table":
        return read_edge_list(open_table(source), options, defaults, **limits)
    if source_format in _UNTYPED_READERS:
        return _UNTYPED_READERS[source_format](source, **limits)

    namespace = go.expand_namespace(options.namespace)
    if source_format == "release":
        source = releases.parse_release_name(source)
        if source.namespace and namespace not in (None, source.namespace):
            raise GgnError("names its namespace already")
        namespace = source.namespace or namespace
    ontology = _read_ontology(source, source_format, options)
    is_curated_file = purpose is GraphPurpose.CURATE and source_format in ONTOLOGY_FORMATS
    if not defaults and (source_format == "release" or is_curated_file) and ontology.is_go:
        defaults = go.BENCHMARK_RELATIONS

    relations: Collection[str] = defaults or ["is_a"]
    if ontology.is_bare_triples:
        relations = select_predicates(ontology.get_relations(), options.relations, defaults)
        ontology = ontology.select_linked_terms(relations)
    elif options.relations is not None:
        relations = resolve_relations({"is_a", *ontology.get_relations()}, options.relations)
    graph = ontology.to_graph(namespace, relations, **limits)
    if not (defaults or options.relations):
        _warn_omitted_relations(graph)
    return networkx_graph.drop_empty_labels(graph) if source_format == "networkx" else graph


def _read_ontology(source: Any, source_format: str, options: GraphOptions) -> Ontology:
    if source_format == "networkx":
        return networkx_graph.read_networkx(source, options)
    if source_format == "release":
        return releases.read_release(source)
    if source_format in ("obo", "json"):
        return read_obo(source) if source_format == "obo" else read_obo_graphs(source)
    from ggn.ontology.readers.rdf import read_rdf  # rdflib is slow to import

    return read_rdf(source, source_format)


def _warn_omitted_relations(graph: Graph) -> None:
    def count_omitted_edges(*relations: str) -> int:
        return (graph.build_relation_adjacency(relations) > graph.adjacency).nnz

    if omitted := list(filter(count_omitted_edges, go.BENCHMARK_RELATIONS)):
        message = "only is_a counts, which leaves out %s; `--relations is_a,%s` keeps them"
        edge_count = format_count(count_omitted_edges(*omitted), "edge")
        logger.warning(message, edge_count, ",".join(omitted))
