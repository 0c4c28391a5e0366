"""The fast recipe's default models beside the authors' embeddings and the paper's Table 1."""

import sys
import time

from common import TINY, create_parser, get_benchmark_graph, print_header, print_row

import ggn
from ggn.baselines.registry import METHODS
from ggn.benchmark.report.paper import PaperKey, get_paper_value, read_authors_losses

# How far a low-rank model's correlations may lie below Table 1.
TOLERANCES = {"pearson_descendants": 0.03, "pearson_ancestors": 0.03, "pearson_depth": 0.08}


def main() -> None:
    arguments = create_parser(__doc__)
    arguments.add_argument("--seed", type=int, default=0)
    options = arguments.parse_args()
    measures = "Descendants", "Ancestors", "Depth", "Root distance"
    print_header("Model", "Seconds", "Loss", "Authors'", *measures, "Met")
    all_met = True
    for (name, method, dim), authors_loss in read_authors_losses().items():
        graph = ggn.read_graph(get_benchmark_graph(name, options.data))
        start_time = time.perf_counter()
        model = ggn.train(graph, dim=dim, seed=options.seed, **METHODS[method].fixed)
        seconds, metrics = time.perf_counter() - start_time, ggn.evaluate(graph, model)
        gaps = {
            m: metrics[m] - get_paper_value(PaperKey(name, method, dim, m)).mean for m in TOLERANCES
        }
        met = metrics["loss"] <= authors_loss
        met &= method == "diagonal" or all(gaps[m] >= -TOLERANCES[m] for m in TOLERANCES)
        all_met &= met
        print_row(
            *(
                f"{name.upper()} {method}",
                f"{seconds:.1f}",
                f"{metrics['loss']:.3f}",
                f"{authors_loss:.3f}",
            ),
            *(f"{metrics[m]:.2f} ({gaps[m]:+.3f})" for m in TOLERANCES),
            f"{metrics['pearson_root_distance']:.2f}",
            "yes" if met else "NO",
        )
    sys.exit(0 if all_met or TINY else 1)


if __name__ == "__main__":
    main()
