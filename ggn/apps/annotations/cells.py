"""Parsing one cell of an annotation table into terms, and whether each is negated."""

import re
from collections.abc import Callable

from ggn.apps.annotations.bundled import BundledGoTerms
from ggn.ontology.resolver import TermResolver

type TermPredicate = Callable[[str], bool]
type ParsedTerm = tuple[str, bool]  # the term as written, and whether it is negated

PREFIXED_ID = re.compile(r"\b[A-Za-z]+[:_]\d+\b")
GO_ID = re.compile(r"(?i)(?<![a-z])GO[:_]\d+")
QUALIFIER = re.compile(
    r"(?i)not([|_, ]+\w+)?|enables|contributes.to|involved.in|acts.upstream.of.*|located.in"
    r"|part.of|is.active.in|colocalizes.with"
)
NEGATION = "not.(?:present|observed)|not?|without|absent|excluded|negated|negative|denied|ruled.out"
_NEGATED_ID = re.compile(
    rf"(?i)(?:^|[;,|])\s*(?:(?:{NEGATION})[\s:]+|[!-])({PREFIXED_ID.pattern})"
    rf"|({PREFIXED_ID.pattern})(?:[^;,|]*?[(\[]|[\s:=]+)(?:{NEGATION})\s*(?:$|[)\];,|])"
)
_BLANKS = {"", "-", ".", "na", "n/a", "#n/a", "nan", "none", "null"}
_MAX_COMMAS_IN_NAME = 6


class TermMatcher:
    """Finds an ontology's terms in the cells of annotations. Text beside an id is its label."""

    is_query = False

    def __init__(self, lookup: TermResolver | BundledGoTerms) -> None:
        self.is_id, self.is_term, self.get_name = lookup.is_id, lookup.is_term, lookup.get_term_name

    def has_id(self, cell: str) -> bool:
        return any(map(self.is_id, [cell, *_split_list(cell), *PREFIXED_ID.findall(cell)]))

    def has_term(self, cell: str) -> bool:
        return any(self.is_term(term) for term, _ in self.parse_terms(cell))

    def parse_terms(self, cell: str) -> list[ParsedTerm]:
        """Parse a list of ids, with or without labels, or of names. Unknown terms are included."""
        if self.is_id(cell):
            return [(cell, False)]
        negated_ids = {prefixed or suffixed for prefixed, suffixed in _NEGATED_ID.findall(cell)}
        return [(term, term in negated_ids) for term in self._split_terms(cell)]

    def _split_terms(self, cell: str) -> list[str]:
        parts = [] if is_blank(cell) else _split_list(cell)
        if all(map(self.is_id, parts)):
            return parts
        ids = PREFIXED_ID.findall(cell)
        # Next to a bare id, a name is another term. In "id (name)" it is only a label.
        has_labels = any(part not in ids and PREFIXED_ID.search(part) for part in parts)
        if has_labels or len(ids) == len(parts):
            return ids
        # An upper-case word next to an id is an evidence code or an aspect.
        return [x for x in split_names(cell, self.is_term) if x in ids or not (ids and x.isupper())]


def is_blank(cell: str) -> bool:
    return cell.lower() in _BLANKS


def split_names(text: str, is_term: Callable[[str], object]) -> list[str]:
    """Split a list whose items may contain commas: the longest one that `is_term` is taken."""
    tokens, names = re.split(r"([;,|\n\t])", text), []  # items at even indices
    start = 0
    while start < len(tokens):
        stops = range(min(len(tokens), start + 2 * _MAX_COMMAS_IN_NAME + 1), start + 1, -2)
        stops_at_items = (k for k in stops if tokens[start].strip() and tokens[k - 1].strip())
        matches = (k for k in stops_at_items if is_term("".join(tokens[start:k]).strip()))
        stop = next(matches, start + 1)
        names.append("".join(tokens[start:stop]).strip())
        start = stop + 1
    return list(filter(None, names))


def _split_list(cell: str) -> list[str]:
    return list(filter(None, re.split(r"\s*[;,|\n]\s*", cell)))
