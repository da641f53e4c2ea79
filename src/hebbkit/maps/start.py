"""Where a map begins: its size and its first codebook."""

import itertools
import math
from functools import cached_property

import numpy as np

from hebbkit.core.arrays import Array, float_type, unit_scale
from hebbkit.core.axes import principal_axes
from hebbkit.core.checks import require_finite
from hebbkit.core.errors import InputError
from hebbkit.core.threads import spans
from hebbkit.maps.grid import Grid
from hebbkit.maps.rows import Rows

STARTS = ("pca", "sample", "random")

_MOST_DEFAULT_UNITS = 2500


class Survey:
    """The centre and main directions of the data, from a bounded sample of its rows."""

    def __init__(self, data: Rows, rng: np.random.Generator) -> None:
        self._data, self._rng, (n_rows, width) = data, rng, data.X.shape
        size = min(max(2**16 // width, min(1024, 2**22 // width), 64), 4096)
        whole = n_rows <= size and data.weights is None
        centred = data.space.standard((data if whole else data.sample(size, rng)).X).astype(
            np.float64, order="C"
        )
        if not np.isfinite(centred).all():
            require_finite(data.X, allow_missing=True)
            centred = np.where(np.isnan(centred), _known_means(centred, data), centred)
        first = centred[0].copy()
        centred -= first  # This keeps a constant feature exact, and the sum small.
        shift = centred.mean(axis=0)
        centred -= shift
        self.feature_weights = data.space.weights
        self.centre: Array = first + shift
        self.scale = unit_scale(max(centred.max(), -centred.min()), float_type(data.X))
        """A power of two that brings distances from the centre near 1."""
        centred *= self.scale
        self._centred = centred

    @property
    def variances(self) -> Array:
        """Of each feature, times `scale` squared."""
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
            rows = data.space.standard(data.X[rng.permutation(data.draw(grid.n_units, rng))])
            return np.where(np.isnan(rows), self.centre, rows)
        low, high = self._centred.min(axis=0), self._centred.max(axis=0)
        return self.centre + rng.uniform(low, high, (grid.n_units, len(low))) / self.scale


def _known_means(sample: Array, data: Rows) -> Array:
    """Each feature's mean in the sample, or else in the first block of the data that has it."""
    blocks = (
        data.space.standard(data.X[s]) for s in spans(len(data), 1 + 2**20 // sample.shape[1])
    )
    means = np.full(sample.shape[1], np.nan)
    for block in itertools.chain([sample], blocks):
        means = np.where(
            np.isnan(means), np.ma.filled(np.ma.masked_invalid(block).mean(axis=0), np.nan), means
        )
        if not np.isnan(means).any():
            return means
    feature = np.isnan(means).argmax()
    raise InputError(
        f"Feature {feature} (counting from 0) has no usable value in any row. Remove it."
    )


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
