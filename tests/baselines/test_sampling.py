"""The sampling baselines: samples against their distributions, and steps against formulas."""

import numpy as np
import pytest
from gensim.models import Word2Vec
from helpers import make_random_dag
from scipy.sparse import block_diag
from scipy.special import expit
from sklearn.metrics.pairwise import cosine_similarity

import ggn
from ggn.baselines import line, sampling, sgd, skipgram, verse
from ggn.baselines.walks import PADDING, sample_walks
from ggn.ontology.sparse import build_float_adjacency

G6 = ggn.Graph.from_edges([(1, 0), (2, 0), (3, 1), (4, 1), (4, 2), (5, 4)])
DIRECTED, UNDIRECTED = (
    build_float_adjacency(G6, directed=True),
    build_float_adjacency(G6, directed=False),
)


def approx(expected, tolerance=2e-6):
    return pytest.approx(expected, abs=tolerance)


def compute_frequencies(nodes):
    return np.bincount(nodes.ravel(), minlength=6) / nodes.size


def compute_logistic_error(label, logit):
    return label - (expit(logit) if abs(logit) <= 6 else logit > 0)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.mark.parametrize("weights", [[1.0], [1.0] * 7, [0, 5.0, 0, 1, 100], np.arange(300.0) ** 3])
def test_alias_sampling(rng, weights):
    probabilities, table = (
        np.divide(weights, np.sum(weights)),
        sampling.build_alias_table(np.array(weights)),
    )
    acceptance = table[:, 0] / 2**32
    assert (acceptance + np.bincount(table[:, 1], 1 - acceptance, len(acceptance))) / len(
        acceptance
    ) == approx(probabilities, 1e-9)
    samples = np.empty(200_000, np.uint32)
    sampling.fill_weighted_samples(samples, table, sampling.generate_key(rng))
    assert np.bincount(samples, minlength=len(acceptance)) / len(samples) == approx(
        probabilities, 0.003
    )


def test_uniform_walks(rng):
    undirected = sample_walks(UNDIRECTED, 40, rng)
    assert sorted(undirected[:, 0]) == list(range(6)) and undirected.shape == (6, 40)
    assert UNDIRECTED.toarray()[undirected[:, :-1], undirected[:, 1:]].all()
    directed = np.vstack([sample_walks(DIRECTED, 5, rng) for _ in range(500)])
    from_five = directed[directed[:, 0] == 5]
    assert set(map(tuple, from_five.tolist())) == {(5, 4, 1, 0, -1), (5, 4, 2, 0, -1)}
    assert compute_frequencies(from_five[:, 2])[1] == approx(0.5, 0.07)


def test_node2vec_bias(rng):
    copies = block_diag([UNDIRECTED] * 200, "csr")
    path = sample_walks(copies, 30, rng, p=2, q=0.5) % 6
    after = path[:, 2:][(path[:, :-2] == 0) & (path[:, 1:-1] == 1)]
    assert compute_frequencies(after) == approx([1 / 9, 0, 0, 4 / 9, 4 / 9, 0], 0.025)


def test_line_noise():
    noise = [0.169491, 0.229729, 0.169491, 0.100780, 0.229729, 0.100780]
    assert line.compute_noise_probabilities(DIRECTED) == approx(noise)


@pytest.mark.parametrize("targets_first", [False, True])
@pytest.mark.parametrize(("dim", "spread"), [(3, 1), (200, 0.6)])
def test_steps_against_one_pair_at_a_time(rng, targets_first, dim, spread):
    """Among so few nodes the targets repeat, and at the larger size many logits are beyond ±6."""
    vectors, contexts = expected = rng.normal(0, spread, (2, 9, dim))
    initial, tables = expected.copy(), expected.astype(np.float32)
    samples = rng.integers(9, size=(12, 7), dtype=np.uint32)
    sgd.apply_steps(*tables, samples, np.zeros(6, np.float32), 0.02, targets_first)
    for source, *targets in samples:
        logits, update = contexts[targets] @ vectors[source], 0
        for k, target in enumerate(targets):
            step, old = (
                0.02 * compute_logistic_error(int(k == 0), logits[k]),
                contexts[target].copy(),
            )
            contexts[target] += step * vectors[source]
            update += step * (contexts[target] if targets_first else old)
        vectors[source] += update
    assert np.linalg.norm(tables - expected) < 1e-4 * np.linalg.norm(expected - initial)


@pytest.mark.parametrize("dim", [3, 200])
def test_verse_steps_against_the_originals(rng, dim):
    """The original computes each logit after the previous update, which differs little."""
    expected = rng.random((40, dim)) - 0.5
    initial, vectors = expected.copy(), expected.astype(np.float32)
    samples = rng.integers(40, size=(30, 5), dtype=np.uint32)
    samples[::7, 1] = samples[::7, 0]
    sgd.apply_steps(
        vectors, vectors, samples, np.log([40, *[40 / 3] * 3], dtype="f4"), 0.0025, True
    )
    for source, *targets in samples:
        for k, target in enumerate(targets):
            logit = expected[source] @ expected[target] - np.log(40 / 3 if k else 40)
            step = 0.0025 * compute_logistic_error(int(k == 0), logit)
            expected[target] += step * expected[source]
            expected[source] += step * expected[target]
    assert np.linalg.norm(vectors - expected) < 3e-3 * np.linalg.norm(expected - initial)


@pytest.mark.parametrize("directed", [True, False])
def test_verse_samples(monkeypatch, directed):
    chunks = []
    monkeypatch.setattr(verse, "apply_steps", lambda *arguments: chunks.append(arguments[2]))
    verse.fit_verse(G6, 0, "cpu", 8, 50_001, directed)
    samples = np.vstack(chunks)
    assert np.bincount(samples[:, 0]).tolist() == [50_001] * 6
    transitions = build_float_adjacency(G6, directed).toarray()
    transitions[0, 0] = directed  # a walk stays at a sink
    ranks = 0.15 * np.linalg.inv(np.eye(6) - 0.85 * transitions / transitions.sum(1, keepdims=True))
    for node in range(6):
        assert compute_frequencies(samples[samples[:, 0] == node, 1]) == approx(ranks[node], 0.006)
        assert compute_frequencies(samples[samples[:, 0] == node, 2:]) == approx([1 / 6] * 6, 0.006)


def test_skip_gram_matches_gensim_on_lists_of_words():
    """The padding is ignored, and the rows are in the order of the tokens."""
    graph, rng = make_random_dag(200, 0), np.random.default_rng(0)
    corpus = [sample_walks(build_float_adjacency(graph, directed=True), 12, rng) for _ in range(30)]
    sentences = [[str(token) for token in row if token != PADDING] for row in np.vstack(corpus)]
    settings = {"sg": 1, "vector_size": 16, "window": 5, "min_count": 0, "epochs": 5, "workers": 1}
    tables = [
        Word2Vec(sentences, seed=seed, **settings).wv[list(map(str, range(200)))] for seed in (1, 2)
    ]
    tables.append(skipgram.train_skip_gram(corpus, 200, 0, dim=16, window=5, epochs=5))
    expected, other_seed, actual = map(cosine_similarity, tables)
    assert np.abs(actual - expected).mean() < 1.2 * np.abs(other_seed - expected).mean()


def test_onto2vec_sentences(rng):
    sentences = skipgram.build_axioms(G6, False, rng)
    assert sorted(sentences.tolist()) == [[a, 6, b] for a, b in np.argwhere(DIRECTED.toarray())]
    assert skipgram.build_axioms(G6, True, rng).shape == (11, 3)
    graph = ggn.Graph.from_edges([("a", "b")], "abc")
    assert skipgram.build_axioms(graph, False, rng).tolist() == [[0, 3, 1], [2, PADDING, PADDING]]
