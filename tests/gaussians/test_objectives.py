"""A user-defined objective, which has no kernels."""

import sys
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from helpers import compute_dense_energies, compute_dense_losses, make_random_dag

import ggn
from ggn.gaussians import settings

GRAPH = make_random_dag(60, 0)


def compute_hinge_loss(rows):
    attraction = (rows.up > 0) * rows.energy
    repulsion = ((rows.down > 0) + rows.unrelated) * (9 - rows.energy).relu()
    return {"entailment": (attraction + repulsion).sum(1)}


@pytest.fixture(autouse=True)
def register_objective(monkeypatch):
    monkeypatch.setattr(settings, "OBJECTIVES", (*settings.OBJECTIVES, "hinge"))
    module = SimpleNamespace(loss=compute_hinge_loss)
    monkeypatch.setitem(sys.modules, "ggn.gaussians.objectives.hinge", module)


def compute_exact_loss(model):
    energy = compute_dense_energies(*(torch.tensor(x).double() for x in model.parameters))
    hinge_settings = settings.build_settings(60, objective="hinge")
    return compute_dense_losses(GRAPH, hinge_settings, energy).mean().item()


def test_the_fast_recipe_minimizes_a_custom_objective():
    model = ggn.train(GRAPH, objective="hinge", epochs=150, threads=1)
    assert ggn.evaluate(GRAPH, model)["auroc_ancestors_rest"] > 0.98
    assert model.history.epochs[-1][0] == pytest.approx(compute_exact_loss(model), rel=0.1)


def test_the_paper_recipe_minimizes_a_custom_objective():
    shorter, longer = (
        ggn.train(GRAPH, objective="hinge", recipe="paper", epochs=k, threads=1) for k in (20, 21)
    )
    losses = [row[0] for row in longer.history.epochs]
    assert (np.diff(losses) < 0).all() and losses[-1] == pytest.approx(
        compute_exact_loss(shorter), rel=1e-4
    )


@pytest.mark.parametrize("without", ["ancestors", "entailment"])
def test_disabling_a_missing_or_the_only_component_is_rejected(without):
    with pytest.raises(ggn.GgnError, match="hinge objective has only entailment"):
        ggn.train(GRAPH, objective="hinge", without=without)
