"""Reporting an argument of the wrong type to a public function as a GgnError."""

import inspect
import typing
from collections.abc import Callable, Collection
from contextlib import suppress
from functools import wraps
from numbers import Integral, Real
from types import UnionType
from typing import Any, get_args, get_origin

from ggn.core.errors import GgnError


def report_argument_types[**P, R](function: Callable[P, R]) -> Callable[P, R]:
    """If `function` raises a built-in error, blame an argument that violates its annotation.

    Arguments are checked only after a failure, so any duck-typed value that works stays valid.
    """

    @wraps(function)
    def call_function(*args: P.args, **kwargs: P.kwargs) -> R:
        try:
            return function(*args, **kwargs)
        except (TypeError, ValueError, AttributeError, LookupError) as error:
            if isinstance(error, GgnError):
                raise
            signature = inspect.signature(function)
            for name, value in signature.bind(*args, **kwargs).arguments.items():
                if not _is_instance(value, signature.parameters[name].annotation, function):
                    hint = f"see help(ggn.{function.__qualname__})"
                    raise GgnError(f"{name} cannot be {value!r:.60}; {hint}") from error
            raise

    return call_function


def _is_instance(value: Any, hint: Any, function: Callable[..., Any]) -> bool:
    """A hint that cannot be checked, such as Any or a protocol, accepts every value."""
    if hint is inspect.Parameter.empty:
        return True
    with suppress(TypeError, NameError):
        hint = eval(hint, function.__globals__) if isinstance(hint, str) else hint
        while isinstance(hint, typing.TypeAliasType):
            hint = hint.__value__
        origin, parameters = get_origin(hint) or hint, get_args(hint)
        if origin in (typing.Union, UnionType):
            return any(_is_instance(value, member, function) for member in parameters)
        if origin is typing.Literal:
            return isinstance(value, str)
        has_items = isinstance(value, Collection) and not isinstance(value, str)
        items = value if has_items and len(parameters) == 1 else ()
        has_valid_items = all(_is_instance(item, parameters[0], function) for item in items)
        return has_valid_items and isinstance(
            value, {int: Integral, float: Real}.get(origin, origin)
        )
    return True
