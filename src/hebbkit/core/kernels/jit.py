"""How hebbkit compiles a function."""

import logging
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, cast

import numba
from numba.core import event
from numba.extending import register_jitable

# Kernels allocate nothing, so they run without reference counting (`_nrt`), which would otherwise
# cost an atomic operation each time an array is passed to a helper.
_OPTIONS: dict[str, Any] = {"error_model": "numpy", "_nrt": False}

_SHARED_SOURCE = zlib.crc32(
    b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
)


class _Announcer(event.Listener):  # type: ignore[misc]
    """Logs the first time that a kernel is not found in the cache."""

    has_spoken = False

    def on_start(self, started: Any) -> None:
        module = started.data["dispatcher"].py_func.__module__ or ""
        if not self.has_spoken and module.startswith("hebbkit."):
            self.has_spoken = True
            logging.getLogger(__name__).info("Compiling for this machine. Later runs start sooner.")

    def on_end(self, ended: Any) -> None:
        pass


_announcer = _Announcer()
event.register("numba:compile", _announcer)


def kernel[F: Callable[..., Any]](function: F) -> F:
    """Compile an entry point on first use. It releases the GIL and is cached on disk."""
    return cached(function, **_OPTIONS)


def cached[F: Callable[..., Any]](function: F, **options: Any) -> F:
    """`kernel`, with other Numba options."""
    # Numba's cache watches only the kernel's own file. It is keyed by name, so naming the kernel
    # after the shared source makes an edit there take effect too.
    function.__qualname__ += f"_{_SHARED_SOURCE:08x}"
    try:
        return cast(F, numba.njit(nogil=True, cache=True, **options)(function))
    except RuntimeError:  # No folder is writable, so there is nowhere to cache.
        return cast(F, numba.njit(nogil=True, **options)(function))


def inline[F: Callable[..., Any]](function: F) -> F:
    """Compile a helper into the kernels that call it. Called from Python, it runs as Python."""
    return cast(F, register_jitable(forceinline=True, **_OPTIONS)(function))
