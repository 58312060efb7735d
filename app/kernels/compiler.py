"""How every kernel is compiled, and the array types that kernels take."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numpy.typing import NDArray

Array = NDArray[Any]
Function = TypeVar("Function", bound=Callable[..., Any])

# Full fastmath would assume that NaN and infinity never occur, and both carry meaning here.
_FAST_MATH = {"reassoc", "contract", "arcp", "nsz"}


def kernel(function: Function) -> Function:
    """Compile a serial loop that releases the GIL; callers spread row ranges over Python threads."""
    compile_ = numba.njit(cache=True, nogil=True, fastmath=_FAST_MATH, error_model="numpy")
    return cast(Function, compile_(function))


def exact_kernel(function: Function) -> Function:
    """The same, with every operation rounded as it is written: a division is not turned into a product."""
    return cast(Function, numba.njit(cache=True, nogil=True, error_model="numpy")(function))


def inlined(function: Function) -> Function:
    """Compile a small function into the kernels that call it."""
    return cast(Function, numba.njit(forceinline=True, fastmath=_FAST_MATH, error_model="numpy")(function))
