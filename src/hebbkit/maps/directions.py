"""Dense rows under the cosine and correlation metrics, for which only direction counts."""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike
from scipy import sparse

from hebbkit.core.arrays import Array, float_type, frozen
from hebbkit.core.kernels.jit import inline, kernel
from hebbkit.core.kernels.nearest import prefetch_row, round_angular, safe_scale
from hebbkit.core.kernels.simd import (
    LANES,
    double,
    fma,
    if_nan,
    like,
    load_first,
    splat,
    store_first,
    total,
    zeros,
)
from hebbkit.core.threads import spans
from hebbkit.maps.estimates import Estimates, rounding

_FLAT = 1e-14  # A row that varies by less than this share of its mean is constant.


def directions(rows: Array, weights: Array, centred: bool, blank: float, dtype: DTypeLike) -> Array:
    """Scale rows to a weighted length of 1, after removing their means if they are to be `centred`.

    The work is done in float64, and rounded to `dtype`. A row with missing values gets the share
    of the length that its known features would have. A row with no direction is multiplied by
    `blank`, and one with an infinite value is left as it is.
    """
    out = np.empty(rows.shape, dtype)
    _directions(frozen(rows, float_type(rows)), frozen(weights, float), centred, float(blank), out)
    return out


class AngularComparison:
    """Compares directions, with each unit cut down to the features that a row has."""

    def __init__(self, codebook: Array, weights: Array, centred: bool) -> None:
        self.codebook = codebook
        self.weights = weights
        self.centred = centred
        units = self._directions(codebook, 0)
        self.weighted = (units * weights).T
        self.weighted_squares = self.weighted * units.T

    def estimate(self, rows: Any) -> Estimates:
        """Estimate the squared chords, which are 2 less twice the cosines."""
        x = self._directions(rows.toarray() if sparse.issparse(rows) else rows, np.nan)
        missing = np.isnan(x)
        errors = np.full((len(x), 1), 2 * rounding(x.shape[1]))
        if not missing.any():
            squares = (-2 * x) @ self.weighted
        else:
            known = (~missing).astype(float)
            known_weight = (known @ self.weights)[:, None]
            known_weight[known_weight == 0] = np.nan
            lengths = known @ self.weighted_squares
            if self.centred:
                lengths -= (known @ self.weighted) ** 2 / known_weight
            # The less that is left of a unit, the more its rounding counts.
            np.maximum(lengths, 1e-30, out=lengths)
            errors /= lengths.min(axis=1, keepdims=True)
            shrink = -2 * np.sqrt(self.weights.sum() / known_weight)
            squares = (np.where(missing, 0, x) * shrink) @ self.weighted
            squares /= np.sqrt(lengths, out=lengths)
        squares += 2

        def measure(rows: Array, units: Array) -> Array:
            parts = spans(len(rows), 1 + 2**16 // x.shape[1])
            return np.hstack([[], *(self._measure(x[rows[s]], units[s]) for s in parts)])

        return Estimates(squares, errors, measure)

    def distances(self, squares: Array) -> Array:
        """Halve the squared chords, which gives 1 less the cosines."""
        return np.asarray(np.multiply(squares, 0.5, out=squares))

    def _measure(self, x: Array, units: Array) -> Array:
        """The squared chord from each row to its unit; 2 for a unit left with no direction."""
        cut = self._directions(self.codebook[units] + 0 * x, np.nan)  # NaN where the row is
        squares = np.einsum("ij,j->i", np.fmax((x - cut) ** 2, 0), self.weights)
        known = np.einsum("ij,j->i", ~np.isnan(cut), self.weights) / self.weights.sum()
        return np.asarray(
            round_angular(np.divide(squares, known, np.full(len(x), 2.0), where=known > 0))
        )

    def _directions(self, rows: Array, blank: float) -> Array:
        return directions(rows, self.weights, self.centred, blank, np.float64)


@kernel
def _directions(X: Array, weights: Array, centred: bool, blank: float, out: Array) -> None:
    width, whole = X.shape[1], weights.sum()
    for row in range(len(X)):
        prefetch_row(X, row + 1 + 1024 // width)
        mean = _sum(X[row], weights, 0.0, False) / whole if centred else 0.0
        square = _sum(X[row], weights, mean, True)
        scale = 1.0
        for attempt in range(2):  # Leave out missing values, and then also bring squares in range.
            if 1e-200 < square < 1e200:
                break
            scale = safe_scale(X[row]) if attempt else 1.0
            mean = _known_mean(X[row], weights, scale, 0.0, False) if centred else 0.0
            square = _known_mean(X[row], weights, scale, mean, True) * whole
        stretch = 1 / np.sqrt(square) if square > whole * (_FLAT * mean) ** 2 else blank
        if scale == 0:  # The search will name the infinite value.
            scale, mean, stretch = 1.0, 0.0, 1.0
        for j in range(0, width, LANES):
            x = _values(X[row], j, scale, mean) * splat(stretch)
            store_first(out, row * width + j, like(out, x), width - j)


@inline
def _values(x: Array, first: int, scale: float, level: float) -> Any:
    """A vector of a row's values in float64, times `scale` and less `level`."""
    return fma(double(load_first(x, first, len(x) - first)), splat(scale), splat(-level))


@inline
def _sum(x: Array, weights: Array, level: float, squared: bool) -> float:
    """The weighted sum of a row's values less `level`, or of their squares."""
    sums = zeros(weights)
    for j in range(0, len(x), LANES):
        values = _values(x, j, 1.0, level)
        terms = values * values if squared else values
        sums = fma(terms, load_first(weights, j, len(x) - j), sums)
    return float(total(sums))


@inline
def _known_mean(x: Array, weights: Array, scale: float, level: float, squared: bool) -> float:
    """The weighted mean of the `_values` that are not NaN, or of their squares."""
    sums = known = zero = zeros(weights)
    for j in range(0, len(x), LANES):
        values = _values(x, j, scale, level)
        terms = values * values if squared else values
        w = load_first(weights, j, len(x) - j)
        sums = fma(if_nan(terms, zero, terms), w, sums)
        known = known + if_nan(terms, zero, w)
    return float(total(sums) / total(known))
