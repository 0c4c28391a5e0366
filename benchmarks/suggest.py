"""Time `ggn suggest` as a user runs it, from an empty cache, and check the rows of --all.

The check counts how many of the 100 likeliest missing edges are ancestors in GO 2026-01-23.
"""

import io
import os
import tempfile
from pathlib import Path

import pandas as pd
from common import (
    create_parser,
    get_benchmark_graph,
    print_header,
    print_row,
    run_python,
    select_size,
)

import ggn
from ggn.ontology import go
from ggn.ontology.readers.extract import read_extract

NAMES = select_size(1000, 10)


def measure_graph(name, new_release, directory, include_all):
    def run_suggest(*arguments):
        return run_python("-m", "ggn", "suggest", get_benchmark_graph(name), "--quiet", *arguments)

    graph = ggn.read_graph(get_benchmark_graph(name))
    old = set(graph.labels.names)
    unseen = [term.name for term in new_release.terms.values() if term.name not in old]
    (directory / "names.txt").write_text("\n".join(unseen[-NAMES:]), encoding="utf-8")
    first, again = (run_suggest("--term", graph.ids[k]) for k in select_size((100, 200), (1, 2)))
    cells = [f"{first[0]:.0f} s, {first[1]:,.0f} MB", f"{again[0]:.1f} s"]
    cells.append(f"{run_suggest('--names', directory / 'names.txt')[0]:.1f} s")
    if not include_all:
        return [*cells, "", ""]
    first, again = (run_suggest("--all", "--top", 100) for _ in range(2))
    rows = pd.read_csv(io.StringIO(again[2]), sep="\t")
    new_graph = new_release.to_graph(go.NAMESPACES[name], go.BENCHMARK_RELATIONS)
    pairs = set(map(tuple, new_graph.ids[list(new_graph.path_lengths.nonzero())].T.tolist()))
    live = rows[rows["query"].isin(new_graph.ids) & rows["parent"].isin(new_graph.ids)]
    correct_count = sum(pair in pairs for pair in zip(live["query"], live["parent"], strict=True))
    summary = (
        f"{correct_count} of the {len(live)} still in GO; {live['probability'].sum():.0f} expected"
    )
    return [*cells, f"{first[0]:.0f} s, then {again[0]:.1f} s", summary]


if __name__ == "__main__":
    arguments = create_parser(__doc__)
    arguments.add_argument("graphs", nargs="*", default=select_size(["cc", "bp"], ["cc"]))
    arguments.add_argument("--skip-all", action="store_true", help="leave out --all")
    options = arguments.parse_args()
    print_header("Graph", "First call", "Later call", f"{NAMES:,} names", "--all", "Its first 100")
    for name in options.graphs:
        with tempfile.TemporaryDirectory() as directory:
            # Compiled code counts too, as on the first call after an install.
            os.environ.update(
                select_size({"NUMBA_CACHE_DIR": directory}, {}), XDG_CACHE_HOME=directory
            )
            new_release = read_extract(go.BUNDLED_LATER_PATH)
            print_row(
                name.upper(),
                *measure_graph(name, new_release, Path(directory), not options.skip_all),
            )
