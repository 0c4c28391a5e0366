"""Lookup of the terms that users type: live or retired ids in any spelling, names and synonyms."""

import re
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ggn.core.errors import GgnError, format_truncated_list, logger
from ggn.ontology.labels import NodeLabels
from ggn.ontology.words import NameSearch, split_words

# An error lists this many terms, and runs the slow fuzzy search for only the first of them.
_MAX_REPORTED_TERMS, _MAX_SEARCHED_TERMS, _MAX_SUGGESTIONS = 200, 50, 3
_MSIGDB_PREFIX = re.compile(r"(GOBP|GOCC|GOMF|GO|HP)_(?=\w*[A-Z])", re.I)


class ResolutionFailure(NamedTuple):
    kind: str  # "obsolete", "other_namespace" or "unknown"
    reason: str


class Vocabulary:
    """The terms of one graph or one model."""

    def __init__(self, ids: np.ndarray, labels: NodeLabels) -> None:
        self.ids, self._labels = ids, labels
        self._row_by_id = {key: row for row, key in enumerate(ids.tolist())}
        for alias, key in labels.get_aliases().items():
            if key in self._row_by_id:
                self._row_by_id.setdefault(alias, self._row_by_id[key])

    def find_by_id(self, key: str) -> int | None:
        row = self._row_by_id.get(key)
        return self._row_by_normalized_id.get(_normalize_id(key)) if row is None else row

    def is_known_id(self, key: str) -> bool:
        """Obsolete ids and ids of other namespaces are known too. Names are not."""
        return self.find_by_id(key) is not None or _normalize_id(key) in self._failures

    def find_by_name(self, name: str) -> list[int]:
        """Return the rows with `name` as their name, or else as an exact synonym.

        Failing both, punctuation is ignored. Letter case only breaks ties.
        """
        normalized = _normalize_name(name)
        if rows := self._rows_by_name.get(normalized):
            return [row for row in rows if self.get_name(row) == name.strip()] or rows
        if _is_code(name):
            return []
        if _MSIGDB_PREFIX.match(name):
            return self.find_by_name(name.partition("_")[2])
        if rows := self._rows_by_synonym.get(normalized):
            return rows
        # A sign at either end, as in "Seizure?" or "-Seizure", changes the meaning.
        has_no_sign = re.fullmatch(r"\w.*[\w.)]", normalized)
        return self._rows_by_words.get(_join_words(name), []) if has_no_sign else []

    def resolve_index(self, term: str) -> int | None:
        """Return the row of an id, or of a name or exact synonym that only one term has."""
        if self.is_known_id(term):
            return self.find_by_id(term)
        return rows[0] if len(rows := self.find_by_name(term)) == 1 else None

    def explain_failure(self, term: str) -> ResolutionFailure:
        """Return why `resolve_index` gives None for `term`."""
        if failure := self._failures.get(_normalize_id(term)):
            return failure
        if ids := format_truncated_list(self.ids[self.find_by_name(term)]):
            return ResolutionFailure("unknown", f"is the name of several: {ids}")
        return ResolutionFailure("unknown", "is unknown")

    def has_term(self, term: str) -> bool:
        return self.resolve_index(term) is not None

    def is_term(self, text: str) -> bool:
        """Unlike `has_term`, accept an obsolete id and an ambiguous name."""
        return self.is_known_id(text) or bool(self.find_by_name(text))

    def get_row_indices(
        self, terms: Iterable[str], lenient: bool = False, source_name: str = "the embedding"
    ) -> np.ndarray:
        """An unresolved term is an error or, if `lenient` and another resolves, gets −1."""
        terms = [str(term) for term in terms]
        rows = {x: row for x in dict.fromkeys(terms) if (row := self.resolve_index(x)) is not None}
        if unresolved := [term for term in dict.fromkeys(terms) if term not in rows]:
            message = f"{source_name} has no id {self.format_unresolved(unresolved)}"
            if not lenient or not rows:
                raise GgnError(message)
            logger.warning("%s", message)
        if replacements := [
            f"{x} is read as {self.ids[row]}"
            for x, row in rows.items()
            if x != self.ids[row] and _normalize_name(x) != _normalize_name(self.get_name(row))
        ]:
            logger.warning("%s", format_truncated_list(replacements))
        return np.array([rows.get(term, -1) for term in terms], np.int64)

    def format_unresolved(self, terms: list[str]) -> str:
        """List `terms` with a reason for each, so that the user can correct all in one pass."""
        lines = []
        for index, term in enumerate(terms[:_MAX_REPORTED_TERMS]):
            reason = self.explain_failure(term).reason
            is_name = reason == "is unknown" and index < _MAX_SEARCHED_TERMS and not _is_code(term)
            if is_name and (hits := self.search.find_names(term, _MAX_SUGGESTIONS)):
                names = (f"'{self.get_name(hit.node)}' {self.ids[hit.node]}" for hit in hits)
                reason += f"; the nearest names: {', '.join(x.removeprefix("'' ") for x in names)}"
            lines.append(f"{term} (it {reason})")
        remainder = f" and {len(terms) - len(lines):,} more" if len(terms) > len(lines) else ""
        return (",\n  " if len(terms) > 2 else ", ").join(lines) + remainder

    def get_name(self, row: int) -> str:
        return "" if self._labels.names is None else str(self._labels.names[row])

    def get_namespace(self, row: int) -> str:
        return "" if self._labels.namespace is None else str(self._labels.namespace[row])

    @cached_property
    def names(self) -> dict[str, str]:
        return {key: self.get_name(row) for row, key in enumerate(self.ids.tolist())}

    @cached_property
    def search(self) -> NameSearch:
        """An index of names and synonyms. A node without a name is indexed by its id."""
        names = [name or key for key, name in self.names.items()]
        return NameSearch(names, [(row, x) for row, texts in self.synonyms.items() for x in texts])

    @cached_property
    def synonyms(self) -> dict[int, list[str]]:
        by_row: dict[int, list[str]] = {}
        for row, text in (*self._iterate_synonyms("exact"), *self._iterate_synonyms("synonyms")):
            by_row.setdefault(row, []).append(text)
        return by_row

    def _iterate_synonyms(self, kind: str) -> Iterator[tuple[int, str]]:
        for key, texts in sorted(self._labels.context.get(kind, {}).items()):
            if key in self._row_by_id:
                yield from ((self._row_by_id[key], text) for text in texts.split("\n"))

    @cached_property
    def hierarchies(self) -> tuple[list[str], np.ndarray]:
        """One namespace for each group that edges connect, and each node's index into those."""
        if self._labels.namespace is None:
            return [""], np.zeros(len(self.ids), np.int64)
        joined = self._labels.context.get("joined", {})
        node_groups = [joined.get(name, name) for name in self._labels.namespace.tolist()]
        groups, indices = np.unique(node_groups, return_inverse=True)
        return groups.tolist(), indices

    @cached_property
    def _row_by_normalized_id(self) -> dict[str, int | None]:
        """None where the ids of several rows collide."""
        rows: dict[str, int | None] = {}
        for key, row in self._row_by_id.items():
            normalized = _normalize_id(key)
            rows[normalized] = row if rows.get(normalized, row) == row else None
        return rows

    @cached_property
    def _failures(self) -> dict[str, ResolutionFailure]:
        """By normalized id, for the ontology's terms that are not nodes."""
        failures: dict[str, ResolutionFailure] = {}
        for namespace, ids in self._labels.context.get("elsewhere", {}).items():
            present = format_truncated_list(filter(None, self.hierarchies[0]))
            reason = f"is in the namespace {namespace}, not in {present}"
            failure = ResolutionFailure("other_namespace", reason)
            failures |= dict.fromkeys(map(_normalize_id, ids.split()), failure)
        for key, suggested in self._labels.context.get("obsolete", {}).items():
            hint = f"; consider {' or '.join(suggested.split())}" if suggested else ""
            reason = f"is obsolete, with no one successor{hint}"
            failures[_normalize_id(key)] = ResolutionFailure("obsolete", reason)
        return failures

    @cached_property
    def _rows_by_name(self) -> dict[str, list[int]]:
        return _index_rows(enumerate(self.names.values()), _normalize_name)

    @cached_property
    def _rows_by_synonym(self) -> dict[str, list[int]]:
        return _index_rows(self._iterate_synonyms("exact"), _normalize_name)

    @cached_property
    def _rows_by_words(self) -> dict[str, list[int]]:
        return _index_rows(enumerate(self.names.values()), _join_words)


def _index_rows(texts: Iterable[tuple[int, str]], to_key: Callable) -> dict[str, list[int]]:
    rows: dict[str, list[int]] = {}
    for row, text in texts:
        if (key := to_key(text)) and row not in rows.setdefault(key, [])[-1:]:
            rows[key].append(row)
    return rows


def _is_code(text: str) -> bool:
    return bool(re.fullmatch(r"[^\W_]*[:_]?\d+|[\W\d]*", text.strip()))


def _join_words(name: str) -> str:
    return " ".join(split_words(name))


def _normalize_name(name: str) -> str:
    return " ".join(name.replace("_", " ").casefold().split())


def _normalize_id(key: str) -> str:
    """GO:1, GO_1 and an OBO IRI that ends in GO_1 all become go:1."""
    return key.strip().rpartition("/obo/")[2].casefold().replace("_", ":")


class LabelledNodes:
    """The base class of graphs and embeddings, for access to their nodes' ids and labels."""

    ids: np.ndarray
    labels: NodeLabels

    def __len__(self) -> int:
        return len(self.ids)

    def __iter__(self) -> Iterator[str]:
        return iter(self.ids.tolist())

    def __contains__(self, term: object) -> bool:
        return self.vocabulary.has_term(str(term))

    @property
    def names(self) -> dict[str, str]:
        """By id, each node's name. It is empty where the graph's file had none."""
        return self.vocabulary.names

    @cached_property
    def vocabulary(self) -> Vocabulary:
        return Vocabulary(self.ids, self.labels)
