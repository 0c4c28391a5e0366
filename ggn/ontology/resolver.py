"""Resolving the terms of annotations against an ontology or several embeddings."""

from collections.abc import Sequence
from functools import cache, cached_property

from ggn.core.digest import hash_values
from ggn.core.errors import GgnError, format_truncated_list
from ggn.ontology.graph import Graph
from ggn.ontology.vocabulary import ResolutionFailure, Vocabulary


class TermResolver:
    """Resolves terms in `graph` or, without one, in `vocabularies`.

    Term indices refer to the concatenation of `vocabularies` or, without any, to `graph`.
    """

    def __init__(self, graph: Graph | None, vocabularies: Sequence[Vocabulary] = ()) -> None:
        ontology = [] if graph is None else [graph.vocabulary]
        self.graph, self.vocabularies = graph, list(vocabularies) or ontology
        self._sources = ontology or self.vocabularies
        self.ids = [key for vocabulary in self.vocabularies for key in vocabulary.ids.tolist()]
        self.index_by_id = {key: index for index, key in enumerate(self.ids)}
        if duplicates := sorted({x for k, x in enumerate(self.ids) if self.index_by_id[x] != k}):
            terms = format_truncated_list(duplicates)
            raise GgnError(f"two embeddings hold the same terms: {terms}")
        self.is_id = cache(lambda text: any(x.is_known_id(text) for x in self._sources))
        self.is_term = cache(lambda text: any(x.is_term(text) for x in self._sources))

    @property
    def hierarchy(self) -> Graph | None:
        """The graph that determines which terms imply others."""
        return self.graph

    def resolve_id(self, term: str) -> str | ResolutionFailure:
        """Return the live id for `term`, which is an id, a name or an exact synonym."""
        for vocabulary in self._sources:
            if (row := vocabulary.resolve_index(term)) is not None:
                if (key := str(vocabulary.ids[row])) in self.index_by_id:
                    return key
                return ResolutionFailure("unknown", "is not in the embeddings")
        failures = [vocabulary.explain_failure(term) for vocabulary in self._sources]
        return min(failures, key=lambda failure: failure.kind == "unknown")

    def get_term_name(self, term: str) -> str:
        rows = ((vocabulary, vocabulary.find_by_id(term)) for vocabulary in self._sources)
        return next((vocabulary.get_name(row) for vocabulary, row in rows if row is not None), "")

    def format_term(self, index: int) -> str:
        """Return the id at `index`, with its name in parentheses if it has one."""
        key = self.ids[index]
        return f"{key} ({name})" if (name := self.get_term_name(key)) else key

    def format_unresolved(self, terms: list[str]) -> str:
        return self._sources[0].format_unresolved(terms)

    @cached_property
    def digest(self) -> str:
        """A hash of everything that affects how an annotation is resolved and filtered."""
        assert self.graph is not None
        labels, (namespaces, _) = self.graph.labels, self.graph.vocabulary.hierarchies
        names = None if labels.names is None else labels.names.tolist()
        aliases = labels.get_aliases()
        return hash_values(
            self.graph.checksum, self.ids, names, namespaces, aliases, labels.context
        )
