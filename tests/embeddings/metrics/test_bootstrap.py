import numpy as np
import pytest
from helpers import make_random_dag, make_random_parameters
from scipy.stats import pearsonr
from sklearn.metrics import davies_bouldin_score, roc_auc_score

import ggn
from ggn.embeddings.metrics.bootstrap import bootstrap_measures
from ggn.embeddings.metrics.groups import score_groups
from ggn.embeddings.metrics.intervals import sample_bootstrap_counts
from ggn.embeddings.metrics.reconstruction import compute_measures, compute_node_measures
from ggn.ontology.sparse import expand_row_indices


def compute_davies_bouldin(first, second):
    labels = np.arange(len(first) + len(second)) < len(first)
    return davies_bouldin_score(np.append(first, second)[:, None], labels)


def test_replicate_equals_measure_on_resampled_nodes():
    graph = make_random_dag(200, 0)
    scorer = ggn.train(graph, epochs=15, device="cpu").scorer(graph)
    groups = score_groups(graph, scorer)
    by_node = compute_node_measures(graph, scorer, groups)
    actual, measures = (
        bootstrap_measures(graph, scorer, groups, by_node),
        compute_measures(graph, scorer, groups, by_node),
    )
    assert actual.keys() == measures.keys() - {"sampled_nodes"}
    for k, counts in enumerate(next(sample_bootstrap_counts(200, 5)).astype(int)):
        multiplicities = counts[expand_row_indices(graph.path_lengths)]
        up, down, lengths = (
            np.repeat(x, multiplicities) for x in (*groups[:2], graph.path_lengths.data)
        )
        rest = np.repeat(groups.rest, counts[groups.rest_nodes])
        is_rest = np.arange(len(up) + len(rest)) >= len(up)
        expected = {
            "pearson_ancestors": pearsonr(up, lengths)[0],
            "db_ancestors_descendants": compute_davies_bouldin(up, down),
            "db_ancestors_rest": compute_davies_bouldin(up, rest),
            "auroc_ancestors_rest": roc_auc_score(is_rest, np.append(up, rest)),
            "map": np.nanmean(np.repeat(by_node["map"], counts)),
            "loss": np.repeat(by_node["related"] + by_node["repulsion"], counts).mean(),
        }
        for name, value in expected.items():
            # The indices and the AUROC are accurate to first order.
            assert abs(actual[name][k] - value) < 0.25 * actual[name].std(), name


@pytest.mark.filterwarnings("error")
def test_a_graph_without_edges_has_undefined_replicates():
    graph = ggn.Graph.from_edges([], "abc")
    scorer = ggn.GaussianEmbedding(graph.ids, *make_random_parameters(3, 2, 1)).scorer(graph)
    groups = score_groups(graph, scorer)
    actual = bootstrap_measures(graph, scorer, groups, compute_node_measures(graph, scorer, groups))
    assert np.isnan(actual["map"]).all() and np.isfinite(actual["loss"]).all()
