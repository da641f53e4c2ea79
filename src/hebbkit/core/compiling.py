"""Compiling pieces, the user's own included, into a loop."""

import dataclasses
import functools
import inspect
import math
import operator
import random
import re
import threading
import types
import zlib
from collections.abc import Callable, Hashable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any

import numba
import numpy as np
from numba.extending import register_jitable

from hebbkit.core.errors import InputError
from hebbkit.core.kernels.jit import cached
from hebbkit.core.pieces import Piece

Function = Callable[..., Any]

# Sums may be reordered, so that they vectorise; NaN and infinity keep their meaning.
_OPTIONS: dict[str, Any] = {"fastmath": {"reassoc", "contract"}, "error_model": "numpy"}
_GLOBAL_GENERATORS = threading.RLock()
_NO_PARAMETERS: np.void = np.zeros(1, np.dtype([("_", bool)], align=True))[0]


def compiled(make: Function, methods: Sequence[Function], *flags: Hashable) -> Function:
    """Compile the loop that ``make(source, *methods, *flags)`` returns.

    Numba takes the global names that a method reads for constants, so the loop is compiled again
    when their values change. It is cached on disk if every method is built in. The loop must
    mention `source`, a checksum of their code, since Numba keys its cache on what a closure holds.
    """
    read = tuple(() if is_built_in(method) else _values_read(method) for method in methods)
    return _compiled(make, tuple(methods), read, flags)


def is_built_in(code: Function | type) -> bool:
    """Whether a class or method is part of hebbkit."""
    return code.__module__.startswith("hebbkit.")


def own_names(pieces: Sequence[Piece]) -> str:
    """The names of the pieces that are the user's own, for a message."""
    return " or ".join(type(piece).__name__ for piece in pieces if not is_built_in(type(piece)))


def may_draw(pieces: Sequence[Piece]) -> bool:
    """Whether the user's pieces mention `random`, or call anything that might."""
    return any(map(_may_draw, map(type, pieces)))


def parameters(piece: Piece, dtype: np.dtype[Any]) -> np.void:
    """A piece's fields as a NumPy record, which stands in for `self` in compiled code."""
    if not vars(piece):
        return _NO_PARAMETERS
    values = {f.name: np.asarray(getattr(piece, f.name)) for f in dataclasses.fields(piece)}
    layout = []
    for name, value in values.items():
        if value.dtype.kind not in "biuf":
            raise InputError(
                f"{type(piece).__name__}.{name} must be a number; got {value.item()!r}."
            )
        layout.append((name, dtype if value.dtype.kind == "f" else value.dtype, value.shape))
    record: Any = np.array((*values.values(), False), _record_type(tuple(layout)))[()]
    return record  # type: ignore[no-any-return]


@contextmanager
def runner(pieces: Sequence[Piece], seed: Callable[[], int]) -> Iterator[Function]:
    """A context that gives ``run(loop, *arguments)``, for calling a compiled loop of these pieces.

    A piece that cannot be compiled gets a message that says why. Any random numbers that the user's
    pieces draw follow from `seed`. Compiled code has its own generators in each thread, so those
    pieces run in a new one, where they neither disturb other code's numbers nor are disturbed.
    """
    try:
        if may_draw(pieces):
            with ThreadPoolExecutor(1, "hebbkit-pieces", _seed, (seed() % 2**32,)) as thread:
                yield lambda *call: thread.submit(*call).result()
        else:
            yield operator.call
    except numba.core.errors.NumbaError as error:
        if not own_names(pieces):
            raise
        raise InputError(
            f"{own_names(pieces)} cannot be compiled: {_cause(error)}\nA piece may use its numeric "
            f"parameters, arithmetic, loops, math and most of NumPy; "
            f"a function of your own needs @numba.njit."
        ) from None


@contextmanager
def rehearsing(pieces: Sequence[Piece], seed: int) -> Iterator[None]:
    """A context for running the user's pieces in plain Python, which checks more than Numba does.

    Their random numbers follow from `seed`, and the global generators are left as they were.
    """
    try:
        with _seeded_python(seed) if may_draw(pieces) else nullcontext(), np.errstate(all="ignore"):
            yield
    except InputError:
        raise
    except NotImplementedError:
        raise InputError(
            f"{own_names(pieces)} lacks its equation. See the page on detectors."
        ) from None
    except Exception as error:
        raise InputError(f"{own_names(pieces)} failed on the first pattern: {error!r}") from error


@contextmanager
def _seeded_python(seed: int) -> Iterator[None]:
    with _GLOBAL_GENERATORS:
        before = np.random.get_state(), random.getstate()  # noqa: NPY002
        np.random.seed(seed % 2**32)  # noqa: NPY002
        random.seed(seed)
        try:
            yield
        finally:
            np.random.set_state(before[0])  # noqa: NPY002
            random.setstate(before[1])


@cached
def _seed(seed: int) -> None:
    np.random.seed(seed)  # noqa: NPY002 (Compiled code has generators of its own, one a thread.)
    random.seed(seed)


@functools.lru_cache(maxsize=128)
def _compiled(
    make: Function, methods: tuple[Function, ...], read: Hashable, flags: tuple[Hashable, ...]
) -> Function:
    if all(map(is_built_in, methods)):
        source = zlib.crc32(b"".join(Path(inspect.getfile(m)).read_bytes() for m in methods))
        return cached(make(source, *map(_jitable, methods), *flags), **_OPTIONS)  # type: ignore[no-any-return]
    copies = (method if is_built_in(method) else _copy(method) for method in methods)
    loop: Function = numba.njit(nogil=True, **_OPTIONS)(make(0, *map(_jitable, copies), *flags))
    return loop


@functools.cache
def _jitable(method: Function) -> Any:
    return register_jitable(forceinline=True, **_OPTIONS)(method)


def _copy(method: Function) -> Function:
    """The same function as a new object, of which Numba remembers nothing."""
    about = method.__name__, method.__defaults__, method.__closure__
    return types.FunctionType(method.__code__, method.__globals__, *about)


@functools.lru_cache(maxsize=256)
def _may_draw(kind: type) -> bool:
    methods = (
        method
        for base in kind.__mro__
        for name, method in vars(base).items()
        if inspect.isfunction(method) and (name == "__call__" or not name.startswith("__"))
    )
    return any(
        "random" in _names(method.__code__) or any(map(_is_unknown_code, _outside(method)))
        for method in methods
        if not is_built_in(method)
    )


def _is_unknown_code(value: object) -> bool:
    return callable(value) or (inspect.ismodule(value) and value not in (np, math))


@functools.lru_cache(maxsize=256)
def _names(code: types.CodeType) -> tuple[str, ...]:
    """The global and attribute names in some code, and in the functions within it."""
    inner = (item for item in code.co_consts if isinstance(item, types.CodeType))
    return (*code.co_names, *(name for item in inner for name in _names(item)))


def _outside(method: Function) -> list[object]:
    """The values that a method may take from its module and from enclosing functions."""
    enclosed = [cell.cell_contents for cell in method.__closure__ or ()]
    return [*map(method.__globals__.get, _names(method.__code__)), *enclosed]


def _values_read(method: Function) -> Hashable:
    """The present values of the names that a method takes from outside, and of their attributes."""
    names = _names(method.__code__)
    values = _outside(method)
    modules = [value for value in values if isinstance(value, types.ModuleType)]
    values += [vars(module).get(name) for module in modules for name in names]
    return tuple(map(_fingerprint, values))


def _fingerprint(value: object) -> Hashable:
    if isinstance(value, np.ndarray):
        return value.dtype.str, value.shape, zlib.crc32(value.tobytes())
    if isinstance(value, tuple):
        return tuple(map(_fingerprint, value))
    return (type(value), value) if isinstance(value, Hashable) else id(value)


def _cause(error: Exception) -> str:
    lines = [line.strip() for line in re.sub(r"\x1b\[\d*m", "", str(error)).splitlines()]
    causes = [n for n in lines if re.match("Untyped|Unknown|Use of|Unsupported|Invalid|Cannot", n)]
    others = [line for line in lines if line and not line.startswith("Failed in")]
    return (causes or others)[0][:200]


@functools.lru_cache(maxsize=256)
def _record_type(fields: tuple[tuple[str, Any, tuple[int, ...]], ...]) -> np.dtype[Any]:
    return np.dtype([*fields, ("_", bool)], align=True)
