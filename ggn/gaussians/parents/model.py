"""Two diagonal Gaussians for every node: one as a parent, and one as a child."""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import Self

import numpy as np
from scipy.sparse import csr_array

from ggn.core.errors import GgnError, format_truncated_list
from ggn.core.io.archive import Archive, pack_strings, unpack_strings
from ggn.core.term_lists import NAME_COLUMNS, Terms, to_single_term, to_term_list
from ggn.core.validation import validate_integer
from ggn.embeddings.queries import Neighbour
from ggn.gaussians.embedding import GaussianEmbedding
from ggn.gaussians.energy import EnergyScorer, factorize
from ggn.gaussians.parameters import Parameters
from ggn.ontology.labels import NodeLabels
from ggn.ontology.lexicon import FEATURE_KINDS, Lexicon, PhraseFeatures
from ggn.ontology.validation import validate_array

# The factor from the encoder's outputs to log-variances. Stored encoders depend on it.
VARIANCE_GAIN = 1.5
_MAX_LOG_VARIANCE = 20


def compute_name_features(phrases: PhraseFeatures) -> csr_array:
    return phrases.to_unit_vectors(*FEATURE_KINDS)


def decode_gaussians(outputs: np.ndarray) -> Parameters:
    """A row of the encoder's `outputs` holds d means, and then d scaled log-variances."""
    mean, log_variance = np.hsplit(outputs, 2)
    diag = np.exp((VARIANCE_GAIN * log_variance).clip(-_MAX_LOG_VARIANCE, _MAX_LOG_VARIANCE))
    return Parameters(np.ascontiguousarray(mean), diag, np.zeros((*mean.shape, 0), mean.dtype))


def compute_child_features(child: Parameters) -> np.ndarray:
    """The product with `compute_parent_features` is −KL(parent ‖ child) + a constant per child."""
    return np.hstack([-0.5 / child.diag, child.mean / child.diag, np.ones_like(child.mean[:, :1])])


def compute_parent_features(parent: Parameters) -> np.ndarray:
    half_log_det = 0.5 * np.log(parent.diag).sum(1, keepdims=True)
    return np.hstack([parent.diag + parent.mean**2, parent.mean, half_log_det])


class NameEncoder:
    """`weights` has a row for each feature of the lexicon of the training `names`."""

    def __init__(
        self, names: list[str], weights: np.ndarray, lexicon: Lexicon | None = None
    ) -> None:
        self.names, self.weights = names, weights
        if lexicon:
            self.lexicon = lexicon

    @cached_property
    def lexicon(self) -> Lexicon:
        return Lexicon(self.names)

    def encode(self, phrases: PhraseFeatures) -> Parameters:
        features = compute_name_features(phrases)
        if features.shape[1] != len(self.weights):
            raise GgnError("'encoder' does not have a row for each feature of 'encoder_names'")
        return decode_gaussians(features @ self.weights)


class NameEnergyScorer(EnergyScorer):
    """Also scores new names as children."""

    def __init__(self, parents: Parameters, children: Parameters, encoder: NameEncoder) -> None:
        super().__init__(parents, children)
        self._encoder = encoder

    def score_names(self, names: Sequence[str]) -> np.ndarray:
        children = self._encoder.encode(self._encoder.lexicon.encode_names(names))
        return self._score_children(factorize(children, self._origin), slice(None))


class ParentChildEmbedding(GaussianEmbedding):
    """`mean` and `diag` are the nodes as parents. A divergence is from a parent to a child."""

    kind = "parents"
    ranks_parents = True
    child_parameters: Parameters
    encoder: NameEncoder | None = None

    def embed(self, names: Terms) -> GaussianEmbedding:
        if self.encoder is None:
            return super().embed(names)
        ids = list(dict.fromkeys(to_term_list(names, NAME_COLUMNS, skip_missing=True)))
        if not ids:
            raise GgnError("give at least one name")
        phrases = self.encoder.lexicon.encode_names(ids)
        # All names without a feature would get the same Gaussian.
        if unknown := [ids[k] for k in np.flatnonzero(compute_name_features(phrases).sum(1) == 0)]:
            examples = format_truncated_list(map(repr, unknown))
            raise GgnError(f"no name that the model knows is at all like {examples}")
        meta = {"settings": {"objective": "parents"}}
        return GaussianEmbedding(ids, *self.encoder.encode(phrases), meta=meta)

    def parents_for(self, name: str, top: int = 10) -> list[Neighbour]:
        top = validate_integer("top", top, 1, 10**9)
        child = self.embed(to_single_term(name, NAME_COLUMNS)).parameters
        (energies,) = EnergyScorer(self.parameters, child).score_rows(np.array([0])).tolist()
        return [
            Neighbour(
                str(self.ids[k]), self.vocabulary.get_name(k), math.nan, energies[k], math.nan
            )
            for k in np.argsort(energies, kind="stable")[:top]
        ]

    def to_arrays(self, labels: NodeLabels | None = None) -> dict[str, np.ndarray]:
        arrays = super().to_arrays(labels)
        arrays["child_mean"], arrays["child_diag"], _ = self.child_parameters
        if self.encoder:
            arrays["encoder"] = self.encoder.weights
            arrays["encoder_names"] = pack_strings(self.encoder.names)
        return arrays

    @classmethod
    def from_archive(cls, archive: Archive) -> Self:
        model = super().from_archive(archive)
        children = GaussianEmbedding(model.ids, archive["child_mean"], archive["child_diag"])
        if children.factor.shape != model.factor.shape:
            raise GgnError("'child_mean' must have the shape of 'mean', and 'factor' the rank 0")
        model.child_parameters = children.parameters
        if "encoder" in archive:
            weights = validate_array("encoder", archive["encoder"], 2)
            model.encoder = NameEncoder(unpack_strings(archive["encoder_names"]), weights)
        return model

    @cached_property
    def native_scorer(self) -> EnergyScorer:
        roles = self.parameters, self.child_parameters
        return NameEnergyScorer(*roles, self.encoder) if self.encoder else EnergyScorer(*roles)

    def count_parameters_per_node(self) -> int:
        return 4 * self.mean.shape[1]

    def _select_rows(self, rows: np.ndarray) -> Self:
        subset = super()._select_rows(rows)
        subset.encoder = self.encoder
        return subset
