"""How every kernel is compiled, and the array types that kernels take."""

import threading
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any, TypeVar, cast

import numba
from numba.core import event
from numba.extending import register_jitable
from numpy.typing import NDArray

from app.kernels.support.cache import KernelCache

Array = NDArray[Any]
Function = TypeVar("Function", bound=Callable[..., Any])

# Full fastmath would assume that NaN and infinity never occur, and both carry meaning here.
_FAST_MATH = {"reassoc", "contract", "arcp", "nsz"}


def kernel(function: Function) -> Function:
    """Compile a serial loop that releases the GIL; callers spread row ranges over Python threads."""
    # No kernel is passed to another as a value, which is all that the C wrapper is for.
    compiled = numba.njit(fastmath=_FAST_MATH, nogil=True, error_model="numpy", no_cfunc_wrapper=True)(function)
    compiled._cache = KernelCache(function)
    return cast(Function, compiled)


def inlined(function: Function) -> Function:
    """Compile a small function into the kernels that call it. `njit` would compile it anew for each constant passed."""
    return cast(Function, register_jitable(forceinline=True, fastmath=_FAST_MATH, error_model="numpy")(function))


class Uncached(Exception):
    """A kernel would have had to be compiled."""


class _Refusal(event.Listener):  # type: ignore[misc]
    def __init__(self) -> None:
        self._thread = threading.get_ident()

    def on_start(self, _: object) -> None:
        if threading.get_ident() == self._thread:
            raise Uncached

    def on_end(self, _: object) -> None:
        pass


def only_cached_kernels() -> AbstractContextManager[object]:
    """Within this, a kernel that this thread cannot load from the cache raises `Uncached`."""
    return cast(AbstractContextManager[object], event.install_listener("numba:compile", _Refusal()))
