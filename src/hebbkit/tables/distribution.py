"""A column's values in a bounded form that adds across the parts of a table."""

import functools
import math
from typing import NamedTuple

import numpy as np

from hebbkit.core.arrays import Array
from hebbkit.core.kernels.jit import kernel
from hebbkit.data.order import stratified

_MOST_ROOM = 2**14
_THINNED = 2**10
_MOST_KEPT = 2**19  # values, over all the columns of a table


class Distribution(NamedTuple):
    """Ascending values, each with the number of cells that it stands for.

    It is exact while there is `room` for every different value, and no part is so long that it is
    sampled. After that the total and the extremes stay exact, and other ranks are good to about
    a hundredth.
    """

    values: Array
    counts: Array
    room: int = _MOST_ROOM

    @classmethod
    def of(cls, values: Array, width: int = 1, n_parts: int = 1) -> Distribution:
        """Summarise the finite values of one column, in a table that has `width` columns.

        If they are one of `n_parts` such parts, then a smaller sample of them is enough.
        """
        room = min(max(_MOST_KEPT // width, 2 * _THINNED), _MOST_ROOM)
        found = cls._sampled(values, room, n_parts)
        if len(found.values) and not all(map(math.isfinite, found.values[[0, -1]])):
            values = values[np.isfinite(values)]
            found = cls._sampled(values, room, n_parts)
        if len(values) <= 2 * room or found.counts.max() < 0.8 * len(values):
            return found
        # A sample of a mostly constant column would hold too few of its other values.
        mode = found.values[found.counts.argmax()]
        others = values[values != mode]
        return cls._sampled(others, room, n_parts).including([mode], [len(values) - len(others)])

    @property
    def size(self) -> float:
        """The number of cells."""
        return float(self.counts.sum())

    def plus(self, other: Distribution) -> Distribution:
        """Add the values of other rows."""
        return self.including(other.values, other.counts)

    def including(self, values: Array | list[float], counts: Array | list[float]) -> Distribution:
        """Add values, in any order, that each stand for some cells."""
        if not len(values):
            return self
        values = np.concatenate([self.values, values])
        order = np.argsort(values, kind="stable")  # This is quick for runs that are in order.
        counts = np.concatenate([self.counts, counts])[order]
        return self._merged(values[order], counts, self.room)

    def where(self, kept: Array) -> Distribution:
        """Keep the values that a mask picks."""
        return Distribution(self.values[kept], self.counts[kept], self.room)

    def distances(self, origin: float) -> Distribution:
        """Give the distances from `origin` of the values that differ from it."""
        others = self.where(self.values != origin)
        return NOTHING.including(np.abs(others.values - origin), others.counts)

    def quantiles(self, levels: Array | float) -> Array:
        """Find the least values that such shares of the cells do not exceed."""
        ranks = self.counts.cumsum()
        return np.asarray(self.values[ranks.searchsorted(levels * ranks[-1])])

    def shares_below(self, limits: Array | float) -> Array:
        """Find the share of the cells that do not exceed each limit."""
        ranks = np.concatenate([[0], self.counts.cumsum()])
        return np.asarray(ranks[np.searchsorted(self.values, limits, "right")] / ranks[-1])

    @classmethod
    def _sampled(cls, values: Array, room: int, n_parts: int) -> Distribution:
        """If any value is NaN or infinite, then so is the first or last of the result."""
        if len(values) <= 2 * room:
            return cls._merged(np.sort(values), np.ones(len(values)), room)
        half = max(room // n_parts, 2 * _THINNED)
        sample = np.sort(values.take(_rows(len(values), 2 * half)))
        counts = np.full(2 * half + 2, (len(values) - 2) / (2 * half))
        counts[0] = counts[-1] = 1
        with_ends = np.concatenate([[values.min()], sample, [values.max()]])
        return cls._merged(with_ends, counts, half)._replace(room=room)

    @classmethod
    def _merged(cls, values: Array, counts: Array, room: int) -> Distribution:
        """Make a distribution of ascending values. Both arrays are overwritten."""
        values = values.astype(float, copy=False)
        counts = counts.astype(float, copy=False)
        length = _merge(values, counts, room)
        return cls(values[:length].copy(), counts[:length].copy(), room)


NOTHING = Distribution(np.empty(0), np.empty(0))


@functools.lru_cache(4)
def _rows(n_rows: int, size: int) -> Array:
    """An even sample of rows, which a part's columns share."""
    return stratified(n_rows, size, np.random.default_rng(n_rows))


@kernel
def _merge(values: Array, counts: Array, room: int) -> int:
    """Count equal values together at the start of the arrays, and give how many are left.

    If there is no room, the middle value of each short stretch of ranks stands for the stretch.
    """
    length = 0
    total = 0.0
    for at in range(len(values)):
        total += counts[at]
        if length and values[at] == values[length - 1]:
            counts[length - 1] += counts[at]
        else:
            values[length] = values[at]
            counts[length] = counts[at]
            length += 1
    if length <= room:
        return length

    kept = start = 1
    below = counts[0]
    stretch = _THINNED / total
    while start < length:
        number = int((below + counts[start] / 2) * stretch)
        count = counts[start]
        stop = start + 1
        while stop < length - 1 and int((below + count + counts[stop] / 2) * stretch) == number:
            count += counts[stop]
            stop += 1
        passed = counts[start]
        while passed < count / 2:
            start += 1
            passed += counts[start]
        values[kept] = values[start]
        counts[kept] = count
        kept += 1
        below += count
        start = stop
    return kept
