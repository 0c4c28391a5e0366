"""The background genes, and the test of a gene list against them."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from ggn.apps.enrichment.clustering import sort_by_significance
from ggn.apps.enrichment.hypergeometric import compute_log_fdr, compute_log_p
from ggn.apps.enrichment.representatives import CandidateTerms, EvidenceSettings, compute_evidence
from ggn.ontology.go import REGULATES
from ggn.ontology.graph import Graph
from ggn.ontology.information_content import compute_ancestor_steps


class SignificantTerms(NamedTuple):
    """The over-represented terms of one list, the most significant first."""

    list_genes: np.ndarray
    terms: np.ndarray
    genes: csr_array  # terms × list_genes
    log_p: np.ndarray
    log_fdr: np.ndarray


class Background:
    def __init__(self, graph: Graph, links: csr_array) -> None:
        """`links` is genes × terms. A gene without a term is not in the background."""
        links = csr_array(links != 0)
        self.graph, self.gene_mask = graph, np.diff(links.indptr) > 0
        self.gene_count = int(self.gene_mask.sum())
        ancestors = compute_ancestor_steps(graph).astype(bool)
        regulated = ancestors @ graph.build_relation_adjacency(REGULATES).astype(bool) @ ancestors
        self.gene_terms = links @ ancestors
        self._regulated_terms = links @ (ancestors + regulated)  # includes `gene_terms`
        self.sizes, self._regulated_sizes = self.gene_terms.sum(0), self._regulated_terms.sum(0)
        self.tested_terms = np.flatnonzero(self.sizes)

    def test_list(self, genes: np.ndarray, fdr: float) -> SignificantTerms:
        """`genes` are distinct background genes. A term without hits counts only as a test."""
        gene_terms, terms = self.gene_terms[genes], self.tested_terms
        hits = gene_terms.sum(0)[terms]
        log_p = compute_log_p(hits, self.sizes[terms], len(genes), self.gene_count)
        log_fdr = compute_log_fdr(log_p)
        order = np.flatnonzero((hits > 0) & (np.exp(log_fdr) <= fdr))
        order = order[sort_by_significance(self.graph, terms[order], -log_p[order])]
        term_genes = gene_terms[:, terms[order]].T.tocsr()
        return SignificantTerms(genes, terms[order], term_genes, log_p[order], log_fdr[order])

    def build_candidates(
        self, test: SignificantTerms, settings: EvidenceSettings
    ) -> CandidateTerms:
        """A process may also explain its regulators, although the test excludes them."""
        terms, genes = test.terms, test.genes
        evidence = compute_evidence(test.log_p, genes.sum(1), self.sizes[terms], settings.coverage)
        if settings.regulators:
            extended_genes = self._regulated_terms[test.list_genes][:, terms].T.tocsr()
            counts = extended_genes.sum(1), self._regulated_sizes[terms]
            log_p = compute_log_p(*counts, len(test.list_genes), self.gene_count)
            extended = compute_evidence(log_p, *counts, settings.coverage)
            extended += np.log(settings.regulators)
            direct = evidence + np.log1p(-settings.regulators)
            evidence = np.logaddexp(direct, extended)
            genes = csr_array(genes + extended_genes * (extended > direct)[:, None])
        return CandidateTerms(genes, evidence, self.graph.vocabulary.hierarchies[1][terms])
