"""The table reader and writer, against Python's csv, pandas and a workbook's XML."""

import csv
import gzip
import signal
import subprocess
import sys
import zipfile

import numpy as np
import pandas as pd
import pytest
from xlsxwriter import Workbook

import ggn
from ggn.core.io import input
from ggn.core.io.files import add_path_to_errors
from ggn.core.io.item_list import read_terms
from ggn.core.io.outputs import validate_table_size
from ggn.core.io.pair_list import read_pairs
from ggn.core.io.table import open_table
from ggn.core.io.writer import write_rows, write_square_matrix

ROWS = [["id", "note", "p"], ["a", "à gauche, opéré", "0.5"], ["007", "seen\ntwice", "2"]]


def read_cells(source):
    with add_path_to_errors(table := open_table(source)):
        return [cells for _, cells in table]


@pytest.mark.parametrize("separator", "\t,;")
@pytest.mark.parametrize("seed", range(10))
def test_csv_module_output_round_trips(tmp_path, separator, seed):
    rng = np.random.default_rng(seed)
    fragments = [*'ab,;" é\n', "xyz", "1"]
    rows = [[f"x{''.join(rng.choice(fragments, 4))}y" for _ in range(3)] for _ in range(8)]
    rows = [["a", "b", "c"]] * 30 + rows + [["d", "e", "f"]]
    with (tmp_path / "t").open("w", newline="", encoding="utf-8") as stream:
        csv.writer(stream, delimiter=separator, quoting=seed % 2).writerows(rows)
    assert read_cells(tmp_path / "t") == rows


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("compress", [bytes, gzip.compress])
def test_common_encodings_with_and_without_gzip(tmp_path, encoding, compress):
    text = pd.DataFrame(ROWS).to_csv(index=False, header=False, lineterminator="\r\n")
    (tmp_path / "t.txt").write_bytes(compress(text.encode(encoding)))
    assert read_cells(tmp_path / "t.txt") == ROWS
    assert [number for number, _ in open_table(tmp_path / "t.txt")] == [1, 2, 3]


def test_stray_quotes_between_tabs_join_no_rows(tmp_path):
    (tmp_path / "t").write_text('a\t"5 inch\tx\nb\tc\tx\nd\t7"\tx\n')
    assert [cells[1] for cells in read_cells(tmp_path / "t")] == ['"5 inch', "c", '7"']


def test_quoted_cell_may_be_long(tmp_path):
    genes = ",".join(["gene"] * 50_000)
    (tmp_path / "t").write_text(f'term,genes\na,"{genes}"\n')
    assert read_cells(tmp_path / "t")[1] == ["a", genes]


def test_a_workbook_and_its_sheets(tmp_path):
    with Workbook(path := tmp_path / "b.xlsx") as book:
        for name in ("Empty", "Cases", "Notes"):
            sheet = book.add_worksheet(name)
            for k, row in enumerate([] if name == "Empty" else ROWS):
                sheet.write_row(k + 2, 1, [*row[:2], float(row[2]) if k else row[2]])
    assert read_cells(f"{path}#cases") == ROWS
    with pytest.raises(ggn.GgnError, match=r"several sheets: Cases, Notes.*b\.xlsx#Cases"):
        read_cells(path)
    path.write_bytes(path.read_bytes()[:200])
    with pytest.raises(ggn.GgnError, match="corrupted"):
        read_cells(path)


def test_limit_counts_decompressed_bytes(tmp_path, monkeypatch):
    monkeypatch.setattr(input, "MAX_INPUT_BYTES", 1000)
    (tmp_path / "t.gz").write_bytes(gzip.compress(b"a\tb\n" * 1000))
    with pytest.raises(ggn.GgnError, match="which is the limit"):
        read_cells(tmp_path / "t.gz")


def test_the_suffix_chooses_the_format(tmp_path):
    rows = [["Total", "=1+1", 0.25], ["007", "<b>", 3]]
    for suffix in ("tsv", "csv", "csv.gz", "xlsx", "html"):
        write_rows(tmp_path / f"t.{suffix}", ["a", "b", "c"], rows)
    assert (tmp_path / "t.tsv").read_text() == "a\tb\tc\nTotal\t'=1+1\t0.25\n007\t<b>\t3\n"
    for suffix in ("csv", "csv.gz", "xlsx"):
        assert read_cells(tmp_path / f"t.{suffix}") == read_cells(tmp_path / "t.tsv")
    sheet = zipfile.ZipFile(tmp_path / "t.xlsx").read("xl/worksheets/sheet1.xml").decode()
    assert "<f>" not in sheet and "<t>=1+1</t>" in sheet and "<v>0.25</v>" in sheet
    assert "<td>&lt;b&gt;</td>" in (tmp_path / "t.html").read_text()
    for name in ("t.obo", "t.png", "t.json", "t.xls", "t.xlsx.gz"):
        with pytest.raises(ggn.GgnError, match="cannot be written as"):
            write_rows(tmp_path / name, ["a"], [])


def test_oversized_workbook_leaves_no_file(tmp_path):
    with pytest.raises(ggn.GgnError, match="16,384 columns"):
        write_rows(tmp_path / "t.xlsx", ["a"] * 16_385, [])
    assert not list(tmp_path.iterdir())


def test_workbook_size_is_validated_from_counts():
    validate_table_size("t.xlsx", 1_048_575, 16_384)
    validate_table_size("t.tsv", 10**9, 10**9)
    with pytest.raises(ggn.GgnError, match="1,048,576 rows"):
        validate_table_size("t.xlsx", 1_048_576)


@pytest.mark.parametrize("suffix", ["tsv", "csv", "xlsx"])
def test_square_matrix_matches_rows(tmp_path, suffix):
    labels, values = ['a,"b"', "#c\td"], np.array([[1, np.nan], [0.5, 2]])
    write_square_matrix(tmp_path / f"s.{suffix}", "gene", labels, values)
    expected = [["gene", *labels], [labels[0], "1", "NaN"], [labels[1], "0.5", "2"]]
    assert read_cells(tmp_path / f"s.{suffix}") == expected


@pytest.mark.skipif(sys.platform == "win32", reason="needs signals")
def test_sigterm_leaves_no_partial_file(tmp_path):
    script = """
import os, signal, sys
from ggn.cli import main
from ggn.core.io.writer import write_rows
def generate_rows():
    yield ["a"]
    os.kill(os.getpid(), signal.SIGTERM)
    yield from [["b"]] * 1000
main.command("slow")(lambda: write_rows("out.tsv", ["id"], generate_rows()))
main(["slow"])
"""
    process = subprocess.run([sys.executable, "-c", script], cwd=tmp_path)
    assert process.returncode == 128 + signal.SIGTERM and not list(tmp_path.iterdir())


def test_pairs_come_from_id_columns(tmp_path, caplog):
    (tmp_path / "p.tsv").write_text("score\tgene_a\tkept\tgene_b\n0.5\tA\tyes\tB\n2\tB\tno\tC\n")
    assert read_pairs(tmp_path / "p.tsv", {*"ABC"}.__contains__) == [("A", "B"), ("B", "C")]
    assert "column 3 (kept) holds yes or no" in caplog.text


@pytest.mark.parametrize("text", ["id;note\n,;\nA;x\nB;y\n", 'A\nB\n""\n'])
def test_list_skips_lines_of_only_separators(tmp_path, text):
    (tmp_path / "t").write_text(text)
    assert read_terms(tmp_path / "t", {*"AB"}.__contains__) == ["A", "B"]


@pytest.mark.parametrize("name", ["-", "/dev/stdout"])
def test_standard_output_path_is_appended_to(tmp_path, name):
    (tmp_path / "log").write_text("kept\n")
    script = f"from ggn.core.io.writer import write_rows; write_rows({name!r}, ['id'], [['a']])"
    with (tmp_path / "log").open("a") as log:
        subprocess.run([sys.executable, "-c", script], stdout=log, check=True)
    assert (tmp_path / "log").read_text() == "kept\nid\na\n"


def test_stray_byte_does_not_change_utf8_text(tmp_path):
    (tmp_path / "t").write_bytes("Sjögren\tβ\n".encode() + "it’s\tcafé\n".encode("cp1252"))
    assert read_cells(tmp_path / "t") == [["Sjögren", "β"], ["it’s", "café"]]


@pytest.mark.skipif(sys.platform != "linux", reason="needs RLIMIT_FSIZE")
@pytest.mark.parametrize("row_count", [1, 5000])
def test_failed_workbook_write_gives_one_message(tmp_path, row_count):
    script = f"""
import resource, xlsxwriter
from ggn.cli import main
from ggn.core.io.writer import write_rows
resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000))
main.command("write")(lambda: write_rows("out.xlsx", ["id"], [["a"]] * {row_count}))
main(["write"])
"""
    command = [sys.executable, "-B", "-c", script]
    process = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert process.stderr == "Error: out.xlsx: cannot be written (File too large)\n"
    assert not list(tmp_path.iterdir())
