"""Array types, and the conversions that kernels rely on."""

import math
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

type Array = NDArray[Any]

type Data = Any
"""What users pass as rows: an array, nested lists, or a pandas or Polars frame."""

_CACHE_LINE = 64


def float_type(*arrays: Array) -> np.dtype[Any]:
    """The type to compute in: float32 if every array is float32, otherwise float64."""
    single = all(array.dtype == np.float32 for array in arrays)
    return np.dtype(np.float32 if single else np.float64)


def frozen(array: Array, dtype: DTypeLike | None = None) -> Array:
    """A contiguous read-only view, copied only if it must be.

    Numba compiles a kernel again for each layout and for read-only input. Passing every input
    this way keeps it to one version per type, and guarantees that the input is not modified.
    """
    view = np.ascontiguousarray(array, dtype=dtype).view()
    view.flags.writeable = False
    return view


def aligned_zeros(shape: tuple[int, ...], dtype: DTypeLike) -> Array:
    """Zeros that start on a cache line, so that no vector load straddles two."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    buffer = np.zeros(size + _CACHE_LINE, np.uint8)
    start = -buffer.ctypes.data % _CACHE_LINE
    return buffer[start : start + size].view(dtype).reshape(shape)


def unit_scale(magnitude: float, dtype: Any = np.float64) -> float:
    """The power of two that brings `magnitude` near 1, so that squares stay within range."""
    limit = int(np.finfo(dtype).maxexp) - 2
    return math.ldexp(1.0, min(max(-math.frexp(magnitude)[1], -limit), limit))


def unmasked(X: Any) -> Any:
    """`X`, with any masked cells as NaN rather than the values behind the mask."""
    return np.ma.filled(X.astype(float), np.nan) if isinstance(X, np.ma.MaskedArray) else X
