"""Where a map begins: its size and its first codebook."""

import math
import operator
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from hebbkit.core.arrays import Array, float_type, unit_scale
from hebbkit.core.axes import principal_axes
from hebbkit.core.checks import require_finite
from hebbkit.core.errors import InputError
from hebbkit.core.nearest import unit_sums
from hebbkit.maps.grid import Grid
from hebbkit.maps.rows import Rows, Source

STARTS = ("pca", "sample", "random")

_MOST_DEFAULT_UNITS = 2500


class SampleStatistics:
    """The centre and main directions of the data, from a bounded sample of `least` rows or more."""

    def __init__(self, data: Source, rng: np.random.Generator, least: int = 0) -> None:
        self._data = data
        self._rng = rng
        self.least = least
        width = data.first.X.shape[1]
        size = min(max(2**16 // width, min(1024, 2**22 // width)), 4096)
        size = max(size, least, 64)
        whole = len(data) <= size and data.first.weights is None
        sample = data.at(np.arange(len(data)) if whole else data.draws(size, rng))
        centred = data.space.standard(sample.X).astype(np.float64, order="C")
        if not np.isfinite(centred).all():
            if np.isinf(centred).any():
                data.require_finite()
            centred = np.where(np.isnan(centred), _known_means(centred, data), centred)
        first = centred[0].copy()
        centred -= first  # This keeps a constant feature exact, and the sum small.
        shift = centred.mean(axis=0)
        centred -= shift
        self.feature_weights = data.space.weights
        self.centre: Array = first + shift
        self.scale = unit_scale(max(centred.max(), -centred.min()), data.first.dtype)
        """A power of two that brings distances from the centre near 1."""
        centred *= self.scale
        self._centred = centred

    @property
    def variances(self) -> Array:
        """Each feature's variance, times `scale` squared."""
        return np.asarray(np.mean(self._centred**2, axis=0))

    @property
    def _roots(self) -> Array | None:
        weights = self.feature_weights
        return None if (weights == weights[0]).all() else np.sqrt(weights / weights.max())

    @cached_property
    def directions(self) -> Array:
        """(4, features): principal axes times their standard deviations, padded with zeros."""
        weighted = self._centred if self._roots is None else self._centred * self._roots
        axes, spreads = principal_axes(weighted, 4, passes=2, spare=6)
        if self._roots is not None:  # Each feature's regression on the weighted components.
            scores = weighted @ axes.T
            axes = (scores / (np.vecdot(scores.T, scores.T) + 1e-20)).T @ self._centred
        directions = np.zeros((4, axes.shape[1]))
        directions[: len(axes)] = axes * (spreads / self.scale)[:, None]
        return directions

    def default_shape(self, even_rows: bool) -> tuple[int, int]:
        """About 5 sqrt(rows) units (Vesanto's rule), stretched like the data up to 2 to 1."""
        n_units = min(5 * math.sqrt(len(self._data)), len(self._data), _MOST_DEFAULT_UNITS)
        first, second = np.linalg.norm(self.directions[:2] * self.scale, axis=1)
        ratio = first / second if first < 2 * second else 2.0
        rows = max(1, round(math.sqrt(n_units / ratio)))
        rows += even_rows and rows > 1 and rows % 2
        return rows, max(1, round(n_units / rows))

    def start(self, name: str, grid: Grid) -> Array:
        """The first codebook, by one of `STARTS`."""
        data, rng = self._data, self._rng
        if name == "pca":
            return np.asarray(self.centre + _layout(grid) @ self.directions)
        if name == "sample":
            rows = rng.permutation(data.space.standard(data.at(data.draws(grid.n_units, rng)).X))
            return np.where(np.isnan(rows), self.centre, rows)
        low, high = self._centred.min(axis=0), self._centred.max(axis=0)
        return self.centre + rng.uniform(low, high, (grid.n_units, len(low))) / self.scale


def given_codebook(
    name: str, values: ArrayLike, shape: tuple[int, int] | None, lattice: str, wrap: bool
) -> tuple[Grid, Array]:
    """The grid and a private copy of a codebook that the user supplied as `name`."""
    given = np.asarray(values)
    if shape is None and given.ndim != 3:
        raise InputError(f"Give the map's shape, or {name} as (rows, columns, features).")
    grid = Grid(given.shape[:2] if shape is None else shape, lattice, wrap)
    if given.shape[:-1] not in (grid.shape, (grid.n_units,)) or not given.size:
        raise InputError(
            f"{name} must have one row for each of the {grid.n_units} units of a "
            f"{grid.shape[0]} x {grid.shape[1]} map; got an array of shape {given.shape}."
        )
    codebook = given.astype(float_type(given), order="C").reshape(grid.n_units, -1)
    require_finite(codebook, name)
    return grid, codebook


def _known_means(sample: Array, data: Source) -> Array:
    """Each feature's mean in the sample, or else in all the rows."""
    sums, counts = np.nansum(sample, axis=0), np.count_nonzero(sample == sample, axis=0)
    if not counts.all():
        data.require_finite()
        sums, counts = np.split(data.reduce(_column_sums, operator.add)[0], 2)
    if not counts.all():
        raise InputError(
            f"Feature {counts.argmin()} (counting from 0) has no usable value at all. Remove it."
        )
    return np.asarray(sums / counts)


def _column_sums(rows: Rows, _: None) -> Array:
    units, origin = np.zeros(len(rows), np.intp), np.zeros(rows.X.shape[1])
    return unit_sums(rows.X, units, 1, origin, has_nan=True, prepare=rows.space.standard)


def _layout(grid: Grid) -> Array:
    """(units, 4): each unit's place along the principal axes, in standard deviations.

    The longer side follows the first axis. A side that wraps becomes a circle, which takes two
    axes, so that the start has no seam.
    """
    rows, columns = grid.shape
    x, y = grid.positions[:, 0], np.arange(grid.n_units) // columns
    sides = [(x, columns), (y, rows)] if columns >= rows else [(y, rows), (x, columns)]
    sides = [(place, length) for place, length in sides if length > 1]
    if grid.wrap:
        angles = [place * (2 * np.pi / length) for place, length in sides]
        places = [*map(np.cos, angles), *map(np.sin, angles)]
    else:
        places = [2 * place / place.max() - 1 for place, _ in sides]
    layout = np.zeros((grid.n_units, 4))
    for axis, place in enumerate(places):
        layout[:, axis] = math.sqrt(2) * place
    return layout
