"""The trained model: one Gaussian for each node."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from functools import cached_property
from types import EllipsisType
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, Self, overload

import numpy as np
from numpy.typing import ArrayLike

from ggn.core.devices import require_torch
from ggn.core.errors import GgnError, format_truncated_list
from ggn.core.io.archive import Archive, write_arrays
from ggn.core.io.files import StrPath
from ggn.core.io.table import Row
from ggn.core.term_lists import Terms, is_scalar, to_single_term, to_term_pairs
from ggn.core.validation import validate_choice
from ggn.embeddings.base import NO_NAME_ENCODER_MESSAGE, BaseEmbedding, unwrap_if_scalar
from ggn.gaussians.checkpoint import TrainingHistory, get_history_path
from ggn.gaussians.energy import ROLES, EnergyScorer, compute_features
from ggn.gaussians.parameters import Parameters
from ggn.gaussians.table import build_label_columns, build_parameter_columns, read_columns
from ggn.ontology.graph import Graph
from ggn.ontology.labels import NodeLabels
from ggn.ontology.validation import align_rows, validate_array, validate_ids

if TYPE_CHECKING:
    import pandas as pd


class Gaussian(NamedTuple):
    """One term's N(mean, diag(diag) + factor @ factor.T)."""

    id: str
    name: str
    mean: np.ndarray
    diag: np.ndarray
    factor: np.ndarray

    @property
    def covariance(self) -> np.ndarray:
        return np.diag(self.diag) + self.factor @ self.factor.T


class GaussianEmbedding(BaseEmbedding):
    """Node ids[i] is the Gaussian N(mean[i], diag(diag[i]) + factor[i] @ factor[i].T).

    Attributes:
        ids: n strings.
        mean: shape (n, d).
        diag: shape (n, d), positive.
        factor: shape (n, d, r), with r = 0 for spherical and diagonal models.
        meta: the settings and provenance of the model, where they are recorded.

    `model[id]` is one Gaussian, and `id in model` works. Methods that take ids also take exact
    names, and alternative and replaced ids, with a warning.
    """

    kind = "gaussian"
    history: TrainingHistory | None = None
    child_parameters: Parameters | None = None  # if a node has a separate Gaussian as a child

    def __init__(
        self,
        ids: ArrayLike,
        mean: ArrayLike,
        diag: ArrayLike,
        factor: ArrayLike | None = None,
        meta: Mapping[str, Any] | None = None,
    ) -> None:
        self.mean, self.diag = validate_array("mean", mean, 2), validate_array("diag", diag, 2)
        no_factor = np.zeros((*self.mean.shape, 0), self.mean.dtype)
        self.factor = no_factor if factor is None else validate_array("factor", factor, 3)
        if not self.mean.shape == self.diag.shape == self.factor.shape[:2]:
            shapes = f"{self.mean.shape}, {self.diag.shape} and {self.factor.shape}"
            raise GgnError(f"mean, diag and factor need shapes (n, d), (n, d), (n, d, r): {shapes}")
        self.ids = validate_ids(ids, len(self.mean))
        if len(invalid_ids := self.ids[(self.diag <= 0).any(1)]):
            examples = format_truncated_list(invalid_ids)
            raise GgnError(f"variances in 'diag' must be positive, and are not for {examples}")
        if not isinstance(meta, Mapping | None):
            raise GgnError(f"meta must be a dict, got {type(meta).__name__}")
        self.meta: dict[str, Any] = dict(meta or {})

    @overload
    def __getitem__(self, terms: str) -> Gaussian: ...
    @overload
    def __getitem__(self, terms: Iterable[Any]) -> GaussianEmbedding: ...
    def __getitem__(self, terms: Terms) -> Gaussian | GaussianEmbedding:
        """Return one term's Gaussian or, for a list, the embedding of those terms."""
        rows = self._get_row_indices(terms)
        if is_scalar(terms):
            arrays = (array[rows[0]] for array in self.parameters)
            return Gaussian(str(self.ids[rows[0]]), self.vocabulary.get_name(rows[0]), *arrays)
        subset = self._select_rows(rows)
        validate_ids(subset.ids, len(rows))
        subset.labels = self.labels.select_nodes(rows)
        return subset

    def __repr__(self) -> str:
        n, dim, rank = self.factor.shape
        return f"<GaussianEmbedding of {n:,} nodes, dim {dim}, rank {rank}>"

    @overload
    def kl(self, a: str, b: str) -> float: ...  # type: ignore[overload-overlap]
    @overload
    def kl(self, a: Terms, b: Terms = ...) -> np.ndarray: ...
    def kl(self, a: Terms, b: Terms | EllipsisType = ...) -> float | np.ndarray:
        """Return KL(N_a ‖ N_b), which is low when `a` is a parent of `b`.

        It takes the same arguments as `similarity`.
        """
        rows = self.vocabulary.get_row_indices(x for pair in to_term_pairs(a, b) for x in pair)
        return unwrap_if_scalar(self.native_scorer.score(rows[1::2], rows[::2]), a, b)

    def entropy(self) -> np.ndarray:
        """Return the differential entropy of every node, in the order of `ids`."""
        return self.native_scorer.entropy()

    def features(
        self, terms: Terms | None = None, *, role: Literal["child", "parent"]
    ) -> np.ndarray:
        """Return a feature vector for each of `terms`, by default for all.

        The inner product of a's vector in the `role` "parent" with b's as "child" is `kl(a, b)`.
        """
        features = compute_features(self._select_parameters(terms, role), role)
        return features[0] if terms is not None and is_scalar(terms) else features

    def embed(self, names: Terms) -> GaussianEmbedding:
        """Return Gaussians for any `names`, which become their ids. Needs `train(names=True)`."""
        raise GgnError(NO_NAME_ENCODER_MESSAGE)

    def to_scipy(self, term: str) -> Any:
        """Return the Gaussian of `term` as a frozen `scipy.stats.multivariate_normal`."""
        from scipy import stats

        parameters = self._select_parameters(to_single_term(term), "parent")
        mean, diag, factor = (array[0].astype(np.float64) for array in parameters)
        # SciPy would reject the covariance matrix of a very large factor as singular.
        upper = np.linalg.qr(np.vstack([np.diag(np.sqrt(diag)), factor.T]), mode="r")
        cholesky = upper.T * np.sign(np.diag(upper))
        return stats.multivariate_normal(mean, stats.Covariance.from_cholesky(cholesky))

    def to_torch(
        self, terms: Terms | None = None, *, role: Literal["child", "parent"] | None = None
    ) -> Any:
        """Return `terms`, by default all, as a float64 batch of `LowRankMultivariateNormal`.

        `kl_divergence(model.to_torch(a), model.to_torch(b))` is `kl(a, b)`. A model of parents
        has two Gaussians for each term, so it needs the `role`: "parent" for a, "child" for b.
        """
        require_torch("to_torch")
        import torch

        if role is None and self.child_parameters:
            raise GgnError('a term has two Gaussians; pass role="parent" or role="child"')
        mean, diag, factor = self._select_parameters(terms, "parent" if role is None else role)
        if not factor.shape[2]:  # torch needs a rank of at least 1
            factor = np.zeros((*mean.shape, 1))
        index = 0 if terms is not None and is_scalar(terms) else slice(None)
        tensors: Any = (torch.tensor(x[index], dtype=torch.float64) for x in (mean, factor, diag))
        return torch.distributions.LowRankMultivariateNormal(*tensors)

    def to_table(self) -> dict[str, np.ndarray]:
        """Return columns by name, as `pandas.DataFrame` takes them and `ggn export` writes them."""
        columns = build_label_columns(self.ids, self.labels, self.entropy())
        columns |= build_parameter_columns(self.parameters)
        if self.child_parameters:
            columns |= build_parameter_columns(self.child_parameters, prefix="child_")
        return columns

    def to_frame(self) -> pd.DataFrame:
        """Return the columns of `to_table`, with the ids as the index."""
        import pandas as pd

        return pd.DataFrame(self.to_table()).set_index("id")

    def save(self, path: StrPath) -> None:
        """Write an .npz file and, for a model that was just trained, its history beside it."""
        write_arrays(path, self.to_arrays(), {**self.meta, "kind": self.kind})
        if self.history is not None:
            self.history.save(get_history_path(path))

    def to_arrays(self, labels: NodeLabels | None = None) -> dict[str, np.ndarray]:
        """Return the arrays of the .npz file, optionally with other `labels`."""
        arrays = {"ids": self.ids, **self.parameters._asdict()}
        arrays |= (self.labels if labels is None else labels).to_arrays()
        if self.graph:
            edges = self.graph.adjacency
            arrays |= {"parent_start": edges.indptr, "parent_rows": edges.indices}
        return arrays

    @classmethod
    def from_archive(cls, archive: Archive) -> Self:
        meta, factor = archive.read_meta(), archive.get("factor")
        embedding = cls(archive["ids"], archive["mean"], archive["diag"], factor, meta)
        embedding.labels = NodeLabels.from_archive(archive, len(embedding))
        embedding.graph = _read_graph(archive, embedding.ids)
        return embedding

    @classmethod
    def from_table(cls, header: list[str], rows: Iterator[Row]) -> Self:
        ids, parameters, labels = read_columns(header, rows)
        embedding = cls(ids, *parameters)
        embedding.labels = labels
        return embedding

    def scorer(self, graph: Graph) -> EnergyScorer:
        return self._select_rows(align_rows(graph, self.ids)).native_scorer

    @cached_property
    def native_scorer(self) -> EnergyScorer:
        return EnergyScorer(self.parameters, self.child_parameters)

    @property
    def parameters(self) -> Parameters:
        return Parameters(self.mean, self.diag, self.factor)

    def count_parameters_per_node(self) -> int:
        _, dim, rank = self.factor.shape
        is_spherical = bool((self.diag == self.diag[:, :1]).all())
        return dim * (1 + rank) + (1 if is_spherical else dim)

    def _select_parameters(self, terms: Terms | None, role: str) -> Parameters:
        validate_choice("role", role, ROLES)
        parameters = (role == "child" and self.child_parameters) or self.parameters
        return parameters if terms is None else parameters.take(self._get_row_indices(terms))

    def _select_rows(self, rows: np.ndarray) -> Self:
        """Return a model of `rows`, without labels, graph or validation."""
        subset = object.__new__(type(self))
        subset.ids, subset.meta = self.ids[rows], dict(self.meta)
        subset.mean, subset.diag, subset.factor = self.parameters.take(rows)
        subset.child_parameters = self.child_parameters and self.child_parameters.take(rows)
        return subset


def _read_graph(archive: Archive, ids: np.ndarray) -> Graph | None:
    """Return None if the edge arrays are absent, or are another tool's and hold no hierarchy."""
    start, parents = archive.get("parent_start"), archive.get("parent_rows")
    if start is None or parents is None or start.shape != (len(ids) + 1,):
        return None
    if parents.dtype.kind == "i" and parents.shape == (start[-1],):
        with suppress(ValueError, TypeError, IndexError):
            children = np.repeat(np.arange(len(ids), dtype=np.int32), np.diff(start))
            return Graph(ids, children, parents)
    return None
