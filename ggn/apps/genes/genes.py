"""`ggn genes`: scores of pairs of genes, and a vector for each gene."""

import os
from collections.abc import Iterable, Sequence
from typing import Literal

import numpy as np
import pandas as pd

from ggn.apps.annotations.matrix import AnnotationMatrix, get_source_name
from ggn.apps.genes.annotation_options import AnnotationOptions, list_embeddings
from ggn.apps.genes.inputs import Embeddings, GeneSelection, load_embeddings, select_genes
from ggn.apps.genes.namespaces import split_by_namespace
from ggn.apps.genes.options import choose_measure
from ggn.apps.genes.profiles import ProfileScorer
from ggn.apps.genes.result import GeneScores
from ggn.apps.genes.scoring import GeneComparison
from ggn.core.errors import GgnError, print_status
from ggn.core.io.files import StrPath
from ggn.core.io.outputs import ARRAY_SUFFIXES, TABLE_SUFFIXES, validate_suffix
from ggn.core.io.table import TableSource
from ggn.core.io.writer import write_rows
from ggn.embeddings.inputs import validate_outputs
from ggn.embeddings.vectors import VectorEmbedding
from ggn.ontology.load import GraphSource


def gene_similarity(
    annotations: TableSource,
    pairs: TableSource | None = None,
    *,
    ontology: GraphSource | None = None,
    embeddings: Embeddings = (),
    measure: str | None = None,
    combine: Literal["bma", "max", "mean"] = "bma",
    ic: Literal["intrinsic", "annotations"] | None = None,
    rarity: bool = False,
    genes: TableSource | None = None,
    distance: bool = False,
    explain: bool = False,
    namespace: str | None = None,
    evidence: str | Iterable[str] | None = None,
    exclude_evidence: str | Iterable[str] = (),
    format: str | None = None,
    gene_column: str | int | None = None,
    term_column: str | int | Sequence[str | int] = (),
    taxon: str | int | None = None,
    device: Literal["auto", "cpu", "cuda"] = "auto",
    threads: int | None = None,
    progress: bool = False,
) -> GeneScores:
    """Score pairs of genes by their terms. A pair that cannot be compared scores NaN.

    Args:
        annotations: a file, a DataFrame, a list of rows, or a dict from each gene to its terms.
        pairs: a file, DataFrame or list of pairs, by id, symbol or synonym. By default, all.
        ontology: a Graph, or anything that `read_graph` takes. By default, a bundled GO.
        embeddings: the terms' embeddings, for `ggn` and `kl`. By default, they are trained.
        measure: one of those in docs/how-to/genes.md. By default `blend`; `ggn` with
            embeddings, and `resnik` with `combine`, `rarity` or the intrinsic `ic`.
        combine: best-match average, maximum or mean over the two genes' terms.
        ic: the source of the information content. By default, the annotations.
        rarity: whether to score a match of two terms by its rarity, as `ggn` does.
        genes: a file or a list of the only genes to compare. All genes still set the scale.
        distance: whether to return distances in [0, 1] instead of scores.
        explain: whether to add each pair's percentile, and the terms that matched.
        namespace: the only namespace to use, such as bp.
        evidence: the only evidence codes to use. `experimental` stands for all of that kind.
        exclude_evidence: the evidence codes to exclude, such as IEA.
        format: the file's format. By default, it is detected.
        gene_column: in a generic table, the column of genes, by name or by number from 1.
        term_column: the column or columns of terms.
        taxon: where the file has several species, the one to use, or `all`.
        device: where to train; `auto` takes a GPU if there is one.
        threads: by default, every available core.
        progress: whether to show training and the summary on standard error.
    """
    models = load_embeddings(embeddings)
    gene_measure = choose_measure(measure, combine, ic, rarity, has_embeddings=bool(models))
    comparison = GeneComparison(gene_measure, distance, explain, device, threads, progress)
    options = AnnotationOptions(
        ontology, namespace, evidence, exclude_evidence, format, gene_column, term_column, taxon
    )
    matrix = options.load(annotations, models)
    selection = select_genes(matrix, genes, pairs, options.is_single_taxon)
    matrix.log_summary(get_source_name(annotations), progress)
    return comparison.score_selection(selection, None)


def genes(
    annotations: TableSource,
    pairs: TableSource | None = None,
    *,
    vectors: bool | StrPath | None = False,
    output: StrPath | None = None,
    report: StrPath | None = None,
    geometry: str | None = None,
    ontology: GraphSource | None = None,
    embeddings: Embeddings = (),
    measure: str | None = None,
    combine: Literal["bma", "max", "mean"] = "bma",
    ic: Literal["intrinsic", "annotations"] | None = None,
    rarity: bool = False,
    genes: TableSource | None = None,
    distance: bool = False,
    explain: bool = False,
    namespace: str | None = None,
    evidence: str | Iterable[str] | None = None,
    exclude_evidence: str | Iterable[str] = (),
    format: str | None = None,
    gene_column: str | int | None = None,
    term_column: str | int | Sequence[str | int] = (),
    taxon: str | int | None = None,
    device: Literal["auto", "cpu", "cuda"] = "auto",
    threads: int | None = None,
    progress: bool = False,
) -> pd.DataFrame:
    """`gene_similarity` as a table: a square of genes, or a row for each pair.

    `attrs["summary"]` has the counts of `GeneScores.summary`.

    Args:
        vectors: True to return a vector for each gene instead, whose cosines approximate
            `profile`; a gene without terms gets NaN. Or an .npz file to write the vectors to;
            then the scores are still returned if `output` or `report` is set.
        output: where to write the scores.
        report: where to list every annotation that was remapped or dropped.
        geometry: that of `embeddings`, as for `evaluate`.

    The other options are those of `gene_similarity`.
    """
    vectors_path = vectors if isinstance(vectors, str | os.PathLike) else None
    if vectors and not vectors_path:
        is_set = {"pairs": pairs is not None, "embeddings": embeddings, "measure": measure}
        is_set |= {"combine": combine != "bma", "ic": ic, "rarity": rarity, "distance": distance}
        is_set |= {"explain": explain, "output": output, "report": report}
        if unused := [name for name, value in is_set.items() if value]:
            raise GgnError(f"vectors take no {', '.join(unused)}; they are for the listed `genes`")
    inputs = [annotations, pairs, genes, ontology, *list_embeddings(embeddings)]
    validate_outputs([output, vectors_path, report], inputs)
    validate_suffix(output, TABLE_SUFFIXES + ARRAY_SUFFIXES)
    validate_suffix(vectors_path, ARRAY_SUFFIXES)
    validate_suffix(report, TABLE_SUFFIXES)
    models = load_embeddings(embeddings, geometry)
    gene_measure = choose_measure(measure, combine, ic, rarity, has_embeddings=bool(models))
    comparison = GeneComparison(gene_measure, distance, explain, device, threads, progress)
    options = AnnotationOptions(
        ontology, namespace, evidence, exclude_evidence, format, gene_column, term_column, taxon
    )
    has_scores = output or report or not vectors
    # Scores use the terms of any embeddings, and vectors those of the ontology.
    embedding_sets = [models] if has_scores else []
    embedding_sets += [[]] if vectors and (models or not has_scores) else []
    matrix, *_ = matrices = options.load_matrices(annotations, embedding_sets)
    selection = select_genes(matrix, genes, pairs, options.is_single_taxon)
    consequence = "score NaN" if has_scores else "get no vector"
    matrix.log_summary(get_source_name(annotations), progress, consequence)
    if has_scores:
        scores = comparison.score_selection(selection, output)
    if output:
        scores.save(output)
        nan_count = scores.summary["pairs_without_score"]
        values = f"{scores.scores.size:,} {scores._kind}s"
        print_status(f"Wrote {output}: {values}, {nan_count:,} of them NaN", progress)
    if report:
        write_rows(report, ("gene", "term", "outcome", "detail"), scores.changes)
    if vectors:
        embedding = _embed_genes(matrices[-1].merge_genes(selection.merged_groups), selection)
    if vectors_path:
        embedding.save(vectors_path)
        print_status(f"Wrote {vectors_path}: {len(embedding):,} vectors", progress)
    if has_scores:
        return scores._to_frame()
    return embedding.to_frame().reindex(pd.Index(selection.labels, name="gene"))


def _embed_genes(matrix: AnnotationMatrix, selection: GeneSelection) -> VectorEmbedding:
    """Return the vectors of the selected genes that have terms. No model is trained."""
    if not (mask := matrix.append_empty_row().has_terms[selection.rows]).any():
        raise GgnError("none of the listed genes has a usable term")
    vectors = ProfileScorer(list(split_by_namespace(matrix))).compute_dense_vectors()
    return VectorEmbedding(np.array(selection.labels)[mask], vectors[selection.rows[mask]])
