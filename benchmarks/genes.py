"""`ggn genes` on the yeast annotations, beside go3 with Resnik and best-match average.

Needs the public data sets and, for the comparison, `pip install go3`.
"""

import gzip
import os
import sys
import tempfile
import time
from importlib.util import find_spec
from itertools import count, islice
from pathlib import Path

from common import TINY, create_parser, print_header, print_row, run_python, select_size


def run_go3(directory: Path) -> None:
    """go3 scores one namespace at a time, and knows genes by their symbols."""
    import go3

    pairs = [
        tuple(line.split("\t")) for line in (directory / "symbols.tsv").read_text().splitlines()
    ]
    go3.load_go_terms(str(directory / "go.obo"))
    counter = go3.build_term_counter(go3.load_gaf(str(directory / "yeast.gaf")))
    scores = [
        go3.compare_gene_pairs_batch(pairs, namespace, "resnik", "bma", counter)
        for namespace in ("BP", "CC", "MF")
    ]
    means = [sum(three) / 3 for three in zip(*scores, strict=True)]
    (directory / "peer.tsv").write_text("".join(f"{mean:.6g}\n" for mean in means))


def prepare_inputs(data: Path, directory: Path) -> dict[str, list[tuple[str, str]]]:
    """Both tools get unpacked files, and the same pairs."""
    import numpy as np

    from ggn.apps.annotations.read import read_annotations
    from ggn.apps.genes.benchmark.kgsim import read_pair_set
    from ggn.ontology.load import GraphPurpose, load_graph
    from ggn.ontology.resolver import TermResolver

    sources = {"go.obo": "go/go-basic-2020-10-09.obo.gz", "yeast.gaf": "kgsim/goa_yeast.gaf.gz"}
    sources["human.gaf"] = "kgsim/goa_human.gaf.gz"
    for name, source in sources.items():
        lines = gzip.decompress((data / source).read_bytes()).splitlines(keepends=True)
        (directory / name).write_bytes(b"".join(lines[:1000] if TINY and "gaf" in name else lines))
    symbols = read_annotations(
        directory / "yeast.gaf",
        TermResolver(load_graph(directory / "go.obo", GraphPurpose.ANNOTATE)),
    ).symbols
    sets = (read_pair_set(data / f"kgsim/{name}.csv") for name in ("PPI_SC3", "MF_SC3"))
    random_pairs = np.random.default_rng(0).choice(
        sorted(symbols.values()), (select_size(100_000, 50), 2)
    )
    reference = [pair for one in sets for pair in one.pairs if set(pair) <= symbols.keys()]
    return {
        "Both kgsim sets": [(symbols[a], symbols[b]) for a, b in reference],
        "Random": random_pairs.tolist(),
    }


def write_million_annotations(directory: Path) -> None:
    """Repeat the yeast annotations under new gene names."""
    lines = (directory / "yeast.gaf").read_text().splitlines()
    cells = [line.split("\t") for line in lines if line[0] != "!"]
    rows = (f"{row[1]}-{copy}\t{row[4]}\n" for copy in count() for row in cells)
    (directory / "million.tsv").write_text("".join(islice(rows, select_size(10**6, 5000))))
    (directory / "one.tsv").write_text(f"{cells[0][1]}-0\t{cells[-1][1]}-1\n")


def estimate_go3_human_seconds(directory: Path) -> None:
    """go3 on a sample of the pairs. All of them would take it hours, and more memory."""
    from random import Random

    import go3

    go3.load_go_terms(str(directory / "go.obo"))
    counter = go3.build_term_counter(go3.load_gaf(str(directory / "human.gaf")))
    lines = (x for x in (directory / "human.gaf").read_text().splitlines() if x[0] != "!")
    symbols, rng = sorted({line.split("\t")[2] for line in lines}), Random(0)
    sample = rng.sample(symbols, min(600, len(symbols)))
    pairs = [(a, b) for k, a in enumerate(sample) for b in sample[:k]]
    start_time = time.perf_counter()
    for namespace in ("BP", "CC", "MF"):
        go3.compare_gene_pairs_batch(pairs, namespace, "resnik", "bma", counter)
    print((time.perf_counter() - start_time) / len(pairs) * len(symbols) * (len(symbols) - 1) / 2)


def main() -> None:
    arguments = create_parser(__doc__)
    arguments.add_argument("--peer", type=Path, help="run go3 on a prepared directory")
    arguments.add_argument("--human", action="store_true", help="with --peer: the human pairs")
    options = arguments.parse_args()
    if options.peer:
        return (estimate_go3_human_seconds if options.human else run_go3)(options.peer)
    if not options.data:
        sys.exit("point --data or GGN_DATA at the public data sets")
    with tempfile.TemporaryDirectory() as name:
        directory = Path(name)
        os.environ["XDG_CACHE_HOME"] = name
        lists, pair_file = prepare_inputs(options.data, directory), directory / "symbols.tsv"
        ours = (
            "-m",
            "ggn",
            "genes",
            directory / "yeast.gaf",
            "-o",
            directory / "ours.tsv",
            "--quiet",
        )
        resnik_option = "--measure", "resnik"
        has_peer = find_spec("go3") is not None
        if has_peer:
            print_header("Pairs", "Number", "go3", "ggn, first call", "ggn, later calls")
        for index, (label, pairs) in enumerate(lists.items()):
            pair_file.write_text("".join(f"{a}\t{b}\n" for a, b in pairs))
            if not has_peer or (TINY and label != "Random"):
                continue
            os.environ["XDG_CACHE_HOME"] = str(directory / f"cache{index}")
            go3_seconds = min(
                run_python(__file__, "--peer", directory)[0] for _ in range(select_size(2, 1))
            )
            cold_seconds, *warm_seconds = (
                run_python(*ours, "--pairs", pair_file, *resnik_option)[0]
                for _ in range(select_size(3, 2))
            )
            times = (
                f"{x:.1f} s ({go3_seconds / x:.1f}× as fast)"
                for x in (cold_seconds, min(warm_seconds))
            )
            print_row(label, f"{len(pairs):,}", f"{go3_seconds:.1f} s", *times)
        write_million_annotations(directory)
        million = (
            "-m",
            "ggn",
            "genes",
            directory / "million.tsv",
            "-o",
            directory / "o.tsv",
            "--quiet",
        )
        print_header("Command", "Time", "Peak memory")
        os.environ["XDG_CACHE_HOME"] = str(directory / "empty")
        human = (
            "-m",
            "ggn",
            "genes",
            directory / "human.gaf",
            "-o",
            directory / "all.npz",
            "--quiet",
        )
        for label, command in {
            "The default measure": (*ours, "--pairs", pair_file),
            "ggn, with training": (*ours, "--pairs", pair_file, "--measure", "ggn"),
            "The same again": (*ours, "--pairs", pair_file, "--measure", "ggn"),
            "One pair from a million new rows": (*million, "--pairs", directory / "one.tsv"),
            "All human pairs, Resnik": (*human, *resnik_option),
            "All human pairs, blend": (*human, "--measure", "blend"),
        }.items():
            seconds, megabytes, _ = run_python(*command, *select_size([], ["--namespace", "cc"]))
            print_row(label, f"{seconds:.1f} s", f"{megabytes:,.0f} MB")
        if has_peer:
            scaled = float(run_python(__file__, "--peer", directory, "--human")[2])
            print_row("All human pairs, go3, scaled from a sample", f"{scaled:,.0f} s", "")


if __name__ == "__main__":
    main()
