import numpy as np
import pytest
from helpers import get_edge_set, make_anatomy
from workflow_helpers import WorkflowProject

import ggn
from ggn.apps.curation.benchmark.entries import PUBLISHED_SYSTEMS, TAXONOMIES, TAXONOMY_FILES
from ggn.apps.curation.benchmark.taxonomies import Taxonomy, compare_parents, compute_leaf_f1


def read_taxonomy(directory):
    return Taxonomy([directory / f"{directory.name}.{suffix}" for suffix in TAXONOMY_FILES])


def write_taxonomy(directory, terms, validation, test):
    """Each published system puts every term under "eye"."""
    directory.mkdir(parents=True)
    lines = {
        "terms": [f"{name}\t{name}" for name in terms],
        "desc": [f"{name}\t{name} is a {' of '.join(terms[name])}" for name in terms],
        "taxo": [f"{parent}\t{name}" for name in terms for parent in terms[name]],
        "terms.validation": map(list(terms).index, validation),
        "terms.test": map(list(terms).index, test),
    }
    for suffix, values in lines.items():
        (directory / f"{directory.name}.{suffix}").write_text("".join(f"{x}\n" for x in values))
    for system in PUBLISHED_SYSTEMS:
        rows = "".join(f"{name}\teye\t\n" for name in test)
        (directory / f"{system}.triplets").write_text(f"query\tparent\tchild\n{rows}")
    return directory


@pytest.mark.parametrize(
    ("name", "leaves", "published", "tolerance"),
    # On MeSH we count 0.394: a difference of less than one term in 559.
    [("mesh", 559, 0.393, 0.0015), ("semeval_food", 123, 0.643, 0.0005)],
)
def test_the_scorer_gives_the_published_f1(data, name, leaves, published, tolerance):
    """TacoPrompt on leaves, in Table 3 of arXiv 2505.19838."""
    taxonomy = read_taxonomy(data / "taxonomies" / name)
    new = taxonomy.get_held_out_terms("test")
    predictions = taxonomy.read_predictions(data / "taxonomies" / name / "tacoprompt.triplets")
    assert new.is_leaf.sum() == leaves
    assert compute_leaf_f1(predictions, new) == pytest.approx(published, abs=tolerance)


def test_the_seed_bridges_removed_terms(tmp_path):
    terms = {"a": [], "b": ["a"], "c": ["b"], "d": ["c", "a"], "e": ["c"], "f": ["e"]}
    taxonomy = read_taxonomy(write_taxonomy(tmp_path / "t", terms, "e", "cf"))
    assert set(get_edge_set(taxonomy.seed_graph)) == {("b", "a"), ("d", "b")}
    assert taxonomy.seed_graph.definitions.keys() == set("abd")
    new = taxonomy.get_held_out_terms("test")
    assert new.is_leaf.tolist() == [False, True] and new.texts.definitions == ["a b", "a e"]
    assert compare_parents(["a", "b"], new) == [False, True]
    assert (
        compute_leaf_f1([("b", "d"), ("b", "")], new) == 1
        and compute_leaf_f1([("b", ""), ("b", "d")], new) == 0
    )
    (tmp_path / "t/qen.triplets").write_text("query\tparent\tchild\nc\ta\t\n")
    with pytest.raises(ggn.GgnError, match=r"qen\.triplets: does not match"):
        taxonomy.read_predictions(tmp_path / "t/qen.triplets")


def test_the_target(tmp_path):
    project = WorkflowProject(tmp_path, data="data")
    terms = {
        name: make_anatomy()[name] for name in ("body", "organ", "tissue", "eye", "ear", "wall")
    }
    terms |= {"eye wall": ["eye"], "ear wall": ["ear"], "eye lid": ["eye"], "ear lobe": ["ear"]}
    for name in TAXONOMIES:
        directory = tmp_path / "data/taxonomies" / name
        write_taxonomy(directory, terms, ["ear wall"], ["eye lid", "ear lobe"])
    project.run("taxonomies")
    rows = project.read_table("taxonomies").set_index("method")
    assert set(rows["mean"]["temp"]) == {0.5} and set(rows["mean"]["suggest"]) == {1}
    assert set(rows["against"]["suggest"]) == set(PUBLISHED_SYSTEMS)
    np.testing.assert_allclose(rows["difference"], rows["mean"] - 0.5)
