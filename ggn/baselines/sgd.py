"""Stochastic gradient descent on the logistic loss with negative sampling, for LINE and VERSE."""

import math

import numpy as np

from ggn.core.jit import create_compiler

_MAX_LOGIT = 6  # beyond ± this, the originals take the sigmoid as 0 or 1


@create_compiler([], fastmath=True)
def apply_steps(
    vectors: np.ndarray,
    contexts: np.ndarray,
    samples: np.ndarray,
    biases: np.ndarray,
    rate: float,
    targets_first: bool,
) -> None:
    """Take one step for each row of `samples`: a source, its positive target, and negative ones.

    The logit of the k-th target is vectors[source] · contexts[target] − biases[k]. All logits of
    a sample are computed before any row changes. `contexts` may be `vectors` itself. With
    `targets_first` (VERSE), the source steps along each target's updated row, not its old one.
    """
    dim, target_count = vectors.shape[1], len(biases)
    step_sizes = np.empty(target_count, np.float32)
    source_copy, source_update = np.empty(dim, np.float32), np.empty(dim, np.float32)
    for sample in range(len(samples)):
        source, source_gain = samples[sample, 0], np.float32(0)
        for d in range(dim):
            source_copy[d], source_update[d] = vectors[source, d], 0
        for k in range(target_count):
            target, logit = samples[sample, 1 + k], -biases[k]
            for d in range(dim):
                logit += source_copy[d] * contexts[target, d]
            probability = 1 / (1 + math.exp(-logit)) if abs(logit) <= _MAX_LOGIT else logit > 0
            step_sizes[k] = rate * ((k == 0) - probability)
        for k in range(target_count):
            target, step_size = samples[sample, 1 + k], step_sizes[k]
            if step_size:
                source_gain += step_size * step_size if targets_first else np.float32(0)
                for d in range(dim):
                    source_update[d] += step_size * contexts[target, d]
                    contexts[target, d] += step_size * source_copy[d]
        for d in range(dim):
            vectors[source, d] += source_update[d] + source_gain * source_copy[d]
