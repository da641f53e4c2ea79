"""Where a map begins: its size and its first codebook."""

import math
from functools import cached_property

import numpy as np

from hebbkit.core.arrays import Array, float_type, unit_scale
from hebbkit.core.axes import principal_axes
from hebbkit.core.checks import require_finite
from hebbkit.core.order import stratified
from hebbkit.maps.grid import Grid

STARTS = ("pca", "sample", "random")

_MOST_DEFAULT_UNITS = 2500


class Survey:
    """The centre and main directions of the data, from a bounded sample of its rows."""

    def __init__(self, X: Array, rng: np.random.Generator) -> None:
        self._X, self._rng = X, rng
        size = min(max(2**16 // X.shape[1], 1024), 4096)
        sample = X[stratified(len(X), size, rng)] if len(X) > size else X
        if not np.isfinite(sample).all():
            require_finite(X)
        centred = sample.astype(np.float64, order="C")
        first = centred[0].copy()
        centred -= first  # This keeps a constant feature exact, and the sum small.
        shift = centred.mean(axis=0)
        centred -= shift
        self.centre: Array = first + shift
        self.scale = unit_scale(max(centred.max(), -centred.min()), float_type(X))
        """A power of two that brings distances from the centre near 1."""
        centred *= self.scale
        self._centred = centred

    @cached_property
    def directions(self) -> Array:
        """(4, features): principal axes times their standard deviations, padded with zeros."""
        axes, spreads = principal_axes(self._centred, 4, passes=2, spare=6)
        directions = np.zeros((4, axes.shape[1]))
        directions[: len(axes)] = axes * (spreads / self.scale)[:, None]
        return directions

    def default_shape(self, even_rows: bool) -> tuple[int, int]:
        """About 5 sqrt(rows) units (Vesanto's rule), stretched like the data up to 2 to 1."""
        n_units = min(5 * math.sqrt(len(self._X)), len(self._X), _MOST_DEFAULT_UNITS)
        first, second = np.linalg.norm(self.directions[:2] * self.scale, axis=1)
        ratio = first / second if first < 2 * second else 2.0
        rows = max(1, round(math.sqrt(n_units / ratio)))
        rows += even_rows and rows > 1 and rows % 2
        return rows, max(1, round(n_units / rows))

    def start(self, name: str, grid: Grid) -> Array:
        """The first codebook, by one of `STARTS`."""
        X, rng = self._X, self._rng
        if name == "pca":
            return np.asarray(self.centre + _layout(grid) @ self.directions)
        if name == "sample":
            rows = rng.choice(len(X), grid.n_units, replace=len(X) < grid.n_units)
            return X[rows].astype(np.float64)
        low, high = self._centred.min(axis=0), self._centred.max(axis=0)
        return self.centre + rng.uniform(low, high, (grid.n_units, X.shape[1])) / self.scale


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
