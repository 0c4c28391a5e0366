"""Lists of genes and terms, in the layouts in which people paste them."""

import pytest
from helpers import CASES

import ggn
from ggn.core.io.item_list import read_genes, read_terms

GENES = ["BRCA1", "TP53", "ATM", "CHEK2", "RAD51"]
IDS, NAMES = ["GO:0000001", "GO:0000002", "GO:0000003"], ["cell wall", "cell", "wall, outer"]


@pytest.fixture
def read_text(tmp_path):
    def read_list(reader, text):
        (tmp_path / "list.txt").write_text(text)
        return reader(tmp_path / "list.txt", {*GENES, *IDS, *NAMES}.__contains__)

    return read_list


def test_titled_line():
    assert read_genes(CASES / "round4/130_titled_line.txt", GENES.__contains__) == GENES


@pytest.mark.parametrize("title", ["", "Genes\n", "My list\n", "Genes, up\n", "Targets of TP53\n"])
@pytest.mark.parametrize("separator", [",", ", ", "; ", " ", "\t", "|"])
@pytest.mark.parametrize("first_line_length", [5, 3, 1])
def test_several_genes_on_a_line(read_text, title, separator, first_line_length):
    lines = GENES[:first_line_length], GENES[first_line_length:]
    assert read_text(read_genes, title + "\n".join(map(separator.join, lines))) == GENES


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Genes\nBRCA1;TP53;typo\n", ["BRCA1", "TP53", "typo"]),
        ("BRCA1, TP53, ATM\ntypo, CHEK2\n", ["BRCA1", "TP53", "ATM", "typo", "CHEK2"]),
        ("BRCA1;TP53\nATM\n", ["BRCA1;TP53", "ATM"]),
        ("BRCA1\tbinds TP53, ATM and others\nCHEK2\ta kinase\n", ["BRCA1", "CHEK2"]),
    ],
)
def test_gene_lines(read_text, text, expected):
    assert read_text(read_genes, text) == expected


def test_ambiguous_columns_are_rejected_until_named(read_text):
    text = "BRCA1\tTP53\nATM\tCHEK2\n"
    with pytest.raises(ggn.GgnError, match="add a header that names the one to use `id`"):
        read_text(read_genes, text)
    assert read_text(read_genes, f"other\tid\n{text}") == ["TP53", "CHEK2"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (f"Terms\n{', '.join(IDS)}\n", IDS),
        (f"Terms\n{' '.join(IDS)} GO:9999999\n", [*IDS, "GO:9999999"]),
        (f"{IDS[0]};{IDS[1]}\n{IDS[2]}\n", IDS),
        (f"{IDS[0]}\tcell wall\n{IDS[1]}\tcell\n", IDS[:2]),
        ("Terms\ncell wall, cell\n", NAMES[:2]),
        ("cell wall; cell\nwall, outer\n", NAMES),
    ],
)
def test_term_lines(read_text, text, expected):
    assert read_text(read_terms, text) == expected


def test_column_of_flags_is_rejected_for_genes(read_text):
    with pytest.raises(ggn.GgnError, match=r"column 2 \(keep\) .* keep only the rows that count"):
        read_text(read_genes, "gene,keep\nBRCA1,yes\nTP53,no\nATM,yes\n")
    assert read_text(read_genes, "gene\nBRCA1\nATM\n") == ["BRCA1", "ATM"]
