"""The queries of `suggest`: from a loaded graph to rows for a curator."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ggn.apps.curation import missing_edges, relations
from ggn.apps.curation.array_cache import load_or_compute_arrays
from ggn.apps.curation.candidates import CANDIDATE_COUNT, QueryTerms
from ggn.apps.curation.doubtful import EdgeSupport
from ggn.apps.curation.duplicates import find_duplicates
from ggn.apps.curation.encoder import SentenceEncoder, select_encoder
from ggn.apps.curation.evidence import EvidenceFinder, format_node, join_reasons
from ggn.apps.curation.features.queries import QueryBlock
from ggn.apps.curation.missing_edges import ScoredEdges
from ggn.apps.curation.model import Suggester
from ggn.apps.curation.settings import RANKER_SETTINGS
from ggn.apps.curation.texts import TermTexts, get_term_texts
from ggn.core.errors import GgnError, format_truncated_list, logger
from ggn.core.io.cache import load_or_compute
from ggn.core.validation import validate_integer, validate_seed, validate_threads
from ggn.ontology.graph import Graph
from ggn.ontology.words import split_words

_MAX_NODES = 300_000  # each query is scored against every node, so `--all` is quadratic
_LOW_PROBABILITY_CAP = 0.75


class Suggestion(NamedTuple):
    query: str
    rank: int = 0
    parent: str = ""
    parent_name: str = ""
    probability: float = 0
    evidence: str = ""
    query_name: str = ""
    relation: str = ""
    parent_definition: str = ""
    duplicate_of: str = ""
    duplicate_name: str = ""
    accept: str = ""  # for the curator to fill in
    definition: str = ""  # this and `synonyms` pass a new term's texts on to `--reviewed`
    synonyms: str = ""


class _Query(NamedTuple):
    row: Suggestion  # with the cells that do not depend on the parent
    nodes: list[int]  # that the query is, or may duplicate


class SuggestionEngine:
    """The model is fitted lazily, so that an invalid query is rejected first."""

    def __init__(
        self,
        graph: Graph,
        top: int,
        seed: int,
        threads: int | None,
        progress: bool,
        encoder: str | None,
    ) -> None:
        self._top = validate_integer("the number of suggestions", top, 1, 10**9)
        self._seed, self._threads = validate_seed(seed), validate_threads(threads)
        if len(graph) > _MAX_NODES:
            raise GgnError(f"the graph has {len(graph):,} nodes, and suggest takes {_MAX_NODES:,}")
        self._graph, self._vocabulary, self._progress = graph, graph.vocabulary, progress
        self._texts, self._encoder_source = get_term_texts(graph), encoder
        self._edges = relations.group_edges_by_relation(graph)
        self._hierarchy = graph.vocabulary.hierarchies[1]

    def suggest_for_terms(self, terms: Sequence[str]) -> list[Suggestion]:
        rows = self._vocabulary.get_row_indices(terms, len(terms) > 1, source_name="the graph")
        nodes = np.array(list(dict.fromkeys(rows[rows >= 0])))
        return list(self._suggest_parents(list(map(self._build_query, nodes)), nodes))

    def suggest_for_names(self, terms: TermTexts) -> list[Suggestion]:
        """A name that the graph has is answered as that term, so it gets no existing parent."""
        if terms and self._texts is None:
            raise GgnError("the graph has no names, and its ids are not words, so use --term")
        terms = terms[_deduplicate_terms(terms)]
        has_definitions = self._texts and any(self._texts.definitions)
        if not has_definitions and any(terms.definitions + terms.synonyms):
            logger.warning("the graph has too few definitions to learn from, so only names count")
        existing = self._find_existing_terms(terms.names)
        new = terms[np.array([name not in existing for name in terms.names], bool)]
        duplicates = find_duplicates(self._graph, new.names)
        queries = []
        for name, definition, synonyms in zip(*new.columns, strict=True):
            row = Suggestion(name, query_name=name, definition=definition)
            row = row._replace(synonyms=synonyms.replace("\n", "|"))
            queries.append(self._flag_duplicates(row, duplicates[name]))
        rows = list(self._suggest_parents(queries, new))
        queries = [
            self._flag_duplicates(self._build_query(node).row._replace(query=name), [node])
            for name, node in existing.items()
        ]
        rows += self._suggest_parents(queries, np.array(list(existing.values())))
        order = {name: index for index, name in enumerate(terms.names)}
        return sorted(rows, key=lambda row: order[row.query])

    def suggest_missing_edges(self) -> list[Suggestion]:
        model = self._model
        rows: list[Suggestion] = []
        self._warn_if_capped("open")

        def rank_edges() -> ScoredEdges:
            return missing_edges.rank_missing_edges(model, self._threads, self._progress)

        edges = ScoredEdges._make(load_or_compute_arrays(self._model_key, rank_edges))
        edges = edges.select_rows(self._hierarchy[edges.children] == self._hierarchy[edges.parents])
        edges = missing_edges.select_compatible_edges(self._graph, edges, self._top)
        for block in model.signals.split_blocks(len(edges.children)):
            children, parents, scores = edges.select_rows(block)
            inputs, queries = (
                model.signals.build_queries(children),
                map(self._build_query, children),
            )
            block_edges = ScoredEdges(np.arange(len(children)), parents, scores)
            rows += self._build_rows(inputs, list(queries), block_edges)
        return [row._replace(rank=rank) for rank, row in enumerate(rows, 1)]

    def rank_doubtful_edges(self) -> list[Suggestion]:
        """In these rows, `probability` is a score."""
        support, rows = EdgeSupport(self._graph), []
        scores = support.compute_scores()
        for rank, edge in enumerate(np.argsort(-scores, kind="stable")[: self._top].tolist(), 1):
            child, parent = support.children[edge], support.parents[edge]
            names = (x for x, (a, b) in self._edges.items() if parent in b[a == child])
            row = self._set_parent(self._build_query(child).row, parent, scores[edge])
            evidence = join_reasons(support.iterate_reasons(edge))
            rows.append(row._replace(rank=rank, evidence=evidence, relation="|".join(names)))
        return rows

    def _suggest_parents(self, queries: list[_Query], terms: QueryTerms) -> Iterator[Suggestion]:
        if not queries:
            return
        if self._top > CANDIDATE_COUNT:
            logger.warning("a query gets at most %d suggestions", CANDIDATE_COUNT)
        model, query_type = self._model, "lacking"
        if isinstance(terms, TermTexts):
            terms, query_type = model.prepare_terms(terms, self._encoder, self._threads), "new"
        self._warn_if_capped(query_type)
        for block in model.signals.split_blocks(len(queries)):
            inputs = model.signals.build_queries(terms[block])
            parents, probabilities = model.rank_parents(inputs, query_type)
            is_allowed = parents >= 0
            if inputs.nodes is not None:
                is_allowed &= self._hierarchy[parents] == self._hierarchy[inputs.nodes, None]
            for index in np.flatnonzero(~is_allowed.any(1)):
                logger.warning("no parent can be added to %s", queries[block][index].row.query)
            ranks = is_allowed.cumsum(1)
            cells = np.nonzero(is_allowed & (ranks <= self._top))
            edges = ScoredEdges(cells[0], parents[cells], probabilities[cells])
            rows = zip(self._build_rows(inputs, queries[block], edges), ranks[cells], strict=True)
            yield from (row._replace(rank=int(rank)) for row, rank in rows)

    def _build_rows(
        self, inputs: QueryBlock, queries: list[_Query], edges: ScoredEdges
    ) -> Iterator[Suggestion]:
        """`edges.children` are indices into `queries`."""
        finder = EvidenceFinder(self._model.signals, inputs, self._vocabulary)
        predictions = self._predict_relations(inputs, edges)
        for index, parent, probability, relation in zip(*edges, predictions, strict=True):
            row, nodes = queries[index]
            row = row._replace(evidence=finder.explain_parent(index, parent, nodes))
            yield self._set_parent(row._replace(relation=relation), parent, probability)

    def _build_query(self, node: int) -> _Query:
        row = Suggestion(str(self._graph.ids[node]), query_name=self._vocabulary.get_name(node))
        return _Query(row, [node])

    def _flag_duplicates(self, row: Suggestion, nodes: list[int]) -> _Query:
        ids, names = self._graph.ids[nodes], map(self._vocabulary.get_name, nodes)
        return _Query(
            row._replace(duplicate_of="|".join(ids), duplicate_name="|".join(names)), nodes
        )

    def _set_parent(self, row: Suggestion, parent: int, probability: float) -> Suggestion:
        return row._replace(
            parent=str(self._graph.ids[parent]),
            parent_name=self._vocabulary.get_name(parent),
            parent_definition=self._graph.definitions.get(self._graph.ids[parent], ""),
            probability=float(f"{probability:.4g}"),
        )

    def _find_existing_terms(self, names: list[str]) -> dict[str, int]:
        """Return the nodes of the `names` that are an id, a name or an exact synonym."""
        terms = self._vocabulary
        matches = {name: terms.find_by_name(name) for name in names}
        if ambiguous := [name for name in names if len(matches[name]) > 1]:
            problem = terms.format_unresolved(ambiguous)
            raise GgnError(f"ambiguous: {problem}. Give a term's id, or another name")
        nodes = {name: x[0] if x else terms.find_by_id(name) for name, x in matches.items()}
        existing = {name: node for name, node in nodes.items() if node is not None}
        if facts := [f"'{name}' is {format_node(terms, node)}" for name, node in existing.items()]:
            message = "duplicates, so only missing parents are suggested: %s"
            logger.warning(message, format_truncated_list(facts))
        return existing

    def _predict_relations(self, inputs: QueryBlock, edges: ScoredEdges) -> Iterable[str]:
        labels, index = list(self._edges), self._model.signals.index
        if len(labels) == 1 or not len(edges.parents):
            return labels[:1] * len(edges.parents)
        names = index.phrases if index else None
        children = inputs.names.phrases.select_rows(edges.children) if inputs.names else None
        features = relations.build_edge_features(self._graph, names, children, edges.parents)
        return (labels[k] for k in (features @ self._relation_weights).argmax(1))

    @cached_property
    def _relation_weights(self) -> np.ndarray:
        names = self._model.lexicon.node_features if self._model.lexicon else None
        key = self._model_key, {relation: x.tolist() for relation, x in self._edges.items()}
        return load_or_compute_arrays(
            key, lambda: [relations.fit_relation_weights(self._graph, names, self._edges)]
        )[0]

    def _warn_if_capped(self, query_type: str) -> None:
        if (cap := self._model.ranker.get_max_probability(query_type)) < _LOW_PROBABILITY_CAP:
            message = "the graph has too few cases to learn from, so no probability exceeds %.2f"
            logger.warning(message, cap)

    @cached_property
    def _model(self) -> Suggester:
        def fit_model() -> Suggester:
            from ggn.apps.curation.fit import fit_suggester  # not needed on a cache hit

            return fit_suggester(
                self._graph,
                self._seed,
                threads=self._threads,
                progress=self._progress,
                encoder=self._encoder,
                **RANKER_SETTINGS,
            )

        key, message = self._model_key, "learning from this graph" if self._progress else ""
        return load_or_compute(key, fit_model, Suggester.from_archive, Suggester.save, message)

    @cached_property
    def _model_key(self) -> object:
        """All inputs of a fit. The checksum covers the edges, and namespaces only filter rows."""
        texts, encoder = self._texts and self._texts.columns, self._encoder
        return self._graph.checksum, texts, self._seed, encoder and encoder.checksum

    @cached_property
    def _encoder(self) -> SentenceEncoder | None:
        if encoder := select_encoder(self._encoder_source) if self._texts else None:
            logger.warning("using the sentence encoder %s", encoder.source)
        return encoder


def _deduplicate_terms(terms: TermTexts) -> np.ndarray:
    """Return one row for each name that contains a word, preferring a row with a definition."""
    row_by_name: dict[str, int] = {}
    for row, (name, definition) in enumerate(zip(terms.names, terms.definitions, strict=True)):
        previous = terms.definitions[row_by_name.setdefault(name, row)]
        if definition and not previous:
            row_by_name[name] = row
        elif definition and definition != previous:
            raise GgnError(f"'{name}' has two definitions; give each a different name")
    rows = [row for name, row in row_by_name.items() if split_words(name)]
    if wordless := format_truncated_list([repr(x) for x in row_by_name if not split_words(x)]):
        if not rows:
            raise GgnError(f"a name needs a word, and {wordless} has none")
        logger.warning("skipped the names without a word: %s", wordless)
    return np.array(rows, int)
