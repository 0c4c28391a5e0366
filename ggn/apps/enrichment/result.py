"""The grouped terms of `enrich` or `summarise`, from which every output is made."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ggn.core.version import VERSION
from ggn.ontology.graph import Graph


class EnrichedTerm(NamedTuple):
    """A term in one list."""

    list_name: str
    id: str
    name: str
    namespace: str
    node: int  # −1 if it is not in the ontology
    group: int
    is_representative: bool
    neg_log10_p: float  # of the result's `statistic`, or NaN
    genes: list[str]
    is_significant: bool = True  # only such terms are plotted

    @property
    def label(self) -> str:
        return self.name or self.id


@dataclass
class EnrichmentResult:
    graph: Graph
    header: list[str]
    lists: list[str]
    statistic: str = "FDR"  # or p
    rows: list[list[Any]] = field(default_factory=list)
    terms: list[EnrichedTerm] = field(default_factory=list)
    methods: str = ""  # a sentence for a paper
    settings: dict[str, Any] = field(default_factory=dict)

    def list_groups(self, only_significant: bool = False) -> list[list[EnrichedTerm]]:
        """Return the groups by list and by number, each with its representative first."""
        groups, list_indices = defaultdict(list), {name: k for k, name in enumerate(self.lists)}
        for term in sorted(self.terms, key=lambda x: (not x.is_representative, -x.neg_log10_p)):
            if term.is_significant or not only_significant:
                groups[list_indices[term.list_name], term.group].append(term)
        return [groups[key] for key in sorted(groups)]

    def get_metadata(self) -> dict[str, Any]:
        relations = ", ".join(sorted(self.graph.typed_edges.edge_relations)) or "all edges"
        versions = {"ggn": VERSION, "ontology": self.describe_ontology()}
        return versions | {"relations": relations} | self.settings

    def describe_ontology(self) -> str:
        name = "the Gene Ontology" if str(self.graph.ids[0]).startswith("GO:") else "the ontology"
        release = (self.graph.release or "").rpartition("releases/")[2]
        return f"{name} (release {release})" if release else name
