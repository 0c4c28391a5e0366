"""Selecting the rows of one species, because term frequencies differ between species."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import cache

from ggn.apps.annotations.cells import is_blank
from ggn.core.errors import GgnError, format_truncated_list
from ggn.core.io.columns import get_cell
from ggn.core.io.schema import Records, Schema
from ggn.core.io.table import Row

_TAXON = Schema(
    {"taxon": "(ncbi)?tax(on|onomy)?id organismid taxon (species|organism)(name)? taxonlabel"}
)
_TAXON_ID = re.compile(r"(?i)(?:ncbi)?taxon[:_](\d+)")


def find_taxon_column(records: Records) -> list[int]:
    """Return the column of species, by its name or by values such as taxon:9606, or none."""
    by_name = _TAXON.match_header(records.header).get("taxon", [])
    by_values = [k for k, x in enumerate(records.columns) if x and all(map(_TAXON_ID.match, x))]
    return [k for k in by_name or by_values if k not in records.indices["gene"]][:1]


def filter_species(
    rows: Iterable[Row], index: int | None, taxon: str | int | None
) -> Iterable[Row]:
    """Filter by column `index`. `taxon` is ids, names or "all"; None allows one species."""
    if str(taxon).lower() == "all" or (index is None and not taxon):
        return rows
    if index is None:
        raise GgnError("has no column of species; omit --taxon")
    names = filter(None, map(str.strip, str(taxon or "").split(",")))
    return _filter_rows(rows, index, [_parse_species(name).casefold() for name in names])


def _filter_rows(rows: Iterable[Row], index: int, requested: list[str]) -> Iterator[Row]:
    row_counts: Counter[str] = Counter()
    is_requested = cache(lambda species: any(_has_name(species, name) for name in requested))
    for row in rows:
        if species := _parse_species(get_cell(row[1], index)):
            row_counts[species] += 1
        if not species or (is_requested(species) if requested else len(row_counts) == 1):
            yield row
    summary = format_truncated_list((f"{x} ({n:,} rows)" for x, n in row_counts.most_common()), 20)
    if missing := [name for name in requested if not any(_has_name(x, name) for x in row_counts)]:
        raise GgnError(f"has no rows of the species {', '.join(missing)}; its species: {summary}")
    if not requested and len(row_counts) > 1:
        raise GgnError(
            f"contains several species: {summary}. Choose one with --taxon, or pool them with "
            "--taxon all"
        )


def _has_name(species: str, name: str) -> bool:
    return bool(re.search(rf"(?<!\w){re.escape(name)}(?!\w)", species.casefold()))


@cache
def _parse_species(cell: str) -> str:
    """Only the first taxon counts: in GAF, a second one is a host or a pathogen."""
    match = _TAXON_ID.match(cell)
    return match[1] if match else "" if is_blank(cell) else cell
