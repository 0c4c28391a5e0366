"""The interface between the training loop and the code that computes gradients and updates."""

from abc import ABC, abstractmethod
from collections.abc import Mapping

import numpy as np

from ggn.gaussians.parameters import Parameters


class Backend(ABC):
    loss_kind = "sampled"  # or "exact"
    stops_early = False  # `run_epoch` sets it to end the run

    @abstractmethod
    def run_epoch(self, index: int) -> float:
        """Run epoch `index`, which counts from 0, and return its mean loss."""

    def get_state(self) -> dict[str, np.ndarray]:
        """Return a checkpoint's arrays. Random numbers must depend only on the seed and epoch."""
        raise NotImplementedError

    def set_state(self, state: Mapping[str, np.ndarray]) -> None:
        """Override this if `get_state` returns copies."""
        for name, array in self.get_state().items():
            array[:] = state[name]


class GaussianBackend(Backend):
    @abstractmethod
    def get_parameters(self) -> Parameters:
        """Return the current model, with its variances clamped to `MIN_VARIANCE`."""
