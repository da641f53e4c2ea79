"""Competition on a grid: how strongly a winner's neighbours share in its learning."""

import functools
from collections.abc import Iterator
from typing import Any, ClassVar, cast

import numpy as np

from hebbkit.core.arrays import Array, frozen
from hebbkit.core.pieces import Piece
from hebbkit.core.threads import parallel_map, spans
from hebbkit.maps.grid import Grid

_TASK = 2**21  # multiply-adds
_BLOCK = 256  # Sides longer than this are filtered a block at a time, so memory stays linear.


class Neighbourhood(Piece):
    """A weight for each squared distance on the grid."""

    stretch: ClassVar[float] = 1.0
    """Default widths are multiplied by this, to reach about as far as the Gaussian does."""

    def __call__(self, distance2: Array, sigma: float) -> Array:
        """The weights at these squared distances, for a neighbourhood of width `sigma`."""
        raise NotImplementedError

    def factors(self, y2: Array, x2: Array, sigma: float) -> Iterator[tuple[Array, Array]]:
        """Pairs (f, g) whose outer products add up to ``self(y2[:, None] + x2)``.

        They let `smooth` work along one axis of the grid at a time.
        """
        for height in np.unique(y2):
            if (across := self(height + x2, sigma)).any():
                yield (y2 == height).astype(float), across


class Gaussian(Neighbourhood, name="gaussian"):
    """h = exp(-d^2 / (2 sigma^2))."""

    def __call__(self, distance2: Array, sigma: float) -> Array:
        exponent = distance2 * (-0.5 / sigma**2)
        # Products of weights any smaller could be denormal, which is slow.
        return np.exp(exponent, where=exponent > -300, out=np.zeros(np.shape(exponent)))

    def factors(self, y2: Array, x2: Array, sigma: float) -> Iterator[tuple[Array, Array]]:
        yield self(y2, sigma), self(x2, sigma)


class Bubble(Neighbourhood, name="bubble"):
    """h = 1 up to and including the radius sigma, and 0 beyond."""

    stretch: ClassVar[float] = 1.5

    def __call__(self, distance2: Array, sigma: float) -> Array:
        return (distance2 <= sigma**2 * (1 + 1e-12)).astype(float)  # sqrt(3)**2 is below 3.


class Smoother:
    """A neighbourhood laid over a grid. What does not depend on the width is worked out once."""

    def __init__(self, grid: Grid, neighbourhood: Neighbourhood) -> None:
        self.grid = grid
        self.neighbourhood = neighbourhood
        self._y2, self._x2 = _squared_offsets(grid)

    def stencil(self, sigma: float) -> Array:
        """Weights around a winner: [its row % period, rows - 1 + down, columns - 1 + right]."""
        return self.neighbourhood(self.squared_distances(), sigma)

    def squared_distances(self) -> Array:
        """How far each place in the `stencil` is from the winner, squared."""
        rows, period = self.grid.shape[0], self.grid.period
        kinds = np.arange(period)[:, None]
        x2 = self._x2[kinds, (kinds + np.arange(1 - rows, rows)) % period]
        return np.asarray(self._y2[:, None] + x2)

    def smooth[T](self, values: T, sigma: float, threads: int = 1) -> T:
        """For each unit, the sum of every unit's `values` weighted by the neighbourhood.

        They may be an array or a PyTorch tensor.
        """
        (rows, columns), period = self.grid.shape, self.grid.period
        sheet: Any = values
        sheet, total = sheet.reshape(rows, -1), None
        for down, across in self.neighbourhood.factors(self._y2, self._x2, sigma):
            for source in range(period):
                # Bring one kind of row to every row, then spread along the rows.
                moved = _filter(down, sheet[source::period], _empty(sheet), threads, source, period)
                moved = moved.reshape(rows, columns, -1)
                part = _empty(moved)
                for target in range(period):
                    kind = slice(target, None, period)
                    _filter(across[source, target], moved[kind], part[kind], threads)
                if total is not None:
                    part += total
                total = part
        return cast(T, (sheet * 0 if total is None else total).reshape(rows * columns, -1))


@functools.lru_cache(maxsize=8)
def _squared_offsets(grid: Grid) -> tuple[Array, Array]:
    """Squared distances: down by each number of rows, and across by [from row, to row, columns]."""
    rows, columns = grid.shape
    kinds = np.arange(grid.period)
    across = grid.horizontal2(np.arange(1 - columns, columns), kinds[:, None, None], kinds[:, None])
    return frozen(grid.vertical2(np.arange(1 - rows, rows))), frozen(across)


def _empty(like: Any) -> Any:
    return np.empty(like.shape) if isinstance(like, np.ndarray) else like.new_empty(like.shape)


def _filter(
    weights: Array, values: Any, out: Any, threads: int, first: int = 0, step: int = 1
) -> Any:
    """Filter along the last axis but one. `values` stand at ``first::step`` of the positions.

    ``weights[n - 1 + k]`` is the weight k positions after a source, on an axis of n positions.
    """
    n, size = (len(weights) + 1) // 2, weights.itemsize
    matrix = np.ndarray((n, n), weights.dtype, weights, (n - 1) * size, (size, -size))
    for block in spans(n, _BLOCK):
        rows = matrix[block, first::step].copy()
        if isinstance(values, np.ndarray):
            _multiply(rows, values, out[..., block, :], threads)
        else:
            out[..., block, :] = values.new_tensor(rows) @ values
    return out


def _multiply(matrix: Array, values: Array, out: Array, threads: int) -> None:
    """``out = matrix @ values``, in pieces that depend only on the sizes."""
    if (count := len(matrix) * values.size // _TASK) < 2:
        np.matmul(matrix, values, out=out)
        return
    length = values.shape[-1] if values.ndim == 2 else len(values)
    parts = spans(length, -(-length // min(count, 16)))
    pieces = [(slice(None), part) if values.ndim == 2 else part for part in parts]
    parallel_map(lambda at: np.matmul(matrix, values[at], out=out[at]), pieces, threads)
