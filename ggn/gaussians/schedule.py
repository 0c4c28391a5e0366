"""The hyperparameters and random numbers of each epoch, which all back ends share.

Epochs count from 0, and Adam's steps from 1. An epoch's random numbers depend only on the seed and
its index, so a run can resume at any epoch.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from ggn.gaussians.settings import BATCH_SIZE, TrainingSettings
from ggn.ontology.graph import Graph

PAPER_LEARNING_RATE, PAPER_BETAS = 1e-3, (0.9, 0.999)
# Gradients shrink by orders of magnitude, so larger betas stall the fast recipe.
FAST_LEARNING_RATE, FAST_BETAS = 0.6, (0.8, 0.75)
ADAM_EPSILON = 1e-8
_WARM_UP_EPOCHS = 3
_DECAY_FRACTION = 0.6  # of the epochs


class AdamStep(NamedTuple):
    learning_rate: float  # including the bias correction of the first moment
    beta1: float
    beta2: float
    correction: float  # the bias correction of the second moment
    epsilon: float


def _build_adam_step(learning_rate: float, betas: tuple[float, float], number: int) -> AdamStep:
    correction = 1 / (1 - betas[1] ** number)
    return AdamStep(learning_rate / (1 - betas[0] ** number), *betas, correction, ADAM_EPSILON)


def compute_paper_steps(
    settings: TrainingSettings, nodes: np.ndarray, completed_steps: int
) -> list[AdamStep]:
    """Return the paper's Adam step for each batch of `nodes`."""
    rate, count = settings.learning_rate or PAPER_LEARNING_RATE, math.ceil(len(nodes) / BATCH_SIZE)
    return [_build_adam_step(rate, PAPER_BETAS, completed_steps + k + 1) for k in range(count)]


def _derive_seed(seed: int, epoch: int) -> np.uint64:
    return np.random.SeedSequence([seed, epoch]).generate_state(1, np.uint64)[0]


def shuffle_nodes(seed: int, epoch: int, node_count: int) -> np.ndarray:
    """Return the order of the nodes in an epoch of the paper's recipe."""
    return np.random.default_rng(_derive_seed(seed, epoch)).permutation(node_count)


def compute_sampling_phase(seed: int, epoch: int) -> float:
    """Return the offset in [0, 1) of an epoch's samples. Golden-ratio steps cover it evenly."""
    return (int(_derive_seed(seed, 0)) / 2**64 + epoch * (5**0.5 - 1) / 2) % 1


@dataclass(frozen=True)
class FastSchedule:
    """The fast recipe's learning rate, and its negative samples per node, by epoch."""

    epochs: int
    peak_learning_rate: float
    max_sample_count: int

    @classmethod
    def from_graph(cls, graph: Graph, settings: TrainingSettings) -> Self:
        rate = FAST_LEARNING_RATE
        if settings.covariance == "diagonal":
            # At large dim, a high rate decorrelates entropy from depth (benchmarks/steps.py).
            rate *= (10 / min(max(settings.dim, 10), 50)) ** 1.5
        # A node with many siblings needs more samples to find those that are too close.
        parents = graph.adjacency.indices
        log_sibling_count = np.log2(np.bincount(parents)[parents]).mean() if len(parents) else 0
        sample_count = int(np.clip(4 * round(2 * log_sibling_count), 16, 36))
        return cls(settings.epochs, settings.learning_rate or rate, sample_count)

    def get_learning_rate(self, epoch: int) -> float:
        """A linear warm-up, a plateau, and a linear decay to zero."""
        decay = (self.epochs - epoch) / (_DECAY_FRACTION * self.epochs)
        return self.peak_learning_rate * min(1.0, (epoch + 1) / _WARM_UP_EPOCHS, decay)

    def compute_adam_step(self, epoch: int) -> AdamStep:
        return _build_adam_step(self.get_learning_rate(epoch), FAST_BETAS, epoch + 1)

    def get_sample_count(self, epoch: int) -> int:
        """The count doubles over the run, as the sampling noise matters most at the end."""
        return 4 * round(self.max_sample_count * 2 ** min((epoch + 1) / self.epochs - 1, 0) / 4)
