"""Running text as hashed tokens, so that a graph and its queries need no common lexicon."""

import re
from collections.abc import Sequence
from functools import lru_cache
from zlib import crc32

import numpy as np
from scipy.sparse import csr_array

from ggn.apps.curation.features.sparse import to_binary, to_float32
from ggn.apps.curation.texts import TermTexts
from ggn.ontology.words import MAX_WORDS, split_words

BUCKET_COUNT = 2**18
BREAK = 1  # the token for punctuation that ends a phrase; 0 is padding
_PUNCTUATION = re.compile(r"[,;:()\n]|\.(?!\w)")
_SUFFIX = re.compile(r"(?<=...)(ies|y|(?<![su])s|es|e|ed|ing)$")
_POSITION_DECAY = np.exp(-np.arange(MAX_WORDS) / 6)  # a definition starts with its genus


def tokenize_texts(texts: Sequence[str]) -> np.ndarray:
    """Return the hashed stems of each text's first words, with shape (len(texts), MAX_WORDS)."""
    return np.array(list(map(_tokenize_text, texts)), np.uint32).reshape(-1, MAX_WORDS)


@lru_cache(2**17)  # every fold reads the same texts
def _tokenize_text(text: str) -> np.ndarray:
    tokens = []
    for words in filter(None, map(split_words, _PUNCTUATION.split(text))):
        tokens += [*map(_hash_stem, words), BREAK]
    return np.array((tokens + [0] * MAX_WORDS)[:MAX_WORDS], np.uint32)


@lru_cache(2**16)
def _hash_stem(word: str) -> int:
    return max(crc32(_SUFFIX.sub("", word).encode()), BREAK + 1)


def mix_bits(tokens: np.ndarray) -> np.ndarray:
    """Hash each token with SplitMix64's finalizer."""
    mixed = tokens.astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        mixed = (mixed ^ mixed >> np.uint64(shift)) * np.uint64(factor)
    return mixed ^ mixed >> np.uint64(31)


def count_words(tokens: np.ndarray, weights: np.ndarray | float = 1) -> csr_array:
    """Return bags of words, texts × BUCKET_COUNT. `weights` may vary by position."""
    is_word = tokens > BREAK
    cells = np.nonzero(is_word)[0], tokens[is_word] % BUCKET_COUNT
    values = np.broadcast_to(weights, tokens.shape)[is_word].astype(np.float32)
    return to_float32(csr_array((values, cells), (len(tokens), BUCKET_COUNT)))


def get_head_words(tokens: np.ndarray) -> np.ndarray:
    """Return the last word of each text's first phrase, which is the head of an English name."""
    return np.take_along_axis(tokens, ((tokens <= BREAK).argmax(1) - 1)[:, None], 1)


def build_bags(texts: TermTexts) -> dict[str, csr_array]:
    """Return bags of words by view. "name" includes synonyms, and "text" includes "name"."""
    names, definitions, synonyms = map(tokenize_texts, texts.columns)
    name = to_float32(count_words(names) + 0.25 * to_binary(count_words(synonyms)))
    opening = count_words(definitions, _POSITION_DECAY) + count_words(get_head_words(names), 0.5)
    text = name + count_words(definitions)
    return {"name": name, "text": to_float32(text), "opening": to_float32(opening)}
