"""Loading the embeddings, and the genes or pairs that a user selects."""

from collections import defaultdict
from collections.abc import Sequence
from os import PathLike
from typing import NamedTuple

import numpy as np

from ggn.apps.annotations.matrix import AnnotationMatrix
from ggn.apps.annotations.records import GeneNames
from ggn.core.errors import GgnError, format_count, format_truncated_list, logger
from ggn.core.io.files import StrPath
from ggn.core.io.item_list import read_genes
from ggn.core.io.pair_list import read_pairs
from ggn.core.io.table import TableSource, to_string_pair, to_strings
from ggn.embeddings.base import BaseEmbedding, validate_has_similarity
from ggn.embeddings.load import load_embedding

type Embeddings = BaseEmbedding | StrPath | Sequence[BaseEmbedding | StrPath]


def load_embeddings(sources: Embeddings, geometry: str | None = None) -> list[BaseEmbedding]:
    items = [sources] if isinstance(sources, BaseEmbedding | str | PathLike) else sources
    models = [
        x if isinstance(x, BaseEmbedding) else load_embedding(x, None, geometry) for x in items
    ]
    for model in models:
        validate_has_similarity(model)
    return models


class GeneSelection(NamedTuple):
    """Genes as the user wrote them, and their rows. An unresolved gene has the row past the end."""

    matrix: AnnotationMatrix  # in which `merged_groups` are merged
    merged_groups: list[list[str]]
    labels: list[str]
    rows: np.ndarray
    pairs: list[tuple[str, str]] | None = None
    endpoints: np.ndarray | None = None  # 2 × pairs


def select_genes(
    matrix: AnnotationMatrix, genes: TableSource | None, pairs: TableSource | None, may_merge: bool
) -> GeneSelection:
    """Read `genes` or `pairs`. Without `genes`, the labels are all annotated genes.

    With `may_merge`, the accessions of a selected symbol become one gene with the terms of all.
    """
    if pairs is not None and genes is not None:
        raise GgnError("give pairs or a list of genes, not both")
    if (source := genes if pairs is None else pairs) is None:
        return GeneSelection(matrix, [], matrix.genes, np.arange(len(matrix.genes)))
    names, is_file = matrix.names, isinstance(source, str | PathLike)
    if pairs is None:
        is_table = is_file or hasattr(source, "columns")
        labels = read_genes(source, names.has_name) if is_table else to_strings(source)
        if not (labels := list(dict.fromkeys(labels))):
            raise GgnError("the list of genes is empty")
    else:
        if isinstance(source, str | PathLike) or hasattr(source, "columns"):
            label_pairs = read_pairs(source, names.has_name)
        else:
            label_pairs = [to_string_pair(pair, "a pair is two genes") for pair in source]
        labels = [label for pair in label_pairs for label in pair]
    matches = {tuple(names.find_genes(label)) for label in set(labels)}
    groups = [group for group in names.group_accessions() if may_merge and tuple(group) in matches]
    matrix = matrix.merge_genes(groups) if groups else matrix
    rows = _find_rows(labels, matrix.names, source if is_file else "the selected genes")
    if pairs is None:
        return GeneSelection(matrix, groups, labels, rows)
    all_rows = np.arange(len(matrix.genes))
    return GeneSelection(matrix, groups, matrix.genes, all_rows, label_pairs, rows.reshape(-1, 2).T)


def _find_rows(labels: list[str], names: GeneNames, source: object) -> np.ndarray:
    matches = {label: names.find_genes(label) for label in sorted(set(labels))}
    if matches and not any(matches.values()):
        raise GgnError(
            f"{source}: none of its genes ({format_truncated_list(matches, 4)}) is among the "
            f"annotated ones ({format_truncated_list(names.genes, 4)})"
        )
    labels_by_reason = defaultdict(list)
    for label, genes in matches.items():
        if not genes:
            labels_by_reason["not annotated, and scored NaN"].append(label)
        elif genes != [label]:
            reason = "ambiguous, and scored NaN" if len(genes) > 1 else "found by another name"
            labels_by_reason[reason].append(f"{label} ({' or '.join(genes)})")
    for reason, items in labels_by_reason.items():
        count, examples = format_count(len(items), "gene"), format_truncated_list(items, 4)
        logger.warning("%s: %s %s: %s", source, count, reason, examples)
    rows = {x: names.index_by_gene[genes[0]] for x, genes in matches.items() if len(genes) == 1}
    return np.array([rows.get(label, len(names.genes)) for label in labels], np.int64)
