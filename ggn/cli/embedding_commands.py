"""The commands that train, measure and query an embedding."""

from typing import Any

from click import argument, command, echo, option

import ggn
from ggn.cli import shared
from ggn.cli.printing import print_columns, print_json
from ggn.cli.shared import add_choice, flag
from ggn.embeddings.options import NEAREST_BY
from ggn.gaussians.settings import COMPONENTS, COVARIANCES, OBJECTIVES, RECIPES


@command("info", epilog=shared.GRAPH_HELP)
@shared.graph_argument
@shared.json_flag
def run_info(graph: str, as_json: bool) -> None:
    """Describe a graph."""
    statistics = ggn.info(graph)
    if as_json:
        print_json(statistics)
    else:
        print_columns(statistics.items())


@command("train", epilog=shared.GRAPH_HELP)
@shared.graph_argument
@shared.output_option(required=True, metavar="OUT.npz", help="Where to save the model.")
@add_choice("--covariance", COVARIANCES, "[default: low-rank; parents: diagonal]")
@option("--rank", default=4, help="The rank of a low-rank model.")
@option("--dim", type=int, help="The dimension of the Gaussians.  [default: 10; parents: its own]")
@add_choice("--recipe", RECIPES, "The optimization procedure.", default=RECIPES[0])
@add_choice(
    "--objective",
    (*OBJECTIVES, "parents"),
    "The loss. margin reconstructs the known ancestors best, and parents finds missing parents.",
    default=OBJECTIVES[0],
)
@flag("--names", help="With parents: train a name encoder, which can embed new terms.")
@option("--epochs", type=int, help="[default: 55 to 300 by graph and model; paper recipe: 1000]")
@option("--learning-rate", type=float, help="Adam's peak.  [default: by model; paper: 0.001]")
@add_choice("--without", COMPONENTS, "Disable a loss component. Can be repeated.", multiple=True)
@shared.seed
@shared.device
@shared.threads
@shared.quiet
def run_train(**options: Any) -> None:
    """Embed a graph. An interrupted run resumes from its last checkpoint."""
    ggn.train(**options)


@command("evaluate", epilog=shared.GRAPH_HELP)
@shared.graph_argument
@argument("embeddings", nargs=-1, required=True, metavar="EMBEDDING...")
@shared.geometry
@shared.id_map
@option("--sample", type=int, help="Nodes for loss and map.  [default: all; 5,000 of over 100,000]")
@shared.json_flag
@shared.seed
@shared.threads
@shared.quiet
def run_evaluate(embeddings: tuple[str, ...], as_json: bool, **options: Any) -> None:
    """Measure how well one or more embeddings preserve a graph, side by side."""
    frame = ggn.evaluate(embedding=embeddings, **options)
    if as_json:
        by_model = frame.iloc[:, :-1].to_dict()
        for measures in by_model.values():
            measures["sampled_nodes"] = int(measures["sampled_nodes"])
        print_json(by_model if len(embeddings) > 1 else by_model[embeddings[0]])
    else:
        header = [["measure", *frame]] if len(embeddings) > 1 else []
        print_columns([*header, *frame.itertuples()])


@command("similarity")
@argument("embedding")
@argument("terms", nargs=-1, metavar="[A B]")
@shared.file_option("--pairs", help="Compare the two terms of each row instead.")
@shared.model_options
@shared.id_map
@shared.table_or_json
def run_similarity(terms: Any, pairs: str, output: str, as_json: bool, **options: Any) -> None:
    """Compare two terms.

    kl_a_b is KL(A ‖ B), which is low when A is a parent of B. The similarity is symmetric, from 0
    to 1; for vectors it is their cosine. In a list, a pair that cannot be compared gets NaN and a
    warning.
    """
    from ggn.embeddings.query_tables import ModelInput, compare_terms

    rows = compare_terms(ModelInput(**options), terms, pairs, output or (None if as_json else "-"))
    if as_json:
        print_json({"pairs": rows} if pairs else rows[0])


@command("nearest")
@argument("embedding")
@argument("term")
@shared.top_option(help="The number of terms to list.")
@add_choice("--by", NEAREST_BY, "Known ancestors or descendants rank first.", default="similarity")
@flag("--new", help="TERM is a new name: list its likeliest parents.")
@shared.model_options
@shared.id_map
@shared.table_or_json
def run_nearest(
    term: str, top: int, by: str, new: bool, output: str, as_json: bool, **options: Any
) -> None:
    """List the terms nearest to one, with their names and their relations to it."""
    from ggn.embeddings.query_tables import ModelInput, list_nearest

    source = ModelInput(**options)
    rows = list_nearest(source, term, top, by, new, output or (None if as_json else "-"))
    if as_json:
        print_json({"term": term, "nearest": rows})


@command("plot")
@argument("model")
@argument("terms", nargs=-1, required=True, metavar="TERM...")
@shared.output_option(required=True, metavar="OUT.png", help="Or .pdf, .svg.")
@option("--relatives", default=2, help="The number of ancestors to add, and of descendants.")
@shared.model_options
def run_plot(**options: Any) -> None:
    """Draw the Gaussians of terms and of their relatives as ellipses."""
    from ggn.gaussians.plot import format_caption

    echo(format_caption(ggn.plot(**options)), err=True)


@command("export")
@argument("embedding")
@shared.id_map
@shared.table_output
def run_export(**options: Any) -> None:
    """Write an embedding as a table, with a row for each term."""
    from ggn.gaussians.export import export_table

    export_table(**options)


@command("leaderboard")
@argument("graph", metavar="go:bp|go:cc|go:mf")
@argument("embedding", required=False)
@option("--hidden", metavar="EMBEDDING", help="An embedding that was trained on fewer_edges.tsv.")
@option("--files", metavar="DIRECTORY", help="Write the edges and names to train on there.")
@option("--name", default="yours", help="The method name of your rows.")
@shared.geometry
@shared.id_map
@shared.table_output
def run_leaderboard(**options: Any) -> None:
    """Rank your embedding among the published methods at finding held-out parents.

    EMBEDDING was trained on that graph, and is tested on the edges and terms that GO added later.
    """
    ggn.leaderboard(**options, progress=True)
