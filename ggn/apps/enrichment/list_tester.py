"""Testing gene lists against their backgrounds, and grouping the significant terms."""

import logging
import math
from dataclasses import dataclass, field
from itertools import groupby

import numpy as np
from scipy.sparse import csr_array

from ggn.apps.annotations.matrix import AnnotationMatrix
from ggn.apps.enrichment import representatives
from ggn.apps.enrichment.background import Background
from ggn.apps.enrichment.gene_resolution import ResolvedGenes
from ggn.apps.enrichment.gene_table import GeneList
from ggn.apps.enrichment.result import EnrichedTerm, EnrichmentResult
from ggn.core.errors import GgnError, format_count, format_truncated_list, logger


@dataclass
class ListTester:
    """Appends the terms of gene lists to `result`, and their gene counts to its settings."""

    matrix: AnnotationMatrix
    result: EnrichmentResult
    fdr: float
    threshold: float
    log_level: int
    # The number of tested terms, by the description of each background.
    term_counts: dict[str, int] = field(default_factory=dict)

    def test_lists(self, lists: list[GeneList]) -> None:
        names, resolved = self.matrix.names, dict[str, ResolvedGenes]()
        for (genes, source), group in groupby(lists, lambda x: (x.background, x.background_name)):
            background, exclusions = self._build_background(genes, source)
            for gene_list in group:
                resolved[gene_list.name] = ResolvedGenes(gene_list.genes, names, exclusions)
                self._test_list(gene_list, resolved[gene_list.name], background)
        name, genes = max(resolved.items(), key=lambda x: (len(x[1].indices), x[1].input_count))
        if genes.input_count and not len(genes.indices):
            reasons = (f"{key}: {format_truncated_list(x, 4)}" for key, x in genes.notes.items())
            raise GgnError(
                f"{name}: none of its genes can be tested ({'; '.join(reasons)}). The annotations "
                f"have genes such as {format_truncated_list(names.genes, 4)}"
            )

    def _build_background(self, names: tuple[str, ...], source: str) -> tuple[Background, dict]:
        """Without `names`, use all annotated genes. Also return the excluded genes by reason."""
        matrix, mask, origin = self.matrix, self.matrix.has_terms, ""
        exclusions = {"without a usable term": ~mask}
        if names:
            genes = ResolvedGenes(names, matrix.names, exclusions)
            if not len(genes.indices):
                raise GgnError(f"{source}: none of the background's genes is annotated")
            genes.log_notes("the background", max_items=4)
            mask = np.isin(np.arange(len(mask)), genes.indices)
            exclusions["not in the background"] = ~mask
            origin = f" among the {genes.input_count:,} of {source}"
        background = Background(self.result.graph, csr_array(matrix.links * mask[:, None]))
        description = f"the {background.gene_count:,} annotated genes{origin}"
        self.term_counts[description] = len(background.tested_terms)
        logger.log(self.log_level, "the background is %s", description)
        return background, exclusions

    def _test_list(self, gene_list: GeneList, genes: ResolvedGenes, background: Background) -> None:
        """The terms are ordered by group, each group with its representative first."""
        result, name, vocabulary = self.result, gene_list.name, self.result.graph.vocabulary
        test = background.test_list(genes.indices, self.fdr)
        candidates = background.build_candidates(test, representatives.DEFAULT_SETTINGS)
        ranked = representatives.select_representatives(candidates, self.threshold)
        numbers = {index: number for number, (index, _) in enumerate(ranked, 1)}
        targets = representatives.assign_representatives(candidates, np.fromiter(numbers, int))
        nodes = test.terms.tolist()
        labels = [(str(vocabulary.ids[node]), vocabulary.get_name(node)) for node in nodes]
        hits = np.split(genes.labels[test.genes.indices], test.genes.indptr[1:-1])
        for k in sorted(range(len(nodes)), key=lambda k: (numbers[targets[k]], targets[k] != k)):
            size, group = int(background.sizes[nodes[k]]), numbers[targets[k]]
            fold = len(hits[k]) * background.gene_count / (size * len(genes.indices))
            term = name, *labels[k], vocabulary.get_namespace(nodes[k])
            values = len(hits[k]), size, fold, math.exp(test.log_p[k]), math.exp(test.log_fdr[k])
            result.rows.append([*term, *values, ",".join(hits[k]), group, *labels[targets[k]]])
            ranking = group, k in numbers, -test.log_fdr[k] / math.log(10)
            result.terms.append(EnrichedTerm(*term, nodes[k], *ranking, hits[k].tolist()))
        counts = f"{format_count(len(nodes), 'term')} in {format_count(len(numbers), 'group')}"
        outcome = f"{len(genes.indices):,} of {format_count(genes.input_count, 'gene')} tested"
        outcome += f", selected by {gene_list.rule}" if gene_list.rule else ""
        outcome += f"; {counts if nodes else 'no significant term'}"
        genes.log_notes(name)
        logger.log(self.log_level if nodes else logging.WARNING, "%s: %s", name, outcome)
        result.settings[f"list {name}"] = outcome
        result.settings |= {f"list {name}, {key}": ", ".join(x) for key, x in genes.notes.items()}
