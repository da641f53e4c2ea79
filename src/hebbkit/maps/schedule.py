"""How the neighbourhood narrows, and how many rows each batch step looks at."""

import math
from typing import NamedTuple

import numpy as np

from hebbkit.core.arrays import Array
from hebbkit.maps.grid import Grid

BATCH_EPOCHS = 10

_ROWS_PER_PATCH = 8
_LEAST_SAMPLE = 256
_LEAST_SHARE = 0.005  # of the rows: larger samples than this are nearly free beside the last pass
_MOST_LEAST = 2**16


class Step(NamedTuple):
    """One batch update."""

    sigma: float
    n_rows: int


def decay(start: float, end: float, count: int) -> Array:
    """`count` values falling geometrically from `start` to exactly `end`."""
    return end * (start / end) ** (np.arange(count - 1, -1, -1) / max(count - 1, 1))


def lingering(start: float, end: float, left: float) -> float:
    """The width with a share `left` to go. It lingers near the end, where most must settle."""
    return float(end * (start / end) ** (left**1.5))


def default_sigma_end(grid: Grid) -> float:
    """A last width that keeps the map ordered; less on tiny maps, which it would collapse."""
    return min(0.7, max(0.3, max(grid.shape) / 8))


def default_sigma_start(grid: Grid, ordered: bool) -> float:
    """A first width that spans the map, or less where the start is already in order."""
    return max(grid.shape) / (6 if ordered else 2)


def online_epochs(grid: Grid, n_rows: int) -> int:
    """Enough passes for Kohonen's rule of thumb, 500 updates per unit."""
    return math.ceil(500 * grid.n_units / n_rows)


def auto_step_count(n_rows: int) -> int:
    """More steps for more rows, since sampled steps then cost little beside the last one."""
    return max(10, round(1.25 * math.log2(n_rows) - 4))


def auto_steps(grid: Grid, n_rows: int, start: float, end: float, count: int) -> list[Step]:
    """Steps on as few rows as each width needs, ending with one on all rows.

    A neighbourhood averages over a patch of units, so what matters is the rows per patch.
    """
    least = min(max(_LEAST_SAMPLE, n_rows * _LEAST_SHARE), _MOST_LEAST)
    steps = []
    for left in range(count - 1, -1, -1):
        sigma = lingering(start, end, left / max(count - 1, 1))
        patches = math.prod(max(1.0, side / (math.sqrt(2) * sigma)) for side in grid.shape)
        wanted = round(max(least, _ROWS_PER_PATCH * patches)) if left else n_rows
        steps.append(Step(sigma, min(wanted, n_rows)))
    return steps
