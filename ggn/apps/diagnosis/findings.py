"""Comparing each feature of a patient with a disease's annotations, independent of the measure."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cache, lru_cache
from typing import NamedTuple

import numpy as np
from scipy.special import entr

from ggn.apps.annotations.matrix import AnnotationMatrix
from ggn.apps.diagnosis.coverage import compute_term_probabilities, propagate_probabilities
from ggn.core.errors import format_truncated_list, logger
from ggn.ontology.information_content import InformationContent, compute_ancestor_steps

STATES = MATCHED, UNMATCHED, CONTRADICTED = "matched", "unmatched", "contradicted"
_MIN_PARENT_IC = np.log(10)  # siblings are related if at most a tenth of diseases have the parent
_MAX_SUGGESTIONS, _MAX_COMPARED_DISEASES = 5, 10
_UNANNOTATED_PROBABILITY = 0.02  # of a feature that a disease is not annotated with
_MIN_GAIN = 0.01  # nats


class MatchQuery(NamedTuple):
    name: str
    row: int  # in the annotation matrix
    absent: Sequence[int] = ()  # term indices


class Finding(NamedTuple):
    state: str
    term: int | None = None  # the disease's
    relation: str = ""  # of that term to the patient's: narrower, broader or related
    frequency: str = ""


class FeatureFindings(NamedTuple):
    kind: str  # present, absent or unasked
    term: int
    findings: list[Finding]  # for each disease


class _DiseaseTerms(NamedTuple):
    by_ancestor: dict[
        int, int
    ]  # each term itself, and for an ancestor its most frequent descendant
    negated: set[int]
    frequencies: dict[int, str]

    def create_finding(self, state: str, feature: int, term: int, relation: str) -> Finding:
        return Finding(state, term, relation * (term != feature), self.frequencies.get(term, ""))


class FeatureComparer:
    def __init__(self, matrix: AnnotationMatrix) -> None:
        graph = matrix.graph
        self._matrix, self._parents = matrix, graph.adjacency
        closure = compute_ancestor_steps(graph).sign()
        self._probabilities = compute_term_probabilities(matrix)
        self._propagated = propagate_probabilities(self._probabilities, closure)
        content = InformationContent(graph, matrix.links[: len(matrix.genes)])
        self._ic = content.values * content.max_value
        # Ancestors include the term itself.
        self._get_ancestors = cache(
            lambda x: set(closure.indices[slice(*closure.indptr[x : x + 2])].tolist())
        )
        self._get_disease = lru_cache(4096)(self._build_disease)

    def compare_features(
        self, query: MatchQuery, rows: Sequence[int], with_suggestions: bool
    ) -> list[FeatureFindings]:
        """Compare the features of `query` with the diseases in `rows`, which are in rank order."""
        present = self._matrix.get_terms(query.row).tolist()
        implied = set().union(*map(self._get_ancestors, present))
        if conflicts := [self._matrix.resolver.ids[x] for x in query.absent if x in implied]:
            message = "%s: absent features that a present one implies are ignored: %s"
            logger.warning(message, query.name, format_truncated_list(conflicts))
        absent = [term for term in query.absent if term not in implied]
        compared = list(rows[:_MAX_COMPARED_DISEASES])
        suggested = self._suggest_terms({*present, *absent}, compared) if with_suggestions else []
        diseases = list(map(self._get_disease, rows))
        return [
            FeatureFindings(kind, term, [compare(term, disease) for disease in diseases])
            for kind, terms, compare in (
                ("present", present, self._compare_present),
                ("absent", absent, self._compare_absent),
                ("unasked", suggested, self._find_annotation),
            )
            for term in terms
        ]

    def _build_disease(self, row: int) -> _DiseaseTerms:
        probabilities, frequencies = self._probabilities[[row]], self._matrix.frequencies
        terms = probabilities.indices[np.argsort(probabilities.data, kind="stable")].tolist()
        by_ancestor = {ancestor: term for term in terms for ancestor in self._get_ancestors(term)}
        by_ancestor |= {term: term for term in terms}
        texts: dict[int, list[str]] = defaultdict(list)
        for index in np.flatnonzero(frequencies.genes == row):
            term, text = int(frequencies.terms[index]), str(frequencies.texts[index])
            if "/" in text or text not in texts[term]:  # equal ratios are different cohorts
                texts[term].append(text)
        joined = {term: ", ".join(items) for term, items in texts.items()}
        return _DiseaseTerms(by_ancestor, texts.keys() - by_ancestor, joined)

    def _find_annotation(self, term: int, disease: _DiseaseTerms) -> Finding:
        """Find `term` or a descendant in `disease`, or else a negation of it or an ancestor."""
        if term in disease.by_ancestor:
            return disease.create_finding(MATCHED, term, disease.by_ancestor[term], "narrower")
        if negated := disease.negated & self._get_ancestors(term):
            return disease.create_finding(CONTRADICTED, term, self._find_rarest(negated), "broader")
        return Finding(UNMATCHED)

    def _compare_absent(self, term: int, disease: _DiseaseTerms) -> Finding:
        finding = self._find_annotation(term, disease)
        return finding._replace(state=STATES[::-1][STATES.index(finding.state)])

    def _compare_present(self, term: int, disease: _DiseaseTerms) -> Finding:
        if (finding := self._find_annotation(term, disease)).state != UNMATCHED:
            return finding
        parents = self._parents.indices[slice(*self._parents.indptr[term : term + 2])].tolist()
        shared = {x for x in parents if x in disease.by_ancestor and self._ic[x] >= _MIN_PARENT_IC}
        shared |= {x for x in self._get_ancestors(term) if disease.by_ancestor.get(x) == x}
        if not shared:
            return finding
        nearest = disease.by_ancestor[ancestor := self._find_rarest(shared)]
        relation = "broader" if nearest == ancestor else "related"
        return disease.create_finding(MATCHED, term, nearest, relation)

    def _find_rarest(self, terms: set[int]) -> int:
        return max(sorted(terms), key=lambda x: (self._ic[x], len(self._get_ancestors(x))))

    def _suggest_terms(self, observed: set[int], rows: list[int]) -> list[int]:
        """Greedily maximize the mutual information with the disease, whose prior is 1 / rank."""
        terms, selected = np.unique(self._probabilities[rows].indices), list[int]()
        yes = self._propagated[rows][:, terms].toarray()
        yes = yes.clip(_UNANNOTATED_PROBABILITY, 1 - _UNANNOTATED_PROBABILITY)
        likelihoods = np.array([yes, 1 - yes], np.float64)
        is_candidate = self._are_unrelated(terms, observed)
        joint = 1 / np.arange(1, len(rows) + 1)[None]  # outcomes of the selected terms × diseases
        joint /= joint.sum()
        noise = joint[0] @ entr(likelihoods).sum(0)
        while len(selected) < _MAX_SUGGESTIONS and is_candidate.any():
            gains = entr(joint @ likelihoods).sum((0, 1)) - entr(joint.sum(1)).sum() - noise
            best = int(np.argmax(np.where(is_candidate, gains.round(9), -1)))
            if gains[best] < _MIN_GAIN:
                break
            selected.append(int(terms[best]))
            joint = np.vstack([joint * likelihood[:, best] for likelihood in likelihoods])
            is_candidate &= self._are_unrelated(terms, {selected[-1]})
        return selected

    def _are_unrelated(self, terms: np.ndarray, others: set[int]) -> np.ndarray:
        """Return whether each of `terms` is neither an ancestor nor a descendant of `others`."""
        ancestors = set().union(*map(self._get_ancestors, others))
        return np.array(
            [
                x not in ancestors and others.isdisjoint(self._get_ancestors(x))
                for x in terms.tolist()
            ]
        )
