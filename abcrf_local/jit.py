"""How every Numba kernel is compiled and cached."""

import hashlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from enum import Enum
from functools import cache, cached_property
from numbers import Number
from types import CodeType, FunctionType, ModuleType
from typing import Any, TypeVar, cast

import llvmlite.binding as llvm
import numba
import numpy as np
from llvmlite import ir
from numba.extending import intrinsic

Function = TypeVar("Function", bound=Callable[..., Any])
_instruction: Callable[[Callable], Callable] = intrinsic  # whose first argument Numba supplies


def kernel(function: Function, **options: Any) -> Function:
    """Compile on first call, release the GIL, and cache on disk where that is possible."""
    compiled: Any = numba.njit(**{"nogil": True, "error_model": "numpy", **options})(function)
    # Where no folder is writable, or Numba has changed within, each process compiles anew.
    with suppress(Exception):
        compiled._cache = _shared_cache_class()(compiled)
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


def _ingredients(value: Any, seen: set[int]) -> Iterator[str]:
    """All that compiling `value` freezes into machine code: code, options and constants."""
    if hasattr(value, "py_func"):
        yield from _ingredients(tuple(sorted(value.targetoptions.items())), seen)
    value = getattr(value, "py_func", getattr(value, "_defn", value))  # a kernel, an instruction
    if isinstance(value, FunctionType) and id(value) not in seen:
        seen.add(id(value))
        cells = [cell.cell_contents for cell in value.__closure__ or ()]
        names = list(_names(value.__code__))
        named = [value.__globals__[name] for name in names if name in value.__globals__]
        modules = [vars(each) for each in named if _is_ours(each, value)]
        named += [module[name] for module in modules for name in names if name in module]
        yield from _ingredients((value.__code__, value.__defaults__, *cells, *named), seen)
    elif isinstance(value, CodeType):
        yield repr((value.co_code, value.co_names, value.co_varnames))
        yield from _ingredients(value.co_consts, seen)
    elif isinstance(value, tuple):
        yield repr((len(value), getattr(value, "_fields", ())))
        for item in value:
            yield from _ingredients(item, seen)
    elif isinstance(value, np.ndarray):
        yield repr((value.dtype, value.shape, value.tobytes()))
    elif isinstance(value, set | frozenset):
        yield repr(sorted(map(repr, value)))
    elif isinstance(value, type):
        members = [*map(repr, value)] if issubclass(value, Enum) else []
        yield repr((value, members, getattr(value, "_fields", ())))
    elif isinstance(value, Number | str | bytes | np.generic | np.dtype | numba.types.Type | None):
        yield repr(value)
    else:
        yield getattr(value, "__name__", "")


def _names(code: CodeType) -> Iterator[str]:
    """The globals and attributes that some code reads, within its inner functions too."""
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names(constant)


def _is_ours(module: Any, function: FunctionType) -> bool:
    """Whether `module` is one of the function's own package."""
    package = function.__module__.partition(".")[0]
    return isinstance(module, ModuleType) and module.__name__.partition(".")[0] == package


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

        def __init__(self, compiled: Any) -> None:
            super().__init__(compiled.py_func)
            self._compiled = compiled

        @cached_property
        def _stamp(self) -> str:
            """Numba's own covers the kernel's file, but no callee or constant from another."""
            ingredients = "\n".join(_ingredients(self._compiled, set()))
            return hashlib.sha256(ingredients.encode()).hexdigest()

        def _index_key(self, sig: Any, codegen: Any) -> tuple:
            return *super()._index_key(sig, codegen), self._stamp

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
            key = repr((self._index_key(sig, codegen), numba.__version__))
            name = f"{self._impl.filename_base}.{hashlib.sha256(key.encode()).hexdigest()[:16]}"
            self._cache_file = IndexDataCacheFile(self.cache_path, name, self._stamp)

    return SharedCache
