"""How every Numba kernel is compiled and cached."""

import hashlib
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

import numba
from numba.core.caching import FunctionCache, IndexDataCacheFile

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function, **options: Any) -> Function:
    """Compile on first call, release the GIL, and cache on disk where that is possible.

    Numba does not notice an edit to a callee in another file, so kernels that call each other
    live in one module.
    """
    options = {"nogil": True, "error_model": "numpy", **options}
    compiled: Any = numba.njit(**options)(function)
    with suppress(RuntimeError):  # no cache directory is writable
        compiled._cache = _SharedCache(function)
    return cast(Function, compiled)


def step(function: Function) -> Function:
    """A part of a kernel that Python never calls, which spares compiling its wrappers."""
    options: dict[str, Any] = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    return cast(Function, numba.njit(error_model="numpy", **options)(function))


class _SharedCache(FunctionCache):
    """A cache that many jobs may fill at once, and whose faults only cost a compilation.

    Numba numbers a function's compiled versions in one unlocked index, so racing jobs can file
    one CPU's or signature's code under another's key. Here each key has files of its own.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        self._stamp = self._impl.locator.get_source_stamp()  # of the source as it was imported

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        self._select(sig, target_context.codegen())
        with suppress(Exception):  # an unreadable or damaged file
            return super().load_overload(sig, target_context)
        return None

    def save_overload(self, sig: Any, data: Any) -> None:
        self._select(sig, data.codegen)
        with suppress(Exception):  # a full disk or quota, or a damaged index
            self._cache_file.flush()
            super().save_overload(sig, data)

    def _select(self, sig: Any, codegen: Any) -> None:
        key = repr((self._index_key(sig, codegen), self._stamp, numba.__version__))
        name = f"{self._impl.filename_base}.{hashlib.sha256(key.encode()).hexdigest()[:16]}"
        self._cache_file = IndexDataCacheFile(self.cache_path, name, self._stamp)
