"""How the neighbourhood narrows, and how many rows each batch step looks at."""

import math
from typing import NamedTuple

import numpy as np

from hebbkit.core.arrays import Array
from hebbkit.core.schedules import annealed
from hebbkit.maps.grid import Grid

BATCH_EPOCHS = 10

_ROWS_PER_PATCH = 8
_LEAST_SAMPLE = 256
_LEAST_SHARE = 0.005  # of the rows: larger samples than this are nearly free beside the last pass
_MOST_LEAST = 2**16
_LAST_ROWS_PER_PATCH = 64  # With so many, sampling adds about 0.1% to the quantisation error.
_LEAST_LAST = 2**14
_MOST_LAST_VALUES = 2**25  # The last sample is a copy in memory.


class BatchStep(NamedTuple):
    """One batch update."""

    sigma: float
    n_rows: int


def decay(start: float, end: float, count: int) -> Array:
    """`count` values falling geometrically from `start` to exactly `end`."""
    return annealed(end, start, np.arange(count - 1, -1, -1) / max(count - 1, 1))


def lingering(start: float, end: float, left: float) -> float:
    """The width with a share `left` to go. It lingers near the end, where most must settle."""
    return float(annealed(end, start, left**1.5))


def widths(
    grid: Grid, stretch: float, start: float | None, end: float | None, ordered: bool
) -> tuple[float, float]:
    """The first and last sigma: as given, or else the defaults times `stretch`.

    The first spans the map, or less if the start is already `ordered`. The last keeps the map in
    order, and is less on tiny maps, which it would collapse.
    """
    side = max(grid.shape)
    if end is None:
        end = min(stretch * min(0.7, max(0.3, side / 8)), start or np.inf)
    if start is None:
        start = max(stretch * (side / (6 if ordered else 2)), end)
    return float(start), float(end)


def online_epochs(grid: Grid, n_rows: int) -> int:
    """Enough passes for Kohonen's rule of thumb, 500 updates per unit."""
    return math.ceil(500 * grid.n_units / n_rows)


def full_steps(n_rows: int, start: float, end: float, count: int | None) -> list[BatchStep]:
    """Steps that each look at all the rows."""
    sigmas = decay(start, end, BATCH_EPOCHS if count is None else count)
    return [BatchStep(sigma, n_rows) for sigma in sigmas]


def auto_steps(
    grid: Grid,
    shape: tuple[int, int],
    start: float,
    end: float,
    count: int | None,
    least: float = 0,
    least_last: int = 0,
) -> list[BatchStep]:
    """Steps on as few of the rows of a matrix of `shape` as each width needs, or on the `least`.

    A neighbourhood averages over a patch of units, so what matters is the rows per patch. No later
    step evens out the noise of the last, so that takes many more, and `least_last` if that is more.
    It takes all the rows unless they are over twice as many as it needs.
    """
    n_rows, width = shape
    if count is None:  # With more rows, sampled steps cost little beside finding every label.
        count = max(10, round(1.25 * math.log2(n_rows) - 4))
    least = max(least, min(max(_LEAST_SAMPLE, n_rows * _LEAST_SHARE), _MOST_LEAST))
    steps = []
    for left in range(count - 1, -1, -1):
        sigma = lingering(start, end, left / max(count - 1, 1))
        patches = math.prod(max(1.0, side / (math.sqrt(2) * sigma)) for side in grid.shape)
        wanted = round(max(least, _ROWS_PER_PATCH * patches))
        if not left:
            room = _MOST_LAST_VALUES // (width + 4)
            needed = max(wanted, _LAST_ROWS_PER_PATCH * patches, _LEAST_LAST, least_last)
            wanted = round(max(needed, min(8 * least, room)))
            if wanted > min(room, n_rows / 2):
                wanted = n_rows
        steps.append(BatchStep(sigma, min(wanted, n_rows)))
    return steps
