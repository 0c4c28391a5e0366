"""The measure `genes`: selecting the terms that explain a list's genes, and grouping the others.

Selection is greedy: the next term is the one that adds the most evidence. A broad term has little
evidence per gene, so it leaves most of its genes' evidence to its narrower descendants.
"""

import heapq
import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array
from scipy.special import gammaln


class EvidenceSettings(NamedTuple):
    """benchmarks/gene_set_search.py chose these values."""

    # The listed fraction of a true term's genes is Beta(coverage, 1). With 0, only p counts.
    coverage: float = 2
    regulators: float = 0.5  # the probability that a process is listed with its regulators
    scale: float = 2  # evidence of x per gene explains the fraction 1 − exp(−x / scale) of a gene
    min_gain: float = 2  # the evidence that a term must add, if over half of its own is explained


DEFAULT_SETTINGS = EvidenceSettings()


class CandidateTerms(NamedTuple):
    """The terms of one list, the most significant first."""

    genes: csr_array  # terms × the list's genes
    evidence: np.ndarray  # ln of a Bayes factor
    namespaces: np.ndarray  # indices

    @property
    def hits(self) -> np.ndarray:
        return np.diff(self.genes.indptr)

    @property
    def weights(self) -> np.ndarray:
        """The softplus of `evidence`, which is positive."""
        return np.logaddexp(0, self.evidence)


def compute_evidence(
    log_p: np.ndarray, hits: np.ndarray, sizes: np.ndarray, coverage: float
) -> np.ndarray:
    """Return the beta-binomial log-likelihood of `hits` if the term is true, minus `log_p`."""
    if not coverage:
        return -log_p
    log_prior = gammaln(hits + coverage) - gammaln(hits + 1) + math.log(coverage)
    return log_prior + gammaln(sizes + 1) - gammaln(sizes + coverage + 1) - log_p


def select_representatives(
    terms: CandidateTerms, threshold: float, settings: EvidenceSettings = DEFAULT_SETTINGS
) -> Iterator[tuple[int, float]]:
    """Yield each term index with the evidence that it adds. With `threshold` 1, yield all terms.

    A term is skipped if it adds too little to the selected terms of its namespace, or if its genes
    have a Jaccard index of `threshold` with those of one (less so if it is narrower).
    """
    genes, hits = np.split(terms.genes.indices, terms.genes.indptr[1:-1]), terms.hits
    evidence, evidence_per_gene = terms.weights.tolist(), terms.weights / hits
    is_redundant = np.zeros(len(hits), bool)
    # The explained fraction of each gene, by the terms of all namespaces and of each.
    explained = np.zeros(terms.genes.shape[1])
    explained_by_namespace = np.zeros((terms.namespaces.max(initial=0) + 1, len(explained)))

    def compute_gain(term: int, fractions: np.ndarray) -> float:
        rest = 1 - float(fractions[genes[term]].sum()) / len(genes[term])
        # With fewer hits the term is also less enriched, which takes a broad term's gain to 0.
        penalty = len(genes[term]) * math.log(rest) if rest > 0 else 0
        return max(rest * (evidence[term] + penalty), 0)

    # A term's gain never increases, so its last value is an upper bound (lazy greedy selection).
    queue = sorted((-value, term) for term, value in enumerate(evidence))
    while queue:
        _, term = heapq.heappop(queue)
        in_namespace = explained_by_namespace[terms.namespaces[term]]
        min_gain = min(settings.min_gain, evidence[term] / 2)
        if threshold < 1 and (is_redundant[term] or compute_gain(term, in_namespace) < min_gain):
            continue
        gain = compute_gain(term, explained)
        if queue and (-gain, term) > queue[0]:
            heapq.heappush(queue, (-gain, term))
            continue
        yield term, gain
        indicator = np.bincount(genes[term], minlength=len(explained))
        fraction = -math.expm1(-evidence_per_gene[term] / settings.scale)
        for fractions in (explained, in_namespace):
            np.maximum(fractions, fraction * indicator, out=fractions)
        shared = terms.genes @ indicator
        # More evidence per gene means that more of a term's genes are listed: it is narrower.
        discount = np.exp((evidence_per_gene[term] - evidence_per_gene).clip(max=0))
        is_similar = shared / (hits + hits[term] - shared) * discount >= threshold
        is_redundant |= is_similar & (terms.namespaces == terms.namespaces[term])


def assign_representatives(terms: CandidateTerms, selected: np.ndarray) -> np.ndarray:
    """Return, for each term, the `selected` term of its namespace with the most similar genes.

    The Jaccard index is scaled down if the selected term has less evidence than the term.
    """
    genes, hits, weights = (x.astype(np.float32) for x in (terms.genes, terms.hits, terms.weights))
    similarity = (genes @ genes[selected].T).toarray()
    similarity /= hits[:, None] + hits[selected] - similarity
    similarity *= np.minimum(weights[selected], weights[:, None])
    similarity[terms.namespaces[:, None] != terms.namespaces[selected]] = -1
    representatives = selected[similarity.argmax(1)] if len(selected) else selected
    representatives[selected] = selected
    return representatives
