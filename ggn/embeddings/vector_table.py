"""Reading a table or DataFrame with an id and numbers in each row."""

import re
from collections.abc import Iterator, Sequence
from itertools import chain, dropwhile, islice, takewhile
from statistics import mode
from typing import Any

from ggn.core.errors import GgnError, format_count, logger
from ggn.core.io.columns import is_number, is_total_label, parse_numbers
from ggn.core.io.input import InputFile
from ggn.core.io.schema import Records, Schema, normalize_name, read_table
from ggn.core.io.table import SPACES, Row, Table, open_table
from ggn.core.limits import MAX_ID_LENGTH
from ggn.core.term_lists import to_term_list
from ggn.embeddings import word2vec
from ggn.embeddings.registry import get_model_class
from ggn.embeddings.scorer import Model
from ggn.embeddings.vectors import VectorEmbedding

_SAMPLE_SIZE, _MIN_SAMPLE_SIZE = 200, 10
# The last alias is the empty name that pandas gives to an index.
_VECTORS = Schema(optional={"id": "id ids node term goid go name ^$", "dimension": "[a-z]*1"})
# The syntax around the numbers of a list, as JSON, Python, NumPy, torch and R print it.
_LIST_SYNTAX = re.compile(r"np\.float\d+|array|tensor|\w+=[^,)]+|^c\(|[][(){},;]")
_KEY_AND_LIST = re.compile(r"[^\s,;]+ +\[.*\]\s*")
# Codes such as 250.01 have at most three decimals.
_NON_ID_NUMBER = re.compile(r"-?\d*[.,]\d{4}.*|-\d*[.,]\d+")


def read_vector_table(source: InputFile) -> Model:
    table = open_table(source)
    if keyed_vectors := word2vec.read_binary(source.content) or word2vec.read_text(table):
        return create_vectors(*keyed_vectors)
    # The separator of `id [0.1, 0.2]` would be detected as a comma, or as every space.
    if any(_KEY_AND_LIST.fullmatch(line) for _, line in islice(table.iterate_lines(), 2)):
        table = Table(str(table), ((k, line.split(None, 1)) for k, line in table.iterate_lines()))
    rows = iter(table)
    head = list(islice(rows, _SAMPLE_SIZE))
    records = read_table(table.replace_rows(head), _VECTORS, _is_data)
    if not any(_is_data(cells) for _, cells in records.filter_rows(head)):
        raise GgnError("contains no row of an id and numbers, and is not an .npz or .npy file")
    rows = _drop_totals(table, dropwhile(_is_units, records.filter_rows(chain(head, rows))))
    if _is_gaussian_header(records.header):
        return _read_gaussians(records.header, rows)
    if table.separator == SPACES and not records.header:
        rows = _join_key_words(rows, mode(_count_trailing_numbers(cells) for _, cells in head))
    return _read_vectors(records, rows)


def create_vectors(keys: Sequence[str], vectors: Any) -> VectorEmbedding:
    """Skip the keys that cannot be ids, which a tokenizer's vocabulary may contain."""
    rows = [row for row, key in enumerate(keys) if 0 < len(key) <= MAX_ID_LENGTH]
    if len(rows) < len(keys):
        skipped = format_count(len(keys) - len(rows), "key")
        logger.warning("skipped %s of no characters or over %d", skipped, MAX_ID_LENGTH)
        keys, vectors = [keys[row] for row in rows], [vectors[row] for row in rows]
    return VectorEmbedding(keys, vectors)


def _read_vectors(records: Records, rows: Iterator[Row]) -> VectorEmbedding:
    sample = list(islice(rows, _SAMPLE_SIZE))
    first_line, first_cells = sample[0]
    id_index, numeric, ignored = _classify_columns(records, [cells for _, cells in sample])
    has_lists = not all(is_number(first_cells[index]) for index in numeric)
    ids: list[str] = []
    vectors = []
    for number, cells in chain(sample, rows):
        if len(cells) != len(first_cells) or (id_index is not None and not cells[id_index]):
            raise GgnError(
                f"line {number} lacks its id, or has other columns than line {first_line}"
            )
        # A number below a gap shows that the column is numeric after all.
        for index in (index for index in ignored if is_number(cells[index])):
            raise GgnError(f"line {first_line}: '{first_cells[index]}' is not a number")
        values = [cells[index] for index in numeric]
        ids.append(str(len(ids)) if id_index is None else cells[id_index])
        vectors.append(parse_numbers(number, _split_lists(values) if has_lists else values))
    if id_index is not None and any(first_cells[index] for index in ignored):
        logger.warning(
            "%s: column %d has the ids; other text is ignored", records.table, id_index + 1
        )
    return create_vectors(ids, vectors)


def _classify_columns(
    records: Records, sample: list[list[str]]
) -> tuple[int | None, list[int], list[int]]:
    """Return the column of ids, if any, the columns of coordinates, and those of other text."""
    columns = list(zip(*sample, strict=False))
    filled = [k for k, cells in enumerate(columns) if cells[0]]
    texts = [k for k in filled if not _is_numeric(columns[k][0])]
    named = [k for k in records.indices.get("id", []) if k in filled and records.get_name(k)]
    id_index = [*named, *texts, *filled][0]
    if not named and not texts and any(map(_NON_ID_NUMBER.fullmatch, columns[id_index])):
        return None, filled, []
    ranges = [tuple(map(str, range(start, start + len(sample)))) for start in (0, 1)]
    counters = [
        k
        for k in range(id_index)
        if columns[k] in ranges or (records.header and records.get_name(k) in ("", "index"))
    ]
    others = [k for k in range(len(columns)) if k != id_index and k not in counters]
    numeric = [k for k in others if k in filled and k not in texts]
    # A depth, count or class beside the vector would be read as one more coordinate.
    integers = [k for k in numeric if all(map(str.isdecimal, columns[k]))]
    for k in integers if len(sample) >= _MIN_SAMPLE_SIZE and integers != numeric else ():
        if len(set(columns[k])) > 2 and not records.get_name(k)[-1:].isdigit():
            raise GgnError(
                f"column {records.format_column(k)} has integers beside fractional coordinates; "
                "remove it or, if it is a coordinate, end its name in a digit"
            )
    return id_index, numeric, [k for k in others if k not in numeric]


def _split_lists(cells: list[str]) -> list[str]:
    """Expand cells such as "[0.1, 0.2]" or "0.1 0.2" to one string for each number."""
    lists = ([cell] if is_number(cell) else _LIST_SYNTAX.sub(" ", cell).split() for cell in cells)
    return list(chain.from_iterable(lists))


def _is_numeric(cell: str) -> bool:
    """An abbreviated list counts, so that its "..." is reported."""
    values = _split_lists([cell])
    return bool(values) and all(is_number(value) or value == "..." for value in values)


def _is_data(cells: list[str]) -> bool:
    """Whether a row has numbers, other than the range with which pandas names its columns."""
    numbers = list(filter(_is_numeric, cells))
    is_range = any(numbers == list(map(str, range(k, k + len(numbers)))) for k in (0, 1))
    is_header = is_range and (len(numbers) > 3 or "id" in _VECTORS.match_header(cells))
    return bool(numbers) and sum(map(bool, cells)) > 1 and not is_header


def _is_units(row: Row) -> bool:
    """Whether a row has neither an id nor a number."""
    return not normalize_name(row[1][0]) and not any(map(_is_numeric, row[1]))


def _count_trailing_numbers(cells: list[str]) -> int:
    """The first cell is a key, even if it is a number."""
    return len(list(takewhile(is_number, reversed(cells[1:]))))


def _join_key_words(rows: Iterator[Row], dim: int) -> Iterator[Row]:
    """Between spaces, all words before the last `dim` are the key."""
    for number, cells in rows:
        yield number, [" ".join(cells[:-dim]), *cells[-dim:]] if len(cells) > dim > 0 else cells


def _drop_totals(table: Table, rows: Iterator[Row]) -> Iterator[Row]:
    """Drop a last row of sums. With other numbers, "Total" is an ordinary id."""
    last_row, last_column = next(rows), []
    for row in rows:
        yield last_row
        last_column.append(last_row[1][-1])
        last_row = row
    number, cells = last_row
    label = " ".join(cell for cell in cells if cell and not is_number(cell))
    if last_column and is_total_label(label) and _is_sum(cells[-1], last_column):
        logger.warning("%s: line %d (%s) was skipped as a row of totals", table, number, label)
    else:
        yield last_row


def _is_sum(cell: str, terms: list[str]) -> bool:
    """Compare up to the last digit of `cell`. A row of totals need not sum every column."""
    if not is_number(cell):
        return True
    total, *values = parse_numbers(0, [cell, *filter(is_number, terms)])
    resolution = 10.0 ** -len(re.sub(r"^[^.,]*[.,]?", "", cell))
    return abs(total - sum(values)) <= max(resolution / 2, 1e-5 * abs(total))


def read_dataframe(frame: Any) -> Model:
    frame = frame.rename(columns=str)
    if "id" not in frame:
        text_columns = frame.select_dtypes(exclude="number").columns
        has_default_index = frame.index.name is None and frame.index.dtype.kind == "i"
        if len(text_columns) and has_default_index:
            frame = frame.set_index(text_columns[0])
        frame = frame.rename_axis("id").reset_index()
    ids = to_term_list(frame["id"])
    if _is_gaussian_header(list(frame)):
        cells = frame.assign(id=ids).astype(object).where(frame.notna(), "").map(str)
        return _read_gaussians(list(frame), enumerate(cells.to_numpy().tolist(), start=1))
    values = frame.drop(columns=["id", "name", "namespace"], errors="ignore").to_numpy()
    has_lists = values.shape[1] == 1 and values.dtype == object
    return create_vectors(ids, values[:, 0].tolist() if has_lists else values)


def _read_gaussians(header: list[str], rows: Iterator[Row]) -> Model:
    return get_model_class("gaussian").from_table(list(map(_to_snake_case, header)), rows)


def _is_gaussian_header(cells: list[str]) -> bool:
    return {"id", "mean_1", "diag_1"} <= set(map(_to_snake_case, cells))


def _to_snake_case(name: str) -> str:
    return "_".join(re.findall(r"[a-z]+|\d+", name.lower()))
