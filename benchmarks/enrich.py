"""How long `ggn enrich` takes on human lists, beside goatools. Needs the public data sets.

Each run is a whole process with a warm cache, from the files to a table of the significant terms.
Both get the same GO, annotations, background and one-sided test; ggn also groups the terms.
"""

import gzip
import os
import resource
import sys
from collections import defaultdict
from contextlib import redirect_stdout
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
from common import create_parser, print_header, print_row, run_python, select_size

from ggn.apps.enrichment.benchmark.entries import GENE_SET_FILES


def run_goatools(obo, annotations, sets, output):
    from goatools.go_enrichment import GOEnrichmentStudy
    from goatools.obo_parser import GODag

    terms = defaultdict(set)
    for gene, term, evidence in pd.read_csv(annotations, sep="\t", na_filter=False).to_numpy():
        if evidence != "ND":
            terms[gene].add(term)
    dag = GODag(obo, optional_attrs={"relationship"}, prt=None)
    options = {"relationships": {"part_of"}, "methods": ["fdr_bh"], "log": None}
    study = GOEnrichmentStudy(list(terms), terms, dag, alternative="greater", **options)
    with Path(output).open("w") as stream:
        for name, _, *genes in (x.split("\t") for x in Path(sets).read_text().splitlines()):
            for x in study.run_study(genes, prt=None):
                if x.p_fdr_bh <= 0.05:
                    print(name, x.GO, x.p_uncorrected, sep="\t", file=stream)


def time_command(*arguments):
    """Return wall and CPU seconds."""
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    return run_python(*arguments)[0], sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


def main(directory):
    data = create_parser(__doc__, needs_data=True).parse_args().data
    sets, annotations = (data / name for name in GENE_SET_FILES)
    obo, gmt, table = (directory / name for name in ("go.obo", "lists.gmt", "out.tsv"))
    obo.write_bytes(gzip.decompress((data / "go/go-basic-2026-01-23.obo.gz").read_bytes()))
    lists = (
        pd.read_csv(sets).tail(select_size(100, 1))[["GO", "50perc_contaminated_Genes"]].to_numpy()
    )
    gmt.write_text("".join("\t".join([term, "-", *x.split()]) + "\n" for term, x in lists))
    enrich = ["-m", "ggn", "enrich", annotations, "--ontology", obo, "--quiet", "--genes"]
    single_list = [*enrich, Path(__file__).parents[1] / "docs/examples/down.txt", "-o"]
    runs = {
        "ggn, one list, empty cache": [*single_list, table],
        "ggn, one list": [*single_list, table],
        "ggn, one list, workbook and figure": [
            *single_list,
            directory / "a.xlsx",
            "--plot",
            directory / "a.pdf",
        ],
        f"ggn, {len(lists)} lists": [*enrich, gmt, "-o", table],
        f"goatools, {len(lists)} lists": [__file__, "goatools", obo, annotations, gmt, table],
    }
    times = []
    print_header("Run", "Wall seconds", "CPU seconds")
    for name, arguments in runs.items():
        times.append(time_command(*arguments))
        print_row(name, *(f"{x:.1f}" for x in times[-1]))
    print_row("goatools over ggn", *(f"{b / a:.1f}×" for a, b in zip(*times[-2:], strict=True)))


if __name__ == "__main__":
    if sys.argv[1:2] == ["goatools"]:
        with redirect_stdout(sys.stderr):
            run_goatools(*sys.argv[2:])
    else:
        with TemporaryDirectory() as scratch:
            os.environ["XDG_CACHE_HOME"] = scratch
            main(Path(scratch))
