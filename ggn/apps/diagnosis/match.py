"""The genes or diseases nearest to a gene, a set of terms, or a patient."""

from collections.abc import Iterable, Mapping, Sequence
from difflib import get_close_matches
from itertools import compress
from os import PathLike
from pathlib import Path

import numpy as np
import pandas as pd

from ggn.apps.annotations.matrix import AnnotationMatrix, get_source_name
from ggn.apps.annotations.queries import build_term_query, read_queries, resolve_terms
from ggn.apps.annotations.specific import has_related_gene
from ggn.apps.diagnosis.disease_genes import DiseaseGenes
from ggn.apps.diagnosis.findings import CONTRADICTED, FeatureComparer, MatchQuery
from ggn.apps.diagnosis.merging import find_equivalent_diseases
from ggn.apps.diagnosis.ranking import apply_tiers, score_candidates, select_top
from ggn.apps.diagnosis.report import QueryResult, format_findings, render_report
from ggn.apps.genes.annotation_options import AnnotationOptions, list_embeddings
from ggn.apps.genes.explain import compute_percentiles, format_matched_terms
from ggn.apps.genes.inputs import Embeddings, load_embeddings
from ggn.apps.genes.measures import GeneMeasures
from ggn.apps.genes.options import GeneMeasure, choose_measure
from ggn.core.errors import GgnError, format_truncated_list, logger
from ggn.core.io.files import StrPath, get_suffix, write_text
from ggn.core.io.outputs import validate_table_size
from ggn.core.io.table import TableSource, to_strings
from ggn.core.io.writer import write_rows
from ggn.core.limits import MAX_EXPLAINED_PAIRS
from ggn.core.validation import validate_choice, validate_device, validate_integer, validate_threads
from ggn.embeddings.inputs import validate_table_output
from ggn.ontology.load import GraphSource


def match(
    annotations: TableSource,
    *,
    gene: str | Iterable[str] | None = None,
    terms: str | Iterable[str] | None = None,
    queries: TableSource | None = None,
    absent: str | Iterable[str] = (),
    disease_genes: TableSource | None = None,
    shortlist: TableSource | None = None,
    skip_unknown: str | Iterable[str] = (),
    embeddings: Embeddings = (),
    geometry: str | None = None,
    measure: str | None = None,
    combine: str | None = None,
    ic: str | None = None,
    rarity: bool = False,
    top: int = 10,
    explain: bool = False,
    output: StrPath | None = None,
    ontology: GraphSource | None = None,
    namespace: str | None = None,
    evidence: str | Iterable[str] | None = None,
    exclude_evidence: str | Iterable[str] = (),
    format: str | None = None,
    gene_column: str | int | None = None,
    term_column: str | int | Sequence[str | int] = (),
    taxon: str | int | None = None,
    device: str = "auto",
    threads: int | None = None,
    progress: bool = False,
) -> pd.DataFrame:
    """Rank all that is annotated, such as genes or diseases, by how well it fits each query.

    The columns are query, rank, gene, name and score. Diseases have `disease` in place of `gene`,
    and their other ids in `same_as`. It is for research, not for diagnosis.

    Args:
        annotations: a file, a DataFrame, a list of rows, or a dict from each gene to its terms.
        gene: the query is this gene, by id, symbol or synonym, or each of a list.
        terms: or these terms, by id, name or exact synonym. NOT before one marks it as absent, as
            does False in a dict from terms to True or False.
        queries: or each of a table like `annotations` or of phenopackets, or one list of terms.
        absent: terms that the one patient is known to lack. They add the column contradicted.
        disease_genes: a table of genes and diseases, as HPO has two. It adds the column genes.
        shortlist: a file or a list of genes. Only their diseases are ranked, first those
            for which the gene is causal.
        skip_unknown: "terms" to ignore a query's unknown terms, "genes" to ignore the genes of
            `shortlist` that `disease_genes` lacks, or a list of both. By default they are errors.
        ontology: a Graph, or anything that `read_graph` takes. By default, a bundled GO.
        measure: by default `blend` for a gene, and otherwise `coverage`.
        combine: by default `bma` for a gene, and otherwise `one-way`, from the query's terms.
        output: where to write the table. For terms and patients, .html is a grid of features.
        geometry: that of `embeddings`, as for `evaluate`.
        top: the rows for each query.
        explain: whether to add percentile and matched and, for terms and patients, unmatched,
            contradicted and ask.

    The other options are those of `gene_similarity`.
    """
    if sum(x is not None for x in (gene, terms, queries)) != 1:
        raise GgnError("give one of gene, terms and queries")
    if shortlist is not None and disease_genes is None:
        raise GgnError("a shortlist needs --disease-genes, such as HPO's genes_to_disease.txt")
    if isinstance(absent, Mapping):
        raise GgnError("absent must be a list of terms; give a dict of True and False as terms")
    top, threads = validate_integer("the number of rows", top, 1, 10**9), validate_threads(threads)
    validate_device(device)
    for kind in (skip_unknown := to_strings(skip_unknown)):
        validate_choice("skip_unknown", kind, ("terms", "genes"))
    inputs = annotations, queries, ontology, disease_genes, shortlist
    validate_table_output(output, [*inputs, *list_embeddings(embeddings)])
    models, absent = load_embeddings(embeddings, geometry), to_strings(absent)
    # Embeddings have their own term indices, and may lack the hierarchy that findings need.
    has_features = gene is None and not models
    if absent and not has_features:
        raise GgnError("--absent goes with a patient's terms, and not with --gene or --embedding")
    is_report = has_features and output is not None and get_suffix(output) == ".html"
    explain = explain or is_report
    gene_measure = choose_measure(
        measure, combine, ic, rarity, has_embeddings=bool(models), is_gene_query=gene is not None
    )
    options = AnnotationOptions(
        ontology, namespace, evidence, exclude_evidence, format, gene_column, term_column, taxon
    )
    matrix, source = options.load(annotations, models), get_source_name(annotations)
    matrix.log_summary(source, progress, "are not ranked")
    matrix, resolver = matrix.merge_genes(find_equivalent_diseases(matrix)), matrix.resolver
    if gene is not None:
        matrix, query_list = _find_gene_queries(matrix, to_strings(gene), source)
    else:
        skip_terms = "terms" in skip_unknown
        if queries is None:
            patients = build_term_query(terms, resolver, skip_terms)
        else:
            patients = read_queries(queries, resolver, skip_terms, progress)
        query_list = _build_queries(patients, matrix, resolve_terms(absent, resolver, skip_terms))
        matrix = matrix.append_queries(patients.links)
    row_count = len(query_list) * min(top, len(matrix.genes))
    validate_table_size(output, row_count)
    if explain and row_count > MAX_EXPLAINED_PAIRS:
        raise GgnError(f"at most {MAX_EXPLAINED_PAIRS:,} rows can be explained; lower --top")
    genes = None if disease_genes is None else DiseaseGenes(disease_genes, matrix)
    symbols: set[str] = set()
    if genes and shortlist is not None:
        symbols = genes.read_shortlist(shortlist, "genes" in skip_unknown)

    noun = "disease" if matrix.noun == "disease" else "gene"
    has_absent = any(query.absent for query in query_list)
    optional_columns = {
        "same_as": noun == "disease",
        "genes": genes,
        "shortlisted": symbols,
        "percentile": explain,
        "matched": explain,
        "unmatched": has_features and explain,
        CONTRADICTED: has_features and (explain or has_absent),
        "ask": has_features and explain,
    }
    columns = ["query", "rank", noun, "name", "score"]
    columns += filter(optional_columns.get, optional_columns)
    measures = GeneMeasures(matrix, threads, device, progress)
    results = _rank_candidates(
        matrix, measures, gene_measure, query_list, top, columns, genes, symbols
    )
    rows = [[row[column] for column in columns] for result in results for row in result.rows]
    if output is not None and is_report:
        sources = _describe_sources(matrix, annotations, ontology, disease_genes)
        write_text(output, render_report(results, noun, resolver, sources))
    elif output is not None:
        write_rows(output, columns, rows)
    return pd.DataFrame(rows, columns=columns)


def _rank_candidates(
    matrix: AnnotationMatrix,
    measures: GeneMeasures,
    measure: GeneMeasure,
    queries: Sequence[MatchQuery],
    top: int,
    columns: list[str],
    genes: DiseaseGenes | None,
    shortlist: set[str],
) -> list[QueryResult]:
    """Return the `top` rows of each query. Each row has at least the keys in `columns`."""
    noun, explain = columns[2], "matched" in columns
    tiers = genes.compute_tiers(shortlist) if genes and shortlist else np.zeros(len(matrix.genes))
    tiers[~matrix.has_terms[: len(tiers)]] = np.nan
    if np.isnan(tiers).all():
        raise GgnError(f"no annotated {noun} has a gene of the shortlist")
    scorer = None if measure.name == "coverage" else measures.create_scorer(measure)
    comparer = FeatureComparer(matrix) if CONTRADICTED in columns else None
    all_scores = score_candidates(matrix, scorer, [query.row for query in queries])
    results, pairs = [], []
    for query, scores in zip(queries, all_scores, strict=True):
        scores[query.row : query.row + 1] = np.nan  # a gene does not match itself
        best = select_top(apply_tiers(scores, tiers), top).tolist()
        features = comparer.compare_features(query, best, explain) if comparer else []
        percentiles = compute_percentiles(scores[best], scores).tolist() if explain else None
        rows = []
        for index, candidate in enumerate(best):
            key, caveats = matrix.genes[candidate], genes.get_caveats(candidate) if genes else {}
            labels = (f"{x} ({caveats[x]})" if caveats[x] else x for x in caveats if x in shortlist)
            row = {"query": query.name, "rank": index + 1, noun: key}
            row["score"] = float(scores[candidate])
            row["percentile"] = percentiles and percentiles[index]
            row["name"] = matrix.names.symbols.get(key, "")
            row["same_as"] = "; ".join(matrix.names.synonyms.get(key, ())) * (noun == "disease")
            row |= {"genes": "; ".join(caveats), "shortlisted": "; ".join(labels)}
            rows.append(row | format_findings(features, index, matrix.resolver))
        results.append(QueryResult(query.name, rows, features))
        pairs += [(query.row, candidate) for candidate in best]
    if explain and not comparer:
        term_scorer = scorer or measures.create_scorer(GeneMeasure("resnik"))
        endpoints = np.array(pairs, np.int64).reshape(-1, 2).T
        texts = format_matched_terms(measures, term_scorer, endpoints)
        for row, text in zip((x for result in results for x in result.rows), texts, strict=True):
            row["matched"] = text
    return results


def _build_queries(
    patients: AnnotationMatrix, matrix: AnnotationMatrix, absent: list[int]
) -> list[MatchQuery]:
    """Skip a patient who shares only roots with all of `matrix`, as the ranking would be noise."""
    if absent and len(patients.genes) > 1:
        raise GgnError("--absent is for one patient; for several, use a column 'excluded'")
    is_related = has_related_gene(patients.links, matrix.links, matrix.resolver)
    if unrelated := list(compress(patients.genes, patients.has_terms & ~is_related)):
        message = f"no {matrix.noun} has a term in any branch of the ontology that is asked for"
        if not is_related.any():
            raise GgnError(f"{message} ({format_truncated_list(unrelated)})")
        logger.warning("%s, so these get no rows: %s", message, format_truncated_list(unrelated))
    frequencies, queries = patients.frequencies, []
    is_absent = frequencies.compute_counts()[0] == 0
    rows, terms = frequencies.genes[is_absent], frequencies.terms[is_absent]
    for row in np.flatnonzero(is_related).tolist():
        absent_terms = list(dict.fromkeys(absent + terms[rows == row].tolist()))
        queries.append(MatchQuery(patients.genes[row], len(matrix.genes) + row, absent_terms))
    return queries


def _find_gene_queries(
    matrix: AnnotationMatrix, gene_names: list[str], source: object
) -> tuple[AnnotationMatrix, list[MatchQuery]]:
    """Return `matrix` with the accessions of each requested symbol merged, and the queries."""
    requested = [matrix.names.find_genes(name.strip()) for name in gene_names]
    matrix = matrix.merge_genes(x for x in matrix.names.group_accessions() if x in requested)
    names, queries = matrix.names, []
    for name, ids in zip(gene_names, requested, strict=True):
        if len(matches := names.find_genes(name.strip())) > 1:
            raise GgnError(f"{source}: {name} is ambiguous; give one of {', '.join(ids[:8])}")
        if not matches:
            nearest = get_close_matches(name.upper(), list({*names.genes, *names.symbols.values()}))
            hint = f"; the nearest: {', '.join(nearest)}" if nearest else ""
            raise GgnError(f"{source}: has no {matrix.noun} {name}{hint}")
        if not matrix.has_terms[row := names.index_by_gene[matches[0]]]:
            raise GgnError(f"{source}: {name} has no usable term")
        if ids != [name]:
            logger.warning("%s is read as %s", name, " and ".join(ids))
        queries.append(MatchQuery(name, row))
    return matrix, queries


def _describe_sources(matrix: AnnotationMatrix, *sources: object) -> str:
    """Name the annotations, the ontology and the disease genes (`sources`), with releases."""
    names = [Path(x).name if isinstance(x, str | PathLike) else "" for x in sources]
    release = (matrix.graph.release or "not stated").rpartition("releases/")[2]
    text = f"Ontology: {'GO' if matrix.release else names[1] or 'a graph'} (release {release}). "
    text += f"Annotations: {names[0] or 'a table'} (release {matrix.version or 'not stated'})."
    return f"{text} Genes: {names[2]}." if names[2] else text
