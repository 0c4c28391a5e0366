"""Gene similarity from term similarity: best-match average, maximum, mean or one-way.

Term similarities are computed in blocks of rows, and are never all in memory. Matching the terms
of one gene against those of another gives the forward total of a pair, and the reverse gives the
backward total. `_add_match` and `_join_directions` hold the formulas. Scoring pairs, one query or
all pairs differs only in the order of the work.
"""

from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array
from threadpoolctl import threadpool_limits

from ggn.apps.genes.options import MATCH_COMBINATIONS
from ggn.apps.genes.term_measures import TermRowScorer
from ggn.core.jit import compile_kernel

_BMA, _MAX, _MEAN, _ONE_WAY = range(len(MATCH_COMBINATIONS))
_SCORES_PER_BLOCK = 1_500_000
_MIN_BLOCK_ROWS = 128
_JOIN_BLOCK_ROWS = 512


class _LinkIndex(NamedTuple):
    """The CSR arrays of a genes × terms matrix and of its transpose, as the kernels take them."""

    term_offsets: np.ndarray  # by gene, into `terms`
    terms: np.ndarray
    gene_offsets: np.ndarray  # by term, into `genes`
    genes: np.ndarray
    term_counts: np.ndarray  # by gene, as floats


def _index_links(links: csr_array) -> _LinkIndex:
    transposed = links.T.tocsr()
    arrays = links.indptr, links.indices, transposed.indptr, transposed.indices
    # With unsigned indices, numba omits the test for negative ones.
    return _LinkIndex._make([*(x.astype(np.uint32) for x in arrays), np.diff(links.indptr) * 1.0])


class NamespaceScorer:
    """The term similarities of one namespace. `terms` maps its columns to the resolver's terms."""

    def __init__(self, links: csr_array, score_rows: TermRowScorer, terms: np.ndarray) -> None:
        self.links, self.score_rows, self.terms = links, score_rows, terms
        self.index = _index_links(links)
        self.has_terms = self.index.term_counts > 0


@dataclass(frozen=True)
class TermMatchScorer:
    """A `GeneScorer` that combines the similarities of two genes' terms."""

    namespaces: Sequence[NamespaceScorer]
    combine: str = "bma"
    is_symmetric: bool = True  # whether the term similarity is
    threads: int = 1

    def score_pairs(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        return self.score_combinations([self.combine], first, second)[0]

    def score_combinations(
        self, combinations: Sequence[str], first: np.ndarray, second: np.ndarray
    ) -> list[np.ndarray]:
        """Score the pairs under each of `combinations`, computing each term similarity once."""
        sources = np.concatenate([first, second])
        order = np.argsort(sources, kind="stable")
        sources, targets = sources[order], np.concatenate([second, first])[order]
        modes = list(map(MATCH_COMBINATIONS.index, combinations))
        totals = np.zeros((len(modes), len(sources)))
        for space in self.namespaces:
            offsets = np.searchsorted(sources, np.arange(len(space.has_terms) + 1))
            for terms, block in self._iterate_blocks(space, space.links[np.unique(sources)]):
                for mode, mode_totals in zip(modes, totals, strict=True):
                    _add_to_pairs(block, terms, space.index, offsets, targets, mode, mode_totals)
        shared_counts = np.sum(
            [x.has_terms[first] & x.has_terms[second] for x in self.namespaces], 0
        )
        by_direction = totals[:, np.argsort(order)].reshape(len(modes), 2, len(first))
        return [
            _join_directions(forward, backward, shared_counts, mode)
            for (forward, backward), mode in zip(by_direction, modes, strict=True)
        ]

    def score_query(self, query: int, gene_count: int) -> np.ndarray:
        mode = MATCH_COMBINATIONS.index(self.combine)
        if not self.is_symmetric and mode != _ONE_WAY:
            return self.score_pairs(np.full(gene_count, query), np.arange(gene_count))
        forward, backward = np.zeros((2, 1, gene_count))
        for space in (x for x in self.namespaces if x.has_terms[query]):
            rows = _index_links(space.links[query : query + 1])
            block = space.score_rows(terms := rows.terms.astype(int))
            _add_to_matrix(block, terms, rows, space.index, mode == _MEAN, mode, forward)
            if mode != _ONE_WAY:
                # By symmetry, a column's reduction is that term's match in the query.
                matches = block.sum(0) if mode == _MEAN else block.max(0)
                _add_to_matrix(
                    matches[None], terms, rows, space.index, mode != _MAX, mode, backward
                )
        term_counts = np.array([x.index.term_counts[query] for x in self.namespaces])
        has_terms = np.array([x.has_terms[:gene_count] for x in self.namespaces])
        if mode == _ONE_WAY:  # the mean over all query terms, even in namespaces that a gene lacks
            is_scored = has_terms.any(0) & term_counts.any()
            return np.where(is_scored, forward[0] / max(term_counts.sum(), 1), np.nan)
        return _join_directions(forward[0], backward[0], has_terms[term_counts > 0].sum(0), mode)

    def score_all_pairs(self, genes: np.ndarray) -> np.ndarray:
        mode = MATCH_COMBINATIONS.index(self.combine)
        totals = np.zeros((len(genes), len(genes)), np.float32)
        for space in self.namespaces:
            index = _index_links(links := space.links[genes])
            for terms, block in self._iterate_blocks(space, links):
                _add_to_matrix(block, terms, index, index, mode == _MEAN, mode, totals)
        has_terms = np.array([x.has_terms[genes] for x in self.namespaces], np.float32).T
        for start in range(0, len(genes), _JOIN_BLOCK_ROWS):
            band, rest = slice(start, start + _JOIN_BLOCK_ROWS), slice(start, None)
            shared_counts = has_terms[band] @ has_terms[rest].T
            scores = _join_directions(totals[band, rest], totals[rest, band].T, shared_counts, mode)
            totals[band, rest], totals[rest, band] = scores, scores.T
        return totals

    def find_best_matches(self, first: np.ndarray, second: np.ndarray) -> tuple[np.ndarray, ...]:
        """Return the pair index, term, best match and score for each term of each `first` gene."""
        results = [(np.empty(0, np.int64),) * 3 + (np.empty(0),)]
        for space in self.namespaces:
            links = csr_array(space.links[first].multiply(space.has_terms[second, None]))
            links.eliminate_zeros()
            terms, pairs = csr_array(links.T).nonzero()
            for block_terms, block in self._iterate_blocks(space, links):
                span = slice(*np.searchsorted(terms, [block_terms[0], block_terms[-1] + 1]))
                rows = np.searchsorted(block_terms, terms[span])
                best = _find_best_terms(block, rows, terms[span], second[pairs[span]], space.index)
                matches = space.terms[terms[span]], space.terms[best]
                results.append((pairs[span], *matches, block[rows, best]))
        return tuple(map(np.concatenate, zip(*results, strict=True)))

    def _iterate_blocks(self, space: NamespaceScorer, links: csr_array) -> Iterator[tuple]:
        """Yield the terms in `links` with their similarity rows, prefetching a block per thread.

        Blocks are yielded in order, so that sums do not depend on the number of threads.
        """
        terms = np.unique(links.indices)
        size = max(_MIN_BLOCK_ROWS, _SCORES_PER_BLOCK // links.shape[1])
        chunks = [terms[start : start + size] for start in range(0, len(terms), size)]
        with threadpool_limits(1), ThreadPoolExecutor(self.threads) as pool:
            futures = deque(pool.submit(space.score_rows, x) for x in chunks[: self.threads])
            for next_index, chunk in enumerate(chunks, self.threads):
                if next_index < len(chunks):
                    futures.append(pool.submit(space.score_rows, chunks[next_index]))
                yield chunk, futures.popleft().result()


@compile_kernel
def _match_term(row: np.ndarray, terms: np.ndarray, start: int, stop: int, is_sum: bool) -> float:
    """Return the sum or the maximum of `row` over `terms[start:stop]`."""
    result = 0.0
    for slot in range(start, stop):
        result = result + row[terms[slot]] if is_sum else max(result, row[terms[slot]])
    return result


@compile_kernel
def _add_match(total: float, match: float, size: float, target_size: float, mode: int) -> float:
    """Add one term's `match` to a directed total. The sizes are the two genes' term counts."""
    if mode == _MAX:
        return max(total, match)
    if mode == _ONE_WAY:
        return total + match
    return total + match / (size + target_size if mode == _BMA else size * max(2 * target_size, 1))


def _join_directions(
    forward: np.ndarray, backward: np.ndarray, shared_counts: np.ndarray, mode: int
) -> np.ndarray:
    """`shared_counts` is the number of namespaces in which both genes of a pair have terms."""
    if mode == _MAX:
        return np.where(shared_counts > 0, np.maximum(forward, backward), np.nan)
    return np.where(shared_counts > 0, (forward + backward) / shared_counts.clip(1), np.nan)


@compile_kernel
def _add_to_pairs(
    block: np.ndarray,
    block_terms: np.ndarray,
    links: _LinkIndex,
    pair_offsets: np.ndarray,
    targets: np.ndarray,
    mode: int,
    totals: np.ndarray,
) -> None:
    """The pairs are sorted by source gene, and `pair_offsets` has the first pair of each gene."""
    term_offsets, terms, gene_offsets, genes, sizes = links
    for row, term in zip(block, block_terms):  # noqa: B905 (numba has no `strict`)
        for gene in genes[gene_offsets[term] : gene_offsets[term + 1]]:
            for pair in range(pair_offsets[gene], pair_offsets[gene + 1]):
                start, stop = term_offsets[targets[pair]], term_offsets[targets[pair] + 1]
                match = _match_term(row, terms, start, stop, mode == _MEAN)
                totals[pair] = _add_match(totals[pair], match, sizes[gene], stop - start, mode)


@compile_kernel
def _add_to_matrix(
    block: np.ndarray,
    block_terms: np.ndarray,
    rows: _LinkIndex,
    columns: _LinkIndex,
    is_sum: bool,
    mode: int,
    totals: np.ndarray,
) -> None:
    """Add each term's match in every column gene to the `totals` of the row genes that have it."""
    offsets, terms, sizes = columns.term_offsets, columns.terms, columns.term_counts
    matches = np.empty(totals.shape[1])
    for row, term in zip(block, block_terms):  # noqa: B905
        for k in range(len(matches)):
            matches[k] = _match_term(row, terms, offsets[k], offsets[k + 1], is_sum)
        for gene in rows.genes[rows.gene_offsets[term] : rows.gene_offsets[term + 1]]:
            size, gene_totals = rows.term_counts[gene], totals[gene]
            for k in range(len(matches)):
                gene_totals[k] = _add_match(gene_totals[k], matches[k], size, sizes[k], mode)


@compile_kernel
def _find_best_terms(
    block: np.ndarray, rows: np.ndarray, terms: np.ndarray, genes: np.ndarray, links: _LinkIndex
) -> np.ndarray:
    """Return the term of `genes[k]` with the highest `block[rows[k]]`. `terms[k]` wins a tie."""
    result = np.empty(len(rows), np.int64)
    for k, gene in enumerate(genes):
        candidates = links.terms[links.term_offsets[gene] : links.term_offsets[gene + 1]]
        scores = block[rows[k]][candidates] + 1e-9 * (candidates == terms[k])
        result[k] = candidates[np.argmax(scores)]
    return result
