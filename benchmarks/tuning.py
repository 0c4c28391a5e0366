"""Choose the prediction methods' settings on the development split, in as many trials each.

That split is CC of GO 2019-01-27: with edges hidden by a seed that is never reported, and against
2020-10-09. A trial's score is the mean reciprocal rank over the true edges of all three tasks, or,
for the entries of equal size, `map` on that graph. The first trial takes each setting's first
value. Every later one changes two settings of the best so far.

The three heads of the map from text also place the validation terms of MeSH and SemEval-Food, with
the sentence encoder. Their score is the mean of that mean reciprocal rank and the one above.

`suggest+trees` is no method of the benchmark. It is `suggest` with LightGBM in the place of its
network, and shows why the network stays.

Trials are added to tuning.tsv, and those that it contains are not run again.
"""

import json
import logging
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
from common import TINY, create_parser, get_benchmark_graph, select_size
from scipy.special import softmax
from threadpoolctl import threadpool_limits

import ggn
from ggn.apps.curation.benchmark.entries import TAXONOMIES, list_taxonomy_files
from ggn.apps.curation.benchmark.taxonomies import Taxonomy
from ggn.apps.curation.encoder import SentenceEncoder
from ggn.apps.curation.fit import build_training_set, fit_signals
from ggn.apps.curation.methods.entries import HEADS
from ggn.apps.curation.methods.text_map import fit as text_map
from ggn.apps.curation.model import Suggester
from ggn.apps.curation.network import compute_example_weights
from ggn.apps.curation.ranker import fit_ranker, select_calibration_examples
from ggn.apps.curation.settings import DEFAULT_ENCODER, RANKER_SETTINGS
from ggn.apps.curation.texts import get_term_texts
from ggn.apps.registry import register_applications
from ggn.baselines.registry import METHODS
from ggn.baselines.run import fit_method
from ggn.benchmark.tasks.prediction.queries import find_missing_edges, find_missing_terms
from ggn.benchmark.tasks.prediction.query_scorer import create_query_scorer
from ggn.embeddings.metrics.ranks import compute_ranks
from ggn.ontology import go
from ggn.ontology.holdout import remove_random_leaves, remove_random_parents
from ggn.ontology.readers.obo import read_obo

TRIALS = select_size(10, 1)
RECORD = Path(__file__).with_suffix(".tsv")
_DAMPING = [0.5, 0.0, 0.25, 0.75, 1.0]
_FEATURES = ["words pairs grams", "words", "grams", "words pairs", "words grams", "pairs grams"]
_VOTES = {
    "neighbours": [20, 5, 10, 40, 80],
    "power": [2.0, 1.0, 4.0, 8.0],
    "own": [0.5, 0.0, 1.0, 2.0],
}
_SHAPES = {
    "parameters": [32, 16, 64, 128],
    "samples_per_node": [100, 50, 200],
    "fade": [0.5, 0.25, 0.75],
    "near": [0.0, 0.1],
}
_EQUAL = {"samples_per_node": [300], "fade": [1.0, 0.85, 0.7], "near": [0.5, 0.25, 0.75]}
_PARENTS = {
    "dim": [32, 16, 64, 128],
    "epochs": [10, 6, 16],
    "learning_rate": [0.1, 0.05, 0.07, 0.15],
    "decay": [0.05, 0.0, 0.1, 0.25],
}
_LOSSES = {"loss": ["own", "softmax"]}
_LIGHTGBM = {"max_bin": 63, "num_threads": 1, "force_col_wise": True, "verbose": -1}
_HEAD = {
    "gain": [1.0, 0.7, 1.4, 2.0],
    "epochs": [8],
    "learning_rate": [0.07, 0.05, 0.1],
    "decay": [0.15, 0.08, 0.25],
    "dropout": [0.4, 0.3, 0.5],
}
SPACES = {
    "text-gaussians": {**_HEAD, "form": [1, 2, 4]},
    "text-points": {**_HEAD, "form": ["distance", "product"]},
    "text-boxes": {**_HEAD, "gain": [2.0, 2.8, 5.6, 4.0], "form": [1.5, 6.0, 3.0]},
    "parents-names": {
        "dim": [64, 96, 128],
        "epochs": [10, 6, 16],
        "learning_rate": [0.07, 0.05, 0.1],
        "decay": [0.15, 0.08, 0.25],
        "dropout": [0.4, 0.3, 0.5],
    },
    "parents": {**_PARENTS, "dropout": [0.3, 0.1, 0.5]},
    "suggest": {
        "width": [96, 64, 128],
        "epochs": [5, 4, 7],
        "learning_rate": [0.004, 0.002, 0.008],
        "dropout": [0.2, 0.1, 0.3],
        "misplaced": [1.0, 0.5, 2.0],
    },
    "suggest+trees": {
        "objective": ["lambdarank", "rank_xendcg", "binary"],
        "trees": [200, 100, 400],
        "learning_rate": [0.07, 0.04, 0.12],
        "num_leaves": [31, 15, 63],
        "min_data_in_leaf": [50, 20, 200],
        "feature_fraction": [0.2, 0.1, 0.4],
        "context": [True, False],
        "negatives": [10, 5, 20],
    },
    "poincare": {**_SHAPES, "learning_rate": [0.3, 0.2, 0.6, 1.0], "knob": [0.5, 0.0, 0.25, 0.75]},
    "order": {**_SHAPES, "learning_rate": [1.0, 0.5, 2.0, 4.0], **_LOSSES},
    "box": {**_SHAPES, "learning_rate": [2.0, 1.0, 4.0, 8.0], "knob": [0.1, 0.02, 0.3], **_LOSSES},
    "co-parents": {"hubs": _DAMPING, "siblings": _DAMPING},
    "three-steps": {"hubs": _DAMPING},
    "name-cosine": {"features": _FEATURES},
    "name-votes": {"features": _FEATURES, **_VOTES},
    "sentence-votes": {**_VOTES, "power": [8.0, 2.0, 4.0, 16.0]},
    "poincare+equal": {
        **_EQUAL,
        "learning_rate": [1.0, 0.5, 2.0],
        "knob": [0.75, 0.0, 0.5, 0.9, 1.0],
    },
    "order+equal": {**_EQUAL, "learning_rate": [2.0, 0.5, 1.0, 4.0], "loss": ["softmax", "own"]},
    "box+equal": {
        **_EQUAL,
        "learning_rate": [8.0, 4.0, 16.0],
        "knob": [0.1, 0.02, 0.3],
        "loss": ["softmax", "own"],
    },
}


class TreeRanker:
    """With `context`, the trees also see each feature's gap to the query's best candidate."""

    def __init__(self, examples, trees, context, negatives, **settings):
        import lightgbm

        self._context = context
        is_calibration = select_calibration_examples(
            examples, np.random.default_rng([0, 2])
        )  # as the network's
        used = np.flatnonzero(~is_calibration & examples.is_positive.any(1))
        # Candidates come best first, so the hard negatives are the likeliest to be kept.
        probabilities = negatives / (1 + np.arange(examples.is_positive.shape[1]))
        sampled = np.random.default_rng(0).random(examples.is_positive.shape) < probabilities
        selected = examples.is_positive | (examples.is_negative & sampled)
        rows = [self._add_context(examples.get_features([row]))[0, selected[row]] for row in used]
        labels, groups = examples.is_positive[used][selected[used]], selected[used].sum(1)
        weights = np.repeat(
            compute_example_weights(examples.corruptions[used], RANKER_SETTINGS["misplaced"]),
            groups,
        )
        data = lightgbm.Dataset(np.concatenate(rows), labels, group=groups, weight=weights)
        self._model = lightgbm.train(_LIGHTGBM | settings, data, trees)

    def _add_context(self, features):
        if not self._context:
            return features
        return np.concatenate([features, features - features.max(1, keepdims=True)], 2)

    def compute_scores(self, features, present):
        rows = np.concatenate(self._add_context(features))
        scores = self._model.predict(rows, raw_score=True, num_threads=1)
        return np.where(present, scores.reshape(present.shape), -1e4)

    def compute_probabilities(self, scores, query_type):
        """Uncalibrated, as a trial only looks at their order."""
        return softmax(scores, 1)


def build_development_tasks(data):
    if TINY:
        new_graph = ggn.read_graph(get_benchmark_graph("cc"))
        old_graph = remove_random_leaves(remove_random_parents(new_graph, seed=0), seed=0)
    else:
        new_graph, ontology = ggn.read_graph("go:cc"), read_obo(data / "go/go-2019-01-27.obo.gz")
        old_graph = ontology.to_graph(go.NAMESPACES["cc"], go.BENCHMARK_RELATIONS, condense=True)
    reduced = remove_random_parents(old_graph, seed=100)
    return {
        reduced: [find_missing_edges(reduced, old_graph)],
        old_graph: [
            find_missing_edges(old_graph, new_graph),
            find_missing_terms(old_graph, new_graph),
        ],
    }


@cache
def prepare_signals(graph):
    """The part of `suggest` that no trial changes."""
    texts = get_term_texts(graph)
    signals = texts, *fit_signals(graph, texts, (), seed=0)
    return build_training_set(graph, texts, without=(), seed=0), signals


def fit_model(name, graph, settings):
    if not name.startswith("suggest"):
        method = METHODS[name]
        return fit_method(vars(method), graph, method.get_settings("full") | settings)
    examples, signals = prepare_signals(graph)
    if name == "suggest":
        ranker = fit_ranker(examples, seed=0, **settings)
    else:
        ranker = TreeRanker(examples, **settings)
    return Suggester(graph, *signals, ranker, {"without": [], "features": examples.feature_names})


def score_settings(name, settings, split):
    if name.endswith("+equal"):
        graph = list(split)[1]
        return ggn.evaluate(graph, fit_model(name, graph, settings), threads=1)["map"]
    ranks = []
    for graph, tasks in split.items():
        scorer = fit_model(name, graph, settings).scorer(graph)
        ranks += [compute_ranks(each, create_query_scorer(scorer, graph, each)) for each in tasks]
    scores = [np.mean(1 / np.concatenate(ranks))]
    if name in HEADS and not TINY:
        ranks = [compute_validation_ranks(METHODS[name].fixed | settings, x) for x in TAXONOMIES]
        scores.append(np.mean(1 / np.concatenate(ranks)))
    return float(np.mean(scores))


@cache
def encode_taxonomy(name):
    taxonomy = Taxonomy([options.data / x.removeprefix("data/") for x in list_taxonomy_files(name)])
    new, encoder = taxonomy.get_held_out_terms("validation"), SentenceEncoder(DEFAULT_ENCODER)
    texts = (
        x.add_vectors(encoder, use_cache=True)
        for x in (get_term_texts(taxonomy.seed_graph), new.texts)
    )
    return (
        taxonomy.seed_graph,
        *texts,
        np.array([np.isin(taxonomy.seed_graph.ids, [*x]) for x in new.parents]),
    )


def compute_validation_ranks(settings, name):
    """Of each term's best true parent."""
    graph, texts, new, is_parent = encode_taxonomy(name)
    scores = text_map.train_text_map(graph, texts, 0, DEFAULT_ENCODER, **settings).score_texts(new)
    return 1 + (scores > np.where(is_parent, scores, -np.inf).max(1, keepdims=True)).sum(1)


def search_settings(name, space, split, record):
    rng, tried = np.random.default_rng(0), {}
    settings = {key: values[0] for key, values in space.items()}
    free = [key for key, values in space.items() if len(values) > 1]
    while len(tried) < min(TRIALS, np.prod([len(values) for values in space.values()])):
        if (text := json.dumps(settings)) not in tried:
            if (name, text) not in record:
                record[name, text] = round(score_settings(name, settings, split), 4)
                save_trials(record)
            tried[text] = record[name, text]
        settings = json.loads(max(tried, key=tried.get))
        for key in rng.choice(free, min(len(free), 2), replace=False):
            settings[key] = space[key][rng.integers(len(space[key]))]
    print(name, max(tried.values()), max(tried, key=tried.get), flush=True)


def read_trials():
    if TINY or not RECORD.exists():
        return {}
    return pd.read_csv(RECORD, sep="\t", quotechar="'", index_col=[0, 1])["score"].to_dict()


def save_trials(record):
    """Another search may have added its trials meanwhile."""
    if not TINY:
        rows = [(*key, value) for key, value in (read_trials() | record).items()]
        frame = pd.DataFrame(rows, columns=["method", "settings", "score"])
        frame.to_csv(RECORD, sep="\t", index=False, quotechar="'")


if __name__ == "__main__":
    register_applications()
    arguments = create_parser(__doc__, needs_data=True)
    offline = [name for name in SPACES if not name.startswith("sentence")]
    arguments.add_argument("methods", nargs="*", default=select_size(list(SPACES), offline))
    options = arguments.parse_args()
    logging.disable(logging.WARNING)
    threadpool_limits(1)
    split, record = build_development_tasks(options.data), read_trials()
    for name in options.methods:
        search_settings(name, SPACES[name], split, record)
