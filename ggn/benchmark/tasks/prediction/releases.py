"""Validate that two graphs are an earlier and a later release of one ontology."""

import re

import numpy as np

from ggn.core.errors import GgnError, logger
from ggn.ontology.graph import Graph

_MIN_OVERLAP = 0.25  # as a fraction of the smaller graph's ids, and of their names
_WRONG_ORDER = "the two releases are in the wrong order"
_UNRELATED = "the two files are not releases of one ontology"


def validate_releases(old: Graph, new: Graph) -> None:
    """The order follows from the dates, else from the obsolete terms, else from the edges."""
    _validate_overlap(_get_names_by_id(old), _get_names_by_id(new))
    old_date, new_date = (re.search(r"\d{4}-\d{2}-\d{2}", x.release or "") for x in (old, new))
    if old_date and new_date and old_date[0] != new_date[0]:
        if old_date[0] > new_date[0]:
            dates = f"the earlier is of {old_date[0]}, and the later of {new_date[0]}"
            raise GgnError(f"{_WRONG_ORDER}: {dates}")
        return
    if old.checksum == new.checksum:
        raise GgnError("the two releases have the same terms and edges")
    # An obsolete term is hardly ever restored.
    retired, restored = _count_obsolete(old, new), _count_obsolete(new, old)
    if restored > retired:
        raise GgnError(f"{_WRONG_ORDER}: {restored:,} of the later's terms are obsolete earlier")
    old_edges, new_edges = _get_edges(old), _get_edges(new)
    added, removed = len(new_edges - old_edges), len(old_edges - new_edges)
    change = f"the later adds {added:,} edges and removes {removed:,}, and no dates say otherwise"
    if not retired and removed > 3 * added:
        raise GgnError(f"{_WRONG_ORDER}: {change} (an OBO file gives its date as data-version)")
    if not retired and removed > added:
        logger.warning("check the order of the two releases: %s", change)


def _validate_overlap(old: dict[str, str], new: dict[str, str]) -> None:
    ids = old.keys() & new.keys()
    if len(ids) < _MIN_OVERLAP * min(len(old), len(new)):
        counts = f"they have {len(old):,} and {len(new):,} terms, and share {len(ids):,}"
        raise GgnError(f"{_UNRELATED}: {counts}")
    is_equal = [old[term] == new[term] for term in ids if old[term] and new[term]]
    if sum(is_equal) < _MIN_OVERLAP * len(is_equal):
        counts = f"{sum(is_equal):,} of {len(is_equal):,}"
        raise GgnError(f"{_UNRELATED}: only {counts} shared ids keep their name")


def _get_names_by_id(graph: Graph) -> dict[str, str]:
    names = [""] * len(graph) if graph.labels.names is None else graph.labels.names.tolist()
    return dict(zip(graph.ids.tolist(), map(str.casefold, names), strict=True))


def _get_edges(graph: Graph) -> set[tuple[str, ...]]:
    return set(map(tuple, graph.ids[np.transpose(graph.adjacency.nonzero())].tolist()))


def _count_obsolete(graph: Graph, release: Graph) -> int:
    """Count the nodes of `graph` that `release` has merged or made obsolete."""
    obsolete = {*release.labels.get_aliases(), *release.labels.context.get("obsolete", {})}
    return len(obsolete.intersection(graph.ids.tolist()))
