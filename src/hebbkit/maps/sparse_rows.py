"""Euclidean and cosine distances from CSR rows, in time that follows their stored values.

No column may appear twice in a row, which `as_rows` ensures.
"""

from functools import partial
from typing import Any

import numpy as np
from scipy import sparse

from hebbkit.core.arrays import Array, float_type, frozen, unit_scale
from hebbkit.core.errors import InputError
from hebbkit.core.kernels.jit import inline, kernel
from hebbkit.core.kernels.nearest import round_angular, safe_scale
from hebbkit.core.kernels.panels import padded, to_panels
from hebbkit.core.kernels.simd import (
    LANES,
    double,
    fma,
    load,
    prefetch,
    splat,
    store,
    store_first,
    zeros,
)
from hebbkit.core.nearest import TOO_FAR, magnitude
from hebbkit.maps.directions import directions
from hebbkit.maps.estimates import Estimates, rounding

Csr = tuple[Array, Array, Array]
"""A CSR matrix as kernels take it: its values, their columns, and where each row starts."""


def sparse_directions(X: Any, weights: Array) -> Any:
    """A float64 copy of finite rows, scaled to a weighted length of 1 if they have a direction."""
    values = np.empty(len(X.data))
    _to_length_one(_parts(X), frozen(weights, float), values)
    return sparse.csr_array((values, X.indices, X.indptr), X.shape)


class SparseComparison:
    """Compares finite CSR rows with units."""

    def __init__(self, codebook: Array, weights: Array, angular: bool) -> None:
        self.weights = frozen(weights, float)
        self.angular = angular
        self.scale = 1.0
        if codebook.dtype != np.float32:  # Otherwise its squares are within float64's range.
            self.scale = 1.0 if angular else unit_scale(magnitude(codebook))
            codebook = (
                directions(codebook, weights, False, 0, float) if angular else codebook * self.scale
            )
        self.codebook = frozen(codebook)
        self.panels = to_panels(codebook, codebook.dtype)
        self.length_parts = np.empty((2, padded(len(codebook))))
        _unit_lengths(self.panels, self.weights, self.length_parts)
        self.squared_lengths = self.length_parts.sum(axis=0)[: len(codebook)]

    def estimate(self, rows: Any) -> Estimates:
        """Estimate the squared distances as ``|x|^2 + |w|^2 - 2 x . w``."""
        parts = _parts(sparse_directions(rows, self.weights) if self.angular else rows)
        squares = np.empty((rows.shape[0], len(self.codebook)))
        own = np.empty((rows.shape[0], 1))
        _products(parts, self.scale, self.weights, self.panels, own, squares)
        if not np.isfinite(own).all():
            raise InputError(TOO_FAR)
        if self.angular:
            squares *= -2 / np.sqrt(np.where(self.squared_lengths, self.squared_lengths, 1))
            squares += np.where(own, 2, np.nan)
        else:
            squares *= -2
            squares += own + self.squared_lengths
        sizes = 2 if self.angular else own + self.squared_lengths.max()
        errors = rounding(np.diff(rows.indptr)[:, None]) * sizes
        return Estimates(squares, errors, partial(self._measure, parts))

    def _measure(self, X: Csr, rows: Array, units: Array) -> Array:
        """Under the cosine metric, each row is brought to its unit's length to be measured."""
        lengths = self.squared_lengths[units]
        scales = np.sqrt(lengths) if self.angular else np.full(len(rows), self.scale)
        squares = np.empty(len(rows))
        _measure(X, scales, self.weights, self.codebook, self.length_parts, rows, units, squares)
        if not self.angular:
            return squares
        right_angles = np.full(len(rows), 2.0)  # for units with no direction
        return np.asarray(
            round_angular(np.divide(squares, lengths, right_angles, where=lengths > 0))
        )

    def distances(self, squares: Array) -> Array:
        """Halve squared chords, or take the roots of Euclidean squares."""
        if self.angular:
            return np.asarray(np.multiply(squares, 0.5, out=squares))
        return np.asarray(np.divide(np.sqrt(squares, out=squares), self.scale, out=squares))


def _parts(rows: Any) -> Csr:
    return frozen(rows.data, float_type(rows)), frozen(rows.indices), frozen(rows.indptr)


@kernel
def _to_length_one(X: Csr, weights: Array, out: Array) -> None:
    values, _, starts = X
    for row in range(len(starts) - 1):
        scale = 1.0
        square = _squared_length(X, row, scale, weights)
        if not 1e-200 < square < 1e200:  # Squares may have overflowed or underflowed.
            scale = safe_scale(values[starts[row] : starts[row + 1]])
            square = _squared_length(X, row, scale, weights)
        stretch = 1 / np.sqrt(square) if square else 0.0
        for at in range(starts[row], starts[row + 1]):
            out[at] = values[at] * scale * stretch


@inline
def _squared_length(X: Csr, row: int, scale: float, weights: Array) -> float:
    values, columns, starts = X
    square = 0.0
    for at in range(starts[row], starts[row + 1]):
        x = values[at] * scale
        square += weights[columns[at]] * x * x
    return square


@inline
def _add(high: Any, low: Any, term: Any) -> tuple[Any, Any]:
    """Add to a sum that is held as its rounded value and what rounding lost (Knuth's TwoSum)."""
    rounded = high + term
    taken = rounded - high
    return rounded, low + ((high - (rounded - taken)) + (term - taken))


@kernel
def _unit_lengths(panels: Array, weights: Array, out: Array) -> None:
    """Write each unit's squared length, as the two parts that `_add` keeps, in two rows."""
    for panel in range(len(panels)):
        high = low = zeros(out)
        for j in range(len(weights)):
            w = double(load(panels, (panel * len(weights) + j) * LANES))
            high, low = _add(high, low, splat(weights[j]) * w * w)
        store(out, panel * LANES, high)
        store(out, out.shape[1] + panel * LANES, low)


@kernel
def _products(X: Csr, scale: float, weights: Array, panels: Array, own: Array, out: Array) -> None:
    """Write each row's weighted dot product with itself in `own`, and with the units in `out`."""
    values, columns, starts = X
    n_units = out.shape[1]
    for row in range(len(out)):
        own[row, 0] = _squared_length(X, row, scale, weights)
    for panel in range(len(panels)):
        first = panel * len(weights) * LANES
        for row in range(len(out)):
            products = zeros(out)
            for at in range(starts[row], starts[row + 1]):
                soon = first + columns[min(at + 24, len(columns) - 1)] * LANES
                for lane in range(0, LANES, 64 // panels.itemsize):
                    prefetch(panels, soon + lane)
                w = double(load(panels, first + columns[at] * LANES))
                products = fma(splat(values[at] * scale * weights[columns[at]]), w, products)
            store_first(out, row * n_units + panel * LANES, products, n_units - panel * LANES)


@kernel
def _measure(
    X: Csr,
    scales: Array,
    weights: Array,
    codebook: Array,
    lengths: Array,
    rows: Array,
    units: Array,
    out: Array,
) -> None:
    """Write the squared distance of each pair of a row and a unit, from differences.

    Where the row is 0, the differences are the unit's own values. Their squares add up to the
    unit's squared length less the other columns' part, which is taken off in twice the precision.
    """
    values, columns, starts = X
    for pair in range(len(out)):
        row, unit = rows[pair], units[pair]
        stored = high = low = 0.0
        for at in range(starts[row], starts[row + 1]):
            weight = weights[columns[at]]
            w = np.float64(codebook[unit, columns[at]])
            gap = values[at] * scales[pair] - w
            stored += weight * gap * gap
            high, low = _add(high, low, weight * w * w)
        rest = (lengths[0, unit] - high) + (lengths[1, unit] - low)
        out[pair] = stored + max(rest, 0.0)
