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
    places, X = (
        np.column_stack(np.divmod(np.maximum(units, 0), columns)).astype(np.int16),
        X.tocsc() if sparse.issparse(X) else X,
    )

    def update(features: slice) -> None:
        block = X[:, features]
        for feature, values in enumerate(
            frozen((block.toarray() if sparse.issparse(X) else block).T, codebook.dtype),
            features.start,
        ):
            order = np.argsort(values)[: np.count_nonzero(values == values)]  # NaN sorts last.
            totals = np.bincount(np.maximum(units, 0), counts * (values == values), rows * columns)
            left = np.zeros((rows, columns + LANES))
            medians = codebook[:, feature].reshape(rows, columns).copy()
            _medians(
                values[order], places[order], counts[order], totals, stencil, reach, left, medians
            )
            codebook[:, feature] = medians.ravel()

    parallel_map(update, spans(X.shape[1], max(1, min(16, 2**22 // X.shape[0]))), threads)


@kernel
def _medians(
    values: Array,
    places: Array,
    counts: Array,
    totals: Array,
    stencil: Array,
    reach: Array,
    left: Array,
    medians: Array,
) -> None:
    """Give each unit half its total weight to spend, and go up the sorted values until it has."""
    columns = medians.shape[1]
    for unit in range(len(totals)):
        _spend(
            stencil,
            reach,
            unit // columns,
            unit % columns,
            -(0.5 - 1e-12) * totals[unit],
            np.nan,
            left,
            medians,
        )
    for row in range(len(left)):
        for column in range(left.shape[1]):
            if column >= columns or left[row, column] == 0:
                left[row, column] = np.inf
    for at in range(len(values)):
        _spend(stencil, reach, places[at, 0], places[at, 1], counts[at], values[at], left, medians)


@inline
def _spend(
    stencil: Array,
    reach: Array,
    top: int,
    first: int,
    weight: float,
    value: float,
    left: Array,
    medians: Array,
) -> None:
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
                medians[row, unit], left[row, unit], spent = value, np.inf, spent & (spent - 1)
