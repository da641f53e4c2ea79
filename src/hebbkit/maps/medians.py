"""The batch step for Manhattan distance: each weight moves to a neighbourhood-weighted median."""

from typing import Any

import numpy as np
from scipy import sparse

from hebbkit.core.arrays import Array, frozen
from hebbkit.core.kernels.jit import inline, kernel
from hebbkit.core.kernels.simd import LANES, at_most, load, lowest_bit, splat, store, zeros
from hebbkit.core.threads import parallel_map, spans
from hebbkit.maps.neighbourhood import Spread
from hebbkit.maps.online import padded_stencil

_PLACE = np.dtype([("count", "f8"), ("row", "i4"), ("column", "i4")])


def move_to_medians(
    X: Any,
    units: Array,
    weights: Array | None,
    codebook: Array,
    spread: Spread,
    sigma: float,
    threads: int,
) -> None:
    """Change `codebook` in place. Where the weight divides evenly, the lower value is taken."""
    stencil, (rows, columns) = padded_stencil(spread, sigma, np.dtype(float)), spread.grid.shape
    reach = np.flatnonzero(stencil.any(axis=(0, 2))) - (rows - 1)
    counts = np.where(units >= 0, 1.0 if weights is None else weights, 0.0)
    units, X = np.maximum(units, 0), X.tocsc() if sparse.issparse(X) else X
    places = np.empty(len(units), _PLACE)
    (places["row"], places["column"]), places["count"] = np.divmod(units, columns), counts
    whole = np.bincount(units, counts, rows * columns)

    def update(features: slice) -> None:
        block = X[:, features]
        block = np.ascontiguousarray(block.toarray() if sparse.issparse(X) else block)
        for feature, values in enumerate(frozen(block.T, codebook.dtype), features.start):
            known = values == values
            totals = whole if known.all() else np.bincount(units, counts * known, rows * columns)
            order = np.argsort(values)[: np.count_nonzero(known)]  # NaN sorts last.
            left = np.zeros((rows, columns + LANES))
            medians = codebook[:, feature].reshape(rows, columns).copy()
            _medians(values, order, places.take(order), totals, stencil, reach, left, medians)
            codebook[:, feature] = medians.ravel()

    parallel_map(update, spans(X.shape[1], max(1, min(16, 2**22 // X.shape[0]))), threads)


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
