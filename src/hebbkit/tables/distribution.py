"""A column's values in a bounded form that adds across the parts of a table."""

import functools
from typing import NamedTuple

import numpy as np

from hebbkit.core.arrays import Array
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
    def of(cls, values: Array, width: int = 1) -> Distribution:
        """Summarise the finite values of one column, in a table that has `width` columns."""
        room = min(max(_MOST_KEPT // width, 2 * _THINNED), _MOST_ROOM)
        finite = np.isfinite(values)
        values = values if finite.all() else values[finite]
        found = cls._sampled(values, room)
        if len(values) <= 2 * room or found.counts.max() < 0.8 * len(values):
            return found
        # A sample of a mostly constant column would hold too few of its other values.
        mode = found.values[found.counts.argmax()]
        others = values[values != mode]
        return cls._sampled(others, room).including([mode], [len(values) - len(others)])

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
        starts = _starts(values[order])
        merged = Distribution(values[order[starts]], np.add.reduceat(counts, starts), self.room)
        return merged._thinned()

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
        return np.asarray(self.values[np.searchsorted(ranks, np.multiply(levels, ranks[-1]))])

    def shares_below(self, limits: Array | float) -> Array:
        """Find the share of the cells that do not exceed each limit."""
        ranks = np.concatenate([[0], self.counts.cumsum()])
        return np.asarray(ranks[np.searchsorted(self.values, limits, "right")] / ranks[-1])

    @classmethod
    def _sampled(cls, values: Array, room: int) -> Distribution:
        if len(values) <= 2 * room:
            distinct, counts = np.unique(values, return_counts=True)
            return cls(distinct.astype(float), counts.astype(float), room)._thinned()
        sample = cls._sampled(values[_rows(len(values), 2 * room)], room)
        sample = sample._replace(counts=sample.counts * ((len(values) - 2) / (2 * room)))
        return sample.including([values.min(), values.max()], [1, 1])

    def _thinned(self) -> Distribution:
        """If there is no room, let the middle value of each short stretch of ranks stand for it."""
        if len(self.values) <= self.room:
            return self
        ranks = self.counts.cumsum()
        stretches = ((ranks - self.counts / 2) * (_THINNED / ranks[-1])).astype(int)
        stretches[0] = -1
        stretches[-1] = _THINNED + 1
        counts = np.add.reduceat(self.counts, _starts(stretches))
        middles = np.searchsorted(ranks, counts.cumsum() - counts / 2)
        return Distribution(self.values[middles], counts, self.room)


NOTHING = Distribution(np.empty(0), np.empty(0))


@functools.lru_cache(4)
def _rows(n_rows: int, size: int) -> Array:
    """An even sample of rows, which a part's columns share."""
    return stratified(n_rows, size, np.random.default_rng(n_rows))


def _starts(ordered: Array) -> Array:
    """Where each run of equal values starts."""
    return np.flatnonzero(np.concatenate([[True], ordered[1:] != ordered[:-1]]))
