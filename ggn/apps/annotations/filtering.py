"""Selecting the annotations that are used, and recording why each other one is dropped."""

import itertools
from collections import Counter, defaultdict
from functools import cache
from operator import itemgetter
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from ggn.apps.annotations.cells import PREFIXED_ID, is_blank
from ggn.apps.annotations.frequencies import ABSENT, Frequencies, parse_frequency
from ggn.apps.annotations.records import Annotations
from ggn.apps.annotations.specific import find_implied_links, find_uninformative_terms
from ggn.core.errors import GgnError, format_count, format_truncated_list
from ggn.ontology.resolver import TermResolver
from ggn.ontology.vocabulary import ResolutionFailure

# Gene, term as written, outcome and detail, for an annotation that was remapped or dropped.
type Change = tuple[str, ...]
# In the order in which they are tested.
_DROP_REASONS = {
    "negated": "negated (NOT, absent, or a frequency of 0)",
    "other_aspect": "dropped as no phenotype (inheritance, onset and the like)",
    "evidence": "dropped for their evidence code",
    "no_data": "dropped as no data (ND, unknown, or the root of the ontology)",
    "obsolete": "dropped for an obsolete term",
    "other_namespace": "dropped for a term of another namespace",
    "unknown": "dropped for an unknown term",
}


class FilterOutcome(NamedTuple):
    kind: str = ""  # a drop reason or "remapped"; empty if the annotation is unchanged
    detail: str = ""
    term_index: int = -1  # of the live term, if the annotation is used


class FilterResult(NamedTuple):
    """The fields of the same names in `AnnotationMatrix`."""

    links: csr_array
    frequencies: Frequencies
    changes: list[Change]
    counts: dict[str, int]


def filter_annotations(
    annotations: Annotations, resolver: TermResolver, dropped_codes: dict[str, str]
) -> FilterResult:
    """`dropped_codes` maps evidence codes to drop reasons."""
    resolve, get_name = cache(resolver.resolve_id), cache(resolver.get_term_name)
    uninformative = find_uninformative_terms(resolver.hierarchy)

    def classify(term: str, code: str, reason: str = "") -> FilterOutcome:
        if reason or not term:
            return FilterOutcome(reason if term else "")
        if code in dropped_codes:
            return FilterOutcome(dropped_codes[code], code)
        if isinstance(live_id := resolve(term), ResolutionFailure):
            return FilterOutcome(live_id.kind, live_id.reason)
        if (kind := uninformative.get(live_id)) and code != "ND":
            return FilterOutcome(kind, "the root" if kind == "no_data" else "")
        kind = "" if term == live_id or term == get_name(live_id) else "remapped"
        return FilterOutcome(kind, live_id, resolver.index_by_id[live_id])

    # Millions of rows have few distinct keys (term, code, reason), so each is classified once.
    rows, keys = annotations.rows, defaultdict[tuple, int](itertools.count().__next__)
    key_indices = np.fromiter(map(keys.__getitem__, map(itemgetter(1, 2, 3), rows)), int)
    outcomes = [classify(*key) for key in keys]
    negations = [classify(*key[:2]) if key[2] == "negated" else FilterOutcome() for key in keys]
    terms = np.array([outcome.term_index for outcome in outcomes], int)[key_indices]
    absent_terms = np.array([outcome.term_index for outcome in negations], int)[key_indices]
    index_by_gene = {gene: index for index, gene in enumerate(annotations.genes)}
    genes = np.fromiter(map(index_by_gene.__getitem__, map(itemgetter(0), rows)), int)

    is_changed = np.array([bool(outcome.kind) for outcome in outcomes], bool)[key_indices]
    changed = zip(itertools.compress(rows, is_changed), key_indices[is_changed], strict=True)
    changes = [row[:2] + outcomes[key_index][:2] for row, key_index in changed]
    shape = len(index_by_gene), len(resolver.ids)
    all_links = build_links(genes[terms >= 0], terms[terms >= 0], shape)
    link_genes, link_terms = (all_links > find_implied_links(all_links, resolver)).nonzero()
    links = build_links(link_genes, link_terms, shape)

    by_kind, valid_count = Counter(change[2] for change in changes), int((terms >= 0).sum())
    dropped = {reason: by_kind[reason] for reason in _DROP_REASONS}
    counts = {"annotations": valid_count + sum(dropped.values()), "used": links.nnz}
    counts |= {"repeated": valid_count - links.nnz, **dropped}
    counts |= {"remapped": by_kind["remapped"], "implied": all_links.nnz - links.nnz}
    frequencies = _collect_frequencies(
        annotations.frequencies, genes, terms, absent_terms, resolver
    )
    return FilterResult(links, frequencies, changes, counts)


def build_links(genes: np.ndarray, terms: np.ndarray, shape: tuple[int, int]) -> csr_array:
    """Build a boolean matrix with sorted int32 indices. Duplicate pairs are merged."""
    coordinates = genes.astype(np.int32), terms.astype(np.int32)
    return csr_array((np.ones(len(genes), bool), coordinates), shape)


def format_counts(result: FilterResult, resolver: TermResolver) -> list[str]:
    """Return a line of totals, and one for each outcome that occurred."""
    counts, total = result.counts, format_count(result.counts["annotations"], "annotation")
    lines = [f"{total}: {counts['used']:,} used, {counts['repeated']:,} repeated"]
    if counts["implied"]:
        lines[0] += f" ({counts['implied']:,} as the ancestor of a more specific term)"
    descriptions = {"remapped": "remapped to a live term", **_DROP_REASONS}
    for kind in filter(counts.get, descriptions):
        lines.append(f"  {counts[kind]:,} {descriptions[kind]}")
        if kind not in ("negated", "evidence", "no_data"):  # these do not depend on the term
            terms = sorted({change[1] for change in result.changes if change[2] == kind})
            names = [x for x in terms if kind == "unknown" and not PREFIXED_ID.search(x)]
            ids = format_truncated_list(sorted(set(terms) - set(names)), 4)
            lines[-1] += f": {', '.join(filter(None, [ids, resolver.format_unresolved(names)]))}"
    return lines


def _collect_frequencies(
    cells: list[str],
    genes: np.ndarray,
    terms: np.ndarray,
    absent_terms: np.ndarray,
    resolver: TermResolver,
) -> Frequencies:
    """The arrays have an entry for each annotation, but `cells` may be empty."""
    parsed = {cell: parse_frequency(cell) for cell in set(cells)}
    for cell in parsed:
        if not parsed[cell] and resolver.graph and cell in resolver.graph:  # a term for a class
            parsed[cell] = parse_frequency(resolver.graph.names[cell])
    if invalid := sorted(cell for cell, text in parsed.items() if not text and not is_blank(cell)):
        raise GgnError(
            f"invalid frequencies: {format_truncated_list(invalid)}. Write each as 3/4, 75% or an "
            "HPO frequency term, or clear the cell; a spreadsheet may have turned it into a date"
        )
    texts = np.array([parsed[cell] for cell in cells] or [""] * len(genes), object)
    texts[[k for k in np.flatnonzero(absent_terms >= 0) if not texts[k].startswith("0/")]] = ABSENT
    terms = np.maximum(terms, absent_terms)
    rows = np.flatnonzero((texts != "") & (terms >= 0))
    return Frequencies(genes[rows], terms[rows], texts[rows].astype(str))
