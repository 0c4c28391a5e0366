"""The input seam: header detection, aliases and explicit columns."""

import pytest

import ggn
from ggn.core.io.schema import Schema, read_table

SCHEMA = Schema(
    required={"child": "child id", "parent": "parent"},
    optional={"notes": "notes? comment"},
    repeated={"notes"},
    hints={"parent": "choose one with --parent-column"},
)


@pytest.fixture
def read_text(tmp_path):
    def read(text, schema=SCHEMA, **options):
        (tmp_path / "table").write_text(text)
        return read_table(tmp_path / "table", schema, **options)

    return read


@pytest.mark.parametrize(
    "text",
    [
        "child,parent\na,b\nb,c\n",
        "Export of May\n\nPARENT;Child \nb;a\nc;b\nTotal;2\n",
        "# a comment\n#child\tparent\na\tb\n# another\nb\tc\n",
        "child,parent\na,b\nchild,parent\nb,c\n",
        '"child" "parent"\n"1" "a" "b"\n"2" "b" "c"\n',
        "id,child,parent\n1,a,b\n2,b,c\n",
    ],
)
def test_header_maps_to_fields(read_text, text):
    records = read_text(text)
    assert (records.get_values("child"), records.get_values("parent")) == (("a", "b"), ("b", "c"))


def test_unused_columns_are_listed(read_text):
    records = read_text("comment,child,active,parent,empty,note\nx,a,1,b,,y\n")
    assert records.indices["notes"] == [5, 0] and records.unused_indices == [2]


def test_unknown_header_is_refused_until_columns_are_chosen(read_text):
    text = "upper,lower\nb,a\nc,b\n"
    with pytest.raises(ggn.GgnError, match="needs a header with the columns child and parent"):
        read_text(text)
    records = read_text(text, choices={"child": ["Lower"], "parent": [1]})
    assert records.indices == {"child": [1], "parent": [0]} and len(records.rows) == 2


def test_ambiguous_field_is_refused_with_advice(read_text):
    with pytest.raises(ggn.GgnError, match=r"2 \(parent\), 3 \(Parent\); choose one with --parent"):
        read_text("child,parent,Parent\na,b,c\n").get_values("parent")


@pytest.mark.parametrize(
    ("text", "header", "row_count"),
    [
        ("citing,cited\n2,1\n3,1\n", ["citing", "cited"], 2),
        ("root,top\nn1,root\nn2,root\n", [], 3),
        ("A title\na,b\nb,c\n", [], 2),
    ],
)
def test_header_without_aliases(read_text, text, header, row_count):
    records = read_text(text, Schema())
    assert (records.header, len(records.rows)) == (header, row_count)


def test_stray_quotes_do_not_merge_rows(read_text):
    with pytest.raises(ggn.GgnError, match="line 2 has an unclosed quote"):
        read_text('child\tparent\na\t"b\nb\tc"\n')
