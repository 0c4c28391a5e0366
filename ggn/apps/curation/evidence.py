"""Reasons for a suggestion that a curator can verify in the ontology."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import chain, islice

import numpy as np

from ggn.apps.curation.candidates import CandidateGenerator
from ggn.apps.curation.features.analogy import hash_names
from ggn.apps.curation.features.queries import QueryBlock
from ggn.apps.curation.features.sparse import get_columns
from ggn.core.errors import format_count
from ggn.ontology.vocabulary import Vocabulary

_MAX_REASONS = 2
_MIN_COSINE = 0.25  # for two names to count as similar


def format_node(vocabulary: Vocabulary, node: int) -> str:
    name, key = vocabulary.get_name(node), vocabulary.ids[node]
    return f"'{name}' ({key})" if name else f"'{key}'"


def join_reasons(reasons: Iterable[str]) -> str:
    return "; ".join(islice(reasons, _MAX_REASONS))


class EvidenceFinder:
    def __init__(self, signals: CandidateGenerator, queries: QueryBlock, terms: Vocabulary) -> None:
        self._signals, self._queries, self._format = signals, queries, partial(format_node, terms)
        self._name_hashes = hash_names(queries.names.phrases) if queries.names else np.empty(0)
        self._mentioned = None
        if signals.mentions and queries.texts:
            mentions = signals.mentions.find_mentions(queries.texts, queries.nodes)
            self._mentioned = mentions.to_matrix(np.ones(len(mentions.nodes)))

    def explain_parent(self, query: int, parent: int, query_nodes: Sequence[int]) -> str:
        """Return the strongest reasons for `parent`, which they call "it".

        `query_nodes` are the nodes that the query is or may duplicate. Their edges are not cited.
        """
        child_count = len(get_columns(self._signals.links.children, parent))
        reasons = chain(
            self._iterate_name_reasons(query, parent, query_nodes),
            self._iterate_link_reasons(query, parent),
        )
        fallback = f"only indirect signs; terms directly under it: {child_count:,}"
        return join_reasons(reasons) or fallback

    def _iterate_name_reasons(
        self, query: int, parent: int, query_nodes: Sequence[int]
    ) -> Iterator[str]:
        signals, names = self._signals, self._queries.names
        if not names or not signals.index:
            return
        words = get_columns(signals.index.words, parent)
        if len(words) and np.isin(words, get_columns(names.phrases.words, query)).all():
            yield "its name is part of the query's"
        elif self._mentioned is not None and parent in get_columns(self._mentioned, query):
            yield "the query's definition names it"
        if signals.analogies:
            edges = signals.analogies.find_analogous_edges(self._name_hashes[[query]], parent)
            if len(edges := edges[~np.isin(edges, query_nodes).any(1)]):
                others = f", and {format_count(len(edges) - 1, 'more such edge')}"
                example = "as {} is under {}".format(*map(self._format, edges[0]))
                yield example + others if len(edges) > 1 else example
        children = np.setdiff1d(get_columns(signals.links.children, parent), query_nodes)
        cosines = names.cosine[query]
        if len(children) and cosines[nearest := children[cosines[children].argmax()]] > _MIN_COSINE:
            yield f"its child {self._format(nearest)} has a similar name"
        if cosines[parent] > _MIN_COSINE:
            yield "its name is like the query's"

    def _iterate_link_reasons(self, query: int, parent: int) -> Iterator[str]:
        links = self._signals.links
        _, parents, children, ancestors, _ = (get_columns(x, query) for x in self._queries.links)
        if len(covered := np.intersect1d(children, get_columns(links.descendants, parent))):
            fraction = f"{len(covered):,} of the query's {len(children):,} children"
            yield f"it is above {fraction}, such as {self._format(covered[0])}"
        its_children = get_columns(links.children, parent)
        common = {x: np.intersect1d(its_children, get_columns(links.children, x)) for x in parents}
        if any(map(len, common.values())):
            co_parent, siblings = max(common.items(), key=lambda item: len(item[1]))
            yield (
                f"it is a parent of {format_count(len(siblings), 'sibling')} under "
                f"{self._format(co_parent)}, such as {self._format(siblings[0])}"
            )
        if len(implied := np.intersect1d(parents, get_columns(links.ancestors, parent))):
            yield f"it is under the query's parent {self._format(implied[0])}"
        ancestors = np.setdiff1d(ancestors, implied[:1])
        if len(implied := np.intersect1d(ancestors, get_columns(links.parents, parent))):
            yield f"it is a child of the query's ancestor {self._format(implied[0])}"
