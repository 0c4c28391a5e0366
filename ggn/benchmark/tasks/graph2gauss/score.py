"""The poster's measures: link prediction, unseen nodes, classes, efficiency and uncertainty."""

import warnings
from functools import partial
from typing import Any

import numpy as np
from scipy.sparse import csr_array
from scipy.stats import spearmanr
from sklearn.linear_model import LogisticRegressionCV
from sklearn.metrics import f1_score
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import normalize

from ggn.benchmark.tasks.graph2gauss.prepare import get_query_order
from ggn.benchmark.tasks.models import load_scored_model
from ggn.benchmark.tasks.steps import ScoreContext
from ggn.core.io.archive import Archive
from ggn.core.io.files import add_path_to_errors, describe_file
from ggn.embeddings.load import load_model
from ggn.embeddings.metrics.statistics import compute_auroc
from ggn.embeddings.scorer import Model
from ggn.gaussians.embedding import GaussianEmbedding
from ggn.graph2gauss.regression import PAIR_FEATURES, compute_pair_logits
from ggn.graph2gauss.splits import EdgeExamples
from ggn.ontology.graph import Graph
from ggn.ontology.network import to_attributed_graph

_LABEL_SPLIT_COUNT = 10
_DIVERSITY_HOPS = 3


def score_experiment(context: ScoreContext) -> dict[str, Any]:
    kind, _, choice = context.variant.partition("-")
    truth, network = Archive(context.truth[0]), to_attributed_graph(context.truth[1])
    test = EdgeExamples(truth["edges"], truth["non_edges"])
    nodes = Graph(network.ids, *np.empty((2, 0), int))
    assert network.attributes is not None and network.labels is not None
    record: dict[str, Any] = {"experiment": kind, "files": [describe_file(context.truth[1])]}
    record["pair_count"] = test.edges.shape[1] + test.non_edges.shape[1]
    record["choice"] = int(choice) if choice.isdigit() else choice or None
    if kind in ("inductive", "share", "links_by_regression"):
        weights = Archive(context.models[-1])
        for feature in PAIR_FEATURES:
            get_logits = partial(compute_pair_logits, feature, weights[feature], network.attributes)
            auc, precision = test.compute_metrics(get_logits)
            record |= {f"auc_{feature}": auc, f"average_precision_{feature}": precision}
    if kind == "links_by_regression":
        return record
    if kind == "inductive":
        from ggn.graph2gauss.model import Graph2Gauss

        model: Any = Graph2Gauss.load(context.models[0]).embed(network.attributes, device="cpu")
    else:
        model = load_scored_model(context, nodes)
    with add_path_to_errors(context.models[0]):
        record |= _score_links(model, nodes, test)
    record |= {"recipe": model.meta.get("recipe"), **model.meta.get("trace", {})}
    if kind == "links_and_classes":
        model = load_model(context.models[1], "gaussian")
        record |= _score_classes(model.mean, network.labels)
    elif kind == "sampling":
        is_edge = get_query_order(test) < test.edges.shape[1]
        scores_by_step = Archive(context.models[0])["answers"]
        record["auc"] = [compute_auroc(x[is_edge], x[~is_edge]) for x in scores_by_step]
    elif kind == "diversity":
        classes = count_nearby_classes(network.edges, network.labels, _DIVERSITY_HOPS)
        record |= _score_diversity(model.diag.mean(1), classes)
    elif kind == "dimensions":
        record |= _score_pruning(model, nodes, test) | {"classes": len(set(network.labels))}
    elif context.variant == "size-2":
        record |= {"points": model.mean.tolist(), "labels": network.labels.tolist()}
    return record


def _score_links(model: Model, nodes: Graph, test: EdgeExamples) -> dict[str, Any]:
    scorer = model.scorer(nodes)
    sign = 1 if scorer.higher_is_closer else -1
    auc, precision = test.compute_metrics(lambda pairs: sign * scorer.score(*pairs))
    return {"auc": auc, "average_precision": precision}


def _score_classes(means: np.ndarray, labels: np.ndarray) -> dict[str, Any]:
    """Return the mean F1 of a classifier that is trained on 10% of `labels`."""
    scores = []
    for seed in range(_LABEL_SPLIT_COUNT):
        train_x, test_x, train_y, test_y = train_test_split(
            normalize(means), labels, train_size=0.10, stratify=labels, random_state=seed
        )
        # Weakly regularised candidates do not converge, and rare classes miss some folds.
        with warnings.catch_warnings(action="ignore"):
            predicted = LogisticRegressionCV().fit(train_x, train_y).predict(test_x)
        scores.append([f1_score(test_y, predicted, average=kind) for kind in ("micro", "macro")])
    micro, macro = np.mean(scores, axis=0).tolist()
    return {"micro_f1": micro, "macro_f1": macro, "node_count": len(test_y)}


def _score_diversity(uncertainty: np.ndarray, classes: np.ndarray) -> dict[str, Any]:
    groups = {int(number): uncertainty[classes == number] for number in np.unique(classes)}
    rho, p = spearmanr(classes, uncertainty) if len(groups) > 1 else (np.nan, np.nan)
    return {
        "diversity": list(groups),
        "nodes": [len(group) for group in groups.values()],
        "mean": [float(group.mean()) for group in groups.values()],
        "sd": [float(group.std()) for group in groups.values()],
        "spearman": float(rho),
        "p": float(p),
    }


def _score_pruning(model: GaussianEmbedding, nodes: Graph, test: EdgeExamples) -> dict[str, Any]:
    variances = np.array(model.meta["trace"]["variance"][-1])
    subsets = (variances.argsort()[:count] for count in range(1, len(variances) + 1))
    pruned = (GaussianEmbedding(model.ids, model.mean[:, k], model.diag[:, k]) for k in subsets)
    aucs = [_score_links(smaller, nodes, test)["auc"] for smaller in pruned]
    return {"latent_dimension": count_low_variances(variances), "auc_by_dim": aucs}


def count_nearby_classes(edges: csr_array, labels: np.ndarray, hops: int) -> np.ndarray:
    """Count the classes within `hops` undirected hops of each node, its own included."""
    is_reached = labels[:, None] == np.unique(labels)
    for _ in range(hops):
        is_reached = is_reached | ((edges + edges.T) @ is_reached > 0)
    return is_reached.sum(1)


def count_low_variances(variances: np.ndarray) -> int:
    """Count the `variances` below the widest gap between their logarithms."""
    return int(np.diff(np.sort(np.log(variances))).argmax()) + 1
