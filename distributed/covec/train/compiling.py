"""How kernels are compiled and cached, and the one instruction that they need and numba lacks."""

import contextlib
import functools
import inspect
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import numba
import numpy as np
import xxhash
from llvmlite import ir
from numba.core import cgutils
from numba.core.caching import FunctionCache, IndexDataCacheFile
from numba.extending import intrinsic
from numpy.typing import NDArray

from covec.train import alignment

Function = TypeVar("Function", bound=Callable[..., Any])

# Not "nnan" or "ninf": they would let a NaN pass for a number.
_OPTIONS = {"nogil": True, "error_model": "numpy", "fastmath": {"reassoc", "contract", "nsz"}}
_OPTIONS["no_cfunc_wrapper"] = True  # nothing calls a kernel from C, and it takes time to compile


def _hash(value: object) -> str:
    return xxhash.xxh3_64_hexdigest(repr(value).encode())


class _FilePerKey:
    """Stands in for numba's index file, which numbers a function's variants as they come.

    Two processes that compile different variants at once both take the same number there, and
    one's code can end up under the other's entry. Here each variant has an index of its own.
    """

    def __init__(self, folder: str, name: str, source_stamp: object) -> None:
        self._folder, self._stamp = folder, source_stamp
        self._name = f"{name}-{_hash((source_stamp, numba.__version__))}"

    def _file(self, key: object) -> IndexDataCacheFile:
        return IndexDataCacheFile(self._folder, f"{self._name}-{_hash(key)}", self._stamp)

    def is_empty(self) -> bool:
        return not any(Path(self._folder).glob(f"{self._name}-*.nbi"))

    def load(self, key: object) -> Any:
        return self._file(key).load(key)

    def save(self, key: object, compiled: object) -> None:
        self._file(key).save(key, compiled)


class _KernelCache(FunctionCache):
    """It only saves time, so whatever goes wrong with it, the kernel is compiled and used."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        stamp = self._impl.locator.get_source_stamp(), _shared_source_digest()
        self._cache_file = _FilePerKey(self.cache_path, self._impl.filename_base, stamp)

    def load_overload(self, signature: Any, context: Any) -> Any:
        with contextlib.suppress(Exception):  # a file that was cut short can raise anything
            return super().load_overload(signature, context)
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with contextlib.suppress(Exception):
            super().save_overload(signature, compiled)


@functools.cache
def _shared_source_digest() -> str:
    """Of the files that every kernel builds on. numba only watches a kernel's own."""
    return _hash([inspect.getsource(module) for module in (alignment, sys.modules[__name__])])


def kernel(function: Function) -> Function:
    compiled = numba.njit(**_OPTIONS)(function)
    with contextlib.suppress(RuntimeError):  # no cache folder is writable
        compiled._cache = _KernelCache(function)
    return compiled


def awaits_caching(compiled: Any) -> bool:
    """Whether a kernel has a cache, and nothing in it yet."""
    cache = getattr(compiled, "_cache", None)
    return isinstance(cache, _KernelCache) and cache._cache_file.is_empty()


def read_only(values: NDArray[Any]) -> NDArray[Any]:
    """A view, as numba would compile a kernel for both kinds of array."""
    return np.frombuffer(values.data.toreadonly(), values.dtype)


@intrinsic
def prefetch(_: Any, array: Any, at: Any) -> Any:
    """Start fetching array[at] into the cache. An index out of range does no harm."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        data = context.make_array(array)(context, builder, values[0]).data
        address, number = (
            builder.bitcast(builder.gep(data, [values[1]]), cgutils.voidptr_t),
            ir.IntType(32),
        )
        kind = ir.FunctionType(ir.VoidType(), [address.type, number, number, number])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [address, number(0), number(3), number(1)])

    return numba.types.void(array, numba.types.intp), emit
