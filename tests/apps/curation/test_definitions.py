"""`suggest` on a graph in which only the definitions identify the parents."""

import io
import json
import os
import zlib
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

import ggn
from ggn.apps.curation import encoder, fit
from ggn.apps.curation.features.mentions import MentionSignal
from ggn.apps.curation.features.queries import build_link_matrices
from ggn.apps.curation.new_terms import read_new_terms, to_new_terms
from ggn.apps.curation.settings import DEFAULT_ENCODER, RANKER_SETTINGS
from ggn.apps.curation.texts import TermTexts, get_term_texts
from ggn.embeddings.load import load_model

KINDS = {"soup": "broth", "cheese": "curd", "wine": "vino", "bread": "loaf", "sauce": "gravy"}


@pytest.fixture
def menu(tmp_path, monkeypatch):
    monkeypatch.setattr("ggn.apps.curation.training_set.choose_fold_count", lambda graph: 4)
    stanzas, rng = ["[Term]\nid: food\nname: food\n"], np.random.default_rng(0)
    for kind, synonym in KINDS.items():
        stanzas.append(
            f'[Term]\nid: {kind}\nname: {kind}\nsynonym: "{synonym}" EXACT []\nis_a: food\n'
        )
        for other in rng.choice(list(KINDS), 16):
            name = "".join(rng.choice(list("bcdfgklmnp"), 7))
            text = f'def: "A {kind} that goes with {other}." []'
            stanzas.append(f"[Term]\nid: {name}\nname: {name}\n{text}\nis_a: {kind}\n")
    (tmp_path / "menu.obo").write_text("\n".join(stanzas))
    return tmp_path / "menu.obo"


class HashingEncoder:
    """A fake encoder that knows that "pottage" means soup."""

    source = checksum = "hashing"

    def encode(self, texts, threads=1):
        result = np.zeros((len(texts), 64), np.float16)
        for row, text in zip(result, texts, strict=True):
            row[[zlib.crc32(x.encode()) % 64 for x in text.replace("pottage", "soup").split()]] = 1
        return result

    encode_cached = encode


def test_a_definition_identifies_the_parent(cli, menu, tmp_path):
    result = cli("suggest", menu, "--name", "xyz", "--definition", "A wine that goes with soups.")
    rows = pd.read_csv(io.StringIO(result.stdout), sep="\t")
    assert rows["parent"][0] == "wine" and "definition names it" in rows["evidence"][0]
    inputs = pd.DataFrame(
        {"Definition": ["A soup that goes with wine", None, "A loaf"], "name": ["xyz", None, "q"]}
    )
    rows = ggn.suggest(menu, names=inputs, top=1)
    assert rows["parent"].tolist() == ["soup", "bread"]
    inputs.to_csv(tmp_path / "new.csv", index=False)
    result = cli("suggest", menu, "--names", tmp_path / "new.csv", "--top", 1)
    assert pd.read_csv(io.StringIO(result.stdout), sep="\t")["parent"].tolist() == ["soup", "bread"]
    assert ggn.suggest(menu, name="xyz", definition="A sauce", top=1)["parent"][0] == "sauce"


def test_invalid_queries_are_rejected_before_fitting(cli, menu, monkeypatch, tmp_path):
    monkeypatch.delattr(fit, "fit_suggester")
    assert "for each --name" in cli("suggest", menu, "--all", "--definition", "A soup").output
    with pytest.raises(ggn.GgnError, match="goes with name"):
        ggn.suggest(menu, names=["a"], definition="A soup")
    with pytest.raises(ggn.GgnError, match="two definitions"):
        ggn.suggest(menu, names={"name": ["a", "a"], "definition": ["A soup", "A wine"]})
    with pytest.raises(ggn.GgnError, match=r"pip install onnxruntime|needs tokenizer\.json"):
        ggn.suggest(menu, name="a", encoder=tmp_path)


def test_a_file_and_a_table_give_the_same_terms(tmp_path):
    (tmp_path / "n.tsv").write_text("name\tsynonyms\tdefinition\na\tb|c\t\nd\t\tAn e, or f\n")
    table = {"name": ["a", "d"], "synonyms": [["b", "c"], None], "definition": ["", "An e, or f"]}
    expected = TermTexts(["a", "d"], ["", "An e, or f"], ["b\nc", ""])
    assert read_new_terms(tmp_path / "n.tsv") == to_new_terms(table) == expected


def test_mentions_are_whole_words_within_a_phrase():
    graph = ggn.Graph.from_edges([("candy, hard", "candy"), ("candy", "berry"), ("can", "berry")])
    mentions = MentionSignal(build_link_matrices(graph), TermTexts.from_lists(graph.ids.tolist()))
    texts = ["A hard candy of berries", "Hard; candy", ""]
    result = mentions.find_mentions(TermTexts.from_lists([""] * 3, texts), None)
    assert set(zip(result.rows, graph.ids[result.nodes], result.is_maximal, strict=True)) == {
        (0, "candy, hard", True),
        (0, "candy", False),
        (0, "berry", True),
        (1, "candy", True),
    }


def test_an_encoder_is_used_stored_and_named(menu, monkeypatch, tmp_path, caplog):
    monkeypatch.setattr(
        "ggn.apps.curation.suggestions.select_encoder", lambda *sources: HashingEncoder()
    )
    rows = ggn.suggest(menu, name="xyz", definition="A pottage that goes with", top=1)
    assert rows["parent"][0] == "soup" and "using the sentence encoder hashing" in caplog.text

    graph = ggn.read_graph(menu)
    model = fit.fit_suggester(graph, 0, encoder=HashingEncoder(), **RANKER_SETTINGS)
    model.save(tmp_path / "model.npz")
    stored = load_model(tmp_path / "model.npz")
    assert stored.texts.columns == get_term_texts(graph).columns
    np.testing.assert_array_equal(stored.score_rows(np.arange(9)), model.score_rows(np.arange(9)))
    monkeypatch.setattr(HashingEncoder, "checksum", "another")
    with pytest.raises(ggn.GgnError, match="has changed"):
        stored.prepare_terms(TermTexts.from_lists(["xyz"]), HashingEncoder())


def test_the_default_encoder_is_downloaded_only_on_request(monkeypatch):
    inputs = []
    monkeypatch.setattr(encoder, "_PACKAGES", ())
    monkeypatch.setattr(encoder, "_find_file", lambda *arguments: inputs.append(arguments))
    assert encoder.select_encoder("none") is None and not inputs
    assert encoder.select_encoder(None) is None
    assert inputs == [(DEFAULT_ENCODER, "tokenizer.json", False)]


@pytest.mark.skipif(not os.environ.get("GGN_TEST_ENCODER"), reason="downloads two models")
def test_the_encoder_against_sentence_transformers():
    texts, ours = (
        ["a hard candy", "inflammation of the liver"],
        encoder.SentenceEncoder(DEFAULT_ENCODER),
    )
    unquantized = encoder.SentenceEncoder("sentence-transformers/all-MiniLM-L6-v2").encode(texts)
    # The first four dimensions, as sentence-transformers 6.4.0 computes them.
    expected = [[-0.0635, 0.0169, -0.0211, 0.0320], [0.0497, -0.0686, -0.0316, 0.0440]]
    np.testing.assert_allclose(unquantized[:, :4], expected, atol=2e-4)
    vectors = ours.encode(texts, threads=2)
    assert ((vectors * unquantized).sum(1) > 0.98).all()
    np.testing.assert_array_equal(ours.encode(texts[:1])[0], vectors[0])


@pytest.mark.parametrize(("limit", "expected"), [(100, 100), (1e30, 512), (None, 512)])
def test_texts_are_truncated_at_the_models_limit(tmp_path, monkeypatch, limit, expected):
    onnxruntime = pytest.importorskip("onnxruntime")
    model = {"type": "WordLevel", "vocab": {"a": 0, "?": 1}, "unk_token": "?"}
    tokenizer = {"version": "1.0", "model": model, "pre_tokenizer": {"type": "Whitespace"}}
    (tmp_path / "tokenizer.json").write_text(json.dumps(tokenizer))
    (tmp_path / "model.onnx").touch()
    if limit:
        (tmp_path / "tokenizer_config.json").write_text(json.dumps({"model_max_length": limit}))
    token_counts = []

    def run_network(outputs, inputs):
        token_counts.append(inputs["input_ids"].size)
        return [np.ones((1, token_counts[-1], 2))]

    session = SimpleNamespace(
        get_inputs=lambda: [SimpleNamespace(name="input_ids")], run=run_network
    )
    monkeypatch.setattr(onnxruntime, "InferenceSession", lambda *arguments: session)
    encoder.SentenceEncoder(str(tmp_path)).encode(["a " * 90, "a " * 1000])
    assert token_counts == [90, expected]
