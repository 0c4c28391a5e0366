"""The searches behind two constants of the fast recipe, on ontologies that no table reports."""

import statistics
from pathlib import Path
from unittest.mock import patch

from common import create_parser, print_header, print_row, select_graph, select_size

import ggn
from ggn.gaussians.backends.numba import sampling
from ggn.gaussians.schedule import FastSchedule
from ggn.gaussians.settings import build_settings

ONTOLOGIES = {"SO": "obo/so.obo", "HPO": "hpo/hp-2025-01-16.obo.gz"}
DIMS = (30, 50)
POWERS = (0, 0.5, 1, 1.5)
NORMS = select_size((2, 4, 8, 16), (4,))


def search_learning_rate(graphs: dict[str, ggn.Graph]) -> None:
    """A diagonal model's default step."""
    cases = [(name, dim) for name in graphs for dim in DIMS]
    print("Cells hold the correlation of entropy with depth, and the loss. The best mean wins.")
    print_header("Step", *(f"{name}, d = {dim}" for name, dim in cases), "Mean")
    for power in POWERS:
        results = []
        for name, dim in cases:
            graph = graphs[name]
            rate = (
                FastSchedule.from_graph(graph, build_settings(len(graph))).peak_learning_rate
                * (10 / dim) ** power
            )
            model = ggn.train(graph, covariance="diagonal", dim=dim, learning_rate=rate)
            results.append(ggn.evaluate(graph, model))
        print_row(
            f"× (10/d)^{power}",
            *(f"{metrics['pearson_depth']:.2f} ({metrics['loss']:.2f})" for metrics in results),
            f"{statistics.fmean(metrics['pearson_depth'] for metrics in results):.3f}",
        )


def search_norm(graphs: dict[str, ggn.Graph]) -> None:
    """The norm that sets how many negative samples a block shares."""
    print("Cells hold the loss, `map` and the CPU seconds of the epochs.")
    print_header("Norm", *graphs)
    for norm in NORMS:
        cells = []
        for graph in graphs.values():
            with patch.object(sampling, "NORM", float(norm)):
                model = ggn.train(graph, device="cpu", threads=1)
            metrics, seconds = ggn.evaluate(graph, model), model.history.sum_seconds()[1]
            cells.append(f"{metrics['loss']:.3f}, {metrics['map']:.3f}, {seconds:.1f} s")
        print_row(norm, *cells)


SEARCHES = {"steps": search_learning_rate, "draws": search_norm}


def read_graphs(data: Path) -> dict[str, ggn.Graph]:
    return {name: ggn.read_graph(select_graph(data / path)) for name, path in ONTOLOGIES.items()}


def main() -> None:
    arguments = create_parser(__doc__, needs_data=True)
    arguments.add_argument("searches", nargs="*", help=f"of {', '.join(SEARCHES)} (default: all)")
    options = arguments.parse_args()
    graphs = read_graphs(options.data)
    for name in options.searches or SEARCHES:
        SEARCHES[name](graphs)


if __name__ == "__main__":
    main()
