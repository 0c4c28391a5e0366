import io
import tarfile

import numpy as np
import pytest
from helpers import get_edge_set, make_anatomy, make_random_dag, write_edges, write_obo

import ggn
from ggn.apps.curation.methods.heuristics import fit_link_rule, fit_name_rule
from ggn.benchmark.tasks.prediction.public import read_graph_source
from ggn.benchmark.tasks.prediction.queries import find_missing_edges, find_missing_terms
from ggn.benchmark.tasks.prediction.query_scorer import create_query_scorer
from ggn.benchmark.tasks.prediction.rankings import read_rankings
from ggn.benchmark.tasks.prediction.releases import validate_releases
from ggn.benchmark.tasks.prediction.score import score_model
from ggn.benchmark.tasks.steps import ScoreContext
from ggn.embeddings.metrics.ranks import compute_ranks
from ggn.ontology import go
from ggn.ontology.holdout import remove_random_leaves, remove_random_parents
from ggn.ontology.readers.extract import read_extract
from ggn.ontology.readers.matrix import write_matrix
from ggn.ontology.readers.obo import read_obo


def write_release(path, text, date=None):
    stanzas = (f"[Term]\nid: {line.replace('; ', chr(10))}\n" for line in text.strip().splitlines())
    path.write_text(f"format-version: 1.2\ndata-version: {date}\n\n" + "\n".join(stanzas))
    return ggn.read_graph(path)


def get_pairs(queries, graph, part):
    rows, columns = getattr(queries, part).nonzero()
    return set(zip(queries.ids[rows].tolist(), graph.ids[columns].tolist(), strict=True))


OLD_TERMS = """
root; name: root
a; name: old a; is_a: root
b; name: b; is_a: root
c; name: c; is_a: a
d; name: d; is_a: c
e; name: e; is_a: root
gone; name: gone; is_obsolete: true
"""
NEW_TERMS = """
root; name: root
a; name: edited a; is_a: b
b; name: b; is_a: root
c; name: c; is_a: a; is_a: e2
d; name: d; is_a: c; is_a: a; is_a: new
e2; name: e; alt_id: e; is_a: root
new; name: new; is_a: c
orphan; name: orphan; is_a: new
gone; name: gone; is_a: root
"""


def test_the_queries_of_two_releases(tmp_path):
    old, truth = (
        write_release(tmp_path / "1.obo", OLD_TERMS),
        write_release(tmp_path / "2.obo", NEW_TERMS),
    )
    edges, terms = find_missing_edges(old, truth), find_missing_terms(old, truth)
    assert get_pairs(edges, old, "positives") == {("a", "b"), ("c", "e")}
    assert edges.names.tolist() == ["old a", "c"]
    # b is an ancestor of c in the new release, so it is excluded. d, a descendant, is a negative.
    assert {y for x, y in get_pairs(edges, old, "excluded") if x == "c"} == {*"abce", "root"}
    assert get_pairs(terms, old, "positives") == get_pairs(terms, old, "excluded") == {("new", "c")}


def test_hidden_leaves_are_absent_from_the_training_file(tmp_path):
    full = ggn.read_graph(write_obo(tmp_path / "a.obo", make_anatomy()))
    graph = remove_random_leaves(full, 0)
    queries = find_missing_terms(graph, full)
    assert len(queries.ids) == 6 and queries.is_by_name
    assert get_pairs(queries, graph, "positives") == get_edge_set(full) - get_edge_set(graph)
    write_matrix(graph, tmp_path / "graph.npz", with_paths=True)
    stored = "".join(str(x.tolist()) for x in np.load(tmp_path / "graph.npz").values())
    assert not any(text in stored for text in [*queries.ids, *queries.names])


def test_invalid_pairs_of_releases_are_rejected(tmp_path):
    def get_error(*graphs):
        with pytest.raises(ggn.GgnError) as error:
            validate_releases(*graphs)
        return str(error.value)

    small, large = make_anatomy(["eye vein"]), make_anatomy()
    dated = [
        ggn.read_graph(write_obo(tmp_path / "a.obo", *x)) for x in ((small,), (large, "2021-01-01"))
    ]
    undated = [ggn.read_graph(write_edges(graph, tmp_path / "a.tsv")) for graph in dated]
    retiring = "[Term]\nid: AN:1\nis_obsolete: true\n"
    with_obsolete = [
        ggn.read_graph(write_obo(tmp_path / "a.obo", terms, None, extra))
        for terms, extra in ((large, "[Term]\nid: AN:1\n"), (small, retiring))
    ]
    for pair in (dated, undated, with_obsolete):
        validate_releases(*pair)
        assert "wrong order" in get_error(*pair[::-1])
    assert "same terms and edges" in get_error(undated[0], undated[0])
    assert "not releases of one ontology" in get_error(dated[0], make_random_dag(50, 0))
    (tmp_path / "b.obo").write_text((tmp_path / "a.obo").read_text().replace("name: ", "name: x"))
    assert "keep their name" in get_error(with_obsolete[0], ggn.read_graph(tmp_path / "b.obo"))


@pytest.mark.parametrize(
    "text",
    [
        "c\te\nc\tb\n",
        "My method\t\nc\te\nc\tb\n",
        "id,target\nc,e\nc,b\n",
        "My method\n\nQuery;Candidate;Score\nc;b;0,5\n;;\nc;e;0,9\nc;e;0,1\nc;nothing;1\n",
        "rank,parent_id,query\n2,b,C\n1,E,c\n",
        "query\trank\tparent\tparent_name\tprobability\nc\t1\te\te\t0.5\nc\t2\tb\tb\t0.5\n",
        "child parent distance\nc b 7\nc e 3\n",
    ],
)
def test_ranking_layouts(tmp_path, text):
    old, truth = (
        write_release(tmp_path / "1.obo", OLD_TERMS),
        write_release(tmp_path / "2.obo", NEW_TERMS),
    )
    (tmp_path / "r.txt").write_text(text)
    scores = read_rankings(tmp_path / "r.txt", old, find_missing_edges(old, truth))(slice(0, 2))
    assert old.ids[np.argsort(-scores[1])[:2]].tolist() == ["e", "b"]
    assert np.isfinite(scores).sum() == 2


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("c\te\t0.3\nc\tb\t0.2\n", "needs a header"),
        ("c\te\t1\nc\tb\t2\n", "needs a header"),
        ("query,parent,value\nc,e,3\n", "needs a header"),
        ("query,parent\nd,e\n", "such as a"),
        ("query,parent,score\nc,e,high\n", "line 2: 'high' is not a number"),
        ("query,parent\n", "ranks no node"),
        ("", "needs a header"),
    ],
)
def test_invalid_rankings_are_rejected(tmp_path, text, cause):
    old, truth = (
        write_release(tmp_path / "1.obo", OLD_TERMS),
        write_release(tmp_path / "2.obo", NEW_TERMS),
    )
    (tmp_path / "r.txt").write_text(text)
    with pytest.raises(ggn.GgnError, match=f"r.txt: .*{cause}"):
        read_rankings(tmp_path / "r.txt", old, find_missing_edges(old, truth))


def test_a_user_may_embed_the_new_terms_but_not_train_on_them(tmp_path):
    old, truth = (
        write_release(tmp_path / "1.obo", OLD_TERMS),
        write_release(tmp_path / "2.obo", NEW_TERMS),
    )
    write_matrix(old, tmp_path / "graph.npz", with_paths=True)
    find_missing_terms(old, truth).save(tmp_path / "truth.npz")
    files = ([str(tmp_path / f"{name}.npz")] for name in ("mine", "graph", "truth"))
    context = ScoreContext("mine", *files, "euclidean")
    model = ggn.VectorEmbedding([*old.ids, "new"], [[0], [1], [2], [3], [4], [5], [2.9]])
    model.save(context.models[0])
    assert score_model(context)["ranks"] == [2]
    model.meta["graph_checksum"] = truth.checksum
    model.save(context.models[0])
    with pytest.raises(ggn.GgnError, match="was trained on the test edges"):
        score_model(context)


def test_heuristics_match_reference_values():
    """Those of an independent prototype, which differs in small ways such as its tokeniser."""
    full = ggn.read_graph("go:cc")
    truth = read_extract(go.BUNDLED_LATER_PATH).to_graph(
        go.NAMESPACES["cc"], go.BENCHMARK_RELATIONS
    )
    graph = remove_random_parents(full, 0)
    hidden, new = find_missing_edges(graph, full), find_missing_terms(full, truth)
    assert hidden.positives.nnz == 459
    assert (find_missing_edges(full, truth).positives.nnz, new.positives.nnz) == (192, 207)
    for model, training, queries, expected in [
        (fit_link_rule(graph, 0, rule="children"), graph, hidden, 0.104),
        (fit_link_rule(graph, 0, rule="co-parents", hubs=1, siblings=0), graph, hidden, 0.201),
        (fit_name_rule(graph, 0, features="words"), graph, hidden, 0.308),
        (fit_name_rule(graph, 0, features="words", neighbours=20), graph, hidden, 0.381),
        (fit_name_rule(full, 0, features="words"), full, new, 0.260),
    ]:
        ranks = compute_ranks(
            queries, create_query_scorer(model.scorer(training), training, queries)
        )
        assert np.mean(1 / ranks) == pytest.approx(expected, abs=0.03)


def test_the_later_extract_is_its_release(data):
    source, extract = (
        read_obo(data / "go/go-basic-2026-01-23.obo.gz"),
        read_extract(go.BUNDLED_LATER_PATH),
    )
    assert {key: x._replace(definition="") for key, x in source.terms.items()} == extract.terms
    assert source.release == extract.release


def test_wordnets_database(tmp_path):
    nouns = (
        b"  1 A licence\n"
        b"00000010 03 n 01 entity 0 001 ~ 00000020 n 0000 | a thing @ 00000030 n\n"
        b"00000020 03 n 02 hot_dog 0 frank 1 002 @ 00000010 n 0000 + 00000030 v 0101 | food\n"
        b"00000030 03 n 01 Rex 0 001 @i 00000020 n 0000 | one\n"
    )
    with tarfile.open(tmp_path / "wn.tar.gz", "w:gz") as archive:
        member = tarfile.TarInfo("dict/data.noun")
        member.size = len(nouns)
        archive.addfile(member, io.BytesIO(nouns))
    graph = read_graph_source(str(tmp_path / "wn.tar.gz"), "wordnet")
    assert graph.labels.names.tolist() == ["Rex", "entity", "hot dog"]
    assert np.transpose(graph.adjacency.nonzero()).tolist() == [[0, 2], [2, 1]]
