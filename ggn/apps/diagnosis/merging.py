"""Finding the ids under which different databases annotate the same disease."""

import re
from collections import defaultdict

import numpy as np

from ggn.apps.annotations.matrix import AnnotationMatrix

_MAX_COINCIDENCE = 0.01  # the probability that an unrelated disease has all the shared terms


def find_equivalent_diseases(matrix: AnnotationMatrix) -> list[list[str]]:
    """Group the ids with the same name whose shared terms are too rare to be a coincidence.

    HPO's files have no cross-references. OMIM's id comes first. A name that one database uses
    twice is not grouped.
    """
    ids_by_name = defaultdict(list)
    for key, name in matrix.names.symbols.items() if matrix.noun == "disease" else ():
        # Hyphenated words keep their order: Goldberg-Shprintzen is not Shprintzen-Goldberg.
        words = re.findall(r"[\w+]+", name.casefold().replace("-", ""))
        if words := [word for word in words if word != "type"]:
            ids_by_name[" ".join(sorted(words))].append(key)
    fractions = (matrix.links.sum(0) - 2) / max(len(matrix.genes) - 2, 1)  # of the other diseases

    def has_same_terms(*pair: str) -> bool:
        first, second = (matrix.get_terms(matrix.names.index_by_gene[key]) for key in pair)
        shared = np.intersect1d(first, second)
        return fractions[shared].prod() <= _MAX_COINCIDENCE

    groups = []
    for ids in ids_by_name.values():
        if 1 < len(ids) == len({re.split("[:_]", key)[0] for key in ids}):
            first, *others = sorted(ids, key=lambda key: ("MIM" not in key.upper(), key))
            groups.append([first, *(key for key in others if has_same_terms(first, key))])
    return groups
