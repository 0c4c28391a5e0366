"""Selecting the up and down genes of a table of differential expression."""

import re

import numpy as np

from ggn.apps.enrichment import cells as parsing
from ggn.apps.enrichment.hypergeometric import compute_log_fdr
from ggn.apps.enrichment.options import GeneTableOptions
from ggn.core.errors import GgnError
from ggn.core.io.columns import is_boolean_column, parse_boolean
from ggn.core.io.schema import Records

_RATIO = r"fc|fold(change)?|ratio"
DIFFERENTIAL_ALIASES = {
    "fold changes": rf"log2?(fc|foldchange) .*(log\d*(fc|fold|ratio).*|l2?fc) {_RATIO}",
    "adjusted": parsing.ADJUSTED_ALIASES,
    "raw": parsing.RAW_P_ALIASES,
    "flag": "(is)?(sig|signif.*|deg?|diffexpressed|differential.*|threshold|selected)",
}
_UNCHANGED = re.compile(r"|-|n\.?[sca]\.?|no(ne|[tn].*|.?(change|diff|sig).*)?|stable|unchanged")
# A table has all tested genes if it has values beyond these, which any filter would have removed.
_NULL_P_VALUE, _NULL_LOG_FOLD = 0.5, 0.05


class DifferentialSelection:
    """Which rows of `records` were tested, which are significant, and in which direction.

    `criteria` states the rule. If `is_complete`, the tested rows are the background.
    """

    def __init__(self, records: Records, options: GeneTableOptions) -> None:
        self._records, self._options, self.criteria = records, options, list[str]()
        self.is_tested, self._is_selected = np.ones((2, len(records.rows)), bool)
        self._directions = [""] * len(records.rows)
        self._select_by_labels()
        self.is_complete = self._is_selected.mean() < 0.5  # unless there are statistics
        fold_index = self._find_column("fold changes", options.fold_column, "fold changes")
        p_field = "adjusted" if "adjusted" in records.indices else "raw"
        p_index = self._find_column("p-values", options.p_column, p_field)
        if fold_index is not None:
            self._select_by_fold(fold_index, has_p_values=p_index is not None)
        elif options.min_log_fold:
            raise GgnError("has no fold changes for --min-log-fold; name them with --fold-column")
        elif options.fold_column is None and not records.indices["direction"]:
            self._validate_unsigned()
        if p_index is not None:
            self._select_by_p_value(p_index)

    def split_rows(self, rows: list[int]) -> dict[str, list[int]]:
        """Return the selected ones of `rows` by direction, with up first."""
        names = sorted({self._directions[row] for row in rows} - {""}, key=str.lower, reverse=True)
        selected = [row for row in rows if self._is_selected[row]]
        return {x: [row for row in selected if self._directions[row] == x] for x in names or [""]}

    def _find_column(self, field: str, option: str | int | None, default_field: str) -> int | None:
        records, indices = self._records, parsing.resolve_option(self._records, option)
        default = records.indices.get(default_field, [])
        records.indices[field] = default if option is None else indices
        return records.get_index(field)

    def _add_criterion(self, template: str, index: int, mask: object = True) -> None:
        title = self._records.header[index] if self._records.header else f"column {index + 1}"
        self.criteria.append(template.format(title))
        self._is_selected &= mask

    def _select_by_labels(self) -> None:
        """Apply a column that says up, down or unchanged, and one that flags significant rows."""
        records, options = self._records, self._options
        indices = [k for k, cells in enumerate(records.columns) if _has_both_directions(cells)]
        records.indices["direction"] = [] if options.list_column == "none" else indices[:1]
        for index in records.indices["direction"]:
            labels = parsing.read_labels(records, index)
            self._directions = ["" if _UNCHANGED.fullmatch(x.lower()) else x for x in labels]
            self._add_criterion("the direction in {}", index, list(map(bool, self._directions)))
        for index in records.indices.get("flag", []) if options.p_column is None else ():
            if is_boolean_column(cells := records.columns[index]):
                self._add_criterion("the flag {}", index, [bool(parse_boolean(x)) for x in cells])

    def _select_by_fold(self, index: int, has_p_values: bool) -> None:
        records, minimum = self._records, self._options.min_log_fold
        folds = np.array(list(map(parsing.parse_number, records.columns[index])), float)
        # A linear fold change is a ratio, which some tools negate and invert if it is below 1.
        if re.fullmatch(_RATIO, records.get_name(index)) and not ((folds < 0) & (folds > -1)).any():
            folds = np.where(folds < 0, -1, 1) * np.log2(abs(folds).clip(1e-300))
        self.is_tested &= ~np.isnan(folds)
        self.is_complete = (abs(folds) < _NULL_LOG_FOLD).any()
        if minimum:
            template = f"an absolute log2 fold change of at least {minimum:g} in {{}}"
            self._add_criterion(template, index, abs(folds) >= minimum)
        if self.is_complete and not has_p_values and not self.criteria:
            raise GgnError(
                "has fold changes near 0 and no p-values; select genes with `--min-log-fold 1`, or "
                "take all rows as one list with `--fold-column none`"
            )
        if (folds > 0).any() and (folds < 0).any() and not records.indices["direction"]:
            self._directions = np.select([folds > 0, folds < 0], ["up", "down"], "").tolist()
            self._add_criterion("the direction of {}", index)

    def _select_by_p_value(self, index: int) -> None:
        records, cut_off, template = self._records, self._options.gene_fdr, "{}"
        raw = records.indices.get("raw", [])
        values, raw_values = (
            10 ** -np.array(parsing.read_neg_log10(records, k, records.get_name(k)))
            for k in (index, raw[0] if len(raw) == 1 else index)
        )
        self.is_tested &= ~np.isnan(values)
        self.is_complete = (raw_values > _NULL_P_VALUE).any()
        if self.is_complete and index in raw and self._options.p_column is None:
            log_p, template = np.log(values[self.is_tested].clip(1e-300)), "the FDR of {}"
            values[self.is_tested] = np.exp(compute_log_fdr(log_p))
        self._add_criterion(f"{template} < {cut_off:g}", index, values < cut_off * (1 - 1e-12))

    def _validate_unsigned(self) -> None:
        for index in self._records.unused_indices:
            numbers = parsing.parse_numbers(self._records.columns[index])
            if min(numbers, default=0) < 0 < max(numbers):
                raise GgnError(
                    f"column {self._records.format_column(index)} has both signs; pass "
                    f"`--fold-column {index + 1}` if they mean up and down, or `--fold-column none`"
                )


def _has_both_directions(cells: tuple[str, ...]) -> bool:
    return {"up", "down"} <= {re.sub(r"[\W_]?regulated", "", x.lower()) for x in set(cells)}
