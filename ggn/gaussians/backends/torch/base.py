"""The state and the optimizer of a back end whose parameters are torch tensors."""

from collections.abc import Mapping

import numpy as np
import torch
from torch import Tensor

from ggn.gaussians.backends.base import GaussianBackend
from ggn.gaussians.backends.torch.features import FeatureMap
from ggn.gaussians.objectives import PairBatch, compute_node_losses, estimate_max_path_length
from ggn.gaussians.parameters import Parameters
from ggn.gaussians.schedule import AdamStep
from ggn.gaussians.settings import MIN_VARIANCE, TrainingSettings
from ggn.ontology.graph import Graph


class TorchBackend(GaussianBackend):
    """`_state` has the shape (3, parameters, nodes): the values, and Adam's two moments.

    A node's parameters are its mean, the columns of its factor, and its variances, of which a
    spherical model has one. The torch and Triton back ends can resume each other's checkpoints.
    """

    def __init__(
        self, graph: Graph, settings: TrainingSettings, initial: Parameters, device: str
    ) -> None:
        self._settings, self._device, self._node_count = settings, device, len(graph)
        self._max_path_length = estimate_max_path_length(graph)
        self._features = FeatureMap(settings.dim, settings.rank, device)
        self._variance_count = 1 if settings.covariance == "spherical" else settings.dim
        parameter_count = (settings.rank + 1) * settings.dim + self._variance_count
        values = initial.to_stacked().reshape(len(graph), -1).T[:parameter_count]
        self._state = torch.zeros((3, *values.shape), device=device)
        self._state[0] = self._to_tensor(values)

    def get_parameters(self) -> Parameters:
        vectors, variances = self._split_parameters(self._state[0])
        stacked = torch.cat([vectors, variances[None]])
        return Parameters.from_stacked(stacked.permute(2, 0, 1).cpu().numpy())

    def get_state(self) -> dict[str, np.ndarray]:
        return {"state": self._state.cpu().numpy().copy()}

    def set_state(self, state: Mapping[str, np.ndarray]) -> None:
        self._state.copy_(torch.from_numpy(state["state"]))

    def _split_parameters(self, values: Tensor) -> tuple[Tensor, Tensor]:
        """Return [μ, P]ᵀ of shape (r + 1, d, nodes), and the clamped variances (d, nodes)."""
        vectors, diag = values.split([len(values) - self._variance_count, self._variance_count])
        # Unlike `clamp`, this keeps the gradient at the bound, where the fast recipe projects to.
        variances = diag.masked_fill(diag < MIN_VARIANCE, MIN_VARIANCE)
        dim = self._settings.dim
        return vectors.unflatten(0, (-1, dim)), variances.expand(dim, -1)

    def _compute_losses(self, energy: Tensor, lengths: Tensor, unrelated: Tensor) -> Tensor:
        """`lengths` are negative for descendants. Rounding can make `energy` negative."""
        energy, up, down = (values.clamp(min=0) for values in (energy, lengths, -lengths))
        pairs = PairBatch(energy, up, down, unrelated, self._max_path_length)
        return compute_node_losses(pairs, self._settings)

    def _to_tensor(self, array: np.ndarray) -> Tensor:
        dtype = torch.float32 if array.dtype.kind == "f" else None
        return torch.as_tensor(np.ascontiguousarray(array), dtype=dtype, device=self._device)


def apply_adam(state: Tensor, gradient: Tensor, step: AdamStep, *, nesterov: bool) -> None:
    """Update `state`, the values and their two moments, in place."""
    values, first, second = state
    first.lerp_(gradient, 1 - step.beta1)
    second.lerp_(gradient.square(), 1 - step.beta2)
    momentum = first.lerp(gradient, 1 - step.beta1) if nesterov else first
    denominator = (second * step.correction).sqrt_().add_(step.epsilon)
    values.addcdiv_(momentum, denominator, value=-step.learning_rate)
