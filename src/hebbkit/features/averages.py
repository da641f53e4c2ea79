"""The Hebbian term of a batch, ``mean(y x^T)`` for ``y = filters @ x``, in one pass over its rows.

With few outputs both products are too thin for BLAS to be efficient, so a kernel does them while
the rows are in cache.
"""

import math
from typing import NamedTuple

import numpy as np

from hebbkit.core.arrays import Array, aligned_zeros, frozen
from hebbkit.core.checks import require_finite
from hebbkit.core.errors import InputError
from hebbkit.core.kernels.jit import inline, kernel
from hebbkit.core.kernels.nearest import prefetch_row
from hebbkit.core.kernels.panels import padded
from hebbkit.core.kernels.simd import LANES, fma, load, load_first, splat, store, total, zeros
from hebbkit.core.threads import parallel_map, spans

_BLOCK = 32  # rows in cache together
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
    centre, factor = frozen(origin, dtype), np.array([scale], dtype)
    # One more output is always 1, so its "Hebbian term" is the sum of the rows.
    shape = -(-(count + 1) // 4) * 4, padded(width)
    wide = aligned_zeros(shape, dtype)
    wide[:count, :width] = filters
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
    yx, x = means[:count], means[count]
    # The origin was rounded to the rows' type, so move to the exact one.
    shift = (centre - origin) * scale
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
    yx: Array,
) -> float:
    """Add to `yx`, and return the sum of |x|^2. `x` and `y` are room for one block."""
    width, power = X.shape[1], 0.0
    for start in range(0, len(rows), _BLOCK):
        n_rows, squares = min(_BLOCK, len(rows) - start), zeros(x)
        for row in range(n_rows):
            prefetch_row(X, rows[min(start + row + 1 + 256 // width, len(rows) - 1)])
            for j in range(0, width, LANES):
                raw = load_first(X, rows[start + row] * width + j, width - j)
                values = (raw - load_first(centre, j, width - j)) * splat(scale[0])
                store(x, row * x.shape[1] + j, values)
                squares = fma(values, values, squares)
        power += total(squares)
        for unit in range(0, count, 4):
            for row in range(0, n_rows, 2):
                _outputs(filters, unit, x, row, y)
        for row in range(n_rows):
            y[row, count] = 1
        for unit in range(0, count + 1, 4):
            _correlate(y, unit, x, n_rows, yx)
    return power


@inline
def _outputs(filters: Array, unit: int, x: Array, row: int, y: Array) -> None:
    """Four units' outputs for two rows."""
    width = x.shape[1]
    a = b = c = d = e = f = g = h = zeros(x)
    for j in range(0, width, LANES):
        first = load(x, row * width + j)
        second = load(x, (row + 1) * width + j)
        at = unit * width + j
        w = load(filters, at)
        a, e = fma(w, first, a), fma(w, second, e)
        w = load(filters, at + width)
        b, f = fma(w, first, b), fma(w, second, f)
        w = load(filters, at + 2 * width)
        c, g = fma(w, first, c), fma(w, second, g)
        w = load(filters, at + 3 * width)
        d, h = fma(w, first, d), fma(w, second, h)
    for k, (upper, lower) in enumerate(
        ((total(a), total(e)), (total(b), total(f)), (total(c), total(g)), (total(d), total(h)))
    ):
        y[row, unit + k], y[row + 1, unit + k] = upper, lower


@inline
def _correlate(y: Array, unit: int, x: Array, n_rows: int, yx: Array) -> None:
    """Add four units' ``y x^T``."""
    width = x.shape[1]
    for j in range(0, width, LANES):
        a = b = c = d = zeros(x)
        for row in range(n_rows):
            values = load(x, row * width + j)
            a, b = fma(splat(y[row, unit]), values, a), fma(splat(y[row, unit + 1]), values, b)
            c, d = fma(splat(y[row, unit + 2]), values, c), fma(splat(y[row, unit + 3]), values, d)
        at = unit * width + j
        for sums in (a, b, c, d):
            store(yx, at, load(yx, at) + sums)
            at += width
