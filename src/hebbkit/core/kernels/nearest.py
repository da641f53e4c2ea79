"""The winner search: screen every unit in float32, then measure the few that could have won.

With rows x and units w centred and scaled, a unit's *score* is a lower bound on
``|x - w|^2 - |x|^2`` that allows for rounding. A unit whose score is above the best measured
distance cannot win. For rows with missing values, distances leave those features out; the row is
then *lifted* with an indicator of its holes, and the unit with its squares, so that the score is
still one dot product. Under the Manhattan metric a score is a lower bound on the distance itself,
which also takes the place of each "square". See `hebbkit.core.screens` for how a screen is chosen.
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
    smallest,
    splat,
    store,
    store_first,
    total,
    zeros,
)

HOLE = np.float32(1)
FAR = np.float32(np.inf)
SAFE_NORM = 1e30  # Beyond it, float32 scores may have overflowed.
UNDERFLOW = 1e-30
_LONG_ROW = 64  # A unit with more features is worth fetching ahead.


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
    order: Array  # the unit in each lane of the panels; -1 for padding
    panels: Array  # -2 w, or -2 (w's coordinates on some axes, then the length of the rest of w)
    bias: Array  # |w|^2 less the slack; infinite for padding
    importance: Array  # each feature's share of a distance, if values may be missing; else empty


class SearchBuffers(NamedTuple):
    """One thread's buffers, each with a row per row in flight."""

    centred: Array
    norms: Array  # float64: what a score lacks of a square, the lifted |x|^2, and the share known
    scores: Array  # a vector for each panel that may hold a winner
    panels: Array  # the numbers of those panels
    counts: Array  # how many they are
    lows: Array  # the lane-wise minimum of their scores
    limits: Array  # the greatest score that could still win
    squares: Array  # float64: those of the best units so far, in order
    waiting: Array  # (any number, 2): the rows and units to be measured
    waiting_scores: Array


@kernel
def search(
    X: Array, screen: Screen, scratch: SearchBuffers, units: Array, distances: Array
) -> None:
    """Find each row's nearest units in order, as many as `units` has columns, by scoring all.

    Ties go to the lower unit. A row that is not finite gets a distance that is not.
    """
    centred, lows = scratch.centred, scratch.lows
    # Each stage runs over all the rows in flight, so that the processor can overlap them.
    for start in range(0, len(X), len(centred)):
        n_rows = min(len(centred), len(X) - start)
        begin(X, start, n_rows, screen, scratch, units)
        if screen.metric.manhattan:
            manhattan_scores(centred, n_rows, screen.panels, screen.bias, scratch.scores, lows)
        else:
            multiply(centred, n_rows, screen.panels, screen.bias, scratch.scores, lows)
        settle(X, start, n_rows, screen, scratch, units)
        finish(start, n_rows, screen, scratch, distances)


@inline
def begin(
    X: Array, start: int, n_rows: int, screen: Screen, scratch: SearchBuffers, units: Array
) -> None:
    """Centre the rows from `start` on, and clear what is known of their nearest units."""
    for row in range(n_rows):
        x, centred, norms = X[start + row], scratch.centred[row], scratch.norms[row]
        if len(screen.importance):
            _lift(x, screen, centred, norms)
        else:
            norms[0] = norms[1] = _centre(x, screen.centre, screen.factors, centred)
        if not norms[0] < SAFE_NORM:  # Its scores could overflow, so they must rule out no unit.
            norms[0] = -np.inf
            norms[1] = 0
            for j in range(len(centred)):
                centred[j] = 0
        elif screen.metric.manhattan:  # Rounding grows with the sum of sizes, which this bounds.
            norms[0] = -screen.slack * np.sqrt(len(x) * (norms[0] + UNDERFLOW)) - UNDERFLOW
        else:
            norms[0] -= screen.slack * norms[1] + UNDERFLOW
        store(scratch.lows, row * LANES, splat(FAR))
        scratch.limits[row] = FAR
        for rank in range(units.shape[1]):
            scratch.squares[row, rank] = np.inf
            units[start + row, rank] = len(screen.codebook)


@inline
def settle(
    X: Array, start: int, n_rows: int, screen: Screen, scratch: SearchBuffers, units: Array
) -> int:
    """Measure each scored unit that could be among a row's nearest, and count those measured.

    The best-scoring go first, since they lower the limit most.
    """
    ranks = units.shape[1]
    waiting = scratch.waiting
    room = len(waiting) - len(screen.order)
    measured = 0
    for turn in range(ranks + 1):
        count = 0
        for row in range(n_rows):
            if turn == 0:
                prefetch_row(X, start + n_rows + row)
            if turn < ranks:
                count = _list_lowest(screen, scratch, row, count)
            else:
                count = _list_rivals(screen, scratch, row, count)
            if count < room and row < n_rows - 1:
                continue
            for at in range(count):
                if X.shape[1] > _LONG_ROW:
                    prefetch_row(screen.codebook, waiting[at + 1, 1])
                whose, unit = waiting[at, 0], waiting[at, 1]
                if scratch.waiting_scores[at] <= scratch.limits[whose]:
                    square = measure(X[start + whose], screen, unit)
                    _insert(square, unit, scratch, whose, units[start + whose])
                    measured += 1
            count = 0
    return measured


@inline
def finish(
    start: int, n_rows: int, screen: Screen, scratch: SearchBuffers, distances: Array
) -> None:
    """Write the distances of the nearest units, as many as `distances` has columns."""
    for row in range(n_rows):
        for rank in range(distances.shape[1]):
            square = scratch.squares[row, rank]
            if len(screen.importance):  # As if the missing features fitted as well as the rest.
                known = scratch.norms[row, 2]
                square = square / known if known or square == np.inf else np.nan
            distances[start + row, rank] = _distance(square, screen.metric) / screen.scale


@inline
def _list_lowest(screen: Screen, scratch: SearchBuffers, row: int, count: int) -> int:
    """Put a row's best-scoring unit on the waiting list, from a lane that has not yet given one."""
    lows = load(scratch.lows, row * LANES)
    if not smallest(lows) < scratch.limits[row]:
        return count
    at = locate_lowest(scratch.scores[row, : scratch.counts[row] * LANES], lows)
    scratch.lows[row, at % LANES] = FAR
    return _list(screen, scratch, row, at, count)


@inline
def _list_rivals(screen: Screen, scratch: SearchBuffers, row: int, count: int) -> int:
    """Put every unit on the waiting list whose score is within a row's limit."""
    limit = splat(scratch.limits[row])
    for first in range(0, scratch.counts[row] * LANES, LANES):
        rivals = at_most(load(scratch.scores, row * scratch.scores.shape[1] + first), limit)
        while rivals:
            count = _list(screen, scratch, row, first + lowest_bit(rivals), count)
            rivals &= rivals - 1
    return count


@inline
def _list(screen: Screen, scratch: SearchBuffers, row: int, at: int, count: int) -> int:
    """Move one of a row's scores to the waiting list, unless it is padding. Return the length."""
    unit = screen.order[scratch.panels[row, at // LANES] * LANES + at % LANES]
    scratch.waiting[count, 0] = row
    scratch.waiting[count, 1] = unit
    scratch.waiting_scores[count] = scratch.scores[row, at]
    scratch.scores[row, at] = np.nan
    return count + int(unit >= 0)


@inline
def _insert(square: float, unit: int, scratch: SearchBuffers, row: int, best: Array) -> None:
    """Insert a measured unit among the `best`, if it belongs there. NaN comes first."""
    squares = scratch.squares[row]
    at = len(best)
    while at and not (
        square > squares[at - 1] or (square == squares[at - 1] and unit > best[at - 1])
    ):
        if at < len(best):
            squares[at] = squares[at - 1]
            best[at] = best[at - 1]
        at -= 1
    if at < len(best):
        squares[at] = square
        best[at] = unit
        scratch.limits[row] = squares[len(best) - 1] - scratch.norms[row, 0]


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
    else:
        whole = 0 if holes else len(x) - len(x) % LANES
        for j in range(0, whole, LANES):  # The usual case gets a loop with no choices in it.
            gaps = (double(load(x, j)) - double(load(codebook, unit * len(x) + j))) * splat(factor)
            squares = fma(gaps, gaps, squares)
        for j in range(whole, len(x), LANES):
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
def measure_all(
    X: Array,
    codebook: Array,
    among: Array,
    metric: Metric,
    units: Array,
    distances: Array,
    squares: Array,
) -> bool:
    """The search with no screen, for little work. It gives up on NaN, overflow and underflow.

    `among` lists the units that take part, and `squares` is room for one row's nearest.
    """
    last = len(squares) - 1
    for row in range(len(X)):
        x = X[row]
        for rank in range(len(squares)):
            squares[rank] = np.inf
        for unit in among:
            square = _square(x, codebook, unit, metric, 1.0, False)
            if not square < np.inf:
                return False
            if square >= squares[last]:
                continue
            for j in range(len(x) if square < 1e-200 else 0):
                if x[j] != codebook[unit, j]:
                    return False
            rank = last
            while rank and square < squares[rank - 1]:
                squares[rank] = squares[rank - 1]
                units[row, rank] = units[row, rank - 1]
                rank -= 1
            squares[rank] = square
            units[row, rank] = unit
        for rank in range(distances.shape[1]):
            distances[row, rank] = _distance(squares[rank], metric)
    return True
