"""The names of a graph's nodes, from its labels or derived from its ids."""

import re
from collections.abc import Sequence

from ggn.ontology.graph import Graph
from ggn.ontology.words import WORD

_CAMEL_CASE_BOUNDARY = re.compile(r"(?<=[a-z]{2})(?=[A-Z][a-z]{2})")
_SERIAL_NUMBER = re.compile(r"\d{3,}")
# Ids that are words stay distinct without their digits. Codes such as GO:0005634 do not.
_MIN_DISTINCT_FRACTION = 0.5


def get_node_names(graph: Graph) -> list[str] | None:
    """Return the names in the graph's labels or, without any, those derived from its ids."""
    names = [] if graph.labels.names is None else graph.labels.names.tolist()
    return names if any(names) else derive_names(graph.ids.tolist())


def get_names_or_blanks(graph: Graph) -> list[str]:
    return get_node_names(graph) or [""] * len(graph)


def derive_names(ids: Sequence[str]) -> list[str] | None:
    """Split `ids` into words. Return None if they are codes."""
    stems = (_SERIAL_NUMBER.sub(" ", re.split("[/#]", x)[-1] if "://" in x else x) for x in ids)
    names = [" ".join(WORD.findall(_CAMEL_CASE_BOUNDARY.sub(" ", stem))) for stem in stems]
    distinct = {re.sub(r"[\d ]", "", name) for name in names} - {""}
    return names if len(distinct) >= max(_MIN_DISTINCT_FRACTION * len(ids), 2) else None
