"""DeepWalk, node2vec and onto2vec: gensim's skip-gram on random walks and on axioms."""

import tempfile
from collections.abc import Iterable
from pathlib import Path

import numpy as np
from gensim.models import Word2Vec

from ggn.baselines.walks import PADDING, sample_walks
from ggn.core.validation import validate_integer
from ggn.embeddings.vectors import VectorEmbedding
from ggn.ontology.graph import Graph
from ggn.ontology.sparse import build_float_adjacency


def embed_walks(
    graph: Graph,
    seed: int,
    device: str,
    walks: int,
    length: int,
    directed: bool,
    p: float = 1,
    q: float = 1,
    **settings: int,
) -> VectorEmbedding:
    """node2vec, of which DeepWalk is the case p = q = 1."""
    edges, rng = build_float_adjacency(graph, directed), np.random.default_rng(seed)
    corpus = (sample_walks(edges, length, rng, p, q) for _ in range(walks))
    return VectorEmbedding(graph.ids, train_skip_gram(corpus, len(graph), seed, **settings))


def fit_onto2vec(
    graph: Graph, seed: int, device: str, inferred: bool, **settings: int
) -> VectorEmbedding:
    corpus = [build_axioms(graph, inferred, np.random.default_rng(seed))]
    vectors = train_skip_gram(corpus, len(graph) + 1, seed, **settings)
    return VectorEmbedding(graph.ids, vectors[:-1])


def build_axioms(graph: Graph, inferred: bool, rng: np.random.Generator) -> np.ndarray:
    """A sentence for each edge, or each ancestor pair if `inferred`, and for each isolated node.

    Token len(graph) is SubClassOf.
    """
    children, parents = (graph.path_lengths if inferred else graph.adjacency).nonzero()
    sentences = np.column_stack([children, np.full_like(children, len(graph)), parents])
    isolated = np.setdiff1d(np.arange(len(graph)), sentences)
    singletons = np.column_stack([isolated, np.full((len(isolated), 2), PADDING)])
    return np.vstack([rng.permutation(sentences), singletons]).astype(np.int32)


def train_skip_gram(
    corpus: Iterable[np.ndarray], token_count: int, seed: int, dim: int, window: int, epochs: int
) -> np.ndarray:
    """Return a vector for each token. Each row of an array in `corpus` is a padded sentence."""
    words, counts = [str(token) for token in range(token_count)], np.zeros(token_count, np.int64)
    # With one width for all words, indexing gives a sentence's text. PADDING selects the blank.
    padded_words = np.char.ljust(np.array([*words, ""], "S"), len(words[-1]) + 1)
    model = Word2Vec(
        sg=1,
        vector_size=dim,
        window=validate_integer("window", window, 1, 10**6),
        min_count=0,
        hs=0,
        negative=5,
        sample=1e-3,
        alpha=0.025,
        seed=seed,
        workers=1,  # more would not be deterministic
    )
    with tempfile.TemporaryDirectory() as directory:
        corpus_path = Path(directory) / "corpus.txt"
        with corpus_path.open("wb") as stream:
            for sentences in corpus:
                counts += np.bincount(sentences[sentences != PADDING], minlength=token_count)
                text = padded_words[sentences].view(np.uint8)
                text[:, -1] = ord("\n")
                stream.write(text.tobytes())
        # gensim divides by each count, and SubClassOf is absent from a graph without edges.
        model.build_vocab_from_freq(dict(zip(words, counts.clip(1).tolist(), strict=True)))
        model.train(corpus_file=str(corpus_path), total_words=int(counts.sum()), epochs=epochs)
    return model.wv[words]  # by key, as gensim orders its rows by frequency
