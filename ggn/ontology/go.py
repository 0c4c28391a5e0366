"""Constants of the Gene Ontology. The rules import this, so it uses only the standard library."""

from pathlib import Path

RELEASE, LATER_RELEASE = "2020-10-09", "2026-01-23"
PAPER_RELEASE = "2020-10-06"
BUNDLED_PATH = Path(__file__).parent / "data" / f"go-basic-{RELEASE}.json.xz"
BUNDLED_LATER_PATH = BUNDLED_PATH.with_name(f"go-basic-{LATER_RELEASE}.json.xz")
BUNDLED_RELEASES = {RELEASE: BUNDLED_PATH, LATER_RELEASE: BUNDLED_LATER_PATH}
NAMESPACES = {"bp": "biological_process", "cc": "cellular_component", "mf": "molecular_function"}
# Annotations propagate along these. A regulator of a process does not take part in it.
ANNOTATION_RELATIONS = ("is_a", "part_of")
REGULATES = ("regulates", "positively_regulates", "negatively_regulates")
_CONTEXT_RELATIONS = ("occurs_in", "happens_during", "ends_during")
# The paper says is_a, but its graphs contain all of these. has_part would make them cyclic.
BENCHMARK_RELATIONS = (*ANNOTATION_RELATIONS, *REGULATES, *_CONTEXT_RELATIONS)


def expand_namespace(name: str | None) -> str | None:
    """Expand the abbreviations bp, cc and mf. Any other `name` is returned unchanged."""
    return NAMESPACES.get(name.lower(), name) if name else None
