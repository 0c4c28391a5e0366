"""Finds the terms whose name or synonym is a spelling variant of a new name."""

import re
import unicodedata
from collections.abc import Iterator
from functools import cache
from hashlib import blake2b

import numpy as np

from ggn.apps.curation.array_cache import load_or_compute_arrays
from ggn.apps.curation.evidence import format_node
from ggn.core.errors import format_truncated_list, logger
from ggn.core.io.archive import pack_strings, unpack_strings
from ggn.ontology.graph import Graph
from ggn.ontology.names import get_node_names
from ggn.ontology.words import MAX_WORDS, split_words

_ROMAN = "i ii iii iv v vi vii viii ix x xi xii"
_CARDINALS = "one two three four five six seven eight nine ten eleven twelve"
_NUMBERS = {word: str(k) for row in (_ROMAN, _CARDINALS) for k, word in enumerate(row.split(), 1)}
_GREEK = {
    code: f" {unicodedata.name(chr(code)).split()[-1].lower().replace('lamda', 'lambda')} "
    for code in range(ord("α"), ord("ω") + 1)
}
# Signs that distinguish terms, as in 5′ end, CD4+ and (−)-menthol.
_SIGNS = re.compile(r"(?P<prime>(?<=\d)['′’])|(?P<plus>\+)|(?P<minus>[-−](?=\)))")
_POSSESSIVE = re.compile(r"['’]s\b")
_BRITISH = re.compile(r"[ao](?=e[^s])|(?<=..o)u(?=rs?$)|(?<=sul)ph|(?<=..[iy])s(?=ation|ed$|ing$)")
_AMERICAN = {"ph": "f", "s": "z"}
_PLURAL = re.compile(r"(?<=.x|ss)es$|(?<=..[^isu])s$")
# With one of these words, the word order changes the meaning.
_ORDER_SENSITIVE = re.compile("to|from|into|by|via|in|on|with|for|during|between|non")
_MIN_TYPO_LENGTH = 7  # shorter words at edit distance 1 are usually different words


def find_duplicates(graph: Graph, names: list[str]) -> dict[str, list[int]]:
    """Return by name the nodes that it may duplicate, and log a warning with the first of each."""
    if not names:
        return {}
    index, duplicates, messages = _SpellingIndex(graph), {}, []
    for name in names:
        matches = index.find_matches(name)
        duplicates[name] = list(dict.fromkeys(node for node, _ in matches))
        for node, synonym in matches[:1]:
            reason = f"its synonym '{synonym}'" if synonym else "its name"
            if split_words(synonym) != split_words(name):
                reason = f"another spelling of {reason}"
            messages.append(f"'{name}' of {format_node(graph.vocabulary, node)}, as it is {reason}")
    if messages:
        logger.warning("likely duplicates: %s", format_truncated_list(messages))
    return duplicates


class _SpellingIndex:
    def __init__(self, graph: Graph) -> None:
        names = get_node_names(graph) or []
        synonyms = [(node, x) for node, texts in graph.vocabulary.synonyms.items() for x in texts]
        self._entries = [(node, "") for node in range(len(names))] + synonyms
        texts = [*names, *(synonym for _, synonym in synonyms)]

        def build_index() -> list[np.ndarray]:
            split = list(map(_normalize_words, texts))
            pairs = [(key, k) for k, words in enumerate(split) for key in _compute_keys(words)]
            keys, indices = np.array(pairs, np.int64).reshape(-1, 2).T.copy()
            return [keys, indices, pack_strings(sorted(set().union(*split)))]

        self._keys, self._indices, words = load_or_compute_arrays(texts, build_index)
        self._words = unpack_strings(words)

    def find_matches(self, name: str) -> list[tuple[int, str]]:
        """Return nodes with their matching synonym. Those whose name matches are first, with ""."""
        words = _normalize_words(name)
        matches = self._look_up(words) or [
            match for corrected in self._correct_typo(words) for match in self._look_up(corrected)
        ]
        return sorted(matches, key=lambda match: (bool(match[1]), match))

    def _look_up(self, words: list[str]) -> list[tuple[int, str]]:
        return [self._entries[k] for k in self._indices[np.isin(self._keys, _compute_keys(words))]]

    def _correct_typo(self, words: list[str]) -> Iterator[list[str]]:
        """If exactly one word is unknown, replace it by each known word at edit distance 1."""
        from rapidfuzz.distance import OSA
        from rapidfuzz.process import extract

        unknown = [k for k, word in enumerate(words) if word not in self._words]
        if len(unknown) == 1 and len(word := words[k := unknown[0]]) >= _MIN_TYPO_LENGTH:
            near = extract(word, self._words, scorer=OSA.distance, score_cutoff=1, limit=None)
            # The first letter must match: ethylation is not methylation.
            corrections = (x for x, _, _ in near if x[0] == word[0] and x.isalpha())
            yield from ([*words[:k], x, *words[k + 1 :]] for x in corrections)


def _normalize_words(name: str) -> list[str]:
    text = _SIGNS.sub(lambda sign: f" {sign.lastgroup} ", _POSSESSIVE.sub("", name))
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text).casefold().translate(_GREEK)
    return [part for word in split_words(text)[:MAX_WORDS] for part in _normalize_word(word)]


@cache
def _normalize_word(word: str) -> list[str]:
    """Convert to American spelling and numbers to digits, and split letters from digits."""
    word = _BRITISH.sub(lambda match: _AMERICAN.get(match[0], ""), word)
    word = "heme" if word == "hem" else re.sub(r"(?<=..[bt])re(?=s?$)", "er", word)
    return re.findall(r"\d+|\D+", _NUMBERS.get(word, word))


def _to_singular(word: str) -> str:
    if not word.endswith("s"):
        return word
    return f"{word[:-3]}y" if word[2:].endswith("ies") else _PLURAL.sub("", word)


def _compute_keys(words: list[str]) -> list[int]:
    """Return a hash that ignores spaces and, where it is safe, one that ignores word order."""
    if not words:
        return []
    keys = [_to_singular("".join(f" {word} " if word.isdigit() else word for word in words))]
    stems = [_to_singular(word) for word in words if word not in ("of", "the")]
    if not any(map(_ORDER_SENSITIVE.fullmatch, stems)) and words.count("of") < 2:
        ordered = [word for word in stems if len(word) < 2 or word.isdigit()]  # as in 3′-5′
        keys.append(f"{' '.join(sorted(stems))}|{' '.join(ordered)}")
    return [int.from_bytes(blake2b(key.encode(), digest_size=7).digest()) for key in keys]
