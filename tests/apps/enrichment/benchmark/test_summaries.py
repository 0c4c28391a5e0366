import numpy as np
import pytest

from ggn.apps.enrichment.benchmark.summaries import TERMS_PER_GROUP, HubStudy


def test_gene_overlap_is_the_mean_within_groups():
    terms = np.arange(32)
    jaccard = np.random.default_rng(0).random((32, 32))
    jaccard = (jaccard + jaccard.T) / 2
    # Similarity grows with the common prefix of the terms' bits.
    similarity = 1 - np.frexp(terms[:, None] ^ terms)[1] / 6
    expected = [
        [
            np.mean([jaccard[k, k - k % size] for k in terms if k % size]),
            np.mean([jaccard[a, b] for a in terms for b in range(a - a % size, a)]),
        ]
        for size in TERMS_PER_GROUP
    ]
    study = HubStudy("test", [(None, terms, jaccard)])
    assert study.measure_gene_overlap(lambda *_: similarity, "complete") == pytest.approx(
        np.mean(expected, 0)
    )
