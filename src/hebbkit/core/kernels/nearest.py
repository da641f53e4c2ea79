"""The winner search: screen every unit in float32, then measure the few that could have won.

With rows x and units w centred and scaled, a unit's *score* is a lower bound on
``|x - w|^2 - |x|^2`` that allows for rounding. A unit whose score is above the best measured
distance cannot win. For rows with missing values, distances leave those features out; the row is
then *lifted* with an indicator of its holes, and the unit with its squares, so that the score is
still one dot product. Under the Manhattan metric a score is a lower bound on the distance itself,
which also takes the place of each "square". See `hebbkit.core.nearest` for how a screen is chosen.
"""

from typing import Any, NamedTuple

import numpy as np

from hebbkit.core.arrays import Array
from hebbkit.core.kernels.jit import inline, kernel
from hebbkit.core.kernels.panels import locate_lowest, manhattan_scores, multiply
from hebbkit.core.kernels.simd import (
    LANES,
    absolute,
    at_most,
    double,
    fma,
    if_nan,
    load,
    load_first,
    lowest_bit,
    prefetch,
    single,
    splat,
    store,
    store_first,
    total,
    zeros,
)

HOLE = np.float32(1)
_FAR = np.float32(np.inf)
SAFE_NORM = 1e30  # Beyond it, float32 scores may have overflowed.
UNDERFLOW = 1e-30


class Metric(NamedTuple):
    """How the differences between a row and a unit add up to a distance."""

    weights: Array  # (features,), float64; empty if all are 1
    manhattan: bool = False
    angular: bool = False  # whether rows and units were scaled to length 1 first


class Screen(NamedTuple):
    """A codebook prepared for the search."""

    codebook: Array  # (units, features), in the rows' type
    metric: Metric
    centre: Array  # (features,), in the rows' type
    scale: float  # a power of two
    factors: Array  # (features,), in the rows' type: `scale` times what the weights stretch by
    slack: float  # bound on the scores' rounding error, relative to |x|^2 + |w|^2
    axes: Array  # panels of orthonormal axes to project rows onto; none to screen on all features
    panels: Array  # -2 w, or -2 (w's coordinates on the axes, then the length of the rest of w)
    bias: Array  # |w|^2 less the slack; infinite for padding
    importance: Array  # each feature's share of a distance, if values may be missing; else empty


class SearchBuffers(NamedTuple):
    """One thread's float32 buffers, each with a row per row in flight."""

    centred: Array
    norms: Array  # float64: |x|^2, that of the lifted row, and the share of it that is known
    projected: Array
    scores: Array
    lows: Array
    no_bias: Array
    squares: Array  # float64


@kernel
def search(X: Array, screen: Screen, scratch: SearchBuffers, units: Array, distances: Array) -> int:
    """Find each row's nearest unit, and the runner-up too if `units` has two columns.

    Ties go to the lower unit. A row that is not finite gets a distance that is not. Returns how
    many distances had to be measured beyond those of the best-scoring units.
    """
    centred, norms, projected, scores, lows, no_bias, squares = scratch
    n_axes, ranks = screen.panels.shape[1] - 1, units.shape[1]
    measured = 0
    # Each stage runs over all the rows in flight, so that the processor can overlap them.
    for start in range(0, len(X), len(centred)):
        n_rows = min(len(centred), len(X) - start)
        rows, best = X[start : start + n_rows], units[start : start + n_rows]
        for row in range(n_rows):
            if len(screen.importance):
                _lift(rows[row], screen, centred[row], norms[row])
            else:
                norms[row, 0] = norms[row, 1] = _centre(
                    rows[row], screen.centre, screen.factors, centred[row]
                )

        features = centred
        if len(screen.axes):
            features = projected
            multiply(centred, n_rows, screen.axes, no_bias, projected, lows)
            for row in range(n_rows):
                rest = norms[row, 1] - _squared_length(projected[row], n_axes)
                projected[row, n_axes] = np.sqrt(max(rest, 0.0) + screen.slack * norms[row, 1])
        for row in range(n_rows):
            store(lows, row * LANES, splat(_FAR))
        if screen.metric.manhattan:
            manhattan_scores(centred, n_rows, screen.panels, screen.bias, scores, lows)
        else:
            multiply(features, n_rows, screen.panels, screen.bias, scores, lows)

        for row in range(n_rows):
            if not norms[row, 0] < SAFE_NORM:
                norms[row, 0] = norms[row, 1] = 0
                _admit_all(scores[row], lows[row], len(screen.codebook))
            elif (
                screen.metric.manhattan
            ):  # Rounding grows with the sum of sizes, which this bounds.
                norms[row, 1] = np.sqrt(X.shape[1] * (norms[row, 0] + UNDERFLOW))
                norms[row, 0] = 0
        for rank in range(ranks):
            for row in range(n_rows):
                unit = best[row, rank] = locate_lowest(scores[row], load(lows, row * LANES))
                scores[row, unit] = np.nan  # No longer a rival.
                lows[row, unit % LANES] = _FAR
            for row in range(n_rows):
                prefetch_row(X, start + n_rows + row)
                squares[row, rank] = measure(rows[row], screen, best[row, rank])
        for row in range(n_rows):
            measured += _check_rivals(
                rows[row], screen, norms[row], scores[row], best[row], squares[row]
            )
            square = squares[row, 0]
            if len(screen.importance):  # As if the missing features fitted as well as the rest.
                square = square / norms[row, 2] if norms[row, 2] or np.isinf(square) else np.nan
            distances[start + row] = _distance(square, screen.metric) / screen.scale
    return measured


@inline
def prefetch_row(X: Array, row: int) -> None:
    """Start loading a row that will be needed soon."""
    for j in range(0, X.shape[1], 64 // X.itemsize):
        prefetch(X, row * X.shape[1] + j)


@kernel
def find_centre(codebook: Array, factors: Array, centre: Array) -> float:
    """Add the mean unit to `centre`. Return the mean absolute deviation from it times `factors`."""
    n_units, n_features = codebook.shape
    share = 1 / n_units
    for unit in range(n_units):
        for j in range(n_features):
            centre[j] += codebook[unit, j] * share
    deviations = zeros(centre)
    for unit in range(n_units):
        for j in range(0, n_features, LANES):
            w = double(load_first(codebook, unit * n_features + j, n_features - j))
            d = (w - load_first(centre, j, n_features - j)) * splat(share / n_features)
            deviations = fma(absolute(d), load_first(factors, j, n_features - j), deviations)
    return float(total(deviations))


@kernel
def centre_rows(X: Array, centre: Array, factors: Array, out: Array, norms: Array) -> None:
    """Write the rows centred and scaled, in float32, and their squared lengths."""
    for row in range(len(X)):
        norms[row] = _centre(X[row], centre, factors, out[row])


@inline
def _centre(x: Array, centre: Array, factors: Array, out: Array) -> float:
    norm = zeros(out)
    for j in range(0, len(x), LANES):
        left = len(x) - j
        factor = load_first(factors, j, left)
        values = single((load_first(x, j, left) - load_first(centre, j, left)) * factor)
        store_first(out, j, values, len(out) - j)
        norm = fma(values, values, norm)
    return float(total(norm))


@inline
def _lift(x: Array, screen: Screen, out: Array, norms: Array) -> None:
    """Write the centred row with 0 for what is missing, followed by `HOLE` in those places.

    Manhattan scores are not dot products, so for them a missing value stays NaN.
    """
    norm = holes = zero = zeros(out)
    known = zeros(norms)
    for j in range(0, len(x), LANES):
        left = len(x) - j
        factor = load_first(screen.factors, j, left)
        values = single((load_first(x, j, left) - load_first(screen.centre, j, left)) * factor)
        hole, present = if_nan(values, splat(HOLE), zero), if_nan(values, zero, values)
        store_first(out, j, values if screen.metric.manhattan else present, left)
        store_first(out, len(x) + j, hole, left)
        norm, holes = fma(present, present, norm), fma(hole, hole, holes)
        known = known + if_nan(double(values), zeros(norms), load_first(screen.importance, j, left))
    norms[0] = total(norm)
    norms[1] = norms[0] + total(holes)
    norms[2] = total(known) if total(holes) else 1


@inline
def _squared_length(x: Array, count: int) -> float:
    norm = zeros(x)
    for j in range(0, count, LANES):
        values = load_first(x, j, count - j)
        norm = fma(values, values, norm)
    return float(total(norm))


@inline
def measure(x: Array, screen: Screen, unit: int) -> float:
    """The scaled squared distance, from differences taken in float64."""
    holes = len(screen.importance) > 0
    return _square(x, screen.codebook, unit, screen.metric, screen.scale, holes)


@inline
def _square(
    x: Array, codebook: Array, unit: int, metric: Metric, factor: float, holes: bool
) -> float:
    squares = zeros(splat(factor))
    if metric.manhattan or len(metric.weights):
        for j in range(0, len(x), LANES):
            gaps = weighted = _differences(x, codebook, unit, j, factor, holes)
            if len(metric.weights):
                weighted = gaps * load_first(metric.weights, j, len(x) - j)
            squares = squares + (absolute(weighted) if metric.manhattan else weighted * gaps)
    else:  # The usual case gets a loop with no choices in it.
        for j in range(0, len(x), LANES):
            gaps = _differences(x, codebook, unit, j, factor, holes)
            squares = fma(gaps, gaps, squares)
    square = float(total(squares))
    return float(round_angular(square)) if metric.angular else square


@inline
def _differences(
    x: Array, codebook: Array, unit: int, first: int, factor: float, holes: bool
) -> Any:
    w = load_first(codebook, unit * len(x) + first, len(x) - first)
    gaps = (double(load_first(x, first, len(x) - first)) - double(w)) * splat(factor)
    return if_nan(gaps, zeros(gaps), gaps) if holes else gaps


@inline
def round_angular(square: Any) -> Any:
    """Keep 44 of the 53 bits, so that the rounding from scaling to length 1 does not break ties.

    This is Veltkamp's splitting. It takes a number or an array.
    """
    stretched = square * (2.0**9 + 1)
    return stretched - (stretched - square)


@inline
def safe_scale(values: Array) -> float:
    """A power of two that brings the largest value within range for squaring; 0 for infinity."""
    largest = 0.0
    for value in values:
        largest = max(largest, abs(value)) if value == value else largest
    if largest == np.inf:
        return 0.0
    return 2.0**-700 if largest > 1e100 else 2.0**700 if largest < 1e-100 else 1.0


@inline
def _distance(square: float, metric: Metric) -> float:
    return square if metric.manhattan else float(np.sqrt(square))


@kernel
def measure_all(X: Array, codebook: Array, metric: Metric, units: Array, distances: Array) -> bool:
    """The search with no screen, for a few rows. It gives up on NaN, overflow and underflow."""
    for row in range(len(X)):
        least = np.inf
        for unit in range(len(codebook)):
            square = _square(X[row], codebook, unit, metric, 1.0, False)
            if not square < np.inf:
                return False
            if square < least:
                least, units[row, 0] = square, unit
        if least < 1e-200:
            return False
        distances[row] = _distance(least, metric)
    return True


@inline
def _admit_all(scores: Array, lows: Array, n_units: int) -> None:
    """Replace scores that may have overflowed with ones that rule out no unit."""
    for unit in range(len(scores)):
        scores[unit] = -_FAR if unit < n_units else _FAR
    store(lows, 0, load(scores, 0))


@inline
def _check_rivals(
    x: Array, screen: Screen, norms: Array, scores: Array, best: Array, squares: Array
) -> int:
    """Measure each unit that could displace one of `best`, and keep those in order of `squares`."""
    last = len(best) - 1
    _order(best, squares, last)
    offset = norms[0] - screen.slack * norms[1] - UNDERFLOW
    limit = splat(np.float32(squares[last] - offset))
    measured = 0
    for first in range(0, len(scores), LANES):
        rivals = at_most(load(scores, first), limit)
        while rivals:
            unit = first + lowest_bit(rivals)
            rivals &= rivals - 1
            if unit >= len(screen.codebook):
                break
            square = measure(x, screen, unit)
            measured += 1
            if (square, unit) < (squares[last], best[last]):
                squares[last], best[last] = square, unit
                _order(best, squares, last)
                limit = splat(np.float32(squares[last] - offset))
    return measured


@inline
def _order(best: Array, squares: Array, last: int) -> None:
    if last and (squares[last], best[last]) < (squares[0], best[0]):
        squares[0], squares[last] = squares[last], squares[0]
        best[0], best[last] = best[last], best[0]


@kernel
def add_rows(X: Array, units: Array, weights: Array, origin: Array, sums: Array) -> None:
    """Add each row less `origin` to its unit's float64 sum, and its weight to the count after it.

    If `sums` has room for a count per feature, missing values are skipped. Empty `weights` are 1.
    """
    n_features, width = X.shape[1], sums.shape[1]
    ahead, per_feature = 1 + 1024 // n_features, width > n_features + 1 or n_features == 1
    for row in range(len(X)):
        prefetch_row(X, row + ahead)
        if units[row] < 0:
            continue
        at, weight = units[row] * width, weights[row] if len(weights) else 1.0
        for j in range(0, n_features, LANES):
            left = n_features - j
            x = double(load_first(X, row * n_features + j, left)) - load_first(origin, j, left)
            if per_feature:
                counts = load_first(sums, at + n_features + j, left)
                store_first(
                    sums, at + n_features + j, if_nan(x, counts, counts + splat(weight)), left
                )
                x = if_nan(x, zeros(x), x)
            store_first(sums, at + j, fma(x, splat(weight), load_first(sums, at + j, left)), left)
        if not per_feature:
            sums[units[row], n_features] += weight
