"""`enrich`: the terms that are over-represented in gene lists, in groups."""

import logging
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import pandas as pd

from ggn.apps.annotations.matrix import get_source_name
from ggn.apps.enrichment.gene_lists import apply_background, read_gene_lists
from ggn.apps.enrichment.list_tester import ListTester
from ggn.apps.enrichment.options import FDR, GENES_THRESHOLD, TOP_GROUPS, GeneTableOptions
from ggn.apps.enrichment.outputs import EnrichmentOutputs
from ggn.apps.enrichment.result import EnrichmentResult
from ggn.apps.enrichment.sources import describe_source, get_named_sources
from ggn.apps.genes.annotation_options import AnnotationOptions
from ggn.core.errors import format_count
from ggn.core.io.columns import Column
from ggn.core.io.files import StrPath
from ggn.core.io.table import Table, TableSource, open_table, to_strings
from ggn.core.validation import validate_fraction
from ggn.core.version import VERSION
from ggn.ontology.load import GraphSource

_COLUMN_TYPES: dict[str, type] = dict.fromkeys(["list", "term", "name", "namespace"], str)
_COLUMN_TYPES |= {"hits": int, "size": int, "fold": float, "p": float, "fdr": float, "genes": str}
_COLUMN_TYPES |= {"group": int, "representative": str, "representative_name": str}


def enrich(
    annotations: TableSource,
    genes: Any,
    background: TableSource | None = None,
    *,
    output: StrPath | None = None,
    plot: StrPath | None = None,
    map: StrPath | None = None,
    top: int = TOP_GROUPS,
    fdr: float = FDR,
    threshold: float = GENES_THRESHOLD,
    id_column: Column | None = None,
    list_column: Column | None = None,
    p_column: Column | None = None,
    fold_column: Column | None = None,
    gene_fdr: float = FDR,
    min_log_fold: float = 0,
    ontology: GraphSource | None = None,
    namespace: str | None = None,
    evidence: str | Iterable[str] | None = None,
    exclude_evidence: str | Iterable[str] = (),
    format: str | None = None,
    gene_column: str | int | None = None,
    term_column: str | int | Sequence[str | int] = (),
    taxon: str | int | None = None,
    progress: bool = False,
) -> pd.DataFrame:
    """Test lists of genes for enriched terms, and group those terms by the genes behind them.

    The result has a row for each list and significant term: list, term, name, namespace, hits,
    size, fold, p, fdr, genes, group, representative and representative_name.

    Args:
        annotations: whatever `gene_similarity` takes, and its options for reading them: ontology,
            namespace, evidence, exclude_evidence, format, gene_column, term_column, taxon.
        genes: a file, a list of files, a DataFrame, a list of genes, or a dict from names to these.
        background: the genes that could have been listed. By default, those of a table of
            differential expression or of a list named Background, or else all annotated genes.
        output: where to write the table, the workbook (.xlsx) or the report (.html).
        plot: where to draw the dot plot, as .pdf, .svg or .png.
        map: where to draw the map of the groups.
        top: how many groups of each list the dot plot shows.
        fdr: the highest false discovery rate that is reported, 0.05 by default.
        threshold: the Jaccard index of genes at which a term joins a group.
        id_column, list_column, p_column, fold_column: in a table of genes, the columns of genes,
            list names, p-values and fold changes, by name or by number from 1. All but the first
            may be "none".
        gene_fdr: in a table of differential expression, a listed gene's p-value is below this.
        min_log_fold: the minimum absolute log2 fold change of a listed gene.
    """
    fdr, threshold = validate_fraction("fdr", fdr), validate_fraction("threshold", threshold)
    outputs, gene_sources = EnrichmentOutputs(output, plot, map, top), get_named_sources(genes, "")
    outputs.validate_paths([annotations, background, ontology, *gene_sources.values()])
    columns = id_column, list_column, p_column, fold_column
    table_options = GeneTableOptions(*columns, gene_fdr, min_log_fold)
    options = AnnotationOptions(
        ontology, namespace, evidence, exclude_evidence, format, gene_column, term_column, taxon
    )
    name = get_source_name(annotations)
    source = annotations if isinstance(annotations, Mapping) else open_table(annotations, str(name))
    matrix = options.load(source)
    matrix.log_summary(name, progress, "are excluded")
    matrix = matrix.merge_accessions() if options.is_single_taxon else matrix
    lists = read_gene_lists(genes, matrix.names, table_options)
    lists = lists if background is None else apply_background(lists, background, matrix.names)

    assert matrix.resolver.graph is not None
    result = EnrichmentResult(matrix.resolver.graph, list(_COLUMN_TYPES), [x.name for x in lists])
    settings, summary = result.settings, [line.strip() for line in matrix.summary_lines]
    settings["annotations"] = "; ".join([describe_source(source), *summary])
    if isinstance(source, Table) and source.file:
        settings["SHA-256 of the annotations, unpacked"] = source.file.digest[:64]
    for key in ("namespace", "evidence", "exclude_evidence", "taxon"):
        if value := getattr(options, key):
            settings[key] = ", ".join(to_strings(value))
    settings |= {"background": "", "fdr": fdr, "threshold": threshold}
    tester = ListTester(
        matrix, result, fdr, threshold, logging.WARNING if progress else logging.INFO
    )
    tester.test_lists(lists)
    settings["background"], term_counts = (
        " or ".join(tester.term_counts),
        tester.term_counts.values(),
    )
    tested = "up to " * (len(term_counts) > 1) + format_count(max(term_counts), "term")
    rules = " or ".join(dict.fromkeys(x.rule for x in lists if x.rule))
    result.methods = f"Genes were selected by {rules}. " * bool(rules) + (
        f"We tested {tested} of {result.describe_ontology()} for over-representation with a "
        f"one-sided hypergeometric test, with annotations from {describe_source(source)} "
        f"propagated to all ancestors, and with {settings['background']} as the background. "
        "P-values were adjusted within each list by the method of Benjamini and Hochberg, and "
        f"terms with a false discovery rate of at most {fdr:g} were grouped by their genes with "
        f"ggn {VERSION}."
    )
    outputs.write_result(result)
    return pd.DataFrame(result.rows, columns=result.header).astype(_COLUMN_TYPES)
