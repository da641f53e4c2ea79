"""Exact answers from a table of estimated distances.

A matrix product estimates every distance quickly, but by subtracting large numbers, which can
lose the difference between two units. So each estimate comes with a bound on its error, and the
ones that could change an answer are measured again from differences in float64.
"""

from collections.abc import Callable
from typing import Any, NamedTuple, Protocol

import numpy as np

from hebbkit.core.arrays import Array
from hebbkit.core.nearest import Winners
from hebbkit.core.threads import parallel_map, serial_blas


class Estimates(NamedTuple):
    """Squared distances from a block of rows to every unit, in float64."""

    squares: Array
    """(rows, units). A row that has no winner holds NaN."""
    errors: Array
    """(rows, 1): how far each of a row's squares can be wrong."""
    measure: Callable[[Array, Array], Array]
    """Takes row numbers and unit numbers, and returns the exact square for each pair."""


class Comparison(Protocol):
    """A codebook, prepared for one kind of rows."""

    def estimate(self, rows: Any) -> Estimates:
        """Compare a block of rows with every unit."""

    def distances(self, squares: Array) -> Array:
        """Turn squares into the metric's distances, in place."""


def rounding(n_terms: Any) -> Any:
    """Bound the error of a float64 sum, and of `round_angular`, relative to its terms' sizes."""
    return 2 * (n_terms + 512) * np.finfo(np.float64).eps


def refined_winners(
    X: Any, comparison: Comparison, blocks: list[slice], threads: int, runners_up: bool
) -> Winners:
    """Find each row's best-matching unit, and the next best if it is asked for."""
    units = np.empty((1 + runners_up, X.shape[0]), np.intp)
    least = np.empty(X.shape[0])

    def find(block: slice) -> None:
        estimates = comparison.estimate(X[block])
        squares = _refined(estimates, _contenders(estimates, runners_up))
        units[0, block] = squares.argmin(axis=1)
        best = np.arange(len(squares)), units[0, block]
        least[block] = squares[best]
        if runners_up:
            squares[best] = np.inf
            units[1, block] = squares.argmin(axis=1)

    with serial_blas():
        parallel_map(find, blocks, threads)
    units[:, np.isnan(least)] = -1
    return Winners(units[0], comparison.distances(least), units[-1])


def refined_table(
    X: Any, comparison: Comparison, blocks: list[slice], threads: int, out: Array
) -> None:
    """Fill `out` with every distance, to ten digits or to the precision of float32."""
    tolerance = max(float(np.finfo(out.dtype).eps), 1e-10)

    def fill(block: slice) -> None:
        estimates = comparison.estimate(X[block])
        doubtful = estimates.squares < estimates.errors / tolerance
        if out.dtype == np.float64:  # It is fine enough to show which unit wins a close call.
            doubtful |= _contenders(estimates, False)
        out[block] = comparison.distances(_refined(estimates, doubtful))

    with serial_blas():
        parallel_map(fill, blocks, threads)


def _contenders(estimates: Estimates, runners_up: bool) -> Array:
    """Mark the units that could be a row's nearest, or one of its two nearest."""
    squares = estimates.squares
    if runners_up and squares.shape[1] > 1:
        reach = np.partition(squares, 1, axis=1)[:, 1]
    else:
        reach = squares.min(axis=1)
    return np.asarray(squares <= reach[:, None] + 2 * estimates.errors)


def _refined(estimates: Estimates, doubtful: Array) -> Array:
    rows, units = np.divmod(np.flatnonzero(doubtful), doubtful.shape[1])
    estimates.squares[rows, units] = estimates.measure(rows, units)
    return estimates.squares
