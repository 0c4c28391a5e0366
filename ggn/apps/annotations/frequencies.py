"""The frequency of a term among a disease's patients. A negated term has a frequency of 0."""

import re
from typing import NamedTuple

import numpy as np

ABSENT = "never"
# HPO's frequency classes: the name, and the midpoint of the range.
_CLASSES = {
    "HP:0040280": ("always", 1.0),
    "HP:0040281": ("very frequent", 0.9),
    "HP:0040282": ("frequent", 0.55),
    "HP:0040283": ("occasional", 0.17),
    "HP:0040284": ("very rare", 0.025),
    "HP:0040285": (ABSENT, 0.0),
}
_FRACTIONS = dict(_CLASSES.values())
_COHORT_SIZE = 20  # the number of patients assumed for a class or a percentage


class Frequencies(NamedTuple):
    """One entry for each annotation that has a frequency or is negated."""

    genes: np.ndarray  # row indices
    terms: np.ndarray  # column indices
    texts: np.ndarray  # as `parse_frequency` returns them

    def compute_counts(self) -> np.ndarray:
        """Return two rows: the number of affected patients, and the cohort size."""
        texts, inverse = np.unique(self.texts, return_inverse=True)
        return np.array([to_counts(x) for x in texts.tolist()]).reshape(-1, 2)[inverse].T


def parse_frequency(cell: str) -> str:
    """Normalize `cell` to a ratio (3/4), a percentage or a class name, or to "" if it is none."""
    text = _CLASSES.get(cell.upper(), (cell.lower(),))[0]
    if text in _FRACTIONS:
        return text
    text = text.replace(" ", "").replace(",", ".")
    if not re.fullmatch(r"\d{1,9}/\d{1,9}|\d{1,3}(\.\d{0,9})?%", text):
        return ""
    affected, total = to_counts(text)
    return text if total and affected <= total else ""


def to_counts(text: str) -> tuple[float, float]:
    """Return the number of affected patients and the cohort size of a parsed frequency."""
    if "/" in text:
        affected, total = text.split("/")
        return float(affected), float(total)
    fraction = _FRACTIONS[text] if text in _FRACTIONS else float(text[:-1]) / 100
    return _COHORT_SIZE * fraction, _COHORT_SIZE
