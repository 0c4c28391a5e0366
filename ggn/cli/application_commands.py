"""The commands of the applications."""

from typing import Any

from click import UsageError, argument, command, option

import ggn
from ggn.apps.curation.settings import DEFAULT_ENCODER
from ggn.apps.enrichment import options as enrichment
from ggn.apps.genes import options as similarity
from ggn.cli import shared
from ggn.cli.printing import print_json
from ggn.cli.shared import add_choice, column_option, file_option, flag, repeated_option
from ggn.core.io.input import InputFile

_GENE_MEASURE = similarity.DEFAULT_GENE_MEASURE
_MATCH_MEASURE = f"{_GENE_MEASURE} for a gene, else {similarity.DEFAULT_MATCH_MEASURE}"
_THRESHOLDS = {"genes": enrichment.GENES_THRESHOLD, **enrichment.THRESHOLDS}
_THRESHOLD = ", ".join(f"{value} for {name}" for name, value in _THRESHOLDS.items())


@command("genes")
@argument("annotations")
@shared.output_option(help="The scores. Or .csv, .xlsx, .html, .npz.")
@file_option("--pairs", help="Two columns of genes.  [default: all pairs]")
@file_option("--genes", help="All pairs of these genes, one to a line.")
@flag("--distance", help="Write distances, for clustering with SciPy.")
@option("--vectors", metavar="OUT.npz", help="Write a vector for each gene.")
@add_choice("--measure", similarity.MEASURES, f"[default: {_GENE_MEASURE}]")
@add_choice("--combine", similarity.COMBINATIONS, "bma is the best-match average.", default="bma")
@shared.similarity_options
@file_option("--report", help="List every remapped or dropped annotation here.")
@shared.json_flag
def run_genes(as_json: bool, **options: Any) -> None:
    """Score pairs of genes by their terms.

    ANNOTATIONS is a file such as GAF, GPAD, gene2go, GMT or a gene-term table. A summary of what
    was read, used and dropped goes to standard error, and with --json to standard output.
    """
    if not options["output"] and (not options["vectors"] or options["report"] or as_json):
        raise UsageError("Missing option '-o' / '--output'; only --vectors works without it")
    frame = ggn.genes(**options)
    if as_json:
        print_json(frame.attrs["summary"])


@command("match")
@argument("annotations")
@repeated_option("--gene", help="The query is this gene. Can be repeated.")
@repeated_option("--terms", metavar="T1,T2", help="Or these ids, names or exact synonyms.")
@file_option("--queries", help="Or each of an annotation file, or phenopackets.")
@option("--absent", multiple=True, metavar="T1,T2", help="Terms that the patient lacks.")
@file_option("--disease-genes", help="Such as HPO's genes_to_disease.txt.")
@file_option("--shortlist", help="Rank only the diseases of these genes.")
@add_choice(
    "--skip-unknown",
    ("terms", "genes"),
    "Ignore a query's unknown terms, or shortlisted genes without a disease. Can be repeated.",
    multiple=True,
)
@shared.top_option(help="Rows for each query.")
@shared.table_output
@add_choice("--measure", similarity.MATCH_MEASURES, f"[default: {_MATCH_MEASURE}]")
@add_choice("--combine", similarity.MATCH_COMBINATIONS, "[default: bma for a gene, else one-way]")
@shared.similarity_options
def run_match(**options: Any) -> None:
    """Find the genes or diseases nearest to a gene, a set of terms or a patient.

    ANNOTATIONS is a file such as GAF or phenotype.hpoa. This is for research, not for diagnosis.
    For terms and patients, -o OUT.html writes a grid of features by diseases.
    """
    ggn.match(**options)


@command("enrich")
@argument("annotations")
@file_option(
    "--genes",
    multiple=True,
    required=True,
    type=InputFile,
    help="A list, a table of differential expression or of lists, or GMT. Can be repeated.",
)
@file_option("--background", help="All measured genes.  [default: a table's, or the annotated]")
@option("--fdr", default=enrichment.FDR, help="The highest FDR that is reported.")
@option(
    "--threshold",
    default=enrichment.GENES_THRESHOLD,
    help="The fraction of shared genes at which a term joins a group. Higher gives more groups.",
)
@option("--gene-fdr", default=enrichment.FDR, help="List the genes of a table below this FDR.")
@option("--min-log-fold", default=0.0, help="And with at least this absolute log2 fold change.")
@column_option("--id-column", help="The column of genes in a table, if it is ambiguous.")
@column_option("--p-column", help="The column that --gene-fdr applies to, or `none`.")
@column_option("--fold-column", help="The column whose sign means up or down, or `none`.")
@shared.enrichment_options
@shared.annotation_file_options
def run_enrich(**options: Any) -> None:
    """Test gene lists for enriched terms, and group the terms by their genes.

    ANNOTATIONS is a file such as GAF, GPAD, gene2go, GMT or a gene-term table. The test is
    hypergeometric and one-sided, with Benjamini and Hochberg's correction within each list.
    """
    ggn.enrich(**options)


@command("summarise")
@argument("results", nargs=-1, required=True, type=InputFile)
@option("--fdr", type=float, help="Drop rows above it.  [default: keep all; plot up to 0.05]")
@option("--threshold", type=float, help=f"Higher gives more groups.  [default: {_THRESHOLD}]")
@option("--groups", type=int, help="Or the number of groups.")
@add_choice("--measure", enrichment.MEASURES, "[default: genes if the table has them, or overlap]")
@column_option("--id-column", help="The column of terms, if it is ambiguous.")
@column_option("--p-column", help="The column of p-values, if it is ambiguous, or `none`.")
@shared.enrichment_options
@shared.ontology_options
def run_summarise(**options: Any) -> None:
    """Group the terms of an enrichment that another tool has tested.

    RESULTS are tables from clusterProfiler, g:Profiler, fgsea, goatools, DAVID or another tool, or
    lists of terms with or without p-values. Each file has one gene list or several.
    """
    ggn.summarise(**options)


@command("search", epilog=f"{shared.GRAPH_HELP} Here it may also be an embedding with names.")
@argument("graph")
@shared.add_graph_input("graph")
@argument("text", nargs=-1, required=True)
@shared.top_option(help="The number of terms to list.")
@shared.table_output
def run_search(text: tuple[str, ...], **options: Any) -> None:
    """Find terms by their names or synonyms, regardless of case, word order and typos."""
    ggn.search(text=" ".join(text), **options)


@command("suggest", epilog=shared.GRAPH_HELP)
@argument("graph")
@shared.add_graph_input("graph")
@repeated_option("--term", help="Missing parents of this id or exact name.")
@file_option("--terms", type=InputFile, help="The same for each line of a file.")
@repeated_option("--name", help="Parents for a term that is not in the graph yet.")
@repeated_option("--definition", help="Of the new term: one for each --name.")
@file_option("--names", type=InputFile, help="New names, or a table of name, definition, synonyms.")
@flag("--all", help="The likeliest missing edges of the whole graph.")
@flag("--doubtful", help="Existing edges, the least supported first.")
@file_option("--reviewed", help="Export rows with yes under 'accept', for ROBOT or as OUT.obo.")
@option("--first-id", metavar="ID", help="With --reviewed: new terms count up from this id.")
@flag("--merge", help="With --reviewed and -o OUT.obo: the whole OBO file, with the additions.")
@shared.top_option(help="Rows for each query, or for the whole graph.")
@option(
    "--encoder",
    metavar="MODEL",
    help=f"A sentence encoder: a directory, a name on the Hugging Face hub, or none.  "
    f"[default: {DEFAULT_ENCODER}, once it has been downloaded]",
)
@shared.table_output
@shared.seed
@shared.threads
@shared.quiet
def run_suggest(**options: Any) -> None:
    """Suggest parents that the graph lacks, or edges that may be wrong.

    The first call trains on the graph, which takes a while for a large one; later calls use a
    cache. With --term, a probability assumes that the term does lack a parent.
    """
    ggn.suggest(**options)
