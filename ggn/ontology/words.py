"""Tokenization of names, and fuzzy search that tolerates letter case, word order and typos."""

import heapq
import math
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

MAX_WORDS = 64  # per name
WORD = re.compile(r"[^\W_]+")
_ASCII_WORD = re.compile("[a-z0-9]+")
_ACCENT = re.compile("[\u0300-\u036f]")

_MIN_FUZZY_LENGTH, _MAX_CORRECTIONS = 3, 8  # a shorter word must match exactly
_MIN_SIMILARITY, _PREFIX_SIMILARITY, _TRANSPOSITION_SIMILARITY = 0.72, 0.8, 0.94
_SYNONYM_WEIGHT = 0.97  # relative to a name


def split_words(name: str) -> list[str]:
    """Drop case, accents and punctuation. Stored encoders depend on this tokenization."""
    if name.isascii():
        return _ASCII_WORD.findall(name.lower())
    return WORD.findall(_ACCENT.sub("", unicodedata.normalize("NFKD", name)).casefold())


class SearchHit(NamedTuple):
    node: int
    score: float  # 1 for the same words in the same order
    text: str  # the name or synonym that matched


class NameSearch:
    """An inverted index. RapidFuzz corrects each query word, and words are weighted by IDF."""

    def __init__(self, names: Sequence[str], synonyms: Iterable[tuple[int, str]] = ()) -> None:
        self._name_count, self._texts = len(names), [*enumerate(names), *synonyms]
        self._words = [split_words(text) for _, text in self._texts]
        self._postings: dict[str, list[int]] = defaultdict(list)
        for index, words in enumerate(self._words):
            for word in set(words):
                self._postings[word].append(index)

    def find_names(self, text: str, top: int) -> list[SearchHit]:
        query = split_words(text)[:MAX_WORDS]
        corrections = {word: self._correct_word(word) for word in query}
        similarities = {word: x for words in corrections.values() for word, x in words.items()}
        similarities |= dict.fromkeys(query, 1.0)
        hits: dict[int, SearchHit] = {}
        top_scores: list[float] = []  # a min-heap
        for index, recall in self._rank_by_recall(corrections):
            if len(top_scores) == top and recall < top_scores[0]:  # recall bounds the score
                break
            node, matched_text = self._texts[index]
            score = recall * self._score_precision(index, similarities, query)
            if node not in hits:
                (heapq.heappush if len(top_scores) < top else heapq.heappushpop)(top_scores, score)
            if node not in hits or score > hits[node].score:
                hits[node] = SearchHit(node, score, matched_text)
        return heapq.nsmallest(top, hits.values(), key=lambda hit: (-hit.score, hit.node))

    def _rank_by_recall(self, corrections: dict[str, dict[str, float]]) -> list[tuple[int, float]]:
        """Return each matching text's index and the weighted fraction of the query that it has."""
        matched_weights: dict[int, float] = defaultdict(float)
        total_weight = 0.0
        for word, candidates in corrections.items():
            # A word that no text has gets the weight of its most likely correction.
            weight = self._compute_idf(next(iter(candidates), word))
            total_weight += weight
            best: dict[int, float] = {}
            for candidate, similarity in reversed(candidates.items()):
                best |= dict.fromkeys(self._postings[candidate], similarity)
            for index, similarity in best.items():
                matched_weights[index] += similarity * weight
        order = sorted(matched_weights, key=lambda index: (-matched_weights[index], index))
        return [(index, matched_weights[index] / total_weight) for index in order]

    def _score_precision(
        self, index: int, similarities: dict[str, float], query: list[str]
    ) -> float:
        """Return a factor of at most 1. Its high floor makes recall count more than precision."""
        weights = {word: self._compute_idf(word) for word in self._words[index]}
        matched = sum(weight * similarities.get(word, 0) for word, weight in weights.items())
        factor = 0.6 + 0.39 * matched / sum(weights.values()) + 0.01 * (query == self._words[index])
        return factor * (1 if index < self._name_count else _SYNONYM_WEIGHT)

    def _compute_idf(self, word: str) -> float:
        return 1 + math.log((1 + len(self._texts)) / (1 + len(self._postings.get(word, ()))))

    def _correct_word(self, word: str) -> dict[str, float]:
        """Return the indexed words that `word` may stand for, in descending order of similarity."""
        from rapidfuzz import fuzz, process

        postings = self._postings
        exact = {word: 1.0} if word in postings else {}
        if len(word) < _MIN_FUZZY_LENGTH or word.isdigit():
            return exact
        # The cutoff is low because a transposition can halve the ratio of a short word.
        near = process.extract(word, list(postings), scorer=fuzz.ratio, score_cutoff=50, limit=None)
        scores = {
            other: _TRANSPOSITION_SIMILARITY if _is_transposition(word, other) else percent / 100
            for other, percent, _ in near
            if abs(len(other) - len(word)) < 4
        }
        for other in (x for x in postings if x.startswith(word)):
            scores[other] = max(scores.get(other, 0), _PREFIX_SIMILARITY)
        scores.pop(word, None)
        best = heapq.nlargest(_MAX_CORRECTIONS, scores, lambda x: (scores[x], len(postings[x]), x))
        discount = 0.75 if exact else 0.95  # an indexed word is seldom a typo
        return exact | {x: discount * scores[x] for x in best if scores[x] >= _MIN_SIMILARITY}


def _is_transposition(first: str, second: str) -> bool:
    return sum(map(str.__ne__, first, second)) == 2 and Counter(first) == Counter(second)
