"""The batch step for Manhattan distance: each weight moves to a neighbourhood-weighted median."""

from typing import Any

import numpy as np
from scipy import sparse

from hebbkit.core.arrays import Array, frozen
from hebbkit.core.kernels.jit import inline, kernel
from hebbkit.core.kernels.simd import LANES, at_most, load, lowest_bit, splat, store, zeros
from hebbkit.core.threads import parallel_map, spans
from hebbkit.maps.neighbourhood import Smoother
from hebbkit.maps.online import padded_stencil

_PLACE = np.dtype([("count", "f8"), ("row", "i4"), ("column", "i4")])
_FEWEST_BINS, _MOST_BINS = 256, 4096


def move_to_medians(
    X: Any,
    units: Array,
    weights: Array | None,
    codebook: Array,
    smoother: Smoother,
    sigma: float,
    threads: int,
) -> None:
    """Change `codebook` in place. Where the weight divides evenly, the lower value is taken."""
    stencil, (rows, columns) = padded_stencil(smoother, sigma, np.dtype(float)), smoother.grid.shape
    reach = np.flatnonzero(stencil.any(axis=(0, 2))) - (rows - 1)
    counts = np.where(units >= 0, 1.0 if weights is None else weights, 0.0)
    units, X = np.maximum(units, 0), X.tocsc() if sparse.issparse(X) else X
    n_units, n_bins = rows * columns, min(len(units) // (4 * rows * columns), _MOST_BINS)

    def placed(units: Array, counts: Array) -> tuple[Array, Array]:
        places = np.empty(len(units), _PLACE)
        (places["row"], places["column"]), places["count"] = np.divmod(units, columns), counts
        return places, np.bincount(units, counts, n_units)

    def medians(values: Array, places: Array, totals: Array, old: Array) -> Array:
        order = np.argsort(values)[: np.count_nonzero(values == values)]  # NaN sorts last.
        left, found = np.zeros((rows, columns + LANES)), old.reshape(rows, columns).copy()
        _medians(frozen(values), order, places.take(order), totals, stencil, reach, left, found)
        return found.ravel()

    def from_all(values: Array, old: Array) -> Array:
        known = values == values
        totals = whole if known.all() else np.bincount(units, counts * known, n_units)
        return medians(values, places, totals, old)

    def from_bins(values: Array, old: Array) -> Array:
        """Find the bin of each median. Only those bins' rows then need to be sorted."""
        sample = values[:: 1 + len(values) // 2048]
        low, high = np.quantile(np.nan_to_num(sample).astype(float), [0.01, 0.99])
        bins, table = np.empty(len(values), np.int16), np.zeros((n_bins, n_units))
        inside = np.zeros(n_bins, values.dtype)
        _bin(values, units, counts, low, n_bins / (high - low or 1), bins, inside, table)
        occupied, winners = np.divmod(np.flatnonzero(table), n_units)
        lumps, totals = placed(winners, table[occupied, winners])
        needed = np.zeros(n_bins + 1, bool)  # The last is for missing values.
        needed[medians(occupied.astype(old.dtype), lumps, totals, 0 * old).astype(int)] = True
        kept, rest = np.flatnonzero(needed[bins]), ~needed[occupied]
        mixed = (
            np.append(values[kept], inside[occupied[rest]]),
            np.append(places[kept], lumps[rest]),
        )
        return medians(*mixed, totals, old)

    def update(features: slice) -> None:
        block = X[:, features]
        block = np.ascontiguousarray(block.toarray() if sparse.issparse(X) else block)
        for feature, values in enumerate(frozen(block.T, codebook.dtype), features.start):
            codebook[:, feature] = solve(values, codebook[:, feature])

    places, whole = placed(units, counts)
    solve = from_bins if n_bins >= max(4 * n_units, _FEWEST_BINS) else from_all
    parallel_map(update, spans(X.shape[1], max(1, min(16, 2**22 // X.shape[0]))), threads)


@kernel
def _bin(
    values: Array,
    units: Array,
    counts: Array,
    low: float,
    scale: float,
    bins: Array,
    inside: Array,
    table: Array,
) -> None:
    """Note each row's bin, one value `inside` each bin, and each bin's weight by winner."""
    for row, value in enumerate(values):
        at = len(table)
        if value == value:
            at = int(min(len(table) - 1, max(0.0, (value - low) * scale)))
            inside[at] = value
            table[at, units[row]] += counts[row]
        bins[row] = at


@kernel
def _medians(
    values: Array,
    order: Array,
    places: Array,
    totals: Array,
    stencil: Array,
    reach: Array,
    left: Array,
    medians: Array,
) -> None:
    """Give each unit half its total weight to spend, and go up the sorted values until it has."""
    columns, waiting = medians.shape[1], 0
    for unit in range(len(totals)):
        half = (0.5 - 1e-12) * totals[unit]
        _spend(stencil, reach, unit // columns, unit % columns, -half, values, 0, left, medians)
    for row in range(len(left)):
        for column in range(left.shape[1]):
            if column >= columns or left[row, column] == 0:
                left[row, column] = np.inf
            else:
                waiting += 1
    for at, place in enumerate(places):
        top, first, count = place["row"], place["column"], place["count"]
        waiting -= _spend(stencil, reach, top, first, count, values, order[at], left, medians)
        if not waiting:
            return


@inline
def _spend(
    stencil: Array,
    reach: Array,
    top: int,
    first: int,
    weight: float,
    values: Array,
    source: int,
    left: Array,
    medians: Array,
) -> int:
    """Take a row's weight from its winner's neighbours. Returns how many reached their median."""
    found = 0
    (period, height, width), (rows, columns) = stencil.shape, medians.shape
    for down in reach:
        row = top + down
        if not 0 <= row < rows:
            continue
        corner = ((top & (period - 1)) * height + rows - 1 + down) * width + columns - 1 - first
        for column in range(0, columns, LANES):
            at = row * left.shape[1] + column
            remaining = load(left, at) - splat(weight) * load(stencil, corner + column)
            store(left, at, remaining)
            spent = at_most(remaining, zeros(left)) if weight > 0 else 0
            while spent:
                unit = column + lowest_bit(spent)
                medians[row, unit], left[row, unit] = values[source], np.inf
                spent, found = spent & (spent - 1), found + 1
    return found
