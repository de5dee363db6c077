"""How every Numba kernel is compiled."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function, **options: Any) -> Function:
    """Compile on first call, release the GIL, and cache on disk where that is possible.

    Numba does not notice an edit to a callee in another file, so kernels that call each other
    live in one module.
    """
    options = {"nogil": True, "error_model": "numpy", **options}
    try:
        return cast(Function, numba.njit(cache=True, **options)(function))
    except RuntimeError:  # no cache directory is writable
        return cast(Function, numba.njit(**options)(function))


def step(function: Function) -> Function:
    """A part of a kernel that Python never calls, which spares compiling its wrappers."""
    options = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True, "error_model": "numpy"}
    return cast(Function, numba.njit(**options)(function))
