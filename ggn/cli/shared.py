"""Options that several commands share. Each is named as the parameter that it is passed to."""

from collections.abc import Callable
from functools import partial, wraps
from typing import Any

from click import Choice, argument, option

from ggn.apps.annotations.options import FORMATS
from ggn.apps.enrichment.options import TOP_GROUPS
from ggn.apps.genes.options import IC_SOURCES
from ggn.core.devices import DEVICES
from ggn.core.errors import GgnError
from ggn.core.limits import DEFAULT_MAX_PAIRS
from ggn.embeddings.options import GEOMETRIES
from ggn.ontology.graph_input import GraphInput, GraphOptions

type Command = Callable[..., None]
type Decorator = Callable[[Command], Command]


def add_choice(name: str, choices: tuple[str, ...], help: str, **settings: Any) -> Decorator:
    return option(name, type=Choice(choices, case_sensitive=False), help=help, **settings)


def combine_options(*decorators: Decorator) -> Decorator:
    def decorate(command: Command) -> Command:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return decorate


def _parse_where(_: object, __: object, conditions: tuple[str, ...]) -> dict[str, list[str]] | None:
    values_by_column: dict[str, list[str]] = {}
    for column, separator, value in (text.partition("=") for text in conditions or ()):
        if not separator:
            raise GgnError(f"--where needs COLUMN=VALUE, got '{column}'")
        values_by_column.setdefault(column.strip(), []).append(value.strip())
    return values_by_column or None


def add_graph_input(parameter: str) -> Decorator:
    """Add `graph_options`, and pass them inside `parameter`, as a GraphInput.

    An `ontology` has all its namespaces, and the function takes `namespace` itself.
    """
    fields = [x for x in GraphOptions._fields if (parameter, x) != ("ontology", "namespace")]

    def decorate(command: Command) -> Command:
        @graph_options
        @wraps(command)
        def run_command(**values: Any) -> None:
            options = GraphOptions(**{name: values.pop(name) for name in fields})
            if values[parameter] is not None:
                values[parameter] = GraphInput(values[parameter], options)
            elif options._replace(namespace=None, max_pairs=DEFAULT_MAX_PAIRS) != GraphOptions():
                raise GgnError(f"--relations and the other graph options need --{parameter}")
            command(**values)

        return run_command

    return decorate


flag = partial(option, is_flag=True)
file_option = partial(option, metavar="FILE")
column_option = partial(option, metavar="NAME|N")
# It passes None, not an empty tuple, if it is absent.
repeated_option = partial(option, multiple=True, callback=lambda _, __, values: values or None)
top_option = partial(option, "-k", "--top", default=10)
output_option = partial(option, "-o", "--output", metavar="OUT.tsv")

json_flag = flag("--json", "as_json", help="Print one JSON object.")
threads = option("--threads", type=int, help="CPU threads.  [default: all cores]")
device = add_choice("--device", DEVICES, "auto uses a GPU if there is one.", default="auto")
quiet = option("--quiet", "progress", flag_value=False, default=True, help="Show no progress.")
seed = option("--seed", default=0, help="Seed of the random number generator.")
geometry = option(
    "--geometry",
    metavar=f"[{'|'.join(GEOMETRIES)}]",
    help="How to compare vectors; poincare:C for curvature -C.  [default: detected]",
)
id_map = file_option("--ids", help="The id of each row, for vectors stored by row number.")
table_output = output_option(default="-", help="Or .csv, .xlsx, .html; - is standard output.")
table_or_json = combine_options(
    output_option(help="Or .csv, .xlsx, .html.  [default: standard output]"), json_flag
)
GRAPH_HELP = (
    "GRAPH is go:bp, go:cc or go:mf, optionally with @2026-01-23 or @latest; obo:NAME; or a file: "
    "OBO, OWL, SKOS, OBO Graphs JSON, triples, nodes.dmp, Newick, a child-parent edge list, paths "
    "such as A > B, a column for each rank, or a SciPy .npz."
)
graph_options = combine_options(
    option("--namespace", help="Ontology: keep this namespace only."),
    option("--relations", help="Ontology or triples: the edges, such as is_a,part_of."),
    flag("--parent-first", help="Edge list: the parent comes first."),
    repeated_option("--child-column", metavar="NAME|N", help="Table: the column of children."),
    repeated_option("--parent-column", metavar="NAME|N", help="Table: the column of parents."),
    repeated_option(
        "--where",
        metavar="COLUMN=VALUE",
        callback=_parse_where,
        help="Table: keep only these rows. COLUMN=* keeps all, and ignores the column.",
    ),
    flag("--condense", help="Merge each cycle into one node."),
    option("--max-pairs", default=DEFAULT_MAX_PAIRS, help="The limit on ancestor pairs."),
)
graph_argument = combine_options(argument("graph"), add_graph_input("graph"))
ontology_options = combine_options(
    option(
        "--ontology",
        metavar="GRAPH",
        help="Such as go@latest, obo:hp or a file.  [default: the bundled GO that fits best]",
    ),
    add_graph_input("ontology"),
)
model_options = combine_options(
    option("--graph", metavar="GRAPH", help="For names and relations that the model lacks."),
    add_graph_input("graph"),
    geometry,
)
annotation_file_options = combine_options(
    repeated_option("--evidence", help="Use only these codes, as in IDA,IMP or experimental."),
    option("--exclude-evidence", multiple=True, help="Exclude these codes, as in IEA."),
    add_choice("--format", tuple(FORMATS), "[default: detected]"),
    column_option("--gene-column", help="Of a generic table, counted from 1."),
    column_option("--term-column", multiple=True, help="Can be repeated."),
    option("--taxon", metavar="ID|all", help="For a file with several species."),
    ontology_options,
)
similarity_options = combine_options(
    add_choice("--ic", IC_SOURCES, "The source of information content.  [default: annotations]"),
    flag("--rarity", help="Weight each match by its rarity."),
    flag("--explain", help="Add the percentile and the terms that matched."),
    annotation_file_options,
    file_option(
        "--embedding",
        "embeddings",
        multiple=True,
        help="Replaces the cached models. Can be repeated, as for each namespace.",
    ),
    geometry,
    device,
    threads,
    quiet,
)
enrichment_options = combine_options(
    output_option(default="-", help="Or .csv, .xlsx, or a report (.html); - is standard output."),
    option("--plot", metavar="OUT.pdf", help="Draw a dot plot, as .pdf, .svg or .png."),
    option("--map", metavar="OUT.pdf", help="Draw a map, in which similar groups are close."),
    option("--top", default=TOP_GROUPS, help="Groups of each list in the dot plot."),
    column_option("--list-column", help="The column that names each row's gene list, or `none`."),
    quiet,
)
