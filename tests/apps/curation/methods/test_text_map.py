"""The heads against dense formulas in torch, and the map on terms that it has not seen."""

import numpy as np
import pytest
import torch
from torch.distributions import LowRankMultivariateNormal, kl_divergence
from torch.nn.functional import softplus

import ggn
from ggn.apps.curation.methods.entries import HEADS
from ggn.apps.curation.methods.text_map.fit import train_text_map
from ggn.apps.curation.methods.text_map.heads import WIDTH, create_head
from ggn.apps.curation.texts import TermTexts
from ggn.embeddings.load import load_model


def score_gaussians(child, parent, rank):
    def to_normal(outputs):
        parts = outputs.unflatten(-1, (2 + rank, -1))
        return LowRankMultivariateNormal(parts[:, :, 0], parts[:, :, 2:].mT, parts[:, :, 1].exp())

    return -kl_divergence(to_normal(parent), to_normal(child))


def score_points(child, parent, measure):
    return (child * parent if measure == "product" else -0.5 * (child - parent) ** 2).sum(-1)


def score_boxes(child, parent, half_side):
    (x, a), (y, b) = child.chunk(2, -1), parent.chunk(2, -1)
    side = -torch.logaddexp(-x - a, -y - b) - torch.logaddexp(x - a, y - b) + 2 * half_side
    return softplus(side).log().sum(-1)


@pytest.mark.parametrize(
    ("formula", "form", "spread"),
    [
        *((score_gaussians, rank, 0.5) for rank in (1, 2, 4)),
        *((score_points, measure, 1) for measure in ("distance", "product")),
        *((score_boxes, 1.5, spread) for spread in (0.3, 3)),
    ],
)
def test_scores_and_gradients(formula, form, spread):
    rng = np.random.default_rng(0)
    outputs = [rng.normal(0, spread, (rows, WIDTH)).astype(np.float32) for rows in (3, 5)]
    grad_scores = rng.normal(size=(3, 5)).astype(np.float32)
    head, scales = create_head(formula.__name__.removeprefix("score_"), form)
    scores, backward = head(*outputs)

    child, parent = (torch.tensor(x.astype(float), requires_grad=True) for x in outputs)
    expected = formula(child[:, None], parent[None], form)
    expected.backward(torch.tensor(grad_scores))
    assert len(scales) == WIDTH
    np.testing.assert_allclose(scores, expected.detach(), rtol=1e-4, atol=1e-4)
    for ours, tensor in zip(backward(grad_scores), (child, parent), strict=True):
        np.testing.assert_allclose(ours, tensor.grad, rtol=1e-3, atol=1e-3)


@pytest.mark.parametrize("name", HEADS)
@pytest.mark.parametrize("source", ["definition", "vector"])
def test_a_new_term_is_ranked_by_its_only_informative_input(tmp_path, name, source):
    kinds, rng = ["soup", "wine", "bread", "cheese"], np.random.default_rng(0)
    graph = ggn.Graph.from_edges((f"dish{k}", kinds[k % 4]) for k in range(60))
    directions = rng.normal(0, 0.1, (4, 3, 32))

    def build_texts(names, labels):
        if source == "definition":
            return TermTexts.from_lists(names, [f"A {kinds[k]} of the south" for k in labels])
        vectors = directions[labels] + rng.normal(0, 0.02, (len(labels), 3, 32))
        return TermTexts(*TermTexts.from_lists(names).columns, vectors.astype(np.float16))

    labels = [kinds.index((graph.parents(key) or [key])[0]) for key in graph]
    texts, method = build_texts(graph.ids.tolist(), labels), HEADS[name]
    train_text_map(graph, texts, 0, None, **method.fixed, **method.settings).save(
        tmp_path / "m.npz"
    )
    scores = load_model(tmp_path / "m.npz").score_texts(build_texts(["new"] * 4, range(4)))
    assert graph.ids[scores.argmax(1)].tolist() == kinds
