"""GO's terms for parsing a file, before its terms select a bundled release."""

import re
from functools import cache

from ggn.ontology.go import BUNDLED_RELEASES
from ggn.ontology.load import GraphPurpose, load_vocabulary


class BundledGoTerms:
    """The terms of all bundled releases. A release is loaded only to look up a name."""

    def __init__(self) -> None:
        self.is_term = cache(lambda text: self.is_id(text) or self.has_term(text))
        self._load = cache(lambda release: load_vocabulary(f"go@{release}", GraphPurpose.ANNOTATE))

    @staticmethod
    @cache
    def is_id(text: str) -> bool:
        """Accept HPO ids too, so that the error for them can name the required ontology."""
        return bool(re.fullmatch(r"(?i:GO[:_])\d+|HP:\d+", text.rpartition("/obo/")[2]))

    def has_term(self, text: str) -> bool:
        return any(self._load(release).is_term(text) for release in BUNDLED_RELEASES)

    def get_term_name(self, term: str) -> str:
        for vocabulary in map(self._load, reversed(BUNDLED_RELEASES)):
            if (index := vocabulary.find_by_id(term)) is not None:
                return vocabulary.get_name(index)
        return ""
