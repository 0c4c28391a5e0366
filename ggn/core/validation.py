"""Validation of the arguments that several public functions take."""

from numbers import Integral, Real
from typing import Any

from ggn.core.devices import DEVICES, count_available_cores
from ggn.core.errors import GgnError


def validate_choice(name: str, value: object, choices: tuple[str, ...]) -> None:
    if not isinstance(value, str) or value not in choices:
        raise GgnError(f"{name} must be one of {', '.join(choices)}, got {value!r}")


def validate_integer(name: str, value: Any, minimum: int, maximum: int) -> int:
    is_integer = isinstance(value, Integral) and not isinstance(value, bool)
    if not is_integer or not minimum <= value <= maximum:
        raise GgnError(f"{name} must be an integer in [{minimum}, {maximum}], got {value!r}")
    return int(value)


def validate_seed(seed: object) -> int:
    return validate_integer("seed", seed, 0, 2**63 - 1)


def validate_threads(threads: object) -> int:
    """Return the thread count. None selects all available cores."""
    if threads is None:
        return count_available_cores()
    return validate_integer("threads", threads, 1, 1024)


def validate_device(device: object) -> None:
    validate_choice("device", device, DEVICES)


def validate_fraction(name: str, value: object) -> float:
    if isinstance(value, bool) or not isinstance(value, Real) or not 0 <= float(value) <= 1:
        raise GgnError(f"{name} must be a number in [0, 1], got {value!r}")
    return float(value)


def validate_learning_rate(rate: float) -> float:
    if isinstance(rate, bool) or not isinstance(rate, Real) or not 0 < rate <= 10:
        raise GgnError(f"the learning rate must be a number in (0, 10], got {rate!r}")
    return float(rate)
