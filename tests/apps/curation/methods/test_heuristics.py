import numpy as np
import pytest
from helpers import make_anatomy, write_obo

import ggn
from ggn.apps.curation.encoder import SentenceEncoder
from ggn.apps.curation.methods import heuristics
from ggn.embeddings.load import load_model


def test_votes_use_sentence_vectors_that_are_encoded_once(tmp_path, cache, monkeypatch):
    encoded_names = []

    class LetterCounter(SentenceEncoder):
        def __init__(self, source):
            self.checksum = source

        def encode(self, texts, threads=1):
            encoded_names.extend(texts)
            counts = np.array([np.bincount(list(text.encode()), minlength=128) for text in texts])
            return (counts / np.linalg.norm(counts, axis=1, keepdims=True)).astype(np.float16)

    monkeypatch.setattr(heuristics, "SentenceEncoder", LetterCounter)
    graph = ggn.read_graph(write_obo(tmp_path / "a.obo", make_anatomy()))
    for _ in range(2):
        model = heuristics.fit_name_rule(graph, 0, encoder="some/model", neighbours=1)
    assert sorted(encoded_names) == sorted(make_anatomy())
    model.save(tmp_path / "m.npz")
    rows = load_model(tmp_path / "m.npz").scorer(graph).score_names(["eye", "vein eye"])
    assert [set(graph.labels.names[row > 0]) for row in rows] == [{"organ"}, {"eye", "vein"}]


def test_a_missing_extra_is_reported(monkeypatch):
    monkeypatch.setattr("ggn.apps.curation.encoder.find_spec", lambda name: None)
    with pytest.raises(ggn.GgnError, match="needs `pip install onnxruntime"):
        heuristics.fit_name_rule(ggn.Graph.from_edges([("oak", "tree")]), 0, encoder="some/model")
