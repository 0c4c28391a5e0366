"""Reading a list of terms or genes: one or several to a line, or one column of a table."""

import re
from collections.abc import Callable, Iterable
from functools import partial
from itertools import chain

from ggn.core.errors import GgnError, logger
from ggn.core.io.delimited import SPACES, split_line
from ggn.core.io.files import add_path_to_errors
from ggn.core.io.schema import Schema, read_table
from ggn.core.io.table import Table, TableSource, open_table

GENE_ALIASES = "(gene|protein|uniprot|ensembl|entrez|hgnc)*(ids?|names?|symbols?|genes?|entry)|x"
_GENES = Schema(optional={"item": GENE_ALIASES})
_TERMS = Schema(optional={"item": "(go|hpo|term)*(ids?|terms?)|query|nodes?|names?"})
_TERM_ID = re.compile(r"\b[A-Za-z]+[:_]\d{4,}\b")
_FLAG_HINT = "keep only the rows that count, and remove that column"
_SEPARATORS = "\t;,|"

type IsKnown = Callable[[str], bool]
type Splitter = Callable[[str], list[str]]


def read_genes(source: TableSource, is_known: IsKnown) -> list[str]:
    """Among several lines, `A;B` is a protein group, and is returned as one item."""
    with add_path_to_errors(table := open_table(source, "the genes")):
        genes, lines = _read_column_or_lines(table, _GENES, is_known)
        while len(lines) > 1 and _is_title(lines[0], is_known):
            logger.warning("%s: '%s' was skipped as a title", table, lines.pop(0)[:60])
        if len(lines) == 1 and not is_known(lines[0]):
            return re.findall(r"[^\s,;|\"']+", lines[0])
        splitters: list[Splitter] = [partial(split_line, separator=x) for x in "\t,|"]
        genes += _split_items(lines, [*splitters, _split_words], is_known) or [
            line if sum(map(is_known, line.split(";"))) > 1 else _select_item(line, is_known)
            for line in lines
        ]
        return _validate_not_empty(genes, "genes")


def read_terms(source: TableSource, is_known: IsKnown) -> list[str]:
    with add_path_to_errors(table := open_table(source, "the terms")):
        terms, lines = _read_column_or_lines(table, _TERMS, is_known)
        splitters: list[Splitter] = [partial(split_line, separator=x) for x in _SEPARATORS]
        if any(map(_TERM_ID.search, lines)):  # other text beside an id is its name
            splitters = [lambda line: _TERM_ID.findall(line) or [line]]
        terms += _split_items(
            lines, splitters, lambda x: is_known(x) or bool(_TERM_ID.fullmatch(x))
        )
        return _validate_not_empty(terms or [_select_item(x, is_known) for x in lines], "terms")


def _read_column_or_lines(
    table: Table, schema: Schema, is_known: IsKnown
) -> tuple[list[str], list[str]]:
    """Return the column with the most known items or, without a header, the unsplit lines."""
    lines = dict(table.iterate_lines())
    if table.separator == SPACES:
        table = table.split_at_tabs()

    def is_data(cells: list[str]) -> bool:
        return any(map(is_known, [*cells, *_list_candidates(table.separator.join(cells))]))

    records = read_table(table, schema, is_data)
    records.warn_skipped_lines()
    counts = [sum(map(is_known, set(column))) for column in records.columns]
    named = records.indices.get("item", [])
    indices = [k for k in named if counts[k]] or [*named, *range(len(counts))]
    records.indices["item"] = sorted(indices, key=lambda k: -counts[k])[:1]
    # Each term gets its own result, but the genes of a list affect the result together.
    records.warn_unused_flags(_FLAG_HINT if schema is _GENES else "")
    # A title that contains a separator looks like a header, but does not match the rows' width.
    has_columns = len(records.header) > 1 and any(len(cells) > 1 for _, cells in records.rows)
    if has_columns and not any(counts[len(records.header) :]):
        return list(records.get_values("item")), []
    return [], [lines[number].strip() for number, _ in records.rows if number in lines]


def _split_items(lines: list[str], splitters: Iterable[Splitter], is_known: IsKnown) -> list[str]:
    """Return all items if lines contain several, and otherwise an empty list."""
    items, max_known_count = [], 0
    for split in splitters:
        rows = [[line] if is_known(line) else list(filter(None, split(line))) for line in lines]
        known_counts = [sum(map(is_known, cells)) for cells in rows]
        is_majority = len(rows) == 1 or 2 * sum(known_counts) > sum(map(len, rows))
        if is_majority and max(known_counts, default=0) > 1 and sum(known_counts) > max_known_count:
            if len(rows) > 1 and len(set(map(len, rows))) == 1:
                raise GgnError(
                    "has several columns of known items, and no header; add a header that names "
                    "the one to use `id`, or put one item on each line"
                )
            items, max_known_count = list(chain.from_iterable(rows)), sum(known_counts)
    return items


def _split_words(line: str) -> list[str]:
    return [word.strip(";\"'") for word in re.split(r"[\s,]+", line)]


def _is_title(line: str, is_known: IsKnown) -> bool:
    """Whether a line has spaces, no gene as a cell, and a minority of genes among its words."""
    words = _split_words(line)
    is_prose = " " in line and 2 * sum(map(is_known, words)) < len(words)
    return is_prose and not any(map(is_known, _list_candidates(line)))


def _select_item(line: str, is_known: IsKnown) -> str:
    candidates = _list_candidates(line)
    return next(filter(is_known, candidates), candidates[-1])


def _list_candidates(line: str) -> list[str]:
    """The line, its cells under any separator, its first word, and last the default."""
    cells = [cell for separator in _SEPARATORS for cell in split_line(line, separator)]
    return [line.strip(), *cells, *split_line(line, SPACES)[:1], cells[0].strip(";, ")]


def _validate_not_empty(items: Iterable[str], noun: str) -> list[str]:
    if not (result := list(filter(None, items))):
        raise GgnError(f"contains no {noun}")
    return result
