"""How every Numba kernel is compiled and cached."""

import hashlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import Any, TypeVar, cast

import llvmlite.binding as llvm
import numba
from llvmlite import ir
from numba.extending import intrinsic

Function = TypeVar("Function", bound=Callable[..., Any])
_instruction: Callable[[Callable], Callable] = intrinsic  # whose first argument Numba supplies


def kernel(function: Function, **options: Any) -> Function:
    """Compile on first call, release the GIL, and cache on disk where that is possible.

    Numba does not notice an edit to a callee in another file, so kernels that call each other
    live in one module.
    """
    options = {"nogil": True, "error_model": "numpy", **options}
    try:
        compiled: Any = numba.njit(cache=True, **options)(function)
    except RuntimeError:  # no cache directory is writable
        return cast(Function, numba.njit(**options)(function))
    with suppress(Exception):  # Numba has changed within; its own cache stays in place
        compiled._cache = _shared_cache_class()(function)
    return cast(Function, compiled)


def step(function: Function, **options: Any) -> Function:
    """A part of a kernel that Python never calls, which spares compiling its wrappers."""
    options = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True, **options}
    return cast(Function, numba.njit(error_model="numpy", **_known(options))(function))


def inlined(function: Function, **options: Any) -> Function:
    """A step of an inner loop, where counting references to its arrays would cost a tenth."""
    return step(function, forceinline=True, **options)


@_instruction
def trailing_zeros(_typing: Any, word: Any) -> tuple:
    """The position of the lowest set bit, in one instruction."""

    def build(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], context.get_constant(numba.boolean, False))

    return word(word), build


@_instruction
def count_bits(_typing: Any, word: Any) -> tuple:
    """How many are set, in one instruction."""

    def build(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.ctpop(arguments[0])

    return word(word), build


@_instruction
def prefetch(_typing: Any, array: Any, position: Any) -> tuple:
    """Start to load an element of a contiguous array into the cache, without waiting for it."""

    def build(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        data = context.make_array(array)(context, builder, arguments[0]).data
        address = builder.bitcast(builder.gep(data, [arguments[1]]), ir.IntType(8).as_pointer())
        int32 = ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [address.type, int32, int32, int32])
        function = builder.module.declare_intrinsic("llvm.prefetch", [address.type], kind)
        builder.call(function, [address, int32(0), int32(3), int32(1)])  # read, keep, data

    return numba.void(array, position), build


def _known(options: dict[str, Any]) -> dict[str, Any]:
    """Without the undocumented options, should this Numba lack them."""
    with suppress(Exception):
        from numba.core.cpu import CPUTargetOptions

        if all(hasattr(CPUTargetOptions, name) for name in options):
            return options
    return {name: options[name] for name in options.keys() & {"fastmath"}}


def _links(saved: tuple) -> bool:
    """Whether this process already has every outside symbol that some cached code uses."""
    (_, _, (_, bitcode)), *_ = saved
    module = llvm.parse_bitcode(bitcode)
    names = [
        each.name for each in (*module.functions, *module.global_variables) if each.is_declaration
    ]
    return all(name.startswith("llvm.") or llvm.address_of_symbol(name) for name in names)


@cache
def _shared_cache_class() -> type:
    from numba.core.caching import FunctionCache, IndexDataCacheFile

    class SharedCache(FunctionCache):
        """A cache that many jobs may fill at once, and whose faults only cost a compilation.

        Numba numbers a function's compiled versions in one unlocked index, so racing jobs can
        file one CPU's or signature's code under another's key. Here each key has its own files.
        """

        def __init__(self, function: Callable[..., Any]) -> None:
            super().__init__(function)
            self._stamp = self._impl.locator.get_source_stamp()  # of the source as imported

        def load_overload(self, sig: Any, target_context: Any) -> Any:
            with suppress(Exception):
                from numba.core.runtime import rtsys

                self._select(sig, target_context.codegen())
                rtsys.initialize(target_context)
                saved = self._cache_file.load(self._index_key(sig, target_context.codegen()))
                if _links(saved):  # Numba would first load its whole library, for 0.2 s
                    return self._impl.rebuild(target_context, saved)
            with suppress(Exception):  # an unreadable or damaged file
                return super().load_overload(sig, target_context)
            return None

        def save_overload(self, sig: Any, data: Any) -> None:
            with suppress(Exception):
                self._select(sig, data.codegen)
                self._cache_file.flush()  # the index may be damaged
            with suppress(Exception):  # a full disk or quota
                super().save_overload(sig, data)

        def _select(self, sig: Any, codegen: Any) -> None:
            key = repr((self._index_key(sig, codegen), self._stamp, numba.__version__))
            name = f"{self._impl.filename_base}.{hashlib.sha256(key.encode()).hexdigest()[:16]}"
            self._cache_file = IndexDataCacheFile(self.cache_path, name, self._stamp)

    return SharedCache
