"""Random numbers inside numba kernels, where a call to NumPy's generator would dominate."""

from pathlib import Path
from typing import Any

import numpy as np

from ggn.core.jit import compile_kernel, create_compiler

# For kernels that call the functions below. They allocate nothing, so they count no references.
compile_sampler = create_compiler([Path(__file__)], _nrt=False)
_compile_inlined = create_compiler([], forceinline=True, _nrt=False)
type RandomBits = Any  # np.uint64
_HALF_WIDTH = np.uint64(32)
_LOW_MASK = np.uint64(2**32 - 1)


def generate_key(rng: np.random.Generator) -> np.uint64:
    return rng.integers(2**64, dtype=np.uint64)


@_compile_inlined
def generate_bits(key: np.uint64, counter: int) -> RandomBits:
    """Output number `counter` of SplitMix64. It does not depend on the previous output."""
    z = key + np.uint64(counter) * np.uint64(0x9E3779B97F4A7C15)
    z = (z ^ z >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ z >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return z ^ z >> np.uint64(31)


@_compile_inlined
def to_index(bits: RandomBits, limit: int) -> np.uint64:
    """An integer in [0, limit), from the high half of `bits`."""
    return (bits >> _HALF_WIDTH) * np.uint64(limit) >> _HALF_WIDTH


@_compile_inlined
def to_fraction(bits: RandomBits) -> float:
    """A number in [0, 1), from the low half of `bits`."""
    return np.int64(bits & _LOW_MASK) * 2.0**-32


@compile_sampler
def fill_weighted_samples(samples: np.ndarray, alias_table: np.ndarray, key: np.uint64) -> None:
    for k in range(len(samples)):
        bits = generate_bits(key, k)
        index = to_index(bits, len(alias_table))
        alias = np.uint64(alias_table[index, 1])
        samples[k] = index if bits & _LOW_MASK < alias_table[index, 0] else alias


def build_alias_table(weights: np.ndarray) -> np.ndarray:
    """Walker's table: each index's acceptance probability, in units of 2⁻³², and its alias."""
    mass = weights * (len(weights) / weights.sum(dtype=np.float64))
    aliases = np.arange(len(mass))
    _assign_aliases(mass, aliases, np.argsort(mass >= 1, kind="stable"))
    return np.column_stack([np.clip(mass * 2**32, 0, 2**32 - 1), aliases]).astype(np.uint32)


@compile_kernel
def _assign_aliases(mass: np.ndarray, aliases: np.ndarray, order: np.ndarray) -> None:
    """Fill each bin with `mass` < 1 from the first bin with more. `order` has the former first."""
    large = 0
    for small in range(len(mass)):
        while large < len(mass) and mass[order[large]] < 1:
            large += 1
        if not small < large < len(mass):
            break
        aliases[order[small]] = order[large]
        mass[order[large]] -= 1 - mass[order[small]]
