"""Evaluating gene measures against protein interactions and shared protein families."""

from collections.abc import Iterator
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np

from ggn.apps.annotations.matrix import EvidenceFilter, build_annotation_matrix
from ggn.apps.annotations.read import read_annotations
from ggn.apps.annotations.records import Annotations
from ggn.apps.genes import options
from ggn.apps.genes.benchmark.kgsim import PUBLISHED_MEASURES, PairSet, read_pair_set
from ggn.apps.genes.benchmark.splits import SPLITS, assign_split
from ggn.apps.genes.inputs import load_embeddings, select_genes
from ggn.apps.genes.measures import GeneMeasures
from ggn.apps.genes.namespaces import EmbeddingResolver
from ggn.apps.genes.options import COMBINATIONS, GeneMeasure
from ggn.apps.genes.profiles import ProfileScorer
from ggn.benchmark.tasks.steps import ScoreContext
from ggn.core.io.files import describe_file
from ggn.embeddings.load import load_embedding
from ggn.embeddings.metrics.pair_intervals import PairBootstrap
from ggn.embeddings.options import CLASSIC_MEASURES
from ggn.ontology import go
from ggn.ontology.readers.extract import read_extract
from ggn.ontology.resolver import TermResolver

_DEFAULT_MODEL = "rank4-d10"
type MethodScores = tuple[str, str, np.ndarray]  # kind, name, and a score for each pair


class ProteinPairs:
    """The pairs of `pair_set` whose two proteins are in the same split."""

    def __init__(self, pair_set: PairSet, annotations: Annotations, resolver: TermResolver) -> None:
        is_interaction = pair_set.truth == "Interaction"
        # An IPI annotation records an interaction, so it would leak the label.
        has_leak = is_interaction and any(row[2] == "IPI" for row in annotations.rows)
        filters = EvidenceFilter(exclude_evidence=["IPI"] if has_leak else [])
        matrix = build_annotation_matrix(annotations, resolver, "the annotations", filters)
        names = np.array(pair_set.pairs)
        splits = np.array([[assign_split(name) for name in pair] for pair in pair_set.pairs])
        self.mask = (splits[:, 0] == splits[:, 1]) & (names[:, 0] != names[:, 1])
        self.indices_by_split = {x: np.flatnonzero(splits[self.mask, 0] == x) for x in SPLITS}
        self.names, self.truth = names[self.mask], pair_set.columns[pair_set.truth][self.mask]
        self.measures = GeneMeasures(matrix.append_empty_row())
        self.endpoints: Any = select_genes(matrix, None, self.names.tolist(), False).endpoints
        self.statistics = ["auc"] if is_interaction else ["pearson", "spearman"]

    def create_bootstrap(self, split: str) -> PairBootstrap:
        """Only the test split is resampled."""
        indices = self.indices_by_split[split]
        return PairBootstrap(self.names[indices], self.truth[indices], split == "test")

    def score_variants(self, kind: str, label: str, measure: GeneMeasure) -> Iterator[MethodScores]:
        """Yield the scores of `measure`: under each combination, if it is a term measure."""
        if measure.name not in options.TERM_MEASURES:
            yield kind, label, self.measures.create_scorer(measure).score_pairs(*self.endpoints)
            return
        scorer = self.measures.create_match_scorer(measure)
        results = scorer.score_combinations(COMBINATIONS, *self.endpoints)
        for combine, scores in zip(COMBINATIONS, results, strict=True):
            yield kind, label if combine == "bma" else f"{label}-{combine}", scores


def score_measures(context: ScoreContext) -> dict[str, Any]:
    """The job of the default model also scores the measures that need no model."""
    extract_path, annotation_path, *pair_paths = context.truth
    ontology, is_default = read_extract(extract_path), context.variant == _DEFAULT_MODEL
    graph = ontology.to_graph(None, go.ANNOTATION_RELATIONS, condense=True)
    resolver = TermResolver(graph)
    models = [
        load_embedding(x, None, context.geometry, context.id_maps.get(x)) for x in context.models
    ]
    model_resolver = EmbeddingResolver(graph, load_embeddings(models))
    annotations, rows = read_annotations(annotation_path, resolver), list[dict[str, Any]]()
    for path in pair_paths:
        pairs = ProteinPairs(pair_set := read_pair_set(path), annotations, model_resolver)
        results = [
            (kind, name if is_default else f"{name} ({context.variant})", scores)
            for measure in options.GAUSSIAN_MEASURES
            for kind, name, scores in pairs.score_variants(
                "gaussian", measure, GeneMeasure(measure)
            )
        ]
        if is_default:
            results += [
                ("published", x, pair_set.columns[x][pairs.mask]) for x in PUBLISHED_MEASURES
            ]
            results += _score_without_models(ProteinPairs(pair_set, annotations, resolver))
        rows += _build_rows(Path(path).stem, pairs, results)
    files = list(map(describe_file, context.truth[1:]))
    return {"release": ontology.release, "files": files, "rows": rows}


def _score_without_models(pairs: ProteinPairs) -> Iterator[MethodScores]:
    for name in ("blend", "profile"):
        yield from pairs.score_variants("ours", name, GeneMeasure(name))
    vectors = ProfileScorer(pairs.measures.namespaces).compute_dense_vectors()
    yield "ours", "vectors", np.prod(vectors[pairs.endpoints], 0).sum(1)
    for name in (*CLASSIC_MEASURES, "jc", "rel", "simgic"):
        ic_sources = options.IC_SOURCES if name in options.IC_MEASURES else ["annotations"]
        for ic, rarity in product(ic_sources, [False] if name == "simgic" else [False, True]):
            label = name + "-intrinsic" * (ic == "intrinsic") + "-rarity" * rarity
            yield from pairs.score_variants("classic", label, GeneMeasure(name, "bma", ic, rarity))


def _build_rows(name: str, pairs: ProteinPairs, results: list[MethodScores]) -> Iterator[dict]:
    bootstraps = {split: pairs.create_bootstrap(split) for split in SPLITS}
    for (kind, method, scores), statistic in product(results, pairs.statistics):
        # NaN counts as 0, so that all methods are evaluated on the same pairs.
        choice, test = (
            bootstraps[split].estimate_measure(statistic, np.nan_to_num(scores[indices]))
            for split, indices in pairs.indices_by_split.items()
        )
        yield {
            "set": name,
            "method": method,
            "kind": kind,
            "measure": statistic,
            "mean": test.mean,
            "resampled": test.resampled.round(5).tolist(),
            "choice": choice.mean,
            "pairs": len(pairs.indices_by_split["test"]),
            "proteins": bootstraps["test"].endpoint_count,
            "unscored": int(np.isnan(scores[pairs.indices_by_split["test"]]).sum()),
        }
