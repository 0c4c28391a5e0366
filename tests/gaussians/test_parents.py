import json

import numpy as np
import pandas as pd
import pytest
import torch
from helpers import CASES, ROOT, make_anatomy, make_random_dag, to_anatomy_id, write_obo
from sklearn.feature_extraction.text import TfidfVectorizer
from torch.distributions import Normal, kl_divergence

import ggn
from ggn.apps.registry import register_applications
from ggn.baselines.registry import METHODS
from ggn.gaussians import checkpoint
from ggn.gaussians.parents.model import VARIANCE_GAIN
from ggn.gaussians.parents.softmax import ParentSoftmaxBackend, compute_loss_and_gradients
from ggn.ontology.lexicon import Lexicon
from ggn.ontology.names import derive_names


def test_the_loss_and_its_gradient_against_autograd():
    rng = np.random.default_rng(0)
    outputs = [rng.normal(0, 0.4, (rows, 6)) for rows in (4, 9)]
    targets, log_weights, excluded = np.array([0, 3, 3, 8]), rng.random(9), ([0, 1, 1], [0, 3, 5])
    loss, *actual = compute_loss_and_gradients(*outputs, targets, log_weights, excluded)

    child, parent = tensors = [torch.tensor(x, requires_grad=True) for x in outputs]
    normals = (
        Normal(x[..., :3], (VARIANCE_GAIN * x[..., 3:] / 2).exp())
        for x in (parent[None], child[:, None])
    )
    scores, weights = -kl_divergence(*normals).sum(-1), torch.tensor(log_weights).repeat(4, 1)
    weights[excluded] = -torch.inf
    weights[range(4), targets] = 0
    expected = torch.nn.functional.cross_entropy(
        scores + weights, torch.tensor(targets), reduction="sum"
    )
    expected.backward()
    assert loss == pytest.approx(expected.item())
    for values, tensor in zip(actual, tensors, strict=True):
        np.testing.assert_allclose(values, tensor.grad, atol=1e-9)


def test_word_vectors_are_scikit_learns():
    names = [*make_anatomy(), "", "Eye, EYE-wall"]
    reference = TfidfVectorizer(binary=True).fit_transform(names)
    lexicon = Lexicon(names)
    values = lexicon.node_features.to_unit_vectors("words")
    np.testing.assert_allclose(
        (values @ values.T).toarray(), (reference @ reference.T).toarray(), atol=1e-6
    )
    lexicon.encode_names(["words that it never saw"])
    again = lexicon.encode_names(names).to_unit_vectors("words", "pairs", "grams")
    assert (again != lexicon.node_features.to_unit_vectors("words", "pairs", "grams")).nnz == 0


def test_ids_are_names_only_if_they_are_words():
    assert derive_names(["hot_dog.n.0123", "http://x.org/a#RedWine"]) == ["hot dog n", "Red Wine"]
    assert not derive_names([f"GO:{k:07}" for k in range(9)]) and not derive_names(["n1", "n2"])


def test_a_saved_model_embeds_new_names(cli, tmp_path):
    path, output = write_obo(tmp_path / "a.obo", make_anatomy(["eye vein"])), tmp_path / "m.npz"
    assert cli("train", path, "--objective", "parents", "--names", "-o", output).exit_code == 0
    model = ggn.load(output)
    actual = model.parents_for("Eye Vein", 2)
    assert {row.name for row in actual} == {"eye", "vein"}
    assert actual[0].id in cli("nearest", output, "eye vein", "--new", "-k", 1).stdout
    new, row = model.embed(["Eye Vein"]), model.ids.tolist().index(actual[0].id)
    normals = (
        Normal(*torch.tensor(np.array([x.mean[k], x.diag[k] ** 0.5])))
        for x, k in ((model, row), (new, 0))
    )
    assert actual[0].kl_as_ancestor == pytest.approx(kl_divergence(*normals).sum().item(), rel=1e-4)
    assert model.scorer(ggn.read_graph(path)).score_names(["eye vein"])[0, row] == pytest.approx(
        actual[0].kl_as_ancestor
    )
    assert {row.name for row in model.nearest("lung duct", 2, by="ancestors")} == {"lung", "duct"}
    assert model.kl("lung", "lung duct") < model.kl(to_anatomy_id("ear"), "lung duct")


def test_a_stored_encoder_gives_the_same_gaussians():
    actual = ggn.load(CASES / "parents.npz").embed("Naïve eye-vein")
    expected = json.loads((CASES / "parents.json").read_text())
    np.testing.assert_allclose([actual.mean[0], actual.diag[0]], expected, rtol=1e-5)


def test_an_interrupted_run_ends_with_the_same_bytes(tmp_path, monkeypatch, caplog):
    def train_bytes(name):
        ggn.train(make_random_dag(40, 0), objective="parents", dim=4, output=tmp_path / name)
        return (tmp_path / name).read_bytes()

    expected, epoch = train_bytes("complete.npz"), ParentSoftmaxBackend.run_epoch
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(checkpoint, "MIN_SAVE_INTERVAL", 0)
        patch.setattr(
            ParentSoftmaxBackend, "run_epoch", lambda self, k: epoch(self, k) + 0 / (k - 3)
        )
        train_bytes("interrupted.npz")
    assert train_bytes("interrupted.npz") == expected and "resuming" in caplog.text


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"names": True}, "only the objective parents"),
        ({"objective": "parents", "names": True}, "has no names"),
        ({"objective": "parents", "covariance": "low-rank"}, "diagonal"),
        ({"objective": "parents", "dim": 0}, "dim must be"),
    ],
)
def test_invalid_options_are_rejected(options, cause):
    with pytest.raises(ggn.GgnError, match=cause):
        ggn.train(make_random_dag(9, 0), **options)


def test_every_setting_is_that_of_its_best_trial():
    trials = pd.read_csv(ROOT / "benchmarks/tuning.tsv", sep="\t", quotechar="'")
    register_applications()
    trees = trials["method"] == "suggest+trees"  # an alternative that is not a registered method
    assert trials["score"][trees].max() < trials.query("method == 'suggest'")["score"].max()
    trials = trials[~trees]
    for name, method_trials in trials.groupby("method"):
        best = json.loads(method_trials.loc[method_trials["score"].idxmax(), "settings"])
        assert len(method_trials) <= 10
        assert best.items() <= METHODS[name].get_settings("full").items()
    assert trials["method"].nunique() == 17
