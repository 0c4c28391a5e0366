"""Reading a list of pairs of terms or genes."""

from collections.abc import Callable

from ggn.core.errors import GgnError
from ggn.core.io.files import add_path_to_errors
from ggn.core.io.schema import Schema, read_table
from ggn.core.io.table import TableSource, open_table

# ggn's own output, whose header is one even if `a` and `b` are ids.
_OUTPUT_HEADERS = ("a b kl_a_b", "gene_a gene_b score", "gene_a gene_b distance")
_NOUNS = "gene|protein|term|go|node|id|name|symbol|uniprot|accession|orf|locus|interactor|item"
_PAIRS = Schema(
    optional={
        "first": f"({_NOUNS})+[a1]? [gpvt]1 a|x|0|first|left|source|from|query|bait|subject|child",
        "second": f"({_NOUNS})+[b2] [gpvt]2 b|y|1|second|right|target|to|hit|prey|object|parent",
    }
)


def read_pairs(source: TableSource, is_known: Callable[[str], bool]) -> list[tuple[str, str]]:
    """Read the only two columns that contain known ids, the two so named, or else the first two."""

    def is_data(cells: list[str]) -> bool:
        return " ".join(cells[:3]) not in _OUTPUT_HEADERS and any(map(is_known, cells))

    with add_path_to_errors(table := open_table(source, "the pairs")):
        records = read_table(table, _PAIRS, is_data)
        if not records.rows:
            raise GgnError("contains no pairs")
        records.warn_skipped_lines()
        records.validate_widths()
        named = [k for indices in records.indices.values() for k in indices]
        filled = [k for k, column in enumerate(records.columns) if any(column)]
        # pandas and R write row numbers under an empty name.
        if len(filled) > 2 and records.header[:1] == [""]:
            filled = [k for k in filled if k]
        id_indices = [k for k in filled if any(map(is_known, records.columns[k][:200]))]
        id_indices = named if sorted(named) == id_indices else id_indices
        indices = next((x for x in (id_indices, named) if len(x) == 2), filled)
        records.indices = {"first": indices[:1], "second": indices[1:2]}
        pairs = list(zip(records.get_values("first"), records.get_values("second"), strict=True))
        for (number, cells), pair in zip(records.rows, pairs, strict=True):
            if not all(pair):
                raise GgnError(f"line {number} needs two ids: '{table.separator.join(cells)}'")
        records.warn_unused_flags()
        return pairs
