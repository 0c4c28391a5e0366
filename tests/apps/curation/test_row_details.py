"""The columns beside the parent: duplicates, the relation and the evidence."""

import numpy as np
import pandas as pd
import pytest
from helpers import make_anatomy, to_anatomy_id, write_obo

import ggn
from ggn.apps.curation.duplicates import find_duplicates
from ggn.apps.curation.relations import (
    build_edge_features,
    fit_relation_weights,
    group_edges_by_relation,
)
from ggn.ontology.lexicon import Lexicon
from ggn.ontology.names import get_node_names

EXTRA = f"""
[Term]
id: {to_anatomy_id("vein")}
def: "A vessel that leads to the heart." []

[Term]
id: {to_anatomy_id("kidney duct")}
synonym: "ureter" EXACT []
synonym: "urinary duct" RELATED []
synonym: "tube" EXACT []

[Term]
id: {to_anatomy_id("ear duct")}
synonym: "tube" EXACT []

[Term]
id: AN:1
name: valve, heart
is_a: {to_anatomy_id("body")}

[Term]
id: AN:2
name: heart
is_a: {to_anatomy_id("body")}
"""


@pytest.fixture(scope="module")
def body(tmp_path_factory):
    """A "lung vein" is a vein, and a part of the lung."""
    terms = make_anatomy(["eye vein"], [("skin wall", "skin")])
    path = write_obo(tmp_path_factory.mktemp("curator") / "body.obo", terms, extra=EXTRA)
    text = path.read_text()
    for organ in (to_anatomy_id(name) for name in terms if terms[name] == ["organ"]):
        text = text.replace(f"is_a: {organ}", f"relationship: part_of {organ}")
    path.write_text(text)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("ggn.apps.curation.training_set.choose_fold_count", lambda graph: 3)
        yield ggn.read_graph(path, relations="is_a,part_of")


def test_a_row_names_its_relation_and_defines_its_parent(body):
    rows = ggn.suggest(body, name="eye vein", top=2).set_index("parent_name")
    assert rows["relation"].to_dict() == {"eye": "part_of", "vein": "is_a"}
    assert rows["parent_definition"].to_dict() == {
        "eye": "",
        "vein": body.definitions[to_anatomy_id("vein")],
    }
    assert set(rows["duplicate_of"]) == {""}
    for query in ({"term": "skin wall", "top": 1}, {"all": True, "top": 5}):
        rows = ggn.suggest(body, **query).set_index(["query_name", "parent_name"])
        assert rows["relation"]["skin wall", "skin"] == "part_of"


def test_relations_of_held_out_terms():
    graph = ggn.read_graph("go:cc")
    names, edges = Lexicon(get_node_names(graph)).node_features, group_edges_by_relation(graph)
    is_held_out = np.random.default_rng(1).random(len(graph)) < 0.1
    training_edges = {relation: x[:, ~is_held_out[x[0]]] for relation, x in edges.items()}
    weights = fit_relation_weights(graph, names, training_edges)
    assert list(edges) == ["is_a", "part_of"]
    for label, endpoints in enumerate(edges.values()):
        children, parents = endpoints[:, is_held_out[endpoints[0]]]
        features = build_edge_features(graph, names, names.select_rows(children), parents)
        assert np.mean((features @ weights).argmax(1) == label) > 0.9


def test_duplicates_are_flagged_and_are_not_their_own_evidence(body, caplog):
    names = ["Ureter", "urinary duct", "ducts of the kidney", "kidneyduct"]
    rows = ggn.suggest(body, names=names, top=96)
    assert rows["query"].unique().tolist() == names
    assert set(rows["duplicate_of"]) == {to_anatomy_id("kidney duct")}
    assert set(rows["duplicate_name"]) == {"kidney duct"}
    assert "it is its synonym 'urinary duct'" in caplog.text and "'Ureter' is 'kid" in caplog.text
    assert not rows["evidence"].str.contains(to_anatomy_id("kidney duct")).any()
    # Only an exact synonym resolves to the term, and so gets none of its existing parents.
    assert set(rows["query"][rows["parent_name"] == "duct"]) == set(names[1:])


def test_evidence_never_cites_the_querys_own_edge(body):
    """Two terms are called "heart", so a term's edge to the one is like an edge to the other."""
    rows = pd.concat([ggn.suggest(body, terms=body.ids, top=96), ggn.suggest(body, all=True)])
    assert not any(f"({row.query})" in row.evidence for row in rows.itertuples())
    evidence = rows.query("query_name == 'heart wall' and parent == 'AN:2'")["evidence"].iloc[0]
    assert (
        "and 7 more such edges" in evidence
    )  # of ten walls: its own, the skin's, and the one shown


@pytest.mark.parametrize("name", ["heart", "Tube"])
def test_an_ambiguous_name_is_refused(body, cache, name):
    with pytest.raises(ggn.GgnError, match=rf"ambiguous: {name} .* several: AN:\d+, AN:\d+"):
        ggn.suggest(body, names=["eye vein", name])
    assert not cache.exists()


SPELLINGS = {
    "enhancerRNA": ["enhancer RNA", "Enhancer-RNAs"],
    "five_prime_UTR": ["5' UTR", "5′-UTRs"],
    "group_II_intron": ["group 2 intron", "intron of group two"],
    "alpha helix": ["α-helix"],
    "tumor fiber localization": ["tumour fibre localisation"],
    "heme sulfation": ["haem sulphation"],
    "Cajal body": ["Cajal's bodies"],
    "protein methylation": ["methylation of proteins", "protein methlyation"],
}
OTHERS = {
    "ER to Golgi transport": "Golgi to ER transport",
    "3'-5' helicase": "5'-3' helicase",
    "1,2-diol": "12-diol",
    "(+)-menthol": "(-)-menthol",
    "CD4+ cell": "CD4- cell",
    "DNA methylation": "DNA ethylation",
    "complex I": "complex II",
    "vitamin A": "vitamin",
}


def test_spelling_variants_match_and_other_terms_do_not(cache, tmp_path):
    terms = "".join(f"[Term]\nid: X:{k}\nname: {x}\n" for k, x in enumerate([*SPELLINGS, *OTHERS]))
    (tmp_path / "t.obo").write_text(terms)
    graph = ggn.read_graph(tmp_path / "t.obo")
    for name, spellings in SPELLINGS.items():
        for nodes in find_duplicates(graph, spellings).values():
            assert list(map(graph.vocabulary.get_name, nodes)) == [name]
    assert not any(find_duplicates(graph, list(OTHERS.values())).values())


def test_duplicates_in_the_sequence_ontology(data):
    graph = ggn.read_graph(data / "obo/so.obo")
    duplicates = find_duplicates(graph, ["long non-coding RNA", "enhancer RNA"])
    assert [graph.ids[x].tolist() for x in duplicates.values()] == [["SO:0001877"], ["SO:0001870"]]
