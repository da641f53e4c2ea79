"""Keeping a process from holding on to memory that it has freed. Only glibc needs this."""

import ctypes
import functools
import sys
from collections.abc import Callable

_M_ARENA_MAX = -8


def trim_heap() -> None:
    """Return freed memory to the system."""
    _function("malloc_trim")(0)


def share_heap() -> None:
    """Let each thread use the memory that others have freed, for the rest of the process."""
    _function("mallopt")(_M_ARENA_MAX, 1)


@functools.cache
def _function(name: str) -> Callable[..., object]:
    library = ctypes.CDLL(None) if sys.platform == "linux" else None
    return getattr(library, name, lambda *_: None)
