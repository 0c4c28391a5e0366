"""The names of the measures and their valid options. The CLI imports this without NumPy."""

from typing import NamedTuple

from ggn.core.errors import GgnError
from ggn.core.validation import validate_choice
from ggn.embeddings.options import CLASSIC_MEASURES

GAUSSIAN_MEASURES = ("ggn", "kl")
# These compare two terms, and need a combination to score two genes.
TERM_MEASURES = (*GAUSSIAN_MEASURES, *CLASSIC_MEASURES, "jc", "rel")
MEASURES = (*TERM_MEASURES, "simgic", "profile", "blend")
MATCH_MEASURES = (*MEASURES, "coverage")
IC_MEASURES = ("resnik", "lin", "aic", "jc", "rel", "simgic")
IC_SOURCES = ("intrinsic", "annotations")
COMBINATIONS = ("bma", "max", "mean")
MATCH_COMBINATIONS = (*COMBINATIONS, "one-way")
# The best measures in the workflow targets `genes` and `patients`.
DEFAULT_GENE_MEASURE, DEFAULT_MATCH_MEASURE = "blend", "coverage"


class GeneMeasure(NamedTuple):
    name: str
    combine: str = "bma"
    ic: str = "annotations"
    rarity: bool = False

    @property
    def uses_rarity(self) -> bool:
        return self.rarity or self.name == "ggn"


def choose_measure(
    name: str | None,
    combine: str | None = None,
    ic: str | None = None,
    rarity: bool = False,
    *,
    has_embeddings: bool = False,
    is_gene_query: bool = True,
) -> GeneMeasure:
    """Apply the defaults, and raise `GgnError` for options that conflict.

    Without `is_gene_query`, the query is a list of terms, such as a patient's.
    """
    needs_term_measure = combine not in (None, "bma") or rarity
    if not name and has_embeddings:
        name = "ggn"
    elif not name and (needs_term_measure or ic == "intrinsic"):
        name = "resnik"  # the term measure in `blend`
    name = name or (DEFAULT_GENE_MEASURE if is_gene_query else DEFAULT_MATCH_MEASURE)
    combine = combine or ("one-way" if name in TERM_MEASURES and not is_gene_query else "bma")
    validate_choice("measure", name, MATCH_MEASURES)
    validate_choice("combine", combine, MATCH_COMBINATIONS)
    if has_embeddings and name not in GAUSSIAN_MEASURES:
        raise GgnError(f"the measure {name} uses the ontology alone, not embeddings")
    if needs_term_measure and name not in TERM_MEASURES:
        raise GgnError(f"{name} is not a term measure, so it takes no --combine or --rarity")
    if ic is not None:
        validate_choice("ic", ic, IC_SOURCES)
        if name not in IC_MEASURES and (name in TERM_MEASURES or ic != "annotations"):
            raise GgnError(f"--ic is for {', '.join(IC_MEASURES)}, not for {name}")
    return GeneMeasure(name, combine, ic or "annotations", rarity)
