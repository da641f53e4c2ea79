"""Weights laid out so that one vector holds the same feature of `LANES` consecutive units.

An array of panels has shape (panels, features, LANES); spare lanes in the last one are padding.
"""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from hebbkit.core.arrays import Array, aligned_zeros, frozen
from hebbkit.core.kernels.jit import inline, kernel
from hebbkit.core.kernels.simd import (
    LANES,
    absolute,
    at_most,
    fma,
    if_nan,
    load,
    lowest_bit,
    maximum,
    minimum,
    root,
    smallest,
    splat,
    store,
    store_first,
    zeros,
)

TILE = 6
"""Rows that `multiply` handles at once. Its buffers must hold a whole number of tiles."""


def padded(count: int) -> int:
    """`count` rounded up to whole vectors."""
    return -(-count // LANES) * LANES


def to_panels(weights: Array, dtype: DTypeLike) -> Array:
    """Lay out a (units, features) matrix as panels."""
    panels = aligned_zeros((padded(len(weights)) // LANES, weights.shape[1], LANES), dtype)
    _interleave(frozen(weights, dtype), panels)
    return panels


@kernel
def _interleave(weights: Array, panels: Array) -> None:
    for unit in range(len(weights)):
        for j in range(weights.shape[1]):
            panels[unit // LANES, j, unit % LANES] = weights[unit, j]


def from_panels(panels: Array, n_units: int) -> Array:
    """The (units, features) matrix that panels hold."""
    return np.array(panels.transpose(0, 2, 1), order="C").reshape(-1, panels.shape[1])[:n_units]


@inline
def tile_products(rows: Array, row: int, panels: Array, panel: int, start: Any) -> Any:
    """`start` plus one panel's dot products with each of `TILE` rows, as that many vectors."""
    chosen = row, row + 1, row + 2, row + 3, row + 4, row + 5
    return chosen_products(rows, chosen, panels, panel, start)


@inline
def chosen_products(rows: Array, chosen: Any, panels: Array, panel: int, start: Any) -> Any:
    """As `tile_products`, for the `TILE` rows whose numbers are `chosen`."""
    n_features, width, flat = panels.shape[1], rows.shape[1], rows.flat
    p, q, r, s, t, u = chosen
    a = b = c = d = e = f = start
    for j in range(n_features):
        weights = load(panels, (panel * n_features + j) * LANES)
        a = fma(splat(flat[p * width + j]), weights, a)
        b = fma(splat(flat[q * width + j]), weights, b)
        c = fma(splat(flat[r * width + j]), weights, c)
        d = fma(splat(flat[s * width + j]), weights, d)
        e = fma(splat(flat[t * width + j]), weights, e)
        f = fma(splat(flat[u * width + j]), weights, f)
    return a, b, c, d, e, f


@inline
def multiply(rows: Array, n_rows: int, panels: Array, bias: Array, out: Array, lows: Array) -> None:
    """``out = bias + rows @ weights.T``, also keeping each row's lane-wise minimum in `lows`."""
    out_width = out.shape[1]
    for panel in range(panels.shape[0]):
        for row in range(0, n_rows, TILE):
            a, b, c, d, e, f = tile_products(rows, row, panels, panel, load(bias, panel * LANES))
            at = row * out_width + panel * LANES
            _put(a, out, at, lows, row)
            _put(b, out, at + out_width, lows, row + 1)
            _put(c, out, at + 2 * out_width, lows, row + 2)
            _put(d, out, at + 3 * out_width, lows, row + 3)
            _put(e, out, at + 4 * out_width, lows, row + 4)
            _put(f, out, at + 5 * out_width, lows, row + 5)


@inline
def manhattan_scores(
    rows: Array, n_rows: int, panels: Array, bias: Array, out: Array, lows: Array
) -> None:
    """As `multiply`, but it sums absolute differences, over the features that are not NaN."""
    n_features, out_width = panels.shape[1], out.shape[1]
    for panel in range(len(panels)):
        for row in range(0, n_rows, 3):  # Three rows share each load, and divide a tile.
            a = b = c = load(bias, panel * LANES)
            for j in range(n_features):
                weights = load(panels, (panel * n_features + j) * LANES)
                a = a + _gaps(rows[row, j], weights)
                b = b + _gaps(rows[row + 1, j], weights)
                c = c + _gaps(rows[row + 2, j], weights)
            at = row * out_width + panel * LANES
            _put(a, out, at, lows, row)
            _put(b, out, at + out_width, lows, row + 1)
            _put(c, out, at + 2 * out_width, lows, row + 2)


@inline
def _gaps(value: Any, weights: Any) -> Any:
    """The absolute differences, or 0 if the value is NaN."""
    return maximum(absolute(splat(value) - weights), zeros(weights))


@inline
def _put(vector: Any, out: Array, at: int, lows: Array, row: int) -> None:
    store(out, at, vector)
    store(lows, row * LANES, minimum(vector, load(lows, row * LANES)))


@inline
def locate_lowest(scores: Array, lows: Any) -> int:
    """The position of the least score, given their lane-wise minimum. In bounds even for NaN."""
    least = smallest(lows)
    lane = found = lowest_bit(at_most(lows, splat(least)) | 1 << (LANES - 1))
    flat = scores.flat
    for at in range(scores.size - LANES + lane, -1, -LANES):
        found = at if flat[at] == least else found
    return int(found)


@inline
def squared_distances(x: Array, panels: Array, panel: int) -> Any:
    """The vector of squared distances from `x` to the units of one panel."""
    n_features = panels.shape[1]
    start = panel * n_features * LANES
    even = odd = zeros(panels)  # Two sums, so that neither waits for its previous addition.
    for j in range(0, n_features - 1, 2):
        a = splat(x[j]) - load(panels, start + j * LANES)
        b = splat(x[j + 1]) - load(panels, start + (j + 1) * LANES)
        even, odd = fma(a, a, even), fma(b, b, odd)
    if n_features % 2:
        a = splat(x[n_features - 1]) - load(panels, start + (n_features - 1) * LANES)
        even = fma(a, a, even)
    return even + odd


@inline
def general_distances(x: Array, weights: Array, manhattan: bool, panels: Array, panel: int) -> Any:
    """Weighted sums of squared or absolute differences, over the features that `x` has."""
    n_features, even, odd = panels.shape[1], zeros(panels), zeros(panels)
    for j in range(n_features):
        gap = splat(x[j]) - load(panels, (panel * n_features + j) * LANES)
        gap = absolute(gap) if manhattan else gap * gap
        even, odd = odd, fma(if_nan(gap, zeros(gap), gap), splat(weights[j]), even)
    return even + odd


@kernel
def all_distances(
    X: Array, weights: Array, manhattan: bool, panels: Array, factors: Array, out: Array
) -> None:
    """Fill `out` with every row's distance to every unit, times that row's factor.

    `weights` may be empty for Euclidean rows with no NaN, which is quicker.
    """
    n_units = out.shape[1]
    for start in range(0, len(X), 32):
        for panel in range(len(panels)):
            first = panel * LANES
            for row in range(start, min(start + 32, len(X))):
                if len(weights):
                    sums = general_distances(X[row], weights, manhattan, panels, panel)
                else:
                    sums = squared_distances(X[row], panels, panel)
                distances = (sums if manhattan else root(sums)) * splat(factors[row])
                store_first(out, row * n_units + first, distances, n_units - first)
