"""A first pass of the winner search for narrow rows, which settles all but the close calls.

It holds a row in each lane rather than a unit, so finding the least score needs no work across
lanes, and no lane is wasted on padding. A winner is certain if it leads by more than rounding.
"""

from typing import Any

import numpy as np

from hebbkit.core.arrays import Array, aligned_zeros
from hebbkit.core.kernels.jit import inline, kernel
from hebbkit.core.kernels.nearest import SAFE_NORM, UNDERFLOW, Screen, measure, prefetch_row
from hebbkit.core.kernels.panels import TILE, from_panels, tile_products
from hebbkit.core.kernels.simd import (
    LANES,
    fma,
    if_less,
    load,
    load_first,
    maximum,
    minimum,
    single,
    splat,
    store,
    zeros,
    zip_high,
    zip_low,
)

_ROUNDS = LANES.bit_length() - 1


def buffers(n_features: int) -> tuple[Array, Array]:
    """A panel of rows, with room for an even number of features, and two squares to turn it in."""
    panel = aligned_zeros((1, n_features + 1, LANES), np.float32)[:, :n_features]
    return panel, aligned_zeros((2 * LANES, LANES), np.float32)


def scorers(screen: Screen) -> tuple[Array, Array]:
    """The screen's weights as rows, and its bias, padded to whole tiles."""
    n_units, n_features = screen.codebook.shape
    weights = np.zeros((-(-n_units // TILE) * TILE, n_features), np.float32)
    bias = np.full(len(weights), np.inf, np.float32)
    weights[:n_units], bias[:n_units] = from_panels(screen.panels, n_units), screen.bias[:n_units]
    return weights, bias


@kernel
def sift(
    X: Array,
    screen: Screen,
    weights: Array,
    bias: Array,
    panel: Array,
    squares: Array,
    units: Array,
    distances: Array,
    close: Array,
) -> int:
    """Fill `units` and `distances` where that is certain. List the other rows, and count them."""
    n_features, n_close, scale, results = X.shape[1], 0, screen.scale, squares
    for start in range(0, len(X), LANES):
        count = min(LANES, len(X) - start)
        for first in range(0, n_features, LANES):
            _turn(X, start, count, first, screen, squares, panel)
        norms = zeros(panel)
        for j in range(n_features):
            norms = fma(load(panel, j * LANES), load(panel, j * LANES), norms)
        best = splat(np.float32(np.inf)), splat(np.float32(np.inf)), zeros(panel)
        for unit in range(0, len(weights), TILE):
            a, b, c, d, e, f = tile_products(weights, unit, panel, 0, zeros(panel))
            best = _ranked(_ranked(best, a, bias, unit), b, bias, unit + 1)
            best = _ranked(_ranked(best, c, bias, unit + 2), d, bias, unit + 3)
            best = _ranked(_ranked(best, e, bias, unit + 4), f, bias, unit + 5)
        store(results, 0, best[1] - best[0])
        store(results, LANES, best[2])
        store(results, 2 * LANES, norms)
        for lane in range(count):
            row, unit, norm = start + lane, int(results[1, lane]), results[2, lane]
            prefetch_row(X, row + 2 * LANES)
            rounding = 2.1 * screen.slack * (norm + bias[unit]) + UNDERFLOW
            if results[0, lane] > rounding and norm < SAFE_NORM:
                units[row, 0] = unit
                distances[row, 0] = np.sqrt(measure(X[row], screen, unit)) / scale
            else:
                close[n_close] = row
                n_close += 1
    return n_close


@inline
def _turn(
    X: Array, start: int, count: int, first: int, screen: Screen, squares: Array, panel: Array
) -> None:
    """Centre and scale a square of `X`, and put its transpose in `panel`."""
    left, size = X.shape[1] - first, LANES * LANES
    centre = load_first(screen.centre, first, left)
    factors = load_first(screen.factors, first, left)
    for lane in range(count):
        x = load_first(X, (start + lane) * X.shape[1] + first, left)
        store(squares, lane * LANES, single((x - centre) * factors))
    source = 0
    for _ in range(_ROUNDS - 1):  # Each perfect shuffle moves one bit of the row into the column.
        _shuffle(squares, source, squares, size - source, LANES)
        source = size - source
    _shuffle(squares, source, panel, first * LANES, min(left, LANES))


@inline
def _shuffle(square: Array, source: int, out: Array, target: int, count: int) -> None:
    for pair in range((count + 1) // 2):
        a = load(square, source + pair * LANES)
        b = load(square, source + (pair + LANES // 2) * LANES)
        store(out, target + 2 * pair * LANES, zip_low(a, b))
        store(out, target + (2 * pair + 1) * LANES, zip_high(a, b))


@inline
def _ranked(best: Any, products: Any, bias: Array, unit: int) -> Any:
    """The least score, the next, and the unit of the least, with one more unit counted."""
    (low, next_low, winner), score = best, products + splat(bias[unit])
    winner = if_less(score, low, splat(np.float32(unit)), winner)
    return minimum(score, low), minimum(maximum(score, low), next_low), winner
