"""Returning freed memory to the system."""

import ctypes
import functools
import sys
from collections.abc import Callable


def trim_heap() -> None:
    """Ask glibc for the memory that it keeps for each thread, which no other thread can use."""
    if trim := _trim():
        trim(0)


@functools.cache
def _trim() -> Callable[[int], int] | None:
    return getattr(ctypes.CDLL(None), "malloc_trim", None) if sys.platform == "linux" else None
