import networkx as nx
import numpy as np
import pytest
from helpers import CASES, get_edge_set, make_chain, make_random_dag
from scipy.sparse import csgraph, load_npz

import ggn
from ggn.ontology import go
from ggn.ontology.paths import (
    build_ancestor_index,
    build_related_pair_index,
    compute_depth_first_order,
    compute_root_distances,
)
from ggn.ontology.readers.extract import read_extract, write_extract
from ggn.ontology.readers.obo import read_obo


@pytest.mark.parametrize("seed", range(8))
def test_path_lengths_and_statistics_against_scipy_and_networkx(seed):
    graph = make_random_dag(60, seed, roots=1 + seed % 3, isolated=seed % 2)
    dense = csgraph.shortest_path(graph.adjacency, unweighted=True)
    np.testing.assert_array_equal(graph.path_lengths.toarray(), np.nan_to_num(dense, posinf=0))
    roots = graph.adjacency.sum(1) == 0
    distances = compute_root_distances(graph.path_lengths)
    np.testing.assert_array_equal(distances, dense[:, roots].min(1))
    digraph = nx.from_scipy_sparse_array(graph.adjacency, create_using=nx.DiGraph)
    assert ggn.info(graph)["clustering"] == pytest.approx(nx.average_clustering(digraph))


@pytest.mark.parametrize("seed", range(4))
def test_pair_indices_break_ties_in_node_order(seed):
    graph = make_random_dag(40, seed, roots=2, isolated=1)
    order, lengths = compute_depth_first_order(graph), graph.path_lengths.toarray()
    pair_index, ancestor_index = (
        build_related_pair_index(graph, order),
        build_ancestor_index(graph, order),
    )
    slot_nodes, related = order[pair_index.get_slot_nodes()], order[pair_index.node]
    np.testing.assert_array_equal(
        pair_index.get_signed_lengths(), (lengths - lengths.T)[slot_nodes, related]
    )
    np.testing.assert_array_equal(related[pair_index.mirror], slot_nodes)
    assert len(related) == 2 * len(ancestor_index.node) == 2 * graph.path_lengths.nnz
    for i, node in enumerate(order):
        if (up := lengths[node]).any():
            assert related[pair_index.farthest[i, 0]] == up.argmax()
            assert order[ancestor_index.node[ancestor_index.farthest[i, 0]]] == up.argmax()
        if (down := lengths[:, node]).any():
            assert related[pair_index.farthest[i, 1]] == down.argmax()
            assert order[ancestor_index.farthest[i, 2]] == down.argmax()


@pytest.mark.parametrize(
    ("name", "counts", "checksum"),
    [
        ("bp", (28890, 67232, 683596), "93dce83966338b7f"),
        ("cc", (4196, 6904, 44777), "d4a0e52035bab382"),
        ("mf", (11178, 13506, 71961), "51e5d12b295e5080"),
    ],
)
def test_bundled_graphs(name, counts, checksum):
    info = ggn.info(f"go:{name}")
    assert (info["nodes"], info["edges"], info["ancestor_pairs"]) == counts
    assert info["checksum"].startswith(checksum)


def test_bundled_extract_equals_the_official_file(data):
    official = read_obo(data / "go/go-basic-2020-10-09.obo.gz")
    extract = read_extract(go.BUNDLED_PATH)
    assert {
        key: x._replace(synonyms="", definition="") for key, x in official.terms.items()
    } == extract.terms
    assert official.release == extract.release


@pytest.mark.parametrize(
    ("name", "pairs", "clustering"),
    [("bp", 684404, 0.0401), ("cc", 44777, 0.02646), ("mf", 73010, 0.00072)],
)
def test_path_lengths_equal_the_authors(data, name, pairs, clustering):
    graph = ggn.read_graph(data / f"ggn-authors/graphs/{name}!adj.npz")
    reference_path = data / f"ggn-authors/graphs/{name}!spmat.npz"
    assert graph.path_lengths.nnz == pairs
    assert (graph.path_lengths != load_npz(reference_path)).nnz == 0
    assert ggn.read_graph(reference_path).checksum == graph.checksum
    assert ggn.info(graph)["clustering"] == pytest.approx(clustering, rel=0.01)


def test_checksum_ignores_edge_order_and_duplicates():
    edges = sorted(get_edge_set(make_random_dag(30, 0)))
    checksum = ggn.Graph.from_edges(edges).checksum
    assert ggn.Graph.from_edges(edges[::-1] + edges[:2]).checksum == checksum
    assert ggn.Graph.from_edges(edges[1:]).checksum != checksum


def test_cycle_error_lists_only_the_cycle():
    edges = [("a", "b"), ("b", "c"), ("c", "d"), ("d", "b"), ("d", "root")]
    with pytest.raises(ggn.GgnError, match=r"cycle of 3 nodes: b -> c -> d -> b \(--condense"):
        ggn.Graph.from_edges(edges)


def test_extract_round_trip(tmp_path):
    ontology = read_obo(CASES / "03_qualifiers.obo")
    write_extract(ontology, tmp_path / "a.json.xz")
    assert read_extract(tmp_path / "a.json.xz") == ontology


def test_depth_first_order_visits_the_last_child_first():
    graph = ggn.Graph.from_edges(map(tuple, ["ba", "ca", "db", "dc", "fe"]))
    assert "".join(graph.ids[compute_depth_first_order(graph)]) == "acdbef"


def test_from_edges_accepts_the_triples_of_edges():
    graph = ggn.read_graph(CASES / "06a_has_part_cycle.obo", relations="is_a,part_of")
    copy = ggn.Graph.from_edges(graph.edges())
    assert (copy.checksum, copy.edges()) == (graph.checksum, graph.edges())
    assert ggn.Graph.from_edges(make_chain(3).edges()).checksum == make_chain(3).checksum


@pytest.mark.parametrize("edge", [("a", "b", "is_a"), ("a", "b", 0.5), ("a",), "ab", None])
def test_from_edges_rejects_other_rows(edge):
    with pytest.raises(ggn.GgnError, match="an edge is a child and a parent"):
        ggn.Graph.from_edges([edge])


def test_too_many_ancestor_pairs_are_refused():
    with pytest.raises(ggn.GgnError, match="more than 50,000,000 ancestor pairs"):
        ggn.info(make_chain(100_000))
    edges = get_edge_set(make_chain(5))
    assert ggn.info(ggn.Graph.from_edges(edges, max_pairs=10))["ancestor_pairs"] == 10
    with pytest.raises(ggn.GgnError, match="more than 9 "):
        ggn.info(ggn.Graph.from_edges(edges, max_pairs=9))
