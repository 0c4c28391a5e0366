"""numba compilation on first use, with a disk cache whose failure costs only time."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache, cached_property, partial
from pathlib import Path
from typing import Any
from weakref import WeakSet

from ggn.core.digest import hash_files
from ggn.core.errors import logger

_CACHE_FAILED = "the cache of compiled code is damaged or cannot be written; compiling it again"
_NO_CACHE_DIRECTORY = (
    "compiled code cannot be cached, so every run compiles it again; "
    "set NUMBA_CACHE_DIR to a writable directory"
)


def compile_kernel(
    function: Callable[..., Any], sources: Sequence[Path] = (), **options: Any
) -> Callable[..., Any]:
    """Compile on first use and cache the machine code on disk."""
    return _Kernel(function, sources, {"nogil": True, "error_model": "numpy", **options})


def create_compiler(sources: Sequence[Path], **options: Any) -> Callable[[Any], Callable[..., Any]]:
    """Like `compile_kernel`, for functions that call compiled code in other files.

    numba only notices edits to a function's own file, so the cache's name covers the `sources`.
    With `fastmath`, a function that others call must be inlined. Otherwise a process that has just
    compiled it runs another copy than one that loads the caller from disk, and rounds differently.
    """
    return partial(compile_kernel, sources=sources, **options)


class _Kernel:
    """Imports numba only when it is called: that takes longer than most commands do."""

    def __init__(
        self, function: Callable[..., Any], sources: Sequence[Path], options: dict[str, Any]
    ) -> None:
        # numba reads these names when it inlines the function into another.
        self.py_func, self.targetoptions, self.__name__ = function, options, function.__name__
        self._sources = sources

    def __call__(self, *arguments: Any) -> Any:
        try:
            return self._dispatcher(*arguments)
        except Exception as error:
            # A damaged cache can raise any exception, but only before the kernel runs.
            has_run = self._is_compiled_for(arguments) and not isinstance(error, OSError)
            if has_run or not _cached_kernels:
                raise
        # The failure may be a callee's. A compilation error is raised again by the retry.
        while _cached_kernels:
            _cached_kernels.pop()._disable_cache()
        result = self(*arguments)
        _warn_once(_CACHE_FAILED)
        return result

    @property
    def _numba_type_(self) -> Any:
        """Lets other compiled code call this kernel."""
        return self._dispatcher._numba_type_

    @cached_property
    def _dispatcher(self) -> Any:
        import numba

        self.py_func.__qualname__ += f"_{hash_files(self._sources)}"
        try:
            dispatcher = numba.njit(cache=True, **self.targetoptions)(self.py_func)
        except RuntimeError:  # numba found no writable directory
            _warn_once(_NO_CACHE_DIRECTORY)
            return numba.njit(**self.targetoptions)(self.py_func)
        _cached_kernels.add(self)
        return dispatcher

    def _is_compiled_for(self, arguments: Sequence[Any]) -> bool:
        types = tuple(map(self._dispatcher.typeof_pyval, arguments))
        return any(signature[: len(types)] == types for signature in self._dispatcher.signatures)

    def _disable_cache(self) -> None:
        """Delete this kernel's cache files, so that the next process writes them again."""
        import numba

        name = self.py_func.__qualname__.rpartition(".")[2]
        with suppress(OSError):
            for path in Path(self._dispatcher.stats.cache_path).glob(f"*.{name}-*.nb?"):
                path.unlink()
        self._dispatcher = numba.njit(**self.targetoptions)(self.py_func)


_cached_kernels: WeakSet[_Kernel] = WeakSet()


@cache
def _warn_once(message: str) -> None:
    logger.warning(message)
