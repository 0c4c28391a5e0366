"""The defaults of `enrich` and `summarise`. The CLI imports this without NumPy."""

from dataclasses import dataclass
from numbers import Real

from ggn.core.errors import GgnError
from ggn.core.validation import validate_fraction

# benchmarks/summary_search.py chose each measure's linkage and threshold.
LINKAGES = {
    "overlap": "complete",
    "resnik": "complete",
    "lin": "average",
    "wang": "complete",
    "gogo": "complete",
    "aic": "complete",
}
THRESHOLDS = {"overlap": 0.1, "resnik": 0.2, "lin": 0.55, "wang": 0.35, "gogo": 0.2, "aic": 0.5}
MEASURES = ("genes", *LINKAGES)
GENES_THRESHOLD = 0.5  # benchmarks/gene_set_search.py chose it
FDR = 0.05
TOP_GROUPS = 10  # of each list, in the dot plot


@dataclass(frozen=True)
class GeneTableOptions:
    """How a table of genes is read. `enrich` documents the fields."""

    id_column: str | int | None = None
    list_column: str | int | None = None
    p_column: str | int | None = None
    fold_column: str | int | None = None
    gene_fdr: float = FDR
    min_log_fold: float = 0

    def __post_init__(self) -> None:
        validate_fraction("gene_fdr", self.gene_fdr)
        if not isinstance(self.min_log_fold, Real) or not self.min_log_fold >= 0:
            raise GgnError(f"min_log_fold must be a number ≥ 0, got {self.min_log_fold!r}")
