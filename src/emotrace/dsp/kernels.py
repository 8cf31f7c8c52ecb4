"""How loops are compiled and spread over cores."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])

THREADS: int = numba.config.NUMBA_NUM_THREADS  # type: ignore[attr-defined]


def kernel(function: Function) -> Function:
    """Compile a loop, with strict IEEE arithmetic, a disk cache and the GIL released."""
    return cast(Function, numba.njit(cache=True, nogil=True, error_model="numpy")(function))


def vector_kernel(function: Function) -> Function:
    """Like `kernel`, but sums may be reordered so that they vectorise. NaN still works."""
    relaxed = {"reassoc", "contract", "nsz", "arcp"}
    compiler = numba.njit(cache=True, nogil=True, error_model="numpy", fastmath=relaxed)
    return cast(Function, compiler(function))


@cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(THREADS, "emotrace")


def in_blocks(work: Callable[[slice], object], count: int, block: int) -> None:
    """Call `work` on consecutive slices of `range(count)`, on all cores if there are several.

    Plain threads compile faster than Numba's `parallel=True`, serve NumPy and SciPy calls too,
    and cost nothing for the single block of a live push. `work` must not call this again.
    """
    parts = [slice(first, min(first + block, count)) for first in range(0, count, block)]
    list((_pool().map if len(parts) > 1 and THREADS > 1 else map)(work, parts))
