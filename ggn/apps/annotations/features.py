"""Parsing a query's features. Every word must be a term, its label, or a marker such as NOT."""

import re
from collections.abc import Collection

from ggn.apps.annotations.cells import (
    NEGATION,
    PREFIXED_ID,
    ParsedTerm,
    TermMatcher,
    is_blank,
    split_names,
)
from ggn.core.errors import GgnError, format_truncated_list, logger
from ggn.ontology.resolver import TermResolver
from ggn.ontology.vocabulary import ResolutionFailure

_MARKER = f"(?P<negation>{NEGATION})|yes|present|observed|positive"
_FEATURE_PATTERNS = [
    r"(?P<term>.+)(?P<negation>)",
    r"(?:(?P<negation>[!-])|\+ *)(?P<term>\S.*)",
    # "Absent" also starts many names, so it only negates an id, or a name after a colon.
    rf"(?!absent (?!\w+:\d))(?:{_MARKER})[ :]+(?P<term>.+)",
    rf"(?P<term>.*?[^\s,;|])[ :=(\[-]+(?:{_MARKER})[)\]]?",
]
# A marker alone, or before a colon, may apply to all the features that follow.
_NEGATED_SECTION = re.compile(rf"(?i)^\W*(?:{NEGATION})\W*$|\b(?:{NEGATION})\b[\w ]*:(?!\d)")


class FeatureMatcher(TermMatcher):
    """Text that cannot be parsed is returned as a term, for `validate_terms` to report."""

    is_query = True

    def __init__(self, resolver: TermResolver) -> None:
        super().__init__(resolver)
        self.resolver = resolver

    def parse_terms(self, cell: str) -> list[ParsedTerm]:
        items = split_names(cell, self.parse_feature)
        if len(items) > 1 and _NEGATED_SECTION.search(cell):
            return [(cell, False)]
        items = [item for item in items if self.is_id(item) or not is_blank(item)]
        return [term for item in items for term in self.parse_feature(item) or [(item, False)]]

    def parse_feature(self, text: str) -> list[ParsedTerm]:
        """Parse one term with a marker, or terms without one. Otherwise return an empty list."""
        for pattern in _FEATURE_PATTERNS:
            match = re.fullmatch(pattern, text, re.I)
            terms = self._parse_unmarked(match["term"]) if match else []
            if match and terms and (len(terms) == 1 or match["term"] == text):
                return [(term, bool(match["negation"])) for term in terms]
        return []

    def validate_terms(self, terms: Collection[str], skip_unknown: bool) -> None:
        """Raise for unparsed text and, unless `skip_unknown`, for unknown or obsolete terms."""
        unparsed = (text for text in sorted(terms) if not self.parse_feature(text))
        if ambiguous := [f"'{text}'" for text in unparsed if self._is_ambiguous(text)]:
            raise GgnError(
                f"cannot parse {format_truncated_list(ambiguous)}; beside an id, write only its "
                "name, and NOT before each absent feature. Other text goes in a column 'note'"
            )
        results = ((term, self.resolver.resolve_id(term)) for term in sorted(terms))
        failures = ((term, x) for term, x in results if isinstance(x, ResolutionFailure))
        unknown = [term for term, failure in failures if failure.kind != "other_namespace"]
        if unknown and not skip_unknown:
            raise GgnError(
                f"the ontology has no id {self.resolver.format_unresolved(unknown)}. Correct "
                "these, give a newer --ontology, or ignore them with --skip-unknown terms"
            )
        if unknown:
            logger.warning("unknown terms are ignored: %s", format_truncated_list(unknown, 200))

    def _is_ambiguous(self, text: str) -> bool:
        """Return whether unparsed `text` has a live id or a marker, so it cannot be skipped."""
        results = map(self.resolver.resolve_id, PREFIXED_ID.findall(text))
        return any(isinstance(x, str) for x in results) or bool(_NEGATED_SECTION.search(text))

    def _parse_unmarked(self, text: str) -> list[str]:
        """Parse a term, a list of ids, or one id with its name or an exact synonym."""
        if self.is_term(text) and not re.fullmatch(NEGATION, text, re.I):  # HPO has "Excluded"
            return [text]
        if all(map(self.is_id, text.split())):
            return text.split()
        ids = [x for x in PREFIXED_ID.findall(text) if self.is_id(x) or x[:3] in ("HP:", "GO:")]
        label = re.sub("|".join([" [-!#] ", *ids]), " ", text).strip(" \t,;:|'\"[]{}")
        live_id = self.resolver.resolve_id(ids[0]) if len(ids) == 1 else None
        # A name may itself end with a parenthesis.
        labels = label, label.strip("() "), label.removeprefix("(").removesuffix(")")
        is_label = isinstance(live_id, str) and live_id in map(self.resolver.resolve_id, labels)
        return ids if is_label or not label.strip("()") else []
