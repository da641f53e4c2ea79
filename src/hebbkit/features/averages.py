"""The Hebbian term of a batch, ``mean(y x^T)`` for ``y = filters @ x``, in one pass over its rows.

With few outputs both products are too thin for BLAS to be efficient, so a kernel does them while
the rows are in cache.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from hebbkit.core.arrays import Array, aligned_zeros, frozen
from hebbkit.core.checks import require_finite
from hebbkit.core.errors import InputError
from hebbkit.core.kernels.jit import inline, kernel
from hebbkit.core.kernels.panels import padded
from hebbkit.core.kernels.simd import (
    LANES,
    fma,
    load,
    load_first,
    prefetch,
    splat,
    store,
    total,
    zeros,
)
from hebbkit.core.threads import parallel_map, spans

_BLOCK = 36  # rows in cache together
_SHARE_VALUES = 2**18  # the least that repays a thread
_MOST_ROWS = 2048  # summed in the rows' own precision


class Averages(NamedTuple):
    """Over a batch, with x scaled and taken about a given origin."""

    yx: Array
    x: Array
    power: float

    def plus(self, other: Averages) -> Averages:
        """Term by term."""
        return Averages(self.yx + other.yx, self.x + other.x, self.power + other.power)

    def times(self, factor: float) -> Averages:
        """Term by term."""
        return Averages(self.yx * factor, self.x * factor, self.power * factor)


def part_sums(origin: Array, scale: float, filters: Array, threads: int, X: Array) -> Averages:
    """Sums, rather than averages, over all the rows of one part."""
    return averages(X, np.arange(len(X)), origin, scale, filters, threads).times(len(X))


@np.errstate(invalid="ignore", over="ignore")
def averages(
    X: Array, rows: Array, origin: Array, scale: float, filters: Array, threads: int
) -> Averages:
    """The averages over some rows of `X`, or an error that says why they are not finite."""
    count, width = filters.shape
    dtype = filters.dtype
    factor = np.array([scale], dtype)
    shape = -(-count // 4) * 4 + 1, padded(width)
    wide = aligned_zeros(shape, dtype)
    wide[:count, :width] = filters
    centre = wide[-1]
    centre[:width] = origin
    direct = X.dtype == dtype and X.flags.c_contiguous

    def add(share: slice) -> tuple[Array, float]:
        data = X if direct else X[rows[share]]
        picks = rows[share] if direct else np.arange(len(data))
        yx, x = aligned_zeros(shape, dtype), aligned_zeros((_BLOCK, shape[1]), dtype)
        y = np.zeros((_BLOCK, shape[0]), dtype)
        return yx, _accumulate(frozen(data, dtype), picks, centre, factor, wide, count, x, y, yx)

    n_shares = max(min(len(rows) * width // _SHARE_VALUES // 2 * 2, 8), -(-len(rows) // _MOST_ROWS))
    shares = spans(len(rows), -(-len(rows) // n_shares))
    threads = threads if len(rows) * shape[1] > _SHARE_VALUES else 1
    parts, powers = zip(*parallel_map(add, shares, threads), strict=True)
    means = np.array(parts, np.float64).sum(axis=0)[:, :width] / len(rows)
    yx, x = means[:count], means[-1]
    # The origin was rounded to the rows' type, so move to the exact one.
    shift = (centre[:width] - origin) * scale
    yx += np.outer(filters @ shift, x + shift) + np.outer(filters @ x, shift)
    power = sum(powers) / len(rows) + shift @ (2 * x + shift)
    if not math.isfinite(power):
        require_finite(X)
        raise InputError("X holds values too large, beside the first rows, to learn from.")
    return Averages(yx, x + shift, power)


@kernel
def _accumulate(
    X: Array,
    rows: Array,
    centre: Array,
    scale: Array,
    filters: Array,
    count: int,
    x: Array,
    y: Array,
    sums: Array,
) -> float:
    """Add ``y x^T`` to `sums`, and x to its last row, and return the sum of |x|^2.

    `x` and `y` are room for one block.
    """
    width = x.shape[1]
    power = 0.0
    for start in range(0, len(rows), _BLOCK):
        block = rows[start : start + _BLOCK]
        coming = rows[start + _BLOCK : start + 2 * _BLOCK]
        for first in range(0, len(block), 3):
            for row in range(first, min(first + 3, len(block))):
                power += _centre(X[block[row]], centre, scale[0], x[row], sums[-1])
            for unit in range(0, count, 2):
                _outputs(filters, unit, x, first, y)
        for j in range(0, width, LANES):
            for row in coming:
                for line in range(j, j + LANES, 64 // X.itemsize):
                    prefetch(X, row * X.shape[1] + line)
            for unit in range(0, count, 4):
                _correlate(y, unit, x, j, len(block), sums)
    return power


@inline
def _centre(raw: Array, centre: Array, scale: Any, x: Array, sums: Array) -> float:
    """Write a row centred and scaled, add it to `sums`, and return its squared length."""
    squares = zeros(x)
    for j in range(0, len(x), LANES):
        left = len(raw) - j
        values = load(raw, j) if left >= LANES else load_first(raw, j, left)
        values = (values - load(centre, j)) * splat(scale)
        store(x, j, values)
        store(sums, j, load(sums, j) + values)
        squares = fma(values, values, squares)
    return float(total(squares))


@inline
def _outputs(filters: Array, unit: int, x: Array, row: int, y: Array) -> None:
    """Two units' outputs for three rows, which is as many sums as stay in registers."""
    width = x.shape[1]
    a = b = c = d = e = f = zeros(x)
    for j in range(0, width, LANES):
        first = load(filters, unit * width + j)
        second = load(filters, (unit + 1) * width + j)
        values = load(x, row * width + j)
        a, d = fma(first, values, a), fma(second, values, d)
        values = load(x, (row + 1) * width + j)
        b, e = fma(first, values, b), fma(second, values, e)
        values = load(x, (row + 2) * width + j)
        c, f = fma(first, values, c), fma(second, values, f)
    y[row, unit], y[row, unit + 1] = total(a), total(d)
    y[row + 1, unit], y[row + 1, unit + 1] = total(b), total(e)
    y[row + 2, unit], y[row + 2, unit + 1] = total(c), total(f)


@inline
def _correlate(y: Array, unit: int, x: Array, j: int, n_rows: int, yx: Array) -> None:
    """Add four units' ``y x^T``, for one vector of features."""
    width = x.shape[1]
    outputs = y.flat
    a = b = c = d = zeros(x)
    for row in range(n_rows):
        values = load(x, row * width + j)
        at = row * y.shape[1] + unit
        a, b = fma(splat(outputs[at]), values, a), fma(splat(outputs[at + 1]), values, b)
        c, d = fma(splat(outputs[at + 2]), values, c), fma(splat(outputs[at + 3]), values, d)
    at = unit * width + j
    for sums in (a, b, c, d):
        store(yx, at, load(yx, at) + sums)
        at += width
