"""Applying a false discovery rate to another tool's results."""

import math
from collections import defaultdict

import numpy as np

from ggn.apps.enrichment.hypergeometric import compute_log_fdr
from ggn.apps.enrichment.options import FDR
from ggn.apps.enrichment.result_table import EmptyResultError, ResultEntry, ResultTable, is_within
from ggn.core.errors import GgnError, format_count, logger


def apply_fdr(table: ResultTable, fdr: float | None, level: int) -> None:
    """Drop the entries above `fdr`. Without `fdr`, only flag those above the default."""
    entries = table.entries
    if not table.has_p_values:
        if fdr is not None:
            raise GgnError("has no p-values, which --fdr needs")
        return
    is_adjusted = any(entry.neg_log10_fdr >= 0 for entry in entries)
    values = {x: x.neg_log10_fdr for x in entries} if is_adjusted else _adjust_p_values(entries)
    if fdr is None:
        for entry in entries:  # a wide table's labelled entries have passed already
            entry.is_significant = is_within(values[entry], FDR) or bool(entry.list_label)
        return
    if not is_adjusted and entries[0].list_label is not None:
        raise GgnError("has no adjusted p-values for its lists; choose one with --p-column")
    if not is_adjusted:
        logger.warning(
            "%s has no adjusted p-values, so its p-values were adjusted by Benjamini and "
            "Hochberg's method. That is only valid if it lists every tested term",
            table.table,
        )
    for entry in entries:
        entry.neg_log10_fdr = values[entry]
    table.entries = [entry for entry in entries if is_within(values[entry], fdr)]
    if not table.entries:
        raise EmptyResultError(f"has no row with a false discovery rate of at most {fdr:g}")
    counts = f"{len(table.entries):,} of {format_count(len(entries), 'row')}"
    logger.log(level, "%s: --fdr keeps %s", table.table, counts)


def _adjust_p_values(entries: list[ResultEntry]) -> dict[ResultEntry, float]:
    """Return −log10 of each entry's FDR. Both directions of a list are adjusted together."""
    entries_by_list, values = defaultdict(list), dict[ResultEntry, float]()
    for entry in entries:
        entries_by_list[entry.gene_list].append(entry)
    for members in entries_by_list.values():
        log_p = -math.log(10) * np.nan_to_num([x.neg_log10_p for x in members], posinf=np.inf)
        values |= zip(members, (-compute_log_fdr(log_p) / math.log(10)).tolist(), strict=True)
    return values
