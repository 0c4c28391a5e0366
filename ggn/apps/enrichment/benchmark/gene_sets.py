"""Evaluating whether the first groups of `ggn enrich` name the terms that a gene list came from.

The lists are from idekerlab/llm_evaluation_for_gene_set_interpretation: a GO process's human genes,
with half or all of them replaced at random.
"""

from collections.abc import Iterable
from functools import partial
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array

from ggn.apps.annotations.matrix import AnnotationMatrix, read_annotation_matrix
from ggn.apps.enrichment.background import Background, SignificantTerms
from ggn.apps.enrichment.benchmark import gene_set_baselines as baselines
from ggn.apps.enrichment.benchmark.gene_set_baselines import TOP_COUNT, Selections, TermSelector
from ggn.apps.enrichment.options import FDR, GENES_THRESHOLD
from ggn.apps.enrichment.representatives import EvidenceSettings, select_representatives
from ggn.benchmark.tasks.steps import ScoreContext
from ggn.core.errors import logger
from ggn.core.io.files import StrPath, add_path_to_errors, describe_file
from ggn.core.io.schema import Schema, normalize_name, read_table
from ggn.ontology import go
from ggn.ontology.graph import Graph
from ggn.ontology.readers.extract import read_extract
from ggn.ontology.resolver import TermResolver

_REMOVED_FRACTION = 0.3  # of the annotations
_COLUMNS = ("GO", "50perc_contaminated_Genes", "100perc_contaminated_Genes")
_TERMS_PER_SIMULATION, _SETS_PER_SIMULATION = 4, 5


class GeneSetQuery(NamedTuple):
    true_terms: list[int]
    genes: np.ndarray


type QueriesByKind = dict[str, list[GeneSetQuery]]


class GeneSetCondition(NamedTuple):
    links: csr_array  # genes × terms
    fdr: float

    def test_queries(
        self, graph: Graph, queries: QueriesByKind
    ) -> tuple[Background, dict[str, list[SignificantTerms]]]:
        background = Background(graph, self.links)

        def test_query(query: GeneSetQuery) -> SignificantTerms:
            return background.test_list(query.genes[background.gene_mask[query.genes]], self.fdr)

        return background, {kind: list(map(test_query, x)) for kind, x in queries.items()}


def read_human_annotations(path: StrPath) -> tuple[Graph, AnnotationMatrix]:
    graph = read_extract(go.BUNDLED_LATER_PATH).to_graph(None, go.ANNOTATION_RELATIONS)
    return graph, read_annotation_matrix(path, TermResolver(graph))


def read_queries(path: StrPath, split: str, matrix: AnnotationMatrix) -> QueriesByKind:
    """The first half of the file is the test split. A set is used if its term still has genes."""
    with add_path_to_errors(path):
        records = read_table(path, Schema({name: normalize_name(name) for name in _COLUMNS}))
        rows = list(zip(*map(records.get_values, _COLUMNS), strict=True))
    rows = rows[: len(rows) // 2] if split == "test" else rows[len(rows) // 2 :]
    assert matrix.resolver.graph is not None
    background, indices = (
        Background(matrix.resolver.graph, matrix.links),
        matrix.names.index_by_gene,
    )
    single, null = [], []
    for term_id, *cells in rows:
        lists = map(str.split, cells)
        genes = [np.fromiter(sorted({indices[x] for x in y if x in indices}), int) for y in lists]
        term = background.graph.vocabulary.find_by_id(term_id)
        if term is not None and background.sizes[term]:
            single.append(GeneSetQuery([term], genes[0]))
            null.append(GeneSetQuery([], genes[1]))
    mixed = list(map(_merge_queries, zip(single[::3], single[1::3], single[2::3], strict=False)))
    count, seed = len(rows) // _SETS_PER_SIMULATION, int(split == "test")
    simulated = _simulate_queries(background, count, seed)
    return {"single": single, "mixed": mixed, "simulated": simulated, "random": null}


def _merge_queries(queries: Iterable[GeneSetQuery]) -> GeneSetQuery:
    terms, genes = zip(*queries, strict=True)
    return GeneSetQuery(np.concatenate(terms).tolist(), np.unique(np.concatenate(genes)))


def _simulate_queries(background: Background, count: int, seed: int) -> list[GeneSetQuery]:
    """These have larger terms than the collection, of any namespace, with more noise."""
    rng, term_genes = np.random.default_rng(seed), background.gene_terms.T.tocsr()
    terms = np.flatnonzero((background.sizes >= 20) & (background.sizes <= 500))

    def sample_query(term: int) -> GeneSetQuery:
        genes = term_genes[[term]].indices
        signal = rng.choice(genes, max(int(len(genes) * rng.uniform(0.1, 0.5)), 3), replace=False)
        noise = rng.choice(len(background.gene_mask), int(len(signal) * rng.uniform(0.5, 3)))
        return GeneSetQuery([term], np.append(signal, noise))

    term_sets = (rng.choice(terms, _TERMS_PER_SIMULATION) for _ in range(count))
    return [_merge_queries(map(sample_query, term_set)) for term_set in term_sets]


def build_conditions(graph: Graph, links: csr_array) -> dict[str, GeneSetCondition]:
    reduced = links.copy()
    reduced.data = np.random.default_rng(0).random(links.nnz) >= _REMOVED_FRACTION
    processes = csr_array(links * (graph.labels.namespace == go.NAMESPACES["bp"]))
    return {
        "default": GeneSetCondition(links, FDR),
        "removed": GeneSetCondition(reduced, FDR),
        "no_cut_off": GeneSetCondition(links, 1),
        "processes": GeneSetCondition(processes, 1),
    }


def select_by_evidence(
    background: Background,
    tests: list[SignificantTerms],
    threshold: float = GENES_THRESHOLD,
    **overrides: float,
) -> Selections:
    """Select the first representatives of `enrich`. `overrides` are `EvidenceSettings`."""
    settings, selections = EvidenceSettings(**overrides), []
    for test in tests:
        candidates = background.build_candidates(test, settings)
        ranked = select_representatives(candidates, threshold, settings)
        selections.append(test.terms[[index for index, _ in islice(ranked, TOP_COUNT)]])
    return selections


def compute_recalls(queries: list[GeneSetQuery], selections: Selections) -> list[float]:
    """A single true term must be the first. Several must be among the first five."""
    return [
        float(np.isin(true_terms, terms[: 1 if len(true_terms) == 1 else TOP_COUNT]).mean())
        for (true_terms, _), terms in zip(queries, selections, strict=True)
    ]


_MGSA = partial(baselines.select_by_mgsa, samples_per_term=500, term_prob=0.001, term_count=1000)
# With the suffix -regulates, the test also propagates annotations along `regulates`.
_FAST_METHODS: dict[str, TermSelector] = {
    "enrich": select_by_evidence,
    "enrich-no-regulators": partial(select_by_evidence, regulators=0),
    "p-values": baselines.select_by_p_value,
    "p-values-regulates": baselines.select_by_p_value,
    "greedy": baselines.select_by_greedy_cover,
    "greedy-regulates": baselines.select_by_greedy_cover,
}
_SLOW_METHODS: dict[str, TermSelector] = {
    "overlap": baselines.select_by_overlap,
    "mgsa": _MGSA,
    "mgsa-regulates": _MGSA,
    "webgestalt-cover": partial(baselines.select_by_webgestalt, max_terms=30),
    "webgestalt-affinity": partial(
        baselines.select_by_webgestalt, algorithm="affinity", max_terms=10
    ),
}


def score_gene_sets(context: ScoreContext) -> dict[str, Any]:
    graph, matrix = read_human_annotations(context.truth[1])
    queries = read_queries(context.truth[0], "test", matrix)
    null_queries, versions = {"random": queries.pop("random")}, baselines.get_tool_versions()
    installed = {x: y for x, y in _SLOW_METHODS.items() if versions.get(x.partition("-")[0], True)}
    if missing := sorted(_SLOW_METHODS.keys() - installed.keys()):
        logger.warning("Not installed, and so not run: %s.", ", ".join(missing))
    graphs = graph, graph.select_relations([*go.ANNOTATION_RELATIONS, *go.REGULATES])
    values: dict[str, dict[str, dict[str, list[float]]]] = {}
    for name, condition in build_conditions(graph, matrix.links).items():
        has_cut_off = condition.fdr < 1
        subset = {kind: x for kind, x in queries.items() if has_cut_off or kind != "simulated"}
        tests_by_graph = [condition.test_queries(x, subset) for x in graphs]
        values[name] = {kind: {} for kind in subset}
        for method, select in (_FAST_METHODS | installed if has_cut_off else _FAST_METHODS).items():
            background, tests_by_kind = tests_by_graph[method.endswith("-regulates")]
            for kind, tests in tests_by_kind.items():
                selections = select(background, tests)
                values[name][kind][method] = compute_recalls(queries[kind], selections)
        if has_cut_off:
            tests = condition.test_queries(graph, null_queries)[1]["random"]
            values[name]["random"] = {"enrich": [float(len(test.terms) > 0) for test in tests]}
    files = list(map(describe_file, context.truth))
    return {"files": files, "values": values, "release": graph.release, "versions": versions}
