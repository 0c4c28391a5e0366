"""Parsing the cells that gene tables and enrichment results share: numbers and list labels."""

import math
import re
from collections.abc import Sequence
from decimal import Decimal
from itertools import pairwise

from ggn.core.errors import GgnError
from ggn.core.io.columns import warn_similar_ids
from ggn.core.io.schema import Records

_NUMBER_CHARACTERS = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹⁻−–,", "0123456789---.", " \xa0\u2009\u202f")
_BOUND_OR_STARS = re.compile(r"^p?[<>=≤≥~]+|\(?([*†‡]+|n\.?s\.?)\)?$", re.I)
_LABEL = re.compile(r"(?=.*[^\W\d_])(?!.*(\w[,;/|] ?\w|\w:\d)).{1,40}")

# Aliases: regular expressions for a normalized column name.
LOG_ALIAS = r"(neg(ative)?|minus|[mn])?(log|lg|ln).*|.*log(10.*)?"
_P = r"p(val(ue)?s?)?"
_FDR = rf"(.*log\d*)?{_P}(adj|corr).*|.*(adj(usted)?|(?<!un)corr(ected)?){_P}.*"
_ADJUSTED = (
    rf"(?!old|unadj)({_FDR}|.*(fdr|falsediscovery).*) .*benjamini.*|p?bh .*qval.*|(.*log(10)?)?q "
    r".*(fwer|bonf|holm|sidak|hommel).*"
).split()
# Enrichr's old p-values are 0, and goseq tests over-representation in another column.
_RAW = r"(?!old|under|best|rank)(.*pval.*|(raw|nom|.*log(10)?)?p(raw|uncorrected|unadjusted|de)?)"
# In order of preference: the FDR before the FWER, and logarithms last.
ADJUSTED_ALIASES = " ".join([*(f"(?!({LOG_ALIAS})$)({x})" for x in _ADJUSTED), *_ADJUSTED])
RAW_P_ALIASES = f"(?!({LOG_ALIAS})$){_RAW} {_RAW}"
LIST_ALIASES = (
    r"(gene|input|query|seurat|cell)?(cluster|query|list|comparison|contrast|condition|sample|"
    r"module|celltype|tissue|treatment|time(point)?|experiment|dataset|direction|regulation)"
    r"(name|id|label)? .+(cluster|comparison|contrast) group"
)


def parse_number(cell: str) -> Decimal | None:
    """Return a Decimal, as p-values can underflow a float. Bounds and stars are ignored."""
    text = _BOUND_OR_STARS.sub("", cell.translate(_NUMBER_CHARACTERS))
    text = re.sub(r"[x×*·]10\^?(?=-)", "e", text)
    text = re.sub(r"^\((.+)\)$|^(.+)-$", r"-\1\2", text)  # a spreadsheet's formats of −2: (2), 2-
    try:
        number = Decimal(text[:-1]) / 100 if text.endswith("%") else Decimal(text)
    except ArithmeticError:
        return None
    return None if number.is_nan() else number


def parse_numbers(cells: Sequence[str]) -> list[Decimal]:
    return [x for x in map(parse_number, cells) if x is not None]


def read_neg_log10(records: Records, index: int | None, name: str) -> list[float]:
    """Return −log10 of each p-value in a column, or NaN. `name` is its normalized name."""
    if index is None:
        return [math.nan] * len(records.rows)
    numbers = list(map(parse_number, records.columns[index]))
    valid = [x for x in numbers if x is not None]
    if re.fullmatch(LOG_ALIAS, name) or (any(valid) and max(valid) <= 0):
        return [math.nan if x is None else abs(float(x)) for x in numbers]
    if invalid := [x for x in valid if not 0 <= x <= 1]:
        raise GgnError(
            f"column {records.format_column(index)} contains {invalid[0]}, which is not a p-value; "
            "--p-column chooses another, and a column of logarithms needs a name such as -log10(p)"
        )
    return [math.nan if x is None else -float(x.log10()) for x in numbers]


def resolve_option(records: Records, column: str | int | None) -> list[int]:
    """Return the column that an option names. `none` is no column, unless one has that name."""
    if column is None or (column == "none" and "none" not in map(str.casefold, records.header)):
        return []
    return [records.resolve_column(column)]


def is_list_column(records: Records, index: int) -> bool:
    """Return whether a column that matches `LIST_ALIASES` distinguishes lists."""
    name, cells = records.get_name(index), records.columns[index]
    # Numbered groups of terms, as in ggn's output, are not lists.
    # A "gene list" may be a row's genes.
    is_term_group = name == "group" and "terms" in records.indices and bool(parse_numbers(cells))
    has_genes = "list" in name and any(re.search(r"\w[,;/|] ?\w", cell) for cell in cells)
    return len(set(cells)) > 1 and not is_term_group and not has_genes


def is_label_column(cells: Sequence[str]) -> bool:
    """Return whether `cells` repeat a few short words, as the names of lists do."""
    values = {x for x in set(cells) if x.casefold() not in ("", "na", "nan", "ns", "n.s.")}
    has_words = any(_LABEL.fullmatch(x) and parse_number(x) is None for x in values)
    return 1 < len(values) <= min(len(cells) - 1, max(2, len(cells) // 2)) and has_words


def read_labels(records: Records, index: int) -> Sequence[str]:
    """Return a column of list names. Merged cells, which are blank after the first, are filled."""
    cells = records.columns[index]
    warn_similar_ids(records.table, sorted(set(cells)))
    is_merged = cells[0] and all(a != b for a, b in pairwise(filter(None, cells)))
    if not is_merged:
        return cells
    filled = [cells[0]]
    for cell in cells[1:]:
        filled.append(cell or filled[-1])
    return filled


def create_list_column_error(records: Records, index: int) -> GgnError:
    return GgnError(
        f"column {records.format_column(index)} may distinguish several lists; pass "
        f"`--list-column {index + 1}` if it does, or else `--list-column none`"
    )
