"""`similarity`, `nearest` and `export`, with ids, names and namespaces."""

import io
import json
import os
import subprocess
import sys

import networkx as nx
import numpy as np
import obonet
import pandas as pd
import pytest
from helpers import CASES, get_edge_set, make_random_dag, make_random_parameters, to_go_id

import ggn


def train_case(case, directory, **options):
    path = directory / "m.npz"
    ggn.train(ggn.read_graph(CASES / case, **options), epochs=40, device="cpu", output=path)
    return path


def parse_table(result):
    assert result.exit_code == 0, result.stderr
    return pd.read_csv(io.StringIO(result.stdout), sep="\t")


@pytest.fixture
def model():
    return ggn.GaussianEmbedding(list("abcdefgh"), *make_random_parameters(8, 3, 2))


def test_similarity_against_scipy(model):
    def compute_kl(p, q):
        difference, precision = p.mean - q.mean, np.linalg.inv(q.cov)
        return (
            (np.trace(precision @ p.cov) + difference @ precision @ difference - 3) / 2
            + q.entropy()
            - p.entropy()
        )

    a, b = model.to_scipy("a"), model.to_scipy("b")
    assert a.cov == pytest.approx(np.diag(model.diag[0]) + model.factor[0] @ model.factor[0].T)
    assert a.entropy() == pytest.approx(model.entropy()[0])
    assert model.kl("a", "b") == pytest.approx(compute_kl(a, b))
    assert model.similarity("a", "b") == pytest.approx(
        np.exp(-min(compute_kl(a, b), compute_kl(b, a)) / 5)
    )
    assert model.similarity("a", ["b", "a"]).tolist() == [model.similarity("b", "a"), 1]


def test_a_huge_factor_exports_to_scipy():
    model = ggn.GaussianEmbedding(["a"], [[0, 0]], [[0.01, 0.01]], [[[1e7], [1e7]]])
    assert model.to_scipy("a").entropy() == pytest.approx(model.entropy()[0])


def test_nearest_is_the_top_of_all_scores(model):
    others = list("bcdefgh")
    for by, distance in {
        "similarity": -model.similarity("a", others),
        "ancestors": model.kl(others, "a"),
        "descendants": model.kl("a", others),
    }.items():
        assert [n.id for n in model.nearest("a", 3, by=by)] == [
            others[k] for k in distance.argsort()[:3]
        ]
    assert len(model.nearest("a", 99)) == 7


@pytest.mark.parametrize(
    ("case", "query"),
    [
        *(("01_obsolete.obo", to_go_id(k)) for k in (4, 5)),
        *(("02_alt_id.obo", to_go_id(k)) for k in (8, 9)),
        *(("00_base.obo", x) for x in ("go:9900002", "http://purl.obolibrary.org/obo/GO_9900002")),
    ],
)
def test_alternative_ids_resolve_with_warning(cli, tmp_path, caplog, case, query):
    path = train_case(case, tmp_path)
    actual, expected = (
        parse_table(cli("similarity", path, x, to_go_id(3))) for x in (query, to_go_id(2))
    )
    assert actual.iloc[0, 2:].tolist() == expected.iloc[0, 2:].tolist()
    assert actual["kl_a_b"][0] < actual["kl_b_a"][0]  # G2 is the parent
    assert f"{query} is read as {to_go_id(2)}" in caplog.text
    assert set(parse_table(cli("nearest", path, query))["name"]) == {"cooking", "bread baking"}


@pytest.mark.parametrize(
    ("case", "options", "other", "causes"),
    [
        (
            "01_obsolete.obo",
            {},
            to_go_id(6),
            ["obsolete", f"consider {to_go_id(2)} or {to_go_id(3)}"],
        ),
        ("01_obsolete.obo", {}, "Bred baking", [f"nearest names: 'bread baking' {to_go_id(3)}"]),
        ("01_obsolete.obo", {}, to_go_id(7), ["unknown"]),
        ("07_cross_namespace.obo", {}, to_go_id(4), ["biological_process", "molecular_function"]),
        (
            "07_cross_namespace.obo",
            {"namespace": "bp"},
            to_go_id(4),
            ["biological_pro", "molecular_fun"],
        ),
    ],
)
def test_incomparable_terms_are_rejected(cli, tmp_path, case, options, other, causes):
    result = cli("similarity", train_case(case, tmp_path, **options), to_go_id(2), other)
    assert result.exit_code and all(cause in result.stderr for cause in [*causes, "m.npz"])


def test_names_are_printed_in_any_locale(tmp_path):
    command = [
        sys.executable,
        "-m",
        "ggn",
        "nearest",
        train_case("10a_utf8.obo", tmp_path),
        to_go_id(1),
    ]
    output = subprocess.check_output(command, env=os.environ | {"PYTHONIOENCODING": "cp1252"})
    assert "crème brûlée at 180 °C, ρ-test" in output.decode()


def test_namespaces_are_disjoint_unless_joined(tmp_path):
    model = ggn.load(train_case("07_cross_namespace.obo", tmp_path))
    assert [neighbour.id for neighbour in model.nearest(to_go_id(2))] == [to_go_id(1)]
    assert model.kl(to_go_id(2), to_go_id(4)) > 0
    text = (CASES / "07_cross_namespace.obo").read_text().replace("relationship: part_of", "is_a:")
    (tmp_path / "joined.obo").write_text(text)
    assert (
        0
        < ggn.load(train_case(tmp_path / "joined.obo", tmp_path)).similarity(
            to_go_id(2), to_go_id(4)
        )
        <= 1
    )


def test_invalid_pairs_keep_their_rows(cli, tmp_path, caplog):
    path, pairs = train_case("07_cross_namespace.obo", tmp_path), tmp_path / "pairs.csv"
    first, second, other = map(to_go_id, (1, 2, 4))
    rows = ["Term 1;Term 2", f"{second};{first}", f"{second};{other}", f"=cmd();{first}"]
    pairs.write_text("\n".join([*rows, f"{first};{first}"]))
    actual = parse_table(cli("similarity", path, "--pairs", pairs))
    assert actual["a"].tolist() == [to_go_id(2), to_go_id(2), "'=cmd()", to_go_id(1)]
    assert actual["similarity"].isna().tolist() == [False, True, True, False]
    assert "=cmd()" in caplog.text and "molecular_function" in caplog.text
    rows = json.loads(cli("similarity", path, "--pairs", pairs, "--json").stdout)["pairs"]
    assert [row["similarity"] for row in rows[1:]] == [None, None, 1]
    assert "would be lost" in cli("similarity", path, "--pairs", pairs, "-o", pairs).stderr


@pytest.mark.parametrize("name", ["t.tsv", "t.csv", "t.tsv.gz"])
@pytest.mark.parametrize("rank", [0, 2])
def test_an_exported_table_reads_back(cli, tmp_path, name, rank):
    model = ggn.GaussianEmbedding(
        ["007", "nan", "-a,b", '"c"'], *make_random_parameters(4, 3, rank)
    )
    model.save(tmp_path / "m.npz")
    cli("export", tmp_path / "m.npz", "-o", tmp_path / name)
    back = ggn.load(tmp_path / name)
    assert back.ids.tolist() == model.ids.tolist()
    for part in ("mean", "diag", "factor"):
        np.testing.assert_array_equal(getattr(back, part).astype(np.float32), getattr(model, part))
    assert pd.DataFrame(model.to_table()).shape == (4, 2 + 3 * (2 + rank))


def test_an_exported_table_with_a_retyped_header(tmp_path):
    (tmp_path / "t.csv").write_text("ID;Mean 1;Diag 1\n;nats;nats\n7;−1,5;2\n", encoding="utf-8")
    model = ggn.load(tmp_path / "t.csv")
    assert (model.ids.tolist(), model.mean.item(), model.diag.item()) == (["7"], -1.5, 2)


def test_format_1_model_supports_queries():
    model = ggn.load(CASES / "format1.npz")
    assert model.nearest(model.ids[0], 1)[0].id in model.ids[1:]


@pytest.mark.parametrize("seed", range(5))
def test_condensing_agrees_with_networkx(seed):
    network = nx.relabel_nodes(nx.gnm_random_graph(30, 40, seed, directed=True), str)
    merged = nx.condensation(network)
    name = {node: min(merged.nodes[node]["members"]) for node in merged}
    graph = ggn.read_graph(network, condense=True)
    assert graph.ids.tolist() == sorted(name.values())
    assert get_edge_set(graph) == {(name[a], name[b]) for a, b in merged.edges}


def test_a_merged_id_leads_to_its_cycle(cli, tmp_path):
    arguments = CASES / "06a_has_part_cycle.obo", "--relations", "is_a,part_of,has_part"
    assert "--condense" in cli("info", *arguments).stderr
    cli("train", *arguments, "--condense", "--epochs", 5, "-o", tmp_path / "m.npz")
    model = ggn.load(tmp_path / "m.npz")
    assert (
        model.ids.tolist() == [to_go_id(1), to_go_id(2)]
        and model.similarity(to_go_id(3), to_go_id(2)) == 1
    )


def test_networkx_graphs():
    graph = make_random_dag(30, 0, isolated=1)
    network = nx.DiGraph(get_edge_set(graph))
    network.add_nodes_from(graph.ids)
    assert ggn.info(network)["checksum"] == graph.checksum
    assert ggn.read_graph(network.reverse(), parent_first=True).checksum == graph.checksum
    assert np.isfinite(ggn.evaluate(network, ggn.train(network, epochs=3))["loss"])
    for bad, cause in ((nx.path_graph(3), "undirected"), (nx.DiGraph([(1, "1")]), "share")):
        with pytest.raises(ggn.GgnError, match=cause):
            ggn.read_graph(bad)


@pytest.mark.parametrize("relations", [None, "is_a,part_of"])
def test_obonets_graph_is_read_like_its_file(relations):
    path = CASES / "06a_has_part_cycle.obo"
    actual, expected = (
        ggn.read_graph(x, relations=relations) for x in (obonet.read_obo(path), path)
    )
    assert actual.checksum == expected.checksum
    assert actual.labels.names.tolist() == expected.labels.names.tolist()
