"""Ids survive a round trip, inputs are never overwritten, and corruption is detected."""

import csv
import os
import subprocess
import sys
import tracemalloc
from itertools import pairwise

import numpy as np
import pytest
from helpers import make_anatomy, make_random_parameters, write_obo

import ggn
from ggn.apps.annotations import matrix
from ggn.apps.annotations.read import read_annotations
from ggn.core.io.item_list import read_terms
from ggn.core.io.pair_list import read_pairs
from ggn.core.io.writer import write_rows
from ggn.ontology import load as graphs
from ggn.ontology.labels import NodeLabels, to_string_array
from ggn.ontology.resolver import TermResolver

SPECIAL_IDS = ["#1", "'=k", "=k", "=1+1", "a  b", "a b", "-3", "@x", "Total", "NaN", "007", "sep=;"]
ID_FRAGMENTS = [*"#'=+-@\"\\,;|!% \t\u00a0é", "a", "B", "1", "  ", "u0020", "```"]


def generate_ids(seed):
    rng = np.random.default_rng(seed)
    generated = ("".join(rng.choice(ID_FRAGMENTS, rng.integers(1, 5))) for _ in range(25))
    return rng.permutation(sorted({*SPECIAL_IDS, *filter(str.strip, generated)})).tolist()


@pytest.mark.parametrize("suffix", ["tsv", "csv"])
@pytest.mark.parametrize("seed", range(12))
def test_ids_round_trip_through_every_table(cli, tmp_path, seed, suffix):
    ids, table, model = generate_ids(seed), tmp_path / f"t.{suffix}", tmp_path / "m.npz"
    pairs = list(pairwise(ids))

    def is_text():
        with table.open(encoding="utf-8", newline="") as stream:
            rows = csv.reader(stream, delimiter="," if suffix == "csv" else "\t")
            return not any(row[0].lstrip().startswith(tuple("=+-@")) for row in rows)

    gaussians = ggn.GaussianEmbedding(ids, *make_random_parameters(len(ids), 2, 1))
    for embedding in (ggn.VectorEmbedding(ids, gaussians.mean), gaussians):
        embedding.save(model)
        cli("export", model, "-o", table)
        assert ggn.load(table).ids.tolist() == ids and is_text()

    write_rows(pairs_path := tmp_path / f"pairs.{suffix}", ["first", "second"], pairs)
    assert cli("similarity", model, "--pairs", pairs_path, "-o", table).exit_code == 0
    assert read_pairs(table, ids.__contains__) == pairs and is_text()
    assert "NaN" not in [line.split()[-1] for line in table.read_text().splitlines()]

    cli("nearest", model, "--top", 99, "-o", table, "--", ids[0])
    assert set(read_terms(table, ids.__contains__)) == set(ids[1:]) and is_text()

    write_rows(table, ["child", "parent"], pairs)
    assert set(ggn.read_graph(table)) == set(ids)

    write_rows(table, ["gene", "term"], [(key, "GO:1") for key in ids])
    resolver = TermResolver(ggn.Graph.from_edges([("GO:1", "GO:0")]))
    assert read_annotations(table, resolver).genes == sorted(ids)


@pytest.fixture
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("g.tsv", "h.history.tsv", "c.npz.checkpoint"):
        (tmp_path / name).write_text("a\tb\nc\tb\n")
    (tmp_path / "genes.tsv").write_text("gene\tterm\nX\ta\nY\tc\n")
    (tmp_path / "nodes.dmp").write_text("1\t|\t1\t|\n2\t|\t1\t|\n")
    (tmp_path / "names.dmp").write_text("1\t|\troot\t|\t\t|\tscientific name\t|\n")
    (tmp_path / "link.tsv").symlink_to("g.tsv")
    os.link(tmp_path / "g.tsv", tmp_path / "hard.tsv")
    parts = make_random_parameters(3, 2, 1)
    ggn.GaussianEmbedding(["a", "b", "c"], *parts).save("m.npz")
    for name, part in zip(("mean", "diag", "covm"), parts, strict=True):
        np.save(f"theirs_{name}.npy", part)
    return tmp_path


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("train h.history.tsv -o h.npz", "is an input"),
        ("train c.npz.checkpoint -o c.npz", "is an input"),
        ("train g.tsv -o link.tsv", "is an input"),
        ("train g.tsv -o hard.tsv", "is an input"),
        ("train nodes.dmp -o names.dmp", "is an input"),
        ("export theirs_mean.npy -o theirs_covm.npy", "is an input"),
        ("export theirs -o theirs_diag.npy", "is an input"),
        ("nearest m.npz a --graph g.tsv -o g.tsv", "is an input"),
        ("suggest g.tsv --term a -o g.tsv", "is an input"),
        ("match genes.tsv --ontology g.tsv --gene X -o ./genes.tsv", "is an input"),
        ("summarise genes.tsv --ontology g.tsv -o genes.tsv", "is an input"),
        ("genes genes.tsv --ontology g.tsv -o x.tsv --report genes.tsv", "is an input"),
        ("genes genes.tsv --ontology g.tsv -o x.npz --vectors x.npz", "another output"),
        ("train g.tsv --epochs 9999999 -o out/", "is a directory"),
        ("train g.tsv --epochs 9999999 -o g.tsv/m.npz", "not a writable directory"),
        (f"train g.tsv --epochs 9999999 -o {'x' * 250}.npz", "too long"),
        (f"export {'x' * 300}", "too long"),
        (f"info {'x' * 300}", "too long"),
        (f"genes {'x' * 300} -o x.tsv", "too long"),
    ],
    ids=lambda value: value[:50],
)
def test_invalid_path_is_rejected_before_any_work(cli, files, command, cause):
    before = {path: path.read_bytes() for path in files.iterdir()}
    result = cli(*command.split())
    assert result.exit_code == 1 and cause in result.stderr
    assert {path: path.read_bytes() for path in files.iterdir()} == before


def test_symlink_target_is_written(cli, files):
    (files / "target").mkdir()
    (files / "out.tsv").symlink_to("target/real.tsv")
    cli("export", "m.npz", "-o", "out.tsv")
    assert (files / "out.tsv").is_symlink() and len(ggn.load("target/real.tsv")) == 3


@pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full")
@pytest.mark.parametrize("command", ["export m.npz", "nearest m.npz a --json", "--help"])
def test_full_disk_on_standard_output(files, command):
    with open("/dev/full", "w") as full:  # noqa: PTH123
        arguments = [sys.executable, "-m", "ggn", *command.split()]
        result = subprocess.run(arguments, stdout=full, stderr=subprocess.PIPE, text=True)
    assert result.returncode and result.stderr == (
        "Error: standard output: No space left on device\n"
    )


def test_corrupted_byte_gives_error_or_same_model(files):
    content, expected = (files / "m.npz").read_bytes(), ggn.load("m.npz").to_frame()
    error_count = 0
    for offset in range(len(content)):
        corrupted = bytearray(content)
        corrupted[offset] ^= 1 << offset % 8
        (files / "corrupted.npz").write_bytes(corrupted)
        try:
            assert ggn.load("corrupted.npz").to_frame().equals(expected), offset
        except ggn.GgnError as error:
            error_count += "corrupted.npz" in str(error)
    assert error_count > len(content) / 2


@pytest.mark.parametrize("fault", ["emptied", "truncated", "flipped bit", "unwritable"])
def test_corrupted_cache_entry_does_not_change_result(
    cli, tmp_path, monkeypatch, cache, caplog, fault
):
    for module in (graphs, matrix):
        monkeypatch.setattr(module, "_MIN_CACHED_BYTES", 0)
    ontology = write_obo(tmp_path / "body.obo", make_anatomy())
    terms = graphs.load_graph(ontology, graphs.GraphPurpose.ANNOTATE).ids[:9]
    (tmp_path / "genes.tsv").write_text("".join(f"g{k % 4}\t{x}\n" for k, x in enumerate(terms)))
    command = "match", tmp_path / "genes.tsv", "--ontology", ontology, "--gene", "g0"
    expected = cli(*command, "--measure", "ggn").stdout
    entries = list(cache.rglob("*.val"))
    assert len(entries) == 3
    for file in entries:
        data = bytearray(file.read_bytes())
        data[len(data) // 2] ^= 1
        file.write_bytes(data[: {"emptied": 0, "truncated": 300}.get(fault)])
    if fault == "unwritable":
        cache.rename(tmp_path / "gone")
        cache.write_text("a file instead of the directory")
    caplog.clear()
    assert cli(*command, "--measure", "ggn").stdout == expected and expected.count("\n") == 4
    assert ("is not cached" if fault == "unwritable" else "recomputing the entry") in caplog.text


def test_long_name_does_not_widen_other_names(cli, tmp_path):
    def measure_peak_memory(first_name):
        model = ggn.GaussianEmbedding(range(4000), *make_random_parameters(4000, 2, 0))
        model.labels = NodeLabels(to_string_array([first_name, *["name"] * 3999]))
        model.save(tmp_path / "m.npz")
        tracemalloc.start()
        assert cli("nearest", tmp_path / "m.npz", 1).exit_code == 0
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return peak

    measure_peak_memory("loads the code")
    assert (
        measure_peak_memory("x" * 5000) < measure_peak_memory("x") + 8e6
    )  # at full width, the names would take 80 MB
